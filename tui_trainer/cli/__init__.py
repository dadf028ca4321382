"""The `tui-trainer` command. Commands import the engine only when they run, so that `--help` is quick.

The docstring of each command's function is its help text.
"""

import gc
import os
import sys
from typing import Annotated

import typer

from core.utils.errors import TrainerError
from core.utils.text import escape_unprintable
from tui_trainer import __version__
from tui_trainer.cli import classroom, experiments, interactive, missions, saves, training
from tui_trainer.cli.crash import CRASH_EXIT_STATUS, report_crash
from tui_trainer.cli.options import (
    Ascii,
    GlobalOptions,
    Kiosk,
    Plugins,
    SavesDirectory,
    Theme,
    apply_options,
    format_examples,
)

_USAGE_EXIT_STATUS = 2
_INTERRUPT_EXIT_STATUS = 130

app = typer.Typer(
    rich_markup_mode=None, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)
for _module in (interactive, training, experiments):
    app.add_typer(_module.app)
app.add_typer(missions.app, name="missions")
app.add_typer(classroom.app, name="class")
app.add_typer(saves.app, name="saves")


@app.callback(
    invoke_without_command=True,
    epilog=format_examples(
        "", "play frogger --agent bql+advise", "train pacman --agent bql+advise --runs 100", "reproduce table1"
    ),
)
def handle_global_options(
    context: typer.Context,
    saves_directory: SavesDirectory = None,
    plugins: Plugins = None,
    ascii_only: Ascii = False,
    theme: Theme = None,
    is_kiosk: Kiosk = False,
    game: Annotated[str | None, typer.Option(help="Open at free play, with this game.  [default: frogger]")] = None,
    agent: Annotated[
        str | None, typer.Option(help="Open at free play, with this agent.  [default: apprentice]")
    ] = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Teach a learning agent Pac-Man or Frogger by pressing right or wrong. With no command, open the app."""
    if show_version:
        print(f"tui-trainer {__version__}")
        raise typer.Exit
    context.obj = GlobalOptions(saves_directory, plugins or [], ascii_only, is_kiosk, theme)
    if context.invoked_subcommand is None:
        interactive.open_home(apply_options(context), game, agent)


def main() -> None:
    """Run the command in `sys.argv`, and exit: 2 for invalid input, 1 for a crash, and 130 for an interrupt."""
    # Imports create many long-lived objects and little garbage, and no computation here gains from BLAS threads.
    gc.set_threshold(250_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        exit_status = app(standalone_mode=False, prog_name="tui-trainer")
    except TrainerError as error:
        exit_status = _report_usage_error(str(error))
    except KeyboardInterrupt, typer.Abort:
        exit_status = _INTERRUPT_EXIT_STATUS
    except Exception as error:
        if hasattr(error, "format_message"):  # Typer's usage errors have this method.
            exit_status = _report_usage_error(" ".join(error.format_message().split()))
        else:
            report_crash(error)
            exit_status = CRASH_EXIT_STATUS
    gc.freeze()  # The final garbage collection would otherwise traverse all of numba, for a quarter of a second.
    sys.exit(exit_status or 0)


def _report_usage_error(message: str) -> int:
    print(f"error: {escape_unprintable(message)}", file=sys.stderr)
    return _USAGE_EXIT_STATUS
