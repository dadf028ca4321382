"""Writes tables and settings for any experiment, and all the output files of a study."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from core.experiments.statistics import compute_bin_centers, compute_bin_edges, compute_bin_means
from core.experiments.study import Plot, Study, collect_trials
from core.experiments.trial import Trial
from core.jit import Floats
from core.teachers.replay import Recording
from core.utils.atomic_write import replace_atomically
from core.utils.text import escape_unprintable, transpose_rows, write_csv
lazy from core.experiments import figure_style

_MAX_CURVE_POINTS = 100
_MAX_PANELS = 16
_CURVE_COLUMNS = ("panel", "curve", "episode", "return", "standard_error", "labels")


def write_table(path: Path, columns: Mapping[str, Sequence[Any]]) -> None:
    """Replace `path` atomically with `columns` as CSV."""
    text = io.StringIO()
    write_csv(text, columns)
    with replace_atomically(path) as file:
        file.write(text.getvalue().encode())


def write_settings(path: Path, settings: Mapping[str, Any]) -> None:
    """Replace `path` atomically with `settings` as JSON."""
    with replace_atomically(path) as file:
        file.write(json.dumps(settings, indent=1).encode())


def write_tables(study: Study, output_directory: Path) -> None:
    """Write NAME.csv, NAME-curves.csv and NAME-settings.json in `output_directory`, where NAME is that of `study`."""
    write_table(output_directory / f"{study.name}.csv", transpose_rows(study.rows))
    write_table(output_directory / f"{study.name}-curves.csv", _tabulate_curves(study))
    write_settings(output_directory / f"{study.name}-settings.json", _describe_study(study))


def write_figure(study: Study, output_directory: Path) -> None:
    """Write the plots of `study` in `output_directory`. Raises `ImportError` without the "figures" extra."""
    plots = study.plots[:_MAX_PANELS]
    if not plots:
        return
    with figure_style.open_slide(14 if len(plots) < 5 else 11, study.title) as figure:
        figure.supxlabel("episode")
        figure.supylabel("total reward" if study.is_cumulative else "return, ± one standard error")
        for plot in plots:
            axes = figure_style.add_panel(figure, len(plots), escape_unprintable(plot.title))
            for index, label in enumerate(plot.curves):
                episodes, values, errors = downsample_curve(plot, label, _MAX_CURVE_POINTS)
                figure_style.add_curve(axes, index, label, episodes, values, (values - errors, values + errors))
            if plot.optimal_return is not None and not plot.is_cumulative:
                axes.axhline(plot.optimal_return, color="grey", linewidth=1, label="optimal")
        figure_style.add_legend(figure, *figure.axes[0].get_legend_handles_labels())
        figure_style.save_formats(figure, output_directory, study.name)


def downsample_curve(plot: Plot, label: str, max_points: int) -> tuple[Floats, Floats, Floats]:
    """Return the episodes, values and standard errors of the curve `label`, in at most `max_points` bins.

    A bin has its mean; or in a cumulative `plot`, the total at its last episode, with a standard error of 0.
    """
    result = plot.curves[label]
    edges = compute_bin_edges(result.trial.episodes, max_points)
    if plot.is_cumulative:
        return edges[1:].astype(float), result.returns.cumsum()[edges[1:] - 1], np.zeros(len(edges) - 1)
    values = compute_bin_means(result.returns, edges)
    return compute_bin_centers(edges), values, compute_bin_means(result.return_errors, edges)


def get_package_versions(trials: list[Trial]) -> dict[str, str]:
    """Return the installed version of each package that the results of `trials` depend on."""
    packages = ["tui-trainer", "numpy", "numba"]
    if any(trial.game.startswith("gym:") for trial in trials):
        packages.append("gymnasium")
    return {name: version(name) for name in packages}


def _tabulate_curves(study: Study) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {name: [] for name in _CURVE_COLUMNS}
    for plot in study.plots:
        for label, result in plot.curves.items():
            episode_count = result.trial.episodes
            columns["panel"] += [plot.title] * episode_count
            columns["curve"] += [label] * episode_count
            columns["episode"] += range(1, episode_count + 1)
            columns["return"] += result.returns.round(6).tolist()
            columns["standard_error"] += result.return_errors.round(6).tolist()
            columns["labels"] += result.labels.round(6).tolist()
    return columns


def _describe_study(study: Study) -> dict[str, Any]:
    """Return all that is needed to repeat `study`."""
    trials = collect_trials([study])
    return {
        "title": study.title,
        "versions": get_package_versions(trials),
        "plugins": list(dict.fromkeys(path for trial in trials for path in trial.plugins)),
        # The labels are copied, since their source save may change.
        "recordings": {
            _format_teacher(trial): _encode_recording(trial.recording) for trial in trials if trial.recording
        },
        "trials": [_describe_trial(trial) | {"finished": trial in study.results} for trial in trials],
    }


def _describe_trial(trial: Trial) -> dict[str, Any]:
    return {
        "game": trial.game,
        "layout": trial.layout,
        "agent": trial.format_full_agent(),
        **asdict(trial.teaching),
        "teacher": _format_teacher(trial),
        "episodes": trial.episodes,
        "runs": trial.runs,
        "seed": trial.seed,
    }


def _format_teacher(trial: Trial) -> str:
    return f"replay:{trial.recording.source}" if trial.recording else trial.teaching.teacher


def _encode_recording(recording: Recording) -> dict[str, Any]:
    return {
        "states": recording.states.tolist(),
        "actions": recording.actions.tolist(),
        "signs": recording.signs.tolist(),
    }
