"""The potential that lamps define."""

import numpy as np
import pytest

from core import game_from_text
from core.missions.initial_agent import place_lamps


@pytest.mark.parametrize(
    ("lamp_cells", "expected"),
    [
        ([], [2] * 6),
        ([(0, 0)], [2, 1.5, 1, 1.5, 1, 0.5]),
        ([(0, 0), (1, 2)], [2, 1.5, 1.5, 1.5, 1.5, 2]),
    ],
)
def test_place_lamps_sets_potential(lamp_cells, expected):
    maze = place_lamps(game_from_text("goal = 2\n+-+-+-+\n|S|. G|\n+ +-+ +\n|. . .|\n+-+-+-+"), lamp_cells)
    assert [maze.dynamics.compute_potential(np.array([cell_index])) for cell_index in range(6)] == expected
