"""The commands that open the app."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, NoReturn

import typer

from core.utils.errors import TrainerError, make_unknown_name_error, require_in_range
from tui_trainer.cli import options as opt
from tui_trainer.cli.options import GlobalOptions, format_examples
lazy from core.interactive.arena import DEFAULT_AGENTS, Arena
lazy from core.interactive.pacer import PACES
lazy from core.storage.directory import Saves
lazy from core.teachers.base import Teaching
lazy from tui_trainer import router
lazy from tui_trainer.cli.kiosk import open_guest_saves
lazy from tui_trainer.cli.launch import launch_app
lazy from tui_trainer.screens.app_state import AppState, SessionOptions, generate_seed
lazy from tui_trainer.screens.base import BaseScreen
lazy from tui_trainer.terminal.takeover import open_or_take_over

app = typer.Typer()


def open_home(options: GlobalOptions, game: str | None, agent: str | None) -> None:
    """Open the app at the campaign; or at free play, in a kiosk or if `game` or `agent` is specified."""
    session_options = SessionOptions(**opt.drop_unset(game=game, agent=agent))
    if game or agent or options.is_kiosk:
        session_options.create_session()  # Reject an invalid name before the app enters the alternate screen.
        open_app(create_app_state(options, session_options), options, router.create_home_screen)
    open_app(create_app_state(options, session_options), options, router.create_campaign_screen)


@app.command(
    "play",
    epilog=format_examples(
        "play pacman", "play frogger --agent bql+advise --name demo", "play my-maze.lay --pace veto"
    ),
)
def play_game(
    context: typer.Context,
    game: opt.Game,
    agent: opt.Agent = None,
    teacher: Annotated[str, typer.Option(help=f"you; {opt.SIMULATED_HELP}; or none.")] = "you",
    pace: Annotated[str, typer.Option(help="step, veto, ask or play.")] = "step",
    seed: opt.Seed = None,
    name: Annotated[str | None, typer.Option(help="The new save's name.  [default: GAME-1, GAME-2, ...]")] = None,
    likelihood: opt.Likelihood = None,
    consistency: opt.Consistency = None,
    no_reward: opt.NoReward = False,
    settings: opt.Settings = None,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
    ascii_only: opt.Ascii = False,
    theme: opt.Theme = None,
    is_kiosk: opt.Kiosk = False,
) -> None:
    """Go straight to the board with a new agent."""
    options = opt.apply_options(context, saves_directory, plugins, ascii_only, is_kiosk, theme)
    if pace not in PACES:
        raise make_unknown_name_error("pace", pace, PACES)
    teaching = replace(
        Teaching(teacher, reward=not no_reward), **opt.drop_unset(likelihood=likelihood, consistency=consistency)
    )
    [agent_spec] = opt.parse_agents([agent or "apprentice"], settings)
    session_options = SessionOptions(game, str(agent_spec), teaching, pace, seed)
    session = session_options.create_session()
    app_state = create_app_state(options, session_options)
    saves = app_state.saves
    if app_state.is_kiosk and saves.names():  # A returning guest is offered their existing save.
        open_app(app_state, options, router.create_home_screen)
    handle = saves.create_numbered_handle(session.game.name) if name is None else saves.create_handle(name)
    live_session = app_state.attach_session(session, handle, pace)
    if name is not None:
        live_session.autosave.mark_dirty()
    open_app(app_state, options, lambda: router.create_teach_screen(live_session))


@app.command("resume", epilog=format_examples("resume", "resume pacman-1", "resume pacman-1 --game pacman-full"))
def resume_save(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="[default: the latest]")] = None,
    game: opt.OtherGame = None,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
    ascii_only: opt.Ascii = False,
    theme: opt.Theme = None,
) -> None:
    """Go on from a save. With --game, a copy goes on under a new name."""
    options = opt.apply_options(context, saves_directory, plugins, ascii_only, theme=theme)
    saves = _open_user_saves(options)
    name = saves.get_latest_name() if name is None else name
    if game is None:
        session, handle = open_or_take_over(saves, name)
    else:
        session = saves.load(name).moved_to(game)
        handle = saves.create_numbered_handle(session.game.name)
    app_state = create_app_state(options)
    live_session = app_state.attach_session(session, handle)
    if game is not None:
        live_session.autosave.mark_dirty()
    open_app(app_state, options, lambda: router.create_session_screen(app_state))


@app.command("race", epilog=format_examples("race pacman", "race my-maze.lay"))
def race_agent(
    context: typer.Context,
    game: opt.Game,
    seed: Annotated[int | None, typer.Option(help="[default: a random one]")] = None,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
    ascii_only: opt.Ascii = False,
    theme: opt.Theme = None,
) -> None:
    """Play a board yourself, then race your latest agent on it."""
    require_in_range("seed", seed or 0, 0, 2**63 - 1)
    options = opt.apply_options(context, saves_directory, plugins, ascii_only, theme=theme)
    app_state = create_app_state(options, SessionOptions(seed=seed))
    race = app_state.create_race(game)
    open_app(app_state, options, lambda: router.create_race_screen(race))


@app.command("arena", epilog=format_examples("arena pacman", "arena maze-4x6 --agent rmax --agent q --teacher none"))
def open_arena(
    context: typer.Context,
    game: opt.Game,
    agents: opt.Agents = None,
    teacher: Annotated[str, typer.Option(help=f"{opt.SIMULATED_HELP}; or none.")] = "oracle",
    likelihood: opt.Likelihood = None,
    consistency: opt.Consistency = None,
    run_count: Annotated[
        int | None,
        typer.Option("--runs", help="Of each agent, for the bands.  [default: 10; 3 on a board too large to solve]"),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="[default: a random one]")] = None,
    plugins: opt.Plugins = None,
    ascii_only: opt.Ascii = False,
    theme: opt.Theme = None,
) -> None:
    """Watch two to five agents learn side by side."""
    options = opt.apply_options(context, plugins=plugins, ascii_only=ascii_only, theme=theme)
    if Teaching(teacher).teacher == "you":
        raise TrainerError("an arena's teacher is simulated or none; to teach yourself, use play and press a")
    app_state = create_app_state(options)
    teaching = replace(Teaching(teacher), **opt.drop_unset(likelihood=likelihood, consistency=consistency))
    seed = generate_seed() if seed is None else seed
    arena = Arena(game, agents or DEFAULT_AGENTS, teaching, seed, app_state.worker, run_count)
    open_app(app_state, options, lambda: router.create_arena_screen(arena))


def _open_user_saves(options: GlobalOptions) -> Saves:
    saves = Saves(options.saves_directory)
    return open_guest_saves(saves) if options.is_kiosk else saves


def require_terminal() -> None:
    """Raise `TrainerError` unless standard input and standard error, on which the app draws, are terminals."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise TrainerError(
            "the app needs a terminal (over SSH, use ssh -t); to work without one, use tui-trainer train"
        )


def create_app_state(options: GlobalOptions, session_options: SessionOptions | None = None) -> AppState:
    """Validate the terminal and `options`, and return the app's state, with `session_options` for a new session."""
    require_terminal()
    options.detect_capabilities()  # Reject an invalid theme before a save is created.
    return AppState(_open_user_saves(options), session_options, options.is_kiosk)


def open_app(app_state: AppState, options: GlobalOptions, create_first_screen: Callable[[], BaseScreen]) -> NoReturn:
    """Run the app, starting at the screen that `create_first_screen` returns, and exit with its status."""
    raise typer.Exit(launch_app(app_state, options.detect_capabilities(), create_first_screen))
