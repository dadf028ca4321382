"""The two maze formats: a lattice with walls between cells, and a grid in which a wall fills a cell."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from core.grid.geometry import BLOCKED, DOWN, RIGHT, Cell, build_neighbour_table
from core.grid.layout import MAX_SIDE, Layout
from core.jit import Ints

_GRID_ALPHABET = "#. FSGOH"
_LATTICE_ALPHABET = "+-| .SGO"
_LATTICE_ALPHABET_BY_PARITY = (("+", "- "), ("| ", ".SGO"))
"""The characters that a lattice allows, by row % 2 and column % 2."""


class Geometry(NamedTuple):
    """A maze's size in cells and its walls, independent of its format."""

    height: int
    width: int
    neighbours: Ints
    """Shape (height * width, 4): the adjacent cell in each direction, or BLOCKED."""
    fences: frozenset[tuple[Cell, int]]
    """As in `Scene.fences`."""
    get_cell_indices: Callable[[Iterable[Cell]], list[int]]
    """Maps (row, column) positions in the layout text to cell indices."""


def is_maze(layout: Layout) -> bool:
    """Return whether `layout` is intended as a maze. It compares character counts, so a typo does not change that."""
    text = "".join(layout.rows)
    return text.startswith("+") or ("%" not in text and sum(map(text.count, "#S")) > sum(map(text.count, "W-<>")))


def parse_geometry(layout: Layout) -> Geometry:
    """Return the geometry of `layout`, in either format, or raise TrainerError."""
    return _parse_lattice(layout) if layout.rows[0].startswith("+") else _parse_grid(layout)


def _parse_grid(layout: Layout) -> Geometry:
    is_space_separated = not any(row[1::2].strip(" ") for row in layout.rows)
    stride = 2 if is_space_separated else 1
    layout.validate_characters("maze", _GRID_ALPHABET, stride * MAX_SIDE, allows_options=True, max_row_count=MAX_SIDE)
    for row in range(layout.height):
        layout.validate_row_width(row, stride)
    rows = [text[::stride] for text in layout.rows]
    height, width = len(rows), len(rows[0])

    def is_passable(source: Cell, target: Cell) -> bool:
        return "#" not in (rows[source[0]][source[1]], rows[target[0]][target[1]])

    def get_cell_indices(positions: Iterable[Cell]) -> list[int]:
        return [row * width + column // stride for row, column in positions]

    return Geometry(height, width, build_neighbour_table(height, width, is_passable), frozenset(), get_cell_indices)


def _parse_lattice(layout: Layout) -> Geometry:
    layout.validate_characters("maze", _LATTICE_ALPHABET, max_line_length=2 * MAX_SIDE + 1, allows_options=True)
    _validate_lattice(layout)
    height, width = layout.height // 2, layout.width // 2

    def is_passable(source: Cell, target: Cell) -> bool:
        # Cell (r, c) is at text position (2r + 1, 2c + 1), and a wall is at the midpoint of two cells.
        return layout.rows[source[0] + target[0] + 1][source[1] + target[1] + 1] == " "

    def get_cell_indices(positions: Iterable[Cell]) -> list[int]:
        return [row // 2 * width + column // 2 for row, column in positions]

    neighbours = build_neighbour_table(height, width, is_passable)
    fences = frozenset(
        (divmod(cell, width), side)
        for side in (DOWN, RIGHT)
        for cell in np.flatnonzero(neighbours[:, side] == BLOCKED).tolist()
        if (cell // width < height - 1 if side == DOWN else cell % width < width - 1)
    )
    return Geometry(height, width, neighbours, fences, get_cell_indices)


def _validate_lattice(layout: Layout) -> None:
    width = len(layout.rows[0])
    if width % 2 == 0 or layout.height % 2 == 0:
        row = 0 if width % 2 == 0 else layout.height - 1
        raise layout.make_cell_error(row, len(layout.rows[row]) - 1, "a maze ends in a wall line with '+' corners")
    for row, text in enumerate(layout.rows):
        layout.validate_row_width(row)
        for column, character in enumerate(text):
            alphabet = _LATTICE_ALPHABET_BY_PARITY[row % 2][column % 2]
            if character not in alphabet:
                raise layout.make_cell_error(row, column, f"expected {' or '.join(map(repr, alphabet))} here")
