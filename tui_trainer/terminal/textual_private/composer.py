"""Composes a whole frame from the widgets' cached lines.

Textual's compositor would render every widget for each frame, including those that are covered or unchanged.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from textual.geometry import Region, Size
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

from tui_trainer.terminal.frames import Frame

_Layout = Mapping[Widget, tuple[Region, Region]]
"""The region and the clip region of each of a screen's widgets, from front to back."""


class _LineSlice(NamedTuple):
    """The visible columns [`start`, `end`) of line `y` of a widget, in the widget's coordinates."""

    widget: Widget
    widget_size: Size
    y: int
    start: int
    end: int


class FrameComposer:
    """Composes frames, and caches which widget occupies each cell until a layout changes."""

    def __init__(self) -> None:
        self._layouts: list[_Layout] = []
        self._slices_by_line: list[list[_LineSlice]] = []

    def compose_frame(self, screens: Sequence[Screen[Any]], size: Size) -> Frame:
        """Return the frame of `size` for `screens`, which go from back to front. Only the first is opaque."""
        layouts: list[_Layout] = [screen._compositor.visible_widgets for screen in screens]
        if layouts != self._layouts:
            self._slices_by_line = _compute_visible_slices(layouts, screens[1:], size)
        self._layouts = layouts
        return [
            [segment for line_slice in slices for segment in _render_slice(line_slice)]
            for slices in self._slices_by_line
        ]


def _compute_visible_slices(
    layouts: Sequence[_Layout], transparent_screens: Sequence[Widget], size: Size
) -> list[list[_LineSlice]]:
    """Return the slices that make up each line of a frame of `size`, by the painter's algorithm."""
    placements = [
        (widget, region, clip) for layout in layouts for widget, (region, clip) in reversed(list(layout.items()))
    ]
    # A transparent screen is painted first, so that it covers nothing. Its children keep their order.
    placements.sort(key=lambda placement: placement[0] not in transparent_screens)
    placement_by_cell = [[0] * size.width for _ in range(size.height)]
    for index, (_, region, clip) in enumerate(placements):
        visible_region = region.intersection(clip).intersection(size.region)
        for y in visible_region.line_range:
            placement_by_cell[y][visible_region.x : visible_region.right] = [index] * visible_region.width
    slices_by_line: list[list[_LineSlice]] = [[] for _ in range(size.height)]
    for y, indices in enumerate(placement_by_cell):
        x = 0
        for index, cells in groupby(indices):
            widget, region, _ = placements[index]
            width = len(list(cells))
            slices_by_line[y].append(_LineSlice(widget, region.size, y - region.y, x - region.x, x + width - region.x))
            x += width
    return slices_by_line


def _render_slice(line_slice: _LineSlice) -> Strip:
    """Return the content of `line_slice`, from the widget's line cache unless that line is stale."""
    widget, size, y, start, end = line_slice
    styles_cache = widget._styles_cache
    line = styles_cache._cache.get(y)
    if line is None or y in styles_cache._dirty_lines or line.cell_length != size.width:
        line = widget.render_lines(size.region)[y]
    return line if end - start == size.width else line.crop(start, end)
