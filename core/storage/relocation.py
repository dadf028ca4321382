"""Moves and removes a save's file together with its journal. The caller holds the locks."""

import os
import shutil
from pathlib import Path

from core.storage.journal import get_journal_path
from core.utils.atomic_write import create_from_template, make_directory_durably, move_durably, sync_directory


def move_save(source: Path, destination: Path) -> None:
    """Move the save at `source` to `destination`. For a symlink, the link is moved and its target is unchanged."""
    if source.is_symlink():
        _move_symlink(source, destination)
        return
    journal = get_journal_path(source)
    if journal.exists():  # Copied first, so that after a crash the file has its journal under either name.
        new_journal = get_journal_path(destination)
        make_directory_durably(new_journal.parent)
        with journal.open("rb") as old_file, create_from_template(new_journal, journal) as new_file:
            shutil.copyfileobj(old_file, new_file)
            new_file.flush()
            os.fsync(new_file.fileno())
        sync_directory(new_journal.parent)
    move_durably(source, destination)
    journal.unlink(missing_ok=True)


def remove_save(path: Path) -> None:
    """Permanently remove the save at `path`. For a symlink, only the link is removed."""
    if not path.is_symlink():
        get_journal_path(path).unlink(missing_ok=True)
    path.unlink(missing_ok=True)


def _move_symlink(source: Path, destination: Path) -> None:
    """A relative link would dangle in another directory, so it becomes absolute there."""
    destination.symlink_to(source.readlink() if source.parent.samefile(destination.parent) else source.resolve())
    sync_directory(destination.parent)
    source.unlink()
