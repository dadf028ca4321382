"""Distinguishes keyboard auto-repeat from separate keystrokes by their timing, since a terminal reports both alike.

All times are in seconds.
"""

from collections.abc import Callable
from dataclasses import dataclass

_MAX_REPEAT_INTERVAL = 0.105
"""Keyboards repeat at 10 Hz or more, a rate that manual keystrokes do not sustain."""
_MAX_INITIAL_DELAY = 0.8
"""The longest time from a key going down to its first repeat."""
_MAX_GAP_WHILE_HELD = 0.2
_MIN_REPEAT_COUNT = 6
_TYPEAHEAD_DURATION = 0.06
_MAX_TYPEAHEAD_COUNT = 30
"""A burst shorter than `_TYPEAHEAD_DURATION` is buffered typing, unless it has more keystrokes than this."""
_JITTER_FRACTION = 0.25
"""The tolerance that is added to each interval, as a fraction of the round-trip time."""


@dataclass
class _Keystroke:
    arrival_time: float
    press_count: int = 0
    """The number of undoable presses that the keystroke caused."""


class KeyRepeatDetector:
    """Tracks consecutive keystrokes of one key, and merges the presses of a held key so that one undo reverts them.

    Args:
        merge_presses: Called with a count, to merge that many of the latest presses into one.
    """

    def __init__(self, merge_presses: Callable[[int], object]) -> None:
        self._merge_presses = merge_presses
        self._key = ""
        self._keystrokes: list[_Keystroke] = []
        self._is_held = False

    def finish_key_sequence(self) -> None:
        """Merge the presses of a held key, and end the current sequence. Call this before an undo."""
        self._merge_held_presses()
        self._start_sequence("")

    def record_key(self, key: str, arrival_time: float, round_trip: float) -> None:
        """Record a `key` that is about to be handled, with its `arrival_time` and the link's `round_trip` time."""
        self._merge_held_presses()
        jitter = _JITTER_FRACTION * round_trip
        max_gap = (_MAX_GAP_WHILE_HELD if self._is_held else _MAX_INITIAL_DELAY) + jitter
        if key != self._key or arrival_time - self._keystrokes[-1].arrival_time > max_gap:
            self._start_sequence(key)
        self._keystrokes.append(_Keystroke(arrival_time))
        if not self._is_held and (start := self._find_hold_start(jitter)) is not None:
            self._keystrokes = self._keystrokes[start:]
            self._is_held = True

    def record_press(self) -> None:
        """Record that the latest keystroke caused an undoable press."""
        if self._keystrokes:
            self._keystrokes[-1].press_count += 1

    def _start_sequence(self, key: str) -> None:
        self._key = key
        self._keystrokes = []
        self._is_held = False

    def _merge_held_presses(self) -> None:
        if self._is_held:
            press_count = sum(keystroke.press_count for keystroke in self._keystrokes)
            self._keystrokes = [_Keystroke(self._keystrokes[-1].arrival_time, min(press_count, 1))]
            if press_count > 1:
                self._merge_presses(press_count)

    def _find_hold_start(self, jitter: float) -> int | None:
        """Return the index of the keystroke at which the key went down, or None if it is not auto-repeating."""
        times = [keystroke.arrival_time for keystroke in self._keystrokes]
        first_repeat = len(times) - 1
        while first_repeat and times[first_repeat] - times[first_repeat - 1] <= _MAX_REPEAT_INTERVAL + jitter:
            first_repeat -= 1
        if (repeat_count := len(times) - first_repeat) < _MIN_REPEAT_COUNT:
            return None
        is_repeating = times[-1] - times[-_MIN_REPEAT_COUNT] <= (_MIN_REPEAT_COUNT - 1) * _MAX_REPEAT_INTERVAL
        is_typeahead = times[-1] - times[first_repeat] < _TYPEAHEAD_DURATION and repeat_count <= _MAX_TYPEAHEAD_COUNT
        # The key went down one keystroke before the first repeat.
        return max(first_repeat - 1, 0) if is_repeating and not is_typeahead else None
