"""A custom game must be pure, and the results that are derived from it are cached for its lifetime."""

import gc
import json
import random
import threading
import weakref
from functools import cache

import numpy as np
import pytest

from core import WON, CustomGame, Outcome, Session, Teaching, TrainerError, add_game, make_game, solve
from core.domains import registry
from core.interactive.background_worker import SOLVE_STAGE, BackgroundWorker
from core.mdp import transition_table
from core.missions.schema import parse_mission
from devtools.commands import ROOT, run_command


class Walk(CustomGame):
    actions, highest_value, lowest_value, length = ("stay", "on"), 10.0, -100.0, 3

    def __init__(self):
        self.call_count, self.rng = 0, np.random.default_rng()

    def count_call(self):
        self.call_count += 1
        return self.call_count

    def starts(self):
        return [(1.0, (0,))]

    def outcomes(self, state, action):
        position = state[0] + action
        return [Outcome(1.0, (position,), 10.0, WON) if position == self.length else Outcome(1.0, (position,), -1.0)]

    def draw(self, state):
        return [["path"] * 4], (0, 0)


@pytest.fixture
def register_walk(monkeypatch):
    monkeypatch.setattr(registry, "_CUSTOM_GAME_FACTORIES", {})

    def register_subclass(**members):
        add_game("walk", type("ModifiedWalk", (Walk,), members))
        return make_game("walk")

    return register_subclass


def override_reward(compute_reward):
    """Return an `outcomes` method whose reward is `compute_reward(self)`."""
    return lambda self, state, action: [Walk.outcomes(self, state, action)[0]._replace(reward=compute_reward(self))]


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"outcomes": override_reward(Walk.count_call)}, r"outcomes\(.*keeps state"),
        ({"outcomes": override_reward(lambda self: self.count_call() > 150)}, r"outcomes\(.*keeps state"),
        ({"outcomes": override_reward(lambda self: random.random() < 1e-9)}, "outcomes draws random"),
        ({"outcomes": override_reward(lambda self: self.rng.random() < 1e-9)}, "outcomes draws random"),
        ({"starts": lambda self: [(1.0, (np.random.randint(2),))]}, "starts.* random numbers"),
        ({"legal": lambda self, state: [self.count_call() % 2]}, r"legal\("),
        ({"potential": lambda self, state: self.count_call()}, r"potential\("),
        ({"features": ("x",), "describe": lambda self, state, action: [self.count_call()]}, r"describe\("),
        ({"words": {"dawdle": lambda state, action: random.random() < 0.5}}, "dawdle"),
    ],
)
def test_make_game_rejects_stateful_or_random_method(register_walk, members, cause):
    with pytest.raises(TrainerError, match=f"^walk: {cause}"):
        register_walk(**members)


def test_solve_rejects_state_that_appears_after_initial_check(register_walk):
    game = register_walk(length=2000, outcomes=override_reward(lambda self: self.count_call() > 2000))
    with pytest.raises(TrainerError, match="keeps state"):
        solve(game)


def test_purity_check_accepts_cache_and_generator_seeded_from_state(register_walk):
    def outcomes(self, state, action):
        self.count_call()
        random.seed(state[0])
        random.random()
        yield from Walk.outcomes(self, state, action)

    assert solve(register_walk(outcomes=outcomes)).optimal_return == 8
    assert solve(register_walk(outcomes=cache(Walk.outcomes))).optimal_return == 8


@pytest.mark.slow
def test_solve_reports_admissibility_only_for_game_with_potential(register_walk):
    assert solve(register_walk()).admissible is None
    assert solve(register_walk(potential=lambda self, state: 10)).admissible is True
    assert solve(register_walk(potential=lambda self, state: 9)).admissible is False
    arguments = "solve", "river", "--plugin", ROOT / "docs/examples/river.py"
    assert run_command(*arguments).stdout.endswith("It has no potential.\n")
    assert json.loads(run_command(*arguments, "--json").stdout)["admissible"] is None


def test_solution_is_computed_once_and_freed_with_its_game(register_walk, monkeypatch):
    stage_finished = threading.Semaphore(0)
    worker = BackgroundWorker(stage_finished.release)
    sessions = [Session(register_walk(), "q", Teaching("oracle")) for _ in range(20)]
    for session in sessions:
        worker.request_stage(session, SOLVE_STAGE)
        assert stage_finished.acquire(timeout=20)
    monkeypatch.setattr(transition_table, "_enumerate_states", lambda *_: pytest.fail("the game was enumerated again"))
    monkeypatch.setattr("core.mdp.solver._solve_finite_horizon", lambda *_: pytest.fail("the game was solved again"))
    for session in sessions:
        session.step()
        assert session.oracle_effect
        assert worker.get_optimal_return(session) == 8
    values_reference = weakref.ref(solve(sessions[0].game).values)
    del sessions[0]
    gc.collect()
    assert values_reference() is None


def test_mission_uses_current_registration_of_added_game(register_walk):
    text = 'title = "t"\nbriefing = "b"\ngame = "walk"\npresses = 9\nepisodes = 5\npar = 4\n[goal]\ntext = "Win."\n'
    for length, expected_return in (3, 8), (2, 9):
        register_walk(length=length)
        assert solve(parse_mission("m.toml", text).game).optimal_return == expected_return
