"""The static data of a Pac-Man board, and the layout of a state.

A state with G ghosts and N items (pellets and capsules) is an int32 vector:

    index                    content
    PLAYER (0)               Pac-Man's cell index
    PELLET_COUNT (1)         the number of uneaten pellets
    2 + 3g                   the cell index of ghost g, for g in [0, G); this is the ghost's offset
    2 + 3g + HEADING         the direction of its last step, or NO_HEADING at its start cell
    2 + 3g + SCARED_TIMER    the number of steps for which it remains scared
    2 + 3G + w               word w of the item bit set, for w in [0, ceil(N / 30))

Item i is uneaten if bit i % 30 of word i // 30 is set. A word holds 30 bits, so that it and its exclusive bound are
both positive int32 values. Pellets have the item indices below `Board.pellet_count`, and capsules have the rest.

A ghost's pose combines its cell and heading in one index: cell * POSES_PER_CELL + heading.
"""

from typing import NamedTuple

import numpy as np

from core.grid.geometry import BLOCKED
from core.jit import Ints, State, has, kernel

PLAYER, PELLET_COUNT, FIRST_GHOST = 0, 1, 2
GHOST_SIZE, HEADING, SCARED_TIMER = 3, 1, 2
NO_HEADING = 4
POSES_PER_CELL = NO_HEADING + 1
THREAT_TIMER_THRESHOLD = 3
"""A ghost whose scared timer is at most this counts as a threat, and not as prey."""
BITS_PER_WORD = 30
NO_ITEM = -1


class Board(NamedTuple):
    """The data of a board that does not change during an episode, and the workspace for searches on it."""

    neighbours: Ints
    """Shape (cells, 4): the adjacent cell in each direction, or BLOCKED."""
    exits: Ints
    """Shape (cells,): the open directions, as a bit mask."""
    item_indices: Ints
    """Shape (cells,): the index of the item that starts on the cell, or NO_ITEM."""
    pellet_count: int
    item_count: int
    start_cell: int
    ghost_start_cells: Ints
    """Shape (ghosts,)."""
    ghost_successors: Ints
    """Shape (poses, 4): the pose that a ghost reaches by a step in each direction, or BLOCKED if it may not take it."""
    scratch: Ints
    """Shape (features.SCRATCH_ROWS, poses): search workspaces, which each search clears after use."""


@kernel
def get_ghost_offset(ghost: int) -> int:
    """Return the index in a state of the first of the three elements of the ghost with index `ghost`."""
    return FIRST_GHOST + GHOST_SIZE * ghost


@kernel
def get_ghost_pose(state: State, offset: int) -> int:
    """Return the pose of the ghost whose elements begin at `state[offset]`."""
    return int(state[offset] * POSES_PER_CELL + state[offset + HEADING])


@kernel
def is_ghost_paused(scared_timer: int) -> bool:
    """Return whether a ghost with `scared_timer` skips its step. A scared ghost moves at half speed."""
    return scared_timer > 0 and scared_timer % 2 == 1


@kernel
def get_item_word_index(board: Board, item: int) -> int:
    """Return the index, in a state of `board`, of the word that holds the bit of `item`."""
    return get_ghost_offset(len(board.ghost_start_cells)) + item // BITS_PER_WORD


@kernel
def find_uneaten_item(board: Board, state: State, cell: int) -> int:
    """Return the index of the item that is on `cell` in `state`, or NO_ITEM."""
    item = int(board.item_indices[cell])
    if item != NO_ITEM and has(state[get_item_word_index(board, item)], item % BITS_PER_WORD):
        return item
    return NO_ITEM


@kernel
def has_pellet(board: Board, state: State, cell: int) -> bool:
    """Return whether `cell` holds an uneaten pellet in `state`."""
    return 0 <= find_uneaten_item(board, state, cell) < board.pellet_count


@kernel
def has_capsule(board: Board, state: State, cell: int) -> bool:
    """Return whether `cell` holds an uneaten capsule in `state`."""
    return find_uneaten_item(board, state, cell) >= board.pellet_count


@kernel
def get_ghost_directions(exits: int, heading: int) -> int:
    """Return the directions of the mask `exits` that a ghost with `heading` may take. It reverses only at a dead end.

    Opposite directions differ in their lowest bit.
    """
    forward_exits = exits & ~(1 << (heading ^ 1))
    return forward_exits if forward_exits else exits


def build_ghost_successors(neighbours: Ints, exits: Ints) -> Ints:
    """Return `Board.ghost_successors` for a board with these `neighbours` and `exits`."""
    direction_masks = np.array(
        [[get_ghost_directions(exit_mask, heading) for heading in range(POSES_PER_CELL)] for exit_mask in range(16)]
    )
    directions = np.arange(4)
    is_allowed = direction_masks[exits, :, None] >> directions & 1  # Shape (cells, headings, directions).
    return np.where(is_allowed, neighbours[:, None] * POSES_PER_CELL + directions, BLOCKED).reshape(-1, 4)
