"""Breadth-first search over an adjacency table, for kernels and for ordinary Python.

The caller drives the search one layer at a time, so it chooses the goal test and when to stop. The search allocates
nothing: its state is a workspace of `WORKSPACE_ROWS` zeroed rows, each with an element for every node.

- QUEUE: the visited nodes, in order of visit. The current layer is the slice from `head` to `tail`.
- DEPTH: by node, the sources' depth (normally 1) plus the distance from them; 0 if the node is unvisited.
- FIRST_ACTIONS: by node, a bit mask of the directions in which the shortest paths to it leave a source.
- CLOSED_AT: by node, the minimum depth at which it may no longer be entered; 0 for no limit. Only the caller writes it.
"""

from collections.abc import Iterable

import numpy as np

from core.grid.geometry import BLOCKED
from core.jit import Ints, kernel

type Table = Ints | list[list[int]]
"""Kernels pass arrays. The interpreter indexes lists several times faster."""

UNREACHABLE = 1_000_000
WORKSPACE_ROWS = 4
QUEUE, DEPTH, FIRST_ACTIONS, CLOSED_AT = range(WORKSPACE_ROWS)


@kernel
def add_source(workspace: Table, tail: int, node: int, depth: int) -> int:
    """Append `node` at `depth` to a queue of length `tail`, unless it is there already. Return the new length."""
    if workspace[DEPTH][node]:
        return tail
    workspace[QUEUE][tail], workspace[DEPTH][node] = node, depth
    return tail + 1


@kernel
def expand_layer(workspace: Table, neighbours: Table, head: int, tail: int) -> tuple[int, int]:
    """Visit the successors of the non-empty layer from `head` to `tail`. Return the next layer's head and tail.

    `neighbours` holds, for each node and each of the four directions, the successor or BLOCKED.
    """
    queue, depths = workspace[QUEUE], workspace[DEPTH]
    first_actions, closed_at = workspace[FIRST_ACTIONS], workspace[CLOSED_AT]
    depth, next_tail = depths[queue[head]] + 1, tail
    for index in range(head, tail):
        node = queue[index]
        targets, inherited = neighbours[node], first_actions[node]
        for direction in (0, 1, 2, 3):
            target = targets[direction]
            if target < 0:  # BLOCKED
                continue
            target_depth = depths[target]
            if target_depth == 0:
                if not 0 < closed_at[target] <= depth:
                    queue[next_tail] = target
                    depths[target] = depth
                    first_actions[target] = inherited or 1 << direction
                    next_tail += 1
            elif target_depth == depth:
                first_actions[target] |= inherited or 1 << direction
    return tail, next_tail


@kernel
def clear_search(workspace: Ints, tail: int) -> None:
    """Mark the first `tail` nodes of the queue as unvisited, so that `workspace` can be used again."""
    for index in range(tail):
        node = workspace[QUEUE, index]
        workspace[DEPTH, node] = workspace[FIRST_ACTIONS, node] = 0


def compute_distances(sources: Iterable[int], neighbours: Ints, terminal_nodes: Iterable[int] = ()) -> Ints:
    """Return each node's distance from the nearest of `sources`, or UNREACHABLE.

    `neighbours` has shape (node count, 4). No path leaves any of `terminal_nodes`.
    """
    links = neighbours.tolist()
    for node in terminal_nodes:
        links[node] = [BLOCKED] * 4
    workspace, head, tail = [[0] * len(links) for _ in range(WORKSPACE_ROWS)], 0, 0
    for source in sources:
        tail = add_source(workspace, tail, source, 1)
    while head < tail:
        head, tail = expand_layer(workspace, links, head, tail)
    return np.array([depth - 1 if depth else UNREACHABLE for depth in workspace[DEPTH]], np.int64)
