"""The commands that run many agents: compare, sweep and reproduce."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Annotated

import typer

from core.utils.errors import TrainerError, translate_os_errors
from core.utils.text import escape_unprintable
from tui_trainer.cli import options as opt
from tui_trainer.cli.options import format_examples
from tui_trainer.cli.printing import print_json, print_line, print_plot, print_table, show_progress
lazy from core.domains.registry import make_game
lazy from core.experiments.cluster import open_dask_executor
lazy from core.experiments.output import write_figure, write_tables
lazy from core.experiments.papers import build_experiments
lazy from core.experiments.study import ResultRecord, Study, build_comparison, collect_trials, run_studies
lazy from core.experiments.sweep.plan import read_plan
lazy from core.experiments.sweep.results import describe_cells
lazy from core.experiments.sweep.runner import run_plan
lazy from core.teachers.base import Teaching
lazy from core.training.episodes import ProgressCallback

app = typer.Typer()
_MAX_PLOTS = 16
_MAX_ROWS = 200
_SWEEP_COLUMNS = {
    "mean_return": "mean_return",
    "low_95": "mean_return_low",
    "high_95": "mean_return_high",
    "final_return": "final_return",
    "labels": "labels",
}
"""The column of a sweep's summary that is printed under each heading."""


@app.command(
    "compare",
    epilog=format_examples(
        "compare pacman --agent bql --agent bql+advise --agent apprentice",
        "compare frogger --agent bql+advise --likelihood 0.1,0.5,1 --consistency 0.55,0.8 --out study",
        "compare pacman --agent bql+action-biasing:r_h=500 --agent bql+action-biasing:r_h=1000",
    ),
)
def compare_agents(
    context: typer.Context,
    game_name: opt.Game,
    agents: opt.Agents = None,
    likelihoods: Annotated[
        list[str] | None, typer.Option("--likelihood", metavar="L,L,...", help="[default: 1]")
    ] = None,
    consistencies: Annotated[
        list[str] | None, typer.Option("--consistency", metavar="C,C,...", help="[default: 0.9]")
    ] = None,
    episode_count: Annotated[int, typer.Option("--episodes")] = 300,
    run_count: Annotated[int, typer.Option("--runs")] = 100,
    teacher: Annotated[str, typer.Option(help=f"{opt.SIMULATED_HELP}; none; or replay:NAME.")] = "oracle",
    accept_any: opt.AcceptAny = False,
    no_reward: opt.NoReward = False,
    settings: opt.Settings = None,
    seed: int = 0,
    jobs: opt.Jobs = None,
    output_directory: opt.OutputDirectory = None,
    as_json: opt.Json = False,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
) -> None:
    """Compare agents: curves, and a table with 95% intervals."""
    saves = opt.open_saves(context, saves_directory, plugins)
    game = make_game(game_name)
    if not agents:
        raise TrainerError("name the agents to compare, with --agent A --agent B")
    teacher, recording = opt.resolve_batch_teacher(teacher, game, saves)
    study = build_comparison(
        game,
        likelihoods=_parse_numbers("--likelihood", likelihoods),
        consistencies=_parse_numbers("--consistency", consistencies),
        teaching=Teaching(teacher, accepts_any=accept_any, reward=not no_reward),
        agents=opt.parse_agents(agents, settings),
        episodes=episode_count,
        runs=run_count,
        seed=seed,
        recording=recording,
    )
    _run_and_report([study], jobs, output_directory, as_json)


@app.command(
    "sweep",
    epilog=format_examples(
        "sweep study.toml", "sweep study.toml --plugin mine.py --out results", "sweep study.toml --dask local"
    ),
)
def run_sweep(
    context: typer.Context,
    plan_path: Annotated[Path, typer.Argument(metavar="FILE", help="A TOML file: see docs/researcher/sweeps.md.")],
    output_directory: Annotated[
        Path | None,
        typer.Option("--out", help="The folder to resume from and write to.  [default: NAME-results, beside FILE]"),
    ] = None,
    jobs: opt.Jobs = None,
    dask_address: Annotated[
        str | None,
        typer.Option("--dask", metavar="ADDRESS", help='A Dask scheduler, or "local" for --jobs processes here.'),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the file and list its cells; play nothing.")
    ] = False,
    as_json: opt.Json = False,
    plugins: opt.Plugins = None,
) -> None:
    """Run games x agents x teachers x parameters x seeds. Run it again to resume."""
    opt.apply_options(context, plugins=plugins)
    plan = read_plan(plan_path)
    output_directory = output_directory or plan_path.with_name(f"{plan_path.stem}-results")
    conditions = describe_cells(plan)
    title = f"{len(plan.cells):,} cells, each {len(plan.seeds):,} runs of {plan.cells[0].episodes:,} episodes"
    if dry_run:
        if as_json:
            print_json({"seeds": plan.seeds, "rows": conditions})
        else:
            _print_cells(title, conditions)
        return
    try:
        with nullcontext() if dask_address is None else open_dask_executor(dask_address, jobs) as executor:
            result = run_plan(plan, output_directory, jobs, executor, _show_or_log_progress)
    except KeyboardInterrupt:
        print("Stopped; the finished runs are kept, and the same command goes on from them.", file=sys.stderr)
        raise typer.Abort from None
    if as_json:
        print_json({"reused": result.reused, "seeds": plan.seeds, "rows": result.summary})
    else:
        measures = [{heading: row[column] for heading, column in _SWEEP_COLUMNS.items()} for row in result.summary]
        _print_cells(title, conditions, measures)
    _print_output_location(output_directory)


@app.command(
    "reproduce", epilog=format_examples("reproduce table1", "reproduce all --out results", "reproduce fig4 --runs 10")
)
def reproduce_experiment(
    experiment: Annotated[
        str, typer.Argument(metavar="EXPERIMENT", help="table1, fig2, fig3, fig4, fig5, rmax or all.")
    ],
    run_count: Annotated[int | None, typer.Option("--runs", help="[default: as many as the paper]")] = None,
    seed: int = 0,
    jobs: opt.Jobs = None,
    output_directory: opt.OutputDirectory = None,
    as_json: opt.Json = False,
) -> None:
    """Run the papers' experiments: ours beside theirs."""
    _run_and_report(build_experiments(experiment.lower(), run_count, seed), jobs, output_directory, as_json)


def _print_cells(title: str, conditions: list[ResultRecord], measures: list[ResultRecord] | None = None) -> None:
    """Print the columns of `conditions` that distinguish the cells, followed by each cell's `measures`."""
    columns = [column for column in conditions[0] if _is_informative(column, conditions)]
    rows = [
        {column: None if row[column] is None else str(row[column]) for column in columns}
        for row in conditions[:_MAX_ROWS]
    ]
    print_line(f"{title}; the first {_MAX_ROWS}:" if len(conditions) > _MAX_ROWS else title)
    print_table([row | measures[index] if measures else row for index, row in enumerate(rows)])


def _is_informative(column: str, rows: list[ResultRecord]) -> bool:
    # An agent's setting is None where it has its default, so even a single value distinguishes cells.
    if column in ("game", "agent", "teacher") or column.startswith("agent."):
        return True
    return len({row[column] for row in rows} - {None}) > 1


@contextmanager
def _show_or_log_progress(title: str, total_episodes: int) -> Iterator[ProgressCallback]:
    """Show a progress bar; or with no terminal, as in a batch job, print a line at each 10% of `total_episodes`."""
    finished_count = 0
    lock = Lock()

    def log_progress(episode_count: int) -> None:
        nonlocal finished_count
        with lock:
            previous_decile = 10 * finished_count // total_episodes
            finished_count += episode_count
            if 10 * finished_count // total_episodes > previous_decile:
                print(f"{title}: {100 * finished_count // total_episodes}%", file=sys.stderr, flush=True)

    with show_progress(title, total_episodes) as on_progress:
        yield on_progress or log_progress


def _parse_numbers(option: str, arguments: list[str] | None) -> list[float]:
    numbers: list[float] = []
    for argument in arguments or []:
        try:
            numbers += map(float, argument.replace(",", " ").split())
        except ValueError:
            raise TrainerError(
                f"{option} takes numbers with commas between, such as 0.5,0.8, not {argument!r:.80}"
            ) from None
    return numbers


def _run_and_report(studies: list[Study], jobs: int | None, output_directory: Path | None, as_json: bool) -> None:
    """Run `studies`, then print and write them. After an interrupt, do so for the finished cells, and abort."""
    if output_directory:
        _prepare_output_directory(studies, output_directory)
    trials = collect_trials(studies)
    run_count = sum(trial.runs for trial in trials)
    episode_count = sum(trial.runs * trial.episodes for trial in trials)
    is_complete = True
    try:
        with show_progress(f"{run_count:,} runs", episode_count) as on_progress:
            run_studies(studies, jobs, on_progress=on_progress)
    except KeyboardInterrupt:
        is_complete = False
        print(f"Stopped; {len(studies[0].results)} of {len(trials)} cells were finished.", file=sys.stderr)
    studies = [study for study in studies if study.rows]
    if as_json:
        rows = [{"experiment": study.name, **row} for study in studies for row in study.rows]
        print_json({"complete": is_complete, "seed": trials[0].seed, "rows": rows})
    else:
        for study in studies:
            _print_study(study)
    if output_directory:
        _write_studies(studies, output_directory)
    if not is_complete:
        raise typer.Abort


def _prepare_output_directory(studies: list[Study], output_directory: Path) -> None:
    """Create `output_directory`, and raise if it already has the table of one of `studies`."""
    with translate_os_errors(f"cannot write in {output_directory}"):
        output_directory.mkdir(parents=True, exist_ok=True)
    for study in studies:
        if (output_directory / f"{study.name}.csv").exists():
            raise TrainerError(
                f"{output_directory} holds {study.name}.csv already; choose another --out, or delete that file"
            )


def _print_study(study: Study) -> None:
    for plot in study.plots[:_MAX_PLOTS]:
        print_plot(plot)
    print()
    print_line(study.title)
    print_table(study.rows)


def _write_studies(studies: list[Study], output_directory: Path) -> None:
    with translate_os_errors(f"cannot write in {output_directory}"):
        for study in studies:
            write_tables(study, output_directory)
            if find_spec("matplotlib"):
                write_figure(study, output_directory)
    _print_output_location(output_directory)


def _print_output_location(output_directory: Path) -> None:
    suffix = "." if find_spec("matplotlib") else ', without figures: they need the "figures" extra.'
    print(escape_unprintable(f"Wrote {output_directory}{suffix}"), file=sys.stderr)
