"""Simulated teachers that follow rules, one class for each game.

They parse the layout and the state vector themselves, and share no search code with the agents that they test.
A cell is (row, column), counted from 0 at the top left. A graph is a dict in which `graph[node][action]` is
(next node, cost).
"""

import copy
import heapq
import math
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

UP, DOWN, LEFT, RIGHT, STAY = range(5)
_OFFSETS = {UP: (-1, 0), DOWN: (1, 0), LEFT: (0, -1), RIGHT: (0, 1), STAY: (0, 0)}

# Greater than the cost of any detour, but finite, so that actions are still ranked where every path violates a rule.
_VIOLATION_COST = 1000


class Step(NamedTuple):
    """One executed or hypothetical transition between cells."""

    cell: tuple
    action: int
    next_cell: tuple
    context: object
    """The rest of the state: a `PacmanState` in Pac-Man, the `Traffic` in Frogger, and None in a maze."""


class TeacherRule(NamedTuple):
    """A constraint or subgoal of a teacher that the game's reward does not express."""

    description: str
    is_violation: Callable = lambda step: False
    """Whether a `Step` violates the rule."""
    is_satisfied: Callable | None = None
    """Whether an episode's list of steps satisfies the rule. If None, it does when no step is a violation."""
    get_target_cells: Callable = lambda state: ()
    """Pac-Man only: the cells to reach before the pellets, in a `PacmanState`."""
    is_too_close: Callable = lambda cell, ghost_cell, distance: False
    """Pac-Man only: whether `cell` is too close to an unscared ghost, `distance` steps away on `ghost_cell`."""


class Teacher:
    """A teacher with any number of `rules` on the layout text `board`. `first & second` has the rules of both.

    A subclass implements `_compute_action_costs(state)` and `_make_step(state, action, next_state)`.
    """

    def __init__(self, board, *rules):
        self.board = board
        self.rules = rules
        self._lines = board.splitlines()
        self._cache = {}

    def get_approved_actions(self, state):
        """Return the set of minimum-cost actions in the state vector `state`."""
        costs = self._compute_action_costs([int(value) for value in state])
        min_cost = min(costs.values())
        return {action for action, cost in costs.items() if cost == min_cost}

    def is_compliant(self, transitions):
        """Return whether the `transitions` of a complete episode, won or not, satisfy every rule."""
        steps = [
            self._make_step(transition.state.tolist(), transition.action, transition.after.tolist())
            for transition in transitions
        ]
        return all(
            rule.is_satisfied(steps) if rule.is_satisfied else not any(map(rule.is_violation, steps))
            for rule in self.rules
        )

    def __and__(self, other):
        if self.board != other.board:
            raise ValueError(f"cannot combine teachers: board={self.board!r} differs from other.board={other.board!r}")
        combined = copy.copy(self)
        combined.rules = self.rules + other.rules
        combined._cache = {}
        return combined

    def _compute_step_cost(self, step):
        return 1 + _VIOLATION_COST * sum(rule.is_violation(step) for rule in self.rules)


def _get_neighbour(cell, action):
    return cell[0] + _OFFSETS[action][0], cell[1] + _OFFSETS[action][1]


def _index_symbols(lines):
    """Return the character of `lines` at each cell, in row-major order."""
    return {(row, column): symbol for row, line in enumerate(lines) for column, symbol in enumerate(line)}


def _find_cells(symbols, symbol):
    return [cell for cell in symbols if symbols[cell] == symbol]


def _compute_costs_to_go(graph, goals):
    """Return the minimum cost from each node of `graph` that can reach one of `goals` (Dijkstra, backwards)."""
    predecessors = defaultdict(list)
    for node, edges in graph.items():
        for next_node, cost in edges.values():
            predecessors[next_node].append((node, cost))
    costs_to_go = {}
    heap = sorted((0, goal) for goal in goals)
    while heap:
        path_cost, node = heapq.heappop(heap)
        if node not in costs_to_go:
            costs_to_go[node] = path_cost
            for predecessor, cost in predecessors[node]:
                if predecessor not in costs_to_go:
                    heapq.heappush(heap, (path_cost + cost, predecessor))
    return costs_to_go


def _compute_action_cost_table(graph, goals):
    """Return `table[node][action]`: the minimum cost to one of `goals` by a path that starts with that edge."""
    costs_to_go = _compute_costs_to_go(graph, goals)
    return {node: _add_costs_to_go(edges, costs_to_go) for node, edges in graph.items()}


def _add_costs_to_go(edges, costs_to_go):
    return {action: cost + costs_to_go.get(next_node, math.inf) for action, (next_node, cost) in edges.items()}


class Ghost(NamedTuple):
    """One ghost of a `PacmanState`."""

    cell: tuple
    heading: int
    scared_step_count: int
    """The number of steps for which it remains scared."""


class PacmanState(NamedTuple):
    """A decoded Pac-Man state vector. `player` is a cell, and `pellets` and `capsules` are the uneaten cells."""

    player: tuple
    pellets: frozenset
    capsules: frozenset
    ghosts: tuple
    distances: dict
    """`distances[a][b]` is the length of the shortest path between cells `a` and `b`."""

    def get_nearest_ghost_distance(self, cell):
        """Return the number of steps from `cell` to the nearest ghost, scared or not."""
        return min(self.distances[cell][ghost.cell] for ghost in self.ghosts)


class PacmanTeacher(Teacher):
    """Approves, of the actions with minimum risk over `horizon` steps, those on a cheapest path to a target cell."""

    # In units of the probability of being caught, so the teacher violates a rule to avoid a greater risk.
    _VIOLATION_RISK = 0.6
    _RISK_DISCOUNT = 0.9
    _BITS_PER_WORD = 30

    def __init__(self, board, *rules, horizon=4):
        super().__init__(board, *rules)
        self.horizon = horizon
        symbols = {cell: symbol for cell, symbol in _index_symbols(self._lines).items() if symbol != "%"}
        self._pellets = _find_cells(symbols, ".")
        self._capsules = _find_cells(symbols, "o")
        self._ghost_count = len(_find_cells(symbols, "G"))
        self._neighbours = {
            cell: {action: neighbour for action in range(4) if (neighbour := _get_neighbour(cell, action)) in symbols}
            for cell in symbols
        }
        graph = {
            cell: {action: (neighbour, 1) for action, neighbour in neighbours.items()}
            for cell, neighbours in self._neighbours.items()
        }
        self._distances = {cell: _compute_costs_to_go(graph, [cell]) for cell in symbols}

    def __and__(self, other):
        combined = super().__and__(other)
        combined.horizon = max(self.horizon, other.horizon)
        return combined

    def _decode_state(self, state):
        """Return the `PacmanState` of the vector `state`.

        Entry 0 is the player's flat cell index. From entry 2, each ghost has three: cell, heading and scared steps.
        The remaining words are a bit set of the uneaten pellets and then the capsules, each in row-major order.
        """
        width = len(self._lines[0])
        food_start = 2 + 3 * self._ghost_count
        food_mask = sum(word << self._BITS_PER_WORD * index for index, word in enumerate(state[food_start:]))
        food = frozenset(cell for index, cell in enumerate(self._pellets + self._capsules) if food_mask >> index & 1)
        ghosts = tuple(
            Ghost(divmod(state[index], width), *state[index + 1 : index + 3]) for index in range(2, food_start, 3)
        )
        capsules = food.intersection(self._capsules)
        return PacmanState(divmod(state[0], width), food - capsules, capsules, ghosts, self._distances)

    def _make_step(self, state, action, next_state):
        context = self._decode_state(state)
        return Step(context.player, action, self._neighbours[context.player][action], context)

    def _compute_action_costs(self, state):
        context = self._decode_state(state)
        graph = {
            cell: {
                action: (next_cell, self._compute_step_cost(Step(cell, action, next_cell, context)))
                for action, next_cell in neighbours.items()
            }
            for cell, neighbours in self._neighbours.items()
        }
        targets = [cell for rule in self.rules for cell in rule.get_target_cells(context)]
        path_costs = _add_costs_to_go(graph[context.player], _compute_costs_to_go(graph, targets or context.pellets))
        risks = self._compute_action_risks(context, graph)
        # Without rounding to tenths, a negligible risk would prevent it from ever approaching a pellet.
        return {action: (round(risks[action], 1), path_costs[action]) for action in path_costs}

    def _compute_action_risks(self, context, graph):
        """Return, for each action, the discounted risk of the safest path of `horizon` steps that starts with it."""
        occupancy = self._forecast_ghost_occupancy(context)
        cell_risks = {}

        def compute_edge_risk(cell, cost, depth):
            violation_risk = self._VIOLATION_RISK * (cost > _VIOLATION_COST)
            if context.pellets == {cell}:
                return violation_risk  # The last pellet wins even with a ghost on it.
            if (cell, depth) not in cell_risks:
                # The player moves first, so it can collide with a ghost on the ghost's current or next cell.
                risk = occupancy[depth][cell] + occupancy[depth + 1][cell]
                risk += self._compute_proximity_risk(cell, occupancy[depth + 1])
                if depth + 1 < self.horizon:
                    next_risk = min(compute_edge_risk(*edge, depth + 1) for edge in graph[cell].values())
                    risk += self._RISK_DISCOUNT * next_risk
                cell_risks[cell, depth] = risk
            return violation_risk + cell_risks[cell, depth]

        return {action: compute_edge_risk(*edge, 0) for action, edge in graph[context.player].items()}

    def _compute_proximity_risk(self, cell, ghost_probabilities):
        if cell not in self._cache:
            self._cache[cell] = [
                ghost_cell
                for ghost_cell, distance in self._distances[cell].items()
                if any(rule.is_too_close(cell, ghost_cell, distance) for rule in self.rules)
            ]
        return self._VIOLATION_RISK * sum(ghost_probabilities.get(ghost_cell, 0) for ghost_cell in self._cache[cell])

    def _forecast_ghost_occupancy(self, context):
        """Return `occupancy[depth][cell]`, the expected number of unscared ghosts there, for depths 0 to `horizon`."""
        occupancy = [defaultdict(float) for _ in range(self.horizon + 1)]
        for ghost in context.ghosts:
            pose_probabilities = {(ghost.cell, ghost.heading): 1.0}
            for depth, cell_occupancy in enumerate(occupancy):
                scared_step_count = max(ghost.scared_step_count - depth, 0)
                if not scared_step_count:
                    for (cell, _), probability in pose_probabilities.items():
                        cell_occupancy[cell] += probability
                if scared_step_count % 2 == 0:  # A scared ghost moves only on every second step.
                    pose_probabilities = self._propagate_poses(pose_probabilities)
        return occupancy

    def _propagate_poses(self, pose_probabilities):
        """Advance a distribution over (cell, heading) by one random step, which reverses only in a dead end."""
        next_probabilities = defaultdict(float)
        for (cell, heading), probability in pose_probabilities.items():
            neighbours = self._neighbours[cell]
            actions = [action for action in neighbours if action != heading ^ 1] or list(neighbours)
            for action in actions:
                next_probabilities[neighbours[action], action] += probability / len(actions)
        return next_probabilities


def make_eat_first_rule(description, has_priority):
    """Return the Pac-Man rule that pellets for which `has_priority(row, column)` holds are eaten before any other."""

    def get_target_cells(state):
        return [cell for cell in state.pellets if has_priority(*cell)]

    def is_violation(step):
        is_other_pellet = step.next_cell in step.context.pellets and not has_priority(*step.next_cell)
        return is_other_pellet and bool(get_target_cells(step.context))

    return TeacherRule(description, is_violation, get_target_cells=get_target_cells)


def make_keep_away_rule(description, is_too_close):
    """Return the Pac-Man rule that no step starts where `is_too_close` (see `TeacherRule`) holds for some ghost."""

    def has_close_ghost(state):
        distances = state.distances[state.player]
        unscared_cells = (ghost.cell for ghost in state.ghosts if not ghost.scared_step_count)
        return any(is_too_close(state.player, cell, distances[cell]) for cell in unscared_cells)

    def is_satisfied(steps):
        return not any(has_close_ghost(step.context) for step in steps)

    return TeacherRule(description, is_satisfied=is_satisfied, is_too_close=is_too_close)


class Traffic(NamedTuple):
    """The cells of Frogger's cars before and after one step."""

    lane_directions: dict
    """For each row that is a lane, 1 if its cars move right and -1 if left."""
    car_cells: frozenset
    next_car_cells: frozenset
    width: int

    def get_gap(self, cell, side):
        """Return the distance after the step from `cell` to the nearest car upstream (`side` -1) or downstream (1).

        It is infinite outside the lanes.
        """
        row, column = cell
        if row in self.lane_directions:
            for distance in range(self.width):
                if (row, (column + side * self.lane_directions[row] * distance) % self.width) in self.next_car_cells:
                    return distance
        return math.inf


class FroggerTeacher(Teacher):
    """Approves the actions that start a shortest crossing allowed by its rules.

    A state vector is the frog's row and column, and then each lane's offset from the layout.
    """

    _MAX_CACHED_PLANS = 64

    def __init__(self, board, *rules):
        super().__init__(board, *rules)
        self._width = len(self._lines[0])
        self._lane_directions = {
            row: -1 if "<" in line else 1 for row, line in enumerate(self._lines) if line[0] in "-<>"
        }
        self._car_columns = {
            row: [column for column, symbol in enumerate(self._lines[row]) if symbol != "-"] or [0]
            for row in self._lane_directions
        }
        self._symbols = _index_symbols(self._lines)

    def _advance_offsets(self, offsets, step_count):
        lanes = zip(offsets, self._lane_directions.values(), strict=True)
        return tuple((offset + step_count * direction) % self._width for offset, direction in lanes)

    def _build_traffic(self, offsets):
        def locate_cars(step_count):
            lanes = zip(self._lane_directions, self._advance_offsets(offsets, step_count), strict=True)
            return frozenset(
                (row, (column + offset) % self._width) for row, offset in lanes for column in self._car_columns[row]
            )

        return Traffic(self._lane_directions, locate_cars(0), locate_cars(1), self._width)

    def _make_step(self, state, action, next_state):
        return Step(tuple(state[:2]), action, tuple(next_state[:2]), self._build_traffic(state[2:]))

    def _compute_action_costs(self, state):
        # Traffic has a period of `width` steps, so one plan over (cell, phase) covers a whole episode.
        # Phase 0 is the lexicographically smallest offsets of the cycle.
        offsets, steps_to_phase_zero = min(
            (self._advance_offsets(state[2:], step_count), step_count) for step_count in range(self._width)
        )
        if offsets not in self._cache:
            if len(self._cache) >= self._MAX_CACHED_PLANS:
                self._cache.clear()
            self._cache[offsets] = self._compute_plan(offsets)
        costs = self._cache[offsets].get((tuple(state[:2]), -steps_to_phase_zero % self._width))
        return costs or dict.fromkeys(_OFFSETS, math.inf)  # If every action is fatal, they all tie.

    def _compute_plan(self, offsets):
        graph, goals = {}, []
        for phase in range(self._width):
            traffic = self._build_traffic(self._advance_offsets(offsets, phase))
            next_phase = (phase + 1) % self._width
            for cell, symbol in self._symbols.items():
                if symbol == "G":
                    goals.append((cell, phase))
                elif symbol != "W" and cell not in traffic.car_cells:
                    graph[cell, phase] = {
                        step.action: ((step.next_cell, next_phase), self._compute_step_cost(step))
                        for step in self._iterate_safe_steps(cell, traffic)
                    }
        return _compute_action_cost_table(graph, goals)

    def _iterate_safe_steps(self, cell, traffic):
        for action in _OFFSETS:
            next_cell = _get_neighbour(cell, action)
            if next_cell not in self._symbols:
                next_cell = cell
            upstream_cell = cell[0], cell[1] - self._lane_directions.get(next_cell[0], 0)
            is_head_on = next_cell in traffic.car_cells and next_cell == upstream_cell
            if not (is_head_on or next_cell in traffic.next_car_cells or self._symbols[next_cell] == "W"):
                yield Step(cell, action, next_cell, traffic)


class MazeTeacher(Teacher):
    """Approves the actions on a shortest pit-free path allowed by its rules. It plans with deterministic dynamics."""

    def __init__(self, board, *rules):
        super().__init__(board, *rules)
        self._width = len(self._lines[0]) // 2
        self._symbols = _index_symbols(line[1::2] for line in self._lines[1::2])

    def _make_step(self, state, action, next_state):
        """`action` is the selected action, and `next_cell` is the actual result, which may be a slip."""
        return Step(divmod(state[0], self._width), action, divmod(next_state[0], self._width), None)

    def _compute_action_costs(self, state):
        if not self._cache:
            graph = {cell: self._build_edges(cell) for cell, symbol in self._symbols.items() if symbol in ".S"}
            self._cache = _compute_action_cost_table(graph, _find_cells(self._symbols, "G"))
        return self._cache[divmod(state[0], self._width)]

    def _build_edges(self, cell):
        edges = {}
        for action in range(4):
            next_cell = _get_neighbour(cell, action)
            if self._lines[cell[0] + next_cell[0] + 1][cell[1] + next_cell[1] + 1] != " ":  # A wall separates them.
                next_cell = cell
            edges[action] = next_cell, self._compute_step_cost(Step(cell, action, next_cell, None))
        return edges
