"""The dynamics of the slippery mazes of Asmuth, Littman and Zinkov (2008).

Actions: up, down, left, right, and in some mazes a restart. The player moves in the intended direction with
probability 0.8 and to each side with probability 0.1; a wall leaves it where it is.
Rewards: the step reward, or else the reward of a goal or a pit, either of which is terminal. There is no discount.

A state is the player's cell index.
"""

from typing import NamedTuple

from core.domains.game import LOST, WON
from core.domains.sampler import Sampler, sample_bernoulli, sample_integer
from core.grid.geometry import BLOCKED
from core.jit import Floats, Ints, State

RESTART = 4
_NO_SLIP_PROBABILITY = 0.8
PIT_REWARD = -1.0
FEATURES = ("heading for the goal", "walking into a pit", "risking a slip into a pit", "walking into a wall")
_TOWARD_GOAL, _INTO_PIT, _BESIDE_PIT, _INTO_WALL = range(4)


class MazeDynamics(NamedTuple):
    """Implements `Dynamics` on one maze."""

    neighbours: Ints
    """Shape (cells, 4): the adjacent cell in each direction, or BLOCKED."""
    cell_statuses: Ints
    """Shape (cells,): the episode status on entering each cell. A goal is WON, and a pit is LOST."""
    goal_distances: Ints
    """Shape (cells,): the steps to the nearest goal without slipping."""
    potentials: Floats
    """Shape (cells,): Φ."""
    start_cell: int
    action_count: int
    goal_reward: float
    step_reward: float

    def write_start_state(self, state: State, sampler: Sampler) -> None:
        state[0] = self.start_cell

    def get_legal_actions(self, state: State) -> int:
        return (1 << self.action_count) - 1

    def apply_action(self, state: State, action: int, sampler: Sampler) -> tuple[float, int]:
        if action != RESTART and not sample_bernoulli(sampler, _NO_SLIP_PROBABILITY):
            action = self.get_slip_direction(action, sample_integer(sampler, 2))
        state[0] = self.get_destination(state[0], action)
        status = int(self.cell_statuses[state[0]])
        reward = self.goal_reward if status == WON else PIT_REWARD if status == LOST else self.step_reward
        return reward, status

    def get_slip_direction(self, action: int, side: int) -> int:
        """Return one of the two directions that are perpendicular to `action`, selected by `side` (0 or 1)."""
        return (2 if action < 2 else 0) + side

    def get_destination(self, cell: int, action: int) -> int:
        """Return the cell that `action` leads to from `cell` without slipping."""
        if action == RESTART:
            return self.start_cell
        return int(cell if self.neighbours[cell, action] == BLOCKED else self.neighbours[cell, action])

    def compute_potential(self, state: State) -> float:
        return float(self.potentials[state[0]])

    def write_features(self, state: State, features: Floats) -> None:
        cell = int(state[0])
        for action in range(self.action_count):
            next_cell = self.get_destination(cell, action)
            if self.cell_statuses[next_cell] == LOST:
                features[action, _INTO_PIT] = 1.0
            else:
                progress = self.goal_distances[cell] - self.goal_distances[next_cell]
                features[action, _TOWARD_GOAL] = min(max(progress, -1), 1)
            features[action, _INTO_WALL] = next_cell == cell
            for side in range(0 if action == RESTART else 2):
                slip_cell = self.get_destination(cell, self.get_slip_direction(action, side))
                features[action, _BESIDE_PIT] += self.cell_statuses[slip_cell] == LOST
