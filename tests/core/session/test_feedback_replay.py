"""Relabelling leaves an agent as if the new label had been given in the first place."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import Person, Session, Teaching, TrainerError
from devtools import lessons
from tests.helpers import AGENT_FAMILIES, play_episodes, register_example_plugins
from tests.simulated_teachers import TEACHERS

AGENTS = (*AGENT_FAMILIES, "feature-q+feature-advise", "artdp+reward-shaping")
LEARNED_ARRAY_PREFIXES = ("learner.", "feedback.", "ledger.tally")


def teach_agent(agent, labels, teacher="you"):
    """Take one step for each of `labels` (True, False or None), and return the `Person` who gave them.

    The actions and random samples are fixed, so two calls differ only in their labels.
    """
    session = Session("frogger", agent, Teaching(teacher), seed=3)
    person = Person(session)
    for index, is_right in enumerate(labels):
        candidates = session.options(session.propose().state)[: 1 + index % 3]
        session.runner.loop_state.set_intended_action(max(candidate.action for candidate in candidates))
        session.runner.rng.bit_generator.state = np.random.SFC64(index).state
        session.step()
        if is_right is not None:
            person.judge(is_right)
    return person


def list_differing_arrays(first, second, prefixes):
    return [name for name in first if name.startswith(prefixes) and not np.array_equal(first[name], second[name])]


def assert_agents_equal(actual, expected):
    actual_arrays, expected_arrays = actual.session.snapshot().arrays, expected.session.snapshot().arrays
    assert list_differing_arrays(actual_arrays, expected_arrays, LEARNED_ARRAY_PREFIXES) == []
    assert actual.session.counters().labels == expected.session.counters().labels


@pytest.mark.slow
@pytest.mark.parametrize("agent", AGENTS)
@settings(max_examples=6)
@given(st.lists(st.sampled_from([True, False, None]), min_size=1, max_size=12), st.data())
def test_relabel_matches_direct_label_at_any_step(agent, labels, data):
    index, is_right = data.draw(st.integers(0, len(labels) - 1)), data.draw(st.booleans())
    person = teach_agent(agent, labels)
    person.relabel(person.session.history[index], is_right)
    assert_agents_equal(person, teach_agent(agent, [*labels[:index], is_right, *labels[index + 1 :]]))


@pytest.mark.parametrize("agent", ["apprentice", "q+coach", "q+tamer", "bql+reward-shaping"])
def test_relabel_twice_after_reload_matches_direct_labels_with_oracle(agent, saves):
    labels = [True, None, False, True, True, None, False]
    saves.save(teach_agent(agent, labels, teacher="oracle").session, "a")
    person = Person(saves.load("a"))
    for index in (3, 0):
        person.relabel(person.session.history[index], False)
        labels[index] = False
    assert_agents_equal(person, teach_agent(agent, labels, teacher="oracle"))


def test_relabel_matches_direct_label_for_plugin():
    with register_example_plugins():
        person = teach_agent("counting+last-word", [True, False, True])
        person.relabel(person.session.history[0], False)
        assert_agents_equal(person, teach_agent("counting+last-word", [False, False, True]))


@pytest.mark.parametrize("agent", ["apprentice", "feature-q+feature-advise", "bql+advise"])
def test_relabel_after_training_changes_feedback_and_keeps_learner(agent):
    person = teach_agent(agent, [True, True, False])
    session, expected_session = person.session, teach_agent(agent, [False, True, False]).session
    session.teach_with(teacher="none")
    trained_arrays = play_episodes(session, 5).snapshot().arrays
    transition = session.history[0]
    person.relabel(transition, False)
    expected_policy = expected_session.policies(transition.state).feedback
    assert session.policies(transition.state).feedback == pytest.approx(expected_policy)
    assert list_differing_arrays(session.snapshot().arrays, trained_arrays, "learner.") == []


def test_relabel_keeps_oracle_labels():
    person = teach_agent("apprentice", [True, True, False])
    session = person.session
    session.teach_with(teacher="oracle")
    play_episodes(session, 5)
    consistency, label_counts = session.consistency(1), session.counters().labels
    assert consistency != Session().consistency(1)
    person.relabel(session.history[0], False)
    assert session.consistency(1) == consistency
    assert session.counters().labels == label_counts


def test_relabel_of_demonstration_clears_implied_labels_on_other_actions():
    expected = Person(Session("frogger", "feature-q+feature-advise"))
    expected.session.propose()
    expected.session.runner.loop_state.set_intended_action(0)
    expected.session.step()
    expected.judge(False)
    person = Person(Session("frogger", "feature-q+feature-advise"))
    person.show(0)
    person.relabel(person.session.history[0], False)
    assert_agents_equal(person, expected)


def test_relabel_keeps_later_answer():
    session = lessons.teach_by_veto(TEACHERS["left goal"], 30, seed=1)
    person, hypothesis = Person(session), session.guesses()[0].text
    person.answer(hypothesis, True)
    person.relabel(session.history[0], True)
    assert session.runner.feedback.get_answers() == [(hypothesis, 1, 1.0)]


@pytest.mark.parametrize("unlogged_episode_count", [0, 3])
def test_relabel_changes_only_labelled_row_of_coach(unlogged_episode_count):
    person = teach_agent("q+coach", [True, *[None] * 40])
    session = play_episodes(person.session, unlogged_episode_count)
    for _ in range(3):
        session.step()
    previous_theta = session.runner.feedback.theta.copy()
    person.relabel(session.history[0], False)
    assert np.flatnonzero((session.runner.feedback.theta != previous_theta).any(axis=1)).tolist() == [2]


def test_relabel_rejects_undone_transition():
    person = teach_agent("bql+advise", [True, None, None])
    undone_transition = person.session.history[-1]
    person.undo()
    with pytest.raises(TrainerError, match=r"taken back.*move\.step=3, session\.steps=1"):
        person.relabel(undone_transition, True)
