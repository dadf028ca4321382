"""A session's tree of checkpoints, flattened for selection, with a preview of the agent at each."""

import time
from collections import defaultdict
from functools import lru_cache

from core.interactive.view_builders import build_board_view, build_curve_view, build_policy_view
from core.interactive.views import TimelineView
from core.session.session import Session
from core.session.snapshot import SessionHistory
from core.session.types import Checkpoint

PRESENT_ID = 0
"""The id of the pseudo-checkpoint for the session's current state. Real checkpoints are numbered from 1."""
_NO_PARENT = 0


def flatten_checkpoint_tree(checkpoints: list[Checkpoint]) -> list[tuple[int, Checkpoint]]:
    """Return `checkpoints` in depth-first order, each with its indent.

    A checkpoint's latest child has the same indent, and its earlier children have one more.
    """
    children = defaultdict[int, list[Checkpoint]](list)
    for checkpoint in checkpoints:
        children[checkpoint.parent].append(checkpoint)

    def list_child_rows(parent_id: int, indent: int) -> list[tuple[int, Checkpoint]]:
        return [(indent + (index > 0), child) for index, child in enumerate(reversed(children[parent_id]))]

    rows = []
    stack = list_child_rows(_NO_PARENT, 0)
    while stack:
        indent, checkpoint = stack.pop()
        rows.append((indent, checkpoint))
        if checkpoint.id != PRESENT_ID:
            stack += list_child_rows(checkpoint.id, indent)
    return rows


class Timeline:
    """Lists and previews the checkpoints of `session`. `optimal_return` is drawn on each learning curve."""

    def __init__(self, session: Session, optimal_return: float | None) -> None:
        self._session, self._optimal_return = session, optimal_return
        self._get_preview = lru_cache(maxsize=16)(self._build_preview)

    def list_rows(self) -> list[tuple[int, Checkpoint]]:
        """As `flatten_checkpoint_tree`, including the current state as a checkpoint with `PRESENT_ID`."""
        return flatten_checkpoint_tree([*self._session.points, self._make_present_checkpoint()])

    def build_view(self, checkpoint_id: int) -> TimelineView:
        """Return the agent at `checkpoint_id`. An ancestor of the current state gets the current, longer curve."""
        preview = self._get_preview(checkpoint_id)
        ancestors = self._get_lineage(self._session.undo_history.parent_id)
        if checkpoint_id == PRESENT_ID or any(ancestor.id == checkpoint_id for ancestor in ancestors):
            lineage = (*ancestors, self._make_present_checkpoint())
            return preview._replace(curve=self._get_preview(PRESENT_ID).curve, lineage=lineage)
        return preview._replace(lineage=self._get_lineage(checkpoint_id))

    def _make_present_checkpoint(self) -> Checkpoint:
        counters = self._session.counters()
        parent_id = self._session.undo_history.parent_id
        label_count = sum(counters.labels.values())
        return Checkpoint(PRESENT_ID, parent_id, "now", "", time.time(), counters.episodes, label_count)

    def _get_lineage(self, checkpoint_id: int) -> tuple[Checkpoint, ...]:
        """Return the path from the root to `checkpoint_id`, inclusive."""
        checkpoints, lineage = self._session.points, []
        while checkpoint_id != _NO_PARENT:
            lineage.append(checkpoints[checkpoint_id - 1])
            checkpoint_id = lineage[-1].parent
        return tuple(reversed(lineage))

    def _build_preview(self, checkpoint_id: int) -> TimelineView:
        if checkpoint_id == PRESENT_ID:
            snapshot = self._session.snapshot()
        else:
            _, lazy_snapshot = self._session.undo_history.checkpoints[checkpoint_id - 1]
            snapshot = lazy_snapshot.get_snapshot()
        session = Session.from_snapshot(snapshot._replace(undo_history=SessionHistory()))
        transition = session.move or session.propose()
        return TimelineView(
            checkpoint_id=checkpoint_id,
            agent=session.agent.name,
            board=build_board_view(session.game, transition),
            policies=build_policy_view(session, transition),
            hypotheses=tuple(session.guesses()),
            counters=session.counters(),
            curve=build_curve_view(session, self._optimal_return),
        )
