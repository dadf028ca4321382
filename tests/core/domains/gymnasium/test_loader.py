"""Win rates, re-registration, learned teachers and wrappers of Gymnasium games."""

import json
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

from core import (
    CUT_OFF,
    LOST,
    TERMINATED,
    WON,
    Person,
    Session,
    Teaching,
    TrainerError,
    compare,
    evaluate,
    make_game,
    solve,
    sweep,
)
from core.domains.game import ActionHistory
from core.interactive import catalogue
from core.interactive.view_builders import summarize_performance
from core.session.evaluation import make_untaught_twin
from core.storage.export import curve_table
from core.storage.format import read_save, read_summary
from core.teachers.learned import get_teacher_return, learn_policy
from devtools.pilot import launch_app, run_in_event_loop
from tests.core.domains.gymnasium.environments import Bandit, Chain, TextChain
from tests.helpers import play_episodes
from tui_trainer.cli import app

NAME = "gym:Subject-v0"
RELEASED_SAVE = Path(__file__).with_name("chain-0.2.0.agent")


@pytest.fixture
def register_game(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("core.domains.gymnasium.probing._STEP_BUDGET", 100)
    monkeypatch.setattr("core.teachers.model_based._MIN_STEPS", 200)
    monkeypatch.setattr("core.teachers.learned._EVALUATION_STEPS", 1000)

    def register_environment(entry_point, env_id="Subject-v0", step_limit=12):
        spec = gymnasium.envs.registration.EnvSpec(env_id, entry_point, max_episode_steps=step_limit)
        monkeypatch.setitem(gymnasium.registry, env_id, spec)
        return make_game(f"gym:{env_id}")

    return register_environment


def make_lake(**options):
    return gymnasium.make("FrozenLake-v1", **{"desc": ["SFG"], "is_slippery": False} | options)


class TabularChain(Chain):
    """Has a table, of which only the size is read when it disagrees with `step`."""

    P, initial_state_distrib = dict.fromkeys(range(4)), (1, 0, 0, 0)


class SuccessReporter(gymnasium.Wrapper):
    def __init__(self, env, is_success):
        super().__init__(env)
        self.is_success = is_success

    def step(self, action):
        observation, reward, terminated, truncated, _ = self.env.step(action)
        return observation, reward, terminated, truncated, {"is_success": self.is_success(terminated, truncated)}


@pytest.mark.parametrize("entry_point", [Chain, TabularChain])
def test_win_rate_is_absent_when_environment_defines_no_win(register_game, saves, tmp_path, entry_point):
    session = play_episodes(Session(register_game(entry_point), "q", Teaching("none")), 20)
    saves.save(session, "a")
    assert session.counters().win_rate is None
    assert summarize_performance(session).win_rate is None
    assert read_summary(next(tmp_path.rglob("a.agent"))).win_rate is None
    assert set(curve_table(session)["ending"]) - {"cut off"} == {"ended"}


@pytest.mark.slow
def test_studies_report_no_win_rate_when_environment_defines_no_win(register_game, capsys):
    game = register_game(TabularChain)
    app(["train", NAME, "--agent", "q", "--episodes", "3", "--json"], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["win_rates"] is None
    app(["train", NAME, "--agent", "q", "--episodes", "3"], standalone_mode=False)
    assert "winning" not in capsys.readouterr().out
    assert solve(game).win_rate is None
    assert evaluate(Session(game, "q"), 3).win_rate is None
    assert compare(game, ["q"], episodes=3, runs=2).rows[0]["final_win_rate"] is None
    result = sweep([NAME], ["q"], seeds=2, episodes=3)
    assert [row["final_win_rate"] for row in result.runs + result.summary] == [None] * 3


@pytest.mark.parametrize(("action", "step_count", "expected"), [(0, 5, WON), (1, 3, LOST)])
def test_is_success_makes_survival_a_win_and_termination_a_loss(register_game, action, step_count, expected):
    game = register_game(lambda: SuccessReporter(wrappers.TimeLimit(Chain(), 5), lambda _, truncated: truncated))
    assert game.replay_history(ActionHistory(0.5, bytes([action] * step_count))).episode_status == expected


def test_tabular_environment_with_success_on_truncation_has_no_win_rate(register_game):
    game = register_game(lambda: SuccessReporter(wrappers.TimeLimit(TabularChain(), 5), lambda _, truncated: truncated))
    assert solve(game).win_rate is None


@pytest.mark.parametrize(("action", "step_count", "expected"), [(0, 12, CUT_OFF), (1, 3, TERMINATED)])
def test_episode_status_without_is_success_is_neither_won_nor_lost(register_game, action, step_count, expected):
    assert (
        register_game(Chain).replay_history(ActionHistory(0.5, bytes([action] * step_count))).episode_status == expected
    )


@pytest.mark.parametrize(
    ("env_id", "cause"), [("CartPole-v1", "observations are continuous"), ("Nope-v0", "exist"), ("os:X", "plug-in")]
)
def test_make_game_rejects_unsupported_or_unknown_id(env_id, cause):
    with pytest.raises(TrainerError, match=cause):
        make_game(f"gym:{env_id}")


def test_registering_again_replaces_table(register_game):
    assert solve(register_game(make_lake)).optimal_return == 1
    assert solve(register_game(lambda: make_lake(reward_schedule=(10, 0, 0)))).optimal_return == 10


def test_registering_inner_id_again_replaces_outer_game(register_game):
    register_game(TabularChain, "Inner-v0")
    assert solve(register_game(lambda: gymnasium.make("Inner-v0"))).optimal_return == 1
    register_game(partial(TabularChain, goal_reward=10.0), "Inner-v0")
    assert solve(make_game(NAME)).optimal_return == 10


def test_registering_again_replaces_learned_teacher(register_game):
    for forward_action, goal_reward in (1, 1.0), (1, 10.0), (0, 10.0):
        game = register_game(partial(Chain, forward_action, goal_reward))
        assert learn_policy(game).find_best_actions(np.array([2], np.int32)) == 1 << forward_action
        assert get_teacher_return(game) == goal_reward


def test_registering_again_leaves_open_game_unchanged(register_game):
    game = register_game(Chain)
    register_game(partial(Chain, goal_reward=10.0))
    assert game.replay_history(ActionHistory(0.5, bytes([1, 1, 1]))).reward == 1


def test_registering_again_replaces_preview(register_game):
    register_game(make_lake)
    catalogue.build_preview(NAME)
    register_game(lambda: make_lake(desc=["SFFG"]))
    assert len(catalogue.build_preview(NAME).scene.tiles[0]) == 4


def test_evaluate_uses_current_registration_of_named_game(register_game):
    session = Session(register_game(TabularChain, step_limit=300), "q", Teaching("none"))
    register_game(partial(TabularChain, goal_reward=10.0), step_limit=300)
    assert evaluate(session, 3, game=NAME).mean_return == 10


@pytest.mark.slow
def test_sweep_reuses_stored_runs_only_for_unchanged_game(register_game, tmp_path):
    reused_counts = []
    for goal_reward in 1.0, 1.0, 10.0:
        register_game(partial(TabularChain, goal_reward=goal_reward))
        reused_counts.append(sweep([NAME], ["q"], seeds=2, episodes=3, out=tmp_path / "sweep").reused)
    assert reused_counts == [0, 2, 0]


def test_fingerprint_covers_parameters_that_random_play_misses(register_game):
    games = [register_game(partial(Chain, goal_reward=goal_reward), step_limit=2) for goal_reward in (1.0, 1.0, 10.0)]
    assert [game.fingerprint == games[0].fingerprint for game in games] == [True, True, False]


def test_learned_teacher_refuses_when_no_better_than_random(register_game):
    session = Session(register_game(Chain, step_limit=2), "q+tamer", Teaching("oracle"))
    with pytest.raises(TrainerError, match=r"no better than random actions.*mean return is 0\)"):
        session.step()


@run_in_event_loop
async def test_app_returns_control_to_person_when_learned_teacher_refuses(register_game, saves):
    async with launch_app(saves, register_game(Chain, step_limit=2), "q+advise", teacher="oracle") as player:
        await player.wait_until("no better than random actions")
        assert "you teach" in player.text


def test_learned_teacher_falls_back_to_sarsa_when_plan_is_useless(register_game, monkeypatch):
    monkeypatch.setattr("core.teachers.model_based.ModelBasedLearner._run_value_iteration", lambda _: None)
    learn_policy(game := register_game(Chain))
    assert get_teacher_return(game) == 1


def test_train_states_learned_teacher_return(register_game, capsys):
    register_game(lambda: Bandit(spaces.Discrete(1), 0, compute_reward=lambda action: 7.0 * action))
    app(["train", NAME, "--agent", "q", "--episodes", "2", "--json"], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["teacher_return"] == 7


def test_saves_show_names_learned_teacher_and_its_return(register_game, saves, capsys):
    game = register_game(lambda: Bandit(spaces.Discrete(1), 0, compute_reward=lambda action: 7.0 * action))
    saves.save(play_episodes(Session(game, "q+advise", Teaching("oracle")), 2), "a")
    app(["saves", "show", "a", "--saves", str(saves.directory)], standalone_mode=False)
    output = capsys.readouterr().out
    assert "own mean return is 7;" in output
    assert "oracle" not in output


@pytest.mark.parametrize(
    "start_experiment",
    [
        lambda agent: Session(NAME, agent),
        lambda agent: compare(NAME, [agent]),
        lambda agent: sweep([NAME], [agent]),
    ],
    ids=["session", "compare", "sweep"],
)
@pytest.mark.parametrize("learner", ["rmax", "q", "bql", "artdp"])
def test_potential_agent_is_rejected_on_game_without_potential(register_game, start_experiment, learner):
    register_game(Chain)
    with pytest.raises(TrainerError, match=f"needs a potential, and {NAME} has none; use {learner}$"):
        start_experiment(f"{learner}+potential")


class StoredSample(gymnasium.Wrapper):
    def step(self, action):
        self.sample = self.np_random.random()
        return self.env.step(action if self.sample < 0.75 else 0)


def test_stored_random_sample_is_solved_exactly(register_game):
    game = register_game(lambda: StoredSample(make_lake()), step_limit=2)
    assert solve(game).optimal_return == pytest.approx(0.75**2)


@pytest.mark.parametrize("environment", [Chain, TabularChain])
@pytest.mark.parametrize("reward", [np.ones(2), [1, 2], None, {"a": 1}])
def test_non_scalar_reward_is_rejected(register_game, environment, reward):
    with pytest.raises(TrainerError, match="the reward must be a scalar"):
        register_game(lambda: wrappers.TransformReward(environment(), lambda _: reward))


def test_wrapper_supplies_rendering_and_action_names(register_game):
    game = register_game(lambda: TextChain(Chain()))
    history = ActionHistory(0.5, bytes([1, 1]))
    assert game.actions == ("left", "right")
    assert game.build_scene_from_history(history, game.replay_history(history).state).text[0] == "position=2"


def test_tabular_environment_uses_wrapper_action_names(register_game):
    assert register_game(lambda: TextChain(TabularChain())).actions == ("left", "right")


def test_action_names_are_dropped_only_by_outer_action_wrapper(register_game):
    swap_actions = partial(wrappers.TransformAction, func=lambda action: 1 - action, action_space=spaces.Discrete(2))
    assert register_game(lambda: swap_actions(TextChain(Chain()))).actions == ("0", "1")
    assert register_game(lambda: TextChain(swap_actions(Chain()))).actions == ("left", "right")


def test_released_save_with_potential_and_inferred_wins_opens(register_game):
    """Release 0.2.0 wrote it: `rmax+potential+advise`, 20 episodes, with actions named 0 and 1."""
    register_game(lambda: TextChain(Chain()))
    session = read_save(RELEASED_SAVE)
    assert session.agent.name == "rmax+potential+advise"
    assert session.curve.episode_count == 20
    assert "won" not in curve_table(session)["ending"]
    assert read_summary(RELEASED_SAVE).win_rate is None
    assert make_untaught_twin(session).agent == Session.from_snapshot(session.snapshot()).agent


def test_saved_rule_survives_renamed_actions(register_game, saves):
    session = Session(register_game(Chain))
    person = Person(session)
    for _ in range(20):
        person.judge(right=session.step().action == 1)
    saves.save(session, "a")
    register_game(lambda: TextChain(Chain()))
    saves.save(saves.load("a"), "b")
    assert saves.load("b").guesses()[0].text == session.guesses()[0].text == "always 1"


def test_released_save_opens_after_rewards_are_scaled(register_game):
    register_game(lambda: TextChain(Chain(goal_reward=10.0)))
    assert read_save(RELEASED_SAVE).curve.episode_count == 20


def test_released_save_is_rejected_after_transitions_change(register_game):
    register_game(lambda: TextChain(Chain(forward_action=0)))
    with pytest.raises(TrainerError, match="has changed"):
        read_save(RELEASED_SAVE)
