"""Distributions over actions."""

import math

import numpy as np
import pytest

from core.agents.sampling import advise_product


@pytest.mark.parametrize(
    ("reward_policy", "log_feedback", "expected"),
    [([0.75, 0.25, 0], [math.log(0.1), math.log(0.9), 5], [0.25, 0.75, 0]), ([1, 0, 0], [-1000, 0, 5], [0, 1, 0])],
)
def test_advise_product_multiplies_policies_over_legal_actions(reward_policy, log_feedback, expected):
    policy = np.array(reward_policy, float)
    advise_product(policy, np.array(log_feedback, float), 0b011)
    assert policy == pytest.approx(expected)
