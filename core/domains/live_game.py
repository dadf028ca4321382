"""A game that can only be stepped forward from the start of an episode, and that may be partially observable.

Its states are only observations, so a transition is not a function of the state. It is a function of the episode's
`ActionHistory`. A runner stores that among its arrays, and the environment replays it after an undo or a load.
"""

import threading
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from core.domains.game import CUT_OFF, PLAYING, ActionHistory, Game, Piece, Scene
from core.domains.sampler import Sampler, get_uniform_sample
from core.jit import Floats, Ints, State
from core.jit.arrays import Arrays
from core.jit.callbacks import Callback, invoke_callback
from core.rules.predicate_vocabulary import PredicateVocabulary, format_action_predicates
from core.utils.errors import TrainerError

_OUT_OF_SYNC = -1


class Environment(Protocol):
    """A stateful environment in which the same uniform sample and actions always give the same episode."""

    observation: State
    """The latest observation. It is written in place, as `reward` is."""
    reward: Floats
    """Shape (1,): the latest reward."""
    step: Callable[[int], int]
    """Applies an action, and returns the episode status."""

    def reset_episode(self, uniform_sample: float) -> None:
        """Start the episode that `uniform_sample` seeds."""

    def render_text(self) -> str:
        """Return the environment's rendering, which may contain ANSI colour sequences, or "" if it has none."""


class LiveGameSpec(NamedTuple):
    """The methods of `Dynamics` and `PredicateSource` that need no environment. The others raise TrainerError."""

    action_count: int
    highest_value: float

    def write_start_state(self, state: State, sampler: Sampler) -> None:
        raise TrainerError("an environment with no transition table can be reset only by a runner")

    def apply_action(self, state: State, action: int, sampler: Sampler) -> tuple[float, int]:
        raise TrainerError("an environment with no transition table can be stepped only from the start of an episode")

    def get_legal_actions(self, state: State) -> int:
        return (1 << self.action_count) - 1

    def compute_potential(self, state: State) -> float:
        return self.highest_value

    def write_features(self, state: State, features: Floats) -> None:
        pass

    def write_predicates(self, state: State, predicate_masks: Ints) -> None:
        """Fill `predicate_masks` with the legal actions of `state`, followed by one single-bit mask per action."""
        predicate_masks[0] = self.get_legal_actions(state)
        for action in range(self.action_count):
            predicate_masks[1 + action] = 1 << action


class _LiveDynamicsFields(NamedTuple):
    spec: LiveGameSpec
    uniform_sample: Floats
    """Shape (1,): the seed of the current episode."""
    step_count: Ints
    """Shape (1,): the length of the current episode."""
    actions: NDArray[np.int8]
    """Shape (step cap,): the first `step_count` elements are the actions of the current episode."""
    synced_step_count: Ints
    """Shape (1,): how many of those actions the environment is known to have applied, or _OUT_OF_SYNC."""
    observation: State
    """The environment's own array, as `reward` is."""
    reward: Floats
    step_address: int
    """The address of a callback that takes an action and returns the episode status."""
    replay_address: int
    """The address of a callback that resets, replays n of `actions`, and returns n or _OUT_OF_SYNC."""


class LiveDynamics(_LiveDynamicsFields):
    """One runner's dynamics. They are stateful: `apply_action` must receive the state that the last call wrote."""

    calls_back = True

    def write_start_state(self, state: State, sampler: Sampler) -> None:
        self.actions[: self.step_count[0]] = 0
        self.uniform_sample[0] = get_uniform_sample(sampler)
        self.step_count[0] = 0
        self.synced_step_count[0] = _OUT_OF_SYNC  # It keeps this value if the callback raises.
        self.synced_step_count[0] = invoke_callback(self.replay_address, 0)
        self.copy_observation(state)

    def apply_action(self, state: State, action: int, sampler: Sampler) -> tuple[float, int]:
        step_count = self.step_count[0]
        if not 0 <= step_count < len(self.actions):
            return 0.0, CUT_OFF
        if not (self.synced_step_count[0] == step_count or self.replay_episode(state)):
            return 0.0, CUT_OFF
        self.synced_step_count[0] = _OUT_OF_SYNC  # It keeps this value if the callback raises.
        episode_status = invoke_callback(self.step_address, action)
        self.actions[step_count] = action
        self.step_count[0] = self.synced_step_count[0] = step_count + 1
        self.copy_observation(state)
        return float(self.reward[0]), episode_status

    def replay_episode(self, state: State) -> bool:
        """Replay the current episode, and return whether it leads to `state`. After an error in a step it may not."""
        is_synced = invoke_callback(self.replay_address, self.step_count[0]) == self.step_count[0]
        for index in range(len(state)):
            is_synced = is_synced and state[index] == self.observation[index]
        return bool(is_synced)

    def copy_observation(self, state: State) -> None:
        """Overwrite `state` with the environment's latest observation."""
        for index in range(len(state)):
            state[index] = self.observation[index]

    def get_legal_actions(self, state: State) -> int:
        return self.spec.get_legal_actions(state)

    def compute_potential(self, state: State) -> float:
        return self.spec.compute_potential(state)

    def write_features(self, state: State, features: Floats) -> None:
        pass


class LiveEnvironmentAdapter:
    """Owns one runner's environment of `game`, and the callbacks through which `LiveDynamics` drives it."""

    def __init__(self, game: LiveGame) -> None:
        environment, action_count = game.make_environment(), len(game.actions)
        uniform_sample = np.zeros(1)
        step_count = np.zeros(1, np.int64)
        actions = np.zeros(game.step_cap, np.int8)
        # The callback runs once for each episode, so its attribute lookups are done in advance.
        sample_view, reset_episode, step = uniform_sample.data, environment.reset_episode, environment.step

        def replay_actions(replayed_count: int) -> int:
            reset_episode(sample_view[0])
            for action in actions[:replayed_count].tolist() if replayed_count else ():
                if not 0 <= action < action_count or step(action) != PLAYING:
                    return _OUT_OF_SYNC
            return replayed_count

        self.arrays: Arrays = {"trail.luck": uniform_sample, "trail.length": step_count, "trail.actions": actions}
        """The arrays that a snapshot must store, by their keys in a save."""
        self._step_callback = Callback(step)
        self._replay_callback = Callback(replay_actions)
        self._dynamics = LiveDynamics(
            spec=game.dynamics,
            uniform_sample=uniform_sample,
            step_count=step_count,
            actions=actions,
            synced_step_count=np.zeros(1, np.int64),
            observation=environment.observation,
            reward=environment.reward,
            step_address=self._step_callback.address,
            replay_address=self._replay_callback.address,
        )

    def prepare_dynamics(self) -> LiveDynamics:
        """Return the dynamics, set to replay the episode at their next step. Until then `arrays` may be overwritten."""
        self._dynamics.synced_step_count[0] = _OUT_OF_SYNC
        return self._dynamics

    @property
    def action_history(self) -> ActionHistory:
        """The history of the current episode."""
        dynamics = self._dynamics
        return ActionHistory(float(dynamics.uniform_sample[0]), dynamics.actions[: dynamics.step_count[0]].tobytes())


class ReplayResult(NamedTuple):
    """The result of the last step of a replayed `ActionHistory`."""

    state: State
    reward: float
    episode_status: int


@dataclass(eq=False, kw_only=True)
class LiveGame(Game):
    """A game whose transitions come from stepping an `Environment`."""

    dynamics: LiveGameSpec
    make_environment: Callable[[], Environment]
    fingerprint: str = ""
    """A digest of the environment's parameters and sampled behaviour."""
    identity: str = ""
    """A digest that is equal in another process only if the game is the same. Empty if that cannot be determined."""
    has_potential: bool = False
    _lock: threading.RLock = field(default_factory=threading.RLock, init=False, repr=False)
    _last_replay: tuple[Environment, ActionHistory | None, int] | None = field(default=None, init=False, repr=False)
    """The environment that is used outside runners, the history that it last replayed, and that episode's status."""

    @abstractmethod
    def format_observation(self, state: State) -> list[str]:
        """Return the observation `state` as lines of text."""

    def sample_start_state(self, uniform_sample: float = 0.0) -> State:
        return self.replay_history(ActionHistory(uniform_sample)).state

    def replay_history(self, action_history: ActionHistory) -> ReplayResult:
        """Return the state, the last reward and the episode status that `action_history` leads to."""
        with self._lock:
            environment, episode_status = self._sync_environment(action_history)
            return ReplayResult(environment.observation.copy(), float(environment.reward[0]), episode_status)

    def build_scene(self, state: State) -> Scene:
        return _build_text_scene(self.format_observation(state))

    def build_scene_from_history(self, action_history: ActionHistory | None, state: State) -> Scene:
        if action_history is None or max(action_history.actions, default=0) >= len(self.actions):
            return self.build_scene(state)
        with self._lock:
            environment, _ = self._sync_environment(action_history)
            rendering = environment.render_text() if np.array_equal(environment.observation, state) else ""
        if not rendering:
            return self.build_scene(state)
        return _build_text_scene([*rendering.splitlines(), "", *self.format_observation(state)])

    def make_vocabulary(self) -> PredicateVocabulary:
        return PredicateVocabulary(format_action_predicates(self.actions), [], self.dynamics)

    def _sync_environment(self, history: ActionHistory) -> tuple[Environment, int]:
        """Replay `history`, resuming from the last one if that is its prefix. Return the environment and the status."""
        environment, prefix, episode_status = self._last_replay or (self.make_environment(), None, PLAYING)
        self._last_replay = environment, None, PLAYING  # It keeps this value if the environment raises.
        if (
            prefix is None
            or prefix.uniform_sample != history.uniform_sample
            or not history.actions.startswith(prefix.actions)
        ):
            environment.reset_episode(history.uniform_sample)
            prefix, episode_status = ActionHistory(history.uniform_sample), PLAYING
        for action in history.actions[len(prefix.actions) :]:
            if episode_status == PLAYING:
                episode_status = environment.step(action)
        self._last_replay = environment, history, episode_status
        return environment, episode_status


def _build_text_scene(lines: list[str]) -> Scene:
    return Scene([["floor"]], Piece("walker", (0, 0)), text=tuple(lines))
