"""Slippery mazes."""

from pathlib import Path

from core.domains.family import GameFamily
from core.domains.maze.formats import is_maze
from core.domains.maze.game import Maze, parse_maze

MAZE = GameFamily(
    game_class=Maze,
    matches_layout=is_maze,
    parse_layout=parse_maze,
    boards={
        "maze-4x6": "the R-max paper's slippery path between pits",
        "maze-15x15": "the R-max paper's large slippery maze",
    },
    board_directory=Path(__file__).parent / "boards",
)
