"""Episode truncation and the row limit."""

import pytest

from core import CUT_OFF, Person, Session, Teaching

WAIT = 4


def test_learner_bootstraps_at_truncation():
    session = Session("frogger", "q+potential:alpha=1", Teaching())
    person = Person(session)
    for _ in range(200):
        person.show(WAIT)
    last_state = session.move.state
    session.apply_pending_update()
    assert session.curve.points[["return", "ending"]].tolist() == [(-200.0, CUT_OFF)]
    assert session.options(last_state)[WAIT].value > 400


@pytest.mark.slow
def test_person_label_is_stored_after_row_limit_is_reached():
    session = Session("pacman-medium", teaching=Teaching("none"))
    session.train(600)
    assert session.runner.row_count == session.runner.max_rows
    session.teach_with(teacher="you")
    session.run_steps(50)
    transition = session.move
    Person(session).judge(False)
    session.train(2)
    wrong_credits = {statistics.action: statistics.wrongs for statistics in session.options(transition.state)}
    assert wrong_credits[transition.action] == 1
