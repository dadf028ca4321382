"""Remembers what each wish says of each state, since a search of the board costs far more than a look-up."""

from typing import Any

import numpy as np

from core.jit import Ints, State
from core.rules.vocabulary import Vocabulary

_UNKNOWN = -1
_MOST_STATES = 384


class VerdictCache:
    def __init__(self, vocabulary: Vocabulary, most_wishes: int) -> None:
        self._vocabulary = vocabulary
        self._rows: dict[bytes, int] = {}
        self._columns: dict[bytes, int] = {}
        self._table = np.full((_MOST_STATES, most_wishes), _UNKNOWN, np.int32)

    def get_verdicts(self, states: State, wishes: Ints) -> Ints:
        """For each state, each wish's verdict. The states are all different, and so are the wishes."""
        rows, columns = (
            _assign_slots(self._rows, states, self._table),
            _assign_slots(self._columns, wishes, self._table.T),
        )
        found: Any = self._table.take(rows, 0).take(columns, 1)
        # New states lack most wishes, and new wishes lack most states: two small searches, not one large one.
        for share in (0.5, 0.0):
            missing = found == _UNKNOWN
            if (lacking := np.flatnonzero(missing.sum(axis=1) > share * len(wishes))).size:
                lacked = np.flatnonzero(missing[lacking].any(axis=0))
                searched = self._vocabulary.compute_verdicts(states[lacking], wishes[lacked])
                found[np.ix_(lacking, lacked)] = self._table[np.ix_(rows[lacking], columns[lacked])] = searched
        return np.asarray(found)

    def precompute_verdicts(self, states: State, wishes: Ints) -> bool:
        """Search one of these states that `get_verdicts` would have to. Returns whether there was one."""
        rows, columns = (
            _assign_slots(self._rows, states, self._table),
            _assign_slots(self._columns, wishes, self._table.T),
        )
        lacking = np.flatnonzero(self._table[rows, columns[0]] == _UNKNOWN)[:1]
        if lacking.size:
            self._table[rows[lacking], columns] = self._vocabulary.compute_verdicts(states[lacking], wishes)[0]
        return bool(lacking.size)


def _assign_slots(places: dict[bytes, int], wanted: np.ndarray, table: np.ndarray) -> Ints:
    """Each one's row of `table`. When that is full, a newcomer takes the row of the oldest that is not wanted."""
    keys = np.ascontiguousarray(wanted).view(f"V{wanted[0].nbytes}").ravel().tolist()
    if new := [key for key in keys if key not in places]:
        needed = set(keys)
        spare = (key for key in list(places) if key not in needed)
        for key in new:
            places[key] = len(places) if len(places) < len(table) else places.pop(next(spare))
        table[[places[key] for key in new]] = _UNKNOWN
    return np.array([places[key] for key in keys])
