"""A simulator that reads a small game's transition table, which is several times faster than running its dynamics.

A state has two rows here: its `table_row` in the transition table, and its `row` in the agent's tables.
"""

from typing import NamedTuple

import numpy as np

from core.domains.game import PLAYING
from core.jit import MAX_CPU_CACHED_STATES, Ints, State, kernel, prefetch_rows
from core.jit.situation import TRANSIENT_ROW_COUNT, Situation
from core.mdp.state_index import ABSENT, copy_state
from core.mdp.transition_table import TransitionTable, UnsignedInts
from core.utils.errors import TrainerError


@kernel
def _convert_to_int64(value: np.uint32) -> int:
    """Widen `value`. In compiled code, `int` alone would leave it 32 bits wide."""
    return int(np.int64(value))


class TableSimulator(NamedTuple):
    """A `Simulator` that samples outcomes from `table`, by inverting their cumulative distribution."""

    table: TransitionTable
    agent_rows: UnsignedInts
    """For each table row, the agent's row; or 0, which is transient, if the state is unvisited."""
    table_rows: UnsignedInts
    """For each of the agent's rows, the table row."""
    row_count: Ints
    """Shape (1,): the number of the agent's rows in use."""

    def count_rows(self) -> int:
        return int(self.row_count[0])

    def write_state(self, row: int, out: State) -> None:
        copy_state(self.table.state_index.states[self.table_rows[row]], out)

    def start_episode(self, uniform_sample: float) -> tuple[int, bool]:
        outcomes = self.table.outcomes
        low, high = 0, int(self.table.outcome_offsets[1]) - 1
        # The start distribution is usually uniform, and then this estimate makes the binary search unnecessary.
        estimate = int(uniform_sample * (high + 1))
        if outcomes[estimate]["cumulative_probability"] > uniform_sample and (
            estimate == 0 or outcomes[estimate - 1]["cumulative_probability"] <= uniform_sample
        ):
            low = high = estimate
        while low < high:
            middle = (low + high) // 2
            if outcomes[middle]["cumulative_probability"] <= uniform_sample:
                low = middle + 1
            else:
                high = middle
        return self._assign_row(outcomes[low]["next_row"])

    def take_step(self, row: int, action: int, uniform_sample: float) -> tuple[float, int, int, bool]:
        table, action_count = self.table, self.table.features.shape[1]
        index = table.outcome_offsets[1 + self.table_rows[row] * action_count + action]
        while table.outcomes[index]["cumulative_probability"] <= uniform_sample:
            index += 1
        outcome = table.outcomes[index]
        if outcome["episode_status"] != PLAYING:
            return outcome["reward"], _convert_to_int64(outcome["episode_status"]), row, False
        if len(self.agent_rows) > MAX_CPU_CACHED_STATES:
            prefetch_rows(table.outcomes, table.outcome_offsets[1 + outcome["next_row"] * action_count], action_count)
        next_row, is_new = self._assign_row(outcome["next_row"])
        return outcome["reward"], PLAYING, next_row, is_new

    def get_situation(self, row: int) -> Situation:
        table_row, table = self.table_rows[row], self.table
        return Situation(
            row,
            int(table.legal_actions[table_row]),
            table.potentials[table_row],
            table.features[table_row],
            table.state_index.states[table_row],
        )

    def get_states(self) -> State:
        return self.table.state_index.states[self.table_rows[: self.count_rows()]]

    def find_row(self, state: State) -> int:
        table_row = self.table.state_index.find_row(state)
        return ABSENT if table_row == ABSENT else _convert_to_int64(self.agent_rows[table_row]) or ABSENT

    def add_state(self, state: State) -> int:
        return self._assign_row(self.table.state_index.find_row(state))[0]

    def clear_states(self) -> None:
        """Mark every state as unvisited, and free all rows but the transient ones."""
        self.agent_rows[:] = 0
        self.row_count[0] = TRANSIENT_ROW_COUNT

    def _assign_row(self, table_row: int) -> tuple[int, bool]:
        """Return the agent's row for `table_row`, and whether it is newly assigned."""
        is_new = bool(self.agent_rows[table_row] == 0)
        if is_new:
            self.agent_rows[table_row], self.table_rows[self.row_count[0]] = self.row_count[0], table_row
            self.row_count[0] += 1
        return _convert_to_int64(self.agent_rows[table_row]), is_new


def make_table_simulator(table: TransitionTable, states: State) -> TableSimulator:
    """Return a simulator of `table` in which `states[row]` has that row. The transient rows of `states` are ignored.

    Raises:
        TrainerError: If a state is not in `table`.
    """
    table_rows = find_table_rows(table, states[TRANSIENT_ROW_COUNT:])
    if (is_absent := table_rows == ABSENT).any():
        row = TRANSIENT_ROW_COUNT + int(is_absent.argmax())
        raise TrainerError(f"the agent's state at row={row} is not reachable in this game")
    state_count = len(table.legal_actions)
    simulator = TableSimulator(
        table,
        agent_rows=np.zeros(state_count, np.uint32),
        table_rows=np.zeros(state_count + TRANSIENT_ROW_COUNT, np.uint32),
        row_count=np.array([len(states)], np.int64),
    )
    simulator.agent_rows[table_rows] = np.arange(TRANSIENT_ROW_COUNT, len(states))
    simulator.table_rows[TRANSIENT_ROW_COUNT : len(states)] = table_rows
    return simulator


def find_table_rows(table: TransitionTable, states: State) -> Ints:
    """Return the row in `table` of each of `states`, or `ABSENT`. This is vectorised: it sorts the states as bytes."""
    if not len(states):
        return np.zeros(0, np.int64)
    bytes_dtype = f"V{states.shape[1] * states.itemsize}"
    table_keys = table.state_index.states.view(bytes_dtype).ravel()
    query_keys = np.ascontiguousarray(states).view(bytes_dtype).ravel()
    order = np.argsort(table_keys)
    candidates = order[np.searchsorted(table_keys, query_keys, sorter=order).clip(max=len(order) - 1)]
    return np.where(table_keys[candidates] == query_keys, candidates, ABSENT)
