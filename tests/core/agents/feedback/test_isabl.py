"""I-SABL: its equations, its estimate of a teacher's μ⁺ and μ⁻, and whose silence it counts."""

import numpy as np
import pytest

from core import Person, Session
from core.agents.feedback.isabl import isabl_expectation, isabl_maximisation, sabl_log_odds
from core.agents.registry import LEARNERS
from core.session.transition_log import decode_label_and_observer
from tests.helpers import build_components, compute_policies, make_situation


def run_with_changing_teachers(third_step_label):
    """Return a session of fixed actions and random numbers, in which only the label of the third step varies."""
    session = Session("frogger", "q+isabl")
    person = Person(session)
    labels = {0: False, 2: third_step_label, 7: True}
    for step, teacher in enumerate(["you"] * 4 + ["one-sided", "none", "wish", "you"] * 4):
        session.teach_with(teacher=teacher)
        session.propose()
        session.runner.loop_state.set_intended_action(session.options(session.move.state)[step % 2].action)
        session.runner.rng.bit_generator.state = np.random.SFC64(step).state
        session.step()
        if labels.get(step) is not None:
            person.judge(labels[step])
    return session


def get_feedback_arrays(session):
    arrays = session.runner.get_arrays()
    return {name: array.tolist() for name, array in arrays.items() if name.startswith("feedback.")}


def test_sabl_log_odds_matches_published_likelihood():
    # With ε = 0.1, μ⁺ = 0.2 and μ⁻ = 0.7, the probabilities of a positive label, a negative label and silence are:
    if_right, if_wrong = np.array([0.72, 0.03, 0.25]), np.array([0.08, 0.27, 0.65])
    counts = np.array([[2, 0, 1], [0, 1, 3], [0, 0, 0]])
    actions = np.arange(3)[:, None]
    likelihoods = [np.prod(np.where(actions == right, if_right, if_wrong) ** counts) for right in range(3)]
    log_odds = np.zeros(3)
    sabl_log_odds(np.array([2.0, -1.0, 0.0]), np.array([1.0, 3.0, 0.0]), 0.9, 0.2, 0.7, log_odds)
    assert np.exp(log_odds) == pytest.approx(np.array(likelihoods) / likelihoods[2])


def test_isabl_expectation_matches_hand_computed_value():
    expected = 4 * (0.75 * 0.18 / 0.25 + 0.25 * 0.02 / 0.65) + 2 * (0.25 * 0.18 / 0.25 + 0.75 * 0.02 / 0.65)
    assert isabl_expectation(np.array([0.75, 0.25]), np.array([4.0, 2.0]), 0.9, 0.2, 0.7) == pytest.approx(expected)


def test_isabl_maximisation_is_smoothed_silence_rate():
    assert isabl_maximisation(2.0, 6.0) == 0.3


@pytest.mark.parametrize("mu", [(0.2, 0.9), (0.9, 0.2), (0.5, 0.5)])
def test_isabl_recovers_mu_and_interprets_silence_with_it(mu):
    learner, feedback = build_components("q+isabl")
    rng = np.random.default_rng(0)
    for action in [0, 1] * 750:
        is_judged_right = (action == 0) == (rng.random() < 0.9)
        if rng.random() >= mu[not is_judged_right]:
            feedback.hear(make_situation(2), action, 1 if is_judged_right else -1, 1.0, 1)
        feedback.record_observed_action(make_situation(2), action, 1)
    assert feedback.mu[1] == pytest.approx(mu, abs=0.05)
    feedback.record_observed_action(make_situation(3), 0, 1)
    if_right, if_wrong = np.dot([0.9, 0.1], mu), np.dot([0.1, 0.9], mu)
    _, feedback_policy, _ = compute_policies(learner, feedback, make_situation(3))
    assert feedback_policy[0] == pytest.approx(if_right / (if_right + if_wrong), abs=0.04)


@pytest.mark.parametrize("learner_name", LEARNERS)
def test_isabl_counts_only_observed_steps(learner_name):
    session = Session("frogger", f"{learner_name}+isabl")
    for _ in range(3):
        session.step()
    session.run_steps(10)
    for teacher, step_count in (("none", 5), ("one-sided", 7)):
        session.teach_with(teacher=teacher)
        session.run_steps(step_count)
    observation_counts = session.runner.get_arrays()["feedback.counts"][:, :, 2]
    assert observation_counts.sum(axis=(0, 2)).tolist() == [3, 7]


@pytest.mark.parametrize("original_label", [None, False])
def test_relabel_matches_direct_label_across_teacher_changes(original_label, saves):
    saves.save(run_with_changing_teachers(original_label), "a")
    session = saves.load("a")
    expected = get_feedback_arrays(run_with_changing_teachers(True))
    assert get_feedback_arrays(session) != expected
    Person(session).relabel(session.history[2], right=True)
    assert get_feedback_arrays(session) == expected


@pytest.mark.parametrize(("code", "expected"), [(-1, (-1, -1)), (0, (0, -1)), (1, (1, -1)), (4, (0, 0)), (7, (-1, 1))])
def test_decode_label_and_observer_gives_no_observer_for_older_codes(code, expected):
    assert decode_label_and_observer(code) == expected
