"""Runs a random policy in an environment with no table, to select its driver and to measure its rewards."""

import random
from collections.abc import Callable
from typing import NamedTuple

from core.domains.custom import CustomGame
from core.domains.game import CUT_OFF, PLAYING, TERMINATED
from core.domains.gymnasium.driver import Driver, ReseedingDriver
from core.utils.errors import TrainerError

_STEP_BUDGET = 2000
_MIN_EPISODES = 4
_MAX_EPISODES = 300
_MAX_EPISODE_LENGTH = 2000

type DriverFactory = Callable[[type[Driver]], Driver]
"""Returns a driver of the given class, on a new instance of the environment."""


class _Step(NamedTuple):
    observation: bytes
    reward: float
    episode_status: int


type _Episode = list[_Step]
"""The result of the reset, and then of each step."""


class RandomProbe:
    """The statistics of seeded random episodes, and the fastest driver class under which they are reproducible.

    Args:
        make_driver: Creates the drivers that run the episodes.
        action_count: The number of actions to choose among.
        time_limit: The smallest limit of the environment's `TimeLimit` wrappers, if it has any.

    Raises:
        TrainerError: No driver class reproduces the episodes.
    """

    def __init__(self, make_driver: DriverFactory, action_count: int, time_limit: int | None) -> None:
        self._action_count = action_count
        self._max_episode_length = min(time_limit or _MAX_EPISODE_LENGTH, _MAX_EPISODE_LENGTH)
        self.driver_class: type[Driver] = Driver
        episodes = self._collect_reproducible_episodes(make_driver)
        if episodes is None:
            self.driver_class = ReseedingDriver
            episodes = self._collect_reproducible_episodes(make_driver)
        if episodes is None:
            raise TrainerError(
                "the same seed and actions gave two different episodes, so it depends on earlier episodes or on"
                " something outside it, such as the time; undo and saves need it to be reproducible"
            )
        self.episodes = episodes
        steps = [step for episode in episodes for step in episode[1:]]
        self.terminal_rewards = [step.reward for step in steps if step.episode_status == TERMINATED]
        self.nonterminal_rewards = [step.reward for step in steps if step.episode_status != TERMINATED]
        truncated_lengths = [len(episode) - 1 for episode in episodes if episode[-1].episode_status == CUT_OFF]
        self.step_cap = time_limit or max([CustomGame.step_cap, *truncated_lengths])

    def _collect_reproducible_episodes(self, make_driver: DriverFactory) -> list[_Episode] | None:
        """Return random episodes, or None unless a second environment reproduces them in reverse order."""
        driver, replay_driver = make_driver(self.driver_class), make_driver(self.driver_class)
        episodes: list[_Episode] = []
        with driver.external_generators.isolate_state(0):
            initial_generator_state = driver.external_generators.get_state()
            while len(episodes) < (_MAX_EPISODES if sum(map(len, episodes)) < _STEP_BUDGET else _MIN_EPISODES):
                episodes.append(self._run_episode(driver, len(episodes)))
            if self.driver_class is Driver and driver.external_generators.get_state() != initial_generator_state:
                return None
            is_reproducible = all(
                self._run_episode(replay_driver, seed) == episodes[seed] for seed in reversed(range(len(episodes)))
            )
        self.reports_success = driver.reports_success
        return episodes if is_reproducible else None

    def _run_episode(self, driver: Driver, seed: int) -> _Episode:
        rng = random.Random(seed)
        driver.reset_episode(rng.random())
        steps = [_Step(driver.observation.tobytes(), 0.0, PLAYING)]
        while steps[-1].episode_status == PLAYING and len(steps) <= self._max_episode_length:
            episode_status = driver.step(int(rng.random() * self._action_count))
            steps.append(_Step(driver.observation.tobytes(), float(driver.reward[0]), episode_status))
        return steps
