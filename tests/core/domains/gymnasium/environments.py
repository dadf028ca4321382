"""Environments with no transition table. This file is also a plug-in, which registers `Vault`."""

import gymnasium
import numpy as np
from gymnasium import spaces

UP, DOWN, LEFT, RIGHT = range(4)
OFFSETS = ((-1, 0), (1, 0), (0, -1), (0, 1))


class Vault(gymnasium.Env):
    """A 3x3 grid. The exit (bottom left) gives reward 10 if the key (top right) was visited, which is not observed."""

    metadata = {"render_modes": ["ansi"], "action_names": ["up", "down", "left", "right"]}  # noqa: RUF012

    def __init__(self, slip_probability=0.2):
        self.observation_space, self.action_space = spaces.MultiDiscrete([3, 3]), spaces.Discrete(4)
        self.slip_probability = slip_probability

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.has_key, self.step_count = (0, 0), False, 0
        return np.array(self.cell), {}

    def step(self, action):
        row_offset, column_offset = OFFSETS[action] if self.draw_uniform() >= self.slip_probability else (0, 0)
        self.cell = min(max(self.cell[0] + row_offset, 0), 2), min(max(self.cell[1] + column_offset, 0), 2)
        self.has_key |= self.cell == (0, 2)
        self.step_count += 1
        terminated = self.cell == (2, 0)
        return np.array(self.cell), 10.0 * self.has_key if terminated else -0.25, terminated, False, {}

    def draw_uniform(self):
        return self.np_random.random()

    def render(self):
        assert self.render_mode == "ansi"
        rows = [
            "".join("\x1b[41m@\x1b[0m" if (row, column) == self.cell else "." for column in range(3))
            for row in range(3)
        ]
        return "\n".join([*rows, f"{'key' if self.has_key else 'no key'} after {self.step_count}"])


class Bandit(gymnasium.Env):
    """One-step episodes with a constant `observation`, and the reward `compute_reward(action)`."""

    def __init__(self, observation_space, observation, action_space=None, compute_reward=float):
        self.observation_space, self.action_space = observation_space, action_space or spaces.Discrete(2)
        self.observation, self.compute_reward = observation, compute_reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation, self.compute_reward(action), True, False, {}


class Chain(gymnasium.Env):
    """Three consecutive forward actions terminate with `goal_reward`. The other action returns to the start."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def __init__(self, forward_action=1, goal_reward=1.0):
        self.forward_action, self.goal_reward = forward_action, goal_reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = 0
        return 0, {}

    def step(self, action):
        self.position = self.position + 1 if action == self.forward_action else 0
        return self.position, self.goal_reward * (self.position == 3), self.position == 3, False, {}


class TextChain(gymnasium.Wrapper):
    """Adds action names and an ANSI rendering to a `Chain`."""

    metadata = {"render_modes": ["ansi"], "action_names": ["left", "right"]}  # noqa: RUF012

    def render(self):
        return f"position={self.unwrapped.position}"


if __name__.startswith("tui_trainer_plugin"):
    gymnasium.register("Vault-v0", Vault, max_episode_steps=30)
