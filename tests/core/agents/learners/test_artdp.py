"""ARTDP's backup and its temperature schedule."""

import numpy as np
import pytest

from core.agents.learners.artdp import artdp_backup, artdp_cooling
from tests.core.agents.fixtures import SMALL_MODEL, SMALL_MODEL_VALUES
from tests.helpers import build_components, compute_policies, make_situation


def test_artdp_backup_matches_hand_computed_values():
    q = [artdp_backup(SMALL_MODEL, 0, action, 7, SMALL_MODEL_VALUES, 0.5) for action in range(3)]
    assert q == [1 + 0.25 * 8 + 0.25 * 6, 2, 7]


def test_artdp_cooling_decays_towards_minimum():
    assert artdp_cooling(temperature=9, min_temperature=1, cooling=0.75) == 7


def test_artdp_learn_updates_model_and_lowers_temperature():
    learner, feedback = build_components("artdp+potential:t_max=3,t_min=1,cooling=0.5")
    learner.learn(make_situation(2), 0, 1.0, make_situation(3), False)
    assert [learner.estimate(make_situation(2), action)[0] for action in (0, 1)] == [4.5, 7.0]
    reward_policy, _, _ = compute_policies(learner, feedback, make_situation(2))
    assert reward_policy[1] == pytest.approx(1 / (1 + np.exp(-2.5 / 2)))
