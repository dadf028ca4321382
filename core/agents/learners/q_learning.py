"""Q-learning (Watkins and Dayan 1992). Initialising Q to Φ is equivalent to shaping the reward by γΦ(s′) - Φ(s)."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from core.agents.base import Learner, Task, scratch_for, setting
from core.agents.sampling import NO_ACTION, accept_proposal, add_uniform_mass, find_max_value, sample_uniform_action
from core.jit import Floats, Rng, has, kernel
from core.jit.situation import Situation
from core.utils.saved_keys import SavedAs

_MAX_PROPOSALS = 2
"""More rejection-sampling attempts would cost more than tabulating π_R."""


@kernel
def watkins_update(q: float, reward: float, next_value: float, discount: float, learning_rate: float) -> float:
    """Return Q(s,a) + α·(r + γ·max_a′ Q(s′,a′) - Q(s,a)). `next_value` is that max, or 0 after a terminal step."""
    return q + learning_rate * (reward + discount * next_value - q)


class _State(NamedTuple):
    q: Annotated[Floats, SavedAs("q")]
    """Shape (rows, actions)."""
    discount: float
    epsilon: float
    learning_rate: float
    is_shaped: bool
    scratch: Floats


class QLearning(_State, Learner):
    """Q-learning: takes the best move so far, and now and then a random one."""

    compilable = supports_potential = True

    @dataclass(frozen=True)
    class Settings:
        epsilon: float = setting(0.1, "ε, the chance of a random move")
        alpha: float = setting(0.02, "α, the learning rate")

    @classmethod
    def build(cls, task: Task, settings: Settings) -> Self:
        q = np.zeros((task.rows, task.actions))
        return cls(q, task.discount, settings.epsilon, settings.alpha, task.shaped, scratch_for(task))

    def meet(self, situation: Situation) -> None:
        self.q[situation.row] = situation.potential if self.is_shaped else 0.0

    def learn(
        self, situation: Situation, action: int, reward: float, next_situation: Situation, terminal: bool
    ) -> None:
        next_value = 0.0 if terminal else find_max_value(self.q[next_situation.row], next_situation.legal)
        q = self.q[situation.row, action]
        self.q[situation.row, action] = watkins_update(q, reward, next_value, self.discount, self.learning_rate)

    def find_greedy_actions(self, situation: Situation, bias: Floats) -> int:
        """Return the mask of the legal actions that maximise Q + `bias`, in one branchless pass."""
        values = self.q[situation.row]
        greedy_actions, max_value = 0, -math.inf
        for action in range(len(bias)):
            value = values[action] + bias[action]
            value = value if has(situation.legal, action) else -math.inf
            # A new maximum clears the mask. A new maximum or a tie then sets the action's bit.
            greedy_actions = greedy_actions * int(value <= max_value) | int(value >= max_value) << action
            max_value = max(max_value, value)
        return greedy_actions

    def sample_action(self, situation: Situation, bias: Floats, rng: Rng) -> int:
        action_mask = situation.legal if rng.random() < self.epsilon else self.find_greedy_actions(situation, bias)
        return sample_uniform_action(action_mask, rng)

    def sample_shaped_action(self, situation: Situation, zero_bias: Floats, log_feedback: Floats, rng: Rng) -> int:
        for _ in range(_MAX_PROPOSALS):
            action = self.sample_action(situation, zero_bias, rng)
            if accept_proposal(log_feedback[action], rng):
                return action
        return NO_ACTION

    def policy(self, situation: Situation, bias: Floats, out: Floats) -> None:
        out[:] = 0.0
        add_uniform_mass(situation.legal, self.epsilon, out)
        add_uniform_mass(self.find_greedy_actions(situation, bias), 1.0 - self.epsilon, out)

    def estimate(self, situation: Situation, action: int) -> tuple[float, float]:
        return self.q[situation.row, action], 0.0
