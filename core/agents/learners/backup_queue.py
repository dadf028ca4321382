"""A FIFO queue of the states whose values are stale, for the learners that plan."""

from typing import Annotated, NamedTuple, Self

import numpy as np

from core.agents.learners.counted_model import ACTION, NEXT_IN, NO_LINK, SOURCE, CountedModel
from core.jit import Ints
from core.jit.situation import TRANSIENT_ROW_COUNT
from core.utils.saved_keys import SavedAs

NOT_QUEUED, END_OF_QUEUE = 0, -1
_HEAD, _TAIL = range(2)


class BackupQueue(NamedTuple):
    """A singly linked list of rows, without duplicates. Transient rows are never queued."""

    next_rows: Annotated[Ints, SavedAs("after")]
    """Shape (rows,): the next row in the queue, or `END_OF_QUEUE`, or `NOT_QUEUED`."""
    ends: Annotated[Ints, SavedAs("ends")]
    """The rows at `_HEAD` and `_TAIL`. The head is not positive while the queue is empty."""

    @classmethod
    def create_empty(cls, row_count: int) -> Self:
        """Not a kernel. Return an empty queue for a table of `row_count` rows."""
        return cls(np.zeros(row_count, np.int64), np.zeros(2, np.int64))

    def reset_row(self, row: int) -> None:
        """Initialise `row`, which is new, as not queued."""
        self.next_rows[row] = NOT_QUEUED

    def is_empty(self) -> bool:
        """Return whether no row is queued."""
        return bool(self.ends[_HEAD] <= NOT_QUEUED)

    def push_row(self, row: int) -> None:
        """Append `row`, unless it is already queued."""
        if self.next_rows[row] == NOT_QUEUED:
            if self.is_empty():
                self.ends[_HEAD] = row
            else:
                self.next_rows[self.ends[_TAIL]] = row
            self.next_rows[row] = END_OF_QUEUE
            self.ends[_TAIL] = row

    def push_predecessors(self, model: CountedModel, row: int, min_sample_count: int) -> None:
        """Append each other state with an action that has led to `row` and has at least `min_sample_count` samples."""
        link = model.first_in[row]
        while link > NO_LINK:
            source_row = model.links[link, SOURCE]
            if (
                self.next_rows[source_row] == NOT_QUEUED
                and model.sample_counts[source_row, model.links[link, ACTION]] >= min_sample_count
            ):
                self.push_row(source_row)
            link = model.links[link, NEXT_IN]

    def pop_row(self) -> int:
        """Remove and return the oldest row. The queue must not be empty."""
        row = self.ends[_HEAD]
        self.ends[_HEAD] = self.next_rows[row]
        self.next_rows[row] = NOT_QUEUED
        return int(row)

    def is_valid(self, row_count: int) -> bool:
        """Not a kernel. Return whether one list runs from head to tail through every queued row below `row_count`."""
        next_rows = self.next_rows[:row_count].tolist()
        if self.is_empty():
            return not any(next_rows)
        row, tail_row = self.ends.tolist()
        queued_count = row_count - next_rows.count(NOT_QUEUED)
        for _ in range(queued_count - 1):
            if not TRANSIENT_ROW_COUNT <= row < row_count:
                return False
            row = next_rows[row]
        return bool(TRANSIENT_ROW_COUNT <= row == tail_row < row_count and next_rows[row] == END_OF_QUEUE)
