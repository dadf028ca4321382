"""Advise, against the equations as Griffith et al. (2013) print them."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.agents.feedback.advise import advise_equation_1, advise_equation_2, compute_label_log_odds
from tests.core.agents.fixtures import build_labelled_agent
from tests.helpers import compute_policies

LABELS = [(0, 1), (0, 1), (1, -1)]
DELTAS = np.array([2, -1, 0])


def compute_feedback_policy(agent, labels):
    return compute_policies(*build_labelled_agent(agent, labels))[1]


@pytest.mark.parametrize(
    ("delta", "expected"), [(0, 0.5), (1, 0.8), (2, 0.64 / 0.68), (-1, 0.2), (5000, 1), (-5000, 0)]
)
def test_advise_equation_1_matches_hand_computed_values(delta, expected):
    assert math.exp(advise_equation_1(delta, compute_label_log_odds(0.8))) == pytest.approx(expected)


def test_advise_equation_2_matches_hand_computed_values():
    # For Δ = 2, 0, -1 the paper's terms are 0.8²/0.2 = 3.2, 0.2 and 0.2²/0.8 = 0.05.
    weights = np.exp([advise_equation_2(delta, compute_label_log_odds(0.8)) for delta in (2, 0, -1)])
    assert weights / weights.sum() == pytest.approx(np.array([3.2, 0.2, 0.05]) / 3.45)


def test_feedback_policy_follows_equation_2_by_default():
    expected = 0.8**DELTAS * 0.2 ** (DELTAS.sum() - DELTAS)
    assert compute_feedback_policy("bql+advise:c_hat=0.8", LABELS) == pytest.approx(expected / expected.sum())


def test_feedback_policy_follows_equation_1_if_selected():
    expected = 0.8**DELTAS / (0.8**DELTAS + 0.2**DELTAS)
    policy = compute_feedback_policy("bql+advise:c_hat=0.8,equation=1", LABELS)
    assert policy == pytest.approx(expected / expected.sum())


def test_combined_policy_is_normalised_product():
    learner, feedback, situation = build_labelled_agent("q+advise:c_hat=0.9,epsilon=0.4", [(0, -1)], action_count=2)
    learner.q[2, 0] = 1.0
    _, _, combined = compute_policies(learner, feedback, situation)
    assert combined == pytest.approx([0.08 / 0.26, 0.18 / 0.26])


@pytest.mark.parametrize(
    ("c_hat", "labels", "expected"),
    [
        (1, [(0, 1), (1, 1)], [0.5, 0.5, 0]),
        (1, [(0, 1), (0, -1)], [1 / 3] * 3),
        (0.5, [(0, 1)] * 9, [1 / 3] * 3),
        (0, [(0, -1)], [1, 0, 0]),
    ],
)
def test_feedback_policy_is_defined_at_limits_of_c_hat(c_hat, labels, expected):
    assert compute_feedback_policy(f"bql+advise:c_hat={c_hat}", labels) == pytest.approx(expected, abs=0.003)


@given(
    st.sampled_from(["bql", "q", "rmax"]),
    st.sampled_from([0, 0.3, 0.5, 0.9, 1]),
    st.sampled_from([1, 2]),
    st.lists(st.sampled_from([-5000, -1, 0, 3, 5000]), min_size=3, max_size=3),
    st.integers(1, 7),
)
def test_combined_policy_is_valid_under_extreme_disagreement(learner_name, c_hat, equation, deltas, action_mask):
    learner, feedback, situation = build_labelled_agent(f"{learner_name}+advise:c_hat={c_hat},equation={equation}", [])
    situation = situation._replace(legal=action_mask)
    legal_actions = [action for action in range(3) if action_mask >> action & 1]
    learner.meet(situation)
    for action in legal_actions * 6:
        learner.learn(situation, action, 500.0 * (1 - action), situation, True)
    feedback.delta[2] = deltas
    _, _, combined = compute_policies(learner, feedback, situation)
    assert combined.sum() == pytest.approx(1)
    rng = np.random.default_rng(0)
    for _ in range(5):
        action = feedback.select_action(learner, situation, rng)
        assert action in legal_actions
        assert combined[action] > 0
