import pytest

from core import LOST, PLAYING, WON, make_game
from core.grid.geometry import DOWN, LEFT, UP
from tests.core.domains.stepping import apply_actions

STAY = 4


@pytest.mark.parametrize(
    ("state", "action", "expected_reward", "expected_status"),
    [
        pytest.param([3, 1, 0, 0], UP, -501, LOST, id="car enters the destination"),
        pytest.param([3, 1, 0, 1], UP, -1, PLAYING, id="car leaves the destination"),
        pytest.param([2, 1, 0, 0], LEFT, -501, LOST, id="swaps cells with a car"),
        pytest.param([2, 0, 0, 3], STAY, -501, LOST, id="car wraps around"),
        pytest.param([1, 0, 2, 0], UP, -501, LOST, id="water"),
        pytest.param([1, 1, 2, 0], UP, 499, WON, id="goal"),
        pytest.param([3, 0, 0, 0], DOWN, -1, PLAYING, id="off the board"),
    ],
)
def test_apply_action_returns_reward_and_status(state, action, expected_reward, expected_status):
    trajectory = apply_actions(make_game("frogger"), [action], state)
    assert (trajectory.rewards, trajectory.final_status) == ([expected_reward], expected_status)
