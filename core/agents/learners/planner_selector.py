"""Selects whether feature-q acts by its feature regression or by its planner.

Performance is evaluated once per window of episodes (a "term" in docs/agents.md). If the features are inadequate, the
planner gets a trial of several windows. If its mean return is then lower, the features get a much longer period.
"""

import math
from typing import Annotated, NamedTuple, Self

import numpy as np

from core.agents.base import Task
from core.jit import Floats
from core.utils.saved_keys import SavedAs


class Tuning(NamedTuple):
    """The hyperparameters of the selector."""

    window_episodes: int = 30
    window_steps: int = 5000
    """A window ends with the first episode that reaches either of these counts."""
    success_tolerance: float = 0.1
    """An episode is a success if its return is within this relative distance of the game's highest value."""
    min_success_rate: float = 0.6
    """The features stay selected if at least this fraction of a window's episodes are successes."""
    min_novelty_rate: float = 0.05
    """They also stay if at least this fraction of steps try a new state-action pair, which no table can predict."""
    max_planner_novelty_rate: float = 0.5
    """A window with a higher fraction of new pairs ends the planner's trial early: the game is too large for it."""
    initial_trial_windows: int = 10
    """The length of the planner's first trial. Each trial that it fails doubles the next."""
    backoff_factor: int = 30
    """After a failed trial, the features stay selected for this many times its length."""


TUNED = Tuning()

# The elements of `stats`. First, the selector's persistent state:
IS_PLANNING = 0
_WINDOW_COUNT = 1
_WINDOWS_UNTIL_EVALUATION = 2
_TRIAL_WINDOWS = 3
_BASELINE_RETURN = 4  # The features' mean return in the window before the planner's trial.
_IS_REWARD_ENABLED = 5
_EPISODE_RETURN = 6
# Then the current window's totals:
_EPISODE_COUNT, _SUCCESS_COUNT, _RETURN_SUM, _STEP_COUNT, _NEW_PAIR_COUNT = range(7, 12)


class PlannerSelector(NamedTuple):
    """Accumulates each window's statistics, and switches between the features and the planner at its end."""

    stats: Annotated[Floats, SavedAs("record")]
    highest_value: float

    @classmethod
    def create_initial(cls, task: Task) -> Self:
        """Not a kernel. Return a selector that starts with the features, or with the planner if `task` has none."""
        stats = np.zeros(_NEW_PAIR_COUNT + 1)
        stats[IS_PLANNING] = not task.features
        stats[_TRIAL_WINDOWS] = TUNED.initial_trial_windows
        stats[_BASELINE_RETURN] = -math.inf
        return cls(stats, float(task.highest_value))

    def is_planning(self) -> bool:
        """Return whether the planner is selected."""
        return bool(self.stats[IS_PLANNING] != 0.0)

    def set_reward_enabled(self, is_enabled: bool) -> None:
        """Record whether the learner receives the game's reward."""
        self.stats[_IS_REWARD_ENABLED] = 1.0 if is_enabled else 0.0

    def is_reward_enabled(self) -> bool:
        """Return the latest argument of `set_reward_enabled`."""
        return bool(self.stats[_IS_REWARD_ENABLED] != 0.0)

    def has_completed_window(self) -> bool:
        """Return whether at least one window has ended."""
        return bool(self.stats[_WINDOW_COUNT] > 0.0)

    def record_step(self, is_new_pair: bool) -> None:
        """Count a step. `is_new_pair` is whether it was the first sample of its state-action pair."""
        self.stats[_STEP_COUNT] += 1.0
        self.stats[_NEW_PAIR_COUNT] += 1.0 if is_new_pair else 0.0

    def record_reward(self, reward: float) -> None:
        """Add `reward` to the current episode's return."""
        self.stats[_EPISODE_RETURN] += reward

    def record_episode(self, is_cut_off: bool) -> None:
        """End the current episode, which is never a success if `is_cut_off`, and end the window if it is full."""
        stats = self.stats
        stats[_EPISODE_COUNT] += 1.0
        stats[_RETURN_SUM] += stats[_EPISODE_RETURN]
        shortfall = abs(stats[_EPISODE_RETURN] - self.highest_value)
        if not is_cut_off and shortfall <= TUNED.success_tolerance * abs(self.highest_value):
            stats[_SUCCESS_COUNT] += 1.0
        stats[_EPISODE_RETURN] = 0.0
        if stats[_EPISODE_COUNT] >= TUNED.window_episodes or stats[_STEP_COUNT] >= TUNED.window_steps:
            stats[_WINDOW_COUNT] += 1.0
            stats[_WINDOWS_UNTIL_EVALUATION] = max(stats[_WINDOWS_UNTIL_EVALUATION] - 1.0, 0.0)
            is_too_large = (
                self.is_planning() and stats[_NEW_PAIR_COUNT] > TUNED.max_planner_novelty_rate * stats[_STEP_COUNT]
            )
            if stats[_WINDOWS_UNTIL_EVALUATION] == 0.0 or is_too_large:
                self.evaluate_window()
            stats[_EPISODE_COUNT:] = 0.0

    def evaluate_window(self) -> None:
        """Select the planner or the features from the window that has just ended, and schedule the next evaluation."""
        stats = self.stats
        mean_return = stats[_RETURN_SUM] / stats[_EPISODE_COUNT]
        if self.is_planning():
            if mean_return < stats[_BASELINE_RETURN]:
                stats[IS_PLANNING] = 0.0
                stats[_WINDOWS_UNTIL_EVALUATION] = TUNED.backoff_factor * stats[_TRIAL_WINDOWS]
                stats[_TRIAL_WINDOWS] *= 2.0
            else:
                stats[_WINDOWS_UNTIL_EVALUATION] = stats[_TRIAL_WINDOWS]
        elif self.are_features_inadequate():
            stats[IS_PLANNING] = 1.0
            stats[_WINDOWS_UNTIL_EVALUATION] = stats[_TRIAL_WINDOWS]
            stats[_BASELINE_RETURN] = mean_return

    def are_features_inadequate(self) -> bool:
        """Return whether the current window has both a low success rate and few new state-action pairs."""
        is_failing = self.stats[_SUCCESS_COUNT] < TUNED.min_success_rate * self.stats[_EPISODE_COUNT]
        return bool(is_failing and self.stats[_NEW_PAIR_COUNT] < TUNED.min_novelty_rate * self.stats[_STEP_COUNT])
