"""The commands that train, evaluate and solve without the app."""

import sys
import time
from contextlib import ExitStack
from dataclasses import fields, replace
from typing import Annotated, Any

import typer

from core.utils.errors import TrainerError
from tui_trainer.cli import options as opt
from tui_trainer.cli.options import format_examples
from tui_trainer.cli.printing import announce_slow_steps, print_json, print_line, print_plot, print_table, show_progress
lazy from core.agents.registry import FEEDBACK, LEARNERS
lazy from core.domains.game import Game
lazy from core.domains.registry import get_game_descriptions, make_game, rebuild_game
lazy from core.experiments.executor import resolve_worker_count, run_trials
lazy from core.experiments.single_run import make_session_trial, train_session
lazy from core.experiments.study import Plot, compute_optimal_return
lazy from core.experiments.trial import Result, Trial
lazy from core.mdp import solver
lazy from core.session import evaluation
lazy from core.session.session import Session
lazy from core.storage.handle import SaveHandle
lazy from core.teachers.approximate_oracles import get_approximate_oracle_name
lazy from core.teachers.base import Teaching
lazy from core.teachers.learned import get_teacher_return
lazy from core.teachers.registry import SIMULATED_TEACHERS
lazy from tui_trainer.widgets.formatting import format_compact, format_count

app = typer.Typer()
_ADMISSIBILITY_MESSAGES = {
    True: "Its potential is admissible: Φ is never below V*.",
    False: "Its potential is NOT admissible: Φ is below V* somewhere.",
    None: "It has no potential.",
}


@app.command(
    "train",
    epilog=format_examples(
        "train pacman --agent bql+advise --likelihood 0.5 --consistency 0.8 --runs 500",
        "train frogger --episodes 50 --save frog",
        "train --load frog --episodes 1000 --save frog",
        "train pacman --agent bql+isabl --teacher one-sided:says=wrong",
        "train pacman --agent q+tamer --teacher replay:pacman-1",
    ),
)
def train_agent(
    context: typer.Context,
    game_name: Annotated[
        str | None, typer.Argument(metavar="[GAME]", help="With --load, a board to move the agent to.")
    ] = None,
    agent: opt.Agent = None,
    episode_count: Annotated[int, typer.Option("--episodes")] = 300,
    run_count: Annotated[int, typer.Option("--runs", help="Independent runs to average over.")] = 1,
    teacher: Annotated[
        str | None, typer.Option(help=f"{opt.SIMULATED_HELP}; none; or replay:NAME.  [default: oracle, or the save's]")
    ] = None,
    likelihood: opt.Likelihood = None,
    consistency: opt.Consistency = None,
    accept_any: opt.AcceptAny = False,
    no_reward: opt.NoReward = False,
    settings: opt.Settings = None,
    seed: Annotated[int | None, typer.Option(help="[default: 0]")] = None,
    jobs: opt.Jobs = None,
    source_name: Annotated[str | None, typer.Option("--load", metavar="NAME", help="Go on from this save.")] = None,
    target_name: Annotated[
        str | None,
        typer.Option("--save", metavar="NAME", help="Keep the agent (the first run's) under a new name, or --load's."),
    ] = None,
    as_json: opt.Json = False,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
) -> None:
    """Train without the interface. Nothing is kept unless --save says so."""
    saves = opt.open_saves(context, saves_directory, plugins)
    worker_count = resolve_worker_count(jobs)
    teaching_changes = opt.drop_unset(
        likelihood=likelihood,
        consistency=consistency,
        accepts_any=accept_any or None,
        reward=False if no_reward else None,
    )
    with ExitStack() as stack:
        handle = None
        if source_name is None:
            if game_name is None:
                raise TrainerError("name a GAME to train on, or a save with --load")
            game = make_game(game_name)
            teacher, recording = opt.resolve_batch_teacher(teacher or "oracle", game, saves)
            [agent_spec] = opt.parse_agents([agent or "apprentice"], settings)
            teaching = replace(Teaching(teacher), **teaching_changes)
            session = Session(game, agent_spec, teaching, seed or 0, recording=recording)
        else:
            if agent or seed is not None or run_count != 1 or (teacher or "").startswith(opt.REPLAY_PREFIX):
                raise TrainerError("--load goes on with one saved agent, so takes no --agent, --seed, --runs or replay")
            if game_name is not None:
                session = saves.load(source_name).moved_to(game_name)
            elif target_name is not None and saves.is_among(target_name, [source_name]):
                session, handle = saves.open(source_name)
                stack.enter_context(handle)
            else:
                session = saves.load(source_name)
            if teacher is not None:
                teaching_changes["teacher"] = teacher and opt.resolve_batch_teacher(teacher, session.game, saves)[0]
            _reconfigure_session(session, teaching_changes, settings)
        trial = make_session_trial(session, episode_count, run_count)
        if target_name is not None and handle is None:
            handle = stack.enter_context(saves.create_handle(target_name))
        if run_count == 1:
            result, seconds = _train_single_run(session, trial, handle)
        else:
            result, seconds = _train_all_runs(trial, worker_count)
            if handle:  # Workers keep no agents, so run 0 is repeated for the save.
                _train_single_run(session, trial, handle)
    _report_training(result, seconds, handle, as_json)


def _reconfigure_session(session: Session, teaching_changes: dict[str, Any], settings: list[str] | None) -> None:
    """Checkpoint a loaded `session`, then apply `teaching_changes` and the agent's NAME=VALUE `settings`."""
    if session.has_changed_since_checkpoint:
        session.add_checkpoint("before training")
    session.teach_with(**teaching_changes)
    if settings:
        [agent_spec] = opt.parse_agents([str(session.agent)], settings)
        for name, value in agent_spec.settings:
            session.set(name, value)


def _train_single_run(session: Session, trial: Trial, handle: SaveHandle | None) -> tuple[Result, float]:
    with show_progress(f"{session.agent.name} on {session.game.name}", trial.episodes) as on_progress:
        result, seconds = train_session(session, trial, on_progress)
    if handle:
        handle.write(session.snapshot())
    return result, seconds


def _train_all_runs(trial: Trial, worker_count: int) -> tuple[Result, float]:
    with show_progress(f"{trial.agent.name} on {trial.game}", trial.episodes * trial.runs) as on_progress:
        trial.create_prepared_runner()  # The reported time excludes solving and compiling.
        start_time = time.perf_counter()
        [result] = run_trials([trial], worker_count, on_progress=on_progress)
        return result, time.perf_counter() - start_time


def _report_training(result: Result, seconds: float, handle: SaveHandle | None, as_json: bool) -> None:
    trial = result.trial
    game = rebuild_game(trial.game, trial.layout)
    teacher_return = get_teacher_return(game) if trial.teaching.is_simulated else None
    optimal_return = compute_optimal_return(trial) if not as_json or trial.teaching.is_simulated else None
    teacher = _get_teacher_name(trial, game, is_solved=optimal_return is not None)
    if result.memory_was_full and not trial.agent.component_classes[0].uses_features:
        print("note: this board has more states than a table can hold, so later ones were not learned", file=sys.stderr)
    if as_json:
        print_json(_describe_result(result, seconds, teacher, teacher_return))
        return
    approximate_oracle = get_approximate_oracle_name(game)
    teacher_title = {"none": "no teacher", approximate_oracle: f"{approximate_oracle} teacher"}.get(teacher, teacher)
    print_plot(Plot(f"{trial.game}, {teacher_title}", {trial.agent.name: result}, optimal_return, is_cumulative=False))
    _print_summary(result, seconds, teacher_return)
    if handle:
        print_line(f"Saved{' the first run' if trial.runs > 1 else ''} as {handle.path}.")
    else:
        print_line("Not saved; --save NAME keeps the agent.")


def _get_teacher_name(trial: Trial, game: Game, is_solved: bool) -> str:
    """Return the teacher that `trial` actually had. On an unsolved `game`, "oracle" means its approximate oracle."""
    if trial.recording:
        return "replay"
    if trial.teaching.teacher == "oracle" and not is_solved:
        return get_approximate_oracle_name(game)
    return trial.teaching.teacher


def _describe_result(result: Result, seconds: float, teacher: str, teacher_return: float | None) -> dict[str, Any]:
    return {
        "game": result.trial.game,
        "agent": str(result.trial.agent),
        "teacher": teacher,
        **opt.drop_unset(teacher_return=teacher_return),
        "seed": result.trial.seed,
        "runs": result.trial.runs,
        "mean_return": result.mean_return,
        "steps": result.steps,
        "seconds": seconds,
        "returns": result.returns.tolist(),
        "labels": result.labels.tolist(),
        "win_rates": None if result.win_rates is None else result.win_rates.tolist(),
    }


def _print_summary(result: Result, seconds: float, teacher_return: float | None) -> None:
    wins = "" if result.final_win_rate is None else f", winning {result.final_win_rate:.0%}"
    print_line(
        f"Mean return {format_compact(result.mean_return)}; "
        f"in the last {result.final_episode_count:,}: {format_compact(result.final_return)}{wins}."
    )
    if teacher_return is not None:
        print_line(
            f"The learned teacher's own mean return is {format_compact(teacher_return)}; "
            "it may not be the best possible."
        )
    print_line(
        f"{format_count(result.trial.runs, 'run')}, {result.labels.sum():,.0f} labels a run, "
        f"{result.steps:,} steps in {seconds:.2f} s."
    )


@app.command(
    "evaluate", epilog=format_examples("evaluate pacman-1", "evaluate pacman-1 --game pacman-full --episodes 20")
)
def evaluate_save(
    context: typer.Context,
    name: opt.SaveName,
    episode_count: Annotated[int, typer.Option("--episodes")] = 100,
    seed: int = 0,
    game: opt.OtherGame = None,
    as_json: opt.Json = False,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
) -> None:
    """Play a saved agent without learning or teacher."""
    session = opt.open_saves(context, saves_directory, plugins).load(name)
    with show_progress(name, episode_count) as on_progress:
        result = evaluation.evaluate(session, episode_count, seed, game, on_progress)
    row = {"episodes": episode_count, **result._asdict()}
    if as_json:
        print_json(row)
    else:
        print_table([row])


@app.command("solve", epilog=format_examples("solve pacman", "solve my-maze.lay --json"))
def solve_game(
    context: typer.Context, game_name: opt.Game, as_json: opt.Json = False, plugins: opt.Plugins = None
) -> None:
    """Solve a game exactly, and check its potential."""
    opt.apply_options(context, plugins=plugins)
    game = make_game(game_name)
    with announce_slow_steps():
        solution = solver.solve(game)
    if as_json:
        print_json(
            {
                "game": game.name,
                "states": solution.states,
                "optimal_return": solution.optimal_return,
                "win_rate": solution.win_rate,
                "admissible": solution.admissible,
            }
        )
        return
    wins = "" if solution.win_rate is None else f" and wins {solution.win_rate:.1%}"
    print_line(
        f"{game.name}: {solution.states:,} states. The optimal policy returns {solution.optimal_return:.6g}{wins}."
    )
    print_line(_ADMISSIBILITY_MESSAGES[solution.admissible])


@app.command("list")
def list_components(context: typer.Context, as_json: opt.Json = False, plugins: opt.Plugins = None) -> None:
    """List the games, the parts of agents, the simulated teachers and their settings."""
    opt.apply_options(context, plugins=plugins)
    registries: dict[str, dict[str, Any]] = {"learner": LEARNERS, "feedback": FEEDBACK, "teacher": SIMULATED_TEACHERS}
    tables: dict[str, list[dict[str, Any]]] = {
        "games": [{"game": name, "about": description} for name, description in get_game_descriptions().items()]
    }
    for category, registry in registries.items():
        tables[category] = [
            {category: name, "about": (cls.__doc__ or "").partition("\n")[0]} for name, cls in registry.items()
        ]
    tables["settings"] = [
        {
            "of": name,
            "setting": field.name,
            "default": "" if field.default is None else str(field.default),
            "about": field.metadata["meaning"],
        }
        for registry in registries.values()
        for name, cls in registry.items()
        for field in fields(
            cls if registry is SIMULATED_TEACHERS else cls.Settings
        )  # A teacher's class is its settings.
    ]
    if as_json:
        print_json(tables)
        return
    for rows in tables.values():
        print_table(rows)
        print()
    print_line("An agent is LEARNER[+potential][+FEEDBACK][:SETTING=VALUE,...]; apprentice is feature-q+wish-advise.")
    print_line("A simulated teacher is NAME[:SETTING=VALUE,...].")
