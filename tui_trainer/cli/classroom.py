"""The `class` commands."""

from pathlib import Path
from typing import Annotated

import typer

from tui_trainer.cli import interactive
from tui_trainer.cli import options as opt
from tui_trainer.cli.options import GlobalOptions, format_examples
from tui_trainer.cli.printing import print_json, print_line, print_table
lazy from core.classroom.conditions import read_design
lazy from core.classroom.guest import load_guest
lazy from core.classroom.openssh import AUTHORIZED_KEYS_FILE, SSHD_CONFIG_FILE
lazy from core.classroom.roster import read_roster
lazy from core.classroom.setup import set_up_class
lazy from tui_trainer import router
lazy from tui_trainer.screens.app_state import AppState

app = typer.Typer(help="Set up a class or a study, whose guests log in over SSH.")
ClassDirectory = Annotated[Path, typer.Argument(metavar="FOLDER", help="The class's folder.")]


@app.command(
    "setup",
    epilog=format_examples(
        "class setup students.csv /srv/class --mission hello --mission mine.toml --account teach",
        "class setup students.csv /srv/class --study study.toml",
    ),
)
def set_up_classroom(
    roster_path: Annotated[Path, typer.Argument(metavar="LIST", help="A CSV file with names and public keys.")],
    directory: ClassDirectory,
    missions: Annotated[
        list[str] | None, typer.Option("--mission", help="A name, number or file. Repeat it.  [default: the campaign]")
    ] = None,
    study_path: Annotated[
        Path | None, typer.Option("--study", help="A TOML file with a consent text and conditions.")
    ] = None,
    account: Annotated[str | None, typer.Option(help="The account that guests share, and nobody else uses.")] = None,
    sshd_config: Annotated[
        Path | None, typer.Option(help="Where to write that account's settings.  [default: FOLDER/sshd_config]")
    ] = None,
    as_json: opt.Json = False,
) -> None:
    """Make a folder for each guest, and the files that OpenSSH needs. Run it again when the list changes."""
    design = read_design(study_path) if study_path else None
    entries, skipped_rows = read_roster(roster_path)
    register = set_up_class(directory, entries, missions or (), design, account, sshd_config)
    rows = [
        {"name": member.name, "code": member.code, "keys": len(member.keys), "condition": member.condition or None}
        for member in register.members
    ]
    if as_json:
        skipped = [{"line": line_number, "text": text} for line_number, text in skipped_rows.items()]
        mission_names = list(register.mission_texts)
        print_json({"folder": str(register.directory), "missions": mission_names, "rows": rows, "skipped": skipped})
        return
    print_table([{key: row[key] for key in row if key != "condition" or register.design.conditions} for row in rows])
    for line_number, text in skipped_rows.items():
        print_line(f"Skipped line {line_number}, which is not a person: {text}")
    print_line(f"Missions: {', '.join(register.mission_texts)}.")
    if removed_names := [member.name for member in register.members if not member.keys]:
        print_line(f"No longer listed, so shut out, with their saves kept: {', '.join(removed_names)}.")
    if not register.account:
        keys_path = register.directory / AUTHORIZED_KEYS_FILE
        print_line(f"Add the lines of {keys_path} to ~/.ssh/authorized_keys, or use --account.")
    else:
        config_path = sshd_config or register.directory / SSHD_CONFIG_FILE
        print_line(f"Once sshd has loaded {config_path}, guests run: ssh {register.account}@HOST")


@app.command("enter", epilog=format_examples("class enter /srv/class P3fa9c1"))
def enter_classroom(
    directory: ClassDirectory, code: Annotated[str, typer.Argument(metavar="CODE", help="As setup prints it.")]
) -> None:
    """Open the app as one guest. It is what sshd runs for their key."""
    guest = load_guest(directory, code)
    interactive.require_terminal()
    app_state = AppState(guest.saves, is_kiosk=True, guest=guest)
    interactive.open_app(app_state, GlobalOptions(), lambda: router.create_guest_screen(guest))
