"""Immutable snapshots of a session, which are all that screens and widgets draw from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from core.domains.game import Scene
from core.grid.geometry import Cell
from core.jit import Floats
from core.rules.vocabulary import Hypothesis as Hypothesis
from core.session.learning_curve import CurveBins
from core.session.types import ActionStatistics, Checkpoint, Counters, PolicyChange
from core.teachers.base import Teaching

_CONFIRMED_PROBABILITY = 0.95
_MIN_LEADING_MARGIN = 0.02


def find_open_hypothesis(hypotheses: Sequence[Hypothesis]) -> Hypothesis | None:
    """Return the most probable of the sorted `hypotheses` that is not yet confirmed, which is the one to ask about."""
    return next((hypothesis for hypothesis in hypotheses if hypothesis.chance < _CONFIRMED_PROBABILITY), None)


class BoardView(NamedTuple):
    """A scene, and the transition that led to it or is intended from it."""

    scene: Scene
    action_name: str = ""
    """The executed or intended action; empty if there is none."""
    previous_cell: Cell | None = None
    """The player's cell before the action; None while the action is only intended."""
    episode_status: int = 0
    hypothesis_cells: frozenset[Cell] = frozenset()
    """The cells that the open hypothesis refers to."""
    action_probabilities: tuple[tuple[str, float], ...] = ()
    """Each action's name and probability under π, in the state where the displayed action was chosen."""

    def attach_probabilities(self, options: Sequence[ActionStatistics]) -> BoardView:
        """Return a copy whose `action_probabilities` are those of `options`."""
        return self._replace(action_probabilities=tuple((option.name, option.combined) for option in options))


class PolicyView(NamedTuple):
    """The policies π_R, π_F and π in one state."""

    options: tuple[ActionStatistics, ...]
    chosen_action: int
    formula: str
    """How the feedback method computes π."""
    column_title: str
    """The name of the quantity that the feedback method displays beside π_R; empty if there is none."""
    is_product: bool = False
    """Whether π is proportional to π_R times that quantity."""
    change: PolicyChange | None = None
    """The effect of the person's last press."""
    is_turbo: bool = False


class CellView(NamedTuple):
    """The agent's policies and potential if the player were in one cell, with the rest of the state unchanged."""

    options: tuple[ActionStatistics, ...]
    potential: float

    def find_leading_option(self, policy: str) -> tuple[ActionStatistics, float] | None:
        """Return the most probable action under `policy`, and its probability; None if there is a near tie.

        `policy` is "reward", "feedback" or "combined".
        """
        ranked = sorted(((option, getattr(option, policy)) for option in self.options), key=lambda pair: -pair[1])
        return ranked[0] if len(ranked) == 1 or ranked[0][1] - ranked[1][1] > _MIN_LEADING_MARGIN else None

    @property
    def value(self) -> float:
        """The maximum action value."""
        return max(option.value for option in self.options)


@dataclass(frozen=True)
class CurveView:
    """A learning curve and its totals."""

    episode_count: int
    total_return: float
    win_count: int
    optimal_return: float | None
    """None until the game is solved."""
    compute_bins: Callable[[int, bool], CurveBins] = field(compare=False)
    """Takes the maximum number of bins, and whether they are spaced logarithmically instead of evenly."""


class FeaturePreference(NamedTuple):
    """One feature weight, described for the user. The field names are keys in JSON output."""

    words: str
    """The feature's name, after "likes" or "avoids"."""
    strength: float
    """In [0, 1]."""
    source: str
    """Either "taught" by labels, or "learned" from reward."""


class AgentTraits(NamedTuple):
    """The optional capabilities of an agent, which determine the panels and overlays that apply to it."""

    has_feedback: bool
    uses_features: bool
    infers_rules: bool
    has_model: bool
    uses_potential: bool
    has_consistency_setting: bool
    """Whether Ĉ is a setting."""


class ConfidenceBand(NamedTuple):
    """The mean over runs of each run's moving mean return, and the half-width of its 95% interval.

    Each array has shape (points,).
    """

    end_episodes: Floats
    """The last episode of each point's window."""
    means: Floats
    margins: Floats


@dataclass(frozen=True)
class RunsView:
    """An agent's statistics over several runs, in the episodes that all of them have finished."""

    run_count: int
    episode_count: int
    mean_return: float
    margin: float
    """The half-width of the 95% interval of `mean_return`."""
    win_rate: float
    optimal_return: float | None
    teacher_changes: tuple[tuple[int, str], ...]
    """The episodes in which the teacher was changed, each with the parameter: "L" or "C"."""
    compute_band: Callable[[int, bool], ConfidenceBand] = field(compare=False)
    """Takes the maximum number of points, and whether they are spaced logarithmically instead of evenly."""


class EntrantView(NamedTuple):
    """One of several agents that are displayed side by side."""

    name: str
    board: BoardView
    curve: CurveView
    label_count: int
    has_wins: bool
    """Whether the game defines a win."""
    runs: RunsView | None = None
    """Set only in the arena, where the other fields describe the displayed run."""


class SessionView(NamedTuple):
    """All that the teaching screen shows of a live session."""

    name: str
    agent: str
    teaching: Teaching
    approximate_oracle_kind: str
    """Either "search" or "learned", if the game cannot be solved exactly; otherwise empty."""
    pace: str
    speed: float
    """Steps per second at play pace."""
    turbo_steps_per_second: float
    board: BoardView
    policies: PolicyView
    explanation: str
    """Why the agent chose the displayed action."""
    is_prompting: bool
    """Whether the agent is waiting for the person's label."""
    existing_label: int
    """As `SessionController.existing_label`."""
    counters: Counters
    consistencies: tuple[float, ...]
    """Ĉ: no value, one for all teachers, or the person's and the oracle's."""
    curve: CurveView
    hypotheses: tuple[Hypothesis, ...]
    feature_preferences: tuple[FeaturePreference, ...]
    awaited_job: str
    """Either "oracle" or "compiler", while the session waits for that background job; otherwise empty."""
    exhausted_state_capacity: int
    """The capacity of the state table, if it is full and the agent uses no features; otherwise 0."""
    save_problem: str
    """The latest autosave's error message; empty if it succeeded."""


class ReviewView(NamedTuple):
    """One logged transition, and the page of transitions that contains it."""

    episode: int
    transition_index: int
    transition_count: int
    board: BoardView
    policies: PolicyView
    shows_current_policies: bool
    """Whether `policies` are the current ones, instead of those that chose the action."""
    vetoed_action_names: tuple[str, ...]
    """The actions that were proposed and vetoed before this one."""
    curve: CurveView
    page_start: int
    """The index of the page's first transition."""
    net_labels: tuple[float, ...]
    """For each transition of the page, the credit of the person's right labels minus that of the wrong ones."""
    episode_ends: tuple[bool, ...]
    """For each transition of the page, whether it ends an episode."""


class TimelineView(NamedTuple):
    """The agent at one checkpoint, and a learning curve that passes through it."""

    checkpoint_id: int
    agent: str
    board: BoardView
    policies: PolicyView
    hypotheses: tuple[Hypothesis, ...]
    counters: Counters
    curve: CurveView
    lineage: tuple[Checkpoint, ...] = ()
    """The checkpoints along `curve`, from the root."""


class ArenaView(NamedTuple):
    """All that the arena screen shows."""

    game: str
    teaching: Teaching
    pace: str
    speed: float
    is_compiling: bool
    entrants: tuple[EntrantView, ...]
    episode_count: int
    """The episodes that every run has finished."""
    approximate_oracle_kind: str = ""
    """As in `SessionView`."""


class PerformanceSummary(NamedTuple):
    """An agent's results in its recent episodes, and in all. The win rates are None if the game defines no win."""

    episode_count: int
    recent_episode_count: int
    recent_mean_return: float
    recent_win_rate: float | None
    win_rate: float | None


class ReportCard(NamedTuple):
    """The taught agent's results, beside its twin's and the optimum."""

    agent: str
    game: str
    counters: Counters
    hypotheses: tuple[Hypothesis, ...]
    taught: PerformanceSummary | None
    untaught: PerformanceSummary | None
    """The twin's, which may cover fewer episodes."""
    optimum: tuple[float, float | None] | None
    """The optimal expected return and the win rate of the policy that attains it; None until the game is solved."""
    approximate_oracle_kind: str
    """As in `SessionView`. If it is set, `optimum` is always None."""
    entrants: tuple[EntrantView, ...]
    teacher_return: float | None
    """The mean return of the learned approximate oracle; None until it has been trained."""
