"""When a session makes a checkpoint, how one is looked up, and which transitions it retains."""

import pytest

from core import Person, Session, TrainerError
from tests.core.storage.sessions import add_labels, copy_session, make_session
from tests.helpers import assert_sessions_equal, play_episodes


def test_training_makes_a_checkpoint_only_after_new_labels():
    session = play_episodes(play_episodes(make_session(2, "bql+advise"), 2), 2)
    assert [(checkpoint.reason, checkpoint.labels) for checkpoint in session.points] == [("before training", 2)]
    assert play_episodes(Session("frogger", "bql"), 2).points == ()


def test_at_finds_a_checkpoint_by_name_and_rejects_an_unknown_id():
    session = make_session(2, "bql+advise")
    session.mark(" Left First ")
    assert add_labels(session, 2).at("left first").counters().labels["you"] == 2
    with pytest.raises(TrainerError, match="no point '7'; its points are numbered 1 to 1"):
        session.at(7)


def test_consecutive_undos_checkpoint_the_state_before_the_first():
    session = make_session(10, "bql+advise")
    expected = copy_session(session)
    person = Person(session)
    person.undo()
    assert session.points == ()
    for _ in range(8):
        person.undo()
    [checkpoint] = session.points
    assert_sessions_equal(session.at(checkpoint.id), expected)


def test_history_retains_only_recent_transitions_and_labelled_episodes(monkeypatch):
    monkeypatch.setattr("core.session.transition_log._RECENT_TRANSITION_COUNT", 50)
    session = make_session(1)
    for _ in range(499):
        session.step()
    steps = [transition.step for transition in session.history]
    assert steps[0] == 1
    assert steps[-50:] == list(range(451, 501))
    assert {transition.episode for transition in session.history[:-50]} == {1}
