"""A study is a grid whose runs share one seed, with a table and plots. `compare` runs a user-defined one."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from core.agents.spec import AgentSpec, parse_agent
from core.domains.game import Game
from core.domains.registry import make_game, rebuild_game
from core.experiments.executor import run_trials
from core.experiments.grid import MAX_CELLS, expand_grid, expand_parameters, replace_field
from core.experiments.statistics import compute_t_critical_value
from core.experiments.trial import Result, Trial
from core.mdp.solver import solve
from core.mdp.transition_table import try_tabulate_game
from core.teachers.base import Teaching
from core.teachers.replay import Recording
from core.training.episodes import ProgressCallback
from core.utils.errors import TrainerError

ResultRecord = dict[str, Any]
"""A table row, by column name."""
Results = dict[Trial, Result]


class StudyCell(NamedTuple):
    """A trial, with the title of its `panel` and the `label` of its curve."""

    panel: str
    label: str
    trial: Trial
    summarize_result: Callable[[Result, Results], ResultRecord | None]
    """Returns its table row from its result and all results so far, or None for a cell that is only plotted."""


class Plot(NamedTuple):
    """One panel: results by curve label, and the optimal return if the game is solved exactly."""

    title: str
    curves: dict[str, Result]
    optimal_return: float | None
    is_cumulative: bool


@dataclass
class Study:
    """The cells of an experiment, and the `results` of the trials that have finished."""

    name: str
    title: str
    cells: list[StudyCell]
    is_cumulative: bool = False
    """Whether its curves show cumulative reward."""
    results: Results = field(default_factory=dict)

    @property
    def rows(self) -> list[ResultRecord]:
        """The table of the finished cells."""
        rows = (
            cell.summarize_result(self.results[cell.trial], self.results)
            for cell in self.cells
            if cell.trial in self.results
        )
        return [row for row in rows if row]

    @property
    def plots(self) -> list[Plot]:
        """The panels of the finished cells."""
        plots: dict[str, Plot] = {}
        for cell in self.cells:
            if cell.panel and cell.trial in self.results:
                empty_plot = Plot(cell.panel, {}, compute_optimal_return(cell.trial), self.is_cumulative)
                plots.setdefault(cell.panel, empty_plot).curves[cell.label] = self.results[cell.trial]
        return list(plots.values())


def format_panel_title(trial: Trial) -> str:
    """Return the title of the panel that holds every agent with the game and teaching of `trial`."""
    teaching = trial.teaching
    if not teaching.is_simulated:
        return trial.game
    teacher = "" if teaching.teacher == "oracle" else f"{teaching.teacher}, "
    return f"{trial.game}, {teacher}L={teaching.likelihood:g}, C={teaching.consistency:g}"


def collect_trials(studies: Iterable[Study]) -> list[Trial]:
    """Return the distinct trials of `studies`, so that one shared by several cells is run once."""
    return list(dict.fromkeys(cell.trial for study in studies for cell in study.cells))


def run_studies(
    studies: list[Study],
    jobs: int | None = None,
    executor: Executor | None = None,
    on_progress: ProgressCallback | None = None,
) -> None:
    """Run `studies`, storing each result as it arrives, so that an interruption keeps the finished cells.

    The other arguments are as in `run_batches`.
    """
    trials = collect_trials(studies)
    for trial, result in zip(trials, run_trials(trials, jobs, executor, on_progress), strict=True):
        for study in studies:
            study.results[trial] = result


def compute_optimal_return(trial: Trial) -> float | None:
    """Return the optimal return of the game of `trial`, or None if the game has no transition table."""
    game = rebuild_game(trial.game, trial.layout)
    return solve(game).optimal_return if try_tabulate_game(game) else None


def describe_condition(result: Result) -> ResultRecord:
    """Return the columns that identify `result`: game and agent, and L and C if its teacher is simulated."""
    trial = result.trial
    row: ResultRecord = {"game": trial.game, "agent": trial.agent.name}
    if trial.teaching.is_simulated:
        row |= {"likelihood": trial.teaching.likelihood, "consistency": trial.teaching.consistency}
    return row


def build_comparison(
    game: str | Path | Game,
    agents: Sequence[str | AgentSpec],
    likelihoods: Sequence[float] = (),
    consistencies: Sequence[float] = (),
    episodes: int = 300,
    runs: int = 100,
    seed: int = 0,
    teaching: Teaching | None = None,
    recording: Recording | None = None,
) -> Study:
    """Return the study that `compare` runs for these arguments, with no results yet."""
    game = make_game(game)
    specs = dict.fromkeys(map(parse_agent, agents))
    teaching = teaching or Teaching("oracle")
    parameters = {
        "likelihood": dict.fromkeys(likelihoods or [teaching.likelihood]),
        "consistency": dict.fromkeys(consistencies or [teaching.consistency]),
    }
    cell_count = len(specs) * math.prod(map(len, parameters.values()))
    if not 0 < cell_count <= MAX_CELLS:
        raise TrainerError(
            f"agents x likelihoods x consistencies gives {cell_count:,} cells; it must be 1 to {MAX_CELLS:,}"
        )
    teachings = expand_parameters(teaching, parameters, replace_field)
    trials = expand_grid([game], teachings, specs, episodes, runs, seed, recording)
    cells = [StudyCell(format_panel_title(trial), str(trial.agent), trial, _summarize_comparison) for trial in trials]
    return Study("compare", f"{game.name}: {runs:,} runs of {episodes:,} episodes", cells)


def compare(
    game: str | Path | Game,
    agents: Sequence[str | AgentSpec],
    likelihoods: Sequence[float] = (),
    consistencies: Sequence[float] = (),
    episodes: int = 300,
    runs: int = 100,
    seed: int = 0,
    teaching: Teaching | None = None,
    recording: Recording | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
) -> Study:
    """Run each of `agents` on `game` with each of `likelihoods` and `consistencies`, and return the study.

    Args:
        episodes: The episode count of each run.
        runs: The run count of each cell. Run k of every cell has the same random stream, derived from `seed`.
        teaching: The teacher, and the L or C to use if its list is empty; by default the oracle.
        recording: Labels to replay, from `recording_of`.
        jobs: The thread count if there is no `executor`; by default one per core.
    """
    study = build_comparison(game, agents, likelihoods, consistencies, episodes, runs, seed, teaching, recording)
    run_studies([study], jobs, executor)
    return study


def _summarize_comparison(result: Result, _: Results) -> ResultRecord:
    error = result.standard_error
    margin = None if error is None else error * compute_t_critical_value(result.runs - 1)
    return describe_condition(result) | {
        "agent": str(result.trial.agent),
        "mean_return": result.mean_return,
        "low_95": None if margin is None else result.mean_return - margin,
        "high_95": None if margin is None else result.mean_return + margin,
        "final_return": result.final_return,
        "final_win_rate": result.final_win_rate,
        "labels": float(result.labels.sum()),
    }
