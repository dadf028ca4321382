"""Names that users depend on, which a rename in the source must not change."""

from pathlib import Path

import pytest
import typer

from core import label_table
from devtools.pilot import launch_app, run_in_event_loop
from tui_trainer.cli import app


@pytest.mark.parametrize(
    ("size", "keys", "expected"),
    [
        ((80, 24), "y", "board policies curve"),
        ((80, 24), "v y", "board policies values"),
        ((80, 24), "w y", "board policies wishes"),
        ((80, 24), "x y", "board policies curve map:π"),
        ((80, 24), "a y", "board policies ranking rivalcurves"),
        ((80, 24), "space r y", "board policies curve movestrip"),
        ((120, 40), "y", "board policies values wishes habits curve"),
    ],
)
@run_in_event_loop
async def test_exported_label_names_the_visible_panels(saves, size, keys, expected):
    async with launch_app(saves, agent="apprentice", size=size) as player:
        await player.press_keys(keys)
        assert label_table(player.session)["panels"] == [expected]


def list_commands(command, path="tui-trainer"):
    """Yield one line for `command` and for each subcommand: its path and its options."""
    options = [name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)]
    yield " ".join([path, *sorted(name for name in options if name.startswith("-"))])
    for name, subcommand in sorted(getattr(command, "commands", {}).items()):
        yield from list_commands(subcommand, f"{path} {name}")


def test_cli_keeps_its_command_and_option_names():
    """Unless it is given explicitly, Typer derives an option's name from its Python parameter."""
    expected = (Path(__file__).parent / "commands.txt").read_text(encoding="utf-8").splitlines()
    assert list(list_commands(typer.main.get_command(app))) == expected
