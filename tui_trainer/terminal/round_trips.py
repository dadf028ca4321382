"""Measures the link's round-trip time with probes: requests for the terminal's cursor position.

Each probe first moves the cursor to a distinct position, so a reply identifies its probe and a lost reply does not
distort later samples. All times are in seconds.
"""

from collections import deque
from itertools import cycle, product
from statistics import median
from threading import RLock
from typing import NamedTuple

CursorPosition = tuple[int, int]
"""A row and a column, both from 1."""

_PROBE_POSITIONS = list(product(range(2, 10), range(1, 41)))
_SAMPLE_WINDOW = 5
_TIMEOUT_MARGIN = 0.6
"""How much longer than the median round trip a reply may take before it is overdue."""
_INITIAL_ROUND_TRIP = 1.0
"""The round-trip time that `reply_timeout` assumes until there is a sample."""
_MAX_JITTER = 0.3
_BURST_INTERVAL = 0.01
"""Replies closer together than this are the backlog of one stall, and count as one sample."""
_MIN_RETRY_INTERVAL = 0.25
_UNRESPONSIVE_TIMEOUT = 2.0
"""How long keys may arrive during a stall before the terminal is assumed to have stopped replying to probes."""


class _Probe(NamedTuple):
    position: CursorPosition
    send_time: float


class RoundTripTracker:
    """Matches replies to probes, and detects stalls. It is thread-safe, and reads no clock: callers pass `now`."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._positions = cycle(_PROBE_POSITIONS)
        self._pending_probes: deque[_Probe] = deque(maxlen=len(_PROBE_POSITIONS))
        self._samples: deque[float] = deque(maxlen=_SAMPLE_WINDOW)
        self._acknowledged_send_time = float("-inf")
        """The send time of the latest probe that has a reply."""
        self._last_reply_time = float("-inf")
        self._first_stalled_key_time: float | None = None

    @property
    def median_round_trip(self) -> float:
        """The median of the latest samples, or 0 if there are none."""
        with self._lock:
            return median(self._samples or [0.0])

    @property
    def reply_timeout(self) -> float:
        """The time after which a probe's reply is overdue."""
        return (self.median_round_trip if self._samples else _INITIAL_ROUND_TRIP) + _TIMEOUT_MARGIN

    def create_probe(self, now: float) -> str:
        """Register a probe with the send time `now`, and return its escape sequences."""
        with self._lock:
            position = next(self._positions)
            self._pending_probes.append(_Probe(position, now))
        return "\x1b[{};{}H\x1b[6n".format(*position)

    def record_reply(self, position: CursorPosition, now: float) -> None:
        """Take a sample from a reply that reports `position` at `now`, and discard all earlier pending probes."""
        with self._lock:
            if not self._pending_probes:
                return
            probe = self._match_probe(position, now)
            while self._pending_probes.popleft() is not probe:
                pass
            if self._samples and now - self._last_reply_time < _BURST_INTERVAL:
                self._samples.pop()
            self._samples.append(now - probe.send_time)
            self._acknowledged_send_time = probe.send_time
            self._last_reply_time = now
            self._first_stalled_key_time = None

    def record_key(self, now: float) -> float:
        """Record a key that arrived at `now`, and return the time since the frame that it responds to was sent.

        Keys and replies arrive in order, so the key was pressed after the last acknowledged frame was drawn and
        before the next one was.
        """
        with self._lock:
            frame_time = max(now - self.median_round_trip, self._acknowledged_send_time)
            if self._samples and self._pending_probes:
                next_frame_time = self._pending_probes[0].send_time
                if frame_time - next_frame_time < _MAX_JITTER or self.is_stalled(now):  # Otherwise its reply was lost.
                    frame_time = min(frame_time, next_frame_time)
            if self.is_stalled(now):
                self._first_stalled_key_time = self._first_stalled_key_time or now
                if now - self._first_stalled_key_time > _UNRESPONSIVE_TIMEOUT:
                    self._samples.clear()
                    self.clear_pending_probes()
                    return 0.0
            return now - frame_time

    def is_stalled(self, now: float) -> bool:
        """Return whether at least two replies are overdue at `now`. Always False until the terminal has replied."""
        with self._lock:
            probes = self._pending_probes
            is_overdue = len(probes) > 1 and now - probes[1].send_time > self.reply_timeout
            return is_overdue and bool(self._samples)

    def should_retry_probe(self, now: float) -> bool:
        """Return whether to send another probe at `now`, in case a stall is only lost replies.

        The retry interval grows with the duration of the stall, so that a dead link receives few probes.
        """
        with self._lock:
            if not self.is_stalled(now):
                return False
            stall_duration = now - self._pending_probes[1].send_time
            return now - self._pending_probes[-1].send_time > max(_MIN_RETRY_INTERVAL, stall_duration / 4)

    def is_reply_pending(self, now: float) -> bool:
        """Return whether a reply is still expected at `now`.

        The timeout runs from the latest probe, or from the earliest if the terminal has never replied.
        """
        with self._lock:
            index = -1 if self._samples else 0
            return bool(self._pending_probes) and now - self._pending_probes[index].send_time < self.reply_timeout

    def clear_pending_probes(self) -> None:
        """Stop expecting replies to the probes sent so far."""
        with self._lock:
            self._pending_probes.clear()
            self._first_stalled_key_time = None

    def _match_probe(self, position: CursorPosition, now: float) -> _Probe:
        """Return the pending probe for `position`.

        A small window clamps the position, so the fallback is the oldest probe that is not overdue, then the newest.
        """
        probes = self._pending_probes
        if exact_match := next((probe for probe in probes if probe.position == position), None):
            return exact_match
        return next((probe for probe in probes if now - probe.send_time < self.reply_timeout), probes[-1])
