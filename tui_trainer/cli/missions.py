"""The `missions` commands."""

from typing import Annotated

import typer

from core.utils.errors import require_in_range
from core.utils.saved_keys import encode_record
from tui_trainer.cli import interactive
from tui_trainer.cli import options as opt
from tui_trainer.cli.options import format_examples
from tui_trainer.cli.printing import announce_slow_steps, print_json, print_line, print_table
lazy from core.missions.exam import check_mission
lazy from core.missions.progress import ProgressStore
lazy from core.missions.schema import list_campaign_files, load_mission
lazy from core.missions.simulated_player import calibrate_mission
lazy from tui_trainer import router
lazy from tui_trainer.screens.app_state import SessionOptions

app = typer.Typer(help="The campaign, and missions of your own.")


def _list_mission_names() -> list[str]:
    return list(list_campaign_files())


MissionName = Annotated[
    str,
    typer.Argument(
        metavar="MISSION", help="A name or number from the list, or a file.", autocompletion=_list_mission_names
    ),
]


@app.command("list")
def list_missions(
    context: typer.Context, as_json: opt.Json = False, saves_directory: opt.SavesDirectory = None
) -> None:
    """List the campaign, with your best results."""
    progress_store = ProgressStore(opt.open_saves(context, saves_directory).directory)
    if problem := progress_store.find_problem():
        typer.echo(f"{problem}.", err=True)
    best_results = progress_store.read_best_results()
    rows = []
    for mission in map(load_mission, _list_mission_names()):
        stars, presses = best_results.get(mission.name, (0, None))
        description = {"name": mission.name, "title": mission.title, "game": mission.game.kind, "par": mission.par}
        rows.append(description | {"limit": mission.presses, "stars": stars, "best": presses})
    if as_json:
        print_json({"rows": rows})
    else:
        print_table([{"#": number, **row} for number, row in enumerate(rows, 1)])


@app.command("play", epilog=format_examples("missions play hello", "missions play my-mission.toml"))
def play_mission(
    context: typer.Context,
    mission_name: MissionName,
    seed: opt.Seed = None,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
    ascii_only: opt.Ascii = False,
    theme: opt.Theme = None,
    is_kiosk: opt.Kiosk = False,
) -> None:
    """Go straight to a mission."""
    options = opt.apply_options(context, saves_directory, plugins, ascii_only, is_kiosk, theme)
    mission = load_mission(mission_name)
    app_state = interactive.create_app_state(options, SessionOptions(seed=seed))
    interactive.open_app(app_state, options, router.start_mission(mission, app_state))


@app.command("check", epilog=format_examples("missions check hello", "missions check my-mission.toml ana --seed 3"))
def run_exam(
    context: typer.Context,
    mission_name: MissionName,
    save_name: Annotated[str | None, typer.Argument(metavar="[SAVE]", help="[default: the untaught twin]")] = None,
    seed: int = 0,
    as_json: opt.Json = False,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
) -> None:
    """Sit a mission's exam. With no save, the agent has the mission's episodes and no teaching."""
    saves = opt.open_saves(context, saves_directory, plugins)
    mission = load_mission(mission_name)
    with announce_slow_steps():
        result = check_mission(mission, None if save_name is None else saves.load(save_name), seed)
    exam = mission.exam
    if as_json:
        print_json({"mission": mission.name, "episodes": exam.episode_count, **encode_record(result)})
        return
    outcome = "passed" if result.passed else "failed"
    agent_name = "The untaught twin" if save_name is None else save_name
    success_count = round(result.kept * exam.episode_count)
    print_line(
        f"{agent_name} {outcome}: {success_count} of {exam.episode_count} kept the goal; {exam.min_success_count} must."
    )
    if result.passed and save_name is not None:
        grade = (
            f"{result.stars} of 3 stars" if result.stars else "no star, as a person did not teach it within the rules"
        )
        print_line(f"{result.presses} presses, against a par of {mission.par}: {grade}.")


@app.command("par", epilog=format_examples("missions par my-mission.toml"))
def suggest_par(
    context: typer.Context,
    mission_name: MissionName,
    seed_count: Annotated[int, typer.Option("--seeds", help="How many times to try it.")] = 10,
    as_json: opt.Json = False,
    plugins: opt.Plugins = None,
) -> None:
    """Try a mission on a simulated person and on the untaught twin, and suggest its par."""
    opt.apply_options(context, plugins=plugins)
    require_in_range("seeds", seed_count, 1, 1000)
    with announce_slow_steps():
        calibration = calibrate_mission(load_mission(mission_name), range(seed_count))
    if as_json:
        print_json(calibration._asdict())
        return
    print_line(
        f"The untaught twin failed {calibration.twin_failures} of {seed_count} exams; "
        "in a good mission it fails nearly all."
    )
    print_line(f"A simulated person passed {calibration.passes} of {seed_count} within the limits.")
    print_line(
        "Allow more presses or episodes, or ask for less." if calibration.par is None else f"par = {calibration.par}"
    )
