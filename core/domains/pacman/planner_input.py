"""Reports a Pac-Man state to the search for wishes: what lies where, and where ghosts could soon be."""

from typing import NamedTuple

import numpy as np

from core.domains.pacman.board import (
    BITS_PER_WORD,
    NO_ITEM,
    PELLET_COUNT,
    PLAYER,
    POSES_PER_CELL,
    SCARED_TIMER,
    THREAT_TIMER_THRESHOLD,
    Board,
    get_ghost_offset,
    get_ghost_pose,
    get_item_word_index,
)
from core.domains.pacman.forecast import GhostForecast, make_ghost_forecast
from core.grid.geometry import BLOCKED
from core.jit import Ints, State, has
from core.jit.vectorize import gather_values, reduce_or, vectorize_range
from core.rules.planner import DEADLY, SAFE_CELL, TARGET_ITEM, HazardForecast
from core.rules.regions import BoardRegions

LOOKAHEAD = 5
MAX_NEAR_DISTANCE = 5
"""The most steps at which a ghost counts as near."""
_DISTANCE_LOOKAHEAD = 3
"""For how many moves ahead it keeps a wished distance from wherever a ghost could be."""

# Its things, its hazards and its circumstances.
CAPSULE, NEEDED_CAPSULE, PREY, LEFTMOST, RIGHTMOST, TOPMOST, BOTTOMMOST = (4 << k for k in range(7))
SCARED_GHOST, WITHIN_1, WITHIN_2, WITHIN_3, WITHIN_4 = (4 << k for k in range(5))
GHOST_WITHIN_2, GHOST_WITHIN_3, GHOST_NEAR, GHOSTS_SCARED, HALF_EATEN, MOSTLY_EATEN, LAST_PELLET, ALL_CAPSULES = (
    1 << k for k in range(8)
)


class PacmanForecaster(NamedTuple):
    board: Board
    node_indices: Ints
    """Each of the board's cells as the search counts it."""
    sources: Ints
    """A cell's neighbours, and itself for each that it lacks."""
    word: Ints
    bit: Ints
    item: Ints
    """For each cell, where a state says that its item is uneaten, and which thing that is."""
    ranks: Ints
    """For each sweep and cell, one bit, which is lower the sooner the sweep gets there."""
    kinds: Ints
    width: int
    near: Ints
    """Byte t of a cell says, by bit k, that a dangerous ghost could be within k steps after t moves."""
    forecast: GhostForecast

    def write_forecast(self, state: State, hazard_forecast: HazardForecast) -> None:
        board, here, things = self.board, state[PLAYER], hazard_forecast.objects
        scared, near = self.write_ghost_hazards(state, hazard_forecast)
        self.write_items(state, hazard_forecast, scared)
        missing = 0
        for cell in vectorize_range(len(things)):
            missing |= reduce_or(self.item[cell] & ~things[cell] & CAPSULE)
        for ghost in range(len(board.ghost_start_cells)):
            if state[get_ghost_offset(ghost) + SCARED_TIMER] > THREAT_TIMER_THRESHOLD:
                things[self.node_indices[state[get_ghost_offset(ghost)]]] |= PREY
        left = int(state[PELLET_COUNT])
        hazard_forecast.circumstances[0] = (
            (has(near, 2) * GHOST_WITHIN_2 | has(near, 3) * GHOST_WITHIN_3 | has(near, MAX_NEAR_DISTANCE) * GHOST_NEAR)
            | (scared * GHOSTS_SCARED | (missing == 0) * ALL_CAPSULES | (left == 1) * LAST_PELLET)
            | ((2 * left <= board.pellet_count) * HALF_EATEN | (4 * left <= board.pellet_count) * MOSTLY_EATEN)
        )
        for action in range(4):
            landing = self.node_indices[board.neighbours[here, action] if has(board.exits[here], action) else here]
            hazard_forecast.destinations[action], hazard_forecast.kinds[action] = (
                landing,
                self.kinds[self.node_indices[here], action],
            )
            if things[landing] & SAFE_CELL:
                hazard_forecast.hazards[0, landing] &= SCARED_GHOST

    def write_items(self, state: State, hazard_forecast: HazardForecast, scared: int) -> None:
        things = hazard_forecast.objects
        for cell in vectorize_range(len(things)):
            item = (gather_values(state, self.word[cell]) >> self.bit[cell] & 1) * self.item[cell]
            item |= (item & TARGET_ITEM) * SAFE_CELL * int(state[PELLET_COUNT] == 1)
            things[cell] = item | (item & CAPSULE) * (NEEDED_CAPSULE // CAPSULE) * (1 - scared)
        for sweep in range(len(self.ranks)):
            ranks = 0
            for cell in vectorize_range(len(things)):
                ranks |= reduce_or((things[cell] & TARGET_ITEM) * self.ranks[sweep, cell])
            for cell in vectorize_range(len(things)):
                soonest = (things[cell] & TARGET_ITEM) * self.ranks[sweep, cell] == ranks & -ranks
                things[cell] = things[cell] | soonest * (LEFTMOST << sweep)

    def write_ghost_hazards(self, state: State, hazard_forecast: HazardForecast) -> tuple[int, int]:
        """Returns whether any is worth chasing, and the bits of `near` where Pac-Man stands."""
        here, scared = state[PLAYER], 0
        hazard_forecast.hazards[:] = 0
        self.near[0] = 0
        for ghost in range(len(self.board.ghost_start_cells)):
            slot = get_ghost_offset(ghost)
            scared |= int(state[slot + SCARED_TIMER] > THREAT_TIMER_THRESHOLD)
            apart = abs(state[slot] // self.width - here // self.width)
            if apart + abs(state[slot] % self.width - here % self.width) <= 2 * LOOKAHEAD:
                self.near[0, self.node_indices[state[slot]]] |= int(
                    state[slot + SCARED_TIMER] <= THREAT_TIMER_THRESHOLD
                )
                self.mark_ghost_positions(state, slot, hazard_forecast)
        for steps in range(MAX_NEAR_DISTANCE):
            before, after = self.near[steps % 2], self.near[1 - steps % 2]
            for cell in vectorize_range(len(before)):
                beside = before[cell]
                for direction in range(4):
                    beside = beside | gather_values(before, self.sources[direction, cell])
                after[cell] = before[cell] | beside << 1
        near = self.near[MAX_NEAR_DISTANCE % 2]
        for time in range(_DISTANCE_LOOKAHEAD):
            for cell in vectorize_range(len(near)):
                within = near[cell] >> 8 * (time + 1) + 1 & 0b1111
                hazard_forecast.hazards[time, cell] = hazard_forecast.hazards[time, cell] | within * WITHIN_1
        return scared, int(near[self.node_indices[here]])

    def mark_ghost_positions(self, state: State, offset: int, hazard_forecast: HazardForecast) -> None:
        """Mark where one ghost could meet Pac-Man, before its move or after, on each move in sight."""
        forecast, scared = self.forecast, int(state[offset + SCARED_TIMER])
        forecast.predict_poses(self.board.ghost_successors, get_ghost_pose(state, offset), scared)
        for time in range(LOOKAHEAD + 1):
            hazard, near = (
                DEADLY if scared <= time else SCARED_GHOST,
                int(scared <= time <= _DISTANCE_LOOKAHEAD) << 8 * time,
            )
            for entry in range(forecast.starts[time], forecast.starts[time + 1]):
                cell = self.node_indices[forecast.poses[entry] // POSES_PER_CELL]
                if time < LOOKAHEAD:
                    hazard_forecast.hazards[time, cell] |= hazard
                if time > 0:
                    hazard_forecast.hazards[time - 1, cell] |= hazard
                    self.near[0, cell] |= near


def make_pacman_forecaster(board: Board, regions: BoardRegions, kinds: Ints) -> PacmanForecaster:
    items, cells = board.item_indices[regions.board_cells], np.arange(len(regions.row))
    lines = regions.column, -regions.column, regions.row, -regions.row
    return PacmanForecaster(
        board=board,
        node_indices=regions.node_indices,
        sources=np.ascontiguousarray(np.where(regions.neighbours.T == BLOCKED, cells, regions.neighbours.T)),
        word=get_item_word_index(board, 0) + items.clip(0) // BITS_PER_WORD,
        bit=items.clip(0) % BITS_PER_WORD,
        item=np.where(items >= board.pellet_count, CAPSULE | SAFE_CELL, (items != NO_ITEM) * TARGET_ITEM),
        ranks=np.array([1 << (line - line.min()) * 62 // max(np.ptp(line), 62) for line in lines]),
        kinds=kinds,
        width=regions.width,
        near=np.zeros((2, len(cells)), np.int64),
        forecast=make_ghost_forecast(board, LOOKAHEAD),
    )
