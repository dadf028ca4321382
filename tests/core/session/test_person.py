"""Labels, demonstrations and undo through `Person`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import Person, Session, TrainerError
from tests.helpers import AGENT_FAMILIES, assert_sessions_equal, play_episodes

INPUT_SEQUENCES = st.lists(
    st.sampled_from(["right", "wrong", "delayed", "demonstration", "relabel", "veto", "skip"]), min_size=1, max_size=8
)


def apply_input(person, input_name):
    """Give the press called `input_name`, or none for `skip`, and then take one step."""
    session = person.session
    if input_name == "demonstration":
        person.show(0)
    elif input_name == "delayed":
        displayed = [(transition, 0.3 * index) for index, transition in enumerate(list(session.history)[-3:])]
        person.judge_delayed(False, displayed, 0.95)
    elif input_name == "relabel":
        person.relabel(session.history[0], len(session.label_log.entries) % 2 == 0)
    elif input_name == "veto":
        session.propose()
        person.judge(False)
        session.propose(again=True)
    elif input_name != "skip":
        person.judge(input_name == "right")
    session.step()


def list_legal_actions(session, state):
    return [statistics.action for statistics in session.options(state)]


def test_judge_returns_action_probability_before_and_after():
    session = Session("pacman", "bql+advise")
    session.step()
    effect = Person(session).judge(False)
    assert (effect.before, effect.after) == pytest.approx((0.5, 0.1))


@settings(max_examples=40)
@given(st.sampled_from(AGENT_FAMILIES), INPUT_SEQUENCES, INPUT_SEQUENCES)
def test_undo_matches_session_without_undone_presses(agent, kept_inputs, undone_inputs):
    actual, expected = (Person(Session("frogger", agent, seed=4)) for _ in range(2))
    for person in (actual, expected):
        person.session.step()
        for input_name in kept_inputs:
            apply_input(person, input_name)
    for input_name in ["right", *undone_inputs]:
        apply_input(actual, input_name)
    for _ in range(1 + len(undone_inputs) - undone_inputs.count("skip")):
        actual.undo()
    for person in (actual, expected):
        apply_input(person, "wrong")
    assert_sessions_equal(actual.session, expected.session)


def test_relabel_with_same_sign_keeps_repeated_labels():
    person = Person(session := Session("frogger", "q+advise"))
    transition = session.step()
    for _ in range(3):
        person.judge(False)
    effect = person.relabel(transition, False)
    assert effect.after == effect.before


def test_veto_does_not_apply_to_another_state_at_same_step():
    person = Person(session := Session("pacman", "q+advise"))
    vetoed_action = session.propose().action
    person.judge(False)
    states = play_episodes(Session("pacman", "q"), 3).runner.get_states()
    other_state = next(state for state in states if vetoed_action not in list_legal_actions(session, state))
    legal_actions = set(list_legal_actions(session, other_state))
    session.move_to_state(other_state, min(legal_actions))
    assert {session.propose(again=True).action for _ in range(50)} == legal_actions


def test_labels_at_same_step_in_two_states_are_independent():
    person = Person(session := Session("frogger", "q+advise"))
    proposal = session.propose()
    person.judge(False)
    start_states = map(session.game.sample_start_state, (0.1, 0.9))
    session.move_to_state(next(state for state in start_states if (state != proposal.state).any()), 0)
    session.move_to_state(session.move.state, proposal.action)
    transition = session.step()
    assert person.get_net_labels([transition]) == [0]
    person.relabel(transition, True)
    assert session.label_log.entries["sign"].tolist() == [-1, 1]


def test_show_rejects_illegal_action_and_leaves_session_unchanged():
    session, expected_session = Session("pacman"), Session("pacman")
    session.propose()
    expected_session.propose()
    with pytest.raises(TrainerError, match="up is not possible"):
        Person(session).show(0)
    assert_sessions_equal(session, expected_session)


@pytest.mark.parametrize("action", [-1, 5])
def test_show_rejects_out_of_range_action(action):
    with pytest.raises(TrainerError, match="action must be between 0 and 4"):
        Person(Session("frogger", "q+advise")).show(action)


@pytest.mark.parametrize("action", [1.5, "up", None])
def test_show_rejects_non_integer_action(action):
    with pytest.raises(TrainerError, match="action must be an integer"):
        Person(Session("frogger", "q+advise")).show(action)
