"""The probability distribution of a ghost's position over the next steps, and the collision risk that follows."""

from collections import defaultdict
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from core.domains.game import Scene
from core.domains.pacman.board import POSES_PER_CELL, Board, is_ghost_paused
from core.grid.geometry import BLOCKED, Cell
from core.jit import Floats, Ints

_RISK_HORIZON = 5


class GhostForecast(NamedTuple):
    """Work arrays that hold one ghost's forecast, as a list of (pose, probability) entries in order of time."""

    poses: Ints
    """Shape (capacity,), as `probabilities` is."""
    probabilities: Floats
    starts: Ints
    """Shape (horizon + 2,): the entries for the position after t steps run from `starts[t]` to `starts[t + 1]`."""
    latest_entries: Ints
    """Shape (poses,): the index of each pose's latest entry. It is never cleared, so `poses` must confirm it."""

    def predict_poses(self, successors: Ints, start_pose: int, scared_timer: int) -> None:
        """Fill the arrays for a ghost at `start_pose` that stays scared for `scared_timer` more steps.

        `successors` is `Board.ghost_successors`, among which the ghost chooses uniformly.
        """
        self.poses[0], self.probabilities[0] = start_pose, 1.0
        head, tail = 0, 1
        for time in range(len(self.starts) - 2):
            next_tail = tail
            is_paused = is_ghost_paused(scared_timer - time)
            for entry in range(head, tail):
                pose = self.poses[entry]
                targets, target_count = successors[pose], 0
                for direction in range(0 if is_paused else 4):
                    target_count += int(targets[direction] != BLOCKED)
                probability = self.probabilities[entry] / max(target_count, 1)
                for direction in range(4 if target_count else 1):  # A ghost with no target keeps its pose.
                    target = targets[direction] if target_count else pose
                    if target == BLOCKED:
                        continue
                    target_entry = self.latest_entries[target]
                    if tail <= target_entry < next_tail and self.poses[target_entry] == target:
                        self.probabilities[target_entry] += probability
                    else:
                        self.poses[next_tail] = target
                        self.probabilities[next_tail] = probability
                        self.latest_entries[target] = next_tail
                        next_tail += 1
            head, tail = tail, next_tail
            self.starts[time + 1], self.starts[time + 2] = head, tail


def count_nearby_cells(distance: int) -> int:
    """Return the number of cells at most `distance` steps from a cell of an open, unbounded board."""
    return 2 * distance * (distance + 1) + 1


def make_ghost_forecast(board: Board, horizon: int) -> GhostForecast:
    """Return the work arrays for forecasts of `horizon` steps on `board`."""
    capacity = POSES_PER_CELL * sum(map(count_nearby_cells, range(horizon + 1)))
    return GhostForecast(
        poses=np.zeros(capacity, np.int64),
        probabilities=np.zeros(capacity),
        starts=np.zeros(horizon + 2, np.int64),
        latest_entries=np.zeros(len(board.ghost_successors), np.int64),
    )


def estimate_collision_risks(board: Board, scene: Scene, avoided_cells: frozenset[Cell]) -> list[float]:
    """Return, for each direction, the probability of meeting a ghost on the safest path that starts with it.

    It reads only what `scene` shows, so scared ghosts are ignored. After its first step, a path keeps out of
    `avoided_cells`.
    """
    width, forecast = len(scene.tiles[0]), make_ghost_forecast(board, _RISK_HORIZON)
    pellet_cells = [cell for cell, tile in enumerate(chain.from_iterable(scene.tiles)) if tile == "pellet"]
    occupancy = [defaultdict[int, float](float) for _ in range(_RISK_HORIZON + 1)]  # By time and cell.
    for kind, (row, column), facing in scene.others:
        if kind == "ghost":
            forecast.predict_poses(board.ghost_successors, (row * width + column) * POSES_PER_CELL + facing, 0)
            for time, by_cell in enumerate(occupancy):
                for entry in range(forecast.starts[time], forecast.starts[time + 1]):
                    by_cell[int(forecast.poses[entry]) // POSES_PER_CELL] += float(forecast.probabilities[entry])
    excluded_cells = {BLOCKED, *(row * width + column for row, column in avoided_cells)}

    @cache
    def compute_risk(cell: int, time: int) -> float:
        if time == _RISK_HORIZON or pellet_cells == [cell]:  # The last pellet wins even with a ghost on it.
            return 0.0
        targets = (target for target in board.neighbours[cell].tolist() if target not in excluded_cells)
        future_risk = min((compute_risk(target, time + 1) for target in targets), default=0.0)
        return min(occupancy[time][cell] + occupancy[time + 1][cell] + future_risk, 1.0)

    row, column = scene.player.cell
    destinations = board.neighbours[row * width + column].tolist()
    return [0.0 if cell == BLOCKED else compute_risk(cell, 0) for cell in destinations]
