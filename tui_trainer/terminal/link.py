"""The connection to a terminal, which may stall, drop or send invalid bytes.

Each frame ends with a probe, which the terminal replies to once it has drawn the frame. SSH buffers megabytes,
so only a reply shows that a frame was displayed; a successful write does not. All times are in seconds.
"""

import os
import select
import time
from codecs import getincrementaldecoder
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Queue
from threading import Thread

from tui_trainer.terminal.round_trips import RoundTripTracker
from tui_trainer.terminal.sequences import CURSOR_REPORT, InputTokenizer

_DRAIN_TIMEOUT = 1.0
_SHORT_EXIT_TIMEOUT = 0.1
_EXIT_POLL_INTERVAL = 0.002
_BACKGROUND_POLL_INTERVAL = 0.05
_READ_SIZE = 4096


class TerminalLink:
    """Reads tokens from a terminal, and writes to it on a thread of its own so that a write never blocks the caller.

    Args:
        input_fd: The file descriptor to read.
        output_fd: The file descriptor to write.
        on_hangup: Called once, from the input or output thread, when the terminal disconnects.
        on_progress: Called from the input or output thread at the first write or reply that completes after
            `is_blocked` or `is_congested` returned True.
    """

    def __init__(
        self, input_fd: int, output_fd: int, on_hangup: Callable[[], object], on_progress: Callable[[], object]
    ) -> None:
        self._input_fd = input_fd
        self._output_fd = output_fd
        self._on_hangup = on_hangup
        self._on_progress = on_progress
        self.round_trip_tracker = RoundTripTracker()
        self.last_input_time = 0.0
        """The `time.monotonic` of the latest read that returned data."""
        self.is_released = True
        """Whether the terminal is out of application mode, with the shell's settings."""
        self._output_queue: Queue[str] = Queue()
        self._should_report_progress = False
        self._is_disconnected = False
        self._has_short_exit_timeout = False
        self._wakeup_read_fd, self._wakeup_write_fd = os.pipe()
        Thread(target=self._run_output_loop, name="link-output", daemon=True).start()

    @property
    def is_in_background(self) -> bool:
        """Whether another process group is in the terminal's foreground."""
        try:
            return os.tcgetpgrp(self._input_fd) not in (0, os.getpgrp())
        except OSError:  # It is not the controlling terminal, so there is no job control.
            return False

    def is_blocked(self) -> bool:
        """Return whether a frame cannot be written now. If so, `on_progress` is called when that may have changed."""
        # The flag is set before the check, so that a write that completes in between is still reported.
        previous_flag = self._should_report_progress
        self._should_report_progress = True
        is_blocked = self._output_queue.unfinished_tasks > 1 or self.is_released or self.is_in_background
        if not is_blocked:
            self._should_report_progress = previous_flag
        return is_blocked

    def is_congested(self) -> bool:
        """Return whether the link is blocked or stalled. If so, `on_progress` is called when that may have changed.

        During a stall this also resends a probe when one is due.
        """
        self._should_report_progress = True
        if self.is_blocked():
            return True
        if self.round_trip_tracker.should_retry_probe(time.monotonic()):
            self.send_probe()
        self._should_report_progress = is_stalled = self.round_trip_tracker.is_stalled(time.monotonic())
        return is_stalled

    def send_probe(self) -> None:
        """Queue a probe with no frame before it."""
        self.write_frame("")

    def write_frame(self, data: str) -> None:
        """Queue `data`, followed by a probe."""
        self.write(data + self.round_trip_tracker.create_probe(time.monotonic()))

    def write(self, data: str) -> None:
        """Queue `data` for the output thread."""
        self._output_queue.put(data)

    def read_tokens(self) -> Iterator[str]:
        """Yield each character, escape sequence and paste, except probe replies, until `stop_reading` or a hang-up."""
        decoder = getincrementaldecoder("utf-8")(errors="replace")
        tokenizer = InputTokenizer()
        while not self._is_disconnected:
            # There is a timeout only while a token is incomplete, so that an idle app does not poll.
            deadline = tokenizer.get_deadline(self.round_trip_tracker.is_reply_pending(time.monotonic()))
            timeout = None if deadline is None else max(deadline - time.monotonic(), 0.0)
            readable_fds = select.select([self._input_fd, self._wakeup_read_fd], [], [], timeout)[0]
            if self._wakeup_read_fd in readable_fds:
                os.read(self._wakeup_read_fd, 1)
                return
            if not readable_fds:
                tokens = tokenizer.expire_partial_token()
            elif self.is_in_background:  # The input belongs to the foreground job.
                time.sleep(_BACKGROUND_POLL_INTERVAL)
                continue
            else:
                tokens = tokenizer.feed_text(decoder.decode(self._read_bytes()), time.monotonic())
            for token in tokens:
                if report := CURSOR_REPORT.fullmatch(token):
                    self.round_trip_tracker.record_reply((int(report[1]), int(report[2])), time.monotonic())
                    self._report_progress()
                else:
                    yield token

    def shorten_exit_timeout(self) -> None:
        """Make `stop_reading` and `drain_output` wait only briefly, for a terminal known to be unresponsive."""
        self._has_short_exit_timeout = True

    def stop_reading(self) -> None:
        """End `read_tokens`, after waiting for pending replies, which would otherwise become the shell's input."""
        tracker = self.round_trip_tracker
        self._wait_while(
            lambda: tracker.is_reply_pending(time.monotonic()) and not self.is_in_background, tracker.reply_timeout
        )
        os.write(self._wakeup_write_fd, b".")

    def drain_output(self) -> None:
        """Wait until all queued output is written, for at most `_DRAIN_TIMEOUT`."""
        self._wait_while(lambda: self._output_queue.unfinished_tasks > 0, _DRAIN_TIMEOUT)

    def _read_bytes(self) -> bytes:
        """Return the available input. End of file or an error is a hang-up, and returns no bytes."""
        with suppress(OSError):
            if data := os.read(self._input_fd, _READ_SIZE):
                self.last_input_time = time.monotonic()
                return data
        self._report_hangup()
        return b""

    def _run_output_loop(self) -> None:
        while True:
            data = memoryview(self._output_queue.get().encode(errors="replace"))
            try:
                while data:
                    data = data[os.write(self._output_fd, data) :]
            except OSError:
                self._report_hangup()
            self._output_queue.task_done()
            self._report_progress()

    def _report_progress(self) -> None:
        if self._should_report_progress:
            self._should_report_progress = False
            self._on_progress()

    def _report_hangup(self) -> None:
        if not self._is_disconnected:
            self._is_disconnected = True
            self._on_hangup()

    def _wait_while(self, condition: Callable[[], bool], timeout: float) -> None:
        deadline = time.monotonic() + (_SHORT_EXIT_TIMEOUT if self._has_short_exit_timeout else timeout)
        while condition() and not self._is_disconnected and time.monotonic() < deadline:
            time.sleep(_EXIT_POLL_INTERVAL)
