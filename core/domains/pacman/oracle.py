"""The approximate oracle for Pac-Man boards that are too large to solve.

It forecasts each ghost's occupancy probabilities over a finite horizon, and computes each action's maximum survival
probability by backward induction. Among the actions that are nearly the safest, it approves those that lead to
reward: a scared ghost is worth twenty pellets, so capsules and chasing count as well as food.
"""

from typing import NamedTuple

import numpy as np

from core.domains.pacman.board import (
    PELLET_COUNT,
    PLAYER,
    POSES_PER_CELL,
    SCARED_TIMER,
    get_ghost_offset,
    get_ghost_pose,
    has_capsule,
    has_pellet,
)
from core.domains.pacman.dynamics import PacmanDynamics
from core.domains.pacman.features import CHASES_GHOST, CORNERED, EATS_PELLET, FEATURES, find_pellets
from core.domains.pacman.forecast import GhostForecast, count_nearby_cells, make_ghost_forecast
from core.grid.search import DEPTH, FIRST_ACTIONS, QUEUE, WORKSPACE_ROWS, add_source, clear_search, expand_layer
from core.jit import Floats, Ints, State

_HORIZON = 12
_MIN_SURVIVAL_RATIO = 0.995
"""An action is safe if its survival probability is at least this fraction of the maximum."""
_MAX_CAPSULE_DISTANCE = 4
"""No feature gives the direction of a capsule, so a learner would attribute a longer detour to avoiding food."""


class PacmanOracle(NamedTuple):
    """Implements `ApproximateOracle`. A nearby cell is one that Pac-Man can reach within the horizon."""

    dynamics: PacmanDynamics
    workspace: Ints
    """Shape (WORKSPACE_ROWS, cells): the search workspace, whose queue lists the nearby cells, nearest first."""
    queue_positions: Ints
    """Shape (cells,): each cell's index in that queue plus 1, or 0 if it is not nearby."""
    occupancy: Floats
    """Shape (horizon + 1, nearby cells): the expected number of dangerous ghosts, by time and queue index."""
    survival: Floats
    """The same shape: the maximum probability of surviving to the horizon, after entering the cell at that time."""
    is_safe_cell: Ints
    """Shape (nearby cells,): whether the cell holds a capsule or the last pellet, either of which ends the danger."""
    forecast: GhostForecast
    features: Floats
    """Shape (4, len(FEATURES))."""

    def find_good_actions(self, state: State) -> int:
        nearby_count = self.index_nearby_cells(state[PLAYER])
        safe_actions = self.find_safe_actions(state, nearby_count)
        capsule_actions = self.find_capsule_actions(state, nearby_count)
        for index in range(nearby_count):
            self.queue_positions[self.workspace[QUEUE, index]] = 0
        clear_search(self.workspace, nearby_count)
        self.features[:] = 0.0
        self.dynamics.write_features(state, self.features)
        # The features do not distinguish a small risk of being cornered from a large one, so neither is approved.
        safe_actions = safe_actions & ~self.get_feature_mask(CORNERED) or safe_actions
        eat_actions = safe_actions & self.get_feature_mask(EATS_PELLET)
        chase_actions = safe_actions & self.get_feature_mask(CHASES_GHOST)
        # An adjacent pellet has priority, since a learner that is taught always to chase is caught more often.
        best_actions = eat_actions & chase_actions or safe_actions & capsule_actions or eat_actions or chase_actions
        return int(best_actions or safe_actions & find_pellets(self.dynamics, state, 1)[0] or safe_actions)

    def get_feature_mask(self, feature: int) -> int:
        """Return the bit mask of the actions for which column `feature` of `features` is not zero."""
        action_mask = 0
        for action in range(4):
            action_mask |= int(self.features[action, feature] != 0.0) << action
        return action_mask

    def find_capsule_actions(self, state: State, nearby_count: int) -> int:
        """Return the first actions toward the nearest capsule in range, or 0 if no ghost is nearby or one is scared."""
        is_ghost_nearby = False
        for ghost in range(len(self.dynamics.ghost_start_cells)):
            if state[get_ghost_offset(ghost) + SCARED_TIMER]:
                return 0
            is_ghost_nearby |= self.queue_positions[state[get_ghost_offset(ghost)]] > 0
        max_distance, action_mask = _MAX_CAPSULE_DISTANCE, 0
        for index in range(nearby_count if is_ghost_nearby else 0):
            cell = self.workspace[QUEUE, index]
            distance = self.workspace[DEPTH, cell] - 1
            if distance <= max_distance and has_capsule(self.dynamics, state, cell):
                max_distance = distance
                action_mask |= self.workspace[FIRST_ACTIONS, cell]
        return int(action_mask)

    def find_safe_actions(self, state: State, nearby_count: int) -> int:
        """Return the bit mask of the actions in `state` whose survival probability is nearly the maximum."""
        player_cell = state[PLAYER]
        self.occupancy[:, :nearby_count] = 0.0
        for ghost in range(len(self.dynamics.ghost_start_cells)):
            self.add_ghost_occupancy(state, get_ghost_offset(ghost))
        self.compute_survival(state, nearby_count)
        max_survival, safe_actions = 0.0, 0
        for action in range(4):
            max_survival = max(max_survival, self.get_survival(1, self.dynamics.neighbours[player_cell, action]))
        for action in range(4):
            survival = self.get_survival(1, self.dynamics.neighbours[player_cell, action])
            safe_actions |= int(survival >= _MIN_SURVIVAL_RATIO * max_survival) << action
        return safe_actions

    def index_nearby_cells(self, player_cell: int) -> int:
        """Search to the horizon from `player_cell`, and fill in `queue_positions`. Return the nearby cell count."""
        head, tail = 0, add_source(self.workspace, 0, int(player_cell), 1)
        for _ in range(_HORIZON):
            if head < tail:
                head, tail = expand_layer(self.workspace, self.dynamics.neighbours, head, tail)
        for index in range(tail):
            self.queue_positions[self.workspace[QUEUE, index]] = index + 1
        return tail

    def add_ghost_occupancy(self, state: State, offset: int) -> None:
        """Add to `occupancy` the forecast of the ghost at `state[offset]`, from the time when it stops being scared."""
        forecast, scared_timer = self.forecast, int(state[offset + SCARED_TIMER])
        if scared_timer > _HORIZON:
            return
        forecast.predict_poses(self.dynamics.ghost_successors, get_ghost_pose(state, offset), scared_timer)
        for time in range(scared_timer, _HORIZON + 1):
            for entry in range(forecast.starts[time], forecast.starts[time + 1]):
                queue_position = self.queue_positions[forecast.poses[entry] // POSES_PER_CELL]
                if queue_position:
                    self.occupancy[time, queue_position - 1] += forecast.probabilities[entry]

    def compute_survival(self, state: State, nearby_count: int) -> None:
        """Fill in `survival` for the `nearby_count` queued cells of `state`, by backward induction on `occupancy`."""
        for index in range(nearby_count):
            cell = self.workspace[QUEUE, index]
            is_last_pellet = state[PELLET_COUNT] == 1 and has_pellet(self.dynamics, state, cell)
            self.is_safe_cell[index] = is_last_pellet or has_capsule(self.dynamics, state, cell)
        for time in range(_HORIZON, 0, -1):
            for index in range(nearby_count):
                cell = self.workspace[QUEUE, index]
                if self.workspace[DEPTH, cell] - 1 > time:
                    break
                future_survival = 1.0 if time == _HORIZON else 0.0
                for direction in range(4 if time < _HORIZON else 0):
                    next_cell = self.dynamics.neighbours[cell, direction]
                    future_survival = max(future_survival, self.get_survival(time + 1, next_cell))
                if self.is_safe_cell[index]:
                    self.survival[time, index] = 1.0
                else:
                    # A ghost catches Pac-Man by being on the cell either before or after its own move.
                    step_survival = max(1.0 - self.occupancy[time - 1, index] - self.occupancy[time, index], 0.0)
                    self.survival[time, index] = future_survival * step_survival

    def get_survival(self, time: int, cell: int) -> float:
        """Return the survival probability after entering `cell` at `time`, or -1 if `cell` is BLOCKED."""
        return float(self.survival[time, self.queue_positions[cell] - 1]) if cell >= 0 else -1.0


def make_pacman_oracle(dynamics: PacmanDynamics) -> PacmanOracle:
    """Return an oracle for `dynamics`, with its own work arrays."""
    cell_count, max_nearby_count = len(dynamics.neighbours), count_nearby_cells(_HORIZON)
    return PacmanOracle(
        dynamics=dynamics._replace(scratch=np.zeros_like(dynamics.scratch)),
        workspace=np.zeros((WORKSPACE_ROWS, cell_count), np.int64),
        queue_positions=np.zeros(cell_count, np.int64),
        occupancy=np.zeros((_HORIZON + 1, max_nearby_count)),
        survival=np.zeros((_HORIZON + 1, max_nearby_count)),
        is_safe_cell=np.zeros(max_nearby_count, np.int64),
        forecast=make_ghost_forecast(dynamics, _HORIZON),
        features=np.zeros((4, len(FEATURES))),
    )
