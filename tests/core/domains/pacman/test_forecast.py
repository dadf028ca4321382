"""The ghost forecast, against probabilities computed by hand and against the game's own dynamics."""

import random
from collections import Counter

import pytest

from core import game_from_text
from core.domains.pacman.board import POSES_PER_CELL, SCARED_TIMER, get_ghost_offset, get_ghost_pose
from core.domains.pacman.forecast import make_ghost_forecast
from core.domains.sampler import make_sampler


def predict_cells(layout, horizon, scared_timer=0):
    game = game_from_text(layout)
    forecast = make_ghost_forecast(game.dynamics, horizon)
    forecast.predict_poses(
        game.dynamics.ghost_successors, get_ghost_pose(game.sample_start_state(), get_ghost_offset(0)), scared_timer
    )
    by_cell = Counter()
    for entry in range(*forecast.starts[horizon:]):
        by_cell[int(forecast.poses[entry]) // POSES_PER_CELL] += forecast.probabilities[entry]
    return dict(by_cell)


@pytest.mark.parametrize(
    ("layout", "horizon", "expected"),
    [
        pytest.param("oG  %P.", 1, {0: 0.5, 2: 0.5}, id="uniform first step"),
        pytest.param("oG  %P.", 2, {1: 0.5, 3: 0.5}, id="reverses only at a dead end"),
        pytest.param("G%P.", 3, {0: 1.0}, id="walled in"),
        pytest.param("G %P.\n  %%%", 2, {6: 1.0}, id="paths meet"),
    ],
)
def test_predict_poses_gives_the_distribution_over_cells(layout, horizon, expected):
    assert predict_cells(layout, horizon) == expected


@pytest.mark.parametrize("scared_timer", [0, 3, 4])
def test_predict_poses_agrees_with_sampled_dynamics(scared_timer):
    layout, horizon, sample_count = "G   %P  .\n    %%%%%\n %  %%%%%", 6, 2000
    game, rng, counts = game_from_text(layout), random.Random(0), Counter()
    for _ in range(sample_count):
        state = game.sample_start_state()
        state[get_ghost_offset(0) + SCARED_TIMER] = scared_timer
        for _ in range(horizon):
            game.dynamics.move_ghost(state, get_ghost_offset(0), make_sampler(rng.random()))
        counts[int(state[get_ghost_offset(0)])] += 1
    frequencies = {cell: count / sample_count for cell, count in counts.items()}
    assert frequencies == pytest.approx(predict_cells(layout, horizon, scared_timer), abs=0.04)
