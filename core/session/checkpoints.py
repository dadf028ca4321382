"""Operations on a session's tree of checkpoints. As in vim's undo tree, restoring one discards nothing."""

from itertools import chain
from typing import Any

from core.session.snapshot import LazySnapshot, SessionHistory
from core.session.types import Checkpoint
from core.utils.errors import TrainerError
from core.utils.text import escape_unprintable

MAX_NAME_LENGTH = 60
MARKED, BEFORE_GOING_BACK = "marked", "before going back"
"""Values of `Checkpoint.reason`."""
_EXAM_KEYS = ("exams", "best", "last_exam")
"""These metadata keys belong to a mission attempt as a whole. Every other key belongs to a checkpoint."""


def append_checkpoint(history: SessionHistory, checkpoint: Checkpoint, snapshot: LazySnapshot) -> SessionHistory:
    """Return `history` with `checkpoint`, which gets the next id, and its `snapshot`. `parent_id` is unchanged."""
    checkpoint = checkpoint._replace(id=len(history.checkpoints) + 1)
    return history._replace(checkpoints=(*history.checkpoints, (checkpoint, snapshot)))


def find_ancestor_id(history: SessionHistory, max_step_count: int) -> int:
    """Return the id of the current state's newest ancestor in `history` with at most `max_step_count` steps, or 0."""
    ancestor_id = history.parent_id
    while ancestor_id:
        checkpoint, snapshot = history.checkpoints[ancestor_id - 1]
        if snapshot.step_count <= max_step_count:
            break
        ancestor_id = checkpoint.parent
    return ancestor_id


def find_checkpoint(checkpoints: tuple[Checkpoint, ...], id_or_name: int | str) -> Checkpoint:
    """Return the one of `checkpoints` whose id is `id_or_name`, or else the latest with that name in any letter case.

    Raises:
        TrainerError: If there is none.
    """
    text = str(id_or_name).strip()
    matches = [checkpoint for checkpoint in checkpoints if str(checkpoint.id) == text]
    if text and not matches:
        matches = [checkpoint for checkpoint in checkpoints if checkpoint.name.casefold() == text.casefold()]
    if not matches:
        hint = f"its points are numbered 1 to {len(checkpoints)}" if checkpoints else "it has none yet"
        raise TrainerError(f"there is no point '{escape_unprintable(text[:MAX_NAME_LENGTH])}'; {hint}")
    return matches[-1]


def find_exam_metadata(history: SessionHistory, current_metadata: dict[str, Any], mission: object) -> dict[str, Any]:
    """Return the latest exam metadata of the attempt at `mission`, from `current_metadata` or else from `history`.

    A save has at most one attempt. If a merge has replaced it, its last state is its checkpoint with the highest id.
    """
    checkpoint_metadata = (snapshot.get_snapshot().metadata for _, snapshot in reversed(history.checkpoints))
    candidates = chain([current_metadata], checkpoint_metadata)
    metadata = next(candidate for candidate in candidates if candidate.get("mission") == mission)
    return {key: metadata[key] for key in _EXAM_KEYS if key in metadata}
