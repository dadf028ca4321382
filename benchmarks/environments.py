"""On environments with no transition table: the engine's overhead per step, and the learned teacher's return.

python -m benchmarks.environments [cost | teacher]
"""

import gc
import math
import statistics
import sys
import time
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import gymnasium
import numpy as np

from core import Session, Teaching, make_game
from core.teachers.learned import learn_policy

AGENTS = ("q+advise", "bql+advise", "artdp+advise", "rmax+advise")
ROUND_COUNT = 40
EPISODES_PER_ROUND = {"Blackjack-v1": 400, "Field-v0": 600}
"""Rounds are short, so that both measurements in a round see the same machine load."""
CARD_PROBABILITIES = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}

Episode = tuple[Any, list[int]]
"""The state of the random generator before the episode, and the episode's actions."""
Policy = Callable[[int, int, bool], int | None]
"""Maps (total, dealer's card, usable ace) to stick (0), hit (1), or None for the optimal action."""


class OpenGridEnv(gymnasium.Env[int, int]):
    """An 8x8 grid with a minimal `step`: deterministic, with no validation and no arrays."""

    def __init__(self) -> None:
        self.observation_space, self.action_space = gymnasium.spaces.Discrete(64), gymnasium.spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.row = self.column = 0
        return 0, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        row_offset, column_offset = ((-1, 0), (1, 0), (0, -1), (0, 1))[action]
        self.row, self.column = min(max(self.row + row_offset, 0), 7), min(max(self.column + column_offset, 0), 7)
        cell = 8 * self.row + self.column
        return cell, -1.0, cell == 63, False, {}


class EpisodeRecorder(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Wraps the environment `env_id`, and appends each of its episodes to `episodes`."""

    def __init__(self, env_id: str, episodes: list[Episode]) -> None:
        super().__init__(gymnasium.make(env_id))
        self.episodes = episodes

    def reset(self, **options: Any) -> Any:
        self.episodes.append((self.np_random.bit_generator.state, []))
        return self.env.reset(**options)

    def step(self, action: int) -> Any:
        self.episodes[-1][1].append(action)
        return self.env.step(action)


def _measure_cpu_seconds(function: Callable[[], object]) -> float:
    start_time = time.process_time()
    function()
    return time.process_time() - start_time


def _create_prepared_session(env_id: str, agent: str) -> Session:
    session = Session(f"gym:{env_id}", agent, Teaching("oracle", likelihood=0.5))
    session.runner.prepare_training()
    return session


def time_environment(env: Any, episodes: list[Episode]) -> tuple[float, float]:
    """Replay `episodes` directly on `env`. Return the CPU seconds in `reset` and in `step`, net of loop overhead."""
    bit_generator, reset, step = env.np_random.bit_generator, env.reset, env.step

    def replay_episodes(calls_reset: bool, calls_step: bool) -> None:
        for bit_generator.state, actions in episodes:
            if calls_reset:
                reset()
            for action in actions:
                if calls_step:
                    step(action)

    loop_seconds = _measure_cpu_seconds(lambda: replay_episodes(False, False))
    seconds_with_reset = _measure_cpu_seconds(lambda: replay_episodes(True, False))
    total_seconds = _measure_cpu_seconds(lambda: replay_episodes(True, True))
    return seconds_with_reset - loop_seconds, total_seconds - seconds_with_reset


def report_overhead(env_id: str) -> None:
    """Print each agent's training time per step on `env_id`, minus that of the same calls to the environment alone."""
    episodes: list[Episode] = []
    recorder_id = f"Recorded{env_id}"
    gymnasium.register(recorder_id, lambda: EpisodeRecorder(env_id, episodes))
    learn_policy(make_game(f"gym:{env_id}"))
    make_game(f"gym:{recorder_id}").cache.update(make_game(f"gym:{env_id}").cache)  # Share the teacher's policy.
    env = gymnasium.make(env_id)
    env.reset(seed=0)
    env.step(0)
    gc.disable()  # The recorded episodes would trigger collections during either measurement.
    episode_count = EPISODES_PER_ROUND[env_id]
    for agent in AGENTS:
        recorded_session = _create_prepared_session(recorder_id, agent)
        session = _create_prepared_session(env_id, agent)
        overhead_times, step_times = [], []
        for _ in range(ROUND_COUNT):
            episodes.clear()
            expected_returns = recorded_session.train(episode_count).returns
            start_time = time.process_time()
            returns = session.train(episode_count).returns
            training_seconds = time.process_time() - start_time
            reset_seconds, step_seconds = time_environment(env, episodes)
            assert np.array_equal(returns, expected_returns)
            assert session.steps == recorded_session.steps
            overhead_times.append(training_seconds - reset_seconds - step_seconds)
            step_times.append(step_seconds)
        lower_quartile, _, upper_quartile = statistics.quantiles(np.divide(overhead_times, step_times))
        overhead_us, step_us = (sum(times) / session.steps * 1e6 for times in (overhead_times, step_times))
        print(
            f"{env_id:13} {agent:13} own {overhead_us:5.2f} µs, step {step_us:5.2f} µs,"
            f" ratio {overhead_us / step_us:.2f} (the rounds' quartiles {lower_quartile:.2f} and {upper_quartile:.2f})",
            flush=True,
        )


def _compute_hand_total(hard_total: int, has_ace: bool) -> int:
    return hard_total + 10 if has_ace and hard_total <= 11 else hard_total


@cache
def _compute_stick_value(player_total: int, dealer_hard_total: int, dealer_has_ace: bool) -> float:
    """Return the expected reward of sticking on `player_total`, when the dealer plays on from the given hand."""
    if (dealer_total := _compute_hand_total(dealer_hard_total, dealer_has_ace)) >= 17:
        return 1.0 if dealer_total > 21 else float(np.sign(player_total - dealer_total))
    return sum(
        probability * _compute_stick_value(player_total, dealer_hard_total + card, dealer_has_ace or card == 1)
        for card, probability in CARD_PROBABILITIES.items()
    )


def compute_blackjack_return(policy: Policy) -> float:
    """Return the exact expected return of `policy` in Blackjack-v1.

    The deck is infinite, and a natural wins unless the dealer also has one.
    """

    @cache
    def compute_value(hard_total: int, has_ace: bool, dealer_card: int, is_natural: bool = False) -> float:
        if hard_total > 21:
            return -1.0
        total = _compute_hand_total(hard_total, has_ace)
        if is_natural:
            stick_value = 1 - CARD_PROBABILITIES[11 - dealer_card] * (dealer_card in (1, 10))
        else:
            stick_value = _compute_stick_value(total, dealer_card, dealer_card == 1)
        hit_value = sum(
            probability * compute_value(hard_total + card, has_ace or card == 1, dealer_card)
            for card, probability in CARD_PROBABILITIES.items()
        )
        action = policy(total, dealer_card, total != hard_total)
        return max(stick_value, hit_value) if action is None else (stick_value, hit_value)[action]

    return sum(
        math.prod(CARD_PROBABILITIES[card] for card in (*hand, dealer_card))
        * compute_value(sum(hand), 1 in hand, dealer_card, set(hand) == {1, 10})
        for *hand, dealer_card in product(CARD_PROBABILITIES, repeat=3)
    )


def report_teacher_quality() -> None:
    """Print the exact return of Blackjack's learned teacher policy, of the optimal policy and of the dealer's."""
    game = make_game("gym:Blackjack-v1")
    learning_seconds = _measure_cpu_seconds(lambda: learn_policy(game))
    teacher_policy = learn_policy(game)

    def select_action(*observation: int) -> int:
        """Hit only if hitting is the sole best action (mask 0b10)."""
        return int(teacher_policy.find_best_actions(np.array(observation, np.int32)) == 0b10)

    teacher_return = compute_blackjack_return(select_action)
    print(f"Blackjack's teacher, learned in {learning_seconds:.1f} s: expected return {teacher_return:.4f}")
    print(f"  the optimum {compute_blackjack_return(lambda *_: None):.4f}")
    print(f"  sticking from 17, as the dealer does {compute_blackjack_return(lambda total, *_: int(total < 17)):.4f}")


if __name__ == "__main__":
    gymnasium.register("Field-v0", OpenGridEnv, max_episode_steps=100)  # type: ignore[arg-type]
    if "cost" not in sys.argv:
        report_teacher_quality()
    for name in EPISODES_PER_ROUND if "teacher" not in sys.argv else ():
        report_overhead(name)
