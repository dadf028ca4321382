"""Errors, text, TOML, atomic writes and plug-in loading. Nothing here is specific to learning."""
