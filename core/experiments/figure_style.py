"""The layout and style of every figure: a 16:9 slide of panels. Importing this needs the "figures" extra."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from core.jit import Floats
from core.utils.atomic_write import replace_atomically
from core.utils.text import escape_unprintable

_FILE_FORMATS = ("png", "svg")
# Okabe and Ito's palette, which colour-blind readers can distinguish.
_SERIES_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
_LINE_STYLES = ("-", "--", "-.", ":")
_COLUMNS_PER_ROW = 1.6


@contextmanager
def open_slide(font_size: int, title: str = "") -> Iterator[Figure]:
    """Yield an empty figure with `title`, in which text has `font_size` and dollar signs are literal, not mathtext.

    Save the figure inside the `with` block, since matplotlib creates some text only when it draws.
    """
    with rc_context({"font.size": font_size, "text.parse_math": False}):
        figure = Figure(figsize=(12.8, 7.2), layout="constrained")
        if title:
            figure.suptitle(escape_unprintable(title), fontweight="bold")
        yield figure


def compute_panel_grid(panel_count: int) -> tuple[int, int]:
    """Return the row count and column count of the grid for `panel_count` panels."""
    row_count = max(round(math.sqrt(panel_count / _COLUMNS_PER_ROW)), 1)
    return row_count, math.ceil(panel_count / row_count)


def add_panel(figure: Figure, panel_count: int, title: str, **options: Any) -> Axes:
    """Add and return the next of `panel_count` panels. `title` must be escaped; `options` go to `add_subplot`."""
    axes: Axes = figure.add_subplot(*compute_panel_grid(panel_count), len(figure.axes) + 1, **options)
    axes.set_title(title, fontsize="medium")
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def get_series_colour(index: int) -> str:
    """Return the hex colour of the series at `index`. The palette repeats."""
    return _SERIES_COLOURS[index % len(_SERIES_COLOURS)]


def add_curve(axes: Axes, index: int, label: str, x: Floats, y: Floats, band: tuple[Floats, Floats]) -> None:
    """Plot `y` against `x` in the style of the series at `index`, and shade between the two bounds of `band`."""
    colour = get_series_colour(index)
    line_style = _LINE_STYLES[index % len(_LINE_STYLES)]
    axes.plot(x, y, color=colour, linestyle=line_style, linewidth=2, label=escape_unprintable(label))
    axes.fill_between(x, *band, color=colour, alpha=0.2, linewidth=0)


def add_legend(figure: Figure, *entries: Any, title: str | None = None) -> None:
    """Add a legend to the right of all panels. `entries` are matplotlib's handles and labels."""
    figure.legend(*entries, title=title, loc="outside right center", frameon=False)


def save_figure(figure: Figure, file: BinaryIO, file_format: str) -> None:
    """Write `figure` to `file` in `file_format`, and freeze its layout."""
    figure.savefig(file, format=file_format, dpi=150)
    figure.set_layout_engine("none")  # Layout is half the cost of saving, and is the same for every format.


def save_formats(figure: Figure, output_directory: Path, stem: str) -> None:
    """Replace `stem`.png and `stem`.svg in `output_directory` atomically with `figure`."""
    for file_format in _FILE_FORMATS:
        with replace_atomically(output_directory / f"{stem}.{file_format}") as file:
            save_figure(figure, file, file_format)
