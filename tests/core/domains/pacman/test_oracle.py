"""The approximate oracle for Pac-Man boards that are too large to solve."""

import pytest

from core import Teaching, compare, game_from_text, has
from core.domains.pacman.board import SCARED_TIMER, get_ghost_offset
from core.domains.pacman.oracle import make_pacman_oracle
from core.mdp.transition_table import try_tabulate_game

# The capsules are off the shortest paths to the food, so an oracle that considers only food never reaches them.
ALCOVES = """\
%%%%%%%%%%%%%%%%%
%.......G.......%
%.%%%.%%%%%.%%%.%
%.%o%...G...%o%.%
%.% %.%%%%%.% %.%
%.......P.......%
%%%%%%%%%%%%%%%%%"""


def list_approved_actions(rows, scared_timer):
    wall = "%" * (len(rows[0]) + 2)
    game = game_from_text("\n".join([wall, *(f"%{row}%" for row in rows), wall]))
    state = game.sample_start_state()
    for ghost in range(len(game.dynamics.ghost_start_cells)):
        state[get_ghost_offset(ghost) + SCARED_TIMER] = scared_timer
    oracle = make_pacman_oracle(game.dynamics)
    action_mask = oracle.find_good_actions(state)
    assert oracle.find_good_actions(state) == action_mask, "the work arrays must be cleared after each call"
    return " ".join(name for action, name in enumerate(game.actions) if has(action_mask, action))


@pytest.mark.parametrize(
    ("rows", "scared_timer", "expected"),
    [
        pytest.param([". P  ."], 0, "left", id="the nearest food"),
        pytest.param([". P ."], 0, "left right", id="either of two equidistant pellets"),
        pytest.param([".             P.G"], 0, "left", id="no pellet beside a ghost"),
        pytest.param([".. P   G"], 30, "right", id="a scared ghost before food"),
        pytest.param(["..            P   G"], 6, "left", id="no ghost that will recover first"),
        pytest.param(["..P   G"], 30, "left", id="an adjacent pellet before a chase without food"),
        pytest.param(["..P.  G"], 30, "right", id="a pellet on the path to the ghost"),
        pytest.param(["o  P..       G"], 0, "left", id="a capsule when a ghost is near"),
        pytest.param(["o P o       G."], 0, "left right", id="either of two capsules"),
        pytest.param(["o  P..             G"], 0, "right", id="no capsule when no ghost is near"),
        pytest.param(["o  P..       G"], 30, "right", id="no capsule while a ghost is scared"),
        pytest.param(["o    P..         G"], 0, "right", id="no distant capsule"),
    ],
)
def test_find_good_actions_ranks_safety_ghosts_capsules_and_food(rows, scared_timer, expected):
    assert list_approved_actions(rows, scared_timer) == expected


@pytest.mark.slow
def test_oracle_labels_increase_the_return_of_the_apprentice():
    game = game_from_text(ALCOVES)
    assert try_tabulate_game(game) is None

    def measure_final_return(teaching):
        study = compare(game, ["apprentice"], episodes=30, runs=300, teaching=teaching, jobs=1)
        return next(iter(study.results.values())).returns[20:].mean()

    assert measure_final_return(Teaching("oracle", 0.5, 0.9)) > measure_final_return(Teaching("none"))
