"""The contract of `Game`, checked interpreted on every kind of game, and the known solutions of the built-in boards."""

import gymnasium
import numpy as np
import pytest

from core import LOST, PLAYING, WON, Session, Teaching, TrainerError, has, make_game, solve
from core.domains.registry import clear_game_cache, get_builtin_boards, rebuild_game
from core.domains.sampler import make_sampler
from tests.helpers import assert_sessions_equal

FROZEN_LAKE = "gym:" + max(name for name in gymnasium.registry if name.startswith("FrozenLake-v"))


@pytest.fixture(params=[*get_builtin_boards(), "ladder", "river", FROZEN_LAKE])
def game(request, plug_ins):
    return make_game(request.param)


def list_legal_actions(game, state):
    return [action for action in range(len(game.actions)) if has(game.dynamics.get_legal_actions(state), action)]


def compute_features(game, state):
    features = np.zeros((len(game.actions), len(game.features)))
    game.dynamics.write_features(state, features)
    return features


def generate_random_steps(game, step_count=60):
    """Yield the (state, action, uniform sample) of each step of a uniformly random policy."""
    rng = np.random.default_rng(0)
    state = game.sample_start_state(rng.random())
    for _ in range(step_count):
        action, uniform_sample = int(rng.choice(list_legal_actions(game, state))), rng.random()
        yield state.copy(), action, uniform_sample
        if game.dynamics.apply_action(state, action, make_sampler(uniform_sample))[1] != PLAYING:
            state = game.sample_start_state(rng.random())


def test_apply_action_depends_only_on_state_action_and_uniform_sample(game):
    clear_game_cache()
    rebuilt_game = rebuild_game(game.name, game.layout)
    for state, action, uniform_sample in generate_random_steps(game):
        next_state = state.copy()
        reward, episode_status = game.dynamics.apply_action(next_state, action, make_sampler(uniform_sample))
        assert np.isfinite(reward)
        assert episode_status in (PLAYING, WON, LOST)
        rebuilt_result = rebuilt_game.dynamics.apply_action(state, action, make_sampler(uniform_sample))
        assert rebuilt_result == (reward, episode_status)
        assert state.tolist() == next_state.tolist()


def test_game_metadata_is_consistent(game):
    assert game.lowest_value < game.highest_value
    assert 0 < game.discount <= 1
    assert len(set(game.actions)) == len(game.actions)


def test_dynamics_describe_every_reached_state_without_modifying_it(game):
    for state, _, _ in generate_random_steps(game):
        original_state = state.tolist()
        assert np.isfinite(compute_features(game, state)).all()
        assert game.are_valid_states(state[None])
        assert 0 < game.dynamics.get_legal_actions(state) < 1 << len(game.actions)
        assert np.isfinite(game.dynamics.compute_potential(state))
        assert state.tolist() == original_state


def test_build_scene_keeps_every_piece_on_a_rectangular_board(game):
    for state, action, uniform_sample in generate_random_steps(game):
        for scene in game.build_scene(state), game.build_scene(game.sample_next_state(state, action, uniform_sample)):
            [width] = {len(row) for row in scene.tiles}
            for row, column in (piece.cell for piece in (scene.player, *scene.others)):
                assert 0 <= row < len(scene.tiles)
                assert 0 <= column < width


def test_vocabulary_has_distinct_clauses_with_a_normalized_prior(game):
    texts = [clause.text for clause in game.vocabulary.clauses]
    assert len(set(texts)) == len(texts)
    assert sum(clause.prior for clause in game.vocabulary.clauses) == pytest.approx(1)


def test_loaded_session_continues_identically(game, saves):
    session = Session(game, "q+potential" if game.has_potential else "q", Teaching("none"), seed=2)
    session.run_steps(30)
    saves.save(session, "a")
    loaded_session = saves.load("a")
    session.run_steps(30)
    loaded_session.run_steps(30)
    assert_sessions_equal(session, loaded_session)


@pytest.mark.slow
@pytest.mark.parametrize("name", get_builtin_boards())
def test_builtin_board_has_bounded_features_and_potential_and_relocates_player(name):
    game = make_game(name)
    for state, _, _ in generate_random_steps(game, 150):
        features = compute_features(game, state)
        assert game.are_valid_states(state[None])
        assert np.abs(features).max() <= 2
        assert not np.delete(features, list_legal_actions(game, state), axis=0).any()
        assert game.lowest_value <= game.dynamics.compute_potential(state) <= game.highest_value
        assert game.relocate_player(state, game.build_scene(state).player.cell).tolist() == state.tolist()


@pytest.mark.parametrize(
    ("name", "state_count", "optimal_return"),
    [("pacman", 755, 504.0), ("frogger", 156, 496.05), ("frogger-6x6", 33_360, 493.94)],
)
def test_solve_matches_known_size_and_return_of_published_boards(name, state_count, optimal_return):
    solution = solve(make_game(name))
    assert solution.states == state_count
    assert round(solution.optimal_return, 2) == optimal_return
    assert solution.admissible is True


def test_solve_rejects_a_board_with_too_many_states():
    with pytest.raises(TrainerError, match="too large to solve"):
        solve(make_game("frogger-wide"))
