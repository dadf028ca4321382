"""Builds the sessions that the storage tests save."""

from pathlib import Path

from core import Person, Session, make_game
from core.interactive.simulated_user import SimulatedPerson, make_optimal_approver
from core.session.label_log import ScreenContext

FIXTURE_DIRECTORY = Path(__file__).parent
DEFAULT_AGENT = "q+advise"


def add_labels(session, label_count, screen_context=None):
    """Step and label `session` `label_count` times, with the signs -1, +1, +1 in a cycle. Return `session`."""
    person = Person(session)
    person.screen_context = screen_context or ScreenContext()
    for index in range(label_count):
        session.step()
        person.judge(index % 3 > 0)
    return session


def make_session(label_count, agent=DEFAULT_AGENT):
    """Return a Frogger session of `agent` with `label_count` labels."""
    return add_labels(Session("frogger", agent), label_count)


def make_simulated_session(seed, label_count, error_rate=0.1, agent="apprentice"):
    """Return a Pac-Man session with `label_count` labels from a simulated person who approves optimal actions."""
    session = Session("pacman", agent, seed=seed)
    person = SimulatedPerson(session, make_optimal_approver(make_game("pacman")), seed=seed, error_rate=error_rate)
    while len(session.label_log.entries) < label_count:
        person.teach_step()
    return session


def copy_session(session):
    return Session.from_snapshot(session.snapshot())


def save_and_load(session, saves):
    """Write `session` to a new save in `saves`, and return the session that is read back."""
    with saves.create_numbered_handle("round-trip") as handle:
        handle.write(session.snapshot())
    return saves.load(handle.name)
