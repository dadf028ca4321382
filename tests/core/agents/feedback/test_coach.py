"""COACH's gradient and its trace under delayed and shared presses. With two actions and θ = 0, a gradient is ±0.5."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import Person, Session
from core.agents.base import PressContext, Task
from core.agents.feedback.coach import coach_gradient, coach_update
from core.agents.spec import parse_agent
from core.jit.situation import PERSON_ID
from tests.helpers import make_situation

AGENT = "q+coach:coach_rate=2,trace=0.5"


def make_coach(steps, episode_ends=()):
    """Return a COACH after the (row, action) `steps`. `episode_ends` are the indices of those that end an episode."""
    _, coach = parse_agent(AGENT).build_components(Task(100, 2, 0, 2, "test", 0.5, 10.0, -10.0, 2, False))
    for index, (row, action) in enumerate(steps):
        coach.record_step(make_situation(row), action, index in episode_ends)
    return coach


def play_steps(step_count):
    person = Person(Session("maze-4x6", AGENT, seed=3))
    return person, [person.session.step() for _ in range(step_count)]


def test_coach_gradient_is_indicator_minus_policy():
    policy = np.array([0.25, 0.75])
    coach_gradient(policy, 0)
    assert policy.tolist() == [0.75, -0.75]


def test_coach_update_adds_scaled_gradient():
    theta = np.array([1.0, 0.0])
    coach_update(theta, np.array([0.75, -0.75]), -2)
    assert theta.tolist() == [-0.5, 1.5]


def test_immediate_label_applies_gradient_and_trace():
    coach = make_coach([(3, 1)])
    coach.hear(make_situation(2), 0, -1, 1.0, PERSON_ID)
    assert coach.theta[2:4].tolist() == [[-1, 1], [0.5, -0.5]]


def test_delayed_label_applies_trace_of_labelled_step():
    coach = make_coach([(2, 0), (3, 1), (4, 0), (5, 0)])
    coach.hear_in_context(make_situation(4), 0, 1, 1.0, PERSON_ID, PressContext(2, 4, 0))
    assert coach.theta[2:6, 0].tolist() == [0.25, -0.5, 1, 0]


def test_shared_press_is_weighted_sum_of_traces():
    coach = make_coach([(2, 0), (3, 0)])
    coach.hear_in_context(make_situation(3), 0, -1, 0.25, PERSON_ID, PressContext(1, 4, 0))
    coach.hear_in_context(make_situation(4), 0, -1, 0.75, PERSON_ID, PressContext(0, 4, 0))
    assert coach.theta[2:5, 0].tolist() == [-(0.25 / 2 + 0.75 / 4), -(0.25 + 0.75 / 2), -0.75]


def test_delayed_label_updates_only_its_episode():
    coach = make_coach([(2, 0), (3, 0), (4, 0), (5, 0)], episode_ends=(0, 2))
    coach.hear_in_context(make_situation(4), 0, 1, 1.0, PERSON_ID, PressContext(2, 4, 0))
    assert coach.theta[2:6, 0].tolist() == [0, 0.5, 1, 0]


def test_label_delayed_by_thirty_steps_updates_eight_earlier_steps():
    coach = make_coach([(row, 0) for row in range(2, 90)])
    coach.hear_in_context(make_situation(60), 0, 1, 1.0, PERSON_ID, PressContext(30, 60, 0))
    assert coach.theta[51:62, 0].tolist() == [0, *(2.0**-age for age in range(8, -1, -1)), 0]


@pytest.mark.parametrize(("earlier_action", "expected"), [(0, 1.5), (1, 1.0)])
def test_trace_in_revisited_state_applies_only_labelled_action(earlier_action, expected):
    coach = make_coach([(2, earlier_action)])
    coach.hear(make_situation(2), 0, 1, 1.0, PERSON_ID)
    assert coach.theta[2, 0] == expected


def test_delayed_press_matches_immediate_press():
    immediate_person, _ = play_steps(4)
    immediate_person.judge(False)
    delayed_person, transitions = play_steps(7)
    delayed_person.judge_delayed(False, [(transitions[3], 0.0)], 0.5)
    expected = immediate_person.session.runner.feedback.theta
    assert np.count_nonzero(expected.any(axis=1)) > 1
    np.testing.assert_array_equal(delayed_person.session.runner.feedback.theta, expected)


@pytest.mark.slow
@given(st.integers(0, 1000), st.lists(st.tuples(st.booleans(), st.integers(1, 4), st.booleans()), max_size=25))
def test_press_never_shifts_labelled_probability_against_its_sign(seed, presses):
    person = Person(Session("maze-4x6", "q+coach:coach_rate=3,trace=0.95", seed=seed))
    for is_right, step_count, is_delayed in presses:
        timed_transitions = [(person.session.step(), 0.15 * index) for index in range(step_count)]
        effect = person.judge_delayed(is_right, timed_transitions, 0.8) if is_delayed else person.judge(is_right)
        assert effect.sign * (effect.after - effect.before) >= -1e-12
