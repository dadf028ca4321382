"""Board overlays, which mark each cell with a statistic. Marks are computed in time slices, so input is not delayed."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from core.grid.geometry import Cell
from core.interactive.live_session import LiveSession
from core.interactive.views import BoardView, CellView
from tui_trainer.widgets.arrows import ACTION_SYMBOLS
from tui_trainer.widgets.board import CellMarks
from tui_trainer.widgets.controls import cycle_choice
from tui_trainer.widgets.formatting import format_compact

type _Mark = tuple[str, str] | None
"""Text and a colour, or None for an unmarked cell."""

_SLICE_SECONDS = 0.003
_SLICES_PER_FRAME = 25
_DOUBLE_ARROW_PROBABILITY = 0.8
_MIN_NUMBER_CELL_WIDTH = 6
_MAX_RANK = 9
_RANK_COLOURS = ("pink", "cream", "frog")
"""For the lowest, the middle and the highest third of the ranks."""


class _OverlayKind(NamedTuple):
    legend: str
    evaluate_cell: Callable[[CellView], _Mark | float]
    """Returns the cell's mark, or a number that `Overlay.build_marks` scales against the other cells'."""


def _mark_leading_action(policy_name: str, colour: str, cell_view: CellView) -> _Mark:
    if (leader := cell_view.find_leading_option(policy_name)) is None:
        return "?", "paint"
    option, probability = leader
    symbol = ACTION_SYMBOLS.get(option.name, option.name[0])
    return symbol * (2 if probability > _DOUBLE_ARROW_PROBABILITY else 1), colour


def _mark_label_counts(cell_view: CellView) -> _Mark:
    right_count = round(sum(option.rights for option in cell_view.options))
    wrong_count = round(sum(option.wrongs for option in cell_view.options))
    text = "".join(f"{key}{min(count, 99)}" for key, count in (("y", right_count), ("n", wrong_count)) if count)
    return (text, "frog" if right_count >= wrong_count else "pink") if text else None


def _mark_unknown_actions(cell_view: CellView) -> _Mark:
    unknown_count = sum(option.unknown for option in cell_view.options)
    return (f"{unknown_count}?", "orange") if unknown_count else None


_OVERLAY_KINDS = {
    "π": _OverlayKind(
        "each cell's favourite move; doubled when sure", partial(_mark_leading_action, "combined", "frog")
    ),
    "π_R": _OverlayKind("the favourite by score alone", partial(_mark_leading_action, "reward", "ripple")),
    "π_F": _OverlayKind("the favourite by teaching alone", partial(_mark_leading_action, "feedback", "pink")),
    "value": _OverlayKind("each cell's best value; on small cells, ranked 0 to 9", lambda view: view.value),
    "labels": _OverlayKind("y and n presses given in each cell", _mark_label_counts),
    "unknown": _OverlayKind("how many moves it has no model of yet", _mark_unknown_actions),
    "Φ": _OverlayKind("the potential, a hint at value; on small cells, ranked 0 to 9", lambda view: view.potential),
}


class Overlay:
    """The selected overlay for `live_session`, and the incremental computation of its marks."""

    def __init__(self, live_session: LiveSession) -> None:
        self.name = ""
        """The selected overlay, or "" for none."""
        self._live_session = live_session
        self._slice_count = 0
        self._results: dict[Cell, _Mark | float] = {}
        self._pending_cells: list[Cell] = []
        """A stack, with the cell nearest to the player on top."""
        self._version: object = None

    def select_next(self) -> None:
        """Select the next overlay that applies to the agent, or none after the last, and discard all results."""
        traits = self._live_session.presenter.agent_traits
        is_applicable = {"unknown": traits.has_model, "Φ": traits.uses_potential, "π_F": traits.has_feedback}
        names = ["", *(name for name in _OVERLAY_KINDS if is_applicable.get(name, True))]
        self.name = cycle_choice(names, self.name)
        self._results = {}
        self._pending_cells = []
        self._version = None

    @property
    def legend(self) -> str:
        """The description of the selected overlay."""
        return _OVERLAY_KINDS[self.name].legend

    @property
    def has_pending_cells(self) -> bool:
        """Whether `run_time_slice` has cells to evaluate."""
        return bool(self._pending_cells)

    def request_update(self, version: object, list_cells: Callable[[], list[Cell]], board: BoardView) -> None:
        """Queue the result of `list_cells` for evaluation, unless `version` equals that of the previous request.

        Cells nearest to the player on `board` are evaluated first. A stale mark stays until it is replaced.
        """
        if self._version != version:
            self._version = version
            row, column = board.scene.player.cell
            self._pending_cells = sorted(list_cells(), key=lambda cell: -abs(cell[0] - row) - abs(cell[1] - column))

    def run_time_slice(self) -> bool:
        """Evaluate pending cells for one time slice, and return whether the board should be redrawn."""
        deadline = time.perf_counter() + _SLICE_SECONDS
        while self._pending_cells and time.perf_counter() < deadline:
            cell = self._pending_cells.pop()
            cell_view = self._live_session.presenter.build_cell_view(cell)
            self._results[cell] = _OVERLAY_KINDS[self.name].evaluate_cell(cell_view) if cell_view else None
        self._slice_count += 1
        return not self._pending_cells or self._slice_count % _SLICES_PER_FRAME == 0

    def build_marks(self, cell_width: int) -> CellMarks:
        """Return the marks computed so far. A number that does not fit `cell_width` is scaled to a digit."""
        values = {cell: result for cell, result in self._results.items() if isinstance(result, float)}
        marks = {cell: result for cell, result in self._results.items() if isinstance(result, tuple)}
        min_value, max_value = min(values.values(), default=0.0), max(values.values(), default=0.0)
        for cell, value in values.items():
            rank = round(_MAX_RANK * (value - min_value) / (max_value - min_value or 1.0))
            text = format_compact(value) if cell_width >= _MIN_NUMBER_CELL_WIDTH else str(rank)
            marks[cell] = text, _RANK_COLOURS[rank * len(_RANK_COLOURS) // (_MAX_RANK + 1)]
        return marks
