"""Persistence of sessions: the save format, the saves directory, autosave, export and merging."""
