"""The commands and the terminal app. All learning logic is in `core`."""

__version__ = "0.3.0.dev0"
