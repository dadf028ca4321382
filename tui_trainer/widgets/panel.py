"""The base class of the line-API widgets, each of which renders one immutable view."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import ClassVar, Protocol, cast

from textual.content import Content
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from core.utils.text import escape_unprintable
from tui_trainer.terminal.styling import Span, TerminalCapabilities

Line = Sequence[Span]

_PARTIAL_BLOCKS = ("", *"▏▎▍▌▋▊▉")
"""Indexed by the number of eighths of a cell that the character fills."""


class CapabilitiesProvider(Protocol):
    """The interface that a widget requires of its app."""

    capabilities: TerminalCapabilities


def get_capabilities(widget: Widget) -> TerminalCapabilities:
    """Return the terminal capabilities of the app that `widget` belongs to."""
    return cast(CapabilitiesProvider, widget.app).capabilities


class Panel[View](Widget):
    """Renders a view lazily: only while visible, and again only if the view, the size or the theme has changed.

    A subclass overrides `draw_lines` or `draw_strips`.
    """

    EXPORT_NAME: ClassVar[str] = ""
    """The name in a label's `panels` field, which saves and exports keep. Empty if the panel is not recorded."""

    view: View | None = None
    _strip_cache_key: tuple[Size, TerminalCapabilities] | None = None
    _cached_strips: Sequence[Strip] = ()
    _heading_text = ""

    def draw_lines(self, view: View, size: Size, capabilities: TerminalCapabilities) -> Sequence[Line]:
        """Return the lines that show `view` in `size` on a terminal with `capabilities`. Any overflow is cropped."""
        raise NotImplementedError

    def format_heading(self, view: View) -> str:
        """Return the border title for `view`, or "" for none."""
        return ""

    def show_view(self, view: View) -> None:
        """Display `view`. This updates the border title immediately, and defers the drawing to the next frame."""
        heading = get_capabilities(self).transliterate_symbols(self.format_heading(view))
        if heading != self._heading_text:
            self._heading_text = heading
            self.border_title = build_border_title(heading)
        if view != self.view:
            self.view = view
            self.request_redraw()

    def request_redraw(self) -> None:
        """Invalidate the cached strips, and schedule a repaint."""
        self._strip_cache_key = None
        self.refresh()

    def draw_strips(self, view: View, size: Size, capabilities: TerminalCapabilities) -> Sequence[Strip]:
        """Return the result of `draw_lines` for `view`, `size` and `capabilities`, as strips of the full width."""
        lines = self.draw_lines(view, size, capabilities)
        return [build_strip(tuple(line), size.width, capabilities) for line in lines]

    def render_lines(self, crop: Region) -> list[Strip]:
        """Redraw the cached strips first, if they are stale."""
        if self.view is not None and self._strip_cache_key != (cache_key := (self.size, get_capabilities(self))):
            self._cached_strips = self.draw_strips(self.view, *cache_key)
            self._strip_cache_key = cache_key
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        """Return cached strip `y`, or an empty strip, which Textual pads with the widget's background."""
        return self._cached_strips[y] if y < len(self._cached_strips) else Strip([], 0)


@lru_cache(maxsize=512)
def build_strip(line: tuple[Span, ...], width: int, capabilities: TerminalCapabilities) -> Strip:
    """Return `line` styled for `capabilities`, and padded or cropped to `width` cells."""
    return Strip(capabilities.build_segments(line)).adjust_cell_length(width, capabilities.resolve_style(""))


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Return `spans` with each group of adjacent spans that have the same style joined into one."""
    return [("".join(text for text, _ in group), style) for style, group in groupby(spans, itemgetter(1))]


def build_border_title(text: str) -> Content:
    """Return `text` as a widget's `border_title`, which would parse a plain string as markup."""
    return Content(f" {escape_unprintable(text)} " if text else "")


def format_bar(fraction: float, width: int) -> str:
    """Return a horizontal bar of `width` cells, filled to `fraction`, which is clamped to [0, 1]."""
    full_count, eighths = divmod(round(min(max(fraction, 0.0), 1.0) * width * 8), 8)
    return ("█" * full_count + _PARTIAL_BLOCKS[eighths]).ljust(width, "·")
