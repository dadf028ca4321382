"""Line charts with labelled axes, drawn in braille dots or in ASCII."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui_trainer.terminal.styling import Span, TerminalCapabilities
from tui_trainer.widgets.formatting import format_compact
from tui_trainer.widgets.panel import merge_spans

Floats = NDArray[np.float64]

SERIES_STYLES = ("reward", "accent", "product", "feedback", "teal", "bad")
SERIES_MARKERS = "123456789"

Y_AXIS_WIDTH = 6
"""The columns left of the plot area, for the tick labels and the axis line."""
_X_AXIS_HEIGHT = 2
_MIN_PLOT_WIDTH = 12
_MAX_LINEAR_EPISODES = 2000
_BRAILLE_BASE = 0x2800
_BRAILLE_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])
"""Shape (4, 2): the bit that each dot of a braille character adds to `_BRAILLE_BASE`, by the dot's row and column."""


class Series(NamedTuple):
    """One plotted line. `x` holds episode numbers and `y` returns; they and `margins` have the same length."""

    x: Floats
    y: Floats
    style: str
    ascii_marker: str = "*"
    """The character that replaces braille on an ASCII terminal."""
    is_connected: bool = True
    """Whether line segments join the points."""
    tag: str = ""
    """Text drawn on the line, which identifies it without colour."""
    margins: Floats | None = None
    """The half-width of a band around `y`. The band is clipped to the plot area and does not affect the y range."""


class EpisodeAxis(NamedTuple):
    """The x axis, which ends at `max_episode`. It starts at 0, or at 1 if `is_logarithmic`."""

    max_episode: float
    is_logarithmic: bool = False

    @classmethod
    def fit_episodes(cls, episode_count: int) -> EpisodeAxis:
        """Return an axis for `episode_count` episodes, with a rounded limit so that a new episode rarely rescales it.

        A long history gets a logarithmic axis, since a linear one would hide the first episodes.
        """
        scale = 10 ** max(len(str(episode_count)) - 1, 1)
        if episode_count > _MAX_LINEAR_EPISODES:
            return cls(scale if scale == episode_count else 10 * scale, True)
        return cls(next(scale * factor for factor in (1, 1.5, 2, 3, 4, 6, 8, 10) if scale * factor >= episode_count))

    def normalize_episodes(self, episodes: Floats) -> Floats:
        """Return the position of each of `episodes` along the axis, from 0 to 1."""
        return np.log(episodes) / math.log(self.max_episode) if self.is_logarithmic else episodes / self.max_episode

    def format_tick_labels(self, width: int) -> str:
        """Return the row of tick labels for a plot area of `width` columns."""
        if not self.is_logarithmic:
            return "0" + "games".center(width - 7) + f"{format_compact(self.max_episode):>6}"
        decade_count = round(math.log10(self.max_episode))
        characters = [" "] * width
        for exponent in range(decade_count, -1, -math.ceil(6 * decade_count / width)):
            text = format_compact(10**exponent)
            x = min(max(round(exponent / decade_count * width) - len(text) // 2, 0), width - len(text))
            characters[x : x + len(text)] = text
        return "".join(characters)


class _PlotArea:
    """A grid of `width` by `height` styled characters, which spans `x_axis` and the values `min_y` to `max_y`."""

    def __init__(self, width: int, height: int, x_axis: EpisodeAxis, min_y: float, max_y: float) -> None:
        self._width = width
        self._height = height
        self._x_axis = x_axis
        self._min_y = min_y
        self._max_y = max_y
        self.cells: list[list[Span]] = [[(" ", "")] * width for _ in range(height)]

    def find_row(self, y: float) -> int:
        """Return the row, from the top, that contains the value `y`, clamped to the grid."""
        return min(max(int((self._max_y - y) / (self._max_y - self._min_y) * self._height), 0), self._height - 1)

    def draw_text(self, column: int, y: float, text: str, style: str) -> None:
        """Write `text` in `style` from `column`, on the row that contains the value `y`."""
        characters = [(character, style) for character in text[: self._width - column]]
        self.cells[self.find_row(y)][column : column + len(text)] = characters

    def draw_bands(self, all_series: Sequence[Series]) -> None:
        """Shade each cell whose centre lies in a band of `all_series`. Overlapping bands alternate their styles."""
        styles_by_cell: dict[tuple[int, int], list[str]] = {}
        for series in all_series:
            if series.margins is None or not len(series.x):
                continue
            column_centres = (np.arange(self._width) + 0.5) / self._width
            row_centres = self._max_y - (np.arange(self._height) + 0.5) / self._height * (self._max_y - self._min_y)
            positions = self._x_axis.normalize_episodes(series.x)
            means = np.interp(column_centres, positions, series.y, np.nan, np.nan)
            margins = np.interp(column_centres, positions, series.margins, np.nan, np.nan)
            for row, column in np.argwhere(np.abs(row_centres[:, None] - means) < margins).tolist():
                styles_by_cell.setdefault((row, column), []).append(series.style)
        for (row, column), styles in styles_by_cell.items():
            self.cells[row][column] = "░", styles[(row + column) % len(styles)]

    def draw_series(self, series: Series, is_ascii: bool) -> None:
        """Rasterize `series` at 2 by 4 braille dots per cell, or at one marker per cell if `is_ascii`."""
        x_resolution, y_resolution = (1, 1) if is_ascii else (2, 4)
        dot_width, dot_height = self._width * x_resolution, self._height * y_resolution
        x = np.clip(self._x_axis.normalize_episodes(series.x) * dot_width - 0.5, 0, dot_width - 1)
        y = np.clip((self._max_y - series.y) / (self._max_y - self._min_y) * dot_height - 0.5, 0, dot_height - 1)
        if series.is_connected and len(x) > 1:
            # Resample at unit steps of Chebyshev path length, so that consecutive dots are adjacent.
            path_lengths = np.concatenate([[0], np.maximum(np.abs(np.diff(x)), np.abs(np.diff(y))).cumsum()])
            samples = np.arange(0, path_lengths[-1] + 1)
            x, y = np.interp(samples, path_lengths, x), np.interp(samples, path_lengths, y)
        rows, dot_rows = np.divmod(y.round().astype(int), y_resolution)
        columns, dot_columns = np.divmod(x.round().astype(int), x_resolution)
        dot_masks = np.zeros((self._height, self._width), int)
        np.bitwise_or.at(dot_masks, (rows, columns), _BRAILLE_BITS[dot_rows, dot_columns])
        for row, column in np.argwhere(dot_masks).tolist():
            character = series.ascii_marker if is_ascii else chr(_BRAILLE_BASE + dot_masks[row, column])
            self.cells[row][column] = character, series.style

    def draw_tags(self, all_series: Sequence[Series]) -> None:
        """Write the tag of each of `all_series` on its line, each at a different fraction of its length."""
        for series_index, series in enumerate(all_series):
            if series.tag and len(series.x):
                point_index = len(series.x) * (series_index + 1) // (len(all_series) + 2)
                position = self._x_axis.normalize_episodes(series.x)[point_index]
                column = min(int(position * self._width), self._width - 1)
                self.draw_text(column, series.y[point_index], series.tag, f"bold {series.style}")

    def format_tick_labels(self) -> dict[int, str]:
        """Return the y axis labels by row. If ticks share a label, only the last one's row has it."""
        ticks = _compute_ticks(self._min_y, self._max_y, max(self._height // 3, 2))
        label_by_row = {self.find_row(tick): format_compact(tick) for tick in ticks}
        row_by_label = {label: row for row, label in label_by_row.items()}
        return {row: label for label, row in row_by_label.items()}


def draw_chart(
    width: int,
    height: int,
    capabilities: TerminalCapabilities,
    all_series: Sequence[Series],
    optimal_return: float | None,
    x_axis: EpisodeAxis,
    x_axis_line: Sequence[Span] = (),
) -> list[list[Span]]:
    """Return the lines of a chart, or none if the size is too small.

    Args:
        width: The chart's width in terminal columns, including the y axis.
        height: The chart's height in terminal rows, including the x axis.
        capabilities: Selects braille or ASCII.
        all_series: The series to plot. A later one is drawn over an earlier one.
        optimal_return: The value of a dashed reference line, or None for no such line.
        x_axis: The episode axis.
        x_axis_line: If not empty, replaces the plain line of the x axis.
    """
    plot_width, plot_height = width - Y_AXIS_WIDTH, height - _X_AXIS_HEIGHT
    if plot_width < _MIN_PLOT_WIDTH or plot_height < 1:
        return []
    extremes = [float(reduce(series.y)) for series in all_series if len(series.y) for reduce in (np.min, np.max)]
    if optimal_return is not None:
        extremes.append(optimal_return)
    min_y, max_y = min(extremes, default=0.0), max(extremes, default=1.0)
    if not max_y - min_y > 1e-9:
        min_y = min(min_y - max(abs(min_y), 1.0), 0.0)

    plot = _PlotArea(plot_width, plot_height, x_axis, min_y, max_y)
    if optimal_return is not None:
        plot.draw_text(0, optimal_return, "- " * (plot_width // 2), "quiet")
    plot.draw_bands(all_series)
    for series in all_series:
        plot.draw_series(series, capabilities.is_ascii)
    plot.draw_tags(all_series)
    if optimal_return is not None:
        plot.draw_text(0, optimal_return, f"best possible {format_compact(optimal_return)}", "quiet")

    tick_labels = plot.format_tick_labels() if extremes else {}
    lines = []
    for row, cells in enumerate(plot.cells):
        y_axis_text = f"{tick_labels[row]}┤" if row in tick_labels else "│"
        lines.append([(y_axis_text.rjust(Y_AXIS_WIDTH)[-Y_AXIS_WIDTH:], "quiet"), *merge_spans(cells)])
    lines.append([("└".rjust(Y_AXIS_WIDTH), "quiet"), *(x_axis_line or [("─" * plot_width, "quiet")])])
    x_axis_title = "games" if x_axis.is_logarithmic else ""
    lines.append([(x_axis_title.ljust(Y_AXIS_WIDTH) + x_axis.format_tick_labels(plot_width), "quiet")])
    return lines


def _compute_ticks(min_value: float, max_value: float, max_intervals: int) -> list[float]:
    """Return round values that divide the range, extended by 3% at each end, into about `max_intervals` or fewer."""
    padding = 0.03 * (max_value - min_value)
    start, end = min_value - padding, max_value + padding
    scale = 10 ** math.floor(math.log10((end - start) / max_intervals))
    steps = (scale * factor for factor in (1, 2, 2.5, 5, 10))
    step = next(step for step in steps if (end - start) / step <= max_intervals + 0.5)
    return [step * multiple for multiple in range(math.ceil(start / step), math.floor(end / step) + 1)]
