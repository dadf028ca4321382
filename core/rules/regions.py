"""The places of a board that a person would name. Rows and columns count from 1, inside any outer wall."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from core.grid.geometry import BLOCKED
from core.grid.search import UNREACHABLE, compute_distances
from core.jit import Ints
from core.rules.clause import CellMask

_MAX_CELLS_FOR_DETAIL = 700


class NamedRegion(NamedTuple):
    name: str
    cell_mask: CellMask
    weight: float = 1.0


def format_range(word: str, low: int, high: int) -> str:
    return f"{word} {low}" if low == high else f"{word}s {low} to {high}"


class BoardRegions:
    """`cells` are the board's numbers of those that can be entered, and `neighbours` is the board's own."""

    def __init__(self, cells: Ints, neighbours: Ints, width: int) -> None:
        self.board_cells, self.width = cells, width
        self.node_indices = np.full(len(neighbours), BLOCKED)
        self.node_indices[cells] = range(len(cells))
        self.neighbours = np.where(neighbours[cells] == BLOCKED, BLOCKED, self.node_indices[neighbours[cells]])
        rows, columns = np.divmod(cells, width)
        self.row, self.column = rows - rows.min() + 1, columns - columns.min() + 1
        self.row_count, self.column_count = int(self.row.max()), int(self.column.max())
        self.corners = np.isin(self.row, (1, self.row_count)) & np.isin(self.column, (1, self.column_count))
        self.has_detail = len(cells) <= _MAX_CELLS_FOR_DETAIL
        """A very large board has too many small places to tell apart, so only its parts are named."""

    def get_board_cells(self, cell_mask: CellMask) -> tuple[tuple[int, int], ...]:
        return tuple(divmod(cell, self.width) for cell in self.board_cells[cell_mask].tolist())

    def make_mask(self, cells: Ints | list[int]) -> CellMask:
        place = np.zeros(len(self.row), bool)
        place[cells] = True
        return place

    def format_extent(self, cell_mask: CellMask) -> str:
        rows, columns = self.row[cell_mask], self.column[cell_mask]
        return f"{format_range('row', rows.min(), rows.max())}, {format_range('column', columns.min(), columns.max())}"

    @cached_property
    def _side_depths(self) -> dict[str, tuple[Ints, int]]:
        """For each side, how far in from it each cell is, and the board's length that way."""
        return {
            "left": (self.column, self.column_count),
            "right": (self.column_count + 1 - self.column, self.column_count),
            "top": (self.row, self.row_count),
            "bottom": (self.row_count + 1 - self.row, self.row_count),
        }

    def iterate_areas(self) -> Iterator[NamedRegion]:
        halves = {side: depth <= length // 2 for side, (depth, length) in self._side_depths.items()}
        thirds = {side: depth <= round(length / 3) for side, (depth, length) in self._side_depths.items()}
        for side in self._side_depths:
            yield NamedRegion(f"the {side} half", halves[side], 4.0)
            yield NamedRegion(f"the {side} third", thirds[side])
        for level, side in product(("top", "bottom"), ("left", "right")):
            yield NamedRegion(f"the {level} {side} quarter", halves[level] & halves[side], 1.5)
            yield NamedRegion(f"the {level} {side} corner", thirds[level] & thirds[side], 0.5)
        across, down = ~(thirds["left"] | thirds["right"]), ~(thirds["top"] | thirds["bottom"])
        edge = np.any([depth == 1 for depth, _ in self._side_depths.values()], axis=0)
        yield from (NamedRegion("the middle columns", across), NamedRegion("the middle rows", down))
        yield from (
            NamedRegion("the centre", across & down, 1.5),
            NamedRegion("the outer edge", edge),
            NamedRegion("the inside", ~edge),
        )
        yield NamedRegion("the corners", self.corners)

    def iterate_sides(self) -> Iterator[NamedRegion]:
        """All that lies to one side of a line."""
        for side, (depth, length) in self._side_depths.items() if self.has_detail else ():
            lines = "columns" if side in ("left", "right") else "rows"
            for count in range(2, length):
                halfway = abs(2 * count - length) <= 1
                yield NamedRegion(f"the {side} {count} {lines}", depth <= count, 5.0 if halfway else 1.0)

    def iterate_lines(self) -> Iterator[NamedRegion]:
        for side, (depth, _) in self._side_depths.items():
            yield NamedRegion(f"the {side} {'column' if side in ('left', 'right') else 'row'}", depth == 1, 6.0)
        for word, line, count in ("row", self.row, self.row_count), ("column", self.column, self.column_count):
            for number in range(2, count if self.has_detail else 0):
                yield NamedRegion(f"{word} {number}", line == number, 3.0 if 2 * number == count + 1 else 1.0)

    def iterate_directed_lines(self) -> Iterator[tuple[int, NamedRegion]]:
        """Each line, with each direction that runs along it."""
        for named, direction in product(self.iterate_lines(), range(4)):
            along = self.neighbours[named.cell_mask, direction]
            if named.cell_mask[along[along != BLOCKED]].any():
                yield direction, named

    def iterate_single_cells(self, candidates: CellMask) -> Iterator[NamedRegion]:
        for cell in np.flatnonzero(candidates).tolist() if self.has_detail else ():
            yield NamedRegion(
                self.format_extent(place := self.make_mask([cell])), place, 5.0 if self.corners[cell] else 1.0
            )

    def iterate_blocks(self, sizes: tuple[int, ...]) -> Iterator[NamedRegion]:
        for height, width in product(sizes, sizes) if self.has_detail else ():
            for top, left in product(range(self.row_count - height + 1), range(self.column_count - width + 1)):
                down, across = self.row - top, self.column - left
                if (place := (down > 0) & (down <= height) & (across > 0) & (across <= width)).any():
                    yield NamedRegion(self.format_extent(place), place)

    def iterate_components(self, candidates: CellMask, directions: slice = slice(4)) -> Iterator[NamedRegion]:
        """The connected groups of these cells; or with two opposite directions, their straight runs."""
        links, left = self.neighbours[:, directions].tolist(), set(np.flatnonzero(candidates).tolist())
        for start in sorted(left) if self.has_detail else ():
            group = [start] if start in left else []
            left.discard(start)
            for cell in group:
                group += (joined := left.intersection(links[cell]))
                left -= joined
            if len(group) > 1:
                yield NamedRegion(self.format_extent(place := self.make_mask(group)), place)

    def iterate_corridors(self, candidates: CellMask) -> Iterator[NamedRegion]:
        yield from self.iterate_components(candidates & (self.exit_counts <= 2))
        yield from self.iterate_components(candidates, slice(0, 2))
        yield from self.iterate_components(candidates, slice(2, 4))

    @cached_property
    def exit_counts(self) -> Ints:
        return np.asarray((self.neighbours != BLOCKED).sum(axis=1))

    @cached_property
    def dead_ends(self) -> CellMask:
        """Cells in corridors that lead nowhere."""
        place, links = np.zeros(len(self.row), bool), self.neighbours.tolist()
        ends = np.flatnonzero(self.exit_counts == 1).tolist()
        for cell in ends:
            place[cell] = True
            ends += [n for n in links[cell] if n != BLOCKED and not place[n] and self.exit_counts[n] == 2]
        return place

    def find_reachable_cells(self, start: int, excluded: CellMask) -> CellMask:
        reached = compute_distances([start], self.neighbours, np.flatnonzero(excluded).tolist()) < UNREACHABLE
        return np.asarray(reached & ~excluded)

    def prune_dead_ends(self, reached: CellMask, required: CellMask) -> CellMask:
        """These cells, less the dead ends that hold nothing needed."""
        links = np.append(reached, False)[self.neighbours].sum(axis=1).tolist()
        kept, stubs = reached.copy(), np.flatnonzero(reached & ~required & np.equal(links, 1)).tolist()
        for cell in stubs:
            kept[cell] = False
            for other in self.neighbours[cell].tolist():
                links[other] -= other != BLOCKED
                if other != BLOCKED and kept[other] and links[other] == 1 and not required[other]:
                    stubs.append(other)
        return kept
