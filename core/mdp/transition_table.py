"""Enumerates the reachable states of a small game, and the outcomes of each action, by running its dynamics."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.domains.game import PLAYING, Dynamics, Game, cache_per_game
from core.domains.live_game import LiveGame
from core.domains.sampler import MIN_PROBABILITY, PROBABILITY, make_sampler, reset_sampler
from core.jit import Floats, Ints, State, has, kernel
from core.jit.arrays import allocate_mapped_zeros
from core.jit.compiler import compile_kernel
from core.mdp.dynamics_simulator import copy_dynamics
from core.mdp.state_index import ABSENT, StateIndex, build_state_index, copy_state
from core.utils.errors import TooLargeError

_MAX_OUTCOMES = 4_000_000
_MAX_INTERPRETED_STATES = 1500
"""Interpreted code enumerates this many states in less time than the compiler takes to start."""
_COMPILE_DESCRIPTION = "the game's rules"
_SAMPLE_OFFSET = MIN_PROBABILITY / 100
"""Added to a cumulative probability, it gives a uniform sample that selects the next outcome despite rounding."""
_START_ROW = -1
"""The pseudo-state whose one action has the start states as its outcomes."""
# An outcome's fields are adjacent in memory, so that a step on a large board has one cache miss.
_OUTCOME_DTYPE = np.dtype(
    [("cumulative_probability", "f8"), ("reward", "f8"), ("next_row", "u4"), ("episode_status", "u4")], align=True
)

UnsignedInts = NDArray[np.uint32]
"""Compiled code indexes faster by an unsigned integer, which needs no check for a negative index."""


class TransitionTable(NamedTuple):
    """A game's transition and reward functions, in compressed sparse row form.

    A state-action pair has the index `pair = 1 + row * action_count + action`. Its outcomes are
    `outcomes[outcome_offsets[pair] : outcome_offsets[pair + 1]]`, and an illegal action has none. The outcomes of
    pair 0 are the start states.
    """

    state_index: StateIndex
    legal_actions: Ints
    """Shape (states,): bit masks."""
    potentials: Floats
    """Shape (states,): Φ."""
    features: Floats
    """Shape (states, actions, features)."""
    outcome_offsets: UnsignedInts
    """Shape (2 + states * actions,)."""
    outcomes: NDArray[Any]
    """Records of `_OUTCOME_DTYPE`. The properties are views of its columns."""

    @property
    def cumulative_probabilities(self) -> Floats:
        """For each outcome, its probability plus those of the earlier outcomes of its pair."""
        return self.outcomes["cumulative_probability"]

    @property
    def rewards(self) -> Floats:
        """The reward of each outcome."""
        return self.outcomes["reward"]

    @property
    def next_rows(self) -> UnsignedInts:
        """The row of each outcome's next state; 0 for a terminal outcome."""
        return self.outcomes["next_row"]

    @property
    def episode_statuses(self) -> UnsignedInts:
        """The episode status after each outcome."""
        return self.outcomes["episode_status"]


def get_transition_table(game: Game) -> TransitionTable:
    """Return the transition table of `game`, which the first call builds.

    Raises:
        TooLargeError: If `game` is live, or exceeds the limits of a table.
    """
    if isinstance(game, LiveGame):
        raise TooLargeError(f"{game.name} has no transition table, so it cannot be solved exactly")
    if (table := try_tabulate_game(game)) is None:
        raise TooLargeError(
            f"{game.name} is too large to solve exactly: it has over {_get_max_states(game):,} states"
            f" or {_MAX_OUTCOMES:,} outcomes, or chances too fine to list"
        )
    return table


@cache_per_game
def try_tabulate_game(game: Game) -> TransitionTable | None:
    """Return the transition table of `game`, or None if it is live or exceeds the limits. This may take seconds."""
    if isinstance(game, LiveGame):
        return None
    max_states = _get_max_states(game)
    dynamics, state = copy_dynamics(game), game.sample_start_state()
    table = _allocate_table(game, max_states)
    arguments = table, dynamics, state, make_sampler()
    interpreted_limit = _MAX_INTERPRETED_STATES if game.compilable else max_states + 1
    state_count = _enumerate_states(*arguments, _START_ROW, interpreted_limit)
    if state_count == ABSENT and game.compilable:
        table.state_index.slots[:] = 0
        table.state_index.row_count[0] = 0
        enumerate_states = compile_kernel(_enumerate_states, *arguments, 0, 0, description=_COMPILE_DESCRIPTION)
        state_count = enumerate_states(*arguments, _START_ROW, max_states + 1)
    if state_count == ABSENT:
        return None
    table = _trim_table(table, state_count)
    if state_count > _MAX_INTERPRETED_STATES and game.compilable:
        compile_kernel(_write_state_values, table, dynamics, description=_COMPILE_DESCRIPTION)(table, dynamics)
    else:
        _write_state_values(table, dynamics)
    return table


def _get_max_states(game: Game) -> int:
    return min(200_000, 8_000_000 // len(game.bounds))


def _allocate_table(game: Game, max_states: int) -> TransitionTable:
    action_count = len(game.actions)
    return TransitionTable(
        state_index=build_state_index(np.zeros((0, len(game.bounds)), np.int32), max_states),
        legal_actions=allocate_mapped_zeros(np.int64, max_states),
        potentials=allocate_mapped_zeros(np.float64, max_states),
        features=allocate_mapped_zeros(np.float64, max_states, action_count, len(game.features)),
        outcome_offsets=allocate_mapped_zeros(np.uint32, max_states * action_count + 2),
        outcomes=allocate_mapped_zeros(_OUTCOME_DTYPE, _MAX_OUTCOMES),
    )


def _trim_table(table: TransitionTable, state_count: int) -> TransitionTable:
    """Return a copy of `table` with no capacity beyond its `state_count` states."""
    pair_count = 1 + state_count * table.features.shape[1]
    return TransitionTable(
        state_index=build_state_index(table.state_index.states[:state_count], state_count),
        legal_actions=table.legal_actions[:state_count].copy(),
        potentials=table.potentials[:state_count].copy(),
        features=table.features[:state_count].copy(),
        outcome_offsets=table.outcome_offsets[: pair_count + 1].copy(),
        outcomes=table.outcomes[: table.outcome_offsets[pair_count]].copy(),
    )


def _enumerate_states(
    table: TransitionTable, dynamics: Dynamics, state: State, sampler: Floats, row: int, max_states: int
) -> int:
    """Fill the states, legal actions and outcomes of `table` by breadth-first search, starting at `row`.

    An action's outcomes partition [0, 1). `sampler` reports the width of each, which gives a sample for the next.

    Returns:
        The number of states; or `ABSENT` if that reaches `max_states`, or `table` is full, or an outcome's
        probability is below `MIN_PROBABILITY`.
    """
    action_count = table.features.shape[1]
    while row < table.state_index.row_count[0]:
        if row != _START_ROW:
            table.legal_actions[row] = dynamics.get_legal_actions(table.state_index.states[row])
        for action in range(action_count if row != _START_ROW else 1):
            pair = 1 + row * action_count + action if row != _START_ROW else 0
            table.outcome_offsets[pair + 1] = table.outcome_offsets[pair]
            cumulative_probability = 0.0 if row == _START_ROW or has(table.legal_actions[row], action) else 1.0
            while cumulative_probability + _SAMPLE_OFFSET < 1.0:
                reset_sampler(sampler, cumulative_probability + _SAMPLE_OFFSET)
                reward, episode_status = 0.0, PLAYING
                if row == _START_ROW:
                    dynamics.write_start_state(state, sampler)
                else:
                    copy_state(table.state_index.states[row], state)
                    reward, episode_status = dynamics.apply_action(state, action, sampler)
                cumulative_probability += sampler[PROBABILITY]
                if sampler[PROBABILITY] < MIN_PROBABILITY or table.state_index.row_count[0] >= max_states:
                    return ABSENT
                if not _append_outcome(table, pair, cumulative_probability, state, reward, episode_status):
                    return ABSENT
        row += 1
    return row


@kernel
def _append_outcome(
    table: TransitionTable,
    pair: int,
    cumulative_probability: float,
    next_state: State,
    reward: float,
    episode_status: int,
) -> bool:
    """Append an outcome to `pair`, and index `next_state` if it is new. Return False if `table` is full."""
    index = table.outcome_offsets[pair + 1]
    next_row = table.state_index.find_row(next_state) if episode_status == PLAYING else 0
    if index == len(table.outcomes):
        return False
    if next_row == ABSENT and table.state_index.row_count[0] == len(table.legal_actions):
        return False
    outcome = table.outcomes[index]
    outcome["next_row"] = table.state_index.add_state(next_state) if next_row == ABSENT else next_row
    outcome["cumulative_probability"] = cumulative_probability if cumulative_probability + _SAMPLE_OFFSET < 1.0 else 1.0
    outcome["reward"], outcome["episode_status"] = reward, episode_status
    table.outcome_offsets[pair + 1] += 1
    return True


def _write_state_values(table: TransitionTable, dynamics: Dynamics) -> None:
    """Fill `table.potentials` and `table.features`."""
    for row in range(len(table.legal_actions)):
        table.potentials[row] = dynamics.compute_potential(table.state_index.states[row])
        if table.features.shape[2]:
            dynamics.write_features(table.state_index.states[row], table.features[row])
