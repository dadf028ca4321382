"""The contract that every combination of a learner and a feedback method must satisfy, interpreted."""

import numpy as np
import pytest
from scipy import stats

from core import Person, Session, Teaching
from core.agents.registry import FEEDBACK, LEARNERS
from tests.helpers import AGENT_FAMILIES, assert_sessions_equal, play_episodes, register_example_plugins

with register_example_plugins():
    AGENTS = sorted(
        {f"{learner}+advise" for learner in LEARNERS}
        | {f"{name}+potential" for name, learner in LEARNERS.items() if learner.supports_potential}
        | {f"{learner}+{feedback}" for learner in ("bql", "counting") for feedback in FEEDBACK}
        | {f"{learner}+grudge" for learner in LEARNERS}
    )


@pytest.fixture(autouse=True, scope="module")
def register_plugins_for_module():
    """Register once: `add_game` clears the game cache, and rebuilding Pac-Man's table costs more than a test."""
    with register_example_plugins():
        yield


def make_trained_session(agent):
    """Return a session on Pac-Man, because some of its actions are illegal in some states."""
    session = Session("pacman", agent, Teaching("oracle", 0.5), seed=4)
    session.run_steps(40)
    session.teach_with(teacher="you")
    return session


@pytest.mark.parametrize("agent", AGENTS)
def test_policies_are_distributions_over_legal_actions(agent):
    session = make_trained_session(agent)
    for _ in range(8):
        transition = session.propose()
        legal_actions = [option.action for option in session.options(transition.state)]
        policies = session.policies()
        for policy in (policies.reward, policies.combined):
            assert policy.min() >= 0
            assert policy.sum() == pytest.approx(1)
            assert policy[legal_actions].sum() == pytest.approx(1)
        assert np.isfinite(policies.feedback).all()
        assert policies.combined[transition.action] > 0
        session.step()


@pytest.mark.slow
@pytest.mark.parametrize("agent", [*AGENT_FAMILIES, "q+advise", "bql+advise:reading=textbook"])
def test_select_action_samples_displayed_policy(agent):
    session = play_episodes(Session("frogger", agent, Teaching("oracle", 1.0, 0.7), seed=3), 25)
    learner, feedback, rng = session.runner.learner, session.runner.feedback, np.random.default_rng(0)
    for state in session.runner.get_states()[2:8]:
        probabilities = [option.combined for option in session.options(state)]
        situation = session.runner.peek_situation(state)
        counts = np.bincount([feedback.select_action(learner, situation, rng) for _ in range(600)], minlength=5)
        for count, probability in zip(counts, probabilities, strict=True):
            assert stats.binomtest(int(count), 600, min(probability, 1.0)).pvalue > 1e-5


@pytest.mark.parametrize("agent", AGENTS)
def test_inspecting_options_does_not_change_seeded_run(agent):
    inspected, control = make_trained_session(agent), make_trained_session(agent)
    for _ in range(8):
        inspected.options(inspected.step().after)
        control.step()
    assert_sessions_equal(inspected, control)


@pytest.mark.parametrize("agent", AGENTS)
def test_negative_label_does_not_raise_probability_and_undo_is_exact(agent):
    labelled, control = make_trained_session(agent), make_trained_session(agent)
    person = Person(labelled)
    Person(control)  # A person enables rule inference, which the control needs too.
    effect = person.judge(right=False)
    assert effect.after <= effect.before + 1e-9
    labelled.run_steps(5)
    person.undo()
    assert_sessions_equal(labelled, control)


@pytest.mark.parametrize("agent", [*AGENT_FAMILIES, "q", "feature-q+feature-advise"])
def test_vetoed_action_is_not_proposed_again_while_another_remains(agent):
    session = play_episodes(Session("frogger", agent, Teaching("oracle", consistency=1.0)), 10)
    person, proposed_actions = Person(session), []
    for _ in range(10):
        proposed_actions.append(session.propose(again=True).action)
        person.judge(False)
    assert sorted(proposed_actions[:5]) == [0, 1, 2, 3, 4]
    assert sorted(proposed_actions[5:]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("agent", AGENTS)
def test_loaded_agent_continues_identically(agent, saves):
    session = make_trained_session(agent)
    Person(session).judge(right=True)
    saves.save(session, "a")
    resumed = saves.load("a")
    session.run_steps(20)
    resumed.run_steps(20)
    assert_sessions_equal(session, resumed)
