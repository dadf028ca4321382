"""The approximate oracle for large Frogger boards. Traffic is deterministic, so it searches for the shortest path."""

from typing import NamedTuple

import numpy as np

from core.domains.frogger.dynamics import ALL_ACTIONS, COLUMN, ROW, STAY, FroggerDynamics
from core.domains.game import LOST, WON
from core.jit import Ints, State

_MAX_NODES = 50_000
_ROW, _COLUMN, _TIME, _FIRST_ACTIONS = range(4)


class FroggerOracle(NamedTuple):
    """Implements `ApproximateOracle` by breadth-first search over (cell, time) nodes."""

    dynamics: FroggerDynamics
    queue: Ints
    """Shape (_MAX_NODES + 1, 4): each node's row, column and time, and the mask of the first actions that reach it."""
    latest_nodes: Ints
    """Shape (height, width): the index of each cell's latest node. It is never cleared, so `queue` must confirm it."""

    def find_good_actions(self, state: State) -> int:
        """Return the first actions of the shortest paths from `state` to a goal, or a fallback if none is found."""
        queue, dynamics = self.queue, self.dynamics
        queue[0, _ROW], queue[0, _COLUMN], queue[0, _TIME] = state[ROW], state[COLUMN], 0
        head, tail = 0, 1
        winning_actions, win_time = 0, _MAX_NODES
        while head < tail < _MAX_NODES - STAY and queue[head, _TIME] <= win_time:
            row, column, time = queue[head, _ROW], queue[head, _COLUMN], queue[head, _TIME]
            for action in range(STAY + 1):
                first_actions = queue[head, _FIRST_ACTIONS] if head else 1 << action
                episode_status = dynamics.predict_episode_status(state, row, column, action, time)
                if episode_status == WON:
                    winning_actions |= first_actions
                    win_time = time
                elif episode_status != LOST:
                    next_row, next_column = dynamics.get_destination(row, column, action)
                    node = self.latest_nodes[next_row, next_column]
                    is_same_cell = queue[node, _ROW] == next_row and queue[node, _COLUMN] == next_column
                    if node >= tail or not is_same_cell or queue[node, _TIME] != time + 1:
                        node = self.latest_nodes[next_row, next_column] = tail
                        queue[node, _ROW], queue[node, _COLUMN], queue[node, _TIME] = next_row, next_column, time + 1
                        queue[node, _FIRST_ACTIONS] = 0
                        tail += 1
                    queue[node, _FIRST_ACTIONS] |= first_actions
            head += 1
        return int(winning_actions) if winning_actions else self.find_fallback_actions(tail)

    def find_fallback_actions(self, node_count: int) -> int:
        """Return the first actions of the node nearest a goal, in the two deepest layers of the `node_count` nodes."""
        queue = self.queue
        first_actions, min_distance = ALL_ACTIONS, np.inf
        for node in range(1, node_count):
            distance = self.dynamics.goal_distances[queue[node, _ROW], queue[node, _COLUMN]]
            if queue[node, _TIME] >= queue[node_count - 1, _TIME] - 1 and distance < min_distance:
                first_actions, min_distance = queue[node, _FIRST_ACTIONS], distance
        return int(first_actions)


def make_frogger_oracle(dynamics: FroggerDynamics) -> FroggerOracle:
    """Return an oracle for `dynamics`, with its own work arrays."""
    return FroggerOracle(dynamics, np.zeros((_MAX_NODES + 1, 4), np.int64), np.zeros_like(dynamics.terrain))
