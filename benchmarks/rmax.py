"""The speed of the model-based learners, in CPU time on one core, optionally interleaved with another checkout.

python -m benchmarks.rmax [figure] [boards] [agreement] [--against PATH] [--runs N] [--seconds S] [--board GAME]

`figure` is every cell of `reproduce rmax`. `boards` times one run of R-max on each board, and its slowest window.
`agreement` compares this checkout's R-max with value iteration, on a board where its planning is truncated.
"""

import argparse
import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.checkouts import run_alternately, start_workers
from devtools.commands import ROOT
from devtools.layouts import make_ghost_room_layout, make_open_maze_layout
lazy from core import Saves, Session, Teaching, compare, game_from_text
lazy from core.agents.learners.counted_model import ACTION, SOURCE, SUCCESSOR, TRANSITION_COUNT
lazy from core.training.episodes import allocate_episode_records

EPISODES_BY_MAZE = {"maze-15x15": 1500, "maze-4x6": 2000}
AGENTS = ("rmax", "rmax+potential", "artdp", "artdp+potential", "q", "q+potential")
CHECKOUT_NAMES = ("this", "other")
RUNS_PER_ROUND, WINDOW_STEPS, STEPS_PER_SAMPLE = 2, 100_000, 10_000


# Values are (layout or game name, step limit). The last two were held out when the hyperparameters were tuned.
BOARDS = {
    "ghost room": (make_ghost_room_layout(5, 4), 3_000_000),
    "ghost room, 10x": (make_ghost_room_layout(7, 6), 30_000_000),
    "open maze": (make_open_maze_layout(20), 100_000),
    "open maze, 10x": (make_open_maze_layout(63), 1_000_000),
    "frogger-6x6": ("frogger-6x6", 3_000_000),
    "gym:Taxi-v4": ("gym:Taxi-v4", 300_000),
}


def time_cell(maze, agent, seed):
    """Return the CPU seconds, the steps and the mean total reward of `RUNS_PER_ROUND` runs."""
    start_time = time.process_time()
    study = compare(
        maze,
        [agent],
        episodes=EPISODES_BY_MAZE[maze],
        runs=RUNS_PER_ROUND,
        seed=seed,
        teaching=Teaching("none"),
        jobs=1,
    )
    [result] = study.results.values()
    return time.process_time() - start_time, result.steps, float(result.returns.sum())


def create_session(board):
    """Return an untaught R-max session on `board`, which is a layout text or a game name."""
    return Session(game_from_text(board) if "\n" in board else board, "rmax", Teaching("none"))


def time_board(board, step_limit, time_limit):
    """Train until `step_limit` steps or `time_limit` CPU seconds, and return the cells of a table row."""
    session = create_session(board)
    episode_count, steps = 1, [0]
    session.train(1)  # Compiles.
    times = [time.process_time()]
    while steps[-1] < step_limit and times[-1] - times[0] < time_limit:
        new_steps = int(session.train(episode_count).steps.sum())
        times.append(time.process_time())
        steps.append(steps[-1] + new_steps)
        episode_count = min(max(episode_count * STEPS_PER_SAMPLE // new_steps, 1), 2 * episode_count)
    window = min(WINDOW_STEPS, steps[-1])
    window_ends = np.array([step for step in steps if step >= window])
    slowest_rate = window / (np.interp(window_ends, steps, times) - np.interp(window_ends - window, steps, times)).max()
    with tempfile.TemporaryDirectory() as directory, np.load(Saves(directory).save(session, "timed")) as entries:
        state_count = len(entries["states"])
    return f"{state_count:,} | {steps[-1]:,} | {steps[-1] / (times[-1] - times[0]):,.0f} | {slowest_rate:,.0f}"


def report_figure(workers, run_count):
    """Print each of `workers`' speed and total reward over `run_count` runs of every maze and agent."""
    print("| Maze | Agent | Checkout | Seconds | Steps a second | Total reward |\n|---|---|---|---:|---:|---:|")
    total_seconds = dict.fromkeys(CHECKOUT_NAMES[: len(workers)], 0.0)
    for maze, agent in ((maze, agent) for maze in EPISODES_BY_MAZE for agent in AGENTS):
        # The first round compiles, and is discarded.
        cases = [(maze, agent, seed) for seed in range(1 + run_count // RUNS_PER_ROUND)]
        for name, rounds in zip(total_seconds, run_alternately(workers, time_cell, cases), strict=True):
            seconds, steps, rewards = zip(*rounds[1:], strict=True)
            total_seconds[name] += sum(seconds)
            reward = f"{statistics.mean(rewards):,.0f} ± {statistics.stdev(rewards) / len(rewards) ** 0.5:.0f}"
            speed = f"{sum(seconds):.2f} | {sum(steps) / sum(seconds):,.0f}"
            print(f"| {maze} | {agent} | {name} | {speed} | {reward} |", flush=True)
    print("\nIn all:", ", ".join(f"{name} {seconds:.1f} s" for name, seconds in total_seconds.items()), end="\n\n")


def report_boards(workers, selected_boards, time_limit):
    """Print each of `workers`' R-max step rate on `selected_boards`, for up to `time_limit` CPU seconds each."""
    print(f"| Board | Checkout | States met | Steps | A second | In the slowest {WINDOW_STEPS:,} |")
    print("|---|---|---:|---:|---:|---:|")
    for title, (board, step_limit) in selected_boards.items():
        results = run_alternately(workers, time_board, [(board, step_limit, time_limit)])
        for name, (cells,) in zip(CHECKOUT_NAMES, results, strict=False):
            print(f"| {title} | {name} | {cells} |", flush=True)


def iterate_q_values(learner, row_count):
    """Yield Q, of shape (row_count, action), after each value-iteration sweep of `learner`'s model from its values."""
    model, state_values = learner.model, learner.state_values[:row_count]
    sample_counts = model.sample_counts[:row_count]
    links = model.links[1 : model.count_used_links()].T.copy()
    pair_indices = links[SOURCE] * sample_counts.shape[1] + links[ACTION]
    while True:
        weighted_values = links[TRANSITION_COUNT] * state_values[links[SUCCESSOR]]
        next_value_sums = np.bincount(pair_indices, weighted_values, sample_counts.size).reshape(sample_counts.shape)
        backups = (model.reward_sums[:row_count] + learner.discount * next_value_sums) / np.maximum(sample_counts, 1)
        q = np.where(sample_counts >= learner.m, backups, learner.q[:row_count])
        yield q
        state_values = np.maximum(q.max(axis=1), learner.vmin)


def report_agreement(board, sample_count=6, interval_steps=500_000, window_steps=5000):
    """Compare R-max's greedy action after one backup with that of converged value iteration, on `board`.

    It samples `sample_count` times, `interval_steps` apart, and weights states by visits in the next `window_steps`.
    """
    print("\n| Steps | Choices that value iteration would make | Mean value lost |\n|---:|---:|---:|")
    runner = create_session(board).runner
    episode_records = allocate_episode_records(interval_steps)
    runner.compile_loop()
    for sample_number in range(1, sample_count + 1):
        runner.run_steps(interval_steps - window_steps, episode_records)
        learner, row_count = runner.learner, runner.row_count
        sweeps = iterate_q_values(learner, row_count)
        greedy_actions = next(sweeps).argmax(axis=1)
        q = next(q for previous_q, q in pairwise(sweeps) if np.allclose(previous_q, q, rtol=0, atol=1e-5))
        regrets = q.max(axis=1) - q[np.arange(row_count), greedy_actions]
        previous_visits = learner.model.sample_counts[:row_count].sum(axis=1)
        runner.run_steps(window_steps, episode_records)
        visits = runner.learner.model.sample_counts[:row_count].sum(axis=1) - previous_visits
        agreement_rate = np.average(regrets < 1e-3, weights=visits)
        mean_regret = np.average(regrets, weights=visits)
        print(f"| {sample_number * interval_steps:,} | {agreement_rate:.1%} | {mean_regret:.4f} |", flush=True)


def main():
    """Run the sections named on the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", default=["figure", "boards", "agreement"])
    parser.add_argument("--against", type=Path, help="the root of another checkout")
    parser.add_argument("--runs", type=int, default=40, help="of each cell of the figure; at least 4")
    parser.add_argument("--seconds", type=float, default=60, help="the longest to spend on a board")
    parser.add_argument("--board", help="a game or layout file, in place of the usual boards")
    arguments = parser.parse_args()
    with start_workers(filter(None, [ROOT, arguments.against])) as workers:
        if "figure" in arguments.sections:
            report_figure(workers, arguments.runs)
        if "boards" in arguments.sections:
            selected_boards = {arguments.board: (arguments.board, 3_000_000)} if arguments.board else BOARDS
            report_boards(workers, selected_boards, arguments.seconds)
    if "agreement" in arguments.sections:
        report_agreement(arguments.board or BOARDS["ghost room"][0])


if __name__ == "__main__":
    main()
