"""The screen that covers all others while the terminal is too small."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.screen import Screen
from textual.widgets import Static

_MIN_SIZE = Size(80, 24)


class TooSmallScreen(Screen[None], inherit_bindings=False):
    """Shows the required and the actual terminal size, and binds only the quit key."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,Q", "app.quit")]

    @staticmethod
    def is_large_enough(size: Size) -> bool:
        """Return whether the other screens fit a terminal of `size`."""
        return size.width >= _MIN_SIZE.width and size.height >= _MIN_SIZE.height

    def compose(self) -> ComposeResult:
        yield Static("Window too small\nneeds {}x{}\nhas {}x{}\nq quits".format(*_MIN_SIZE, *self.app.size))
