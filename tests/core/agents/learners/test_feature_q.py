"""Feature-q and its planner learn a game without a teacher, whatever its features, value bounds and reward delays."""

import numpy as np
import pytest

from core import Person, Session, Teaching, make_game, solve
from core.agents.learners.feature_q import return_trace_update
from core.agents.learners.planner import optimistic_model_backup
from core.domains.custom_adapter import adapt_custom_game
from devtools.late_rewards import HELD_OUT_GAMES, TUNING_GAMES, Loop, Tree
from tests.core.agents.fixtures import NO_TEACHER
from tests.helpers import assert_sessions_equal, play_episodes

GAMES = TUNING_GAMES | HELD_OUT_GAMES


def build_game(name):
    return adapt_custom_game(name, GAMES[name]()) if name in GAMES else make_game(name)


def build_loop_game(step_cap):
    return adapt_custom_game("loop", Loop(length=5, highest_value=200, step_cap=step_cap))


def is_planning(session):
    return session.runner.learner.selector.is_planning()


@pytest.mark.parametrize(("reward", "expected"), [(2, [1, 2]), (-2, [-0.5, -2])])
def test_return_trace_update_decays_gains_and_losses_separately(reward, expected):
    targets, gain_trace, loss_trace = np.zeros((3, 2))
    return_trace_update(targets, gain_trace, loss_trace, np.array([1.0, 0.0]), 0, 0.5, 0.25)
    return_trace_update(targets, gain_trace, loss_trace, np.array([0.0, 1.0]), reward, 0.5, 0.25)
    assert targets.tolist() == expected


def test_optimistic_model_backup_decays_optimism_with_samples():
    # After two samples, Q is 1/4 of a vmax of 20, and 3/4 of 8 + 0.4·V.
    assert optimistic_model_backup(8, 0.4, vmax=20, decay=0.5, sample_count=2) == pytest.approx((11, 0.3))
    assert optimistic_model_backup(8, 0.4, vmax=20, decay=0.5, sample_count=10**6) == (8, 0.4)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in GAMES if "lottery" not in name] + ["gym:CliffWalking-v1"])
def test_feature_q_approaches_optimal_return_in_300_episodes(name):
    game = build_game(name)
    returns = [Session(game, teaching=NO_TEACHER, seed=seed).train(300).returns[-50:].mean() for seed in range(2)]
    assert returns == pytest.approx([solve(game).optimal_return] * 2, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("root_count", [1, 500])
def test_feature_q_learns_game_too_large_to_plan_despite_loose_bounds(root_count):
    tree = Tree(length=16, root_count=root_count, feature_kind="partial", highest_value=1e6, lowest_value=-1e6)
    session = play_episodes(Session(adapt_custom_game("tree", tree), teaching=NO_TEACHER), 200)
    assert session.curve.points["return"][-30:].mean() > 15  # The optimum is 16, and a random policy gets 8.


@pytest.mark.parametrize(
    ("game", "teaching"),
    [("pacman", NO_TEACHER), ("frogger", NO_TEACHER), ("maze-4x6", Teaching("none", reward=False))],
)
def test_planner_stays_unused_if_features_succeed_or_reward_is_disabled(game, teaching):
    session = Session(game, teaching=teaching)
    session.train(300)
    assert not is_planning(session)
    assert sum(array.nbytes for name, array in session.snapshot().arrays.items() if ".planner." in name) < 100


def test_untrained_policy_is_uniform_without_features():
    assert Session(build_game("loop")).policies().combined.tolist() == [0.5, 0.5]


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["apprentice", "feature-q+feature-advise"])
def test_three_negative_labels_override_planner(agent):
    session = play_episodes(Session(build_loop_game(step_cap=50), agent, NO_TEACHER), 20)
    session.teach_with(teacher="you")
    session.step()
    person = Person(session)
    effects = [person.judge(False) for _ in range(3)]
    assert effects[0].before > 0.99
    assert effects[-1].after < 0.01


def test_planner_resumed_from_save_matches_uninterrupted_training(saves):
    game = make_game("gym:FrozenLake-v1")
    saves.save(play_episodes(Session(game, teaching=NO_TEACHER), 15), "a")
    uninterrupted = Session(game, teaching=NO_TEACHER)
    uninterrupted.train(30)
    assert is_planning(uninterrupted)
    assert_sessions_equal(play_episodes(saves.load("a"), 15), uninterrupted)


def test_cut_off_resets_traces():
    # The only input is the intercept, so a trace that persisted would count the reward more than once.
    session = play_episodes(Session(build_loop_game(step_cap=3), teaching=NO_TEACHER), 2)
    situation = session.runner.get_situation(session.apply_pending_update())
    learner = session.runner.learner
    learner.learn(situation, 0, 10.0, situation, False)
    _, targets = learner.regression
    assert targets.tolist() == [10.0]


def test_transfer_to_another_board_resets_traces():
    session = Session("frogger", teaching=NO_TEACHER)
    session.step()
    session.apply_pending_update()
    assert np.any(session.runner.learner.traces)
    assert not np.any(session.moved_to("frogger-6x6").runner.learner.traces)
