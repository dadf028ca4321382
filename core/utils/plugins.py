"""Loads plug-in files, which call `add_game`, `add_learner`, `add_feedback` or `add_teacher`."""

import importlib.util
import os
import sys
import traceback
from pathlib import Path

from core.utils.errors import TrainerError

loaded_plugin_paths: list[str] = []
"""The absolute paths of the plug-ins loaded so far, which worker processes load too."""


def load_plugin(path: str | Path) -> None:
    """Execute the Python file at `path` as a module, unless it is already loaded.

    Raises:
        TrainerError: If `path` is not a Python file, or if executing it raises. The message gives the line.
    """
    resolved_path = Path(path).resolve()
    filename = str(resolved_path)
    if filename in loaded_plugin_paths:
        return
    module_name = f"tui_trainer_plugin_{len(loaded_plugin_paths)}_{resolved_path.stem}".replace(".", "_")
    spec = importlib.util.spec_from_file_location(module_name, resolved_path)
    if spec is None or not os.path.isfile(resolved_path):  # noqa: PTH113 (it never raises)
        raise TrainerError(f"the plug-in {path} is not a Python file")
    sys.modules[module_name] = module = importlib.util.module_from_spec(spec)
    try:
        # Python's bytecode cache would miss an edit that preserves the file's size and falls in the same second.
        exec(compile(resolved_path.read_bytes(), resolved_path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
        location = f", line {frames[-1].lineno}" if frames else ""
        raise TrainerError(f"the plug-in {path}{location}: {type(error).__name__}: {error}") from error
    loaded_plugin_paths.append(filename)
