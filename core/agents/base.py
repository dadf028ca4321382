"""The interfaces of a learner (π_R) and a feedback method (π_F). An agent has one of each.

A component is a NamedTuple of numbers and arrays that also derives from `Learner` or `Feedback`. Its arrays hold all
that it learns, and are saved, except those named `scratch...`. An array's key in a save is its field's name, unless
the field declares `SavedAs`, as every built-in one does. A per-state array has `task.rows` as its first dimension.

Methods are kernels (see `core.jit`) unless marked "Not a kernel". Kernels allocate nothing, so they write a vector
result to `out`, of shape (actions,). This is the compilable form; `core.agents.custom` has a simpler, interpreted one.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np

from core.agents.sampling import (
    NO_ACTION,
    PROBABILITY_FLOOR,
    advise_product,
    apply_softmax,
    find_top_two,
    sample_categorical,
)
from core.jit import Floats, Rng, State
from core.jit.situation import PERSON_ID, Situation
from core.rules.vocabulary import Hypothesis, Vocabulary
from core.utils.saved_keys import SavedAs

UNKNOWN_AGE = -1
_NEGLIGIBLE_LOG_RATIO = math.log(PROBABILITY_FLOOR) - 15.0
"""An action whose log π_F trails the maximum by more than this has a probability under 1e-6, for any π_R."""
_LABEL_REQUEST_THRESHOLD = 0.06


def setting(default: Any, meaning: str, low: float = 0.0, high: float = 1.0, choices: tuple[str, ...] = ()) -> Any:
    """Declare a field of a component's `Settings`, or a setting attribute of a custom component.

    Args:
        default: Also determines the type: `int`, `str`, or otherwise `float`.
        meaning: The description that `tui-trainer list` shows.
        low: The inclusive minimum of a numeric setting.
        high: The inclusive maximum of a numeric setting.
        choices: The permitted values of a text setting. If it is empty, any text is permitted.
    """
    return field(default=default, metadata={"meaning": meaning, "low": low, "high": high, "choices": choices})


class Task(NamedTuple):
    """The table dimensions and the reward scale that a component is built for."""

    rows: int
    """The capacity of each per-state array."""
    actions: int
    features: int
    teachers: int
    """The number of actions, of features per action, and of teachers."""
    kind: str
    """The game's family, such as "pacman"."""
    discount: float
    highest_value: float
    lowest_value: float
    """Bounds on the value of any state."""
    outcomes: int
    """The maximum number of successor states of one action."""
    shaped: bool
    """Whether the learner initialises its values from the game's potential Φ."""
    state_size: int = 1
    """The length of a state vector."""
    vocabulary: Callable[[], Vocabulary] | None = None
    """Returns the game's vocabulary. It is None while rule inference is disabled, because no person can label."""
    setting_defaults: Mapping[str, float] = MappingProxyType({})
    """Game-specific defaults of agent settings, keyed "COMPONENT.SETTING", such as "bql.theta"."""


class PressContext(NamedTuple):
    """The timing of a label, and the main target of the press that it is a share of."""

    step_age: int
    """The calls of `Feedback.record_step` since the labelled action was selected: 0 while pending; or `UNKNOWN_AGE`."""
    primary_row: int
    primary_action: int
    """With `primary_row`, the state-action pair that has the largest credit in the press."""


class Component:
    """The members that learners and feedback methods share."""

    compilable: ClassVar[bool] = False
    """Whether the kernels use only numba's subset of Python."""
    uses_features: ClassVar[bool] = False
    """Whether the component reads `Situation.features`, which is otherwise empty."""
    board_specific_keys: ClassVar[tuple[str, ...]] = ()
    """Save keys of the fields that are dropped when a component that uses features is transferred to another board."""

    @dataclass(frozen=True)
    class Settings:
        """The user-settable parameters, each declared with `setting`."""

    @classmethod
    def build(cls, task: Task, settings: Any) -> Self:
        """Not a kernel. Return an untrained instance, with arrays sized for `task` and the given `settings`."""
        raise NotImplementedError

    def meet(self, situation: Situation) -> None:
        """Initialise the row of a new state, `situation.row`, whose contents are arbitrary. Modify no other row."""

    def prefetch_row(self, row: int) -> None:
        """Optionally call `core.jit.prefetch_rows` for `row`, which is about to be read."""

    def is_valid(self, row_count: int) -> bool:
        """Not a kernel. Return whether arrays loaded from a file, with `row_count` rows in use, are safe to use."""
        return True

    def get_feature_weights(self) -> Floats | None:
        """Not a kernel. Return the weight of each of the game's features, or None if the component has none."""
        return None


class Learner(Component):
    """Learns the policy π_R from reward.

    A `bias` argument, of shape (actions,), is added to the action values before selection, for Action Biasing.
    """

    supports_potential: ClassVar[bool] = False
    has_model: ClassVar[bool] = False
    scratch: Floats
    """Work space from `scratch_for`. `sample_action` overwrites row 0."""

    def policy(self, situation: Situation, bias: Floats, out: Floats) -> None:
        """Write π_R in `situation` to `out`, with 0 for illegal actions."""
        raise NotImplementedError

    def sample_action(self, situation: Situation, bias: Floats, rng: Rng) -> int:
        """Return an action sampled from π_R in `situation`. Override this only with a faster equivalent."""
        self.policy(situation, bias, self.scratch[0])
        return sample_categorical(self.scratch[0], rng.random())

    def sample_shaped_action(self, situation: Situation, zero_bias: Floats, log_feedback: Floats, rng: Rng) -> int:
        """Return an action sampled from π_R·π_F without tabulating π_R, or `NO_ACTION` to fall back on `policy`.

        `log_feedback` is log π_F, less its maximum over the legal actions. `zero_bias` is all zeros.
        """
        return NO_ACTION

    def learn(
        self, situation: Situation, action: int, reward: float, next_situation: Situation, terminal: bool
    ) -> None:
        """Update from one transition. `terminal` is true if the game was won or lost, and false after a cut-off."""
        raise NotImplementedError

    def finish_step(self, reward: float, is_episode_over: bool, is_cut_off: bool) -> None:
        """Called after each `learn`. Unlike there, `reward` excludes `Feedback.get_reward_bonus`."""

    def set_reward_enabled(self, is_enabled: bool) -> None:
        """Called before each sequence of steps. `is_enabled` is whether the learner will receive the game's reward."""

    def needs_capacity(self) -> bool:
        """Return whether one more `learn` could overflow an array that `get_used_lengths` names."""
        return False

    def get_used_lengths(self) -> dict[str, int]:
        """Not a kernel. Return the used length of each growable array, by save key. The rest is zero, and not saved."""
        return {}

    def estimate(self, situation: Situation, action: int) -> tuple[float, float]:
        """Return the value of `action` in `situation`, and its uncertainty (0 if the learner keeps none)."""
        raise NotImplementedError

    def get_unknown_actions(self, situation: Situation) -> int:
        """Not a kernel. Return the mask of the legal actions in `situation` that the learner has no model of yet."""
        return 0


class Feedback(Component):
    """Learns from labels. By default it shapes the policy: π ∝ π_R·π_F.

    A `teacher` argument is a teacher's index (see `core.jit.situation`), and `sign` is +1 for right or -1 for wrong.
    """

    display_name: ClassVar[str] = "π_F"
    """The on-screen name of the values that `write_display_values` writes."""
    policy_formula: ClassVar[str] = "π ∝ π_R·π_F"
    """The on-screen definition of the combined policy π."""
    scratch: Floats
    """Work space from `scratch_for`, with at least three rows. Row 0 stays zero, and serves as the zero bias."""
    teacher_axes: ClassVar[dict[str, int]] = {}
    """Each array's teacher axis, by save key, if the method learns only from labels and separates the oracle's."""

    def hear(self, situation: Situation, action: int, sign: int, credit: float, teacher: int) -> None:
        """Apply the share `credit` of a label on `action`. A negative `credit` withdraws an earlier label."""
        raise NotImplementedError

    def hear_in_context(
        self, situation: Situation, action: int, sign: int, credit: float, teacher: int, context: PressContext
    ) -> None:
        """The entry point of every label. Override it instead of `hear` to use the label's `context`."""
        self.hear(situation, action, sign, credit, teacher)

    def record_demonstration(self, situation: Situation, action: int, teacher: int) -> None:
        """Called when `teacher` demonstrates `action`, after `hear` has received it as a positive label."""

    def record_observed_action(self, situation: Situation, action: int, teacher: int) -> None:
        """Called when `teacher` observes `action`, which they may have labelled, may label later, or never label."""

    def record_step(self, situation: Situation, action: int, is_episode_over: bool) -> None:
        """Called once for each executed `action`, after its label, if it has one."""

    def preferences(self, situation: Situation, out: Floats) -> None:
        """Write log π_F in `situation` to `out`, up to an additive constant."""
        raise NotImplementedError

    def select_action(self, learner: Learner, situation: Situation, rng: Rng) -> int:
        """Return an action sampled from π in `situation`, with π_R from `learner`."""
        log_feedback = self.scratch[1]
        self.preferences(situation, log_feedback)
        best_action, max_logit, second_logit = find_top_two(log_feedback, situation.legal)
        if second_logit - max_logit < _NEGLIGIBLE_LOG_RATIO:
            return best_action
        for action in range(len(log_feedback)):
            log_feedback[action] -= max_logit
        action = learner.sample_shaped_action(situation, self.scratch[0], log_feedback, rng)
        if action != NO_ACTION:
            return action
        learner.policy(situation, self.scratch[0], self.scratch[2])
        advise_product(self.scratch[2], log_feedback, situation.legal)
        return sample_categorical(self.scratch[2], rng.random())

    def write_combined_policy(self, learner: Learner, situation: Situation, out: Floats) -> None:
        """Replace `learner`'s π_R, which `out` holds on entry, with the π that `select_action` samples."""
        self.preferences(situation, self.scratch[1])
        advise_product(out, self.scratch[1], situation.legal)

    def write_display_values(self, situation: Situation, out: Floats) -> None:
        """Write to `out` the per-action values that the interface shows as `display_name`: by default, π_F."""
        self.preferences(situation, out)
        apply_softmax(out, situation.legal)

    def get_reward_bonus(self, situation: Situation, action: int) -> float:
        """Return the amount to add to the learner's reward for `action` in `situation`."""
        return 0.0

    def get_consistency(self, teacher: int) -> float | None:
        """Not a kernel. Return Ĉ for `teacher`, or None if the method has no Ĉ."""
        return None

    def get_overrides(self) -> Floats | None:
        """Not a kernel. Return the (rows, actions) table that `preferences` adds, if any: see `overrides.py`."""
        return None

    def get_stored_states(self) -> State | None:
        """Not a kernel. Return any state vectors, one per row, that the method stores to query the vocabulary with."""
        return None

    def has_pending_evidence(self) -> bool:
        """Return whether the training loop should stop, so that its caller can run `update_posterior`."""
        return False

    def update_posterior(self) -> None:
        """Not a kernel. Do any processing of the latest labels that is too slow, or too dynamic, for a kernel."""

    def refresh_scratch(self) -> None:
        """Not a kernel. Recompute any unsaved state, after the arrays have been restored from a snapshot."""

    def get_hypotheses(self) -> list[Hypothesis]:
        """Not a kernel. Return the hypotheses about the teacher's rule, the most probable first."""
        return []

    def explain_action(self, situation: Situation, action: int) -> str:
        """Not a kernel. Return on-screen text that names the hypothesis that `action` satisfies, or "" if none."""
        return ""

    def record_answer(self, state: State, hypothesis: str, sign: int, confidence: float = 1.0) -> None:
        """Not a kernel. Record that the person, in `state`, confirms (`sign` +1) or rejects (-1) `hypothesis`."""

    def get_answers(self) -> list[tuple[str, int, float]]:
        """Not a kernel. Return the hypothesis, sign and confidence of each recorded answer."""
        return []

    def estimate_label_value(self, situation: Situation, action: int, teacher: int, label_count: float) -> float:
        """Not a kernel. Return how informative, in [0, 1], one more label is on an `action` with `label_count`."""
        return 1.0 / (1.0 + label_count) ** 2

    def should_request_label(
        self, situation: Situation, action: int, label_count: float, probability: float, steps_since_label: int
    ) -> bool:
        """Not a kernel. Return whether `action` is uncertain enough, and a label on it informative enough, to ask.

        Args:
            label_count: The total credit of the existing labels on `action` in `situation`.
            probability: π(`action`).
            steps_since_label: The number of steps since a person's last label.
        """
        label_value = self.estimate_label_value(situation, action, PERSON_ID, label_count)
        return bool(label_value * (1.0 - probability) > _LABEL_REQUEST_THRESHOLD)


class PassThroughFeedback(Feedback):
    """A feedback method with no π_F: π = π_R, unless a subclass overrides both of these methods."""

    def select_action(self, learner: Learner, situation: Situation, rng: Rng) -> int:
        return learner.sample_action(situation, self.scratch[0], rng)

    def write_combined_policy(self, learner: Learner, situation: Situation, out: Floats) -> None:
        pass


def scratch_for(task: Task, rows: int = 3) -> Floats:
    """Return zeros of shape (`rows`, `task.actions`), for a component's `scratch` field."""
    return np.zeros((rows, task.actions))


class Policies(NamedTuple):
    """An agent's policies in one state, each of shape (actions,)."""

    reward: Annotated[Floats, SavedAs("reward")]
    """π_R."""
    feedback: Annotated[Floats, SavedAs("feedback")]
    """π_F, or the values that `Feedback.write_display_values` gives instead."""
    combined: Annotated[Floats, SavedAs("combined")]
    """π, from which the agent samples its action."""


def compute_policies(learner: Learner, feedback: Feedback, situation: Situation) -> Policies:
    """Return the policies of `learner` and `feedback` in `situation`, without consuming random numbers."""
    reward_policy, display_values, zero_bias = np.zeros((3, len(situation.features)))
    learner.policy(situation, zero_bias, reward_policy)
    feedback.write_display_values(situation, display_values)
    combined_policy = reward_policy.copy()
    feedback.write_combined_policy(learner, situation, combined_policy)
    return Policies(reward_policy, display_values, combined_policy)
