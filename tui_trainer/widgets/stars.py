"""The animated star rating of a passed mission."""

from typing import Any

from textual.geometry import Size

from tui_trainer.terminal.styling import TerminalCapabilities
from tui_trainer.widgets.animation import FrameAnimation
from tui_trainer.widgets.panel import Line, Panel

MAX_STARS = 3
_SECONDS_PER_STAR = 0.25
# The rows of a star at each size, from the largest.
_BLOCK_SHAPES = (
    ("     █     ", "▄▄▄▄███▄▄▄▄", " ▀███████▀ ", "  ███████  ", " ██▀   ▀██ "),
    ("▄▄▄█▄▄▄", " ▀███▀ ", " █▀ ▀█ "),
    ("★",),
)
_ASCII_SHAPES = (
    ("     #     ", "____###____", ' "#######" ', "  #######  ", ' ##"   "## '),
    ("___#___", ' "###" ', ' #" "# '),
    ("*",),
)


class StarsPanel(Panel[int]):
    """Shows `MAX_STARS` stars. Its view is the number to fill, one at a time, whenever the panel becomes visible."""

    DEFAULT_CSS = "StarsPanel { height: 5; }"

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._fill_animation = FrameAnimation(self, self.request_redraw)
        self._is_on_screen = False

    def show_view(self, view: int) -> None:
        """Also restart the animation if the star count `view` has changed."""
        has_changed = view != self.view
        super().show_view(view)
        if has_changed:
            self._restart_animation()

    def on_show(self) -> None:
        self._is_on_screen = True
        self._restart_animation()

    def on_hide(self) -> None:
        self._is_on_screen = False
        self._restart_animation()

    def _count_final_stars(self, star_count: int) -> int:
        return min(star_count, MAX_STARS) if self._is_on_screen else 0

    def _restart_animation(self) -> None:
        self._fill_animation.start_playback(self._count_final_stars(self.view or 0), _SECONDS_PER_STAR)
        self.request_redraw()

    def draw_lines(self, view: int, size: Size, capabilities: TerminalCapabilities) -> list[Line]:
        shapes = _ASCII_SHAPES if capabilities.is_ascii else _BLOCK_SHAPES
        fitting_shapes = (rows for rows in shapes if len(rows) <= size.height and _measure_stars(rows) <= size.width)
        shape = next(fitting_shapes, shapes[-1])
        filled_count = self._count_final_stars(view) - self._fill_animation.remaining_frame_count
        left_margin = " " * ((size.width - _measure_stars(shape)) // 2), ""
        lines: list[Line] = [[]] * ((size.height - len(shape)) // 2)
        for row in shape:
            # An empty star has different characters too, for a terminal with no colour.
            empty_row = "☆" if len(shape) == 1 else "".join(" " if character == " " else "·" for character in row)
            filled_span, empty_span = (f" {row} ", "bold accent"), (f" {empty_row} ", "quiet")
            stars = [filled_span if index < filled_count else empty_span for index in range(MAX_STARS)]
            lines.append([left_margin, *stars])
        return lines


def _measure_stars(shape: tuple[str, ...]) -> int:
    """Return the total width of `MAX_STARS` stars of `shape`, each with one column of padding on both sides."""
    return MAX_STARS * (len(shape[0]) + 2)
