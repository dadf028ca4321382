"""Immutable values that a session returns: transitions, action statistics, label effects and checkpoints."""

from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from core.agents.sampling import PROBABILITY_FLOOR
from core.domains.game import PLAYING, ActionHistory
from core.jit import State
from core.rules.vocabulary import Hypothesis as Hypothesis
from core.utils.saved_keys import SavedAs

MAX_UNCONFIRMED_UNDO_STEPS = 30
"""An undo that reverts more steps than this adds a checkpoint first, and the app asks for confirmation."""


@dataclass(frozen=True)
class Transition:
    """One step that has been taken, or that is intended."""

    step: int
    """Counted from 1, over all episodes."""
    episode: int
    """Counted from 1."""
    state: State = field(compare=False)
    action: int
    """An index into `game.actions`."""
    after: State | None = field(compare=False)
    """The next state; None if the step is only intended."""
    reward: float = 0.0
    """The game's reward, without any shaping."""
    ending: int = PLAYING
    """The episode status after the step."""
    action_history: ActionHistory | None = field(default=None, compare=False)
    """In a live game, the episode up to `after`, or up to `state` for an intended step; None if it is not all known."""


class ActionStatistics(NamedTuple):
    """The agent's probabilities, labels and value estimate for one legal action in a state."""

    action: int
    name: str
    reward: float
    """π_R."""
    feedback: float
    """π_F, or the quantity that the feedback method uses instead."""
    combined: float
    """π."""
    rights: float
    """The total credit of its right labels, from all teachers."""
    wrongs: float
    """The total credit of its wrong labels, from all teachers."""
    value: float
    """The learner's estimate of Q."""
    spread: float
    """The uncertainty of `value`, or 0 if the learner models none."""
    unknown: bool
    """Whether a model-based learner still treats the state-action pair as unknown."""

    @property
    def product(self) -> float:
        """π before normalisation, for a feedback method that multiplies π_R by π_F."""
        return (self.reward + PROBABILITY_FLOOR) * self.feedback


class PolicyChange(NamedTuple):
    """The statistics of each legal action in the state of `transition`, just before a press and just after it."""

    transition: Transition
    is_right: bool
    before: tuple[ActionStatistics, ...]
    after: tuple[ActionStatistics, ...]
    is_answer: bool = False
    """Whether the press answered a hypothesis while `transition` was current, rather than labelling it."""

    @property
    def action_statistics(self) -> tuple[ActionStatistics, ActionStatistics]:
        """The statistics of `transition.action`, before and after."""
        action = self.transition.action
        before, after = (statistics for statistics in (*self.before, *self.after) if statistics.action == action)
        return before, after

    @property
    def probabilities(self) -> tuple[float, float]:
        """The probability of `transition.action` under π, before and after."""
        before, after = self.action_statistics
        return before.combined, after.combined


class LabelEffect(NamedTuple):
    """A label, and its effect on the policy."""

    teacher: Annotated[int, SavedAs("teacher")]
    move: Annotated[Transition, SavedAs("move")]
    """The labelled transition; for a delayed press, the one with the most credit."""
    sign: Annotated[int, SavedAs("sign")]
    before: Annotated[float, SavedAs("before")]
    """The probability of `move.action` under π before the label."""
    after: Annotated[float, SavedAs("after")]
    """That probability after the label."""
    shares: Annotated[tuple[tuple[Transition, float], ...], SavedAs("shares")] = ()
    """For a delayed press, each credited transition with its credit."""


class Answer(NamedTuple):
    """A person's confirmation, if `right`, or rejection of the hypothesis whose text is `guess`."""

    guess: Annotated[str, SavedAs("guess")]
    right: Annotated[bool, SavedAs("right")]


class Checkpoint(NamedTuple):
    """The description of a state that a session can restore. The user interface calls it a point."""

    id: Annotated[int, SavedAs("id")]
    """Counted from 1."""
    parent: Annotated[int, SavedAs("parent")]
    """The id of the checkpoint that it descends from, or 0."""
    reason: Annotated[str, SavedAs("reason")]
    name: Annotated[str, SavedAs("name")]
    """The name that a person gave it, or an empty string."""
    time: Annotated[float, SavedAs("time")]
    """Unix time."""
    episodes: Annotated[int, SavedAs("episodes")]
    labels: Annotated[int, SavedAs("labels")]


class Counters(NamedTuple):
    """A session's totals and recent means."""

    episodes: int
    steps: int
    labels: dict[str, int]
    """The number of labels, by teacher name."""
    episode_return: float
    """The current episode's return so far."""
    mean_return: float | None
    """Over the last 100 episodes; None before the first."""
    win_rate: float | None
    """Over the last 100 episodes; None before the first, or if the game defines no win."""
