"""The prior, the verdict encoding and the forward filter of rule inference."""

import numpy as np
import pytest

from core.agents.rule_inference import model
from core.agents.rule_inference.hyperparameters import Hyperparameters
from core.rules.vocabulary import ALLOWED_SHIFT, NO_CLAUSE

FAVOURS_FIRST, FAVOURS_SECOND = [0.9, 0.1], [0.1, 0.9]


def make_change_model(change_probability):
    """Return a model of two rules, in which the teacher resamples their rule and never adds a clause."""
    return model.ChangeModel(np.full(2, change_probability / 2), slice(0), np.zeros((0, 3), int), np.zeros((0, 3)))


def test_compute_prior_matches_hand_computed_values():
    hyperparameters = Hyperparameters(wordless=0.5, plain=0.2, further=0.25)
    rules = np.array([[NO_CLAUSE] * 3, [0, NO_CLAUSE, NO_CLAUSE], [1, 0, NO_CLAUSE]])
    expected = [0.5 * 0.2, 0.5 * 0.8 * 0.75 * 0.1, 0.5 * 0.8 * 0.25 * 0.75 * 2 * 0.1 * 0.9]
    assert model.compute_prior(rules, np.array([0.1, 0.9]), hyperparameters) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [(0b001 | 0b011 << ALLOWED_SHIFT, [1, -1, -1]), (0b011 << ALLOWED_SHIFT, [0, 0, -1]), (0, [0, 0, 0])],
    ids=["best and allowed actions", "only allowed actions", "empty"],
)
def test_decode_opinion_gives_right_wrong_or_unknown(verdict, expected):
    assert model.decode_opinion(np.array([verdict]), np.arange(3)).tolist() == expected


def test_compute_posterior_is_bayes_rule_without_changes():
    likelihoods = np.array([FAVOURS_FIRST] * 2)
    posterior = model.compute_posterior(np.array([0.2, 0.8]), likelihoods, make_change_model(1e-12), 2)
    assert posterior.chances == pytest.approx(np.array([0.2 * 0.81, 0.8 * 0.01]) / 0.17)


def test_compute_posterior_locates_change_of_rule():
    likelihoods = np.array([FAVOURS_FIRST] * 30 + [FAVOURS_SECOND] * 6)
    posterior = model.compute_posterior(np.array([0.5, 0.5]), likelihoods, make_change_model(0.01), 2)
    assert posterior.chances[1] > 0.99
    assert posterior.standing[25] < 0.01
    assert posterior.standing[32] > 0.95
