"""Steps a Gymnasium environment forward, with all its randomness seeded by the episode's uniform sample.

`reset_episode` and `step` are the only code that a compiled run interprets, so they are optimised for speed.
"""

from collections.abc import Callable, Hashable
from contextlib import suppress
from math import isfinite
from typing import Any

import numpy as np

from core.domains.game import PLAYING
from core.domains.gymnasium.episode_status import SUCCESS_KEY, StatusClassifier, classify_without_wins
from core.domains.gymnasium.factory import convert_reward, make_environment_error
from core.domains.gymnasium.spaces import ObservationEncoder, enumerate_actions, iterate_spaces
from core.domains.gymnasium.wrappers import (
    find_external_generators,
    inject_generator,
    list_layers,
    render_text,
    run_initial_checks,
)

_SEED_COUNT = 2**32
_SEED_MULTIPLIER = 0x9E3779B97F4A7C15F39CC0605CEDC835
"""Spreads consecutive seeds over the 128-bit state of PCG64."""
_STATE_MASK = 2**128 - 1
_MAX_CACHED_OBSERVATIONS = 50_000


class Driver:
    """Implements `Environment` for an `env` that draws only from the numpy generators of its layers and spaces.

    Errors are prefixed with `name`. `classify_status` gives the status of an episode's last step.
    """

    def __init__(self, name: str, env: Any, classify_status: StatusClassifier = classify_without_wins) -> None:
        self.reports_success = False
        """Whether the `info` of any episode's last step has had `is_success`."""
        self._name, self._env = name, env
        self._encoder = ObservationEncoder(env.observation_space)
        self._env_actions = list(enumerate_actions(env.action_space).values())
        self.observation = np.zeros(len(self._encoder.bounds), np.int32)
        self.reward = np.zeros(1)
        self._observation_bytes = self.observation.data.cast("B")
        self._make_key = self._encoder.make_key
        self._encoding_cache: dict[Hashable, bytes] = {}
        self._reset_env = env.reset
        self.step = self._make_step_function(classify_status)
        run_initial_checks(env, self._env_actions[0])
        self._bit_generator = np.random.PCG64(0)
        self._generator_state: Any = self._bit_generator.state
        self._pcg_state = self._generator_state["state"]
        generator, layers = np.random.Generator(self._bit_generator), list_layers(env)
        inject_generator(generator, layers)
        for layer in layers:
            for space in (*iterate_spaces(layer.observation_space), *iterate_spaces(layer.action_space)):
                space._np_random = generator
        self.external_generators = find_external_generators(layers)

    def reset_episode(self, uniform_sample: float) -> None:
        # `reset(seed=...)` would build a new generator, which takes longer than most episodes.
        self._pcg_state["state"] = int(uniform_sample * _SEED_COUNT) * _SEED_MULTIPLIER & _STATE_MASK
        self._bit_generator.state = self._generator_state
        try:
            observation = self._reset_env()[0]
            try:
                key = self._make_key(observation) if self._make_key else observation
                self._observation_bytes[:] = self._encoding_cache[key]
            except LookupError, TypeError:
                self._encode_new_observation(observation)
        except Exception as error:
            raise make_environment_error(self._name, error) from error

    def render_text(self) -> str:
        with self.external_generators.isolate_state(0):
            return render_text(list_layers(self._env))

    def _make_step_function(self, classify_status: StatusClassifier) -> Callable[[int], int]:
        """Return `step` as a closure, since attribute lookups would be a significant fraction of its cost."""
        step_env, env_actions = self._env.step, self._env_actions
        make_key, encoding_cache = self._make_key, self._encoding_cache
        observation_bytes, full_slice = self._observation_bytes, slice(None)
        reward_view: Any = self.reward.data

        def take_step(action: int) -> int:
            try:
                observation, reward, terminated, truncated, info = step_env(env_actions[action])
                try:
                    observation_bytes[full_slice] = encoding_cache[
                        observation if make_key is None else make_key(observation)
                    ]
                except LookupError, TypeError:
                    self._encode_new_observation(observation)
                reward_view[0] = reward if type(reward) is float and isfinite(reward) else convert_reward(reward)
                if not (terminated or truncated):
                    return PLAYING
                self.reports_success |= SUCCESS_KEY in info
                return classify_status(reward, terminated, info)
            except Exception as error:
                raise make_environment_error(self._name, error) from error

        return take_step

    def _encode_new_observation(self, observation: Any) -> None:
        self.observation[:] = self._encoder.encode_observation(observation)
        if len(self._encoding_cache) < _MAX_CACHED_OBSERVATIONS:
            with suppress(TypeError):  # It is unhashable, such as a list for a Tuple space.
                key = self._make_key(observation) if self._make_key else observation
                self._encoding_cache[key] = self.observation.tobytes()


class ReseedingDriver(Driver):
    """A slower driver that also seeds the external generators, such as `random`, at every step."""

    def reset_episode(self, uniform_sample: float) -> None:
        self._seed: int = int(uniform_sample * _SEED_COUNT)
        self._reset_env = lambda: self._env.reset(seed=self._seed)
        with self.external_generators.isolate_state(self._seed):
            super().reset_episode(uniform_sample)

    def _make_step_function(self, classify_status: StatusClassifier) -> Callable[[int], int]:
        take_unseeded_step = super()._make_step_function(classify_status)

        def take_step(action: int) -> int:
            self._seed += _SEED_MULTIPLIER
            with self.external_generators.isolate_state(self._seed):
                return take_unseeded_step(action)

        return take_step
