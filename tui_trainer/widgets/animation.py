"""A frame counter for short, non-blocking animations."""

from collections.abc import Callable

from textual.timer import Timer
from textual.widget import Widget


class FrameAnimation:
    """Counts frames down on a timer of `owner`, and calls `on_frame` after each. The timer exists only in playback."""

    def __init__(self, owner: Widget, on_frame: Callable[[], None]) -> None:
        self._owner = owner
        self._on_frame = on_frame
        self._timer: Timer | None = None
        self.remaining_frame_count = 0
        """0 when the animation is not playing."""

    def start_playback(self, frame_count: int, seconds_per_frame: float) -> None:
        """Stop any playback and, if the owner is running, play `frame_count` frames of `seconds_per_frame` each."""
        self.stop_playback()
        if frame_count and self._owner.is_running:
            self.remaining_frame_count = frame_count
            self._timer = self._owner.set_interval(seconds_per_frame, self.advance_frame)

    def stop_playback(self) -> None:
        """Cancel the timer and skip the remaining frames, without calling `on_frame`."""
        if self._timer:
            self._timer.stop()
        self.remaining_frame_count = 0
        self._timer = None

    def advance_frame(self) -> None:
        """Count down one frame, stop if none remain, and call `on_frame`."""
        self.remaining_frame_count -= 1
        if self.remaining_frame_count <= 0:
            self.stop_playback()
        self._on_frame()
