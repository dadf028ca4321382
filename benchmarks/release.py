"""Compares this checkout with a baseline, such as the last release, in interleaved runs on the same machine.

git worktree add ../release 9a9b2d6
python -m benchmarks.release ../release [training] [first] [reproduce]
"""

import json
import math
import operator
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.checkouts import run_alternately, start_workers
from devtools.commands import ROOT
lazy from core import Teaching, compare

# The arguments of `measure_step_rate`.
TRAINING_CASES = [
    ("frogger", "bql+advise", ("oracle", 1, 0.9), 300, 100),
    ("frogger-6x6", "bql+advise", ("oracle", 0.5, 0.8), 30_000, 1),
    ("pacman", "bql+advise", ("oracle", 1, 0.9), 300, 100),
    ("frogger-6x6", "bql+action-biasing", ("oracle", 0.5, 0.8), 30_000, 1),
    ("frogger-6x6", "q+tamer", ("oracle", 0.5, 0.8), 30_000, 1),
    ("maze-15x15", "q", ("none",), 1500, 10),
    ("pacman", "apprentice", ("oracle", 1, 0.9), 300, 20),
    ("pacman-full", "apprentice", ("oracle", 1, 0.9), 50, 1),
]
COLD_START_CASES = [
    ("pacman", "bql+advise"),
    ("pacman", "apprentice"),
    ("maze-15x15", "rmax"),
    ("frogger-6x6", "bql+advise"),
    ("frogger-wide", "apprentice"),
    ("pacman-medium", "q+tamer"),
    ("pacman-full", "apprentice"),
]


def time_command(checkout, *arguments, **environment):
    """Run the command of `checkout` with `arguments` and extra `environment`. Return its seconds and parsed JSON."""
    start_time = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "tui_trainer", *map(str, arguments), "--json"],
        env=os.environ | environment | {"PYTHONPATH": str(checkout)},
        process_group=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    output, _ = process.communicate()
    seconds = time.perf_counter() - start_time
    with suppress(ProcessLookupError):  # A background compilation would slow the next command.
        os.killpg(process.pid, signal.SIGKILL)
    return seconds, json.loads(output)


def measure_step_rate(game, agent, teaching, episode_count, run_count):
    """Return the steps per second of `compare` on one core. `teaching` holds the arguments of `Teaching`."""
    start_time = time.perf_counter()
    study = compare(game, [agent], episodes=episode_count, runs=run_count, teaching=Teaching(*teaching), jobs=1)
    return sum(result.steps for result in study.results.values()) / (time.perf_counter() - start_time)


def compare_training(baseline_checkout, round_count=15):
    """Print each checkout's median step rate, and the median of their ratio by round. A warm-up round compiles."""
    with start_workers([ROOT, baseline_checkout]) as workers:
        for case in TRAINING_CASES:
            run_alternately(workers, measure_step_rate, [case])
            rates = run_alternately(workers, measure_step_rate, [case] * round_count)
            current, baseline = (statistics.median(checkout_rates) / 1e6 for checkout_rates in rates)
            ratio = statistics.median(map(operator.truediv, *rates, strict=True))
            print(*case, f"{current:.2f} against {baseline:.2f} million steps a second: {ratio:.2f}x", flush=True)


def compare_cold_start(baseline_checkout):
    """Print each checkout's duration of `train` with an empty cache, for one episode and for the default 300."""
    for game, agent in COLD_START_CASES:
        for episode_count in 1, 300:
            arguments = "train", game, "--agent", agent, "--episodes", episode_count
            durations = []
            for checkout in ROOT, baseline_checkout:
                with tempfile.TemporaryDirectory() as empty_cache:
                    durations.append(time_command(checkout, *arguments, NUMBA_CACHE_DIR=empty_cache)[0])
            current, baseline = durations
            summary = f"{current:.1f} s against {baseline:.1f}: {current / baseline:.2f}"
            print(game, agent, episode_count, summary, flush=True)


def compare_reproduction(baseline_checkout):
    """Print each checkout's duration of `reproduce all`, and the largest z-scores of their results' differences."""
    for checkout in ROOT, baseline_checkout:
        time_command(checkout, "reproduce", "all", "--runs", 1)
    seconds, output = time_command(ROOT, "reproduce", "all")
    baseline_seconds, baseline_output = time_command(baseline_checkout, "reproduce", "all")
    print(f"{seconds:.1f} s against {baseline_seconds:.1f}: {baseline_seconds / seconds:.2f}x")
    differences = []
    for row, baseline_row in zip(output["rows"], baseline_output["rows"], strict=True):
        metric = next(name for name in ("score", "total_reward", "mean_return") if name in row)
        value, baseline_value = row[metric], baseline_row[metric]
        if value != baseline_value:
            z_score = abs(value - baseline_value) / math.hypot(row["standard_error"], baseline_row["standard_error"])
            differences.append((z_score, row["experiment"], row["game"], row["agent"], value, baseline_value))
    equal_count = len(output["rows"]) - len(differences)
    print(f"{equal_count} rows are the same, and {len(differences)} differ. The farthest apart:")
    for z_score, *details in sorted(differences, reverse=True)[:5]:
        print(f"{z_score:.1f}", *details)


SECTIONS = {"training": compare_training, "first": compare_cold_start, "reproduce": compare_reproduction}

if __name__ == "__main__":
    for name in sys.argv[2:] or SECTIONS:
        print(f"\n{name}", flush=True)
        SECTIONS[name](Path(sys.argv[1]).resolve())
