"""The `.deleted` subdirectory, which retains deleted saves so that they can be restored.

A file there is named `NANOSECONDS-NAME`: the Unix time of its deletion, and its original file name.
"""

import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from core.storage.relocation import move_save, remove_save
from core.utils.atomic_write import make_directory_durably
from core.utils.errors import translate_os_errors

RETENTION_DAYS = 30
_MAX_RETAINED_SAVES = 1000
_SECONDS_PER_DAY = 86_400
_TRASH_DIRECTORY_NAME = ".deleted"


class DeletedSave(NamedTuple):
    """A save in the trash: its Unix time of deletion, its original name, and its current path."""

    deletion_time: float
    name: str
    path: Path


def list_deleted_saves(directory: Path) -> list[DeletedSave]:
    """Return the saves that were deleted from `directory`, most recent first."""
    trash_directory = directory / _TRASH_DIRECTORY_NAME
    deleted_saves = []
    with translate_os_errors(f"cannot read {trash_directory}"):
        for path in trash_directory.glob("*-*"):
            nanoseconds, _, stem = path.stem.partition("-")
            if nanoseconds.isdecimal():
                deleted_saves.append(DeletedSave(int(nanoseconds) / 1e9, unquote(stem), path))
    return sorted(deleted_saves, reverse=True)


def move_to_trash(path: Path) -> None:
    """Move the save at `path` to its directory's trash, and purge the saves that exceed the age or count limit."""
    trash_directory = path.parent / _TRASH_DIRECTORY_NAME
    make_directory_durably(trash_directory)
    move_save(path, trash_directory / f"{time.time_ns()}-{path.name}")
    min_deletion_time = time.time() - RETENTION_DAYS * _SECONDS_PER_DAY
    for index, deleted_save in enumerate(list_deleted_saves(path.parent)):
        if index >= _MAX_RETAINED_SAVES or deleted_save.deletion_time < min_deletion_time:
            remove_save(deleted_save.path)
