"""Learns a policy for a live game by estimating a tabular model from counts, and running value iteration on it."""

import math
import random
from collections import Counter

import numpy as np

from core.domains.game import CUT_OFF, PLAYING
from core.domains.live_game import LiveGame
from core.jit import Floats

PolicyTable = dict[bytes, list[int]]
"""The best actions for each observation, keyed by its bytes."""

_STEPS_PER_PAIR, _MIN_STEPS, _MAX_STEPS = 200, 30_000, 500_000
"""The step budget is this many steps for each action of each observed state, within these limits."""
_FIRST_PLANNING_STEP, _PLANNING_STEP_GROWTH = 2000, 1.3
"""Value iteration runs at geometrically spaced step counts."""
_NOVELTY_DISCOUNT, _INITIAL_NOVELTY = 0.95, 20.0
_START_NOVELTY_RATE = 0.05
"""The step size of the moving average of the start states' novelty."""
_EXPLORATION_PROBABILITY = 0.5
_MAX_SWEEPS, _CONVERGENCE_TOLERANCE, _TIE_TOLERANCE = 1000, 1e-10, 1e-7
_TERMINAL_ROW = -1


def find_argmax_indices(action_values: list[float]) -> list[int]:
    """Return the indices of all the maxima of `action_values`."""
    max_value = max(action_values)
    return [action for action, value in enumerate(action_values) if value == max_value]


class ModelBasedLearner:
    """Collects transitions from `game`, and plans on their empirical model.

    Half of the episodes are greedy in novelty, which is a discounted sum of 1 / visit count. The others are greedy in
    an upper confidence bound on Q. The tables are lists, indexed by row and then by action.
    """

    def __init__(self, game: LiveGame) -> None:
        self.step_count = 0
        self.reward_scale = 0.0
        """The largest absolute reward observed."""
        self._game = game
        self._environment = game.make_environment()
        self._rng = random.Random(0)
        self._action_count = len(game.actions)
        self._rows: dict[bytes, int] = {}
        self._action_values: list[list[float]] = []
        self._visit_counts: list[list[int]] = []
        self._reward_sums: list[list[float]] = []
        self._novelty: list[list[float]] = []
        self._start_novelty = _INITIAL_NOVELTY
        self._transition_counts: Counter[tuple[int, int]] = Counter()
        """Keyed by (row * action_count + action, next_row)."""

    def learn_policy(self) -> PolicyTable:
        """Alternate data collection and planning until the step budget is spent, and return the greedy policy."""
        planning_step = float(_FIRST_PLANNING_STEP)
        while self.step_count < self._step_budget:
            while self.step_count < min(planning_step, self._step_budget):
                self._run_episode(is_exploring=self._rng.random() < _EXPLORATION_PROBABILITY)
            self._run_value_iteration()
            planning_step *= _PLANNING_STEP_GROWTH
        tolerance = _TIE_TOLERANCE * self.reward_scale
        return {
            observation: [action for action, value in enumerate(values) if value >= max(values) - tolerance]
            for observation, values in zip(self._rows, self._action_values, strict=True)
        }

    def predict_return(self, observation: bytes) -> float:
        """Return the model's discounted value of `observation`, which is at least `game.lowest_value`."""
        value = max(self._action_values[self._rows[observation]]) if observation in self._rows else -math.inf
        return max(value, self._game.lowest_value)

    @property
    def _step_budget(self) -> int:
        return min(max(_STEPS_PER_PAIR * len(self._rows) * self._action_count, _MIN_STEPS), _MAX_STEPS)

    def _run_value_iteration(self) -> None:
        """Update the action values from the empirical model. An untried action has the value -inf."""
        visit_counts, reward_sums = np.array(self._visit_counts), np.array(self._reward_sums)
        pairs, next_rows = np.array(list(self._transition_counts), np.int64).reshape(-1, 2).T
        transition_counts = np.array(list(self._transition_counts.values()))
        bootstrap_weights = self._game.discount * transition_counts / visit_counts.ravel()[pairs]
        mean_rewards = np.where(visit_counts > 0, reward_sums / np.maximum(visit_counts, 1), -np.inf)
        values: Floats = np.array(self._action_values).max(axis=1).clip(min=self._game.lowest_value)
        for _ in range(_MAX_SWEEPS):
            next_values = np.bincount(pairs, bootstrap_weights * values[next_rows], visit_counts.size)
            action_values = mean_rewards + next_values.reshape(visit_counts.shape)
            previous_values = values
            values = np.where(visit_counts.any(axis=1), action_values.max(axis=1), self._game.lowest_value)
            if np.abs(values - previous_values).max() <= _CONVERGENCE_TOLERANCE * self.reward_scale:
                break
        self._action_values = action_values.tolist()

    def _run_episode(self, is_exploring: bool) -> None:
        environment = self._environment
        environment.reset_episode(self._rng.random())
        row = self._register_observation()
        self._start_novelty += _START_NOVELTY_RATE * (max(self._novelty[row]) - self._start_novelty)
        for _ in range(self._game.step_cap):
            actions = find_argmax_indices(self._novelty[row] if is_exploring else self._compute_upper_bounds(row))
            action = actions[int(self._rng.random() * len(actions))]
            episode_status = environment.step(action)
            next_row = self._register_observation() if episode_status in (PLAYING, CUT_OFF) else _TERMINAL_ROW
            self._record_transition(row, action, float(environment.reward[0]), next_row)
            if episode_status != PLAYING:
                return
            row = next_row

    def _compute_upper_bounds(self, row: int) -> list[float]:
        """Return Q + reward_scale / √(visit count) for each action; or +inf for one that has no estimate yet."""
        return [
            value + self.reward_scale / math.sqrt(visit_count) if visit_count and value > -math.inf else math.inf
            for value, visit_count in zip(self._action_values[row], self._visit_counts[row], strict=True)
        ]

    def _record_transition(self, row: int, action: int, reward: float, next_row: int) -> None:
        self.step_count += 1
        self.reward_scale = max(self.reward_scale, abs(reward))
        self._visit_counts[row][action] += 1
        self._reward_sums[row][action] += reward
        if next_row != _TERMINAL_ROW:
            self._transition_counts[row * self._action_count + action, next_row] += 1
        next_novelty = self._start_novelty if next_row == _TERMINAL_ROW else max(self._novelty[next_row])
        self._novelty[row][action] = 1 / self._visit_counts[row][action] + _NOVELTY_DISCOUNT * next_novelty

    def _register_observation(self) -> int:
        """Return the row of the environment's current observation, adding one if it is new."""
        row = self._rows.setdefault(self._environment.observation.tobytes(), len(self._rows))
        if row == len(self._action_values):
            self._action_values.append([-math.inf] * self._action_count)
            self._visit_counts.append([0] * self._action_count)
            self._reward_sums.append([0.0] * self._action_count)
            self._novelty.append([_INITIAL_NOVELTY] * self._action_count)
        return row
