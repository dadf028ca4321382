"""The default agent, feature-q+wish-advise, end to end."""

from dataclasses import replace

import numpy as np
import pytest

from core import Person, Session, Teaching, TrainerError, compare, evaluate, game_from_text, make_game
from core.interactive.explanations import explain_action, list_feature_preferences
from core.interactive.simulated_user import STYLES, SimulatedPerson, make_optimal_approver
from core.jit.situation import ORACLE_ID, PERSON_ID


def train_with_oracle(game, episode_count, seed=0, **teaching_overrides):
    session = Session(game, teaching=replace(Teaching("oracle"), **teaching_overrides), seed=seed)
    session.train(episode_count)
    return session


@pytest.mark.parametrize("game", ["pacman-full", "frogger", "maze-4x6"])
def test_untrained_apprentice_has_uniform_policy_and_no_preferences(game):
    session = Session(game)
    probabilities = [option.combined for option in session.options(session.propose().state)]
    assert probabilities == pytest.approx([1 / len(probabilities)] * len(probabilities))
    assert list_feature_preferences(session) == []


def test_apprentice_generalises_demonstration_to_unvisited_state():
    session = Session("frogger")
    Person(session).show(0)
    unvisited_state = np.array([2, 3, 0, 0], np.int32)
    assert session.policies(unvisited_state).feedback.argmax() == 0
    assert "likes hopping forward" in [preference.words for preference in list_feature_preferences(session)]


def test_apprentice_reports_taught_preference_and_explains_action_with_it():
    session = train_with_oracle("pacman", 20)
    taught = {preference.words for preference in list_feature_preferences(session) if preference.source == "taught"}
    assert "likes heading for the nearest food" in taught
    transferred = session.moved_to(game_from_text("% P .%"))
    transition = transferred.propose()
    explanation = explain_action(transferred, transition, transferred.options(transition.state))
    assert explanation == "it likes heading for the nearest food (taught)"


@pytest.mark.slow
@pytest.mark.parametrize("game", ["pacman", "frogger"])
def test_apprentice_reaches_high_return_within_twelve_episodes(game):
    [result] = compare(game, ["apprentice"], [0.5], [0.9], episodes=12, runs=100, seed=7).results.values()
    assert result.returns[-5:].mean() > 400


@pytest.mark.slow
def test_apprentice_learns_from_labels_without_reward():
    assert evaluate(train_with_oracle("pacman", 30, reward=False)).win_rate > 0.9
    assert evaluate(train_with_oracle("pacman", 30, reward=False, teacher="none")).win_rate < 0.3


@pytest.mark.parametrize("seed", range(4))
def test_three_negative_labels_veto_near_certain_action(seed):
    session = train_with_oracle("frogger", 2000, seed, consistency=1.0)
    session.teach_with(teacher="you")
    session.step()
    person = Person(session)
    for _ in range(4):
        person.judge(True)
    effects = [person.judge(False) for _ in range(3)]
    assert effects[0].before > 0.99
    assert effects[-1].after < 0.001
    assert person.judge(True).after > 0.5


@pytest.mark.slow
@pytest.mark.parametrize(("consistency", "accepts_any"), [(0.5, False), (0.75, False), (0.95, True)])
def test_apprentice_estimates_consistency_per_teacher(consistency, accepts_any):
    session = train_with_oracle("frogger", 500, consistency=consistency, accepts_any=accepts_any)
    assert session.consistency(ORACLE_ID) == pytest.approx(consistency, abs=0.05)
    assert session.consistency(PERSON_ID) == Session().consistency(PERSON_ID)


@pytest.mark.slow
@pytest.mark.parametrize(("small_game", "large_game"), [("pacman", "pacman-medium"), ("frogger", "frogger-highway")])
def test_apprentice_transfers_to_larger_board(small_game, large_game):
    assert evaluate(train_with_oracle(small_game, 40), 40, game=large_game).win_rate > 0.5
    assert evaluate(Session(large_game), 20).win_rate < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("game", ["pacman-medium", "frogger-highway"])
def test_apprentice_learns_unsolvable_board_from_search_teacher_without_reward(game):
    assert evaluate(train_with_oracle(game, 60, reward=False, consistency=1.0), 40).win_rate > 0.7


def test_transfer_rejects_tabular_agent():
    with pytest.raises(TrainerError, match="knows only its own board"):
        Session("pacman", "bql").moved_to("pacman-full")


def test_transfer_rejects_different_kind_of_game():
    with pytest.raises(TrainerError, match="cannot play frogger"):
        Session("pacman").moved_to("frogger")


@pytest.mark.slow
@pytest.mark.parametrize("pace", STYLES)
def test_apprentice_learns_from_simulated_person_at_every_pace(pace):
    session = Session("pacman", teaching=Teaching(reward=False), seed=1)
    person = SimulatedPerson(session, make_optimal_approver(make_game("pacman")), pace, error_rate=0.0)
    for _ in range(250):
        person.teach_step()
    assert evaluate(session, 50).win_rate > 0.5
