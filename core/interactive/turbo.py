"""Training at full speed, in slices short enough that input latency stays low."""

import math
import time

from core.session.session import Session

TURBO_FRAME_SECONDS = 0.2
_COMPILED_SLICE_SECONDS = 0.008
_INTERPRETED_SLICE_SECONDS = 0.002
_MIN_WINDOW_SECONDS, _MAX_WINDOW_SECONDS = 0.04, 1.0
"""The window over which throughput is measured. It is short at first, for a prompt value, and doubles for stability."""


class Turbo:
    """Adapts the number of steps in a slice to a time budget, and measures the throughput."""

    def __init__(self) -> None:
        self.steps_per_second = 0.0
        """The throughput in the latest complete window."""
        self._steps_per_slice = 4
        self._was_compiled = False
        self._last_end_time = -math.inf
        self._start_window(0.0, 0.0)

    def run_slice(
        self, session: Session, is_compiled: bool, max_episodes: int = 2**31, slice_fraction: float = 1.0
    ) -> None:
        """Train `session` for about one slice.

        Args:
            is_compiled: Whether it has the compiled loop. Otherwise the slice is shorter, as a compiler is running.
            max_episodes: The slice ends early after this many episodes.
            slice_fraction: Scales the time budget.
        """
        start_time, start_step = time.perf_counter(), session.steps
        is_window_stale = is_compiled != self._was_compiled or start_time - self._last_end_time > _MAX_WINDOW_SECONDS
        if is_window_stale:
            self._was_compiled = is_compiled
            self._start_window(start_time, _MIN_WINDOW_SECONDS)
        session.run_steps(self._steps_per_slice, max_episodes)
        self._last_end_time = end_time = time.perf_counter()
        step_count = session.steps - start_step

        budget_seconds = slice_fraction * (_COMPILED_SLICE_SECONDS if is_compiled else _INTERPRETED_SLICE_SECONDS)
        scale = budget_seconds / max(end_time - start_time, 1e-6)
        if step_count == self._steps_per_slice or scale < 1:
            self._steps_per_slice = max(min(int(step_count * scale), 4 * step_count), 1)

        self._window_step_count += step_count
        elapsed_seconds = end_time - self._window_start_time
        if elapsed_seconds > self._window_seconds:
            self.steps_per_second = self._window_step_count / elapsed_seconds
            self._start_window(end_time, min(2 * elapsed_seconds, _MAX_WINDOW_SECONDS))

    def _start_window(self, start_time: float, seconds: float) -> None:
        self._window_start_time, self._window_seconds = start_time, seconds
        self._window_step_count = 0
