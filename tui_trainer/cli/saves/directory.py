"""The `saves` commands that list, describe and delete."""

import sys
from typing import Annotated

import typer

from core.utils.errors import TrainerError
from core.utils.text import escape_unprintable
from tui_trainer.cli import options as opt
from tui_trainer.cli.options import format_examples
from tui_trainer.cli.printing import announce_slow_steps, print_json, print_line, print_table
from tui_trainer.cli.saves.output import build_save_record, strip_utc_offset
lazy from core.domains.live_game import LiveGame
lazy from core.interactive.explanations import list_feature_preferences
lazy from core.storage.export import measure_teachers
lazy from core.teachers.learned import load_teacher_return
lazy from tui_trainer.widgets.formatting import format_confidence

app = typer.Typer()


@app.command("list")
def list_saves(context: typer.Context, as_json: opt.Json = False, saves_directory: opt.SavesDirectory = None) -> None:
    """List the saves, the latest first."""
    saves = opt.open_saves(context, saves_directory)
    rows, unreadable = [], []
    for name in saves.names():
        try:
            rows.append(build_save_record(name, saves.read_summary(name)))
        except TrainerError as error:
            unreadable.append({"name": name, "problem": str(error)})
    if as_json:
        print_json({"saves": rows, "unreadable": unreadable})
        return
    for row in rows:
        del row["steps"]
        row["saved"] = strip_utc_offset(row["saved"])
    print_table(rows)
    for entry in unreadable:
        print_line(entry["problem"])
    if not rows and not unreadable:
        print_line(f"There are no saves in {saves.directory.absolute()} yet.")


@app.command("show")
def show_save(
    context: typer.Context,
    name: opt.SaveName,
    as_json: opt.Json = False,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
) -> None:
    """Describe a save, with what it takes you to want and each teacher's measured L and C."""
    saves = opt.open_saves(context, saves_directory, plugins)
    session = saves.load(name)
    row = build_save_record(name, saves.read_summary(name))
    with announce_slow_steps():
        teachers = {teacher: measures._asdict() for teacher, measures in measure_teachers(session).items()}
    hypotheses = session.guesses()
    hypothesis_rows = [{"text": hypothesis.text, "chance": hypothesis.chance} for hypothesis in hypotheses]
    preference_rows = [preference._asdict() for preference in list_feature_preferences(session)]
    if as_json:
        print_json(
            row | {"seed": session.seed, "teachers": teachers, "habits": preference_rows, "wishes": hypothesis_rows}
        )
        return
    saved_time = strip_utc_offset(row["saved"])
    print_line(f"{name}: {row['agent']} on {row['game']}, seed {session.seed}, saved {saved_time}")
    print_line(f"{row['episodes']:,} episodes, {row['steps']:,} steps, {row['labels']:,} labels")
    if isinstance(session.game, LiveGame) and teachers["oracle"]["labels"]:
        teachers = {"learned" if teacher == "oracle" else teacher: measures for teacher, measures in teachers.items()}
        mean_return = load_teacher_return(session.game)
        detail = "" if mean_return is None else f", whose own mean return is {mean_return:.4g}"
        print_line(
            f"Its simulated teacher follows a learned policy{detail}; consistency is measured against that policy."
        )
    for hypothesis in hypotheses:
        print_line(f"I think you want me to {hypothesis.text}: {format_confidence(hypothesis.chance)}")
    teacher_rows = [{"teacher": teacher, **measures} for teacher, measures in teachers.items()]
    for rows in teacher_rows, preference_rows:
        if rows:
            print()
            print_table(rows)


@app.command("delete")
def delete_save(
    context: typer.Context,
    name: opt.SaveName,
    is_confirmed: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even at a terminal.")] = False,
    as_json: opt.Json = False,
    saves_directory: opt.SavesDirectory = None,
) -> None:
    """Delete a save. For 30 days, undelete can bring it back."""
    saves = opt.open_saves(context, saves_directory)
    if not is_confirmed and sys.stdin.isatty() and saves.resolve_path(name).exists():
        typer.confirm(f"Delete '{escape_unprintable(name)}'?", abort=True, err=True)
    saves.delete(name)
    if as_json:
        print_json({"deleted": name})
    else:
        print_line(f"Deleted {name}; saves undelete brings it back.")


@app.command("undelete", epilog=format_examples("saves undelete", "saves undelete pacman-1 --save old-pacman"))
def undelete_save(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="[default: the latest deleted]")] = None,
    new_name: Annotated[
        str | None, typer.Option("--save", metavar="NEW", help="Bring it back under this name.")
    ] = None,
    as_json: opt.Json = False,
    saves_directory: opt.SavesDirectory = None,
) -> None:
    """Bring back a deleted save."""
    name = opt.open_saves(context, saves_directory).undelete(name, new_name)
    if as_json:
        print_json({"name": name})
    else:
        print_line(f"{name} is back.")
