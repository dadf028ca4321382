"""`evaluate` runs a frozen copy of a session."""

from core import Session, Teaching, evaluate
from tests.helpers import assert_sessions_equal, play_episodes


def make_trained_session():
    return play_episodes(Session("frogger", "bql+advise", Teaching("oracle", 0.6, 0.8)), 3)


def test_evaluate_does_not_learn_or_modify_session():
    session = make_trained_session()
    assert evaluate(session, 2000).win_rate < 0.3
    assert_sessions_equal(session, make_trained_session())
