"""The `saves` commands that export a save's labels, or merge several saves' labels into one agent."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from core.utils.errors import TrainerError, make_unknown_name_error
from core.utils.text import escape_unprintable
from tui_trainer.cli import options as opt
from tui_trainer.cli.options import format_examples
from tui_trainer.cli.printing import announce_slow_steps, print_json, print_line, print_table
from tui_trainer.cli.saves.output import open_output
lazy from core.classroom.discovery import load_participant_sessions
lazy from core.session.session import Session
lazy from core.storage import merging
lazy from core.storage.directory import Saves
lazy from core.storage.export import curve_table, label_table, write_json_lines
lazy from core.storage.merging import replace_session
lazy from core.utils.text import write_csv

app = typer.Typer()
_FORMATS = ("csv", "jsonl")


@app.command(
    "export",
    epilog=format_examples(
        "saves export pacman-1 > labels.csv", "saves export pacman-1 --what curve --out curve.jsonl"
    ),
)
def export_table(
    context: typer.Context,
    name: opt.SaveName,
    table_name: Annotated[str, typer.Option("--what", help="labels or curve.")] = "labels",
    file_format: Annotated[
        str | None, typer.Option("--format", help="csv or jsonl.  [default: by the ending of --out, or csv]")
    ] = None,
    output_path: Annotated[Path | None, typer.Option("--out", help="A new file.  [default: standard output]")] = None,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
) -> None:
    """Write a save's labels or learning curve as CSV or JSON Lines."""
    tables = {"labels": label_table, "curve": curve_table, "curves": curve_table}
    has_json_suffix = output_path and output_path.suffix.lower() in (".jsonl", ".ndjson", ".json")
    file_format = (file_format or ("jsonl" if has_json_suffix else "csv")).lower()
    if file_format not in _FORMATS:
        raise make_unknown_name_error("format", file_format, _FORMATS)
    if table_name not in tables:
        raise make_unknown_name_error("table", table_name, tables)
    with announce_slow_steps():
        columns = tables[table_name](opt.open_saves(context, saves_directory, plugins).load(name))
    with open_output(output_path) as file:
        write_columns = write_csv if file_format == "csv" else write_json_lines
        write_columns(file, columns)


@app.command(
    "merge",
    epilog=format_examples(
        "saves merge ana ben chi --save pooled", "saves merge /srv/class --mission hello --save all"
    ),
)
def merge_saves(
    context: typer.Context,
    names: Annotated[
        list[str], typer.Argument(metavar="NAME...", help="Saves taught on the same board, or a class's folder.")
    ],
    target_name: Annotated[
        str, typer.Option("--save", "--into", metavar="NAME", help="A new save, or one of those pooled.")
    ],
    mission: Annotated[str | None, typer.Option(help="Of a folder, only this mission's saves.")] = None,
    game: Annotated[str | None, typer.Option(help="Of a folder, only this board's saves.")] = None,
    agent: opt.Agent = None,
    seed: int = 0,
    as_json: opt.Json = False,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
) -> None:
    """Pool several people's labels into one new agent, which judges each person's consistency apart."""
    saves = opt.open_saves(context, saves_directory, plugins)
    sessions_by_teacher = _load_class_sessions(saves, names, mission, game)
    is_target_a_source = not sessions_by_teacher and saves.is_among(target_name, names)
    previous_session, handle = (
        saves.open(target_name) if is_target_a_source else (None, saves.create_handle(target_name))
    )
    with handle, announce_slow_steps():
        sessions_by_teacher = sessions_by_teacher or {name: [saves.load(name)] for name in names}
        merged = merging.merge(sessions_by_teacher, agent or "apprentice", seed)
        if previous_session:
            replace_session(previous_session, merged, "before a merge")
        handle.write(merged.snapshot())
    rows = [
        {"teacher": name, "labels": label_count, "c_hat": merged.consistency(teacher_id)}
        for teacher_id, (name, label_count) in enumerate(merged.counters().labels.items())
        if label_count
    ]
    if as_json:
        print_json({"name": target_name, "teachers": rows})
    else:
        print_table(rows)
        print_line(f"Saved as {handle.path}.")


def _load_class_sessions(
    saves: Saves, names: list[str], mission: str | None, game: str | None
) -> dict[str, list[Session]]:
    """Return each participant's sessions if `names` is one directory, or else {}. A save's name takes precedence."""
    if len(names) > 1 or names[0] in saves.names() or not os.path.isdir(names[0]):  # noqa: PTH112 (it never raises)
        if mission or game:
            raise TrainerError("--mission and --game choose among the saves of one folder")
        return {}
    sessions, unreadable_saves = load_participant_sessions(Path(names[0]), mission, game)
    for save in unreadable_saves:
        print(escape_unprintable(f"Left out {save.path}: {save.error_message}"), file=sys.stderr)
    return sessions
