"""A directory of saves, one file each. A save is written only through its `SaveHandle`."""

import os
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from urllib.parse import quote, unquote

from core.domains.game import Game
from core.session.session import Session
from core.session.types import Checkpoint
from core.storage.format import SaveSummary, read_game, read_history, read_save, read_summary
from core.storage.handle import SaveHandle, SaveLockedError
from core.storage.relocation import move_save
from core.storage.trash import RETENTION_DAYS, list_deleted_saves, move_to_trash
from core.utils.atomic_write import require_writable
from core.utils.errors import TrainerError, make_unknown_name_error, translate_os_errors

SAVE_SUFFIX = ".agent"
MAX_NAME_LENGTH = 60
_MAX_STEM_BYTES = 230
_MAX_SUGGESTED_NAMES = 8
_UNSAFE_CHARACTER = re.compile(r'^\.|[\x00-\x1f\x7f-\x9f/\\:*?"<>|]|%(?=[0-9A-Fa-f]{2})')

type NameOrPath = str | Path


class SaveExistsError(TrainerError):
    """A new save would replace an existing one."""


def normalize_save_name(name: str) -> str:
    """Return `name` in Unicode NFC without surrounding whitespace, so that visually identical names compare equal."""
    return unicodedata.normalize("NFC", name).strip()


def encode_file_stem(name: str) -> str:
    """Return the file stem for `name`, or "" if it is blank or too long.

    Characters that are special to a file system are percent-encoded, so that no name escapes its directory.
    """
    stem = _UNSAFE_CHARACTER.sub(lambda match: "%2E" if match[0] == "." else quote(match[0], safe=""), name)
    is_too_long = len(name) > MAX_NAME_LENGTH or len(stem.encode(errors="replace")) > _MAX_STEM_BYTES
    return "" if is_too_long or not name.strip() else stem


class Saves:
    """The saves in one directory. Each method raises TrainerError for a missing, locked or invalid save.

    Args:
        folder: The directory. The default is `$TUI_TRAINER_SAVES`, or else `./saves`.
        is_confined: If true, a `name` argument is never interpreted as a path.
    """

    def __init__(self, folder: str | Path | None = None, is_confined: bool = False) -> None:
        self.directory = Path(folder or os.environ.get("TUI_TRAINER_SAVES") or "saves").expanduser()
        self.is_confined = is_confined

    def resolve_path(self, name: NameOrPath) -> Path:
        """Return the path of the save `name`, or the path that a new save of that name would have."""
        with translate_os_errors(f"cannot read {self.directory}"):
            return self._find_path(str(name)) or self._make_new_path(str(name))

    def is_among(self, name: NameOrPath, other_names: Iterable[NameOrPath]) -> bool:
        """Return whether `name` resolves to the same file as any of `other_names`."""
        return self.resolve_path(name).resolve() in [self.resolve_path(other).resolve() for other in other_names]

    def names(self) -> list[str]:
        """Return the names of the saves, most recently modified first."""
        modification_times = {}
        with translate_os_errors(f"cannot read {self.directory}"):
            for path in self.directory.glob(f"*{SAVE_SUFFIX}"):
                with suppress(FileNotFoundError):
                    modification_times[unquote(path.stem)] = path.stat().st_mtime_ns
        return sorted(modification_times, key=modification_times.__getitem__, reverse=True)

    def get_latest_name(self) -> str:
        """Return the name of the most recently modified save."""
        if names := self.names():
            return names[0]
        raise self._make_empty_directory_error()

    def read_summary(self, name: NameOrPath) -> SaveSummary:
        """Return the summary of the save `name`, without reading its arrays."""
        return read_summary(self._require_path(name))

    def read_game(self, name: NameOrPath) -> Game:
        """Return the game of the save `name`, without reading its arrays."""
        return read_game(self._require_path(name))

    def read_history(self, name: NameOrPath) -> tuple[list[Checkpoint], int]:
        """Return the checkpoints of the save `name`, and the ID of its current state's parent (0 for none)."""
        return read_history(self._require_path(name))

    def load(self, name: NameOrPath) -> Session:
        """Return the session in the save `name`, without locking it. To write it back, use `open`."""
        return read_save(self._require_path(name))

    def open(self, name: NameOrPath) -> tuple[Session, SaveHandle]:
        """Lock the save `name`, and return its session and handle. The caller closes the handle."""
        handle = self._lock_existing(name)
        try:
            return handle.read_session(), handle
        except BaseException:
            handle.close()
            raise

    def create_handle(self, name: NameOrPath) -> SaveHandle:
        """Return a locked handle for a new save `name`. Raises SaveExistsError if the name is in use."""
        with translate_os_errors(f"cannot save in {self.directory}"):
            handle = _lock_path(self._make_new_path(str(name)))
            is_in_directory = handle.path.parent == self.directory
            if handle.path.exists() or (is_in_directory and self._find_equivalent_path(handle.name)):
                handle.close()
                raise SaveExistsError(
                    f"a save named {name} exists already; resume it, delete it or choose another name"
                )
        return handle

    def create_numbered_handle(self, prefix: str) -> SaveHandle:
        """Return a handle for the first of `prefix`-1, `prefix`-2, ... that no current or deleted save uses."""
        used_names = {*self.names(), *self.list_deleted_names()}
        for number in count(1):
            if (name := f"{prefix[: MAX_NAME_LENGTH // 2]}-{number}") not in used_names:
                with suppress(SaveLockedError, SaveExistsError):
                    return self.create_handle(name)
        raise AssertionError

    def save(self, session: Session, name: NameOrPath) -> Path:
        """Write `session` as a new save `name`, and return its path. It never replaces a save."""
        with self.create_handle(name) as handle:
            handle.write(session.snapshot())
            return handle.path

    def restore(self, name: NameOrPath, point: int | str, new_name: NameOrPath | None = None) -> Path:
        """Restore a checkpoint of the save `name`, and return the path that was written.

        Args:
            name: The save. Its current state is kept as another checkpoint.
            point: The checkpoint's ID or name.
            new_name: If set, the result is written as this new save, and `name` is unchanged.
        """
        if new_name is not None and not self.is_among(new_name, [name]):
            return self._save_derived(self.load(name).at(point), name, new_name)
        session, handle = self.open(name)
        with handle:
            handle.write(session.at(point).snapshot())
        return handle.path

    def copy(self, name: NameOrPath, new_name: NameOrPath) -> None:
        """Copy the save `name`, with its history, to the new save `new_name`."""
        self._save_derived(self.load(name), name, new_name)

    def rename(self, name: NameOrPath, new_name: NameOrPath) -> None:
        """Rename the save `name` to `new_name`, which must not be in use."""
        with (
            self._lock_existing(name) as source,
            self.create_handle(new_name) as destination,
            translate_os_errors(f"cannot rename {name}"),
        ):
            move_save(source.path, destination.path)

    def delete(self, name: NameOrPath) -> None:
        """Move the save `name` to the `.deleted` subdirectory of its own directory, where `undelete` finds it."""
        with self._lock_existing(name) as handle, translate_os_errors(f"cannot delete {handle.path}"):
            move_to_trash(handle.path)

    def list_deleted_names(self) -> list[str]:
        """Return the names of the deleted saves, most recently deleted first."""
        return [deleted_save.name for deleted_save in list_deleted_saves(self.directory)]

    def undelete(self, name: NameOrPath | None = None, new_name: NameOrPath | None = None) -> str:
        """Restore the most recently deleted save called `name` (any, if None), as `new_name` if set.

        Returns:
            The name of the restored save.
        """
        original_path = None if name is None else self._make_new_path(str(name))
        source_saves = Saves(original_path.parent, is_confined=True) if original_path else self
        for _, old_name, path in list_deleted_saves(source_saves.directory):
            if original_path is None or _has_equivalent_name(original_path, old_name):
                handle = source_saves.create_handle(old_name) if new_name is None else self.create_handle(new_name)
                with handle, translate_os_errors(f"cannot bring back {old_name}"):
                    move_save(path, handle.path)
                return handle.name
        if original_path and (deleted_names := source_saves.list_deleted_names()):
            raise make_unknown_name_error("deleted save", str(name), deleted_names[:_MAX_SUGGESTED_NAMES])
        raise TrainerError(
            f"no save has been deleted from {source_saves.directory.absolute()} in the last {RETENTION_DAYS} days"
        )

    def _save_derived(self, session: Session, source_name: NameOrPath, new_name: NameOrPath) -> Path:
        """As `save`, but the new file grants its group and others only permissions that the source file grants."""
        source_path = self._require_path(source_name)
        path = self.save(session, new_name)
        with translate_os_errors(f"cannot save {path}"), suppress(PermissionError):
            path.chmod(path.stat().st_mode & (source_path.stat().st_mode | 0o700))
        return path

    def _lock_existing(self, name: NameOrPath) -> SaveHandle:
        path = self._require_path(name)
        with translate_os_errors(f"cannot change {path}"):
            require_writable(path)
        return _lock_path(path)

    def _encode_path(self, name: str) -> Path | None:
        """Return the path for exactly `name` in this directory, or None if the name is blank or too long."""
        return self.directory / f"{stem}{SAVE_SUFFIX}" if (stem := encode_file_stem(name)) else None

    def _make_new_path(self, name: str) -> Path:
        """Return the path for a new save. `name` is itself a path if it has a directory and `SAVE_SUFFIX`."""
        if not self.is_confined and name.endswith(SAVE_SUFFIX) and Path(name).name != name:
            return Path(name).expanduser()
        if path := self._encode_path(normalize_save_name(name)):
            return path
        raise TrainerError(f"a save's name must have 1 to {MAX_NAME_LENGTH} characters")

    def _find_equivalent_path(self, name: str) -> Path | None:
        return next((path for path in self.directory.glob(f"*{SAVE_SUFFIX}") if _has_equivalent_name(path, name)), None)

    def _find_path(self, name: str) -> Path | None:
        """Return the existing file for `name`, trying it as an exact name, a normalized name and then a path."""
        exact_path = self._encode_path(name)
        if exact_path and exact_path.exists():
            return exact_path
        if (equivalent_path := self._find_equivalent_path(name)) or self.is_confined:
            return equivalent_path
        expanded = os.path.expanduser(name)  # noqa: PTH111 (it never raises)
        candidates = [expanded, expanded + SAVE_SUFFIX]
        if name.endswith(SAVE_SUFFIX):
            candidates.append(str(self.directory / name))
        path = next(map(Path, filter(os.path.isfile, candidates)), None)
        # Only the parent is resolved, so that deleting or renaming a symlink acts on the link.
        return path and path.parent.resolve() / path.name

    def _require_path(self, name: NameOrPath) -> Path:
        """Return the existing file for `name`, or raise a TrainerError that gives the most specific cause."""
        name = str(name)
        with translate_os_errors(f"cannot read {self.directory}"):
            if path := self._find_path(name):
                return path
        if normalize_save_name(name) in map(normalize_save_name, self.list_deleted_names()):
            raise TrainerError(f"the save {name} has been deleted; saves undelete brings it back")
        if not self.is_confined and (name.endswith(SAVE_SUFFIX) or os.sep in name):
            raise TrainerError(f"there is no file {name[:200]}, nor a save of that name in {self.directory}")
        if names := self.names():
            raise make_unknown_name_error("save", name, names[:_MAX_SUGGESTED_NAMES])
        raise self._make_empty_directory_error()

    def _make_empty_directory_error(self) -> TrainerError:
        return TrainerError(f"there are no saves in {self.directory.absolute()} yet")


def _lock_path(path: Path) -> SaveHandle:
    return SaveHandle(unquote(path.stem), path)


def _has_equivalent_name(path: Path, name: str) -> bool:
    return normalize_save_name(unquote(path.stem)) == normalize_save_name(name)
