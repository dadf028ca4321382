"""Transfers an open save from an app whose connection is dead to the app of a user who has reconnected.

An app with an open save writes its PID to an owner file beside the save's lock file, and holds a lock on the owner
file. The kernel releases that lock when the process exits, so a locked owner file always names a running app and
never a process that has reused its PID. All times are in seconds.
"""

import asyncio
import os
import platform
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO
lazy import fcntl

from core.session.session import Session
from core.storage.directory import Saves
from core.storage.handle import SaveHandle, SaveLockedError, get_lock_path
from tui_trainer.terminal.link import TerminalLink

TAKEOVER_SIGNAL_NAME = "SIGURG"
"""Requests a takeover from the owner. A process with no handler for this signal ignores it."""
_MAX_PROBE_TIMEOUT = 1.45
"""The longest that the owner waits for its terminal to reply."""
_TAKEOVER_TIMEOUT = 4.0
"""The longest that the requester waits for the owner to release the save or to refuse."""
_POLL_INTERVAL = 0.02


class OwnerFile:
    """Marks this process as the owner of `save_path`. If the file cannot be created, no takeover is possible."""

    def __init__(self, save_path: Path) -> None:
        self._file: BinaryIO | None = None
        if sys.platform != "win32":
            with suppress(OSError, ImportError):
                path = _get_owner_path(save_path)
                path.unlink(missing_ok=True)
                self._file = path.open("xb", buffering=0)
                fcntl.flock(self._file, fcntl.LOCK_EX)
                self._file.write(f"{_get_pid_namespace_id()}\n{os.getpid()}\n".encode())

    def refuse_takeover(self) -> None:
        """Update the file's modification time, which a requester reads as a refusal."""
        if self._file:
            with suppress(OSError):
                os.utime(self._file.fileno())

    def close(self) -> None:
        """Release the lock on the file."""
        if self._file:
            self._file.close()
        self._file = None


async def is_terminal_responsive(link: TerminalLink) -> bool:
    """Probe the terminal of `link`, and return whether it sends any input before the timeout."""
    start_time = time.monotonic()
    deadline = start_time + min(link.round_trip_tracker.reply_timeout, _MAX_PROBE_TIMEOUT)
    if not (link.is_released or link.is_in_background):
        link.send_probe()
        link.send_probe()  # One reply may be lost.
        while link.last_input_time < start_time and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_INTERVAL)
    return link.last_input_time >= start_time


def open_or_take_over(saves: Saves, name: str) -> tuple[Session, SaveHandle]:
    """Return `saves.open(name)`, after requesting a takeover if another app has the save open.

    Raises:
        SaveLockedError: If the owner refuses because its terminal is responsive, or does not release the save in time.
    """
    with suppress(SaveLockedError):
        return saves.open(name)
    with suppress(OSError, ImportError), _get_owner_path(saves.resolve_path(name)).open("rb", buffering=0) as file:
        _request_takeover(file)
    return saves.open(name)


def _request_takeover(owner_file: BinaryIO) -> None:
    """Signal the process that `owner_file` names, and wait until it releases the file, refuses, or times out."""

    def read_mtime() -> int:
        return os.fstat(owner_file.fileno()).st_mtime_ns

    initial_mtime = read_mtime()
    deadline = time.monotonic() + _TAKEOVER_TIMEOUT
    is_requested = False
    while (pid := _find_owner_pid(owner_file)) and read_mtime() == initial_mtime and time.monotonic() < deadline:
        is_stopped = _is_process_stopped(pid)
        if is_stopped or not is_requested:
            os.kill(pid, signal.SIGHUP if is_stopped else getattr(signal, TAKEOVER_SIGNAL_NAME))
            if is_stopped is not False:
                os.kill(pid, signal.SIGCONT)
        is_requested = True
        time.sleep(_POLL_INTERVAL)


def _find_owner_pid(owner_file: BinaryIO) -> int | None:
    """Return the PID that holds the lock on `owner_file`, if that is another process in this PID namespace."""
    try:
        fcntl.flock(owner_file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        namespace_id, _, pid = os.pread(owner_file.fileno(), 1024, 0).strip().rpartition(b"\n")
        if namespace_id == _get_pid_namespace_id().encode() and pid.isdigit() and int(pid) != os.getpid():
            return int(pid)
    return None


def _is_process_stopped(pid: int) -> bool | None:
    """Return whether the process `pid` is stopped, or None if /proc does not report its state."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] == b"T"
    except OSError:
        return None


def _get_pid_namespace_id() -> str:
    """Return an identifier of this boot and PID namespace, since hosts or containers may share a save directory."""
    try:
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return platform.node()


def _get_owner_path(save_path: Path) -> Path:
    return get_lock_path(save_path).with_suffix(".app")
