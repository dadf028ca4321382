"""Writes a live session to its save on background threads, so that the interface never blocks on the disk.

A small save is rewritten after every change. A large one takes seconds to rewrite, so a press is appended to its
journal, on a second thread, and the file is rewritten once presses pause.
"""

import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress

from core.session.session import Session
from core.storage.directory import Saves
from core.storage.handle import SaveHandle
from core.utils.errors import TrainerError

_PRESS_DELAY_SECONDS = 0.2
"""The maximum delay, in seconds, from a press to the start of its write."""
_DEFAULT_DELAY_SECONDS = 3.0
"""The same, for any other change."""
_MAX_SMALL_BYTES = 4_000_000
"""A save whose estimated size is larger uses its journal."""


class Autosave:
    """Schedules the writes of `session` to `handle`. Its methods must all be called on one thread."""

    def __init__(self, session: Session, handle: SaveHandle) -> None:
        self.session = session
        self.handle = handle
        self.error_message = ""
        """The cause of the last write's failure; empty if it succeeded."""
        self._is_dirty = False
        self._has_unsaved_press = False
        self._is_large = False
        self._deadline: float | None = None
        """The `time.monotonic()` at which the next write is due."""
        self._executor = ThreadPoolExecutor(2, "autosave")
        self._write_future: Future[None] | None = None
        self._append_future: Future[None] | None = None
        self._write_cancellation = threading.Event()
        self._unexpected_error: BaseException | None = None
        if self._estimate_byte_count() > _MAX_SMALL_BYTES:
            session.snapshot()  # The first snapshot copies every page, which would otherwise delay the first press.

    def mark_dirty(self, is_press: bool = False) -> None:
        """Schedule a write of the changed session: sooner if `is_press`, and never later than one already scheduled."""
        deadline = time.monotonic() + (_PRESS_DELAY_SECONDS if is_press else _DEFAULT_DELAY_SECONDS)
        self._deadline = min(deadline, self._deadline or deadline)
        self._is_dirty = True
        self._has_unsaved_press |= is_press

    def start_due_write(self, on_written: Callable[[], object]) -> float | None:
        """Start a background write or journal append if one is due. A failed write is rescheduled.

        Args:
            on_written: Called, usually on a writer thread, when a write ends and this should be called again: that is,
                if `error_message` is or was set, or another write is scheduled.

        Returns:
            The seconds until the next write is due, or None if there is nothing to do until `on_written` or
            `mark_dirty` is called.
        """
        if self._unexpected_error:  # A bug in the writer thread, which a retry would only hide.
            raise self._unexpected_error
        if self._deadline is None and self.error_message:
            self.mark_dirty()
        if self._deadline is None:
            return None
        if (delay := self._deadline - time.monotonic()) > 0:
            return delay
        if _is_running(self._append_future):
            return None
        if self._should_append():
            self._write_cancellation.set()
            self._has_unsaved_press = False
            self._deadline = time.monotonic() + _DEFAULT_DELAY_SECONDS
            self._append_future = self._executor.submit(self.handle.append_snapshot, self.session.snapshot())
            self._append_future.add_done_callback(lambda future: self._record_result(future, on_written))
            return _DEFAULT_DELAY_SECONDS
        if not _is_running(self._write_future):
            self._mark_clean()
            self._write_cancellation = threading.Event()
            snapshot = self.session.snapshot()
            self._write_future = self._executor.submit(self.handle.write, snapshot, self._write_cancellation)
            self._write_future.add_done_callback(lambda future: self._record_result(future, on_written))
        return None

    def flush(self) -> None:
        """Block until the save's file holds every change. Raises TrainerError if it cannot be written."""
        _wait_for_result(self._append_future)
        if self._should_append():  # The process may be killed during the write that follows.
            self._write_cancellation.set()
            with suppress(TrainerError):
                self.handle.append_snapshot(self.session.snapshot())
        has_succeeded = _wait_for_result(self._write_future)
        if self._is_dirty or not has_succeeded or self.error_message or self.handle.is_file_missing:
            self.handle.write(self.session.snapshot())
            self._mark_clean()
            self.error_message = ""
        self._write_future = self._append_future = None

    def close(self) -> None:
        """Flush, and release the handle.

        Raises:
            TrainerError: The flush failed. The session is then saved in a temporary directory if possible, and the
                message gives that path.
        """
        try:
            self.flush()
        except TrainerError as error:
            with suppress(TrainerError, OSError):
                fallback_path = Saves(tempfile.mkdtemp(prefix="tui-trainer-")).save(self.session, self.handle.name)
                error = TrainerError(f"{error}; the agent was saved as {fallback_path} instead")
            raise error from None
        finally:
            self._executor.shutdown()
            self.handle.close()

    def _mark_clean(self) -> None:
        self._is_dirty = self._has_unsaved_press = False
        self._deadline = None

    def _should_append(self) -> bool:
        """`_is_large` never resets, because a slow write may still be running after a small checkpoint is restored."""
        self._is_large = self._is_large or self._estimate_byte_count() > _MAX_SMALL_BYTES
        return self._has_unsaved_press and self._is_large and self.handle.can_append

    def _estimate_byte_count(self) -> int:
        """Return an estimate of the bytes that a rewrite has to process."""
        session = self.session
        logs = session.curve.points, session.transition_log.entries, session.label_log.entries
        array_bytes = sum(array.nbytes for array in (*session.runner.get_arrays().values(), *logs))
        state_bytes = 4 * session.runner.row_count * len(session.game.bounds)  # States are int32.
        checkpoints = session.undo_history.checkpoints
        checkpoint_bytes = sum(len(snapshot.packed.delta) for _, snapshot in checkpoints if snapshot.packed)
        return array_bytes + state_bytes + checkpoint_bytes

    def _record_result(self, future: Future[None], on_written: Callable[[], object]) -> None:
        """Update `error_message` from `future`. A routine success skips `on_written`, which would cost a frame."""
        previous_message = self.error_message
        error = future.exception()
        if not isinstance(error, CancelledError):
            if error and not isinstance(error, TrainerError):
                self._unexpected_error = error
                error = TrainerError(repr(error))
            self.error_message = str(error or "")
        if previous_message or self.error_message or self._deadline is not None:
            on_written()


def _is_running(future: Future[None] | None) -> bool:
    return future is not None and not future.done()


def _wait_for_result(future: Future[None] | None) -> bool:
    """Block until `future` is done, and return whether it succeeded. None counts as a success."""
    return future is None or future.exception() is None
