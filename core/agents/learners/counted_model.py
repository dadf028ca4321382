"""A maximum-likelihood model of a game's transitions and rewards, from counts, for the learners that plan."""

from typing import Annotated, NamedTuple, Self

import numpy as np

from core.agents.base import Task
from core.jit import Floats, Ints
from core.jit.situation import TRANSIENT_ROW_COUNT
from core.utils.saved_keys import SavedAs

NO_LINK = 0
"""Ends a list. Loops test `link > NO_LINK`, which lets the compiler omit its check for a negative index."""
SUCCESSOR, TRANSITION_COUNT, NEXT_OUT, SOURCE, ACTION, NEXT_IN = range(6)
"""The columns of `links`: s′, the count of (s, a, s′), the next link out of (s, a), s, a, and the next link into s′."""
_INITIAL_LINK_CAPACITY = 4096


class CountedModel(NamedTuple):
    """Each observed non-terminal transition (s, a, s′) has one link, allocated from a growable pool.

    A link is on two linked lists: the outgoing list of (s, a), oldest first, and, unless s′ = s, the incoming list of
    s′, newest first.
    """

    sample_counts: Annotated[Ints, SavedAs("samples")]
    reward_sums: Annotated[Floats, SavedAs("earned")]
    """Both of shape (rows, actions), including terminal transitions."""
    first_out: Annotated[Ints, SavedAs("first_out")]
    """Shape (rows, actions): the head of each outgoing list."""
    first_in: Annotated[Ints, SavedAs("first_in")]
    """Shape (rows,): the head of each incoming list."""
    links: Annotated[Ints, SavedAs("links")]
    """The pool, of shape (capacity, 6). The entry at `NO_LINK` is unused."""
    last_link: Annotated[Ints, SavedAs("newest")]
    """One element: the index of the most recently allocated link."""

    @classmethod
    def create_empty(cls, task: Task) -> Self:
        """Not a kernel. Return a model with no samples, sized for `task`."""
        pair_shape = task.rows, task.actions
        return cls(
            sample_counts=np.zeros(pair_shape, np.int64),
            reward_sums=np.zeros(pair_shape),
            first_out=np.zeros(pair_shape, np.int64),
            first_in=np.zeros(task.rows, np.int64),
            links=np.zeros((_INITIAL_LINK_CAPACITY, NEXT_IN + 1), np.int64),
            last_link=np.zeros(1, np.int64),
        )

    def reset_row(self, row: int) -> None:
        """Initialise `row`, which is new, with no samples or links."""
        self.first_in[row] = NO_LINK
        for action in range(self.sample_counts.shape[1]):
            self.sample_counts[row, action] = 0
            self.reward_sums[row, action] = 0.0
            self.first_out[row, action] = NO_LINK

    def get_unknown_actions(self, row: int, min_sample_count: int) -> int:
        """Not a kernel. Return the mask of the actions in `row` with fewer than `min_sample_count` samples."""
        return sum(1 << action for action, count in enumerate(self.sample_counts[row]) if count < min_sample_count)

    def count_used_links(self) -> int:
        """Return the used length of `links`, including the entry at `NO_LINK`."""
        return int(self.last_link[0]) + 1

    def needs_capacity(self) -> bool:
        """Return whether `links` is full."""
        return self.count_used_links() >= len(self.links)

    def record_transition(
        self, row: int, action: int, reward: float, next_row: int, terminal: bool, bootstrap_value: float
    ) -> None:
        """Count one sample. A transient `next_row` gets no link: `bootstrap_value`, γ·V(s′), is added to `reward`."""
        if not terminal and next_row < TRANSIENT_ROW_COUNT:
            reward += bootstrap_value
        elif not terminal:
            self.links[self.find_or_add_link(row, action, next_row), TRANSITION_COUNT] += 1
        self.sample_counts[row, action] += 1
        self.reward_sums[row, action] += reward

    def find_or_add_link(self, row: int, action: int, next_row: int) -> int:
        """Return the index of the link (`row`, `action`, `next_row`), allocating it if it does not exist."""
        previous_link = NO_LINK
        link = self.first_out[row, action]
        while link > NO_LINK and self.links[link, SUCCESSOR] != next_row:
            previous_link = link
            link = self.links[link, NEXT_OUT]
        if link == NO_LINK:
            self.last_link[0] = link = self.count_used_links()
            self.links[link, SOURCE] = row
            self.links[link, ACTION] = action
            self.links[link, SUCCESSOR] = next_row
            if previous_link == NO_LINK:
                self.first_out[row, action] = link
            else:
                self.links[previous_link, NEXT_OUT] = link
            if next_row != row:
                self.links[link, NEXT_IN] = self.first_in[next_row]
                self.first_in[next_row] = link
        return int(link)

    def compute_q_terms(self, row: int, action: int, state_values: Floats, discount: float) -> tuple[float, float]:
        """Evaluate Q(s,a) = R̂(s,a) + γ·Σ_s′ T̂(s,a,s′)·V(s′) for a sampled pair, with `state_values` as V.

        Returns:
            (q_offset, self_loop_weight), where Q(s,a) = q_offset + self_loop_weight·V(s). With the self-loop term
            separate, a planner can solve for V(s) directly instead of iterating.
        """
        offset_sum = self.reward_sums[row, action]
        self_loop_sum = 0.0
        link = self.first_out[row, action]
        while link > NO_LINK:
            weight = discount * self.links[link, TRANSITION_COUNT]
            next_row = self.links[link, SUCCESSOR]
            if next_row == row:
                self_loop_sum += weight
            else:
                offset_sum += weight * state_values[next_row]
            link = self.links[link, NEXT_OUT]
        return offset_sum / self.sample_counts[row, action], self_loop_sum / self.sample_counts[row, action]

    def is_valid(self, row_count: int) -> bool:
        """Not a kernel. Return whether every index is in range for `row_count` rows, and every list is acyclic.

        Link indices must increase along an outgoing list and decrease along an incoming one, which excludes cycles.
        """
        used_count = self.count_used_links()
        if not 0 < used_count < len(self.links) or self.links[used_count:].any():
            return False
        links, link_indices = self.links[1:used_count], np.arange(1, used_count)
        has_next_out = links[:, NEXT_OUT] != NO_LINK
        return bool(
            _are_in_range(self.first_out[:row_count], 0, used_count)
            and _are_in_range(self.first_in[:row_count], 0, used_count)
            and _are_in_range(links[:, SUCCESSOR], TRANSIENT_ROW_COUNT, row_count)
            and _are_in_range(links[:, SOURCE], TRANSIENT_ROW_COUNT, row_count)
            and _are_in_range(links[:, ACTION], 0, self.sample_counts.shape[1])
            and _are_in_range(links[:, NEXT_IN], 0, link_indices)
            and _are_in_range(links[has_next_out, NEXT_OUT], link_indices[has_next_out] + 1, used_count)
            and (links[:, TRANSITION_COUNT] > 0).all()
            and (self.sample_counts[:row_count] >= 0).all()
        )


def _are_in_range(values: Ints, start: int | Ints, stop: int | Ints) -> bool:
    return bool(((values >= start) & (values < stop)).all())
