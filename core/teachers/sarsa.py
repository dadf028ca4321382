"""Learns a policy for a live game by offline Sarsa(λ), which tolerates partial observability better than planning."""

import random
from collections import defaultdict

from core.domains.game import CUT_OFF, PLAYING
from core.domains.live_game import LiveGame
from core.teachers.model_based import PolicyTable, find_argmax_indices

_TRACE_DECAY = 0.9
"""λ."""
_LEARNING_RATE = 0.1


class SarsaLearner:
    """Tabular Sarsa(λ) on `game`, updated from λ-returns after each episode. `seed` determines all its samples."""

    def __init__(self, game: LiveGame, seed: int) -> None:
        self._game = game
        self._environment = game.make_environment()
        self._rng = random.Random(seed)
        self._action_values: dict[bytes, list[float]] = defaultdict(lambda: [0.0] * len(game.actions))

    def get_greedy_policy(self) -> PolicyTable:
        """Return the greedy actions of every observation visited so far."""
        return {observation: find_argmax_indices(values) for observation, values in self._action_values.items()}

    def run_steps(self, step_count: int, epsilon: float) -> None:
        """Run whole `epsilon`-greedy episodes until at least `step_count` steps have been taken."""
        while step_count > 0:
            step_count -= self._run_episode(epsilon)

    def _run_episode(self, epsilon: float) -> int:
        """Run one episode, learn from it, and return its length."""
        environment, rng = self._environment, self._rng
        trajectory: list[tuple[list[float], int, float]] = []
        episode_status = PLAYING
        environment.reset_episode(rng.random())
        while episode_status == PLAYING and len(trajectory) < self._game.step_cap:
            values = self._action_values[environment.observation.tobytes()]
            actions = range(len(values)) if rng.random() < epsilon else find_argmax_indices(values)
            action = actions[int(rng.random() * len(actions))]
            episode_status = environment.step(action)
            trajectory.append((values, action, float(environment.reward[0])))
        is_truncated = episode_status in (PLAYING, CUT_OFF)
        bootstrap_value = max(self._action_values[environment.observation.tobytes()]) if is_truncated else 0.0
        for values, action, reward in reversed(trajectory):
            lambda_return = reward + self._game.discount * bootstrap_value
            bootstrap_value = _TRACE_DECAY * lambda_return + (1 - _TRACE_DECAY) * values[action]
            values[action] += _LEARNING_RATE * (lambda_return - values[action])
        return len(trajectory)
