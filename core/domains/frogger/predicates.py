"""What a person might want of a frog."""

from collections.abc import Iterable, Iterator
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from core.domains.frogger.dynamics import BANK, CAR, COLUMN, GOAL, ROW, STAY, WATER, FroggerDynamics
from core.domains.game import LOST
from core.grid.geometry import BLOCKED, LEFT, RIGHT, UP, build_neighbour_table
from core.jit import Ints, State
from core.jit.vectorize import gather_values, vectorize_range
from core.rules.clause import (
    ANY,
    FIRST,
    GOING_DOWN,
    GOING_LEFT,
    GOING_RIGHT,
    GOING_UP,
    NEVER,
    STAYING,
    CellMask,
    ClauseSemantics,
)
from core.rules.hypothesis_space import HypothesisSpace, build_search_graph, compute_entrances
from core.rules.planner import DEADLY, HEAD_ON, SAFE_CELL, TARGET_ITEM, HazardForecast
from core.rules.regions import BoardRegions, NamedRegion, format_range

_LOOKAHEAD = 2
_MAX_WAIT_STEPS = 4
_WITH_TRAFFIC, _AGAINST_TRAFFIC = 32, 64
_SIDEWAYS = GOING_LEFT | GOING_RIGHT
_JUST_AHEAD, _TWO_AHEAD, _JUST_BEHIND, _TWO_BEHIND, _IN_THE_OPEN = (4 << k for k in range(5))
_MAX_WIDTH_FOR_ALL_BANDS = 14

_HOPS = {
    "never hop sideways": (_SIDEWAYS, 3.0),
    "never wait": (STAYING, 3.0),
    "never hop back": (GOING_DOWN, 2.0),
    "never hop left": (GOING_LEFT, 1.5),
    "never hop right": (GOING_RIGHT, 1.5),
    "always hop forward": (_SIDEWAYS | STAYING | GOING_DOWN, 2.0),
    "only hop forward or wait": (_SIDEWAYS | GOING_DOWN, 0.7),
    "only hop forward or sideways": (STAYING | GOING_DOWN, 0.7),
    "never hop against the traffic": (_AGAINST_TRAFFIC, 0.7),
    "never hop with the traffic": (_WITH_TRAFFIC, 0.7),
}
_GAPS = {
    "never land just in front of a car": (_JUST_AHEAD, 3.0),
    "never land next to a car": (_JUST_AHEAD | _JUST_BEHIND, 3.0),
    "never land just behind a car": (_JUST_BEHIND, 2.0),
    "keep 2 cells clear in front of cars": (_JUST_AHEAD | _TWO_AHEAD, 1.5),
    "keep 2 cells clear behind cars": (_JUST_BEHIND | _TWO_BEHIND, 0.3),
    "keep 2 cells clear of cars": (_JUST_AHEAD | _TWO_AHEAD | _JUST_BEHIND | _TWO_BEHIND, 0.7),
    "always land just behind a car": (_IN_THE_OPEN, 0.5),
}


class FroggerForecaster(NamedTuple):
    dynamics: FroggerDynamics
    hazards: Ints
    """What would meet the frog on each cell, were the cars then as the layout draws them."""
    goals: Ints
    kinds: Ints
    """For each cell and action."""
    lane_state_indices: Ints
    upstream: Ints
    """For each cell, where a state keeps its lane's traffic, and the cell that its cars come from."""
    lane_start: Ints
    in_lane: Ints
    """For each cell, the first of its row and its column; or off the road, itself and 0."""

    def write_forecast(self, state: State, hazard_forecast: HazardForecast) -> None:
        rules, width, hazards = self.dynamics, self.dynamics.terrain.shape[1], hazard_forecast.hazards
        for cell in vectorize_range(len(self.goals)):
            moved = gather_values(state, self.lane_state_indices[cell]) * (self.lane_state_indices[cell] > 0)
            drawn_at = self.lane_start[cell] + (self.in_lane[cell] - moved) % width
            hazard_forecast.objects[cell] = self.goals[cell]
            hazards[0, cell] = gather_values(self.hazards, gather_values(self.upstream, drawn_at))
        for time in range(1, len(hazards)):
            for cell in vectorize_range(len(self.goals)):
                hazards[time, cell] = gather_values(hazards[time - 1], self.upstream[cell])
        for action in range(STAY + 1):
            row, column = rules.get_destination(state[ROW], state[COLUMN], action)
            fatal = rules.predict_episode_status(state, state[ROW], state[COLUMN], action, 0) == LOST
            hazard_forecast.destinations[action] = row * width + column
            hazard_forecast.kinds[action] = 0 if fatal else self.kinds[state[ROW] * width + state[COLUMN], action]


class FroggerHypothesisSpace(HypothesisSpace):
    def __init__(self, dynamics: FroggerDynamics) -> None:
        self.dynamics, (height, width) = dynamics, dynamics.terrain.shape
        ground, cells = dynamics.terrain.ravel(), np.arange(height * width)
        self.lane_velocities, self.goals, self.road = (
            dynamics.lane_velocities.repeat(width),
            ground == GOAL,
            dynamics.lane_velocities.repeat(width) != 0,
        )
        self.bank, self._dry = ground == BANK, ground != WATER
        places = BoardRegions(cells, build_neighbour_table(height, width, lambda a, b: True), width)
        # A hop off the board is a hop that way, and a wait as well.
        hops = 1 << np.arange(STAY) | (places.neighbours == BLOCKED) * STAYING
        hops[:, [LEFT, RIGHT]] |= (self.lane_velocities[:, None] == [-1, 1]) * _WITH_TRAFFIC
        hops[:, [LEFT, RIGHT]] |= (self.lane_velocities[:, None] == [1, -1]) * _AGAINST_TRAFFIC
        self._kinds = np.column_stack([hops, np.full(len(cells), STAYING)])
        sources, kinds = compute_entrances(places, self._kinds)
        sources, kinds = np.vstack([sources, cells]), np.vstack([kinds, self._kinds[:, STAY]])
        kinds *= self._dry & ~self.goals[sources]
        # A cell's first entrance must be the one that meets its cars head on.
        against = np.where(self.lane_velocities > 0, LEFT, RIGHT)
        for table in sources, kinds:
            table[UP], table[against, cells] = table[against, cells], table[UP].copy()
        terrain = build_search_graph(
            sources, kinds, _LOOKAHEAD, _LOOKAHEAD, 2 * height + width + _MAX_WAIT_STEPS, has_traffic=True
        )
        super().__init__(places, terrain, kinds, STAY + 1, min(width, terrain.horizon), height + width // 2)

    def make_forecaster(self) -> FroggerForecaster:
        ground, flow = self.dynamics.terrain, self.dynamics.lane_velocities

        def shift_cars(cells_ahead: int) -> Ints:
            return np.array([np.roll(row == CAR, cells_ahead * way) for row, way in zip(ground, flow, strict=True)])

        hazards = (shift_cars(0) | (ground == WATER)) * DEADLY | shift_cars(-1) * (HEAD_ON | _JUST_BEHIND)
        hazards |= shift_cars(1) * _JUST_AHEAD | shift_cars(2) * _TWO_AHEAD | shift_cars(-2) * _TWO_BEHIND
        hazards |= ((flow[:, None] != 0) & ~shift_cars(-1)) * _IN_THE_OPEN
        cells, column, width = np.arange(self.verdict_cost), self.regions.column - 1, self.regions.column_count
        return FroggerForecaster(
            dynamics=self.dynamics,
            hazards=hazards.ravel(),
            goals=self.goals * (TARGET_ITEM | SAFE_CELL),
            kinds=self._kinds,
            lane_state_indices=self.dynamics.lane_state_indices.repeat(width),
            upstream=cells - column + (column - self.lane_velocities) % width,
            lane_start=cells - column * self.road,
            in_lane=column * self.road,
        )

    def generate_clause_families(self) -> Iterable[tuple[float, Iterable[ClauseSemantics]]]:
        places, road = self.regions, self.road
        start = places.row == places.row_count
        strips = self.bank & ~start
        roads = [place for _, place, _ in places.iterate_components(road)]
        sections = (
            [NamedRegion("on the far road", roads[0]), NamedRegion("on the near road", roads[-1])]
            if len(roads) > 1
            else []
        )
        grounds = [
            NamedRegion("", self._dry, 4.0),
            NamedRegion("on the road", road, 6.0),
            NamedRegion("on the start bank", start),
        ]
        # The cells that a hop forward leads to, from each kind of ground.
        kerbs, beyond_start, beyond_strips = (
            np.roll(ground, -places.column_count) for ground in (self.bank, start, strips)
        )
        gates = [NamedRegion("leave the start bank", beyond_start, 2.0)]
        if strips.any():
            grounds += [NamedRegion("on the strip", strips), NamedRegion("off the road", self.bank)]
            grounds += [NamedRegion("except on the strip", ~strips), NamedRegion("after the start bank", ~start)]
            gates += [NamedRegion("leave the strip", beyond_strips), NamedRegion("hop onto the strip", strips)]
            gates += [NamedRegion("hop onto the road", kerbs)]
        rows = np.unique(places.row[road]).tolist() if places.has_detail else []
        lanes = [NamedRegion(f"in lane {k}", places.row == row) for k, row in enumerate(reversed(rows), 1)]
        return [
            (0.2, self._generate_goal_clauses()),
            (0.22, self._generate_hop_clauses([*grounds, *sections])),
            (0.02, self._generate_hop_clauses(lanes)),
            (0.15, self._generate_gap_clauses(kerbs & road, sections)),
            (0.17, self._generate_confinement_clauses([NamedRegion("", road)], self._iterate_column_bands())),
            (
                0.07,
                self._generate_confinement_clauses(
                    [NamedRegion("on the strip", strips, 2.0), *sections], self._iterate_column_bands()
                ),
            ),
            (0.02, self._generate_confinement_clauses(lanes, self._iterate_halves())),
            (0.08, self._generate_gate_clauses(gates)),
            (
                0.05,
                self._generate_avoidance_clauses(
                    [NamedRegion("on the road", road, 4.0), NamedRegion("on the strip", strips)]
                ),
            ),
            (
                0.02,
                (
                    ClauseSemantics(f"keep off {name}", NEVER, place, named_cells=place)
                    for name, place, _ in places.iterate_single_cells(road | strips)
                ),
            ),
        ]

    def _generate_gap_clauses(self, kerbs: CellMask, sections: list[NamedRegion]) -> Iterator[ClauseSemantics]:
        for text, (hazards, weight) in _GAPS.items():
            occasions = [("", self.road, ANY, 6.0), ("when I hop forward", self.road, GOING_UP, 1.0)]
            occasions += [("when I hop onto the road", kerbs, GOING_UP, 1.5), ("when I wait", self.road, STAYING, 0.5)]
            for when, place, kinds, share in [*occasions, *((name, place, ANY, 0.3) for name, place, _ in sections)]:
                yield ClauseSemantics(
                    f"{text} {when}".strip(), NEVER, place, kinds=kinds, hazards=hazards, weight=weight * share
                )

    def _generate_gate_clauses(self, gates: list[NamedRegion]) -> Iterator[ClauseSemantics]:
        for (name, band, weight), (verb, beyond, share) in product(self._iterate_column_bands(), gates):
            if (outside := beyond & ~band).any():
                yield ClauseSemantics(
                    f"{verb} only in {name}",
                    NEVER,
                    outside,
                    kinds=GOING_UP,
                    weight=weight * share,
                    named_cells=beyond & band,
                )

    def _generate_goal_clauses(self) -> Iterator[ClauseSemantics]:
        goals, count = np.flatnonzero(self.goals), int(self.goals.sum())
        column, width = self.regions.column, self.regions.column_count
        names = {count // 2: "the middle goal"} if count % 2 else {}
        names |= {0: "the leftmost goal", count - 1: "the rightmost goal"}
        for k, goal in enumerate(goals.tolist() if count > 1 else []):
            place, name = self.regions.make_mask([goal]), names.get(k, f"goal {k + 1} from the left")
            yield ClauseSemantics(
                f"take {name}", FIRST, place, TARGET_ITEM, weight=4.0 if k in names else 2.0, named_cells=place
            )
            yield ClauseSemantics(
                f"never take {name}", FIRST, self.goals & ~place, TARGET_ITEM, weight=0.7, named_cells=place
            )
        outer = self.regions.make_mask(goals[[0, -1]])
        groups = {
            "a goal on the left": 2 * column <= width,
            "a goal on the right": 2 * column > width + 1,
            "an outer goal": outer,
            "an inner goal": ~outer,
        }
        for name, place in groups.items():
            if 1 < (place & self.goals).sum() < count:
                yield ClauseSemantics(
                    f"take {name}", FIRST, place & self.goals, TARGET_ITEM, weight=1.5, named_cells=place & self.goals
                )

    def _generate_hop_clauses(self, grounds: list[NamedRegion]) -> Iterator[ClauseSemantics]:
        for (text, (kinds, weight)), (where, place, share) in product(_HOPS.items(), grounds):
            in_traffic = kinds in (_WITH_TRAFFIC, _AGAINST_TRAFFIC)
            if place.any() and (not in_traffic or place is self._dry):
                yield ClauseSemantics(f"{text} {where}".strip(), NEVER, place, kinds=kinds, weight=weight * share)

    def _iterate_halves(self) -> Iterator[NamedRegion]:
        column, width = self.regions.column, self.regions.column_count
        yield NamedRegion("the left half", 2 * column <= width, 12.0)
        yield NamedRegion("the right half", 2 * column > width + 1, 12.0)

    def _iterate_column_bands(self) -> Iterator[NamedRegion]:
        """Runs of columns. Those at an edge or in the middle are likelier."""
        column, width = self.regions.column, self.regions.column_count
        yield from self._iterate_halves()
        yield from (
            NamedRegion("the odd columns", column % 2 == 1, 2.0),
            NamedRegion("the even columns", column % 2 == 0, 2.0),
        )
        yield NamedRegion("the outer columns", (column == 1) | (column == width), 2.0)
        for low, high in combinations_with_replacement(range(1, width + 1), 2) if self.regions.has_detail else ():
            place, count = (column >= low) & (column <= high), high - low + 1
            if count == width:
                continue
            if count > 1 and (low == 1 or high == width):
                yield NamedRegion(f"the {'left' if low == 1 else 'right'} {count} columns", place, 6.0)
            elif low + high == width + 1:
                yield NamedRegion(f"the middle {count} columns" if count > 1 else "the middle column", place, 6.0)
            elif count == 1 or width <= _MAX_WIDTH_FOR_ALL_BANDS:
                yield NamedRegion(format_range("column", low, high), place, 2.0 if count == 1 else 1.0)

    def _generate_confinement_clauses(
        self, grounds: list[NamedRegion], bands: Iterable[NamedRegion]
    ) -> Iterator[ClauseSemantics]:
        for (name, band, weight), (where, ground, share) in product(bands, grounds):
            if (outside := ground & ~band).any() and self._is_goal_reachable(outside):
                text = f"keep to {name} {where}" if where else f"cross in {name}"
                yield ClauseSemantics(text, NEVER, outside, weight=weight * share, named_cells=ground & band)

    def _is_goal_reachable(self, excluded: CellMask) -> bool:
        return bool(self.regions.find_reachable_cells(self.verdict_cost - 1, excluded | ~self._dry)[self.goals].any())

    def _generate_avoidance_clauses(self, grounds: list[NamedRegion]) -> Iterator[ClauseSemantics]:
        for (name, band, weight), (where, ground, share) in product(self._iterate_column_bands(), grounds):
            place: CellMask = ground & band
            if place.any() and not (band[0] or band[-1]):
                yield ClauseSemantics(
                    f"keep off {name} {where}", NEVER, place, weight=weight * share, named_cells=place
                )
