"""Which transitions violate each kind of rule."""

import pytest

from core.missions.exam import describe_violation
from core.missions.schema import parse_mission
from core.session.rollout import Rollout, make_manual_runner
from tests.core.missions.mission_samples import LEFT_GOAL_TEXT

RIVER = "GWG\n...\n..."
CORRIDOR = "%%%%%%%\n%.oP .%\n%%%%%%%"


def list_violations(board, rule, action_names):
    """Return the violation of each step, when `action_names` are executed from the default start state."""
    mission = parse_mission("m.toml", LEFT_GOAL_TEXT.replace(RIVER, board).replace("finish = { columns = 1 }", rule))
    game = mission.game
    runner = make_manual_runner(game)
    rollouts = (Rollout(runner, seed) for seed in range(100))
    rollout = next(rollout for rollout in rollouts if (rollout.state == game.sample_start_state()).all())
    transitions = (rollout.take_step(game.actions.index(action_name)) for action_name in action_names.split())
    return [describe_violation(mission.goal, game, transition) for transition in transitions]


@pytest.mark.parametrize(
    ("board", "rule", "action_names", "expected"),
    [
        (RIVER, "finish = { columns = 1 }", "up up", ["", ""]),
        (RIVER, "finish = { columns = 3 }", "up up", ["", "finished in the wrong place"]),
        (RIVER, "finish = { columns = 3 }", "right up up", ["", "", "lost"]),
        (RIVER, 'never = { rows = 2, columns = "2-3" }', "up right", ["", "went out of bounds"]),
        (RIVER, 'never = { rows = 3, moves = "right" }', "right", ["chose right where it must not"]),
        (RIVER, 'never = { rows = 3, moves = "right" }', "up right", ["", ""]),
        (CORRIDOR, 'never = { on = "capsule" }', "right left left", ["", "", "ate a capsule that it should have left"]),
        (CORRIDOR, "first = { columns = 2 }", "right right", ["", "ate that pellet too soon"]),
        (CORRIDOR, "first = { columns = 2 }", "left left right right right right", [""] * 6),
        (CORRIDOR, 'first = { on = "capsule" }', "left right right right", [""] * 4),
        ("%%%%%%%\n%.P  G%\n%%%%%%%", "never = { beside = 'ghost' }", "right", ["came next to a ghost"]),
    ],
)
def test_describe_violation_checks_each_transition(board, rule, action_names, expected):
    assert list_violations(board, rule, action_names) == expected
