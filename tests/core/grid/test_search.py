"""Breadth-first search, against distances from repeated relaxation."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from core.grid.geometry import BLOCKED, DOWN, RIGHT, build_neighbour_table
from core.grid.search import (
    CLOSED_AT,
    DEPTH,
    FIRST_ACTIONS,
    UNREACHABLE,
    WORKSPACE_ROWS,
    add_source,
    clear_search,
    compute_distances,
    expand_layer,
)

CELLS = st.integers(0, 19)


def search_square(closed_at=(0, 0, 0, 0)):
    """Search an open 2x2 board from its top left cell. Return the workspace and the queue's length."""
    workspace = np.zeros((WORKSPACE_ROWS, 4), np.int64)
    neighbours = build_neighbour_table(2, 2, lambda source, target: True)
    workspace[CLOSED_AT] = closed_at
    head, tail = 0, add_source(workspace, 0, 0, 1)
    while head < tail:
        head, tail = expand_layer(workspace, neighbours, head, tail)
    return workspace, tail


@given(st.lists(CELLS, min_size=1, max_size=3), st.sets(CELLS, max_size=8), st.sets(CELLS, max_size=3))
def test_compute_distances_agrees_with_relaxation(sources, walls, terminal_nodes):
    neighbours = build_neighbour_table(4, 5, lambda source, target: target[0] * 5 + target[1] not in walls)
    expected = [0 if cell in sources else UNREACHABLE for cell in range(20)]
    for _ in range(20):
        for cell in set(range(20)) - terminal_nodes:
            for target in set(neighbours[cell].tolist()) - {BLOCKED}:
                expected[target] = min(expected[target], expected[cell] + 1)
    assert compute_distances(sources, neighbours, terminal_nodes).tolist() == expected


def test_expand_layer_records_the_first_action_of_every_shortest_path():
    workspace, _ = search_square()
    assert workspace[FIRST_ACTIONS].tolist() == [0, 1 << RIGHT, 1 << DOWN, 1 << RIGHT | 1 << DOWN]


def test_expand_layer_enters_a_node_only_before_it_closes():
    workspace, _ = search_square(closed_at=(0, 2, 3, 0))
    assert workspace[DEPTH].tolist() == [1, 0, 2, 3]


def test_clear_search_resets_every_visited_node():
    workspace, tail = search_square()
    clear_search(workspace, tail)
    assert not workspace[[DEPTH, FIRST_ACTIONS]].any()
