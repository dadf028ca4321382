"""The Pac-Man `Game`: its layout parser, which accepts Berkeley `.lay` files, and its scenes."""

import re
from dataclasses import dataclass

import numpy as np

from core.domains.game import Game, Piece, Scene, compute_step_cap
from core.domains.pacman.board import (
    BITS_PER_WORD,
    FIRST_GHOST,
    GHOST_SIZE,
    NO_HEADING,
    NO_ITEM,
    PELLET_COUNT,
    PLAYER,
    POSES_PER_CELL,
    build_ghost_successors,
    get_item_word_index,
)
from core.domains.pacman.dynamics import (
    DISCOUNT,
    GHOST_REWARD,
    LOSS_REWARD,
    PELLET_REWARD,
    SCARED_DURATION,
    STEP_REWARD,
    WIN_REWARD,
    PacmanDynamics,
)
from core.domains.pacman.features import FEATURES, SCRATCH_ROWS
from core.grid.geometry import BLOCKED, DIRECTIONS, DOWN, Cell, build_neighbour_table
from core.grid.layout import Layout
from core.grid.search import UNREACHABLE, compute_distances
from core.jit import Ints, State
lazy from core.domains.pacman.forecast import estimate_collision_risks
lazy from core.domains.pacman.predicates import PacmanHypothesisSpace

MAX_GHOSTS = 200


@dataclass(eq=False, kw_only=True)
class Pacman(Game):
    """Pac-Man on one board."""

    dynamics: PacmanDynamics
    static_tiles: list[list[str]]
    """The tiles without items, by row and column."""
    item_cells: list[Cell]
    """The cell of each item, by item index."""

    @property
    def _width(self) -> int:
        return len(self.static_tiles[0])

    def build_scene(self, state: State) -> Scene:
        tiles, width = [row.copy() for row in self.static_tiles], self._width
        item_words = state[get_item_word_index(self.dynamics, 0) :, None]
        item_bits = item_words >> np.arange(BITS_PER_WORD) & 1  # A flat index into this is an item index.
        for item in np.flatnonzero(item_bits).tolist():
            row, column = self.item_cells[item]
            tiles[row][column] = "pellet" if item < self.dynamics.pellet_count else "capsule"
        ghosts = tuple(
            Piece("scared" if timer else "ghost", divmod(cell, width), DOWN if heading == NO_HEADING else heading)
            for cell, heading, timer in self._get_ghosts(state).tolist()
        )
        return Scene(tiles, Piece("pacman", divmod(int(state[PLAYER]), width)), ghosts)

    def make_vocabulary(self) -> PacmanHypothesisSpace:
        return PacmanHypothesisSpace(self.dynamics, self._width)

    def relocate_player(self, state: State, cell: Cell) -> State | None:
        cell_index = cell[0] * self._width + cell[1]
        if not self.dynamics.exits[cell_index] or cell_index in self._get_ghosts(state)[:, 0]:
            return None
        relocated_state = state.copy()
        relocated_state[PLAYER] = cell_index
        self.dynamics.consume_item(relocated_state)
        return relocated_state if relocated_state[PELLET_COUNT] else None

    def remove_adversaries(self) -> Pacman:
        return parse_pacman(Layout(self.name, re.sub("[G1-4]", " ", self.layout)))

    def estimate_collision_risks(self, scene: Scene, avoided_cells: frozenset[Cell]) -> list[float]:
        return estimate_collision_risks(self.dynamics, scene, avoided_cells)

    def are_valid_states(self, states: State) -> bool:
        return super().are_valid_states(states) and bool(self.dynamics.exits[states[:, PLAYER]].all())

    def _get_ghosts(self, state: State) -> State:
        """Return a view of `state` with one (cell, heading, scared timer) row for each ghost."""
        return state[FIRST_GHOST : get_item_word_index(self.dynamics, 0)].reshape(-1, GHOST_SIZE)


def parse_pacman(layout: Layout) -> Pacman:
    """Return the game that `layout` describes, or raise TrainerError. A short row is padded with walls."""
    layout.validate_characters("Pac-Man", "% .OPG1234")
    width = layout.width
    rows = [row.ljust(width, "%") for row in layout.rows]

    def is_passable(source: Cell, target: Cell) -> bool:
        return "%" not in rows[source[0]][source[1]] + rows[target[0]][target[1]]

    neighbours = build_neighbour_table(len(rows), width, is_passable)
    start_row, start_column = layout.find_unique_cell("P", "Pac-Man")
    start_cell = start_row * width + start_column
    pellets = layout.find_required_cells(".", "food")
    ghosts = list(layout.find_cells("G1234"))
    if len(ghosts) > MAX_GHOSTS:
        raise layout.make_cell_error(*ghosts[MAX_GHOSTS], f"more ghosts than the limit of {MAX_GHOSTS}")
    distances = compute_distances([start_cell], neighbours).reshape(-1, width)
    for cell in pellets:
        if distances[cell] == UNREACHABLE:
            raise layout.make_cell_error(*cell, "Pac-Man cannot reach this food, so could never win")
    capsules = list(layout.find_cells("O"))
    items = pellets + capsules
    item_indices = np.full(len(neighbours), NO_ITEM, np.int64)
    item_indices[[row * width + column for row, column in items]] = range(len(items))
    exits = (neighbours != BLOCKED) @ (1 << np.arange(4, dtype=np.int64))
    dynamics = PacmanDynamics(
        neighbours=neighbours,
        exits=exits,
        item_indices=item_indices,
        pellet_count=len(pellets),
        item_count=len(items),
        start_cell=start_cell,
        ghost_start_cells=np.array([row * width + column for row, column in ghosts], np.int64),
        ghost_successors=build_ghost_successors(neighbours, exits),
        scratch=np.zeros((SCRATCH_ROWS, POSES_PER_CELL * len(neighbours)), np.int64),
    )
    return Pacman(
        name=layout.name,
        kind="pacman",
        layout=layout.text,
        dynamics=dynamics,
        actions=DIRECTIONS,
        features=FEATURES,
        bounds=_compute_state_bounds(dynamics),
        discount=DISCOUNT,
        step_cap=compute_step_cap(int((distances < UNREACHABLE).sum())),
        highest_value=WIN_REWARD + PELLET_REWARD * len(pellets) + GHOST_REWARD * len(ghosts) * len(capsules),
        lowest_value=LOSS_REWARD + STEP_REWARD,
        max_outcome_count=4 ** min(len(ghosts), 8),
        tie_cost=-10.0,  # The value of Griffith et al. (2013).
        static_tiles=[["wall" if character == "%" else "floor" for character in text] for text in rows],
        item_cells=items,
    )


def _compute_state_bounds(dynamics: PacmanDynamics) -> Ints:
    cell_count, item_count = len(dynamics.neighbours), dynamics.item_count
    ghost_bounds = [cell_count, NO_HEADING + 1, SCARED_DURATION + 1] * len(dynamics.ghost_start_cells)
    word_bounds = [1 << min(BITS_PER_WORD, item_count - first) for first in range(0, item_count, BITS_PER_WORD)]
    return np.array([cell_count, dynamics.pellet_count + 1, *ghost_bounds, *word_bounds], np.int64)
