"""The table simulator is interchangeable with the dynamics simulator."""

import numpy as np
import pytest

from core import Session, Teaching, TrainerError, make_game
from core.mdp.table_simulator import make_table_simulator
from core.mdp.transition_table import get_transition_table
from tests.helpers import assert_sessions_equal, play_episodes


@pytest.mark.parametrize("game", ["pacman", "frogger", "maze-4x6"])
def test_table_simulator_matches_dynamics_simulator(game):
    dynamics_session, table_session = (Session(game, "q+potential", Teaching("none"), seed=1) for _ in range(2))
    table_session.runner.switch_to_table()
    assert_sessions_equal(play_episodes(dynamics_session, 60), play_episodes(table_session, 60))


def test_make_table_simulator_names_row_of_unreachable_state():
    game = make_game("maze-4x6")
    states = np.tile(game.sample_start_state(), (4, 1))
    states[3] = 9999
    with pytest.raises(TrainerError, match="row=3 is not reachable"):
        make_table_simulator(get_transition_table(game), states)
