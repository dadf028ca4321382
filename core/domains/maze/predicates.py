"""What a person might want in a slippery maze."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from core.domains.game import LOST, PLAYING, WON
from core.domains.maze.dynamics import RESTART, MazeDynamics
from core.grid.geometry import BLOCKED
from core.jit import Ints, State
from core.jit.vectorize import vectorize_range
from core.rules.clause import FIRST, NEVER, STAYING, ClauseSemantics
from core.rules.hypothesis_space import HypothesisSpace, build_search_graph, compute_entrances, generate_one_way_clauses
from core.rules.planner import DEADLY, SAFE_CELL, TARGET_ITEM, HazardForecast
from core.rules.regions import BoardRegions, NamedRegion

_RISKING_A_SLIP, _RESTARTING = 32, 64


class MazeForecaster(NamedTuple):
    dynamics: MazeDynamics
    kinds: Ints
    """For each cell and action."""

    def write_forecast(self, state: State, hazard_forecast: HazardForecast) -> None:
        for cell in vectorize_range(len(self.kinds)):
            hazard_forecast.objects[cell] = (self.dynamics.cell_statuses[cell] == WON) * (TARGET_ITEM | SAFE_CELL)
            hazard_forecast.hazards[0, cell] = (self.dynamics.cell_statuses[cell] == LOST) * DEADLY
        for action in range(self.dynamics.action_count):
            hazard_forecast.destinations[action] = self.dynamics.get_destination(state[0], action)
            hazard_forecast.kinds[action] = self.kinds[state[0], action]


class MazeHypothesisSpace(HypothesisSpace):
    def __init__(self, dynamics: MazeDynamics, width: int) -> None:
        self.dynamics, cells = dynamics, np.arange(len(dynamics.neighbours))
        places = BoardRegions(cells, dynamics.neighbours, width)
        self.goals, self.pits = dynamics.cell_statuses == WON, dynamics.cell_statuses == LOST
        walled = dynamics.neighbours == BLOCKED
        self._pit_at = self.pits[dynamics.neighbours] & ~walled
        risky = np.stack(
            [
                self._pit_at[:, dynamics.get_slip_direction(a, 0)] | self._pit_at[:, dynamics.get_slip_direction(a, 1)]
                for a in range(4)
            ]
        )
        self._kinds = np.full((len(cells), RESTART + 1), _RESTARTING)
        self._kinds[:, :RESTART] = 1 << np.arange(4) | walled * STAYING | risky.T * _RISKING_A_SLIP
        sources, kinds = compute_entrances(places, self._kinds)
        kinds *= (dynamics.cell_statuses[sources] == PLAYING) & ~self.pits
        super().__init__(
            places, build_search_graph(sources, kinds, 1, 1, len(cells)), kinds, dynamics.action_count, 1, len(cells)
        )

    def make_forecaster(self) -> MazeForecaster:
        return MazeForecaster(self.dynamics, self._kinds)

    def generate_clause_families(self) -> Iterable[tuple[float, Iterable[ClauseSemantics]]]:
        places, paths = self.regions, ~(self.goals | self.pits)
        return [
            (0.2, self._generate_goal_clauses()),
            (0.12, self._generate_pit_clauses()),
            (0.06, self._generate_approach_clauses()),
            (0.1, generate_one_way_clauses(places)),
            (0.2, self._generate_avoidance_clauses(places.iterate_areas())),
            (0.1, self._generate_avoidance_clauses(places.iterate_sides())),
            (0.1, self._generate_avoidance_clauses(places.iterate_lines())),
            (0.05, self._generate_avoidance_clauses(places.iterate_corridors(paths))),
            (0.15, self._generate_avoidance_clauses(places.iterate_single_cells(paths))),
            (0.05, self._generate_avoidance_clauses(places.iterate_blocks((2, 3)) if self.verdict_cost <= 100 else ())),
        ]

    def _generate_goal_clauses(self) -> Iterator[ClauseSemantics]:
        for name, place, _ in self.regions.iterate_single_cells(self.goals) if self.goals.sum() > 1 else ():
            yield ClauseSemantics(f"take the goal at {name}", FIRST, place, TARGET_ITEM, named_cells=place)

    def _generate_approach_clauses(self) -> Iterator[ClauseSemantics]:
        for direction, side in enumerate(("below", "above", "the right", "the left")):
            if (self.regions.neighbours[self.goals, direction ^ 1] != BLOCKED).any():
                yield ClauseSemantics(f"reach the goal from {side}", NEVER, self.goals, kinds=0b1111 ^ 1 << direction)

    def _generate_pit_clauses(self) -> Iterator[ClauseSemantics]:
        if self.pits.any():
            yield ClauseSemantics("never step next to a pit", NEVER, self._pit_at.any(axis=1) & ~self.goals)
            yield ClauseSemantics("never risk slipping into a pit", NEVER, kinds=_RISKING_A_SLIP)

    def _generate_avoidance_clauses(self, named: Iterable[NamedRegion]) -> Iterator[ClauseSemantics]:
        places, ends = self.regions, self.goals | self.regions.make_mask([self.dynamics.start_cell])
        for name, place, weight in named:
            if (shunned := place & ~ends & ~self.pits).any():
                reached = places.find_reachable_cells(self.dynamics.start_cell, shunned | self.pits)
                if reached[self.goals].any():
                    gist = places.prune_dead_ends(reached, ends).tobytes()
                    yield ClauseSemantics(
                        f"keep off {name}", NEVER, shunned, weight=weight, named_cells=shunned, equivalence_key=gist
                    )
