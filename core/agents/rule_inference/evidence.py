"""The labels that wishes are weighed by, as wish-advise keeps them."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from core.jit import Floats, Ints, State, kernel
from core.jit.situation import PERSON_ID, TRANSIENT_ROW_COUNT
from core.jit.vectorize import vectorize_range
from core.utils.saved_keys import SavedAs

CAPACITY, _SPARE = 160, 32
"""The most labels that are kept, and how much of that is left free for a burst of them."""
ROW, ACTION, SIGN, TEACHER, CLAUSE = range(5)
CREDIT, EXPECTED = range(2)
ANSWER = -1
"""In place of an action: the label is about the guess whose key is under CLAUSE."""
_KEPT, _NEWS = range(2)
_MOST_LOG_ODDS = 30.0


class Evidence(NamedTuple):
    """Oldest first. Methods are kernels unless they say otherwise."""

    states: Annotated[State, SavedAs("states")]
    codes: Annotated[Ints, SavedAs("codes")]
    amounts: Annotated[Floats, SavedAs("amounts")]
    """Each label's credit, and the chance that features had given to its saying right."""
    counts: Annotated[Ints, SavedAs("counts")]
    """How many labels there are, and 1 if wishes have yet to be weighed by them."""

    @classmethod
    def create_empty(cls, state_size: int) -> Evidence:
        states, codes = np.zeros((CAPACITY, state_size), np.int32), np.zeros((CAPACITY, 5), np.int64)
        return cls(states, codes, np.zeros((CAPACITY, 2)), np.zeros(2, np.int64))

    def count_labels(self) -> int:
        return int(self.counts[_KEPT])

    def has_pending_labels(self) -> bool:
        return bool(self.counts[_NEWS])

    def mark_processed(self) -> None:
        self.counts[_NEWS] = 0

    def add_label(
        self, state: State, row: int, action: int, sign: int, teacher: int, credit: float, expected: float
    ) -> None:
        if self.count_labels() == CAPACITY:
            self.remove_label(0)
        last, codes = self.count_labels(), self.codes[self.count_labels()]
        for k in vectorize_range(len(state)):
            self.states[last, k] = state[k]
        codes[ROW], codes[ACTION], codes[SIGN], codes[TEACHER], codes[CLAUSE] = row, action, sign, teacher, 0
        self.amounts[last, CREDIT], self.amounts[last, EXPECTED] = credit, expected
        self.counts[_KEPT], self.counts[_NEWS] = last + 1, 1

    def withdraw_label(self, row: int, action: int, sign: int, teacher: int) -> None:
        """The latest such label, if it is still here."""
        for k in range(self.count_labels() - 1, -1, -1):
            codes = self.codes[k]
            if codes[ROW] == row and codes[ACTION] == action and codes[SIGN] == sign and codes[TEACHER] == teacher:
                self.remove_label(k)
                return

    def remove_label(self, label: int) -> None:
        _delete_row(self.states, label, self.count_labels())
        _delete_row(self.codes, label, self.count_labels())
        _delete_row(self.amounts, label, self.count_labels())
        self.counts[_KEPT], self.counts[_NEWS] = self.count_labels() - 1, 1

    def add_answer(self, state: State, key: int, sign: int, sureness: float) -> None:
        self.add_label(state, 0, ANSWER, sign, PERSON_ID, sureness, 0.5)
        self.codes[self.count_labels() - 1, CLAUSE] = key

    def get_answers(self) -> list[tuple[int, int, float]]:
        """Not a kernel. The key, sign and sureness of each answer about a guess."""
        found = np.flatnonzero(self.codes[: self.count_labels(), ACTION] == ANSWER)
        return [(int(self.codes[k, CLAUSE]), int(self.codes[k, SIGN]), float(self.amounts[k, CREDIT])) for k in found]

    def add_log_odds(self, consistencies: Floats, standing: Floats, out: Floats) -> None:
        """Not a kernel. Advise's Δ·log(C/(1 - C)) for each state and action, from the labels that stand."""
        rows, actions, signs, teachers, _ = self.codes[: self.count_labels()].T
        weights = np.log(consistencies / (1 - consistencies))[teachers]
        placed = rows >= TRANSIENT_ROW_COUNT
        pairs = rows[placed], actions[placed]
        np.add.at(out, pairs, (signs * self.amounts[: self.count_labels(), CREDIT] * standing * weights)[placed])
        out[pairs] = out[pairs].clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)

    def evict_labels(self, dull_first: Ints) -> None:
        """Not a kernel."""
        for label in sorted(dull_first[: max(self.count_labels() - (CAPACITY - _SPARE), 0)].tolist(), reverse=True):
            self.remove_label(label)

    def is_valid(self, rows: int, actions: int, teachers: int) -> bool:
        """Not a kernel."""
        codes, amounts = self.codes[: self.count_labels(), :CLAUSE], self.amounts[: self.count_labels()]
        within = (codes >= [0, ANSWER, -1, 0]) & (codes < [rows, actions, 2, teachers])
        placed = (codes[:, ACTION] != ANSWER) | (codes[:, ROW] == 0)
        shares = (amounts > 0) & (amounts <= 1)
        return 0 <= self.count_labels() <= CAPACITY and bool(within.all() and placed.all() and shares.all())


@kernel
def _delete_row(table: Any, row: int, rows: int) -> None:
    numbers, width = table.reshape(-1), table.shape[1]
    earlier, later = numbers[row * width :], numbers[(row + 1) * width :]
    for k in vectorize_range((rows - row - 1) * width):
        earlier[k] = later[k]
    table[rows - 1] = 0
