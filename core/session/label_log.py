"""The log of people's labels, of their answers to hypotheses, and of what the screen showed at each label."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from core.jit import has
from core.session.records import Entries, RecordLog, make_policy_fields
from core.utils.saved_keys import SavedAs

LABEL_KINDS = ("step", "late", "veto", "shown", "review", "share")
"""How a label was given. Saves store the index, and exports the name.

A delayed press has a `late` entry for the transition with the most credit, and a `share` entry for each other one.
"""
DEMONSTRATION, REVIEW, SHARE = LABEL_KINDS.index("shown"), LABEL_KINDS.index("review"), LABEL_KINDS.index("share")
_SCREEN_CONTEXTS_KEY = "sights"


def make_label_dtype(action_count: int) -> np.dtype[np.void]:
    """Return the dtype of a label entry in a game with `action_count` actions. It is part of the save format."""
    return np.dtype(
        [
            ("time", "<f8"),  # Unix time.
            ("delay", "<f4"),  # The reaction time in seconds, or NaN.
            ("credit", "<f4"),
            ("step", "<i8"),
            ("episode", "<i8"),
            ("row", "<i4"),
            ("teacher", "<i2"),
            ("action", "i1"),
            ("sign", "i1"),
            ("kind", "i1"),  # An index into `LABEL_KINDS`.
            *make_policy_fields(action_count),  # The policies just before the press.
            ("tick", "<i8"),  # When the label takes effect; see `core.session.transition_log`.
            ("press", "<i8"),  # The press number, which orders the labels within a tick.
            ("sight", "<i4"),  # An index into `list_screen_contexts`.
        ]
    )


class AnswerEntry(NamedTuple):
    """A logged answer to a hypothesis. Answers and labels are applied together, in order of `tick` and `press`."""

    tick: int
    press: int
    hypothesis: str
    sign: int


def sort_by_application_order(entries: Entries) -> Entries:
    """Return a copy of the label `entries` in the order that the agent applies them: by tick, then press number."""
    return entries[np.lexsort((entries["press"], entries["tick"]))]


class LabelLog(RecordLog):
    """Label `entries`, with the dtype of `make_label_dtype`, and `answers`."""

    def __init__(self, entries: Entries, answers: tuple[AnswerEntry, ...] = ()) -> None:
        super().__init__(entries)
        self.answers = answers

    @property
    def next_press_number(self) -> int:
        """One more than the largest press number of any label or answer."""
        return 1 + int(self.entries["press"].max(initial=self.answers[-1].press if self.answers else 0))

    def get_least_vetoed_actions(self, step: int, row: int, legal_actions: int) -> int:
        """Return the bit mask of the `legal_actions` with the fewest wrong labels at `step` in the state of `row`.

        A right label resets its action's count. `step` alone does not identify a state, since `Session.move_to_state`
        can change the state between steps.
        """
        entries = self.entries
        veto_counts = {action: 0 for action in range(legal_actions.bit_length()) if has(legal_actions, action)}
        # A merged agent's labels come from other sessions, and have tick -1.
        is_match = (entries["step"] == step) & (entries["row"] == row) & (entries["tick"] >= 0)
        for action, sign in entries[is_match][["action", "sign"]].tolist():
            veto_counts[action] = veto_counts[action] + 1 if sign < 0 else 0
        return sum(1 << action for action, count in veto_counts.items() if count == min(veto_counts.values()))

    def pop_labels(self, step: int, row: int, action: int, teacher: int) -> Entries:
        """Remove the labels of `teacher` on `action` in `row` at `step`, and return them in application order."""
        entries = self.entries
        is_match = (entries["step"] == step) & (entries["row"] == row)
        is_match &= (entries["action"] == action) & (entries["teacher"] == teacher)
        self.filter_entries(~is_match)
        return sort_by_application_order(entries[is_match])


class ScreenContext(NamedTuple):
    """What the screen showed when a label was given. Saves store it as a list, so the field order is fixed."""

    pace: Annotated[str | None, SavedAs("pace")] = None
    speed: Annotated[float | None, SavedAs("speed")] = None
    """Steps per second, at a pace where the agent steps automatically."""
    panels: Annotated[str | None, SavedAs("panels")] = None
    """The names of the visible panels, separated by spaces."""
    hypothesis: Annotated[str | None, SavedAs("guess")] = None
    condition: Annotated[str | None, SavedAs("condition")] = None
    """The participant's condition in a study."""


def list_screen_contexts(metadata: dict[str, Any]) -> list[ScreenContext]:
    """Return the contexts in a session's `metadata`, by index. Index 0 is empty, for labels given outside the app."""
    return [ScreenContext(), *(ScreenContext(*fields) for fields in metadata.get(_SCREEN_CONTEXTS_KEY, ()))]


def add_screen_context(metadata: dict[str, Any], context: ScreenContext) -> tuple[dict[str, Any], int]:
    """Return `metadata`, or a copy with `context` added if it is new, and the index of `context`."""
    if context in (contexts := list_screen_contexts(metadata)):
        return metadata, contexts.index(context)
    return metadata | {_SCREEN_CONTEXTS_KEY: [*metadata.get(_SCREEN_CONTEXTS_KEY, ()), list(context)]}, len(contexts)
