"""Widgets that compare several agents: their boards, a ranking and their learning curves."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.geometry import Size

from core.interactive.views import BoardView, EntrantView
from tui_trainer.terminal.styling import Span, TerminalCapabilities
from tui_trainer.widgets.board import BoardPanel
from tui_trainer.widgets.chart import SERIES_MARKERS, SERIES_STYLES
from tui_trainer.widgets.curves import ComparisonCurvesPanel
from tui_trainer.widgets.formatting import format_compact, format_win_rate
from tui_trainer.widgets.panel import Line, Panel, build_border_title
from tui_trainer.widgets.text import Text


class BoardPair(Horizontal):
    """Two boards side by side, which have the given `titles` and one caption line each."""

    def __init__(self, *titles: str) -> None:
        super().__init__()
        self.boards = [BoardPanel(classes=f"titled {style}") for style in ("product", "teal")]
        self._captions = [Text(), Text()]
        for board, title in zip(self.boards, titles, strict=True):
            board.border_title = build_border_title(title)

    def compose(self) -> ComposeResult:
        yield from (Vertical(board, caption) for board, caption in zip(self.boards, self._captions, strict=True))

    def show_boards(self, *contents: tuple[BoardView, Sequence[Span]]) -> None:
        """Display `contents`: a view and a caption for the left board, then for the right one."""
        for board, caption, (view, spans) in zip(self.boards, self._captions, contents, strict=True):
            board.show_view(view)
            caption.show_lines(spans)


class ComparisonBoards(Horizontal):
    """A row with a board for each of `names`, titled with the marker and the colour of its series in the chart."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self._boards: list[BoardPanel] = []
        for style, marker, name in zip(SERIES_STYLES, SERIES_MARKERS, names, strict=False):
            board = BoardPanel(classes=f"titled {style}")
            board.border_title = build_border_title(f"{marker} {name}")
            self._boards.append(board)

    def compose(self) -> ComposeResult:
        yield from self._boards

    def show_entrants(self, entrants: Sequence[EntrantView]) -> None:
        """Display the board of each of `entrants`, which are in the order of the names."""
        for board, entrant in zip(self._boards, entrants, strict=True):
            board.show_view(entrant.board)


class _Performance(NamedTuple):
    mean_return: float
    margin: float
    """Half the width of the 95% confidence interval of `mean_return`, or 0 for a single run."""
    win_rate: float


class RankingPanel(Panel[tuple[EntrantView, ...]]):
    """Ranks agents by their mean return over all episodes, which favours those that learn early."""

    EXPORT_NAME = "ranking"

    def format_heading(self, view: tuple[EntrantView, ...]) -> str:
        return "Ranking  by average score"

    def draw_lines(self, view: tuple[EntrantView, ...], size: Size, capabilities: TerminalCapabilities) -> list[Line]:
        has_margins = any(entrant.runs and entrant.runs.run_count > 1 for entrant in view)
        header = " score    ±  won labels" if has_margins else " score   won labels"
        name_width = max(size.width - len(header), 0)
        performances = [_compute_performance(entrant) for entrant in view]
        sort_keys = [-performance.mean_return if performance else math.inf for performance in performances]
        lines: list[Line] = [[(" " * name_width + header, "quiet")]]
        for index in sorted(range(len(view)), key=sort_keys.__getitem__):
            entrant, performance = view[index], performances[index]
            mean = format_compact(performance.mean_return) if performance else "-"
            margin = format_compact(performance.margin) if performance else "-"
            win_rate = format_win_rate(performance.win_rate if performance and entrant.has_wins else None)
            statistics = f"{mean:>6}{margin:>5}{win_rate:>5}" if has_margins else f"{mean:>6}{win_rate:>6}"
            name = f"{SERIES_MARKERS[index]} {entrant.name}".ljust(name_width)[:name_width]
            lines.append([(name, SERIES_STYLES[index]), (f"{statistics}{format_compact(entrant.label_count):>7}", "")])
        return lines


def _compute_performance(entrant: EntrantView) -> _Performance | None:
    """Return the performance of `entrant` over all of its runs, or None if it has not finished an episode."""
    if runs := entrant.runs:
        return _Performance(runs.mean_return, runs.margin, runs.win_rate) if runs.episode_count else None
    curve = entrant.curve
    if not curve.episode_count:
        return None
    return _Performance(curve.total_return / curve.episode_count, 0.0, curve.win_count / curve.episode_count)


class ComparisonResults(Horizontal):
    """The ranking beside the learning curves."""

    def compose(self) -> ComposeResult:
        yield RankingPanel(classes="titled")
        yield ComparisonCurvesPanel(classes="titled")

    def show_entrants(self, entrants: tuple[EntrantView, ...]) -> None:
        """Display the results of `entrants`."""
        self.query_one(RankingPanel).show_view(entrants)
        self.query_one(ComparisonCurvesPanel).show_view(tuple(entrant.runs or entrant.curve for entrant in entrants))
