"""Draws walls in box-drawing characters, with one outline around each connected region."""

from collections.abc import Callable
from functools import lru_cache

from core.grid.geometry import OFFSETS

WallNeighbourhood = tuple[tuple[bool, ...], ...]
"""A 3 by 3 wall mask centred on a cell, indexed by row and then by column."""

WALL_INTERIOR = "▒"
"""Stands for a position that is inside the outline."""
_JUNCTIONS = "■│││─╯╮┤─╰╭├─┴┬┼"
"""Indexed by a bit mask of the directions in which the outline continues: 1 up, 2 down, 4 left, 8 right."""


@lru_cache(maxsize=64)
def compute_neighbourhoods(
    mask_above: tuple[bool, ...], mask: tuple[bool, ...], mask_below: tuple[bool, ...]
) -> list[WallNeighbourhood]:
    """Return the neighbourhood of each cell in the row with the wall mask `mask`, given those of the adjacent rows.

    A column outside the board counts as wall.
    """
    padded_masks = [(True, *row, True) for row in (mask_above, mask, mask_below)]
    return [tuple(row[column : column + 3] for row in padded_masks) for column in range(len(mask))]


def draw_wall_outline(neighbourhood: WallNeighbourhood, height: int) -> list[str]:
    """Return the `height` rows, of `2 * height` characters each, of the wall at the centre of `neighbourhood`."""
    if height == 1:
        junction = _select_junction(lambda y, x: neighbourhood[1 + y][1 + x], 0, 0)
        if not neighbourhood[1][2]:
            return [junction + " "]
        is_enclosed = all(neighbourhood[y][x] for y in (0, 2) for x in (1, 2))
        return [junction + (WALL_INTERIOR if is_enclosed else "─")]

    def is_wall(y: int, x: int) -> bool:
        return neighbourhood[1 + y // height][1 + x // (2 * height)]

    return ["".join(_select_junction(is_wall, y, x) for x in range(2 * height)) for y in range(height)]


def _select_junction(is_wall: Callable[[int, int], bool], y: int, x: int) -> str:
    """Return the character at (`y`, `x`). The outline joins it to each adjacent wall if the edge borders a non-wall."""
    if all(is_wall(y + dy, x + dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)):
        return WALL_INTERIOR
    direction_mask = 0
    for direction, (dy, dx) in enumerate(OFFSETS):
        # The four positions on either side of the two ends of the edge.
        flanks = [(y + step * dy + side * dx, x + step * dx + side * dy) for step in (0, 1) for side in (-1, 1)]
        if is_wall(y + dy, x + dx) and not all(is_wall(*position) for position in flanks):
            direction_mask |= 1 << direction
    return _JUNCTIONS[direction_mask]
