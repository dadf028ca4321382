"""What a clause means on a board, and how a board's clauses get their priors."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CellMask = NDArray[np.bool_]
"""For each of a board's cells, whether it belongs."""

NEVER, FIRST, LAST = range(3)
GOING_UP, GOING_DOWN, GOING_LEFT, GOING_RIGHT, STAYING = (1 << k for k in range(5))
"""Kinds of move. A game may add three of its own."""
ANY = 0


class ClauseSemantics(NamedTuple):
    """Never, first or last: a move of these kinds, onto these things, in this place, in these circumstances."""

    text: str
    order: int
    cell_mask: CellMask | None = None
    objects: int = ANY
    kinds: int = ANY
    hazards: int = 0
    """If any, a ban holds only for a move that meets one of them."""
    when: int = 0
    unless: int = 0
    weight: float = 1.0
    """Its prior, against others of its family."""
    named_cells: CellMask | None = None
    """The place that its words name, to be shown on the board."""
    equivalence_key: bytes = b""
    """If any, it is shared by clauses that differ only in ways that a person would hardly notice."""

    @property
    def terms(self) -> tuple[int, ...]:
        return self.order, self.objects, self.kinds, self.hazards, self.when, self.unless


def assign_priors(families: Iterable[tuple[float, Iterable[ClauseSemantics]]], max_count: int) -> list[ClauseSemantics]:
    """Each family shares out its weight. Clauses that mean the same become one, in the first one's words."""
    shared = []
    for share, family in families:
        members = sorted(
            (each for each in family if each.cell_mask is None or each.cell_mask.any()),
            key=lambda member: -member.weight,
        )
        total = sum(member.weight for member in members)
        shared += [member._replace(weight=share * member.weight / total) for member in members]
    merged: dict[object, ClauseSemantics] = {}
    for meaning in shared:
        sense = meaning.terms, None if meaning.cell_mask is None else meaning.cell_mask.tobytes()
        same = merged.get(sense)
        merged[sense] = same._replace(weight=same.weight + meaning.weight) if same else meaning
    kept = sorted(merged.values(), key=lambda meaning: -meaning.weight)[:max_count]
    total = sum(meaning.weight for meaning in kept)
    return [meaning._replace(weight=meaning.weight / total) for meaning in kept]
