"""The timing of a live session: which transitions have been displayed and when, and when the next step is due.

It never touches a session, and reads the time only from the clock that it is given.
"""

from collections import deque
from collections.abc import Callable

from core.session.credit_assignment import MAX_REACTION_SECONDS, MIN_REACTION_SECONDS, get_display_seconds
from core.session.types import LabelEffect, Transition
from core.utils.errors import make_unknown_name_error

WAITING_PACES = ("step", "veto", "ask")
PACES = {
    "step": "it moves, then waits for your verdict",
    "veto": "it shows the move it intends, and waits",
    "ask": "it plays, and stops where a label is worth most",
    "play": "it keeps moving; press when you like",
}
DEFAULT_PACE = "ask"
SPEEDS = (0.5, 1.0, 2.0, 3.0, 5.0, 8.0, 15.0, 30.0)
ASK_GRACE_SECONDS = (MIN_REACTION_SECONDS + MAX_REACTION_SECONDS) / 2
"""A press within this many seconds of a prompt is more likely about the transitions that preceded it."""
_MAX_DISPLAYED = 256


def shift_speed(speed: float, offset: int) -> float:
    """Return the entry of `SPEEDS` that is `offset` entries from `speed`, or the nearer end."""
    return SPEEDS[min(max(SPEEDS.index(speed) + offset, 0), len(SPEEDS) - 1)]


class Pacer:
    """Tracks the pace and the recently displayed transitions, which a delayed press may refer to."""

    def __init__(self, pace: str, clock: Callable[[], float]) -> None:
        """Start at `pace`, one of `PACES`. `clock` returns the time in seconds."""
        if pace not in PACES:
            raise make_unknown_name_error("pace", pace, PACES)
        self.pace, self._clock = pace, clock
        self.speed = 3.0
        """Steps per second, when the agent moves without input."""
        self.retracted_press: LabelEffect | None = None
        """A delayed press that was just undone. Play is suspended, and the next label replaces it."""
        self._displayed: deque[tuple[Transition, float]] = deque(maxlen=_MAX_DISPLAYED)
        self._dwell_start = 0.0
        self._input_time: float | None = None

    @property
    def transition(self) -> Transition:
        """The transition, or intended action, on display."""
        return self._displayed[-1][0]

    @property
    def display_time(self) -> float:
        """When `transition` was first displayed."""
        return self._displayed[-1][1]

    @property
    def is_running(self) -> bool:
        """Whether the agent will take its next step without input."""
        is_automatic = self.pace in ("play", "turbo") or (self.pace == "ask" and self.transition.after is not None)
        return is_automatic and not self.retracted_press

    @property
    def seconds_to_next_step(self) -> float:
        """The time until the next automatic step; negative if it is overdue. Valid only while `is_running`."""
        return self._dwell_start + get_display_seconds(self.transition, self.speed) - self._clock()

    def change_speed(self, offset: int) -> float:
        """Move `offset` entries along `SPEEDS`, and return the new speed."""
        self.speed = shift_speed(self.speed, offset)
        return self.speed

    def record_display(self, transition: Transition, is_automatic: bool = False) -> None:
        """Record that `transition` is displayed now. Unless `is_automatic`, no later press is for an earlier one."""
        if not is_automatic:
            self._displayed.clear()
        self._dwell_start = self._clock()
        self._displayed.append((transition, self._dwell_start))

    def restart_dwell(self) -> None:
        """Give the displayed transition its full time again, and resume after a retracted press."""
        self.retracted_press, self._dwell_start = None, self._clock()

    def list_executed(self) -> list[tuple[Transition, float]]:
        """Return the recently displayed transitions that were executed, each with its display time."""
        return [(transition, time) for transition, time in self._displayed if transition.after is not None]

    def has_advanced_since(self, time: float) -> bool:
        """Return whether the displayed transition appeared after `time`, without input."""
        return len(self._displayed) > 1 and self.display_time > time

    def set_input_time(self, time: float) -> None:
        """Set the `time` that the next input refers to: its arrival time minus the round-trip time."""
        self._input_time = time

    def pop_input_time(self) -> float:
        """Return and clear the time from `set_input_time`. Defaults to now."""
        time, self._input_time = self._input_time, None
        return self._clock() if time is None else time
