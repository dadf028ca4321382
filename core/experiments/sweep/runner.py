"""Plays the runs that a sweep's store lacks, and writes the output files."""

import re
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from core.domains.game import Game
from core.experiments.executor import Batch, resolve_worker_count, run_batches, split_batches
from core.experiments.output import write_settings, write_table
from core.experiments.sweep.plan import DEFAULT_EPISODE_COUNT, DEFAULT_SEED_COUNT, DEFAULT_TEACHER, Plan, make_plan
from core.experiments.sweep.results import Sweep, compute_curve_edges, summarize_run
from core.experiments.sweep.store import Provenance, open_store
from core.experiments.trial import RunnerFactory, Trial, play_batch
from core.jit import Floats
from core.training.episodes import ProgressCallback
from core.utils.errors import translate_os_errors
from core.utils.text import transpose_rows
lazy from core.experiments import figure_style
lazy from core.experiments.sweep.figures import draw_figures

type ProgressFactory = Callable[[str, int], AbstractContextManager[ProgressCallback | None]]
"""Takes a stage's title and episode count, and returns a context whose value is that stage's progress callback."""
type _SeedBatch = Batch[list[int]]
type _SeedsByCell = dict[Trial, list[int]]
_MAX_PENDING_BATCHES = 2000
_FIGURE_FILE_NAME = re.compile(r"(returns|curves)-\d\d\.(png|svg)")


def sweep(
    games: str | Path | Game | Iterable[str | Path | Game],
    agents: str | Iterable[str],
    teachers: str | Iterable[str] = DEFAULT_TEACHER,
    parameters: Mapping[str, Any] | None = None,
    seeds: int | Iterable[int] = DEFAULT_SEED_COUNT,
    episodes: int = DEFAULT_EPISODE_COUNT,
    out: str | Path | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: ProgressFactory | None = None,
) -> Sweep:
    """Run every combination of `games`, `agents`, `teachers`, `parameters` and `seeds`, and return the tables.

    Args:
        parameters: The values of each setting to vary. Each multiplies only the agents or teachers that have it.
        seeds: The seeds, or their count.
        episodes: The episode count of each run.
        out: A directory to resume from and write to. With None, no file is read or written.
        jobs: The thread count if there is no `executor`; by default one per core.
        progress: Called at the start of each stage.
    """
    plan = make_plan(games, agents, teachers, parameters, seeds, episodes)
    return run_plan(plan, None if out is None else Path(out), jobs, executor, progress)


def run_plan(
    plan: Plan,
    output_directory: Path | None,
    jobs: int | None,
    executor: Executor | None,
    open_progress: ProgressFactory | None,
) -> Sweep:
    """Play the runs of `plan` that are not stored in `output_directory`. The rest is as in `sweep`."""
    worker_count = resolve_worker_count(jobs)
    provenance = Provenance.from_cells(plan.cells)
    keys = provenance.compute_keys(plan.cells)

    def run_stage(title: str, seeds_by_cell: _SeedsByCell, on_batch: Callable[[_SeedBatch, Floats], None]) -> None:
        batches = [batch for cell, seeds in seeds_by_cell.items() for batch in split_batches(cell, seeds)]
        if not batches:
            return
        episode_count = sum(len(batch.runs) * batch.trial.episodes for batch in batches)
        task = partial(_play_seeds, provenance)
        with (
            open_progress(title, episode_count) if open_progress else nullcontext() as on_progress,
            closing(
                run_batches(task, batches, worker_count, executor, on_progress, _MAX_PENDING_BATCHES, in_order=False)
            ) as outputs,
        ):
            for batch, summaries in outputs:
                on_batch(batch, summaries)

    with open_store(output_directory) as store:

        def select_seeds(is_stored: bool) -> _SeedsByCell:
            stored_runs = ((cell, store.read_runs(key)) for cell, key in keys.items())
            return {cell: [seed for seed in plan.seeds if (seed in runs) == is_stored] for cell, runs in stored_runs}

        def invalidate_if_different(batch: _SeedBatch, summaries: Floats) -> None:
            key = keys[batch.trial]
            if store.read_runs(key)[batch.runs[0]].tobytes() != summaries.tobytes():
                store.delete_runs(key)

        def store_batch(batch: _SeedBatch, summaries: Floats) -> None:
            store.add_runs(keys[batch.trial], batch.runs, summaries)

        # No digest covers a module that a plug-in imports, or a file that it reads. So repeat one run of each cell.
        sample_seeds = {cell: seeds[:1] for cell, seeds in select_seeds(is_stored=True).items()}
        run_stage("Checking the kept runs", sample_seeds, invalidate_if_different)
        missing_seeds = select_seeds(is_stored=False)
        missing_count = sum(map(len, missing_seeds.values()))
        run_stage(f"Playing {missing_count:,} of {plan.run_count:,} runs", missing_seeds, store_batch)
        cell_runs = (store.read_runs(keys[cell]) for cell in plan.cells)
        run_summaries = [np.array([runs[seed] for seed in plan.seeds]) for runs in cell_runs]
        result = Sweep(plan, provenance, run_summaries, reused=plan.run_count - missing_count)
        if output_directory:
            with translate_os_errors(f"cannot write in {output_directory}"):
                _write_output(result, output_directory)
    return result


def _play_seeds(
    provenance: Provenance,
    cell: Trial,
    seeds: list[int],
    on_progress: ProgressCallback | None,
    get_runner: RunnerFactory,
) -> Floats:
    """Play run 0 of each of `seeds` on a worker, and return a row from `summarize_run` for each."""
    provenance.require_local_match()
    runner = get_runner(cell)
    edges = compute_curve_edges(cell)
    results = (play_batch(replace(cell, seed=seed), range(1), on_progress, lambda _: runner) for seed in seeds)
    return np.array([summarize_run(result, edges) for result in results], "<f8")


def _write_output(result: Sweep, output_directory: Path) -> None:
    for name, rows in ("runs", result.runs), ("summary", result.summary), ("curves", result.curves):
        write_table(output_directory / f"{name}.csv", transpose_rows(rows))
    write_settings(output_directory / "settings.json", result.settings)
    for path in output_directory.iterdir():
        if _FIGURE_FILE_NAME.fullmatch(path.name):  # An earlier sweep in this directory may have had more pages.
            path.unlink()
    if find_spec("matplotlib"):
        for stem, figure in draw_figures(result):
            figure_style.save_formats(figure, output_directory, stem)
