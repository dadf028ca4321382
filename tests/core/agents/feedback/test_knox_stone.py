"""H and B, and the three methods that apply them."""

import pytest

from core import Person, Session
from core.agents.feedback.knox_stone import knox_stone_b_decayed, knox_stone_b_raised, knox_stone_h
from tests.core.agents.fixtures import build_labelled_agent
from tests.helpers import compute_policies


def test_knox_stone_h_scales_sign_of_delta():
    assert [knox_stone_h(delta, 10) for delta in (3, 0, -0.5)] == [10, 0, -10]


def test_knox_stone_b_raised_is_clipped_to_unit_interval():
    assert [knox_stone_b_raised(0.25, 0.5, label_count) for label_count in (1, 2, -1)] == [0.75, 1, 0]


def test_knox_stone_b_decayed_falls_linearly_to_zero():
    assert [knox_stone_b_decayed(1, 0.125, step_count) for step_count in (0, 2, 9)] == [1, 0.75, 0]


def test_action_biasing_adds_decaying_b_times_h_to_values():
    agent = "q+action-biasing:r_h=10,b=0.5,d=0.1,epsilon=0"
    learner, feedback, situation = build_labelled_agent(agent, [(0, -1), (1, 1), (1, 1)])
    learner.q[2, 2] = 9.0
    reward_policy, bias, combined = compute_policies(learner, feedback, situation)
    assert reward_policy.tolist() == [0, 0, 1]
    assert bias.tolist() == [-5, 10, 0]
    assert combined.tolist() == [0, 1, 0]
    for _ in range(3):
        feedback.record_step(situation, 0, False)
    _, bias, combined = compute_policies(learner, feedback, situation)
    assert bias == pytest.approx([-3, 8, 0])
    assert combined == pytest.approx([0, 0, 1])


def test_control_sharing_overrides_learner_with_probability_b():
    learner, feedback, situation = build_labelled_agent("q+control-sharing:b=0.4,epsilon=0", [(1, 1)])
    learner.q[2, 2] = 9.0
    _, _, combined = compute_policies(learner, feedback, situation)
    assert combined == pytest.approx([0, 0.4, 0.6])


def test_reward_shaping_changes_learner_reward_but_not_episode_return():
    session = Session("pacman", "q+reward-shaping:r_h=50,alpha=1")
    transition = session.step()
    Person(session).judge(True)
    session.apply_pending_update()
    value, _ = session.runner.learner.estimate(session.runner.peek_situation(transition.state), transition.action)
    assert value == 49
    assert session.counters().episode_return == -1
