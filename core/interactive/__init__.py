"""A live session as an interface drives it: the controller, pacing, and immutable views."""
