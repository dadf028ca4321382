"""A person's label moves its action's probability in its own direction, and a demonstration holds in its state."""

import numpy as np
import pytest

from core import Person, Session, load_mission
from core.agents.overrides import compute_log_odds, enforce_label_direction
from core.missions.initial_agent import make_mission_session
from tests.helpers import build_components, make_situation, play_episodes

FEATURE_AGENTS = ("apprentice", "feature-q+feature-advise")


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 5])
def test_label_against_pretrained_policy_never_moves_probability_in_opposite_direction(seed):
    person = Person(session := make_mission_session(load_mission("bad-habit"), seed))
    session.propose()
    for is_right in [False, False, False, True, False, False, True, True] * 3:
        effect = person.judge(is_right)
        assert effect.sign * (effect.after - effect.before) >= -1e-6
        if is_right:
            session.step()
        session.propose(again=True)


def test_enforce_label_direction_replaces_opposite_change_with_one_advise_label():
    _, feedback = build_components("q+feature-advise", action_count=3)
    situation, reward_policy = make_situation(2, action_count=3), np.array([0.5, 0.25, 0.25])
    initial_log_odds = compute_log_odds(feedback, situation, 0, reward_policy)
    assert initial_log_odds == pytest.approx(0, abs=1e-6)
    feedback.get_overrides()[2, 1] = np.log(7)  # As if the label had made another action seven times likelier.
    enforce_label_direction(feedback, situation, 0, 1, reward_policy, initial_log_odds)
    consistency = feedback.get_consistency(0)
    odds = np.exp(compute_log_odds(feedback, situation, 0, reward_policy))
    assert odds == pytest.approx(consistency / (1 - consistency))


def demonstrate_least_probable_action(agent):
    session = Session("pacman", agent, seed=1)
    session.teach_with(teacher="oracle", consistency=1.0)
    play_episodes(session, 6).teach_with(teacher="you")
    person, state = Person(session), session.propose().state
    least_probable = min(session.options(state), key=lambda statistics: statistics.combined)
    assert least_probable.combined < 0.01
    person.show(least_probable.action)
    return person, state, least_probable.action


def list_other_actions(session, state, action):
    return [statistics.action for statistics in session.options(state) if statistics.action != action]


@pytest.mark.parametrize("agent", FEATURE_AGENTS)
def test_demonstrated_action_stays_most_probable_after_other_labels_and_reload(agent, saves):
    person, state, action = demonstrate_least_probable_action(agent)
    session = person.session
    for other_action in list_other_actions(session, state, action):
        session.move_to_state(state, other_action)
        person.judge(False)
    saves.save(session, "a")
    assert saves.load("a").policies(state).combined.argmax() == action


@pytest.mark.parametrize("agent", FEATURE_AGENTS)
def test_wrong_label_cancels_demonstration(agent):
    person, state, action = demonstrate_least_probable_action(agent)
    person.session.move_to_state(state, action)
    assert person.judge(False).after < 0.5


@pytest.mark.parametrize("agent", FEATURE_AGENTS)
def test_later_demonstration_replaces_earlier_one(agent):
    person, state, action = demonstrate_least_probable_action(agent)
    other_action = list_other_actions(person.session, state, action)[0]
    person.session.move_to_state(state, action)
    person.show(other_action)
    assert person.session.policies(state).combined[other_action] == pytest.approx(1)
