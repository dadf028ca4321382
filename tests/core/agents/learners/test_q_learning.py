"""Q-learning's update, its ε-greedy policy and its use of a potential."""

import numpy as np
import pytest

from core.agents.learners.q_learning import watkins_update
from tests.helpers import build_components, compute_policies, make_situation


def test_watkins_update_matches_hand_computed_value():
    assert watkins_update(q=2, reward=1, next_value=10, discount=0.5, learning_rate=0.25) == 3


def test_q_learning_bootstraps_from_maximum_and_is_epsilon_greedy():
    learner, feedback = build_components("q:alpha=0.1,epsilon=0.2")
    learner.q[3] = 4.0, -9.0
    learner.learn(make_situation(2), 1, 1.0, make_situation(3), False)
    assert learner.q[2].tolist() == pytest.approx([0, 0.3])
    reward_policy, _, _ = compute_policies(learner, feedback, make_situation(2))
    assert reward_policy == pytest.approx([0.1, 0.9])


def test_initialising_q_to_potential_equals_shaping_reward():
    initialised_learner, _ = build_components("q+potential:alpha=0.3")
    shaped_learner, _ = build_components("q:alpha=0.3")
    potentials = {2: 7.0, 3: -2.0}
    initialised_learner.meet(make_situation(3, potential=potentials[3]))
    rng = np.random.default_rng(0)
    for _ in range(50):
        row, next_row = rng.integers(2, 4), rng.integers(2, 4)
        action, terminal = rng.integers(2), rng.random() < 0.2
        shaped_reward = 1.0 + (0 if terminal else 0.5 * potentials[next_row]) - potentials[row]
        initialised_learner.learn(make_situation(row), action, 1.0, make_situation(next_row), terminal)
        shaped_learner.learn(make_situation(row), action, shaped_reward, make_situation(next_row), terminal)
    assert initialised_learner.q[2:] == pytest.approx(shaped_learner.q[2:] + np.array([[7.0], [-2.0]]))
