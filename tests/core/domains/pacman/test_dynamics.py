import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import LOST, WON, TrainerError, game_from_text, solve
from core.grid.geometry import LEFT, RIGHT
from tests.core.domains.stepping import apply_actions


def test_last_pellet_takes_precedence_over_collision():
    trajectory = apply_actions(game_from_text("%P.G%"), [RIGHT])
    assert (trajectory.rewards, trajectory.final_status) == ([509.0], WON)


@pytest.mark.parametrize("layout", ["%PG.%", "%.P G%"], ids=["after Pac-Man moves", "after the ghost moves"])
def test_collision_loses_the_episode(layout):
    trajectory = apply_actions(game_from_text(layout), [RIGHT])
    assert (trajectory.rewards, trajectory.final_status) == ([-501.0], LOST)


def test_ghost_reverses_only_at_a_dead_end():
    game = game_from_text("%G  %\n%%%%%\n%P .%")
    states = apply_actions(game, [RIGHT, LEFT] * 3).states
    assert [game.build_scene(state).others[0].cell[1] for state in states] == [2, 3, 2, 1, 2, 3]


def test_scared_ghost_moves_at_half_speed_gives_200_and_respawns():
    game = game_from_text("%.Po   G%")
    trajectory = apply_actions(game, [RIGHT] * 3)
    assert trajectory.rewards == [-1, -1, 199]
    assert game.build_scene(trajectory.states[-1]).others[0][:2] == ("ghost", (0, 7))


@pytest.mark.parametrize(("step_count", "expected_kind"), [(39, "scared"), (40, "ghost")])
def test_scared_timer_expires_after_forty_steps(step_count, expected_kind):
    game = game_from_text("%.Po %\n%%%%%%\n%G   %")
    state = apply_actions(game, ([RIGHT, LEFT] * 20)[:step_count]).states[-1]
    assert game.build_scene(state).others[0].kind == expected_kind


@pytest.mark.slow
@given(st.permutations("PG..o   %"), st.sampled_from([3, 9]))
def test_potential_is_admissible_on_any_small_board(cells, width):
    layout = "\n".join(f"%{''.join(cells[start : start + width])}%" for start in range(0, 9, width))
    try:
        game = game_from_text(layout if width == 9 else layout.replace("o", " "))
    except TrainerError:
        return
    assert solve(game).admissible
