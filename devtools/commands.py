"""Locates the checkout, and runs its installed command."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
COMMAND = str(Path(sys.executable).with_name("tui-trainer"))


def run_command(*arguments, **options):
    """Run `COMMAND` with `arguments` and no stdin, and return the completed process with its output as text.

    `options` override the keyword arguments of `subprocess.run`.
    """
    options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL, "timeout": 200} | options
    return subprocess.run([COMMAND, *map(str, arguments)], **options)
