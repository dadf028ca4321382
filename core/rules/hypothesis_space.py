"""The vocabulary of a game that is played on a board."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from core.grid.geometry import BLOCKED, DIRECTIONS
from core.jit import Ints, State, kernel
from core.rules.clause import ANY, FIRST, LAST, NEVER, ClauseSemantics, assign_priors
from core.rules.planner import (
    ALL_LANES,
    LANE,
    MASK_COUNT,
    NO_RULE,
    WHOLE_RULE,
    HazardForecast,
    Lanes,
    RuleSearch,
    SearchGraph,
    count_workspace_rows,
)
from core.rules.regions import BoardRegions
from core.rules.vocabulary import (
    ACTION_BITS,
    ACTIVE_RULE_COUNT,
    ALLOWED_SHIFT,
    MAX_CLAUSES,
    NO_CLAUSE,
    RISKY_SHIFT,
    Clause,
)

# These keep a press quick on any board: the cells times the clauses, and times the moves of a way.
_MAX_CLAUSE_CELLS, _MAX_PATH_CELLS = 120_000, 300_000
_MAX_CLAUSE_COUNT = 800
_TWO_PASS_THRESHOLD = 20_000
_BATCH_WORD_COUNT = 20_000
_FORECAST_CACHE_BYTES = 8_000_000


class HazardForecaster(Protocol):
    def write_forecast(self, state: State, hazard_forecast: HazardForecast) -> None:
        """A kernel that fills in `hazard_forecast`."""


class BoardRuleEvaluator(NamedTuple):
    forecaster: HazardForecaster
    search: RuleSearch

    def write_verdicts(self, state: State, verdicts: Ints) -> None:
        _write_forecast(self.forecaster, state, self.search.hazard_forecast)
        best, allowed, daring = self.search.search_actions(NO_RULE)
        for wish in range(ACTIVE_RULE_COUNT):
            verdicts[wish] = _pack_verdict(
                best >> 8 * wish & LANE, allowed >> 8 * wish & LANE, daring >> 8 * wish & LANE
            )


@kernel
def _write_forecast(forecaster: HazardForecaster, state: State, hazard_forecast: HazardForecast) -> None:
    forecaster.write_forecast(state, hazard_forecast)
    hazard_forecast.destination_range[:] = hazard_forecast.destinations[0]
    for landing in hazard_forecast.destinations:
        hazard_forecast.destination_range[0], hazard_forecast.destination_range[1] = (
            min(hazard_forecast.destination_range[0], landing),
            max(hazard_forecast.destination_range[1], landing),
        )


@kernel
def _pack_verdict(best: Any, allowed: Any, risky: Any) -> Any:
    return best | allowed << ALLOWED_SHIFT | risky << RISKY_SHIFT


def build_search_graph(
    sources: Ints, kinds: Ints, short_lookahead: int, lookahead: int, horizon: int, has_traffic: bool = False
) -> SearchGraph:
    stride = int((np.abs(sources - np.arange(sources.shape[1])) * (kinds > 0)).max())
    return SearchGraph(
        sources, short_lookahead, lookahead, min(horizon, _MAX_PATH_CELLS // sources.shape[1]), stride, has_traffic
    )


def compute_entrances(regions: BoardRegions, kinds: Ints) -> tuple[Ints, Ints]:
    """For each direction and cell, the cell that a move that way comes from, and its kinds among that cell's."""
    sources = regions.neighbours[:, [1, 0, 3, 2]].T
    return np.ascontiguousarray(sources.clip(0)), (sources != BLOCKED) * kinds[sources, np.arange(4)[:, None]]


def generate_one_way_clauses(regions: BoardRegions) -> Iterator[ClauseSemantics]:
    for direction, word in enumerate(DIRECTIONS):
        yield ClauseSemantics(f"never go {word}", NEVER, kinds=1 << direction, weight=3.0)
    for direction, (name, place, weight) in regions.iterate_directed_lines():
        yield ClauseSemantics(
            f"never go {DIRECTIONS[direction]} along {name}",
            NEVER,
            place,
            kinds=1 << direction,
            weight=weight,
            named_cells=place,
        )


class HypothesisSpace(ABC):
    """A game says what its board's words mean, and surveys its states. The rest is the same for all."""

    plans_paths = True

    def __init__(
        self,
        regions: BoardRegions,
        graph: SearchGraph,
        entrance_kinds: Ints,
        action_count: int,
        forecast_length: int,
        typical_path_length: int,
    ) -> None:
        self.regions, self.graph, self.verdict_cost = regions, graph, len(regions.row)
        self._entrance_kinds, self._action_count, self._forecast_length = entrance_kinds, action_count, forecast_length
        self._typical_path_length = min(typical_path_length, graph.horizon)
        self._pack_rules_cached = lru_cache(maxsize=4)(self._pack_rules)
        self._forecasts: dict[bytes, HazardForecast] = {}

    @abstractmethod
    def generate_clause_families(self) -> Iterable[tuple[float, Iterable[ClauseSemantics]]]:
        """Each family of clauses, after its share of the prior."""

    @abstractmethod
    def make_forecaster(self) -> HazardForecaster:
        """With working space of its own."""

    @cached_property
    def semantics(self) -> list[ClauseSemantics]:
        return assign_priors(
            self.generate_clause_families(), min(_MAX_CLAUSE_CELLS // self.verdict_cost, _MAX_CLAUSE_COUNT)
        )

    @cached_property
    def clauses(self) -> list[Clause]:
        firsts: dict[bytes, int] = {}
        return [
            Clause(
                meaning.text,
                meaning.weight,
                firsts.setdefault(meaning.equivalence_key, number) if meaning.equivalence_key else number,
            )
            for number, meaning in enumerate(self.semantics)
        ]

    def get_clause_cells(self, clause: int) -> tuple[tuple[int, int], ...]:
        place = self.semantics[clause].named_cells
        return () if place is None else self.regions.get_board_cells(place)

    def make_evaluator(self) -> BoardRuleEvaluator:
        unaimed = self._build_lanes(self._build_tables([]), np.full((ACTIVE_RULE_COUNT, MAX_CLAUSES), NO_CLAUSE))
        lanes = Lanes(*(table.reshape(table.shape[: _RANKS[name]]) for name, table in unaimed._asdict().items()))
        return BoardRuleEvaluator(
            self.make_forecaster(), self._make_search(self.graph, lanes, self._allocate_forecast(), ())
        )

    def set_rules(self, evaluator: Any, rules: Ints) -> None:
        for table, aimed in zip(evaluator.search.lanes, self._build_lanes(self._tables, rules), strict=True):
            table[:] = aimed.reshape(table.shape)

    def compute_verdicts(self, states: State, rules: Ints) -> Ints:
        if len(rules) * self.verdict_cost < _TWO_PASS_THRESHOLD:
            return self._search_verdicts(states, rules, self.graph, NO_RULE)
        # Most wishes find their way soon. The long search is then for a few, and so is far narrower.
        verdicts = self._search_verdicts(
            states, rules, self.graph._replace(horizon=self._typical_path_length), WHOLE_RULE
        )
        if (lost := np.flatnonzero((verdicts & ACTION_BITS == 0).any(axis=0))).size:
            verdicts[:, lost] = self._search_verdicts(states, rules[lost], self.graph, NO_RULE)
        return verdicts

    def _search_verdicts(self, states: State, rules: Ints, graph: SearchGraph, last_stage: int) -> Ints:
        lanes = self._pack_rules_cached(rules.tobytes())
        numbers, verdicts = lanes.first.shape[-1], np.zeros((len(states), len(rules)), np.int64)
        at_once = max(_BATCH_WORD_COUNT // (numbers * self.verdict_cost), 1)
        for first in range(0, len(states), at_once):
            outlooks = [self._get_forecast(state) for state in states[first : first + at_once]]
            fields = (
                np.ascontiguousarray(np.moveaxis(np.array(field), 0, -1)) for field in zip(*outlooks, strict=True)
            )
            outlook = HazardForecast(*fields)
            outlook = outlook._replace(
                destination_range=(int(outlook.destination_range.min()), int(outlook.destination_range.max()))
            )
            found = np.zeros((3, len(outlooks), numbers), "<i8")
            found[0], found[1], found[2] = self._make_search(graph, lanes, outlook, found.shape[1:]).search_actions(
                last_stage
            )
            verdicts[first : first + at_once] = _pack_verdict(*found.view(np.uint8)[..., : len(rules)].astype(np.int64))
        return verdicts

    def _pack_rules(self, rule_bytes: bytes) -> Lanes:
        wishes = np.frombuffer(rule_bytes, np.int64).reshape(-1, MAX_CLAUSES)
        used = max(int((wishes != NO_CLAUSE).any(axis=0).sum()), 1)
        return self._build_lanes(self._tables, wishes[np.arange(len(wishes) + -len(wishes) % 8) % len(wishes), :used])

    def _make_search(
        self, graph: SearchGraph, lanes: Lanes, hazard_forecast: HazardForecast, cases: tuple[int, ...]
    ) -> RuleSearch:
        applies, work = (
            np.zeros((rows, self.verdict_cost, *cases), np.int64)
            for rows in (len(lanes.first), count_workspace_rows(self.graph))
        )
        return RuleSearch(graph, lanes, hazard_forecast, applies, work)

    def _allocate_forecast(self) -> HazardForecast:
        things, hazards = (
            np.zeros(self.verdict_cost, np.uint16),
            np.zeros((self._forecast_length, self.verdict_cost), np.uint8),
        )
        return HazardForecast(
            things, hazards, *(np.zeros(size, np.int64) for size in (1, 2, self._action_count, self._action_count))
        )

    def _get_forecast(self, state: State) -> HazardForecast:
        if (outlook := self._forecasts.get(key := state.tobytes())) is None:
            if len(self._forecasts) * (self._forecast_length + 1) * max(self.verdict_cost, 500) > _FORECAST_CACHE_BYTES:
                self._forecasts.clear()
            _write_forecast(self._forecaster, state, outlook := self._allocate_forecast())
            self._forecasts[key] = outlook
        return outlook

    @cached_property
    def _forecaster(self) -> HazardForecaster:
        return self.make_forecaster()

    @cached_property
    def _tables(self) -> dict[str, Any]:
        return self._build_tables(self.semantics)

    def _build_tables(self, semantics: list[ClauseSemantics]) -> dict[str, Any]:
        """What each clause applies to, with a row for each. NO_CLAUSE comes last."""
        nowhere, everywhere = np.zeros(self.verdict_cost, bool), np.ones(self.verdict_cost, bool)
        semantics = [*semantics, ClauseSemantics("", NEVER, nowhere)]
        order, things, kinds, hazards, when, unless = np.array([meaning.terms for meaning in semantics]).T
        places = np.stack(
            [everywhere if meaning.cell_mask is None else meaning.cell_mask for meaning in semantics], axis=1
        )
        circumstances, of_kind = np.arange(MASK_COUNT)[:, None], _compute_intersections(kinds) | (kinds == ANY)
        tables = {
            "in_place": places,
            "on_thing": np.stack(
                [_compute_intersections(things) | (things == ANY), _compute_intersections(things >> 8)]
            ),
            "in_circumstance": (circumstances & when == when) & (circumstances & unless == 0),
            "banning_kind": of_kind & (order == NEVER) & (hazards == 0),
            "guarding_kind": of_kind & (hazards > 0),
            "first": order == FIRST,
            "last": order == LAST,
            "fearing": _compute_intersections(hazards),
        }
        return {
            name: np.ascontiguousarray(np.moveaxis(table, -1, 0)) * np.uint8(LANE) for name, table in tables.items()
        }

    def _build_lanes(self, tables: dict[str, Any], rules: Ints) -> Lanes:
        def pack_table(table: Any) -> Ints:
            return np.ascontiguousarray(np.moveaxis(table.take(rules.T, 0), 1, -1)).view("<i8")

        def broadcast_lanes(applies: Any) -> Ints:
            return np.repeat(applies[..., None] * ALL_LANES, len(rules) // 8, -1)

        lanes = {name: pack_table(table) for name, table in tables.items()}
        banning, guarding = (lanes[name].take(self._entrance_kinds, 1) for name in ("banning_kind", "guarding_kind"))
        return Lanes(
            **lanes
            | {
                "in_place": lanes["in_place"][:, :, None],
                "banning_entrance": banning[:, :, :, None],
                "guarding_entrance": np.bitwise_or.reduce(guarding & lanes["in_place"][:, None])[:, :, None],
                "fearing": np.bitwise_or.reduce(lanes["fearing"]),
                "has_bit": broadcast_lanes(np.arange(3) > 0),
                "on_offer": broadcast_lanes(np.arange(MASK_COUNT) > 0),
                "entrances": broadcast_lanes(self._entrance_kinds > 0)[:, :, None],
            }
        )


# The dimensions of each table when it is for one number of lanes and one state.
_RANKS = dict.fromkeys(Lanes._fields, 1) | {
    "in_place": 2,
    "on_thing": 3,
    "guarding_kind": 2,
    "guarding_entrance": 2,
    "in_circumstance": 2,
    "banning_kind": 2,
    "banning_entrance": 3,
    "entrances": 2,
}


def _compute_intersections(masks: Ints) -> Any:
    """For each set, the masks that have a bit of it."""
    return np.arange(MASK_COUNT)[:, None] & masks > 0
