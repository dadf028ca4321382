"""Pac-Man's dynamics, after Griffith et al. (2013) and the Berkeley game that they used.

Actions: up, down, left and right, where there is no wall. Pac-Man moves, and then each ghost moves at random.
Rewards: -1 for a step, +10 for a pellet, +500 more for the last, +200 for a scared ghost, -500 for being caught.
Termination: the last pellet is eaten (which takes precedence over a collision in that step), or Pac-Man is caught.
"""

from core.domains.game import LOST, PLAYING, WON
from core.domains.pacman.board import (
    BITS_PER_WORD,
    HEADING,
    NO_HEADING,
    NO_ITEM,
    PELLET_COUNT,
    PLAYER,
    SCARED_TIMER,
    Board,
    find_uneaten_item,
    get_ghost_directions,
    get_ghost_offset,
    get_item_word_index,
    is_ghost_paused,
)
from core.domains.pacman.features import find_pellets, write_action_features
from core.domains.sampler import Sampler, sample_integer
from core.jit import Floats, State, count_actions, get_nth_action

STEP_REWARD = -1.0
PELLET_REWARD = 10.0
WIN_REWARD = 500.0
LOSS_REWARD = -500.0
GHOST_REWARD = 200.0
SCARED_DURATION = 40
DISCOUNT = 0.99


class PacmanDynamics(Board):
    """Implements `Dynamics` on a board. `core.domains.pacman.board` gives the layout of a state."""

    def write_start_state(self, state: State, sampler: Sampler) -> None:
        state[:] = 0
        state[PLAYER] = self.start_cell
        state[PELLET_COUNT] = self.pellet_count
        for ghost in range(len(self.ghost_start_cells)):
            self.respawn_ghost(state, ghost)
        for item in range(self.item_count):
            state[get_item_word_index(self, item)] |= 1 << item % BITS_PER_WORD

    def get_legal_actions(self, state: State) -> int:
        return int(self.exits[state[PLAYER]])

    def apply_action(self, state: State, action: int, sampler: Sampler) -> tuple[float, int]:
        state[PLAYER] = self.neighbours[state[PLAYER], action]
        reward = STEP_REWARD + self.consume_item(state)
        if state[PELLET_COUNT] == 0:
            return reward + WIN_REWARD, WON
        for is_ghost_phase in range(2):  # Collisions are checked after Pac-Man's move, and after each ghost's.
            for ghost in range(len(self.ghost_start_cells)):
                if is_ghost_phase:
                    self.move_ghost(state, get_ghost_offset(ghost), sampler)
                if state[get_ghost_offset(ghost)] == state[PLAYER]:
                    if state[get_ghost_offset(ghost) + SCARED_TIMER] == 0:
                        return reward + LOSS_REWARD, LOST
                    reward += GHOST_REWARD
                    self.respawn_ghost(state, ghost)
        return reward, PLAYING

    def consume_item(self, state: State) -> float:
        """Remove from `state` any item on Pac-Man's cell, and return its reward. A capsule scares every ghost."""
        item = find_uneaten_item(self, state, state[PLAYER])
        if item == NO_ITEM:
            return 0.0
        state[get_item_word_index(self, item)] ^= 1 << item % BITS_PER_WORD
        if item < self.pellet_count:
            state[PELLET_COUNT] -= 1
            return PELLET_REWARD
        for ghost in range(len(self.ghost_start_cells)):
            state[get_ghost_offset(ghost) + SCARED_TIMER] = SCARED_DURATION
        return 0.0

    def move_ghost(self, state: State, offset: int, sampler: Sampler) -> None:
        """Advance the ghost at `state[offset]` by one step, in a direction drawn uniformly from `sampler`."""
        is_paused = is_ghost_paused(state[offset + SCARED_TIMER])
        state[offset + SCARED_TIMER] = max(state[offset + SCARED_TIMER] - 1, 0)
        directions = get_ghost_directions(int(self.exits[state[offset]]), int(state[offset + HEADING]))
        if directions and not is_paused:
            heading = get_nth_action(directions, sample_integer(sampler, count_actions(directions)))
            state[offset] = self.neighbours[state[offset], heading]
            state[offset + HEADING] = heading

    def respawn_ghost(self, state: State, ghost: int) -> None:
        """Put the ghost with index `ghost` on its start cell in `state`, with no heading and not scared."""
        offset = get_ghost_offset(ghost)
        state[offset] = self.ghost_start_cells[ghost]
        state[offset + HEADING] = NO_HEADING
        state[offset + SCARED_TIMER] = 0

    def compute_potential(self, state: State) -> float:
        """Return the value of `state` if all pellet and ghost rewards came now, and the win at the farthest pellet."""
        pellet_count = int(state[PELLET_COUNT])
        min_step_count = max(pellet_count, find_pellets(self, state, pellet_count)[1])
        available_reward = PELLET_REWARD * pellet_count
        for ghost in range(len(self.ghost_start_cells)):
            available_reward += GHOST_REWARD * (state[get_ghost_offset(ghost) + SCARED_TIMER] > 0)
        for capsule in range(self.pellet_count, self.item_count):
            is_uneaten = state[get_item_word_index(self, capsule)] >> capsule % BITS_PER_WORD & 1
            available_reward += GHOST_REWARD * len(self.ghost_start_cells) * is_uneaten
        win_discount = DISCOUNT ** float(min_step_count - 1)
        step_return = STEP_REWARD * (1.0 - win_discount * DISCOUNT) / (1.0 - DISCOUNT)
        return float(available_reward + WIN_REWARD * win_discount + step_return)

    def write_features(self, state: State, features: Floats) -> None:
        write_action_features(self, state, features)
