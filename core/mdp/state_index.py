"""A hash table that maps state vectors to consecutive rows."""

from typing import NamedTuple

import numpy as np

from core.jit import Ints, State, kernel
from core.jit.arrays import allocate_mapped_zeros

ABSENT = -1
"""The result of looking up a state that has no row."""
_HASH_MASK = (1 << 31) - 1


class StateIndex(NamedTuple):
    """An open-addressed hash table, with linear probing, from a state to its row. Its methods are kernels."""

    states: State
    """Shape (capacity, state size): the state of each row."""
    slots: Ints
    """Shape (2 * capacity + 1,): row + 1, or 0 for an empty slot."""
    row_count: Ints
    """Shape (1,): the number of rows in use."""
    hash_weights: Ints
    """Shape (state size,). A state's hash is its dot product with these, modulo 2**31."""

    def find_row(self, state: State) -> int:
        """Return the row of `state`, or `ABSENT`."""
        return int(self.slots[self._find_slot(state)]) - 1

    def add_state(self, state: State) -> int:
        """Assign the next free row to `state`, which must have none, and return it. The caller checks the capacity."""
        row = int(self.row_count[0])
        self.slots[self._find_slot(state)] = row + 1
        copy_state(state, self.states[row])
        self.row_count[0] = row + 1
        return row

    def _find_slot(self, state: State) -> int:
        """Return the slot that holds `state`, or the empty slot at which its probe sequence ends."""
        hash_code = 0
        for index in range(len(state)):
            hash_code = (hash_code + int(state[index]) * int(self.hash_weights[index])) & _HASH_MASK
        slot = hash_code * len(self.slots) >> 31
        while self.slots[slot] and not _is_same_state(self.states[self.slots[slot] - 1], state):
            slot = (slot + 1) % len(self.slots)
        return slot


@kernel
def _is_same_state(first: State, second: State) -> bool:
    index = 0
    while index < len(first) and first[index] == second[index]:
        index += 1
    return index == len(first)


@kernel
def copy_state(source: State, target: State) -> None:
    """Copy `source` to `target` without allocating."""
    for index in range(len(source)):
        target[index] = source[index]


def build_state_index(states: State, capacity: int, unindexed_count: int = 0) -> StateIndex:
    """Return an index in which `states[row]` has that row.

    Args:
        states: Shape (rows, state size). The indexed ones must be distinct.
        capacity: The maximum number of rows.
        unindexed_count: The number of leading states that occupy a row but that `find_row` does not return.
    """
    state_size = states.shape[1]
    hash_weights = np.array([pow(48271, index + 7, _HASH_MASK) | 1 for index in range(state_size)], np.int64)
    state_buffer = allocate_mapped_zeros(np.int32, capacity, state_size)
    state_buffer[: len(states)] = states
    slots = allocate_mapped_zeros(np.int64, 2 * capacity + 1)
    rows = np.arange(unindexed_count, len(states))
    hash_codes = states[unindexed_count:].view(np.uint32) @ hash_weights.astype(np.uint32) & _HASH_MASK
    probes = hash_codes.astype(np.int64) * len(slots) >> 31
    # Vectorised linear probing: in each pass one row takes each free slot, and the others advance by one slot.
    while len(rows):
        is_free = slots[probes] == 0
        slots[probes[is_free]] = rows[is_free] + 1
        has_collided = slots[probes] != rows + 1
        rows, probes = rows[has_collided], (probes[has_collided] + 1) % len(slots)
    return StateIndex(state_buffer, slots, np.array([len(states)], np.int64), hash_weights)
