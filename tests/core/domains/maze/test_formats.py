"""Mazes in which a wall fills a cell."""

import pytest

from core import TrainerError, solve
from core.domains.registry import game_from_text

GRID = "######\n#S#.G#\n#...O#\n######"
LATTICE = "+-+-+-+-+\n|S|.|. G|\n+ +-+ + +\n|. . . O|\n+-+-+-+-+"


@pytest.mark.parametrize(
    "text",
    [
        GRID,
        GRID.lower(),
        GRID.replace(".", " "),
        GRID.replace(".", "F").replace("O", "H"),
        GRID.replace("\n", " \r\n"),
        "\n".join(map(" ".join, GRID.splitlines())),
        "S#.G\n...O",
    ],
)
def test_grid_has_same_solution_as_equivalent_lattice(text):
    maze = game_from_text(text)
    assert maze.dynamics.goal_distances[maze.dynamics.start_cell] == 5
    assert solve(maze).optimal_return == pytest.approx(solve(game_from_text(LATTICE)).optimal_return)


def test_grid_wall_is_drawn_and_cannot_hold_player():
    maze = game_from_text(GRID)
    assert maze.build_scene(maze.sample_start_state()).tiles[1] == ["wall", "path", "wall", "path", "goal", "wall"]
    assert maze.relocate_player(maze.sample_start_state(), (1, 2)) is None


def test_grid_takes_maze_settings():
    assert game_from_text(f"goal = 5\n{GRID}").highest_value == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GRID.replace("O", "W"), "line 3, column 5: 'W' is not in a maze layout"),
        (GRID.replace("O#", "O"), "line 3, column 6: this row is 5 wide, the first 6"),
        (GRID.replace("S", "."), "has no S"),
        ("#S#G#", "no path leads"),
        ("S" + "." * 150 + "G", "larger than the limit"),
        ("S .\n" + ". .\n" * 150 + ". G", "larger than the limit"),
    ],
)
def test_invalid_grid_is_rejected_with_cause(text, message):
    with pytest.raises(TrainerError, match=message):
        game_from_text(text)
