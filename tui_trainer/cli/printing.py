"""Prints tables, curves, JSON and progress bars outside the app. Progress goes to standard error."""

import json
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
lazy from rich.table import Table
lazy from rich.text import Text

from core.utils.text import escape_unprintable
lazy from core.experiments.output import downsample_curve
lazy from core.experiments.study import Plot
lazy from core.jit.compiler import on_compile
lazy from core.teachers.learned import on_learn
lazy from core.training.episodes import ProgressCallback
lazy from tui_trainer.terminal.styling import TerminalCapabilities
lazy from tui_trainer.widgets.chart import SERIES_MARKERS, SERIES_STYLES, EpisodeAxis, Series, draw_chart

_CHART_HEIGHT = 12
_MIN_CHART_WIDTH, _MAX_CHART_WIDTH = 60, 110
_MIN_COLUMN_WIDTH = 12
_UNWRAPPED_WIDTH = 10_000
_HEADINGS = {"likelihood": "L", "consistency": "C", "standard_error": "s.e.", "c_hat": "Ĉ"}


def print_json(result: dict[str, Any]) -> None:
    """Print `result` as one line of JSON."""
    print(json.dumps(result))


def print_line(text: str) -> None:
    """Print `text` with its control characters escaped, in characters that the terminal can encode."""
    print(_sanitize_text(text, TerminalCapabilities.from_environment()))


def print_table(rows: Sequence[dict[str, Any]]) -> None:
    """Print `rows` as a table, with a column for each key. With no rows, print nothing."""
    if not rows:
        return
    capabilities = TerminalCapabilities.from_environment()
    table = Table(box=None, pad_edge=False, header_style="bold")
    decimal_places = {}
    for key in dict.fromkeys(key for row in rows for key in row):
        values = [row.get(key) for row in rows]
        decimal_places[key] = _choose_decimal_places(values)
        is_text = any(isinstance(value, str) for value in values)
        heading = Text(_sanitize_text(_HEADINGS.get(key, key.replace("_", " ")), capabilities))
        table.add_column(heading, justify="left" if is_text else "right", no_wrap=not is_text, overflow="fold")
    for row in rows:
        cells = (_format_cell(row.get(key), digit_count) for key, digit_count in decimal_places.items())
        table.add_row(*(Text(_sanitize_text(cell, capabilities)) for cell in cells))
    _create_console(table).print(table)


def print_plot(plot: Plot) -> None:
    """Print `plot` as a text chart, with its legend on the right. Curves beyond the number of markers are omitted."""
    capabilities = TerminalCapabilities.from_environment()
    width = min(max(shutil.get_terminal_size().columns, _MIN_CHART_WIDTH), _MAX_CHART_WIDTH)
    labels = list(plot.curves)[: len(SERIES_MARKERS)]
    legend_width = min(max(map(len, labels)) + 3, width // 3)
    chart_width = width - legend_width
    series = []
    for index, (label, marker) in enumerate(zip(labels, SERIES_MARKERS, strict=False)):
        episodes, values, _ = downsample_curve(plot, label, chart_width)
        series.append(Series(episodes, values, SERIES_STYLES[index % len(SERIES_STYLES)], marker, tag=marker))
    axis = EpisodeAxis(plot.curves[labels[0]].trial.episodes)
    optimal_return = None if plot.is_cumulative else plot.optimal_return
    lines = draw_chart(chart_width, _CHART_HEIGHT, capabilities, series, optimal_return, axis)
    for line, label, curve in zip(lines, labels, series, strict=False):
        line.append((f" {curve.ascii_marker} {label}"[:legend_width], curve.style))
    title = [(plot.title, "bold"), (": total reward" if plot.is_cumulative else ": return", "")]
    console = _create_console()
    for line in [], title, *lines:
        segments = capabilities.build_segments(line)
        console.print(Text.assemble(*((capabilities.make_encodable(text), style or "") for text, style, _ in segments)))


@contextmanager
def announce_slow_steps() -> Iterator[None]:
    """Within this context, print a notice to standard error before a compile or the training of a learned teacher."""

    @cache
    def print_once(notice: str) -> None:
        print(escape_unprintable(notice), file=sys.stderr, flush=True)

    with (
        on_compile.set(lambda subject: print_once(f"Compiling {subject}, once only; this takes a few seconds...")),
        on_learn.set(lambda game_name: print_once(f"{game_name} has no table, so a teacher is learned first...")),
    ):
        yield


@contextmanager
def show_progress(title: str, total_episodes: int) -> Iterator[ProgressCallback | None]:
    """Show a bar with `title`, and yield a callback that advances it towards `total_episodes`.

    If standard error is not a terminal, yield None. In both cases, slow steps are announced.
    """
    with announce_slow_steps():
        if not sys.stderr.isatty():
            yield None
            return
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            "left",
        )
        with Progress(
            *columns, console=Console(stderr=True), transient=True, refresh_per_second=4, redirect_stdout=False
        ) as progress:
            task = progress.add_task(escape_unprintable(title), total=total_episodes)
            yield lambda episode_count: progress.advance(task, episode_count)


def _sanitize_text(text: str, capabilities: TerminalCapabilities) -> str:
    return capabilities.make_encodable(capabilities.transliterate_symbols(escape_unprintable(text)))


def _create_console(table: Table | None = None) -> Console:
    """Return a console that wraps only the text columns of `table`, and only on a terminal that is wide enough."""
    console = Console(highlight=False)
    if table is None or not console.is_terminal or len(table.columns) * _MIN_COLUMN_WIDTH > console.width:
        console.width = _UNWRAPPED_WIDTH
    return console


def _choose_decimal_places(values: list[Any]) -> int:
    max_magnitude = max((abs(value) for value in values if isinstance(value, float)), default=0.0)
    if max_magnitude >= 1000:
        return 0
    if max_magnitude >= 10:
        return 1
    return 2 if max_magnitude >= 0.1 or max_magnitude == 0 else 3


def _format_cell(value: Any, decimal_places: int) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        return value
    return f"{value:z,.{decimal_places}f}" if isinstance(value, float) else f"{value:,}"
