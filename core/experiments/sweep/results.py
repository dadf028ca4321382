"""A finished sweep, as tidy tables."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from core.experiments.statistics import (
    BOOTSTRAP_RESAMPLE_COUNT,
    BOOTSTRAP_SEED,
    Estimates,
    bootstrap_means,
    compute_bin_edges,
    compute_bin_means,
)
from core.experiments.study import ResultRecord
from core.experiments.sweep.axes import TEACHING_FIELDS, get_teacher_settings, is_teaching_parameter
from core.experiments.sweep.plan import Plan
from core.experiments.sweep.store import Provenance
from core.experiments.trial import Result, Trial
from core.jit import Floats, Ints

_COUNT_MEASURES = ("labels", "steps", "memory_was_full")
"""The measures that are integers for one run, and are reported with no interval."""
MEASURES = ("mean_return", "final_return", "final_win_rate", *_COUNT_MEASURES)
_MAX_CURVE_BINS = 25


@dataclass(frozen=True, repr=False, eq=False)
class Sweep:
    """The result of `sweep`. `runs`, `summary` and `curves` are lists of rows, which `pandas.DataFrame` accepts."""

    plan: Plan
    provenance: Provenance
    run_summaries: list[Floats]
    """For each cell, an array of shape (seeds, measures + bins), whose rows are from `summarize_run`."""
    reused: int
    """The number of runs that were read from the store."""

    @cached_property
    def conditions(self) -> list[ResultRecord]:
        """The columns that identify each cell."""
        return describe_cells(self.plan)

    @cached_property
    def estimates(self) -> list[Estimates]:
        """For each cell, the bootstrap estimates of the columns of its `run_summaries`."""
        return [bootstrap_means(summaries) for summaries in self.run_summaries]

    @cached_property
    def runs(self) -> list[ResultRecord]:
        """One row per cell and seed."""
        rows = []
        for cell, condition, summaries in zip(self.plan.cells, self.conditions, self.run_summaries, strict=True):
            configuration = self._describe_configuration(cell)
            for seed, values in zip(self.plan.seeds, summaries[:, : len(MEASURES)].tolist(), strict=True):
                measures = {
                    name: int(value) if name in _COUNT_MEASURES else _replace_nan(value)
                    for name, value in zip(MEASURES, values, strict=True)
                }
                rows.append(condition | {"seed": seed} | measures | configuration)
        return rows

    @cached_property
    def summary(self) -> list[ResultRecord]:
        """One row per cell, with its means over seeds."""
        rows = []
        for cell, condition, estimates in zip(self.plan.cells, self.conditions, self.estimates, strict=True):
            row = condition | {"runs": len(self.plan.seeds)}
            for column, name in enumerate(MEASURES):
                if name in _COUNT_MEASURES:
                    row[name] = float(estimates.means[column])
                else:
                    row |= _describe_estimate(name, estimates, column)
            rows.append(row | self._describe_configuration(cell))
        return rows

    @cached_property
    def curves(self) -> list[ResultRecord]:
        """One row per cell and bin of episodes, with its mean return."""
        rows = []
        for cell, condition, estimates in zip(self.plan.cells, self.conditions, self.estimates, strict=True):
            for column, (start, stop) in enumerate(pairwise(compute_curve_edges(cell).tolist()), len(MEASURES)):
                episodes = {"first_episode": start + 1, "last_episode": stop}
                rows.append(condition | episodes | _describe_estimate("return", estimates, column))
        return rows

    @property
    def settings(self) -> dict[str, Any]:
        """The content of settings.json: all that is needed to repeat the sweep."""
        cells = self.plan.cells
        return self.provenance._asdict() | {
            "layouts": {cell.game: cell.layout for cell in cells},
            "seeds": self.plan.seeds,
            "bootstrap": {"resamples": BOOTSTRAP_RESAMPLE_COUNT, "seed": BOOTSTRAP_SEED},
            "cells": [
                {"game": cell.game} | asdict(cell.teaching) | self._describe_configuration(cell) for cell in cells
            ],
        }

    def _describe_configuration(self, cell: Trial) -> ResultRecord:
        return {
            "episodes": cell.episodes,
            "full_agent": cell.format_full_agent(),
            "full_teacher": cell.teaching.teacher,
            "version": self.provenance.versions["tui-trainer"],
        }


def compute_curve_edges(cell: Trial) -> Ints:
    """Return the edges of the episode bins in which a sweep stores the learning curves of `cell`."""
    return compute_bin_edges(cell.episodes, _MAX_CURVE_BINS)


def summarize_run(result: Result, edges: Ints) -> list[float]:
    """Return the `MEASURES` of one run's `result`, with NaN for no win rate, then its mean return in each bin."""
    win_rate = result.final_win_rate
    means = result.mean_return, result.final_return, math.nan if win_rate is None else win_rate
    counts = result.labels.sum(), result.steps, result.memory_was_full
    return [*means, *counts, *compute_bin_means(result.returns, edges)]


def describe_cells(plan: Plan) -> list[ResultRecord]:
    """Return a row that identifies each cell of `plan`. All have the same columns, with None if one does not apply."""
    rows = [_describe_cell(cell) for cell in plan.cells]
    empty_row = dict.fromkeys(column for row in rows for column in row)
    return [empty_row | row for row in rows]


def _describe_cell(cell: Trial) -> ResultRecord:
    teaching = cell.teaching
    return {
        "game": cell.game,
        "agent": cell.agent.name,
        "teacher": teaching.name,
        **{
            name: getattr(teaching, name) if is_teaching_parameter(teaching, name) else None for name in TEACHING_FIELDS
        },
        **{f"agent.{name}": value for name, value in cell.agent.settings},
        **{f"teacher.{name}": value for name, value in get_teacher_settings(teaching).items()},
    }


def _describe_estimate(name: str, estimates: Estimates, column: int) -> ResultRecord:
    keys = name, f"{name}_low", f"{name}_high"
    return {key: _replace_nan(float(values[column])) for key, values in zip(keys, estimates, strict=True)}


def _replace_nan(value: float) -> float | None:
    return None if math.isnan(value) else value
