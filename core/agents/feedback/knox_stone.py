"""Knox and Stone's three methods, which Griffith et al. (2013) compare with Advise.

Each converts a state-action pair's Δ (positive minus negative labels) to a reward H, weighted by an influence B.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from core.agents.base import Learner, PassThroughFeedback, Task, scratch_for, setting
from core.agents.sampling import find_greedy_actions
from core.jit import Floats, Rng, count_actions, has, kernel, prefetch_rows
from core.jit.situation import Situation
from core.utils.saved_keys import SavedAs

_DELTA, _INFLUENCE, _DECAY_START = range(3)
"""The last axis of `label_stats`: Δ, B just after the latest label, and the step count from which B decays."""


@kernel
def knox_stone_h(delta: float, r_h: float) -> float:
    """Return H = `r_h`·sign(`delta`), the reward that represents an action's labels."""
    return r_h * (int(delta > 0.0) - int(delta < 0.0))


@kernel
def knox_stone_b_raised(influence: float, b: float, label_count: float) -> float:
    """Return B + `b`·`label_count`, clipped to [0, 1] because Control Sharing uses B (`influence`) as a probability."""
    return min(max(influence + b * label_count, 0.0), 1.0)


@kernel
def knox_stone_b_decayed(influence: float, d: float, step_count: float) -> float:
    """Return max(B - `d`·`step_count`, 0), where B is `influence`."""
    return max(influence - d * step_count, 0.0)


class _State(NamedTuple):
    label_stats: Annotated[Floats, SavedAs("pairs")]
    """Shape (rows, actions, 3)."""
    step_count: Annotated[Floats, SavedAs("clock")]
    """One element: the calls of `record_step` so far."""
    r_h: float
    b: float
    d: float
    scratch: Floats


class KnoxStoneFeedback(_State, PassThroughFeedback):
    """Maintains H and B for each state-action pair. Each subclass applies them in a different way."""

    compilable = True
    display_name = "B·H"

    @dataclass(frozen=True)
    class Settings:
        r_h: float = setting(100.0, "the reward that a label stands for", 0, 1e9)
        b: float = setting(1.0, "what a label adds to the influence B", 0, 1e9)
        d: float = setting(0.001, "what B loses with each move", 0, 1e9)

    @classmethod
    def build(cls, task: Task, settings: Settings) -> Self:
        label_stats = np.zeros((task.rows, task.actions, 3))
        return cls(label_stats, np.zeros(1), settings.r_h, settings.b, settings.d, scratch_for(task))

    def meet(self, situation: Situation) -> None:
        self.label_stats[situation.row] = 0.0

    def prefetch_row(self, row: int) -> None:
        prefetch_rows(self.label_stats, row, 1)

    def hear(self, situation: Situation, action: int, sign: int, credit: float, teacher: int) -> None:
        stats = self.label_stats[situation.row, action]
        stats[_DELTA] += sign * credit
        stats[_INFLUENCE] = knox_stone_b_raised(self.compute_influence(situation, action), self.b, credit)
        stats[_DECAY_START] = self.step_count[0] + 1.0

    def record_step(self, situation: Situation, action: int, is_episode_over: bool) -> None:
        self.step_count[0] += 1.0

    def compute_influence(self, situation: Situation, action: int) -> float:
        """Return B for `action`. The decay is applied on reading, so that a step takes constant time."""
        stats = self.label_stats[situation.row, action]
        return knox_stone_b_decayed(stats[_INFLUENCE], self.d, max(self.step_count[0] - stats[_DECAY_START], 0.0))

    def compute_weighted_reward(self, situation: Situation, action: int) -> float:
        """Return B·H for `action` in `situation`."""
        influence = self.compute_influence(situation, action)
        return influence * knox_stone_h(self.label_stats[situation.row, action, _DELTA], self.r_h)

    def write_display_values(self, situation: Situation, out: Floats) -> None:
        for action in range(len(out)):
            out[action] = self.compute_weighted_reward(situation, action)


class ActionBiasing(KnoxStoneFeedback):
    """Action Biasing: labels add to a move's value when it is chosen."""

    policy_formula = "π: best of Q + B·H"

    def select_action(self, learner: Learner, situation: Situation, rng: Rng) -> int:
        self.write_display_values(situation, self.scratch[1])
        return learner.sample_action(situation, self.scratch[1], rng)

    def write_combined_policy(self, learner: Learner, situation: Situation, out: Floats) -> None:
        self.write_display_values(situation, self.scratch[1])
        learner.policy(situation, self.scratch[1], out)


class ControlSharing(KnoxStoneFeedback):
    """Control Sharing: the teacher's favourite move takes over now and then."""

    display_name = "takeover"
    policy_formula = "π: takeover, else π_R"

    def write_display_values(self, situation: Situation, out: Floats) -> None:
        """Write each action's probability of overriding π_R: B, divided among the actions with the maximum H."""
        for action in range(len(out)):
            out[action] = knox_stone_h(self.label_stats[situation.row, action, _DELTA], 1.0)
        greedy_actions = find_greedy_actions(out, situation.legal, 0.0)
        for action in range(len(out)):
            share = 1.0 / count_actions(greedy_actions) if has(greedy_actions, action) else 0.0
            out[action] = share * min(self.compute_influence(situation, action), 1.0)

    def select_action(self, learner: Learner, situation: Situation, rng: Rng) -> int:
        self.write_display_values(situation, self.scratch[1])
        uniform_sample = rng.random()
        for action in range(self.scratch.shape[1]):
            uniform_sample -= self.scratch[1, action]
            if uniform_sample < 0.0:
                return action
        return learner.sample_action(situation, self.scratch[0], rng)

    def write_combined_policy(self, learner: Learner, situation: Situation, out: Floats) -> None:
        takeover_probabilities = self.scratch[1]
        self.write_display_values(situation, takeover_probabilities)
        out[:] = takeover_probabilities + max(1.0 - takeover_probabilities.sum(), 0.0) * out


class RewardShaping(KnoxStoneFeedback):
    """Reward Shaping: labels are paid to the learner as extra reward."""

    policy_formula = "π = π_R, paid R + B·H"

    @dataclass(frozen=True)
    class Settings(KnoxStoneFeedback.Settings):
        r_h: float = setting(100.0, "the reward that a label stands for; default on Frogger: 1", 0, 1e9)

    def get_reward_bonus(self, situation: Situation, action: int) -> float:
        return self.compute_weighted_reward(situation, action)
