"""Applies actions directly to a game's dynamics."""

from typing import NamedTuple

import numpy as np

from core.domains.sampler import make_sampler


class Trajectory(NamedTuple):
    states: list
    """The state after each action."""
    rewards: list
    episode_statuses: list

    @property
    def observations(self):
        """The first element of each state."""
        return [int(state[0]) for state in self.states]

    @property
    def final_status(self):
        return self.episode_statuses[-1]


def apply_actions(game, actions, start_state=None, uniform_sample=0.5):
    """Return the trajectory of `actions` from `start_state` (by default the first), with `uniform_sample` each step."""
    state = game.sample_start_state() if start_state is None else np.array(start_state, np.int32)
    trajectory = Trajectory([], [], [])
    for action in actions:
        reward, episode_status = game.dynamics.apply_action(state, action, make_sampler(uniform_sample))
        trajectory.states.append(state.copy())
        trajectory.rewards.append(reward)
        trajectory.episode_statuses.append(episode_status)
    return trajectory
