"""What a person might want of Pac-Man."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from core.domains.pacman import planner_input as seen
from core.domains.pacman.board import NO_ITEM, Board
from core.domains.pacman.planner_input import (
    CAPSULE,
    LOOKAHEAD,
    MAX_NEAR_DISTANCE,
    PacmanForecaster,
    make_pacman_forecaster,
)
from core.grid.geometry import BLOCKED, DIRECTIONS
from core.grid.search import UNREACHABLE, compute_distances
from core.jit import Ints
from core.rules.clause import FIRST, LAST, NEVER, CellMask, ClauseSemantics
from core.rules.hypothesis_space import HypothesisSpace, build_search_graph, compute_entrances, generate_one_way_clauses
from core.rules.planner import TARGET_ITEM
from core.rules.regions import BoardRegions, NamedRegion

_SHORT_LOOKAHEAD, _TYPICAL_PATH_LENGTH = 3, 10
_CLOCKWISE, _ANTICLOCKWISE = 32, 64
_MAX_NAMED_CAPSULES = 8
# Each with the bits that it needs set, and clear.
_CIRCUMSTANCES = {
    "a ghost is within 2 steps": (seen.GHOST_WITHIN_2, 0),
    "a ghost is within 3 steps": (seen.GHOST_WITHIN_3, 0),
    f"a ghost is within {MAX_NEAR_DISTANCE} steps": (seen.GHOST_NEAR, 0),
    "no ghost is near": (0, seen.GHOST_NEAR),
    "no ghost is scared": (0, seen.GHOSTS_SCARED),
    "half the food is eaten": (seen.HALF_EATEN, 0),
    "most of the food is eaten": (seen.MOSTLY_EATEN, 0),
    "one pellet is left": (seen.LAST_PELLET, 0),
    "none has been eaten yet": (seen.ALL_CAPSULES, 0),
}
_SWEEPS = {
    "left to right": seen.LEFTMOST,
    "right to left": seen.RIGHTMOST,
    "top to bottom": seen.TOPMOST,
    "bottom to top": seen.BOTTOMMOST,
}


class PacmanHypothesisSpace(HypothesisSpace):
    def __init__(self, board: Board, width: int) -> None:
        self.board = board
        entered = (
            compute_distances([board.start_cell, *board.ghost_start_cells.tolist()], board.neighbours) < UNREACHABLE
        )
        places = BoardRegions(np.flatnonzero(entered), board.neighbours, width)
        self._kinds = _compute_action_kinds(places)
        sources, kinds = compute_entrances(places, self._kinds)
        terrain = build_search_graph(sources, kinds, _SHORT_LOOKAHEAD, LOOKAHEAD, len(places.row))
        super().__init__(places, terrain, kinds, len(DIRECTIONS), LOOKAHEAD, _TYPICAL_PATH_LENGTH)
        items = board.item_indices[places.board_cells]
        self.capsules = items >= board.pellet_count
        self.pellets = (items != NO_ITEM) & ~self.capsules

    def make_forecaster(self) -> PacmanForecaster:
        return make_pacman_forecaster(self.board, self.regions, self._kinds)

    def generate_clause_families(self) -> Iterable[tuple[float, Iterable[ClauseSemantics]]]:
        places, pellets, bare = self.regions, self.pellets, ~self.pellets
        homes = places.make_mask(places.node_indices[self.board.ghost_start_cells])
        parts = [
            *places.iterate_areas(),
            NamedRegion("the dead ends", places.dead_ends),
            NamedRegion("the crossroads", places.exit_counts == 4),
        ]
        parts.append(NamedRegion("where the ghosts start", homes, 0.5))
        passages = [
            *places.iterate_components(bare),
            *places.iterate_corridors(bare),
            *places.iterate_corridors(bare & (places.exit_counts <= 2)),
        ]
        return [
            (0.24, self._generate_capsule_clauses()),
            (0.04, self._generate_distance_clauses()),
            (0.02, (ClauseSemantics(f"eat from {words}", FIRST, objects=bit) for words, bit in _SWEEPS.items())),
            (0.2, self._generate_order_clauses(parts)),
            (0.06, self._generate_order_clauses(places.iterate_sides())),
            (0.09, self._generate_order_clauses(places.iterate_lines())),
            (0.05, self._generate_order_clauses(places.iterate_components(pellets), "eat the food in")),
            (0.02, self._generate_order_clauses(places.iterate_corridors(pellets | bare))),
            (0.08, self._generate_order_clauses(places.iterate_single_cells(pellets))),
            (0.06, self._generate_avoidance_clauses([*parts, *places.iterate_lines(), *places.iterate_sides()])),
            (0.08, self._generate_avoidance_clauses(passages)),
            (0.04, self._generate_avoidance_clauses(places.iterate_single_cells(bare))),
            (0.02, self._generate_conditional_entry_clauses(parts)),
            (0.04, self._generate_direction_clauses()),
        ]

    def _generate_distance_clauses(self) -> Iterator[ClauseSemantics]:
        if len(self.board.ghost_start_cells):
            yield ClauseSemantics("never get next to a ghost", NEVER, hazards=seen.WITHIN_1)
            for steps, hazard in enumerate((seen.WITHIN_2, seen.WITHIN_3, seen.WITHIN_4), 2):
                yield ClauseSemantics(f"keep more than {steps} steps from ghosts", NEVER, hazards=hazard)

    def _generate_capsule_clauses(self) -> Iterator[ClauseSemantics]:
        has_ghosts, count = len(self.board.ghost_start_cells) > 0, int(self.capsules.sum())
        if not count:
            return
        capsules = "the capsules" if count > 1 else "the capsule"
        yield ClauseSemantics(f"leave {capsules}", NEVER, objects=CAPSULE, weight=5.0)
        yield ClauseSemantics(f"eat {capsules} first", FIRST, objects=CAPSULE, weight=3.0)
        each = self.regions.iterate_single_cells(self.capsules) if 1 < count <= _MAX_NAMED_CAPSULES else ()
        for name, place, _ in each:
            yield ClauseSemantics(
                f"leave the capsule at {name}", NEVER, place, CAPSULE, weight=1.0 / count, named_cells=place
            )
            yield ClauseSemantics(
                f"eat the capsule at {name} first", FIRST, place, CAPSULE, weight=1.0 / count, named_cells=place
            )
        for words, (when, unless) in _CIRCUMSTANCES.items() if has_ghosts else ():
            if count > 1 or not (when | unless) & (seen.ALL_CAPSULES | seen.GHOSTS_SCARED):
                only, sought = f"eat a capsule only when {words}", f"go for a capsule when {words}"
                yield ClauseSemantics(only, NEVER, objects=CAPSULE, when=unless, unless=when, weight=0.4)
                yield ClauseSemantics(sought, FIRST, objects=CAPSULE, when=when, unless=unless, weight=0.2)
        if has_ghosts:
            yield ClauseSemantics(
                "hunt the ghosts, capsule by capsule", FIRST, objects=seen.PREY | seen.NEEDED_CAPSULE, weight=3.0
            )
            yield ClauseSemantics("always chase scared ghosts", FIRST, objects=seen.PREY, weight=1.5)
            yield ClauseSemantics("leave scared ghosts alone", NEVER, hazards=seen.SCARED_GHOST, weight=1.5)

    def _generate_order_clauses(self, named: Iterable[NamedRegion], verb: str = "clear") -> Iterator[ClauseSemantics]:
        for name, place, weight in named:
            food, rest = place & self.pellets, ~place & self.pellets
            if food.any() and rest.any():
                place = food if food.sum() == 1 else place
                deed = f"eat the pellet {self._format_pellet_location(food)}" if food.sum() == 1 else f"{verb} {name}"
                yield ClauseSemantics(
                    f"{deed} first",
                    FIRST,
                    food,
                    TARGET_ITEM,
                    weight=weight,
                    named_cells=place,
                    equivalence_key=b"first" + food.tobytes(),
                )
                yield ClauseSemantics(
                    f"{deed} last",
                    LAST,
                    food,
                    TARGET_ITEM,
                    weight=weight / 2,
                    named_cells=place,
                    equivalence_key=b"first" + rest.tobytes(),
                )
                strictly = f"{deed} before any other food"
                yield ClauseSemantics(
                    strictly,
                    LAST,
                    rest,
                    TARGET_ITEM,
                    weight=weight / 3,
                    named_cells=place,
                    equivalence_key=b"first" + food.tobytes(),
                )

    def _format_pellet_location(self, pellet: CellMask) -> str:
        """By the smallest part of the board that holds no other, if there is one."""
        name = self._lone_pellets.get(int(pellet.argmax()))
        return f"in {name}" if name else f"at {self.regions.format_extent(pellet)}"

    @cached_property
    def _lone_pellets(self) -> dict[int, str]:
        parts = sorted(self.regions.iterate_areas(), key=lambda part: -part.cell_mask.sum())
        return {int(food.argmax()): name for name, place, _ in parts if (food := place & self.pellets).sum() == 1}

    def _generate_avoidance_clauses(self, named: Iterable[NamedRegion]) -> Iterator[ClauseSemantics]:
        places, home = self.regions, int(self.regions.node_indices[self.board.start_cell])
        start = places.make_mask([home])
        for name, place, weight in named:
            if place.any() and not (place & self.pellets).any():
                reached = places.find_reachable_cells(home, place & ~start)
                if reached[self.pellets].all():
                    gist = places.prune_dead_ends(reached & ~place, self.pellets | self.capsules | start).tobytes()
                    yield ClauseSemantics(
                        f"keep off {name}", NEVER, place, weight=weight, named_cells=place, equivalence_key=gist
                    )

    def _generate_conditional_entry_clauses(self, named: Iterable[NamedRegion]) -> Iterator[ClauseSemantics]:
        for name, place, weight in named if len(self.board.ghost_start_cells) else ():
            if place.any():
                yield ClauseSemantics(
                    f"enter {name} only when no ghost is near",
                    NEVER,
                    place,
                    when=seen.GHOST_NEAR,
                    weight=weight,
                    named_cells=place,
                )
                if self.capsules.any():
                    text = f"enter {name} only when the ghosts are scared"
                    yield ClauseSemantics(
                        text, NEVER, place, unless=seen.GHOSTS_SCARED, weight=weight, named_cells=place
                    )

    def _generate_direction_clauses(self) -> Iterator[ClauseSemantics]:
        yield ClauseSemantics("go clockwise round the edge", NEVER, kinds=_ANTICLOCKWISE, weight=6.0)
        yield ClauseSemantics("go anticlockwise round the edge", NEVER, kinds=_CLOCKWISE, weight=6.0)
        yield from generate_one_way_clauses(self.regions)


def _compute_action_kinds(regions: BoardRegions) -> Ints:
    """For each cell and direction."""
    kinds = np.tile(1 << np.arange(4), (len(regions.row), 1))
    edges = (
        regions.column == 1,
        regions.column == regions.column_count,
        regions.row == regions.row_count,
        regions.row == 1,
    )
    for clockwise, edge in enumerate(edges):
        kinds[edge, clockwise] |= _CLOCKWISE
        kinds[edge, clockwise ^ 1] |= _ANTICLOCKWISE
    return np.asarray(kinds * (regions.neighbours != BLOCKED))
