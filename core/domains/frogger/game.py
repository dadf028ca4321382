"""The Frogger `Game`: its layout parser and its scenes."""

from dataclasses import dataclass

import numpy as np

from core.domains.frogger.dynamics import (
    BANK,
    CAR,
    COLUMN,
    DISCOUNT,
    FEATURES,
    FIRST_LANE,
    GOAL,
    LOSS_REWARD,
    ROAD,
    ROW,
    STEP_REWARD,
    WATER,
    WIN_REWARD,
    FroggerDynamics,
)
from core.domains.game import Game, Piece, Scene, compute_step_cap
from core.grid.geometry import DIRECTIONS, LEFT, RIGHT, UP, Cell, build_neighbour_table
from core.grid.layout import Layout
from core.grid.search import UNREACHABLE, compute_distances
from core.jit import State
lazy from core.domains.frogger.predicates import FroggerHypothesisSpace

_TERRAIN_BY_CHARACTER = {".": BANK, "W": WATER, "G": GOAL, "-": ROAD, ">": CAR, "<": CAR}
_TILE_BY_TERRAIN = {BANK: "bank", WATER: "water", GOAL: "goal", ROAD: "road", CAR: "road"}


@dataclass(eq=False, kw_only=True)
class Frogger(Game):
    """Frogger on one board."""

    dynamics: FroggerDynamics
    tiles: list[list[str]]

    def build_scene(self, state: State) -> Scene:
        dynamics = self.dynamics
        rows, columns = np.nonzero(dynamics.terrain == CAR)
        columns = (columns + state[dynamics.lane_state_indices[rows]]) % dynamics.terrain.shape[1]
        facings = np.where(dynamics.lane_velocities[rows] > 0, RIGHT, LEFT)
        cars = zip(rows.tolist(), columns.tolist(), facings.tolist(), strict=True)
        frog = Piece("frog", (int(state[ROW]), int(state[COLUMN])), UP)
        return Scene(self.tiles, frog, tuple(Piece("car", (row, column), facing) for row, column, facing in cars))

    def make_vocabulary(self) -> FroggerHypothesisSpace:
        return FroggerHypothesisSpace(self.dynamics)

    def relocate_player(self, state: State, cell: Cell) -> State | None:
        if self.dynamics.terrain[cell] in (WATER, GOAL) or self.dynamics.has_car(state, *cell, 0):
            return None
        relocated_state = state.copy()
        relocated_state[ROW], relocated_state[COLUMN] = cell
        return relocated_state


def parse_frogger(layout: Layout) -> Frogger:
    """Return the game that `layout` describes, or raise TrainerError. An empty lane gets one car that moves right."""
    layout.validate_characters("Frogger", "".join(_TERRAIN_BY_CHARACTER))
    height, width = layout.height, len(layout.rows[0])
    for row in range(height):
        _validate_row(layout, row)
    goals = layout.find_required_cells("G", "goal")
    terrain = np.array([[_TERRAIN_BY_CHARACTER[character] for character in text] for text in layout.rows], np.int64)
    terrain[(terrain == ROAD).all(axis=1), 0] = CAR
    lane_velocities = np.array([-1 if "<" in text else int(text[0] in "->") for text in layout.rows], np.int64)
    neighbours = build_neighbour_table(height, width, lambda _, target: terrain[target] != WATER)
    goal_cells = [row * width + column for row, column in goals]
    goal_distances = compute_distances(goal_cells, neighbours).reshape(height, width)
    if goal_distances[-1, 0] == UNREACHABLE:
        raise layout.make_cell_error(*goals[0], "water cuts every goal off from the bank")
    is_lane = lane_velocities != 0
    lane_state_indices = (FIRST_LANE - 1 + is_lane.cumsum()) * is_lane
    return Frogger(
        name=layout.name,
        kind="frogger",
        layout=layout.text,
        dynamics=FroggerDynamics(terrain, lane_state_indices, lane_velocities, goal_distances),
        actions=(*DIRECTIONS, "stay"),
        features=FEATURES,
        bounds=np.array([height, width, *[width] * int(is_lane.sum())], np.int64),
        discount=DISCOUNT,
        step_cap=compute_step_cap(height * width),
        highest_value=WIN_REWARD,
        lowest_value=LOSS_REWARD + STEP_REWARD,
        max_outcome_count=1,
        tie_cost=-10.0,  # This and the defaults are the values of Griffith et al. (2013).
        setting_defaults={"bql.theta": 0.0001, "reward-shaping.r_h": 1.0},
        tiles=[[_TILE_BY_TERRAIN[kind] for kind in row] for row in terrain.tolist()],
    )


def _validate_row(layout: Layout, row: int) -> None:
    layout.validate_row_width(row)
    text = layout.rows[row]
    if row == layout.height - 1:
        alphabet, message = ".", "the last row is the start bank, all '.'"
    elif text[0] in "-<>":
        alphabet = "-<" if "<" in text else "->"
        message = "a lane holds only '-' and cars that all drive one way"
    else:
        alphabet, message = ".WG", "a lane must fill its whole row"
    for column, character in enumerate(text):
        if character not in alphabet:
            raise layout.make_cell_error(row, column, message)
