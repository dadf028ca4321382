"""Finds the moves that serve a wish, by flooding the board from the player's cell.

Many wishes are searched at once, each in a lane: one byte of a number. A lane's low bits say which first
moves can have led to a cell. These are wide kernels (see `core.jit.vectorize`). While the agent plays they search
eight lanes for one state; to weigh labels, the same code gets arrays with a further dimension for states
and another for lanes.
"""

from typing import Any, NamedTuple

from core.jit import Ints, kernel
from core.jit.vectorize import (
    gather_values,
    has_any_bit,
    make_case_index,
    reduce_or,
    vectorize_interval,
    vectorize_range,
)

LANE = 0b11111
_ONES = 0x0101010101010101
ALL_LANES = LANE * _ONES

# Every game's things begin with these two. Eating every prize wins, and on a refuge nothing can hurt.
TARGET_ITEM, SAFE_CELL = 1, 2
# And its hazards with these. The second kills only what comes in by a cell's first entrance.
DEADLY, HEAD_ON = 1, 2
MASK_COUNT = 256
"""Hazards, circumstances and kinds of move come in sets that are bit masks below this. Things take two bytes."""

_FRONTIER, _NEXT, _VISITED, _TARGET, _DEFERRED, _OPEN = range(6)
# Where a wish has no way, it first lets the player pass over what is kept for later, then drops its order.
# Its bans go only when they leave no move.
WHOLE_RULE, _ALLOW_DEFERRED, _BANS_ONLY, NO_RULE = range(4)


class SearchGraph(NamedTuple):
    """A board as a graph. Here a cell is one that can be entered, counted in reading order."""

    sources: Ints
    """For each entrance and cell, the cell that it leads from."""
    short_lookahead: int
    lookahead: int
    """For how many moves a move must be survivable: to a careless eye, and to the search."""
    horizon: int
    """The longest way that is found."""
    stride: int
    """The most that a move changes a cell's number by."""
    has_traffic: bool
    """Whether hazards repeat for ever, so that a whole way can be planned around them."""


class HazardForecast(NamedTuple):
    """One state, as a game's surveyor reports it."""

    objects: Any
    hazards: Any
    """For each move ahead and cell, what would meet the player there."""
    circumstances: Any
    destination_range: Any
    """The least and greatest of the landings."""
    destinations: Any
    kinds: Any
    """For each action, its cell and its kinds of move; no kinds if it is not on offer."""


class Lanes(NamedTuple):
    """Wishes as tables, whose entries are the lanes that something applies to. Most have a row a clause."""

    in_place: Any
    on_thing: Any
    in_circumstance: Any
    banning_kind: Any
    banning_entrance: Any
    first: Any
    last: Any
    guarding_kind: Any
    guarding_entrance: Any
    """Moves that are banned only when they meet a hazard that the wish is `fearing`."""
    fearing: Any
    has_bit: Any
    on_offer: Any
    entrances: Any
    """The same for all wishes: by whether a number is not 0, by kinds of move, and by entrance and cell."""


class RuleSearch(NamedTuple):
    graph: SearchGraph
    lanes: Lanes
    hazard_forecast: HazardForecast
    applies: Any
    """For each clause and cell, the lanes whose clause speaks of that cell now."""
    workspace: Any

    def search_actions(self, last_stage: int) -> tuple[Any, Any, Any]:
        """Each lane's best moves, its allowed ones, and those that only seem safe at a glance.

        A wish that cannot be kept whole gives way by stages.
        """
        lanes, outlook = self.lanes, self.hazard_forecast
        ordered = saving = best = allowed = daring = lanes.first[0] & 0
        for clause in range(len(self.applies)):
            now = gather_values(lanes.in_circumstance[clause], outlook.circumstances[0])
            ordered, saving = ordered | lanes.first[clause] | lanes.last[clause], saving | lanes.last[clause]
            for cell in vectorize_range(len(outlook.objects)):
                things = outlook.objects[cell]
                on_thing = gather_values(lanes.on_thing[clause, 0], things & MASK_COUNT - 1)
                on_thing = on_thing | gather_values(lanes.on_thing[clause, 1], things >> 8)
                self.applies[clause, cell] = lanes.in_place[clause, cell] & on_thing & now
        waiting = best | ALL_LANES
        for stage in range(last_stage + 1):
            if has_any_bit(waiting):
                self.mark_targets(stage)
                safest, at_a_glance = self.find_safest_actions(stage, waiting)
                best = best | self.find_shortest_path_actions(stage, safest)
                allowed, daring = allowed & ~waiting | safest, daring & ~waiting | at_a_glance & ~safest
            lost = ALL_LANES & ~fill_lanes(best)
            waiting = lost & (
                saving if stage == WHOLE_RULE else ordered if stage == _ALLOW_DEFERRED else ~fill_lanes(allowed)
            )
        return best, allowed, daring

    def mark_targets(self, stage: int) -> None:
        """Mark the targets, what is kept for later, and the entrances that are open."""
        lanes, things, work = self.lanes, self.hazard_forecast.objects, self.workspace
        has_first = has_sooner = lanes.first[0] & 0
        for cell in vectorize_range(len(things)):
            first = last = lanes.first[0] & 0
            for clause in range(len(self.applies) if stage < _BANS_ONLY else 0):
                first = first | self.applies[clause, cell] & lanes.first[clause]
                last = last | self.applies[clause, cell] & lanes.last[clause]
            work[_TARGET, cell], work[_DEFERRED, cell] = first, last
            has_first = has_first | reduce_or(work[_TARGET, cell])
            has_sooner = has_sooner | reduce_or(self.select_lanes(TARGET_ITEM, things[cell]) & ~work[_DEFERRED, cell])
        for cell in vectorize_range(len(things)):
            later = work[_DEFERRED, cell] & has_sooner
            work[_TARGET, cell] |= self.select_lanes(TARGET_ITEM, things[cell]) & ~has_first & ~later
            work[_DEFERRED, cell] = later if stage == WHOLE_RULE else later & 0
            for entrance in range(len(self.graph.sources)):
                shut = work[_DEFERRED, cell]
                for clause in range(len(self.applies) if stage != NO_RULE else 0):
                    shut = shut | self.applies[clause, cell] & lanes.banning_entrance[clause, entrance, cell]
                work[_OPEN + entrance, cell] = lanes.entrances[entrance, cell] & ~shut

    def start_frontier(self, stage: int, actions: Any) -> None:
        """Begin a flood with those of these first moves that the wish permits."""
        lanes, outlook, front = self.lanes, self.hazard_forecast, self.workspace[_FRONTIER]
        front[:] = 0
        for action in range(len(outlook.destinations)):
            landing, kinds = make_case_index(outlook.destinations[action]), outlook.kinds[action]
            hazards = outlook.hazards[0][landing]
            shut, feared = (
                self.workspace[_DEFERRED][landing] | self.select_lanes(DEADLY, hazards),
                gather_values(lanes.fearing, hazards),
            )
            for clause in range(len(self.applies) if stage != NO_RULE else 0):
                banned = (
                    gather_values(lanes.banning_kind[clause], kinds)
                    | gather_values(lanes.guarding_kind[clause], kinds) & feared
                )
                shut = shut | self.applies[clause][landing] & banned
            front[landing] |= actions & _ONES << action & gather_values(lanes.on_offer, kinds) & ~shut

    def get_reachable_range(self, time: int) -> Any:
        further, around = time * self.graph.stride, self.hazard_forecast.destination_range
        return vectorize_interval(
            max(around[0] - further, 0), min(around[1] + further + 1, len(self.hazard_forecast.objects))
        )

    def select_lanes(self, bit: int, masks: Any) -> Any:
        """All lanes if a set has this bit, which is 1 or 2."""
        return gather_values(self.lanes.has_bit, masks & bit)

    def expand_frontier(self, stage: int, time: int, avoids_hazards: bool) -> None:
        """Flood one move further, into the row _NEXT."""
        lanes, sources, work = self.lanes, self.graph.sources, self.workspace
        front, hazards = work[_FRONTIER], self.hazard_forecast.hazards[time % len(self.hazard_forecast.hazards)]
        fearful = avoids_hazards and stage != NO_RULE and has_any_bit(lanes.fearing[MASK_COUNT - 1])
        for cell in self.get_reachable_range(time):
            arriving = feared = gather_values(lanes.fearing, hazards[cell]) if fearful else work[_NEXT, cell]
            for entrance in range(len(sources)):
                entering = gather_values(front, sources[entrance, cell]) & work[_OPEN + entrance, cell]
                if fearful:
                    entering &= ~(feared & lanes.guarding_entrance[entrance, cell])
                if entrance:
                    arriving |= entering
                else:
                    arriving = (
                        entering & ~self.select_lanes(HEAD_ON, hazards[cell]) if self.graph.has_traffic else entering
                    )
            work[_NEXT, cell] = arriving & ~self.select_lanes(DEADLY, hazards[cell]) if avoids_hazards else arriving

    def find_safest_actions(self, stage: int, pending: Any) -> tuple[Any, Any]:
        """The permitted first moves after which the player can last longest, whatever the hazards do."""
        work, things = self.workspace, self.hazard_forecast.objects
        self.start_frontier(stage, pending)
        safest = at_a_glance = sheltered = pending & 0
        for time in range(self.graph.lookahead):
            if time:
                self.expand_frontier(stage, time, True)
            alive = sheltered
            for cell in self.get_reachable_range(time):
                work[_FRONTIER, cell] = front = work[_NEXT if time else _FRONTIER, cell]
                alive = alive | reduce_or(front)
                sheltered = sheltered | reduce_or(front & self.select_lanes(SAFE_CELL, things[cell]))
            safest = alive | safest & ~fill_lanes(alive)
            if time < self.graph.short_lookahead:
                at_a_glance = safest
        return safest, at_a_glance

    def find_shortest_path_actions(self, stage: int, actions: Any) -> Any:
        """Those of these first moves that begin a shortest way to a target."""
        work, traffic = self.workspace, self.graph.has_traffic
        self.start_frontier(stage, actions)
        best = actions & 0
        work[_VISITED] = 0
        for time in range(self.graph.horizon):
            if time:
                self.expand_frontier(stage, time, traffic)
            arrived, searching, alive = actions & 0, ~fill_lanes(best), False
            for cell in self.get_reachable_range(time):
                front = work[_NEXT if time else _FRONTIER, cell] & searching
                if not traffic:
                    front &= ~work[_VISITED, cell]
                    work[_VISITED, cell] |= front
                work[_FRONTIER, cell] = front
                arrived = arrived | reduce_or(front & work[_TARGET, cell])
                alive |= has_any_bit(front)
            best = best | arrived
            if not (alive and has_any_bit(actions & ~fill_lanes(best))):
                break
        return best


@kernel
def fill_lanes(lanes: Any) -> Any:
    """The whole of each lane that has any bit set."""
    return ((lanes + ALL_LANES) >> 5 & _ONES) * LANE


def count_workspace_rows(graph: SearchGraph) -> int:
    return _OPEN + len(graph.sources)
