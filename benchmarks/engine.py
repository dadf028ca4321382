"""The steps per second of `bql+advise` on one core, early and late in learning.

python benchmarks/engine.py
"""

import statistics
import time

from core import Teaching, compare

ORACLE_PARAMETERS = (1, 1), (1, 0.9), (0.5, 0.8)
"""Pairs of likelihood L and consistency C."""


def measure_step_rate(game, teaching, episode_count, run_count):
    """Return the median steps per second of five calls of `compare`, after one warm-up call that compiles."""
    rates = []
    for _ in range(6):
        start_time = time.perf_counter()
        study = compare(game, ["bql+advise"], episodes=episode_count, runs=run_count, teaching=teaching, jobs=1)
        [result] = study.results.values()
        rates.append(result.steps / (time.perf_counter() - start_time))
    return statistics.median(rates[1:])


if __name__ == "__main__":
    print("million steps a second, at L and C of", *ORACLE_PARAMETERS)
    teachings = [Teaching("oracle", *parameters) for parameters in ORACLE_PARAMETERS]
    for game in "pacman", "frogger":
        for episode_count, run_count in (300, 300), (50_000, 6):
            rates = [measure_step_rate(game, teaching, episode_count, run_count) for teaching in teachings]
            print(f"{game:8} runs of {episode_count:6,}", *(f"{rate / 1e6:5.1f}" for rate in rates))
