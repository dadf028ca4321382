"""The `saves` commands that inspect other people's saves, read-only."""

import json
from pathlib import Path
from typing import Annotated

import typer

from core.utils.errors import TrainerError, make_unknown_name_error, translate_os_errors
from tui_trainer.cli import interactive
from tui_trainer.cli import options as opt
from tui_trainer.cli.options import format_examples
from tui_trainer.cli.printing import print_line, print_table
from tui_trainer.cli.saves.output import open_output
lazy from core.classroom.figure import write_figure
lazy from core.classroom.report import REPORT_COLUMNS, Report, build_report
lazy from core.interactive.controller import SessionController
lazy from core.interactive.live_session import LiveSession
lazy from core.storage.autosave import Autosave
lazy from core.storage.handle import ReadOnlySaveHandle
lazy from core.utils.text import write_csv
lazy from tui_trainer import router

app = typer.Typer()
_FORMATS = ("table", "csv", "json")
_REQUIRED_COLUMNS = ("participant", "save", "episodes", "labels", "win_rate", "mean_return")
_OPTIONAL_COLUMNS = ("condition", "mission", "exams", "presses", "stars", "problem")


@app.command(
    "report",
    epilog=format_examples(
        "saves report /srv/class", "saves report /srv/class --anonymous --out class.csv --figure class.png"
    ),
)
def report_saves(
    directory: Annotated[Path, typer.Argument(metavar="FOLDER")],
    file_format: Annotated[
        str | None, typer.Option("--format", help="table, csv or json.  [default: by the ending of --out, or table]")
    ] = None,
    output_path: Annotated[
        Path | None, typer.Option("--out", help="A new file, for CSV or JSON.  [default: standard output]")
    ] = None,
    figure_path: Annotated[
        Path | None, typer.Option("--figure", help="A new PNG, SVG or PDF file, for the learning curves.")
    ] = None,
    is_anonymous: Annotated[bool, typer.Option("--anonymous", help="Replace names with codes.")] = False,
    as_json: opt.Json = False,
) -> None:
    """One row for every save under a folder, with its mission's results."""
    file_format = "json" if as_json else (file_format or _infer_format(output_path)).lower()
    if file_format not in _FORMATS:
        raise make_unknown_name_error("format", file_format, _FORMATS)
    if output_path and file_format == "table":
        raise TrainerError("--out needs --format csv or json, not table")
    # Checked now, so that a failure does not leave the figure written.
    with translate_os_errors(f"cannot write {output_path}"):
        if output_path and (output_path.exists() or not output_path.parent.is_dir()):
            raise TrainerError(f"cannot write {output_path}: it must be a new file, in a directory that exists")
    report = build_report(directory.expanduser(), is_anonymous)
    if figure_path:
        write_figure(report, figure_path)
    with open_output(output_path) as file:
        if file_format == "csv":
            write_csv(file, {column: [row[column] for row in report.rows] for column in REPORT_COLUMNS})
        elif file_format == "json":
            print(json.dumps({"rows": report.rows, "absent": report.absent_participants}), file=file)
        else:
            _print_report(report)


def _infer_format(output_path: Path | None) -> str:
    if output_path is None:
        return "table"
    return "json" if output_path.suffix.lower() == ".json" else "csv"


def _print_report(report: Report) -> None:
    columns = {key for key in _OPTIONAL_COLUMNS if any(row[key] is not None for row in report.rows)} | {
        *_REQUIRED_COLUMNS
    }
    print_table([{key: value for key, value in row.items() if key in columns} for row in report.rows])
    if report.absent_participants:
        print_line(f"No save yet: {', '.join(report.absent_participants)}.")
    elif not report.rows:
        print_line("There are no saves in that folder.")


@app.command("replay", epilog=format_examples("saves replay /srv/class/Ana/hello-1.agent"))
def replay_save(
    context: typer.Context,
    name: opt.SaveName,
    saves_directory: opt.SavesDirectory = None,
    plugins: opt.Plugins = None,
    ascii_only: opt.Ascii = False,
    theme: opt.Theme = None,
) -> None:
    """Watch a lesson again, move by move with its labels. It only reads the save, which may be open elsewhere."""
    options = opt.apply_options(context, saves_directory, plugins, ascii_only, theme=theme)
    app_state = interactive.create_app_state(options)
    session = app_state.saves.load(name)
    if not session.history:
        raise TrainerError(f"{name} holds no moves that were played on screen")
    handle = ReadOnlySaveHandle(app_state.saves.resolve_path(name))
    live_session = LiveSession(SessionController(session, "veto", worker=app_state.worker), Autosave(session, handle))
    interactive.open_app(app_state, options, lambda: router.create_replay_screen(live_session))
