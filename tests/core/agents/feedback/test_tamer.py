"""TAMER's update, its inverse and its greedy policy."""

import pytest

from core.agents.feedback.tamer import invert_tamer_update, tamer_update
from tests.core.agents.fixtures import build_labelled_agent
from tests.helpers import compute_policies


def test_tamer_update_moves_estimate_towards_label():
    assert tamer_update(0.5, -1, 0.2) == pytest.approx(0.2)


def test_invert_tamer_update_restores_previous_estimate():
    assert invert_tamer_update(0.2, -1, 0.2) == pytest.approx(0.5)


def test_invert_tamer_update_clips_estimate():
    assert invert_tamer_update(0.9, -1, 0.5) == 1


def test_tamer_policy_is_greedy_on_regressed_labels():
    _, h_hat, combined = compute_policies(*build_labelled_agent("q+tamer:tamer_rate=0.5", [(0, 1), (0, -1), (1, 1)]))
    assert h_hat.tolist() == [-0.25, 0.5, 0]
    assert combined.tolist() == [0, 1, 0]
