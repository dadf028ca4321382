"""The `saves` commands for a save's checkpoints."""

from typing import Annotated, Any

import typer

from core.utils.saved_keys import encode_record
from tui_trainer.cli import options as opt
from tui_trainer.cli.options import format_examples
from tui_trainer.cli.printing import print_json, print_line, print_table
from tui_trainer.cli.saves.output import build_save_record, format_local_time, strip_utc_offset

app = typer.Typer()


@app.command("history")
def list_checkpoints(
    context: typer.Context,
    name: opt.SaveName,
    as_json: opt.Json = False,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
) -> None:
    """List the points that a save can go back to."""
    checkpoints, current_id = opt.open_saves(context, saves_directory, plugins).read_history(name)
    rows: list[dict[str, Any]] = [
        encode_record(checkpoint) | {"parent": checkpoint.parent or None, "time": format_local_time(checkpoint.time)}
        for checkpoint in checkpoints
    ]
    if as_json:
        print_json({"name": name, "parent": current_id or None, "points": rows})
        return
    columns = ["id", "parent", "episodes", "labels", "reason"]
    if any(row["name"] for row in rows):
        columns.append("name")
    print_table([{column: row[column] for column in columns} | {"time": strip_utc_offset(row["time"])} for row in rows])
    print_line(
        f"The save goes on from point {current_id}; saves restore goes back to any of them."
        if checkpoints
        else "No points yet. One is made before turbo, the oracle or training; saves mark makes one now."
    )


@app.command("mark", epilog=format_examples('saves mark pacman-1 "left half first"'))
def create_checkpoint(
    context: typer.Context,
    name: opt.SaveName,
    title: Annotated[str, typer.Argument(metavar="[TITLE]", help="A name for the point.")] = "",
    as_json: opt.Json = False,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
) -> None:
    """Make a point at a save's present, to come back to."""
    session, handle = opt.open_saves(context, saves_directory, plugins).open(name)
    with handle:
        checkpoint = session.mark(title)
        handle.write(session.snapshot())
    if as_json:
        print_json({"name": name, "id": checkpoint.id})
    else:
        print_line(f"Marked as point {checkpoint.id}.")


@app.command(
    "restore", epilog=format_examples("saves restore pacman-1 2", "saves restore pacman-1 2 --save second-try")
)
def restore_checkpoint(
    context: typer.Context,
    name: opt.SaveName,
    checkpoint: Annotated[str, typer.Argument(metavar="ID", help="A point's number or name, from saves history.")],
    new_name: Annotated[
        str | None, typer.Option("--save", metavar="NEW", help="Leave NAME alone, and start a new save.")
    ] = None,
    as_json: opt.Json = False,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
) -> None:
    """Go back to a point. Nothing is discarded: the present becomes a point too."""
    saves = opt.open_saves(context, saves_directory, plugins)
    row = build_save_record(new_name or name, saves.read_summary(saves.restore(name, checkpoint, new_name)))
    if as_json:
        print_json(row)
    else:
        print_line(f"{row['name']} is at point {checkpoint}: {row['episodes']:,} episodes, {row['labels']:,} labels.")
