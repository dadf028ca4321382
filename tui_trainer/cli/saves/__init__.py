"""The `saves` commands."""

import typer

from tui_trainer.cli.saves import checkpoints, directory, labels, reports

app = typer.Typer(help="List, show, restore, export, merge, report on and delete saves. A NAME may be a path.")
for _module in (directory, checkpoints, labels, reports):
    app.add_typer(_module.app)
