"""Both readings of Bayesian Q-learning's update, against hand-computed values."""

import pytest

from core.agents.learners import bql
from tests.helpers import build_components, make_situation


def test_compute_second_moment_adds_variance_to_squared_mean():
    assert bql.compute_second_moment(mu=4, lam=1, alpha=3, beta=6) == 2 * 3 + 16


def test_compute_target_moments_discounts_next_return():
    assert bql.compute_target_moments(reward=1, discount=0.5, mean=4, second_moment=22) == (3, 1 + 4 + 5.5)


def test_dearden_update_matches_hand_computed_values():
    # β = 2 + (10.5 - 9)/2 + 3·(3 - 1)²/(2·4)
    assert bql.dearden_update(mu=1, lam=3, alpha=2, beta=2, m1=3, m2=10.5) == (1.5, 4, 2.5, 4.25)


def test_griffith_update_sets_beta_from_second_moment():
    assert bql.griffith_update(mu=1, lam=3, alpha=2, beta=2, m1=3, m2=10, theta=0.5) == (1.5, 4, 2.5, 2.5)


def test_griffith_update_keeps_beta_for_zero_return():
    assert bql.griffith_update(mu=1, lam=3, alpha=2, beta=2, m1=0, m2=0, theta=0.5) == (0.75, 4, 2.5, 2)


def test_both_priors_have_scale_of_100():
    assert bql.compute_dearden_scale(lam=0.01, alpha=2, beta=200) == pytest.approx(100)
    assert bql.compute_griffith_scale(lam=0.01, alpha=1000, beta=0.00001) == pytest.approx(100)


def test_textbook_reading_learns_by_dearden_update():
    learner, _ = build_components("bql:reading=textbook,prior_alpha=3,prior_beta=2")
    learner.posterior[3, 1, :4] = 4.0, 1.0, 3.0, 6.0
    learner.learn(make_situation(2), 0, 1.0, make_situation(3), False)
    # E[R²] = 2·3 + 16 = 22; M1 = 3; M2 = 1 + 4 + 5.5; β = 2 + 0.75 + 0.01·9/2.02.
    beta = 2.75 + 0.09 / 2.02
    assert learner.posterior[2, 0] == pytest.approx([3 / 1.01, 1.01, 3.5, beta, (beta / 1.01 / 3.5) ** 0.5])


def test_paper_reading_starts_at_scale_of_100_and_resets_beta():
    learner, _ = build_components("bql")
    assert learner.estimate(make_situation(2), 0) == pytest.approx((0, 100))
    learner.learn(make_situation(2), 0, 10.0, make_situation(2), True)
    assert learner.posterior[2, 0] == pytest.approx([10 / 1.01, 1.01, 1000.5, 25.0, (1.01 * 1000.5 * 25) ** -0.5])
