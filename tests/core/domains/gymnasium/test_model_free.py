"""A Gymnasium environment with no transition table is stepped forward, and replayed after an undo or a load."""

import itertools
import json
import random
from contextvars import copy_context
from functools import cache

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

from core import CUT_OFF, LOST, PLAYING, TERMINATED, WON, Person, Session, Teaching, TrainerError, make_game, solve
from core.domains.game import ActionHistory
from core.domains.gymnasium.identity import compute_identity
from core.domains.registry import clear_game_cache
from core.interactive.view_builders import build_board_view
from core.session.rollout import Rollout, make_manual_runner
from core.teachers.learned import learn_policy, on_learn
from devtools.commands import run_command
from devtools.pilot import launch_app, run_in_event_loop
from tests.core.domains.gymnasium import environments
from tests.core.domains.gymnasium.environments import DOWN, LEFT, RIGHT, UP, Bandit, Vault
from tests.helpers import AGENT_FAMILIES, assert_sessions_equal, play_episodes
from tui_trainer.cli import app

OPTIMAL_ACTIONS = [RIGHT, RIGHT, DOWN, DOWN, LEFT, LEFT]
MAX_STEP_COUNT = 100


def register_environment(entry_point):
    spec = gymnasium.envs.registration.EnvSpec("Vault-v0", entry_point, max_episode_steps=30)
    gymnasium.registry[spec.id] = spec


def register_game(entry_point):
    register_environment(entry_point)
    return make_game("gym:Vault-v0")


@pytest.fixture(autouse=True)
def isolate_registry_and_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))  # So that no test loads another's teacher policy.
    yield
    gymnasium.registry.pop("Vault-v0", None)
    clear_game_cache()


@pytest.fixture
def vault_with_teacher():
    register_environment(Vault)
    return build_vault_with_teacher()


@cache
def build_vault_with_teacher():
    learn_policy(game := make_game("gym:Vault-v0"))
    return game


def force_action(session, action):
    session.propose()
    session.runner.loop_state.set_intended_action(action)
    return session.step()


def repeat_action(session, action, is_finished):
    """Force `action` until `is_finished(transition)`, and return the transitions."""
    transitions = []
    for _ in range(MAX_STEP_COUNT):
        transitions.append(force_action(session, action))
        if is_finished(transitions[-1]):
            return transitions
    pytest.fail(f"the condition was not met in {MAX_STEP_COUNT} steps")


def is_episode_end(transition):
    return transition.ending != PLAYING


def convert_to_tuples(transitions):
    return [
        (transition.state.tolist(), transition.action, transition.after.tolist(), transition.reward, transition.ending)
        for transition in transitions
    ]


def get_scene_text(game, transition):
    return build_board_view(game, transition).scene.text


def test_blackjack_deals_uniformly_and_hides_the_hole_card():
    session = Session("gym:Blackjack-v1", "q", Teaching("none"))
    assert session.game.actions == ("stick", "hit")
    assert session.game.bounds.tolist() == [32, 11, 2]
    transitions = [force_action(session, 0) for _ in range(1000)]
    assert np.mean([transition.state[1] == 10 for transition in transitions]) == pytest.approx(4 / 13, abs=0.05)
    # One observation has several results, since the dealer's cards are not in it.
    assert {transition.reward for transition in transitions if transition.state.tolist() == [20, 10, 0]} == {-1, 0, 1}
    results = {(transition.reward, transition.ending) for transition in transitions}
    assert results == {(1, WON), (0, TERMINATED), (-1, LOST)}
    bust = repeat_action(session, 1, is_episode_end)[-1]
    assert bust.after[0] > 21
    assert get_scene_text(session.game, bust)[0] == f"your sum      {bust.after[0]}"


def test_solve_rejects_environment_without_table():
    with pytest.raises(TrainerError, match="no transition table"):
        solve(make_game("gym:Blackjack-v1"))


def test_hidden_state_affects_rewards_and_scenes_but_not_observations():
    session = Session(register_game(lambda: Vault(slip_probability=0)), "q", Teaching("none"))
    transitions = [force_action(session, action) for action in [DOWN, DOWN, RIGHT, RIGHT, LEFT, LEFT, DOWN, DOWN]]
    assert convert_to_tuples([transitions[1], transitions[7]]) == [
        ([1, 0], DOWN, [2, 0], 0, TERMINATED),
        ([1, 0], DOWN, [2, 0], 10, TERMINATED),
    ]
    assert convert_to_tuples(session.history) == convert_to_tuples(transitions)
    captions = [get_scene_text(session.game, transition)[3] for transition in session.history[::-1]]
    assert captions[:5] == [f"key after {step_count}" for step_count in (6, 5, 4, 3, 2)]
    assert captions[5:] == [f"no key after {step_count}" for step_count in (1, 2, 1)]
    assert [force_action(session, UP).ending for _ in range(30)] == [PLAYING] * 29 + [CUT_OFF]
    rollout = Rollout(make_manual_runner(session.game), 0)
    assert [rollout.take_step(action).reward for action in OPTIMAL_ACTIONS] == [-0.25] * 5 + [10]


def test_review_shows_only_observation_if_episode_start_was_not_logged():
    session = Session(register_game(lambda: Vault(slip_probability=1)), "q", Teaching("none"))
    session.run_steps(3)
    assert "no key after 4" in get_scene_text(session.game, session.step())
    assert get_scene_text(session.game, session.history[0]) == ("observation  0 0",)


@pytest.mark.parametrize(
    "draw_uniform", [None, random.random, np.random.random, lambda: np.random.default_rng().random()]
)
def test_undo_and_load_restore_hidden_state_for_any_generator(saves, monkeypatch, draw_uniform):
    monkeypatch.setattr("core.domains.gymnasium.probing._STEP_BUDGET", 50)
    members = {"draw_uniform": staticmethod(draw_uniform)} if draw_uniform else {}
    game = register_game(type("ExternalRngVault", (Vault,), members))
    session, global_state = Session(game, "q+advise"), random.getstate()
    person = Person(session)
    repeat_action(session, RIGHT, lambda transition: transition.after.tolist() == [0, 2])
    force_action(session, LEFT)
    saves.save(session, "a")
    person.judge(right=True)

    def finish_episode(active_session):
        transitions = [force_action(active_session, LEFT) for _ in range(12)]
        return convert_to_tuples(transitions + repeat_action(active_session, DOWN, is_episode_end))

    expected = finish_episode(session)
    force_action(session, UP)
    person.undo()
    clear_game_cache()
    assert expected[-1][3] == 10
    assert finish_episode(session) == expected
    assert finish_episode(saves.load("a")) == expected
    assert {game.replay_history(ActionHistory(index / 40, bytes([RIGHT]))).state[1] for index in range(40)} == {0, 1}
    assert random.getstate() == global_state


@pytest.mark.slow
@pytest.mark.parametrize("agent", [agent.replace("+potential", "") for agent in AGENT_FAMILIES])
def test_every_agent_trains_with_learned_teacher_and_person(vault_with_teacher, agent):
    session = play_episodes(Session(vault_with_teacher, agent, Teaching("oracle", consistency=1.0)), 3)
    assert session.steps > 0
    assert session.counters().labels["oracle"] == session.steps
    session.teach_with(teacher="you")
    person, transitions = Person(session), [session.step() for _ in range(3)]
    person.judge(right=True)
    person.relabel(transitions[0], right=False)
    restored_session = Session.from_snapshot(session.snapshot())
    assert_sessions_equal(play_episodes(session, 2), play_episodes(restored_session, 2))


@pytest.mark.slow
def test_learned_teacher_finds_optimal_path_despite_hidden_key(vault_with_teacher):
    teacher_policy, env, actions = learn_policy(vault_with_teacher), Vault(slip_probability=0), []
    observation, terminated = env.reset()[0], False
    while not terminated and len(actions) < 10:
        actions.append(teacher_policy.find_best_actions(observation.astype(np.int32)).bit_length() - 1)
        observation, reward, terminated, _, _ = env.step(actions[-1])
    assert len(actions) == len(OPTIMAL_ACTIONS)
    assert reward == 10


@pytest.mark.slow
def test_learned_teacher_is_announced_maximizes_expected_reward_and_keeps_ties(capsys):
    class StochasticBandit(Bandit):
        def step(self, action):
            return 0, (0.5, 4.0 * (self.np_random.random() < 0.1), 0.5)[action], True, False, {}

    game = register_game(lambda: StochasticBandit(spaces.Discrete(2), 0, spaces.Discrete(3)))
    app(["train", game.name, "--agent", "q+advise", "--episodes", "5", "--json"], standalone_mode=False)
    stdout, stderr = capsys.readouterr()
    assert json.loads(stdout)["teacher"] == "learned"
    assert "a teacher is learned first" in stderr
    teacher_policy = learn_policy(game)
    assert [teacher_policy.find_best_actions(np.array([state], np.int32)) for state in (0, 1)] == [0b101, 0b111]


@pytest.mark.slow
def test_learned_teacher_is_cached_until_its_game_changes(tmp_path, monkeypatch):
    monkeypatch.setattr("core.teachers.model_based._MIN_STEPS", 100)
    monkeypatch.setattr("core.domains.gymnasium.probing._STEP_BUDGET", 50)
    (plugin_path := tmp_path / "plugin.py").write_text("")
    monkeypatch.setattr("core.utils.plugins.loaded_plugin_paths", [str(plugin_path)])

    def query_teacher(*rewards):
        """Return the teacher's action mask for a bandit with `rewards`, and whether it was "learned" or "cached"."""
        game = register_game(lambda: Bandit(spaces.Discrete(1), 0, compute_reward=rewards.__getitem__))
        context, learned_games = copy_context(), []
        context.run(on_learn.set, learned_games.append)
        action_mask = context.run(learn_policy, game).find_best_actions(np.zeros(1, np.int32))
        return action_mask, "learned" if learned_games else "cached"

    assert query_teacher(0, 1) == (2, "learned")
    assert query_teacher(0, 1) == (2, "cached")
    assert query_teacher(2, 1) == (1, "learned")
    assert query_teacher(2, 1) == (1, "cached")
    plugin_path.write_text("EDITED = True")
    assert query_teacher(2, 1) == (1, "learned")
    assert query_teacher(2, 1) == (1, "cached")
    [cache_path] = (tmp_path / "cache").rglob("teachers/*")
    cache_path.write_bytes(cache_path.read_bytes().replace(b"[0]", b"[1]"))
    assert query_teacher(2, 1) == (1, "learned")
    monkeypatch.setattr("core.domains.gymnasium.model_free.compute_identity", lambda *_: "a constant identity")
    assert query_teacher(2, 1) == (1, "learned")
    assert query_teacher(2, 1) == (1, "cached")
    assert query_teacher(0, 1) == (2, "learned")
    plugin_path.unlink()
    monkeypatch.setattr("core.domains.gymnasium.model_free.compute_identity", compute_identity)
    assert query_teacher(0, 1) == (2, "learned")
    assert query_teacher(0, 1) == (2, "learned")


@pytest.mark.slow
def test_compiled_run_matches_interpreted_resumes_in_subprocess_and_propagates_errors(
    vault_with_teacher, saves, monkeypatch
):
    compiled, interpreted = (Session(vault_with_teacher, "q+advise", Teaching("oracle")) for _ in range(2))
    assert compiled.train(60).returns[-20:].mean() > 5
    assert compiled.runner.is_compiled
    assert_sessions_equal(compiled, play_episodes(interpreted, 60))
    compiled.run_steps(4)
    saves.save(compiled, "a")
    options = "--teacher", "none", "--episodes", 20, "--json", "--plugin", environments.__file__
    compiled.teach_with(teacher="none")
    subprocess_returns = json.loads(run_command("train", "--load", "a", *options).stdout)["returns"]
    assert subprocess_returns == compiled.train(20).returns.tolist()
    for injected_error, expected_error in (KeyboardInterrupt, KeyboardInterrupt), (OSError, TrainerError):

        def raise_error(self, error=injected_error):
            raise error

        with monkeypatch.context() as patch, pytest.raises(expected_error):
            patch.setattr(Vault, "draw_uniform", raise_error)
            compiled.train(1)
    assert len(compiled.train(3)) == 3


@pytest.mark.parametrize(
    ("space", "observation", "expected_state", "expected_text"),
    [
        (spaces.Discrete(5, start=-2), -1, [1], ["observation  -1"]),
        (spaces.MultiBinary([2, 2]), np.int8([[1, 0], [0, 1]]), [1, 0, 0, 1], ["observation  1 0 0 1"]),
        (
            spaces.Tuple([spaces.Discrete(3), spaces.MultiDiscrete([4], start=[7])]),
            (2, np.array([9])),
            [2, 2],
            ["observation  2 9"],
        ),
        (
            spaces.Dict(at=spaces.Box(1, 4, (2,), int), lit=spaces.Discrete(2)),
            {"lit": 1, "at": np.array([4, 2])},
            [3, 1, 1],
            ["at   4 2", "lit  1"],
        ),
    ],
)
def test_state_is_flattened_observation_minus_its_minimum(space, observation, expected_state, expected_text):
    game = register_game(lambda: Bandit(space, observation))
    assert game.sample_start_state().tolist() == expected_state
    assert list(get_scene_text(game, None)) == expected_text


@pytest.mark.parametrize(
    ("action_space", "compute_reward", "expected_rewards"),
    [
        (spaces.Discrete(3, start=-1), float, {"-1": -1, "0": 0, "1": 1}),
        (spaces.MultiDiscrete([2, 2]), lambda pair: pair @ [10, 1], {"0,0": 0, "0,1": 1, "1,0": 10, "1,1": 11}),
    ],
)
def test_environment_receives_the_action_value_that_its_name_gives(action_space, compute_reward, expected_rewards):
    game = register_game(lambda: Bandit(spaces.Discrete(1), 0, action_space, compute_reward))
    rewards = {
        name: Rollout(make_manual_runner(game), 0).take_step(action).reward for action, name in enumerate(game.actions)
    }
    assert rewards == expected_rewards


def make_impure_bandit(call_counter=itertools.count()):  # noqa: B008
    return Bandit(spaces.Discrete(1), 0, compute_reward=lambda _: next(call_counter))


@pytest.mark.parametrize(
    ("entry_point", "cause"),
    [
        (lambda: Bandit(spaces.Text(3), "a"), "observations are a Text space"),
        (lambda: Bandit(spaces.Discrete(1), 0, spaces.Box(0, 1)), "actions are continuous"),
        (lambda: Bandit(spaces.Discrete(1), 0, spaces.MultiDiscrete([2, 100])), "has 200 actions"),
        (lambda: Bandit(spaces.Box(0, 255, (20, 20), np.uint8), None), "have 400 numbers"),
        (lambda: Bandit(spaces.Discrete(2), 2), r"observation 2, which is not in Discrete\(2\)"),
        (lambda: Bandit(spaces.Discrete(1), 0, compute_reward=lambda _: np.nan), "reward must be finite, not nan"),
        (lambda: Bandit(spaces.Discrete(1), 0, compute_reward=lambda action: 1 / (1 - action)), "ZeroDivisionError"),
        (make_impure_bandit, "two different"),
        (lambda: wrappers.NormalizeReward(Vault()), "depends on earlier episodes"),
    ],
)
def test_unsupported_environment_is_rejected_with_cause(monkeypatch, entry_point, cause):
    monkeypatch.setattr("core.domains.gymnasium.probing._STEP_BUDGET", 50)
    with pytest.raises(TrainerError, match=f"^gym:Vault-v0: [^\n]*{cause}") as exception_info:
        register_game(entry_point)
    assert str(exception_info.value).count("Vault-v0") == 1


def test_load_rejects_save_after_environment_changes(saves):
    saves.save(Session(register_game(Vault), "q"), "a")
    register_game(lambda: Vault(slip_probability=0.6))
    with pytest.raises(TrainerError, match="has changed"):
        saves.load("a")


@run_in_event_loop
async def test_app_shows_environment_rendering_and_names_learned_teacher(vault_with_teacher, saves):
    async with launch_app(saves, vault_with_teacher, "q+advise", teacher="oracle") as player:
        await player.wait_until("learned teacher")
        assert "no key after" in player.text
        assert "@" in player.text
        assert "[41m" not in player.text
