"""Frogger's dynamics, after Griffith et al. (2013).

Actions: up, down, left, right and stay. A hop off the board leaves the frog where it is. Cars move one cell and wrap.
Rewards: -1 for a step, +500 for a goal, -500 for water or a car (ending on its cell, or swapping cells with it).
Start: a uniformly random column of the bottom row, and a uniformly random offset for each lane.
Termination: a goal, water or a car.

A state is the frog's row and column, and then each lane's offset: the columns by which its cars have shifted right.
"""

from typing import NamedTuple

from core.domains.game import LOST, PLAYING, WON
from core.domains.sampler import Sampler, sample_integer
from core.grid.geometry import DOWN, LEFT, RIGHT, UP
from core.jit import Floats, Ints, State

ROW, COLUMN, FIRST_LANE = 0, 1, 2
BANK, WATER, GOAL, ROAD, CAR = range(5)
STAY = 4
ALL_ACTIONS = 0b11111
STEP_REWARD = -1.0
WIN_REWARD = 500.0
LOSS_REWARD = -500.0
DISCOUNT = 0.99

FEATURES = (
    "hopping into a car's path",
    "hopping into water",
    "hopping forward",
    "hopping left",
    "hopping right",
    "staying put",
    "lining up with a goal",
    "taking a goal on the left",
    "taking a goal on the right",
)
_HIT, _DROWNED, _FORWARD, _LEFTWARD, _RIGHTWARD, _WAITING, _TOWARD_GOAL, _LEFT_GOAL, _RIGHT_GOAL = range(9)


class FroggerDynamics(NamedTuple):
    """Implements `Dynamics` on one Frogger board."""

    terrain: Ints
    """Shape (height, width): BANK, WATER, GOAL, ROAD or CAR, with every lane at offset 0."""
    lane_state_indices: Ints
    """Shape (height,): the index in a state of each row's offset, or 0 if the row is not a lane."""
    lane_velocities: Ints
    """Shape (height,): +1 if the row's cars move right, -1 if they move left, and 0 if it is not a lane."""
    goal_distances: Ints
    """Shape (height, width): the steps to the nearest goal, avoiding water but ignoring cars."""

    def write_start_state(self, state: State, sampler: Sampler) -> None:
        height, width = self.terrain.shape
        state[ROW] = height - 1
        for index in range(COLUMN, len(state)):
            state[index] = sample_integer(sampler, width)

    def get_legal_actions(self, state: State) -> int:
        return ALL_ACTIONS

    def apply_action(self, state: State, action: int, sampler: Sampler) -> tuple[float, int]:
        episode_status = self.predict_episode_status(state, state[ROW], state[COLUMN], action, 0)
        state[ROW], state[COLUMN] = self.get_destination(state[ROW], state[COLUMN], action)
        for row in range(len(self.lane_velocities)):
            if self.lane_state_indices[row]:
                index = self.lane_state_indices[row]
                state[index] = (state[index] + self.lane_velocities[row]) % self.terrain.shape[1]
        terminal_reward = WIN_REWARD if episode_status == WON else LOSS_REWARD if episode_status == LOST else 0.0
        return STEP_REWARD + terminal_reward, episode_status

    def get_destination(self, row: int, column: int, action: int) -> tuple[int, int]:
        """Return the cell that `action` leads to from (`row`, `column`), clamped to the board."""
        height, width = self.terrain.shape
        next_row = min(max(int(row) + (action == DOWN) - (action == UP), 0), height - 1)
        next_column = min(max(int(column) + (action == RIGHT) - (action == LEFT), 0), width - 1)
        return next_row, next_column

    def has_car(self, state: State, row: int, column: int, time: int) -> bool:
        """Return whether a car is on (`row`, `column`) at `time` steps after `state`."""
        offset = state[self.lane_state_indices[row]] + time * self.lane_velocities[row]
        return bool(self.terrain[row, (column - offset) % self.terrain.shape[1]] == CAR)

    def predict_episode_status(self, state: State, row: int, column: int, action: int, time: int) -> int:
        """Return the episode status after taking `action` from (`row`, `column`) at `time` steps after `state`."""
        next_row, next_column = self.get_destination(row, column, action)
        if self.terrain[next_row, next_column] == GOAL:
            return WON
        is_against_traffic = next_row == row and next_column == column - self.lane_velocities[row]
        if is_against_traffic and self.has_car(state, row, next_column, time):
            return LOST
        is_fatal = self.terrain[next_row, next_column] == WATER or self.has_car(state, next_row, next_column, time + 1)
        return LOST if is_fatal else PLAYING

    def compute_potential(self, state: State) -> float:
        """Return the value of the shortest path from `state` to a goal, as if there were no cars."""
        win_discount = DISCOUNT ** float(self.goal_distances[state[ROW], state[COLUMN]] - 1)
        return float(WIN_REWARD * win_discount + STEP_REWARD * (1.0 - win_discount * DISCOUNT) / (1.0 - DISCOUNT))

    def write_features(self, state: State, features: Floats) -> None:
        row, column = state[ROW], state[COLUMN]
        for action in range(STAY + 1):
            next_row, next_column = self.get_destination(row, column, action)
            episode_status = self.predict_episode_status(state, row, column, action, 0)
            is_water = self.terrain[next_row, next_column] == WATER
            features[action, _HIT] = episode_status == LOST and not is_water
            features[action, _DROWNED] = is_water
            if episode_status == LOST:
                continue  # A fatal action makes no progress, so its other features are 0.
            features[action, _FORWARD] = next_row < row
            features[action, _LEFTWARD] = next_column < column
            features[action, _RIGHTWARD] = next_column > column
            features[action, _WAITING] = next_row == row and next_column == column
            if next_row == row:
                progress = self.goal_distances[row, column] - self.goal_distances[row, next_column]
                features[action, _TOWARD_GOAL] = progress
            if episode_status == WON:
                features[action, _LEFT_GOAL if 2 * next_column < self.terrain.shape[1] else _RIGHT_GOAL] = 1.0
