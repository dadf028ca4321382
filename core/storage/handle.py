"""Exclusive write access to one save."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from typing import Self
from urllib.parse import unquote

lazy from filelock import FileLock, Timeout

from core.session.session import Session
from core.session.snapshot import Snapshot
from core.storage.format import append_snapshot, read_save_and_baseline, write_save
from core.storage.journal import JournalWriter, get_journal_path
from core.utils.atomic_write import (
    inherit_directory_owner,
    make_directory_durably,
    replace_atomically,
    require_writable,
    resolve_symlink,
)
from core.utils.errors import TrainerError, translate_os_errors


class SaveLockedError(TrainerError):
    """Another `SaveHandle` holds the save's lock."""


def get_lock_path(save_path: Path) -> Path:
    """Return the path of the lock file of `save_path`. A symlink shares the lock of its target."""
    target = resolve_symlink(save_path)
    return target.parent / ".locks" / f"{target.stem}.lock"


class SaveHandle:
    """Holds the lock on the save `name` at `path`, which need not exist yet, until `close` or the end of the process.

    One `write` and one `append_snapshot` may run concurrently. The constructor raises SaveLockedError, without
    blocking, if the save is already locked.
    """

    _journal: JournalWriter | None = None

    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        self.path = path
        self._target = resolve_symlink(path)
        self._lock = FileLock(get_lock_path(self._target), thread_local=False)
        self._journal_mutex = threading.Lock()
        self._acquire_lock()
        self._has_existed = path.exists()

    @property
    def is_file_missing(self) -> bool:
        """Whether the file existed and has since been removed, for example with its directory."""
        return self._has_existed and not os.path.exists(self._target)  # noqa: PTH110 (it never raises)

    @property
    def can_append(self) -> bool:
        """Whether this handle has read or written the file, and the file still exists."""
        return self._journal is not None and not self.is_file_missing

    def read_session(self) -> Session:
        """Return the saved session. A journal left by a killed process is merged into the file."""
        session, baseline = read_save_and_baseline(self.path)
        if baseline is None:
            self.write(session.snapshot())
        else:
            self._journal = JournalWriter(self._target, baseline)
        return session

    def write(self, snapshot: Snapshot, cancellation: threading.Event | None = None) -> None:
        """Atomically replace the file with `snapshot`, and remove its journal.

        Raises:
            CancelledError: `cancellation` was set before the rename. The file is unchanged.
            TrainerError: The file cannot be written.
        """

        def raise_if_cancelled() -> None:
            if cancellation and cancellation.is_set():
                raise CancelledError

        @contextmanager
        def guard_commit() -> Iterator[None]:
            with self._journal_mutex:
                raise_if_cancelled()
                yield
                self._journal = JournalWriter(self._target, baseline)
                get_journal_path(self._target).unlink(missing_ok=True)

        with translate_os_errors(f"cannot save {self.path}"):
            if not Path(self._lock.lock_file).exists():  # The directory was removed, with the lock file.
                self._lock.release()
                self._acquire_lock()
            is_new = not self._target.exists()
            with replace_atomically(self._target, guard_commit()) as file:
                baseline = write_save(snapshot, file, raise_if_cancelled)
            if is_new:
                inherit_directory_owner(self._target)
            self._has_existed = True

    def append_snapshot(self, snapshot: Snapshot) -> None:
        """Append `snapshot` to the journal. The caller first cancels any `write` of an older snapshot."""
        with translate_os_errors(f"cannot save {self.path}"), self._journal_mutex:
            assert self._journal, "append_snapshot requires can_append"
            require_writable(self._target)
            append_snapshot(snapshot, self._journal)

    def close(self) -> None:
        """Release the lock."""
        self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _acquire_lock(self) -> None:
        lock_path = Path(self._lock.lock_file)
        with translate_os_errors(f"cannot save in {self.path.parent}"):
            make_directory_durably(lock_path.parent)
            try:
                self._lock.acquire(timeout=0)
            except Timeout:
                raise SaveLockedError(f"the save {self.name} is open in another program; close that first") from None
            inherit_directory_owner(lock_path)


class ReadOnlySaveHandle(SaveHandle):
    """A handle for viewing the save at `path`, which another process may have locked. It takes no lock."""

    def __init__(self, path: Path) -> None:
        self.name = unquote(f"{path.parent.name}/{path.stem}")
        self.path = path
        self._has_existed = False

    def write(self, snapshot: Snapshot, cancellation: threading.Event | None = None) -> None:
        """Raise TrainerError."""
        raise TrainerError(f"{self.name} is open only for reading")

    def close(self) -> None:
        """Do nothing, since there is no lock."""
