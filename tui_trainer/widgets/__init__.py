"""Textual widgets that each render one immutable view, and the functions that format views as styled text."""
