"""Runs a command in a real pseudo-terminal, and acts as its terminal emulator. All times are in seconds."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time
from collections import deque
from contextlib import suppress

import pyte

CURSOR_POSITION_QUERY = b"\x1b[6n"
_PROBE = re.compile(rb"(?:\x1b\[(\d+;\d+)H)?\x1b\[6n")
"""A cursor position query. Group 1 is the position of a cursor movement that directly precedes it."""
_REMOVED_VARIABLES = ("COLUMNS", "LINES", "NO_COLOR", "COLORTERM", "LC_ALL", "LC_CTYPE")


class Terminal:
    """A process in a new session on a pseudo-terminal. As a context manager, it kills the process group on exit.

    Args:
        *command: The program and its arguments.
        size: The columns and rows of the window.
        is_controlling: Whether the pseudo-terminal is the session's controlling terminal.
        replies_to_queries: Whether `read` replies to cursor position queries. If not, it only queues the replies in
            `pending_replies`.
        **environment: Environment variables for the process.
    """

    def __init__(self, *command, size=(80, 24), is_controlling=True, replies_to_queries=True, **environment):
        self.master, self.slave = pty.openpty()
        self.screen = pyte.Screen(*size)
        self.output = bytearray()
        self.replies_to_queries = replies_to_queries
        self.pending_replies = []
        self._stream = pyte.ByteStream(self.screen)
        # How much of `output` the emulator has consumed, and where the latest query in it ends.
        self._emulated_offset = 0
        self._query_offset = 0
        self.resize_window(*size)
        inherited_environment = {name: value for name, value in os.environ.items() if name not in _REMOVED_VARIABLES}
        self.process = subprocess.Popen(
            [str(argument) for argument in command],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            env=inherited_environment | {"TERM": "xterm-256color", "LANG": "C.UTF-8"} | environment,
            start_new_session=True,
            preexec_fn=(lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) if is_controlling else None,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait(timeout=60)
        self.hang_up()

    def resize_window(self, column_count, row_count):
        """Resize the emulated screen and the pseudo-terminal to `column_count` by `row_count`."""
        self.screen.resize(row_count, column_count)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", row_count, column_count, 0, 0))

    def hang_up(self):
        """Close the pseudo-terminal, as a dropped connection does."""
        for descriptor in filter(None, (self.master, self.slave)):
            os.close(descriptor)
        self.master = self.slave = None

    def send_keys(self, keys):
        """Write `keys`, as text or bytes, to the process's input."""
        os.write(self.master, keys if isinstance(keys, bytes) else keys.encode())

    def read(self, timeout):
        """Return the next chunk of output, or no bytes after `timeout`. Append it to `output`, and handle queries."""
        data = self._receive_output(max(timeout, 0))
        self.output += data
        for probe in _PROBE.finditer(self.output, self._query_offset):
            self.pending_replies.append(b"\x1b[%sR" % (probe[1] or b"1;1"))
            self._query_offset = probe.end()
        if self.replies_to_queries and self.pending_replies:
            self.send_keys(b"".join(self.pending_replies))
            self.pending_replies.clear()
        return data

    def _receive_output(self, timeout):
        return os.read(self.master, 1 << 16) if select.select([self.master], [], [], timeout)[0] else b""

    def capture_output(self, duration):
        """Read for `duration`, and return the output that arrived."""
        start_offset = len(self.output)
        deadline = time.monotonic() + duration
        while time.monotonic() < deadline:
            self.read(deadline - time.monotonic())
        return bytes(self.output[start_offset:])

    @property
    def text(self):
        """The emulated screen's text, after all the output read so far."""
        self._stream.feed(bytes(self.output[self._emulated_offset :]))
        self._emulated_offset = len(self.output)
        return "\n".join(self.screen.display)

    def wait_for_text(self, text, timeout=60):
        """Read until the screen contains `text`, and fail after `timeout`."""
        deadline = time.monotonic() + timeout
        while text not in self.text:
            assert time.monotonic() < deadline, f"text={text!r} did not appear within {timeout} s:\n{self.text}"
            self.read(0.05)

    def wait_for_exit(self, timeout=30):
        """Read until the process exits and return its exit status, or fail after `timeout`."""
        deadline = time.monotonic() + timeout
        while self.process.poll() is None:
            assert time.monotonic() < deadline, f"the process did not exit within {timeout} s"
            if self.master:
                self.read(0.02)
            else:
                time.sleep(0.02)
        if self.master:
            self.capture_output(0.05)
        return self.process.returncode


class DelayedTerminal(Terminal):
    """A `Terminal` behind a simulated link that preserves order, as TCP does. `delay()` returns each one-way latency.

    Data moves in either direction only during `read`.
    """

    def __init__(self, *command, delay, **options):
        self._sample_delay = delay
        # Each queue holds (delivery time, data) pairs.
        self._input_queue = deque()
        self._output_queue = deque()
        super().__init__(*command, **options)

    def send_keys(self, keys):
        """Queue `keys` for delivery after the delay."""
        self._input_queue.append((time.monotonic() + self._sample_delay(), keys))

    def _receive_output(self, timeout):
        deadline = time.monotonic() + timeout
        while True:
            while self._input_queue and self._input_queue[0][0] <= time.monotonic():
                super().send_keys(self._input_queue.popleft()[1])
            if self._output_queue and self._output_queue[0][0] <= time.monotonic():
                return self._output_queue.popleft()[1]
            delivery_times = [queue[0][0] for queue in (self._input_queue, self._output_queue) if queue]
            wake_time = min([deadline, *delivery_times])
            if data := super()._receive_output(max(wake_time - time.monotonic(), 0)):
                self._output_queue.append((time.monotonic() + self._sample_delay(), data))
            elif time.monotonic() >= deadline:
                return b""
