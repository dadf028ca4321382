"""The built-in games as Gymnasium environments."""

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from core import CUT_OFF, CustomGame, Outcome, TrainerError
from core.domains.custom_adapter import adapt_custom_game
from core.domains.registry import game_from_text, get_builtin_boards
from core.gym_env import TrainerEnv


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", get_builtin_boards())
def test_builtin_environment_passes_gymnasium_checker(name):
    check_env(gymnasium.make(f"tui_trainer/{name}-v0", render_mode="ansi").unwrapped)


def test_environment_returns_action_mask_and_reward_of_game():
    env = gymnasium.make("tui_trainer/pacman-v0")
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [0, 0, 1, 1]
    assert env.step(2)[1:4] == (-1.0, False, False)


def test_step_reports_cut_off_as_truncated_and_not_terminated():
    class TruncatingGame(CustomGame):
        actions, highest_value, lowest_value, draw = ("wait",), 0.0, 0.0, None

        def starts(self):
            return [(1.0, (0,))]

        def outcomes(self, state, action):
            return [Outcome(1.0, state, 0.0, CUT_OFF)]

    env = TrainerEnv(adapt_custom_game("truncating", TruncatingGame()))
    env.reset(seed=0)
    assert env.step(0)[2:4] == (False, True)


@pytest.mark.parametrize("action", [99, 4, -1, 2**70, 1.0, "1", None, [1]])
def test_step_rejects_action_outside_action_space(action):
    env = TrainerEnv("pacman")
    env.reset(seed=0)
    with pytest.raises(TrainerError, match="action must be an integer from 0 to 3, not"):
        env.step(action)


def test_step_before_reset_raises():
    with pytest.raises(gymnasium.error.ResetNeeded):
        TrainerEnv("pacman").step(2)


def test_step_after_episode_end_raises():
    env = TrainerEnv(game_from_text("%%%%\n%P.%\n%%%%"))
    env.reset(seed=0)
    env.step(3)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(2)


def test_unknown_render_mode_is_rejected():
    with pytest.raises(TrainerError, match="render_mode must be"):
        TrainerEnv("pacman", render_mode="human")
