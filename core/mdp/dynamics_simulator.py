"""Simulators that run a game's dynamics. Their memory grows with the states visited, whatever the game's size."""

from typing import Any, NamedTuple

import numpy as np

from core.domains.game import PLAYING, Dynamics, Game
from core.domains.live_game import LiveEnvironmentAdapter
from core.domains.sampler import make_sampler, reset_sampler
from core.jit import Floats, Ints, State
from core.jit.situation import TRANSIENT_ROW_COUNT, Situation
from core.mdp.state_index import ABSENT, StateIndex, build_state_index, copy_state

_CACHE_SIZE = 2
"""The number of rows whose features are cached: a transition needs those of its state and its next state."""


class DynamicsSimulator(NamedTuple):
    """A `Simulator` that calls `dynamics` at every step."""

    dynamics: Dynamics
    state_index: StateIndex
    max_rows: int
    """Once this many rows are in use, a new state gets a transient row."""
    is_shaped: bool
    """Whether situations include the potential Φ."""
    state: State
    """The scratch state that `dynamics` modifies."""
    sampler: Floats
    feature_cache: Floats
    """Shape (2, actions, features): the features of the two most recently requested rows."""
    cached_rows: Ints
    """Shape (3,): the row in each slot of `feature_cache`, or `ABSENT`; and then the most recently used slot."""

    def count_rows(self) -> int:
        return int(self.state_index.row_count[0])

    def write_state(self, row: int, out: State) -> None:
        copy_state(self.state_index.states[row], out)

    def start_episode(self, uniform_sample: float) -> tuple[int, bool]:
        reset_sampler(self.sampler, uniform_sample)
        self.dynamics.write_start_state(self.state, self.sampler)
        return self._assign_row(TRANSIENT_ROW_COUNT)

    def take_step(self, row: int, action: int, uniform_sample: float) -> tuple[float, int, int, bool]:
        reset_sampler(self.sampler, uniform_sample)
        self.write_state(row, self.state)
        reward, episode_status = self.dynamics.apply_action(self.state, action, self.sampler)
        if episode_status != PLAYING:
            return reward, episode_status, row, False
        next_row, is_new = self._assign_row(row)
        return reward, episode_status, next_row, is_new

    def get_states(self) -> State:
        return self.state_index.states[: self.count_rows()]

    def find_row(self, state: State) -> int:
        return int(self.state_index.find_row(state))

    def add_state(self, state: State) -> int:
        return int(self.state_index.add_state(state))

    def get_situation(self, row: int) -> Situation:
        state = self.state_index.states[row]
        slot = int(self.cached_rows[_CACHE_SIZE])
        if self.cached_rows[slot] != row:
            slot = 1 - slot
        if self.cached_rows[slot] != row and self.feature_cache.shape[2]:
            self.feature_cache[slot] = 0.0
            self.dynamics.write_features(state, self.feature_cache[slot])
        self.cached_rows[slot], self.cached_rows[_CACHE_SIZE] = row, slot
        potential = self.dynamics.compute_potential(state) if self.is_shaped else 0.0
        return Situation(row, self.dynamics.get_legal_actions(state), potential, self.feature_cache[slot], state)

    def _assign_row(self, previous_row: int) -> tuple[int, bool]:
        """Return the row of `self.state`, and whether it is newly assigned.

        Past `max_rows`, a new state overwrites a transient row other than `previous_row`.
        """
        row = self.state_index.find_row(self.state)
        if row != ABSENT:
            return row, False
        if self.count_rows() < self.max_rows:
            return self.state_index.add_state(self.state), True
        row = int(previous_row == 0)
        copy_state(self.state, self.state_index.states[row])
        for slot in range(_CACHE_SIZE):
            if self.cached_rows[slot] == row:
                self.cached_rows[slot] = ABSENT
        return row, True


class LiveSimulator(DynamicsSimulator):
    """The simulator of a live game, whose states are its environment's observations."""

    def take_step(self, row: int, action: int, uniform_sample: float) -> tuple[float, int, int, bool]:
        """Step the environment. A terminal observation gets a row too, since it cannot be recomputed.

        `uniform_sample` is unused: the sample passed to `start_episode` seeds the whole episode.
        """
        self.write_state(row, self.state)
        reward, episode_status = self.dynamics.apply_action(self.state, action, self.sampler)
        next_row, is_new = self._assign_row(row)
        return reward, episode_status, next_row, is_new


def make_dynamics_simulator(
    game: Game, states: State, capacity: int, feature_count: int, is_shaped: bool, max_rows: int
) -> DynamicsSimulator:
    """Return a simulator of `game` whose first rows hold `states`.

    Args:
        capacity: The number of rows to allocate.
        feature_count: The number of features in a situation; 0 if the agent uses none.
        is_shaped: Whether situations include the potential.
        max_rows: The row count beyond which new states get transient rows.
    """
    return DynamicsSimulator(
        dynamics=copy_dynamics(game),
        state_index=build_state_index(states, capacity, unindexed_count=TRANSIENT_ROW_COUNT),
        max_rows=max_rows,
        is_shaped=is_shaped,
        state=game.sample_start_state(),
        sampler=make_sampler(),
        feature_cache=np.zeros((_CACHE_SIZE, len(game.actions), feature_count)),
        cached_rows=np.array([ABSENT, ABSENT, 0], np.int64),
    )


def make_live_simulator(simulator: DynamicsSimulator, adapter: LiveEnvironmentAdapter) -> LiveSimulator:
    """Return a simulator that shares the arrays of `simulator`, and steps the environment of `adapter`."""
    return LiveSimulator(*simulator._replace(dynamics=adapter.prepare_dynamics()))


def copy_dynamics(game: Game) -> Dynamics:
    """Return the dynamics of `game` with a private scratch array, since runs on other threads share the game."""
    dynamics: Any = game.dynamics  # `scratch` is optional, so it is not in the protocol.
    if not hasattr(dynamics, "scratch"):
        return game.dynamics
    copy: Dynamics = dynamics._replace(scratch=np.zeros(dynamics.scratch.shape, np.int64))
    return copy
