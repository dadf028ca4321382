"""The dynamics of a `gym:` game with a transition table are those of the environment's `step`."""

import random
from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.toy_text import TaxiEnv
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map

from core import CUT_OFF, LOST, PLAYING, TERMINATED, WON, Session, Teaching, TrainerError, evaluate, make_game, solve
from core.domains.registry import clear_game_cache
from tests.core.domains.stepping import apply_actions
from tests.helpers import assert_sessions_equal

LEFT, DOWN, RIGHT, UP = range(4)
GOAL_ACTIONS = [DOWN, DOWN, RIGHT, RIGHT, DOWN, RIGHT]


@pytest.fixture
def register_game(monkeypatch):
    def register_environment(entry_point, **options):
        spec = gymnasium.envs.registration.EnvSpec("Subject-v0", entry_point, **options)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return make_game(f"gym:{spec.id}")

    yield register_environment
    clear_game_cache()


def require_option(option, env_class):
    is_missing = option not in env_class.__init__.__code__.co_varnames
    return pytest.mark.skipif(is_missing, reason=f"this version of Gymnasium has no option {option}")


def get_latest_id(env_name):
    return max(env_id for env_id in gymnasium.registry if env_id.startswith(f"{env_name}-v"))


def make_lake(**options):
    return gymnasium.make("FrozenLake-v1", **{"is_slippery": False} | options)


def measure_frequencies(game, state, action, sample_count=600):
    """Return the frequency of each next observation, over `sample_count` evenly spaced uniform samples."""
    counts = Counter(
        int(game.sample_next_state(state, action, (index + 0.5) / sample_count)[0]) for index in range(sample_count)
    )
    return {observation: count / sample_count for observation, count in counts.items()}


def build_start_tiles(game):
    return game.build_scene(game.sample_start_state()).tiles


class Corridor(gymnasium.Env):
    """In its table, action 1 always advances, and reaching state 3 terminates with reward 5."""

    def __init__(self):
        self.observation_space, self.action_space = gymnasium.spaces.Discrete(4), gymnasium.spaces.Discrete(2)
        self.P = {
            state: {
                action: [(1.0, state + action, 5.0 * (state + action == 3), state + action == 3)] for action in (0, 1)
            }
            for state in range(3)
        }
        self.initial_state_distrib = [1.0, 0.0, 0.0, 0.0]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = [0]  # A list, so that `step` mutates it in place.
        return 0, {}

    def step(self, action):
        _, self.position[0], reward, terminated = self.P[self.position[0]][action][0]
        return self.position[0], reward, terminated, False, {}


def wrap_step(step, make_inner_env=Corridor, **attributes):
    """Return an entry point for `make_inner_env()` in a wrapper that has `step` and sets `attributes` on reset."""

    def reset(self, **options):
        vars(self).update(attributes)
        return self.env.reset(**options)

    return lambda: type("StepWrapper", (gymnasium.Wrapper,), {"step": step, "reset": reset})(make_inner_env())


@pytest.mark.parametrize("env_name", ["FrozenLake", "CliffWalking", "Taxi"])
def test_toy_text_game_keeps_state_indices_and_outcome_order_of_published_table(env_name):
    env_id = get_latest_id(env_name)
    game, table = make_game(f"gym:{env_id}"), gymnasium.make(env_id).unwrapped.P
    assert game.layout == ""
    assert len(game.bounds) == 1
    assert "up" in game.actions
    for state, outcomes_by_action in table.items():
        for action, outcomes in outcomes_by_action.items():
            for index, (_, next_state, reward, terminated) in enumerate(outcomes):
                trajectory = apply_actions(game, [action], [state], (index + 0.5) / len(outcomes))
                assert trajectory.states[0].tolist() == [next_state]
                assert trajectory.rewards == [reward]
                assert (trajectory.final_status != PLAYING) == terminated


@pytest.mark.slow
@pytest.mark.parametrize(("env_name", "expected"), [("FrozenLake", 0.74), ("CliffWalking", -13.0), ("Taxi", 7.93)])
def test_toy_text_game_is_solved_and_learned(env_name, expected):
    name = f"gym:{get_latest_id(env_name)}"
    solution = solve(make_game(name))
    assert round(solution.optimal_return, 2) == expected
    assert solution.admissible is True
    session = Session(name, teaching=Teaching("oracle", consistency=1.0))
    session.train(1500)
    assert evaluate(session, 500).mean_return == pytest.approx(expected, abs=0.2 * abs(expected))


def test_environment_registered_with_human_render_mode_is_not_rendered(register_game, monkeypatch):
    monkeypatch.setattr(FrozenLakeEnv, "render", lambda lake: 1 / 0)
    game = register_game(FrozenLakeEnv, kwargs={"render_mode": "human", "is_slippery": False})
    assert apply_actions(game, GOAL_ACTIONS).final_status == WON


def test_reward_wrapper_changes_only_rewards(register_game):
    game = register_game(lambda: wrappers.TransformReward(make_lake(), lambda reward: 10 * reward - 1))
    trajectory, solution = apply_actions(game, GOAL_ACTIONS), solve(game)
    assert trajectory.observations == [4, 8, 9, 10, 14, 15]
    assert trajectory.rewards == [-1] * 5 + [9]
    assert trajectory.final_status == WON
    assert game.actions == ("left", "down", "right", "up")
    assert game.step_cap == 100
    assert solution.states == 11
    assert solution.admissible is True
    assert solution.optimal_return == pytest.approx(4)


def test_action_wrapper_remaps_actions_and_removes_direction_names(register_game):
    action_space = gymnasium.spaces.Discrete(4)
    game = register_game(lambda: wrappers.TransformAction(make_lake(), lambda action: 3 - action, action_space))
    assert apply_actions(game, [3 - action for action in GOAL_ACTIONS]).final_status == WON
    assert game.actions == ("0", "1", "2", "3")


def test_observation_wrapper_changes_states_but_not_scenes(register_game):
    space = gymnasium.spaces.Discrete(4)
    game = register_game(lambda: wrappers.TransformObservation(make_lake(), lambda state: state // 4, space))
    trajectory = apply_actions(game, GOAL_ACTIONS)
    assert trajectory.observations == [1, 2, 2, 2, 3, 3]
    assert trajectory.rewards == [0] * 5 + [1]
    assert trajectory.final_status == WON
    assert game.build_scene(apply_actions(game, [RIGHT]).states[0]).player.cell == (0, 1)


def test_game_with_array_observations_is_solved(register_game):
    assert solve(register_game(lambda: wrappers.FlattenObservation(make_lake()))).optimal_return == 1


@pytest.mark.parametrize(("time_limit", "expected_win_rate"), [(5, 0), (6, 1)])
def test_step_cap_is_smallest_time_limit(register_game, time_limit, expected_win_rate):
    game = register_game(
        lambda: wrappers.RecordEpisodeStatistics(make_lake(max_episode_steps=time_limit)), max_episode_steps=50
    )
    assert game.step_cap == time_limit
    assert len(game.bounds) == 1
    assert solve(game).win_rate == expected_win_rate


def test_truncation_penalty_is_included_in_reward(register_game):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward - 7 * truncated, terminated, truncated, info

    game = register_game(wrap_step(step, lambda: wrappers.TimeLimit(Corridor(), 4)))
    trajectory = apply_actions(game, [0, 1, 0, 0])
    assert trajectory.observations == [0, 1, 1, 1]
    assert trajectory.rewards == [0, 0, 0, -7]
    assert trajectory.final_status == CUT_OFF


def test_clock_in_observation_is_bounded_by_time_limit(register_game):
    game = register_game(lambda: wrappers.TimeAwareObservation(make_lake(desc=["SFFFG"], max_episode_steps=4)))
    assert solve(game).states == 1 + 2 + 3 + 4
    assert apply_actions(game, [0] * 4).final_status == CUT_OFF


def test_counter_that_does_not_affect_step_is_excluded_from_state(register_game):
    def step(self, action):
        self.step_count += 1
        return self.env.step(action)

    assert solve(register_game(wrap_step(step, step_count=0))).states == 3


def test_counter_that_affects_step_is_included_in_state(register_game):
    def step(self, action):
        self.step_count += 1
        observation, reward, terminated, _, info = self.env.step(action)
        return observation, reward * (self.step_count <= 3), terminated, self.step_count == 400, info

    game = register_game(wrap_step(step, step_count=0))
    trajectory = apply_actions(game, [1, 1, 1])
    assert trajectory.rewards == [0, 0, 5]
    assert trajectory.final_status == TERMINATED
    assert apply_actions(game, [0, 1, 1, 1]).rewards == [0] * 4
    assert game.step_cap == 400
    assert apply_actions(game, [0] * 400).episode_statuses[-2:] == [PLAYING, CUT_OFF]


def test_hidden_attribute_that_does_not_affect_step_is_excluded_from_state(register_game):
    def step(self, action):
        self.previous_action = action
        return self.env.step(action)

    assert solve(register_game(wrap_step(step, make_lake, previous_action=None))).states == 11


def test_wrapper_randomness_is_enumerated_exactly(register_game):
    def step(self, action):
        return self.env.step(self.action_space.sample() if self.np_random.uniform() < 0.2 else action)

    game = register_game(wrap_step(step, make_lake))
    assert measure_frequencies(game, game.sample_start_state(), DOWN) == pytest.approx({4: 0.85, 1: 0.05, 0: 0.1})
    assert solve(game).states == 11


@pytest.mark.slow
@require_option("fickle_passenger", TaxiEnv)
def test_fickle_passenger_has_documented_distribution_and_survives_save(register_game, saves):
    game, taxi = register_game(lambda: TaxiEnv(fickle_passenger=True), max_episode_steps=200), TaxiEnv()
    south, pickup, observation_before_pickup = 0, 4, taxi.encode(0, 0, 0, 1)
    starts = [game.sample_start_state((index + 0.5) / 30_000) for index in range(100)]
    starts = [state for state in starts if state[0] == observation_before_pickup]
    destinations = Counter()
    for start in starts:
        frequencies = measure_frequencies(game, game.sample_next_state(start, pickup, 0.5), south, 3)
        for observation, frequency in frequencies.items():
            destinations[list(taxi.decode(observation))[3]] += frequency / len(starts)
    assert destinations == pytest.approx({1: 0.7, 0: 0.1, 2: 0.1, 3: 0.1})
    session = Session(game, "q", Teaching("none"))
    session.run_steps(300)
    saves.save(session, "a")
    clear_game_cache()
    loaded_session = saves.load("a")
    session.run_steps(300)
    loaded_session.run_steps(300)
    assert loaded_session.game is not game
    assert_sessions_equal(session, loaded_session)


@pytest.mark.slow
@require_option("is_rainy", TaxiEnv)
def test_rainy_taxi_moves_as_intended_with_probability_0_8(register_game):
    game, encode = register_game(lambda: TaxiEnv(is_rainy=True)), TaxiEnv().encode
    assert measure_frequencies(game, np.array([encode(2, 2, 0, 1)], np.int32), 2, 10)[encode(2, 3, 0, 1)] == 0.8


@require_option("reward_schedule", FrozenLakeEnv)
@pytest.mark.parametrize("schedule", [(-1, -100, -1), (0, 0, -1), (1, 5, 0)])
def test_lake_goal_wins_and_hole_loses_for_any_rewards(register_game, schedule):
    goal_reward, hole_reward, step_reward = schedule
    game = register_game(lambda: make_lake(reward_schedule=schedule))
    goal_trajectory, hole_trajectory = apply_actions(game, GOAL_ACTIONS), apply_actions(game, [DOWN, RIGHT])
    assert goal_trajectory.rewards == [step_reward] * 5 + [goal_reward]
    assert goal_trajectory.final_status == WON
    assert hole_trajectory.rewards == [step_reward, hole_reward]
    assert hole_trajectory.final_status == LOST
    assert solve(game).admissible


def test_random_map_is_the_same_for_each_registration(register_game):
    first_tiles, second_tiles = (build_start_tiles(register_game(lambda: make_lake(map_name=None))) for _ in range(2))
    assert first_tiles == second_tiles
    assert len(first_tiles) == 8


def test_save_restores_its_own_map(register_game, saves):
    game = register_game(lambda: make_lake(map_name=None))
    session = Session(game, "q", Teaching("none"))
    session.run_steps(200)
    saves.save(session, "a")
    other_game = register_game(lambda: make_lake(desc=generate_random_map(seed=1)))
    loaded_session = saves.load("a")
    assert build_start_tiles(other_game) != build_start_tiles(game)
    assert build_start_tiles(loaded_session.game) == build_start_tiles(game)
    assert_sessions_equal(session, loaded_session)


def test_is_success_determines_episode_status(register_game):
    game = register_game(wrap_step(lambda self, action: (*self.env.step(action)[:4], {"is_success": False})))
    trajectory = apply_actions(game, [1, 1, 1])
    assert trajectory.rewards == [0, 0, 5]
    assert trajectory.final_status == LOST


def test_start_distribution_may_be_a_list(register_game):
    assert solve(register_game(Corridor)).optimal_return == 5


@pytest.mark.slow
@pytest.mark.parametrize("draw_uniform", [random.random, np.random.random, lambda: np.random.default_rng().random()])
def test_external_randomness_is_a_function_of_the_uniform_sample(register_game, draw_uniform):
    entry_point = wrap_step(lambda self, action: self.env.step(action * (draw_uniform() < 0.75)))
    game = register_game(entry_point, max_episode_steps=10)
    global_state = random.getstate()
    frequencies, repeated_frequencies = (measure_frequencies(game, game.sample_start_state(), 1, 150) for _ in range(2))
    assert frequencies == repeated_frequencies
    assert frequencies == pytest.approx({0: 0.25, 1: 0.75}, abs=0.12)
    assert random.getstate() == global_state


def test_continuous_reward_noise_is_sampled_from_step(register_game):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward + self.np_random.normal(0, 2), *rest

    game = register_game(wrap_step(step, lambda: wrappers.TimeLimit(Corridor(), 10)))
    rewards = [apply_actions(game, [0], uniform_sample=index / 200).rewards[0] for index in range(200)]
    assert len(set(rewards)) == 200
    assert np.std(rewards) == pytest.approx(2, abs=0.35)
    assert apply_actions(game, [1, 1, 1]).final_status == TERMINATED


@pytest.mark.slow
def test_published_table_that_agrees_with_samples_is_solved(register_game):
    class GlobalRngLake(FrozenLakeEnv):
        def step(self, action):
            _, self.s, reward, terminated = random.choice(self.P[self.s][action])
            return self.s, reward, terminated, False, {}

    game = register_game(lambda: GlobalRngLake(desc=["SG"]), max_episode_steps=2)
    assert solve(game).optimal_return == pytest.approx(1 - (2 / 3) ** 2)


@pytest.mark.slow
def test_irreproducible_environment_is_rejected_with_cause(register_game, monkeypatch):
    monkeypatch.setattr("core.domains.gymnasium.exploration._MAX_ENV_CALLS", 5000)
    call_counter = iter(range(10**9))
    with pytest.raises(TrainerError, match="outside its attributes"):
        register_game(lambda: wrappers.TransformReward(Corridor(), lambda reward: reward + next(call_counter)))
    with pytest.raises(TrainerError, match=r"NormalizeReward\.\w+"):
        register_game(lambda: wrappers.NormalizeReward(Corridor()))
    with pytest.raises(TrainerError, match="ZeroDivisionError"):
        register_game(wrap_step(lambda self, action: 1 / 0))


def test_make_game_rejects_environment_object_and_suggests_registering_it():
    with pytest.raises(TrainerError, match=r"TimeLimit object.*gymnasium\.register"):
        make_game(make_lake())
