import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import TrainerError, game_from_text, make_game, solve
from core.grid.geometry import UP
from tests.core.domains.stepping import apply_actions

RESTART = 4


@pytest.mark.parametrize(("name", "optimal_return"), [("maze-15x15", 0.7837), ("maze-4x6", 1.0436)])
def test_solve_matches_known_return_of_published_mazes(name, optimal_return):
    solution = solve(make_game(name))
    assert round(solution.optimal_return, 4) == optimal_return
    assert solution.admissible is True


def test_solve_matches_closed_form_value_of_corridor():
    # The goal is reached with probability 0.8, and otherwise a wall costs 1: V = 0.8·10 + 0.2·(V - 1).
    maze = game_from_text("goal = 10\nstep = -1\n+-+-+\n|S G|\n+-+-+")
    assert solve(maze).optimal_return == pytest.approx(9.75)


def test_solve_detects_inadmissible_potential():
    assert not solve(game_from_text("step = -0.1\nprogress = 0.1\n+-+-+-+\n|S . G|\n+-+-+-+")).admissible


def test_action_slips_to_each_side_with_probability_one_tenth():
    game = game_from_text("+-+-+-+\n|. . G|\n+ + + +\n|. S .|\n+-+-+-+")
    cells = [apply_actions(game, [UP], uniform_sample=(index + 0.5) / 100).observations[0] for index in range(100)]
    assert np.bincount(cells).tolist() == [0, 80, 0, 10, 0, 10]


def test_restart_returns_to_start_cell():
    assert apply_actions(make_game("maze-4x6"), [RESTART], [9]).states[0].tolist() == [0]


@given(st.permutations("SGOO....."), st.lists(st.booleans(), min_size=6, max_size=6), st.sampled_from(["yes", "no"]))
def test_default_potential_is_admissible_on_any_small_maze(cells, has_wall, restart):
    walls = [" |"[is_present] for is_present in has_wall]
    rows = [
        f"|{cells[3 * row]}{walls[2 * row]}{cells[3 * row + 1]}{walls[2 * row + 1]}{cells[3 * row + 2]}|"
        for row in range(3)
    ]
    try:
        game = game_from_text(f"step = -0.3\nrestart = {restart}\n+-+-+-+\n" + "\n+ + + +\n".join(rows) + "\n+-+-+-+")
    except TrainerError:
        return
    assert solve(game).admissible
