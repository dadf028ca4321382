"""Directions, cells and adjacency on a rectangular board. A cell's index is row * width + column."""

from collections.abc import Callable

import numpy as np

from core.jit import Ints

UP, DOWN, LEFT, RIGHT = range(4)
"""Opposite directions differ only in their lowest bit."""
DIRECTIONS = ("up", "down", "left", "right")
OFFSETS = ((-1, 0), (1, 0), (0, -1), (0, 1))
"""The change of (row, column) in each direction."""
Cell = tuple[int, int]
"""A (row, column) pair, counted from 0 at the top left."""
BLOCKED = -1


def build_neighbour_table(height: int, width: int, is_passable: Callable[[Cell, Cell], bool]) -> Ints:
    """Return the index of each cell's neighbour in each direction, with shape (height * width, 4).

    An entry is BLOCKED at the board's edge, and where `is_passable(source, target)` is false.
    """

    def find_neighbour(row: int, column: int, row_offset: int, column_offset: int) -> int:
        target = row + row_offset, column + column_offset
        is_inside = 0 <= target[0] < height and 0 <= target[1] < width
        return target[0] * width + target[1] if is_inside and is_passable((row, column), target) else BLOCKED

    cells = ((row, column) for row in range(height) for column in range(width))
    return np.array([[find_neighbour(*cell, *offset) for offset in OFFSETS] for cell in cells], np.int64)
