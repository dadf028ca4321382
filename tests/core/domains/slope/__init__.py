"""A fourth game, laid out as a built-in one is: a skier descends between trees to a row of flags."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from core.domains.art import Art, PieceArt, TileArt, draw_upright
from core.domains.family import GameFamily
from core.domains.game import LOST, PLAYING, WON, Game, Piece, Scene
from core.grid.geometry import BLOCKED, DIRECTIONS, build_neighbour_table
from core.grid.search import compute_distances
from core.rules.predicate_vocabulary import PredicateVocabulary, format_action_predicates

TILES = {"_": "snow", "Y": "snow", "T": "tree", "F": "flag"}


class SlopeDynamics(NamedTuple):
    neighbours: np.ndarray
    cell_statuses: np.ndarray
    start_cell: int

    def write_start_state(self, state, sampler):
        state[0] = self.start_cell

    def get_legal_actions(self, state):
        return sum(1 << action for action in range(4) if self.neighbours[state[0], action] != BLOCKED)

    def apply_action(self, state, action, sampler):
        state[0] = self.neighbours[state[0], action]
        episode_status = int(self.cell_statuses[state[0]])
        return {PLAYING: -1.0, WON: 10.0, LOST: -10.0}[episode_status], episode_status

    def compute_potential(self, state):
        return 10.0

    def write_features(self, state, features):
        pass

    def write_predicates(self, state, predicate_masks):
        predicate_masks[0] = self.get_legal_actions(state)
        predicate_masks[1:] = predicate_masks[0] & 1 << np.arange(4)


class SlopeOracle(NamedTuple):
    neighbours: np.ndarray
    distances: np.ndarray

    def find_good_actions(self, state):
        targets = enumerate(self.neighbours[state[0]].tolist())
        distance = self.distances[state[0]]
        return sum(1 << action for action, cell in targets if cell != BLOCKED and self.distances[cell] < distance)


@dataclass(eq=False, kw_only=True)
class Slope(Game):
    tiles: list

    def build_scene(self, state):
        return Scene(self.tiles, Piece("skier", divmod(int(state[0]), len(self.tiles[0]))))

    def make_vocabulary(self):
        return PredicateVocabulary(format_action_predicates(self.actions), [], self.dynamics)


def parse_slope(layout):
    layout.validate_characters("slope", "".join(TILES))
    row, column = layout.find_unique_cell("Y", "skier")
    cell_statuses = np.array([{"T": LOST, "F": WON}.get(character, PLAYING) for character in "".join(layout.rows)])
    neighbours = build_neighbour_table(layout.height, layout.width, lambda source, target: True)
    return Slope(
        name=layout.name,
        kind="slope",
        layout=layout.text,
        dynamics=SlopeDynamics(neighbours, cell_statuses, row * layout.width + column),
        actions=DIRECTIONS,
        bounds=np.array([len(cell_statuses)]),
        highest_value=10.0,
        lowest_value=-100.0,
        max_outcome_count=1,
        compilable=False,
        tiles=[[TILES[character] for character in text] for text in layout.rows],
    )


def make_slope_oracle(game):
    neighbours, cell_statuses, _ = game.dynamics
    safe_neighbours = np.where(cell_statuses[neighbours] == LOST, BLOCKED, neighbours)
    return SlopeOracle(neighbours, compute_distances(np.flatnonzero(cell_statuses == WON), safe_neighbours))


ART = Art(
    tiles={
        "snow": TileArt("tile", is_bare=True),
        "tree": TileArt("night", "frog", "♣", "♣"),
        "flag": TileArt("goal", "yellow", "¶", "¶"),
    },
    pieces={"skier": PieceArt(("!!",) * 4, partial(draw_upright, (".##./.##./#..#/####",)), ("cyan",), is_player=True)},
)
SLOPE = GameFamily(
    game_class=Slope,
    matches_layout=lambda layout: "_" in layout.text,
    parse_layout=parse_slope,
    boards={"slope": "one tree between the skier and the flags"},
    board_directory=Path(__file__).parent / "boards",
    load_art=lambda: ART,
    make_approximate_oracle=make_slope_oracle,
)
