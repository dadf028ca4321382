"""The papers' experiments, with their published run counts by default."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from core.agents.spec import parse_agent
from core.domains.registry import make_game, rebuild_game
from core.experiments import published
from core.experiments.grid import expand_grid
from core.experiments.published import METHODS, MODERATE, NOISY, ORACLES
from core.experiments.study import (
    ResultRecord,
    Results,
    Study,
    StudyCell,
    describe_condition,
    format_panel_title,
    run_studies,
)
from core.experiments.trial import Result, Trial
from core.mdp.solver import evaluate_discounted_policy
from core.teachers.base import Teaching
from core.utils.errors import make_unknown_name_error

_GAMES = ("pacman", "frogger")
_BASELINE = "bql"
_AGENTS = (_BASELINE, *METHODS)
_SMOOTHING_WINDOW = 500


@dataclass(frozen=True)
class _RunOptions:
    """The user's overrides. A `run_count` of None means the paper's."""

    run_count: int | None
    seed: int

    def build_cells(
        self,
        games: Iterable[str],
        oracles: Iterable[tuple[float, float]] | None,
        agents: Iterable[str],
        summarize_cell: Callable[[Trial, Result, Results], ResultRecord | None],
        episode_count: int = 300,
        paper_run_count: int = 500,
    ) -> list[StudyCell]:
        """Return the cells of a grid. Each of `oracles` is (L, C); None means no teacher.

        `summarize_cell(nominal_trial, result, results)` gives a cell's row. The nominal trial has the panel's L and C,
        even for plain BQL, whose one baseline trial per game is shared by all panels.
        """
        teachings = [Teaching("oracle", *oracle) for oracle in oracles] if oracles else [Teaching("none")]
        run_count = paper_run_count if self.run_count is None else self.run_count
        trials = expand_grid(
            list(map(make_game, games)), teachings, map(parse_agent, agents), episode_count, run_count, self.seed
        )
        return [
            StudyCell(
                format_panel_title(trial),
                str(trial.agent),
                _make_baseline(trial) if trial.agent.name == _BASELINE else trial,
                partial(summarize_cell, trial),
            )
            for trial in trials
        ]


def _make_baseline(trial: Trial) -> Trial:
    """Give plain BQL an oracle with L=0, so it has the same penalty of 10 on other optimal actions as the others."""
    return replace(trial, agent=parse_agent(_BASELINE), teaching=Teaching("oracle", 0.0, 1.0))


def _get_oracle(trial: Trial) -> tuple[float, float]:
    return trial.teaching.likelihood, trial.teaching.consistency


def _summarize_mean(
    nominal_trial: Trial, result: Result, parameters: ResultRecord, published_value: float | None
) -> ResultRecord:
    likelihood, consistency = _get_oracle(nominal_trial)
    return describe_condition(result) | {
        "likelihood": likelihood,
        "consistency": consistency,
        **parameters,
        "mean_return": result.mean_return,
        "standard_error": result.standard_error,
        "paper": published_value,
    }


def _compute_score(result: Result, baseline: Result) -> tuple[float, float | None]:
    """Return (method - baseline) / (optimal - baseline) on mean return, and its standard error by the delta method.

    As in Griffith et al., "optimal" is the return of the discounted-optimal policy, which the oracle teaches.
    """
    optimal_return = evaluate_discounted_policy(rebuild_game(result.trial.game, result.trial.layout))
    optimality_gap = optimal_return - baseline.mean_return
    score = (result.mean_return - baseline.mean_return) / optimality_gap
    if result.standard_error is None or baseline.standard_error is None:
        return score, None
    return score, math.hypot(result.standard_error, (1.0 - score) * baseline.standard_error) / optimality_gap


def _build_table1(options: _RunOptions) -> Study:
    def summarize_cell(trial: Trial, result: Result, results: Results) -> ResultRecord | None:
        if trial.agent.name == _BASELINE:
            return None
        score, error = _compute_score(result, results[_make_baseline(trial)])
        published_value = published.TABLE_1[trial.game][trial.agent.name][ORACLES.index(_get_oracle(trial))]
        return describe_condition(result) | {"score": score, "standard_error": error, "paper": published_value}

    cells = options.build_cells(_GAMES, ORACLES, _AGENTS, summarize_cell)
    return Study("table1", "Policy Shaping, Table 1: (method - BQL) / (optimal - BQL)", cells)


def _build_fig2(options: _RunOptions) -> Study:
    def summarize_cell(trial: Trial, result: Result, _: Results) -> ResultRecord:
        published_value = published.FIGURE_2[trial.game, _get_oracle(trial)][_AGENTS.index(trial.agent.name)]
        return _summarize_mean(trial, result, {}, published_value)

    panels = (options.build_cells([game], [oracle], _AGENTS, summarize_cell) for game, oracle in published.FIGURE_2)
    return Study("fig2", "Policy Shaping, Figure 2: learning curves", [cell for panel in panels for cell in panel])


def _build_setting_cells(
    options: _RunOptions, agent: str, setting: str, values: Iterable[float], oracles: list[tuple[float, float]]
) -> list[StudyCell]:
    """Return cells for the baseline, and for `agent` with each of `values` for `setting`."""
    value_by_agent = {str(parse_agent(f"{agent}:{setting}={value}")): value for value in values}

    def summarize_cell(trial: Trial, result: Result, _: Results) -> ResultRecord:
        return _summarize_mean(trial, result, {setting: value_by_agent.get(str(trial.agent))}, None)

    cells = options.build_cells(_GAMES, oracles, [_BASELINE, *value_by_agent], summarize_cell)
    return [cell._replace(label=cell.label.removeprefix(f"{agent}:")) for cell in cells]


def _build_fig3(options: _RunOptions) -> Study:
    cells = _build_setting_cells(options, "bql+action-biasing", "r_h", (500, 1000), [MODERATE, NOISY])
    return Study("fig3", "Policy Shaping, Figure 3: Action Biasing's r_h (0 is plain BQL)", cells)


def _build_fig4(options: _RunOptions) -> Study:
    def summarize_cell(trial: Trial, result: Result, _: Results) -> ResultRecord:
        smoothed_returns = np.convolve(result.returns, np.ones(_SMOOTHING_WINDOW) / _SMOOTHING_WINDOW, "valid")
        return describe_condition(result) | {
            "mean_return": result.mean_return,
            "standard_error": result.standard_error,
            "final_return": float(smoothed_returns[-1]),
            "crosses_zero": int((smoothed_returns > 0).argmax()) + _SMOOTHING_WINDOW // 2
            if smoothed_returns.max() > 0
            else None,
            "paper": published.FIGURE_4_CROSSES_ZERO.get(trial.agent.name),
        }

    cells = options.build_cells(
        ["frogger-6x6"], [MODERATE], _AGENTS, summarize_cell, episode_count=50_000, paper_run_count=160
    )
    return Study("fig4", "Policy Shaping, Figure 4: the larger Frogger", cells)


def _build_fig5(options: _RunOptions) -> Study:
    cells = _build_setting_cells(options, "bql+advise", "c_hat", (0.55, 0.8, 1.0), [MODERATE])
    return Study("fig5", "Policy Shaping, Figure 5: a wrong estimate of C", cells)


def _build_rmax(options: _RunOptions) -> Study:
    def summarize_cell(trial: Trial, result: Result, _: Results) -> ResultRecord:
        return describe_condition(result) | {
            "total_reward": result.mean_return * trial.episodes,
            "standard_error": result.standard_error and result.standard_error * trial.episodes,
            "paper": published.RMAX_TOTALS[trial.agent.name][list(published.RMAX_EPISODES).index(trial.game)],
        }

    cells = [
        cell
        for maze, episode_count in published.RMAX_EPISODES.items()
        for cell in options.build_cells([maze], None, published.RMAX_TOTALS, summarize_cell, episode_count, 40)
    ]
    return Study("rmax", "Shaped R-max, Figures 3 and 4: total reward", cells, is_cumulative=True)


EXPERIMENTS: dict[str, Callable[[_RunOptions], Study]] = {
    "table1": _build_table1,
    "fig2": _build_fig2,
    "fig3": _build_fig3,
    "fig4": _build_fig4,
    "fig5": _build_fig5,
    "rmax": _build_rmax,
}


def build_experiments(name: str, run_count: int | None = None, seed: int = 0) -> list[Study]:
    """Return the studies that `reproduce` runs for `name`, `run_count` and `seed`, with no results yet."""
    if name != "all" and name not in EXPERIMENTS:
        raise make_unknown_name_error("experiment", name, [*EXPERIMENTS, "all"])
    return [
        build_study(_RunOptions(run_count, seed)) for key, build_study in EXPERIMENTS.items() if name in (key, "all")
    ]


def reproduce(
    name: str, runs: int | None = None, seed: int = 0, jobs: int | None = None, executor: Executor | None = None
) -> list[Study]:
    """Run the experiment `name`, or "all", and return a study for each.

    Args:
        runs: The run count of each cell; by default the paper's.
        seed: The seed from which every run's random stream derives.
        jobs: The thread count if there is no `executor`; by default one per core.
    """
    studies = build_experiments(name, runs, seed)
    run_studies(studies, jobs, executor)
    return studies
