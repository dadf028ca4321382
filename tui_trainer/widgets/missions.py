"""Displays a mission's goal, briefing, stars and budgets."""

import textwrap

from textual.geometry import Size

from core.domains.game import Scene
from core.missions.attempt import AIDED_SUCCESS, FAILURE, UNAIDED_SUCCESS, AttemptView
from core.missions.goal import FOOD_TILES
from core.missions.schema import Mission
from tui_trainer.terminal.styling import Span, TerminalCapabilities
from tui_trainer.widgets.board import CellMarks
from tui_trainer.widgets.panel import Line, Panel
from tui_trainer.widgets.stars import MAX_STARS

OUTCOME_MARKS = {UNAIDED_SUCCESS: ("✓", "bold good"), AIDED_SUCCESS: ("~", "accent"), FAILURE: ("✗", "bad")}
"""The span that represents each outcome of an episode."""


def format_stars(star_count: int) -> str:
    """Return `star_count` filled stars, padded with empty ones to `MAX_STARS`."""
    return "★" * star_count + "☆" * (MAX_STARS - star_count)


def build_goal_line(mission: Mission) -> list[Span]:
    """Return the line that states the goal of `mission`."""
    return [("Goal ", "bold accent"), (mission.goal.text, "bold")]


def build_goal_marks(mission: Mission, scene: Scene) -> CellMarks:
    """Return marks for the cells of `scene` that `mission` forbids or targets. Forbidden food stays visible."""
    forbidden_marks = {
        (row, column): ("×", "red")
        for row, column in mission.goal.find_forbidden_cells(scene)
        if scene.tiles[row][column] not in FOOD_TILES
    }
    return forbidden_marks | dict.fromkeys(mission.goal.find_target_cells(scene), ("★", "yellow"))


def build_budget_spans(mission: Mission, press_count: int, unit: str = "presses") -> list[Span]:
    """Return `press_count`, in `unit`, against the budget of `mission`, and the stars that passing now would earn."""
    return [
        (f"{unit} ", "quiet"),
        (f"{press_count:>2}", "bold"),
        (f" of {mission.presses}  ", ""),
        (format_stars(mission.compute_stars(press_count)), "accent"),
        (f" up to {_find_star_threshold(mission, press_count)}", "quiet"),
    ]


def _find_star_threshold(mission: Mission, press_count: int) -> int:
    """Return the highest count within the budget of `mission` that earns as many stars as `press_count`."""
    thresholds = (threshold for threshold in (mission.par, 2 * mission.par) if press_count <= threshold)
    return min(next(thresholds, mission.presses), mission.presses)


def build_attempt_line(mission: Mission, attempt: AttemptView) -> list[Span]:
    """Return the presses and episodes that `attempt` has used of the budgets of `mission`, and its recent outcomes."""
    return [
        *build_budget_spans(mission, attempt.press_count),
        ("   games ", "quiet"),
        (f"{attempt.episode_count:>2}", "bold"),
        (f" of {mission.episodes}  ", ""),
        *(OUTCOME_MARKS[outcome] for outcome in attempt.recent_outcomes),
    ]


class BriefingPanel(Panel[tuple[str, str]]):
    """Shows word-wrapped text. Its view is the heading and the text."""

    EXPORT_NAME = "briefing"

    def format_heading(self, view: tuple[str, str]) -> str:
        return view[0]

    def draw_lines(self, view: tuple[str, str], size: Size, capabilities: TerminalCapabilities) -> list[Line]:
        text = capabilities.transliterate_symbols(view[1])
        return [[(line, "")] for line in textwrap.wrap(text, max(size.width, 1))]
