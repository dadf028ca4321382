"""A trial is the runs of one game, agent and teaching. This module plays them and aggregates their episodes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from core.agents.spec import AgentSpec
from core.domains.game import WON
from core.domains.registry import rebuild_game
from core.jit import Floats
from core.teachers.base import Teaching
from core.teachers.replay import Recording
from core.training.builder import apply_default_settings
from core.training.episodes import MAX_EPISODES, EpisodeRecords, ProgressCallback, allocate_episode_records
from core.training.runner import Runner
from core.utils import plugins
from core.utils.errors import require_in_range

MAX_RUNS = 1_000_000
_RETURNS, _SQUARED_RETURNS, _LABELS, _WINS, _STEPS = range(5)
"""The rows of `Result.sums`."""


@dataclass(frozen=True)
class Trial:
    """The specification of `runs` runs of `episodes` episodes. It is picklable, so any worker can receive it."""

    game: str
    layout: str
    agent: AgentSpec
    teaching: Teaching
    episodes: int
    runs: int
    seed: int = 0
    recording: Recording | None = field(default=None, compare=False)
    plugins: tuple[str, ...] = field(default_factory=lambda: tuple(plugins.loaded_plugin_paths))
    """The paths of the plug-ins that a worker must load."""

    def __post_init__(self) -> None:
        require_in_range("episodes", self.episodes, 1, MAX_EPISODES)
        require_in_range("runs", self.runs, 1, MAX_RUNS)

    def create_runner(self) -> Runner:
        """Load the plug-ins, and return a new runner with this configuration."""
        for path in self.plugins:
            plugins.load_plugin(path)
        game = rebuild_game(self.game, self.layout)
        return Runner(game, self.agent, self.teaching, self.seed, recording=self.recording)

    def create_prepared_runner(self) -> Runner:
        """Return a new runner whose solving and compiling are done."""
        runner = self.create_runner()
        runner.prepare_training()
        return runner

    def format_full_agent(self) -> str:
        """Return the agent's string, with the default settings for this game and teaching made explicit."""
        return str(apply_default_settings(self.agent, rebuild_game(self.game, self.layout), self.teaching))


type RunnerFactory = Callable[[Trial], Runner]
"""Returns a prepared runner for a trial, which may have been used before."""


@dataclass(frozen=True)
class Result:
    """The statistics of some runs of a trial. Each curve has shape (episodes,), and is a mean over the runs."""

    trial: Trial
    sums: Floats
    """Shape (5, episodes): the sums over runs of the return, squared return, label count, win and step count."""
    run_means: Floats
    """Shape (runs,): each run's mean return."""
    memory_was_full: bool
    """Whether the agent visited more states than its tables can store."""
    has_wins: bool
    """Whether the game defines a win."""

    @property
    def runs(self) -> int:
        """The number of runs."""
        return len(self.run_means)

    @property
    def returns(self) -> Floats:
        """The curve of returns."""
        return self._compute_mean_curve(_RETURNS)

    @property
    def return_errors(self) -> Floats:
        """The standard error of each element of `returns`."""
        variance = np.maximum(self._compute_mean_curve(_SQUARED_RETURNS) - self.returns**2, 0.0)
        return np.sqrt(variance / max(self.runs - 1, 1))

    @property
    def labels(self) -> Floats:
        """The curve of the count of labels that the agent used, which is 0 if it has no feedback method."""
        return self._compute_mean_curve(_LABELS)

    @property
    def win_rates(self) -> Floats | None:
        """The curve of win rates, or None for a game that defines no win."""
        return self._compute_mean_curve(_WINS) if self.has_wins else None

    @property
    def steps(self) -> int:
        """The total step count of all runs."""
        return int(self.sums[_STEPS].sum())

    @property
    def mean_return(self) -> float:
        """The mean return over all episodes and runs."""
        return float(self.run_means.mean())

    @property
    def standard_error(self) -> float | None:
        """The standard error of `mean_return`, or None for a single run."""
        return float(self.run_means.std(ddof=1) / math.sqrt(self.runs)) if self.runs > 1 else None

    @property
    def final_episode_count(self) -> int:
        """The length of the final window: the last tenth of the episodes, and at least one."""
        return max(self.trial.episodes // 10, 1)

    @property
    def final_return(self) -> float:
        """The mean return in the final window."""
        return float(self.returns[-self.final_episode_count :].mean())

    @property
    def final_win_rate(self) -> float | None:
        """The win rate in the final window, or None for a game that defines no win."""
        return None if self.win_rates is None else float(self.win_rates[-self.final_episode_count :].mean())

    def concatenate_runs(self, other: Result) -> Result:
        """Return the result of these runs followed by those of `other`, which has the same trial."""
        run_means = np.concatenate([self.run_means, other.run_means])
        memory_was_full = self.memory_was_full or other.memory_was_full
        return Result(self.trial, self.sums + other.sums, run_means, memory_was_full, self.has_wins)

    def _compute_mean_curve(self, row: int) -> Floats:
        return self.sums[row, :] / self.runs


def play_batch(
    trial: Trial,
    run_indices: range,
    on_progress: ProgressCallback | None = None,
    get_runner: RunnerFactory = Trial.create_prepared_runner,
) -> Result:
    """Play the runs of `trial` at `run_indices`, each on its own random stream, and return their result.

    `get_runner` supplies the one runner, which is reset for each run. `on_progress` receives counts of new episodes.
    """
    runner = get_runner(trial)
    records = allocate_episode_records(len(run_indices), trial.episodes)
    for run_index, run_records in zip(run_indices, records, strict=True):
        runner.reset_run(trial.seed, run_index)
        episode_count = 0
        while episode_count < len(run_records):
            new_episode_count = runner.run_steps(runner.steps_per_report, run_records[episode_count:])
            episode_count += new_episode_count
            if on_progress:
                on_progress(new_episode_count)
    return aggregate_episodes(trial, records, runner)


def aggregate_episodes(trial: Trial, records: EpisodeRecords, runner: Runner, prior_label_count: int = 0) -> Result:
    """Return the result of `trial` from the `records` that `runner` wrote, which have shape (runs, episodes).

    A run that continues a save may start in mid-episode. That episode's `prior_label_count` labels are not counted.
    """
    returns = records["returns"]
    label_counts = records["labels"].copy()
    label_counts[:, 0] -= prior_label_count
    used_label_counts = label_counts * (trial.agent.feedback is not None)
    measures = returns, returns**2, used_label_counts, records["endings"] == WON, records["steps"]
    sums = np.array([measure.sum(axis=0) for measure in measures])
    return Result(trial, sums, returns.mean(axis=1), runner.is_memory_full, runner.game.has_wins)
