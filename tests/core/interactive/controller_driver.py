"""Drives a `SessionController` on a simulated clock."""

from core import Session, Teaching
from core.interactive.controller import SessionController

STEP_SECONDS = 0.34
"""Slightly more than one step at the default speed."""


class ControllerDriver:
    """A controller for a new session, whose clock is `time`."""

    def __init__(self, pace, game="pacman-full", agent="bql+advise"):
        self.time = 0.0
        self.session = Session(game, agent, Teaching(), 1)
        self.controller = SessionController(self.session, pace, clock=lambda: self.time)
        self.pacer = self.controller.pacer

    def run_ticks(self, tick_count):
        for _ in range(tick_count):
            self.time += STEP_SECONDS
            self.controller.run_tick()

    def wait_for_input(self, delay, round_trip=0.0):
        """Take the steps that fall due within `delay`, after which an input arrives over a link with `round_trip`."""
        arrival_time = self.time + delay
        while self.pacer.is_running and self.time + self.pacer.seconds_to_next_step <= arrival_time:
            self.time += self.pacer.seconds_to_next_step + 1e-9
            self.controller.run_tick()
        self.time = arrival_time
        self.pacer.set_input_time(arrival_time - round_trip)

    def demonstrate_proposal(self):
        self.controller.demonstrate_action(self.session.game.actions[self.session.propose().action])

    def list_labels(self):
        """Return the step, sign and credit of each logged label."""
        return self.session.label_log.entries[["step", "sign", "credit"]].tolist()
