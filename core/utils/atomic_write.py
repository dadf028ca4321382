"""File operations that are atomic across a killed process or a power failure, and preserve owner and mode."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO


def resolve_symlink(path: Path) -> Path:
    """Return the target if `path` is a symlink, and otherwise `path` unchanged."""
    return path.resolve() if path.is_symlink() else path


def is_read_only(path: Path) -> bool:
    """Return whether `path` exists and is not writable. The mode is checked too, as `os.access` always allows root."""
    return path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK))


def require_writable(path: Path) -> None:
    """Raise `PermissionError` if `path` is read-only."""
    if is_read_only(path):
        raise PermissionError(errno.EACCES, "the file is read-only", str(path))


@contextmanager
def replace_atomically(path: Path, commit_guard: AbstractContextManager[object] | None = None) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` once the body has finished and the data is synced to disk.

    The caller must exclude concurrent writers. If `path` is a symlink, its target is replaced. `commit_guard` is held
    during the rename, and can prevent it by raising.
    """
    path = resolve_symlink(path)
    require_writable(path)
    temporary_path = path.with_name(f".{path.name}.draft")
    try:
        with create_from_template(temporary_path, path) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with commit_guard or nullcontext():
            move_durably(temporary_path, path)
    finally:
        with suppress(OSError):
            temporary_path.unlink()


@contextmanager
def create_from_template(path: Path, template: Path) -> Iterator[BinaryIO]:
    """Yield a new file at `path`, with the owner, group, mode and extended attributes of `template` if that exists."""
    has_template = template.exists()
    path.unlink(missing_ok=True)
    initial_mode = 0o600 if has_template else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, initial_mode)) as file:
        if has_template:
            with suppress(PermissionError):  # FAT and some network file systems have no modes.
                shutil.copystat(template, path)
            _copy_owner(template, path)
        yield file


def inherit_directory_owner(path: Path) -> None:
    """If root created `path` in a user's directory, make that user the owner, who could otherwise not write it."""
    if sys.platform != "win32" and os.geteuid() == 0 and path.lstat().st_uid == 0 != path.parent.stat().st_uid:
        _copy_owner(path.parent, path)


def _copy_owner(source: Path, target: Path) -> None:
    """Set the group and the user separately: only root can set the user, but a group's member can set the group."""
    if sys.platform != "win32":
        status = source.stat()
        for user_id, group_id in (-1, status.st_gid), (status.st_uid, -1):
            with suppress(OSError):
                os.chown(target, user_id, group_id, follow_symlinks=False)


def move_durably(source: Path, target: Path) -> None:
    """Rename `source` to `target`, replacing it, and sync both parent directories."""
    source.replace(target)
    for directory in {target.parent, source.parent}:
        sync_directory(directory)


def make_directory_durably(directory: Path) -> None:
    """Create `directory` and any missing ancestors, each with its parent's owner, and sync their entries."""
    missing_paths = [path for path in (directory, *directory.parents) if not path.exists()]
    directory.mkdir(parents=True, exist_ok=True)
    for path in reversed(missing_paths):
        inherit_directory_owner(path)
        sync_directory(path.parent)


def sync_directory(path: Path) -> None:
    """Flush the directory `path`, so that its entries survive a power failure, on systems that support this."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
