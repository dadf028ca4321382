"""Calls an environment's `reset` and `step` from any snapshot, with its randomness enumerated or seeded."""

import zlib
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from core.domains.gymnasium.attributes import Attribute, AttributeTracker, AttributeValues, freeze_value
from core.domains.gymnasium.branching import BranchingGenerator, NotEnumerableError, sum_probabilities
from core.domains.gymnasium.episode_status import SUCCESS_KEY
from core.domains.gymnasium.factory import convert_reward
from core.domains.gymnasium.wrappers import (
    find_external_generators,
    find_time_limits,
    inject_generator,
    list_layers,
    run_initial_checks,
)

RESET = -1
"""The pseudo-action that calls `reset`."""
START_SAMPLE_COUNT = 2000
_MIN_SAMPLE_COUNT = 32
_MAX_SAMPLE_COUNT = 256
_SAMPLE_BUDGET = 5000


class EnvSnapshot(NamedTuple):
    """The full state of a wrapped environment, with its latest observation."""

    observation: Hashable
    inner_state: int | None
    """The unwrapped environment's `s`, if it has one as the toy-text environments do. Scenes are drawn from it."""
    values: AttributeValues

    @property
    def visible_state(self) -> tuple[Hashable, int | None]:
        """What the agent and the scene show of this snapshot."""
        return self.observation, self.inner_state


class StepResult(NamedTuple):
    """The result of one call of `step` or `reset`."""

    snapshot: EnvSnapshot
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    """False if `terminated`."""
    is_success: bool | None = None
    """The `is_success` in a terminal step's `info`, if it has one."""

    @property
    def is_done(self) -> bool:
        """Whether the episode has ended."""
        return self.terminated or self.truncated


type Distribution = dict[StepResult, float]


class Stepper:
    """Computes the distribution of a step of `env`: by enumeration if `is_exact`, and otherwise by sampling."""

    def __init__(self, env: Any, is_exact: bool) -> None:
        self.env, self.is_exact = env, is_exact
        self.call_count = 0
        """The number of calls of `step` and `reset`."""
        self.has_truncated_success = False
        """Whether a truncated step has reported success, which a table without the clock cannot represent."""
        pair_count = len(env.unwrapped.P) * int(env.action_space.n)
        self.sample_count = min(max(_SAMPLE_BUDGET // max(pair_count, 1), _MIN_SAMPLE_COUNT), _MAX_SAMPLE_COUNT)
        """The samples of each state-action pair. A small game gets more, so that its rare results are observed."""
        self._first_action = env.action_space.start
        self._branching_generator = BranchingGenerator()
        self._bit_generator = np.random.PCG64(0)
        layers = list_layers(env)
        run_initial_checks(env, int(self._first_action))
        inject_generator(self._branching_generator if is_exact else np.random.Generator(self._bit_generator), layers)
        self.external_generators = find_external_generators(layers)
        self.tracker = AttributeTracker(layers)
        self.time_limits = {
            Attribute(layer_index, "_elapsed_steps"): limit for layer_index, limit in find_time_limits(layers).items()
        }
        """The limit of each `TimeLimit`, by the attribute that is its clock."""

    def compute_distribution(self, snapshot: EnvSnapshot, action: int) -> Distribution:
        """Return the distribution of the result of `action` in `snapshot`.

        Call it within `external_generators.isolate_state`. If `is_exact`, it raises on a draw that is not enumerable.
        """
        if self.is_exact:
            branches = self._branching_generator.enumerate_branches(lambda: self._call_env(snapshot, action))
            return sum_probabilities(branches)
        sample_count = START_SAMPLE_COUNT if action == RESET else self.sample_count
        self._set_seed(zlib.crc32(repr((snapshot.observation if action != RESET else None, action)).encode()))
        return sum_probabilities((1 / sample_count, self._call_env(snapshot, action)) for _ in range(sample_count))

    def sample_result(self, snapshot: EnvSnapshot, action: int, seed: int) -> StepResult:
        """Return the result of `action` in `snapshot`, with every generator seeded by `seed`."""
        with self.external_generators.isolate_state():
            self._set_seed(seed)
            return self._call_env(snapshot, action)

    def require_no_external_draws(self, expected_state: object) -> None:
        """If `is_exact`, raise NotEnumerableError unless the external generators still have `expected_state`."""
        if self.is_exact and self.external_generators.get_state() != expected_state:
            raise NotEnumerableError

    def _set_seed(self, seed: int) -> None:
        self.external_generators.set_seed(seed)
        self._bit_generator.state = np.random.PCG64(seed).state

    def _call_env(self, snapshot: EnvSnapshot, action: int) -> StepResult:
        self.call_count += 1
        self.tracker.write_values(snapshot.values)
        if action == RESET:
            return StepResult(self._take_snapshot(self.env.reset()[0]))
        observation, reward, terminated, truncated, info = self.env.step(int(self._first_action + action))
        is_success = bool(info[SUCCESS_KEY]) if terminated and SUCCESS_KEY in info else None
        truncated = bool(truncated and not terminated)
        self.has_truncated_success |= truncated and bool(info.get(SUCCESS_KEY))
        next_snapshot = self._take_snapshot(observation)
        return StepResult(next_snapshot, convert_reward(reward), bool(terminated), truncated, is_success)

    def _take_snapshot(self, observation: Any) -> EnvSnapshot:
        inner_state = getattr(self.env.unwrapped, "s", None)
        return EnvSnapshot(
            int(observation) if isinstance(observation, int | np.integer) else freeze_value(observation),
            int(inner_state) if isinstance(inner_state, int | np.integer) else None,
            self.tracker.read_values(),
        )
