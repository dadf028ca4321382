"""Merges several people's labels into one new agent."""

from collections.abc import Mapping, Sequence

import numpy as np

from core.agents.spec import AgentSpec
from core.session.label_log import DEMONSTRATION, SHARE, LabelLog, add_screen_context, list_screen_contexts
from core.session.records import Entries
from core.session.session import Session
from core.session.snapshot import SessionHistory
from core.storage.label_sources import (
    RESERVED_TEACHER_NAMES,
    LabelSelection,
    assign_labels,
    collect_answers,
    find_sources,
)
from core.training.labels import apply_label_batch
from core.utils.errors import TrainerError


def merge(
    sessions: Mapping[str, Session | Sequence[Session]], agent: str | AgentSpec = "apprentice", seed: int = 0
) -> Session:
    """Return a new session that has every person's labels and answers, and no experience.

    The oracle's labels are not logged, so they are not merged. A label that several sessions inherited from a common
    ancestor counts once.

    Args:
        sessions: Each person's session or sessions, all on one board, by name. Each name becomes a teacher.
        agent: The new session's agent.
        seed: The new session's seed.
    """
    sessions_by_name = {name: [value] if isinstance(value, Session) else value for name, value in sessions.items()}
    if not sessions_by_name or not all(sessions_by_name.values()):
        raise TrainerError("sessions must name one or more people, each with at least one session")
    sources = find_sources(sessions_by_name)
    selections_by_name = assign_labels(sources)
    game = sources[0].sessions[0].game
    merged = Session(game, agent, seed=seed, teachers=(*RESERVED_TEACHER_NAMES, *selections_by_name))
    teacher_logs = [
        np.concatenate([_import_labels(merged, teacher, selection) for selection in selections])
        for teacher, selections in enumerate(selections_by_name.values(), len(RESERVED_TEACHER_NAMES))
    ]
    # Teachers are interleaved, so that the last one's labels are not inferred to be a change of rule.
    order = np.argsort(np.concatenate([np.linspace(0, 1, len(log)) for log in teacher_logs]), kind="stable")
    entries = np.concatenate(teacher_logs)
    entries["tick"] = -1
    entries["press"][order] = np.arange(1, len(order) + 1)
    merged.label_log = LabelLog(entries)
    merged.undo_history = SessionHistory(has_new_presses=True)
    _apply_labels(merged, entries[order])
    for answer in collect_answers(sources):
        merged.runner.apply_answer(*answer)
    return merged


def replace_session(session: Session, successor: Session, reason: str) -> None:
    """Prepare `successor` to replace `session` in a save, with a checkpoint, made for `reason`, that restores it."""
    session.add_checkpoint(reason)
    history = session.undo_history
    successor.undo_history = SessionHistory(history.checkpoints, history.parent_id, has_new_presses=True)


def _apply_labels(merged: Session, entries: Entries) -> None:
    columns = [*(entries[name] for name in ("row", "action", "sign", "teacher")), entries["kind"] == DEMONSTRATION]
    apply_label_batch(merged.runner, np.stack(columns, axis=1).astype(np.int64), entries["credit"].astype(float))


def _import_labels(merged: Session, teacher: int, selection: LabelSelection) -> Entries:
    """Return the selected labels with the rows, screen contexts and `teacher` of `merged`, and add to its totals."""
    session, source_teacher, labels, is_selected = selection
    entries, duplicates = labels[is_selected], labels[~is_selected]
    entries["teacher"] = teacher

    source_rows, row_indices = np.unique(entries["row"], return_inverse=True)
    merged_rows = [merged.runner.register_state(state) for state in session.runner.get_states()[source_rows]]
    entries["row"] = np.array(merged_rows)[row_indices]

    context_indices = []
    for screen_context in list_screen_contexts(session.metadata):
        merged.metadata, index = add_screen_context(merged.metadata, screen_context)
        context_indices.append(index)
    entries["sight"] = np.array(context_indices)[entries["sight"]]

    totals = session.runner.loop_state.get_teacher_totals()[source_teacher]
    duplicate_signs = duplicates["sign"][duplicates["kind"] != SHARE]
    imported_totals = totals._replace(
        right_count=totals.right_count - int(np.count_nonzero(duplicate_signs > 0)),
        wrong_count=totals.wrong_count - int(np.count_nonzero(duplicate_signs < 0)),
        # Observed steps are not attributed to labels, so they are prorated, which preserves the measured L.
        observed_step_count=round(totals.observed_step_count * is_selected.mean()),
    )
    merged.runner.loop_state.add_teacher_totals(teacher, imported_totals)
    return entries
