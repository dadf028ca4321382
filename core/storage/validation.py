"""Validates data read from a save. Compiled kernels have no bounds checks, so every stored index is checked here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.domains.game import EPISODE_STATUS_NAMES, Game
from core.jit import State, has
from core.jit.situation import TRANSIENT_ROW_COUNT
from core.session.label_log import LABEL_KINDS, list_screen_contexts
from core.session.session import Session
from core.session.snapshot import Snapshot
from core.teachers.base import TEACHER_ROLES
from core.training.loop_state import NONE, LoopState, Step
from core.utils.errors import TrainerError
from core.utils.text import escape_unprintable

MAX_TIMESTAMP = 10**11
"""The exclusive bound on a stored Unix time, in seconds. It is within the range of `datetime`."""
_MAX_MESSAGE_LENGTH = 200


def make_invalid_save_error(message: str) -> TrainerError:
    """Return the error for a damaged save. `message` may quote the file, so it is truncated and escaped."""
    return TrainerError(f"invalid save: {escape_unprintable(message[:_MAX_MESSAGE_LENGTH])}")


def require_valid(condition: object, message: str) -> None:
    """Raise an invalid-save TrainerError with `message` unless `condition` is true."""
    if not condition:
        raise make_invalid_save_error(message)


def require_in_interval(name: str, value: float, low: float, high: float) -> None:
    """Raise an invalid-save TrainerError that names `name` unless `low <= value < high`. NaN fails."""
    if not low <= value < high:
        raise make_invalid_save_error(f"{name}={value!s:.40} must be in [{low}, {high})")


def require_valid_states(name: str, states: State, game: Game) -> None:
    """Raise an invalid-save TrainerError that names `name` unless each row of `states` is a state of `game`."""
    require_valid(game.are_valid_states(states), f"{name} has a row that is not a state of game={game.name}")


def require_legal_action(name: str, action: int, state: State, game: Game) -> None:
    """Raise an invalid-save TrainerError that names `name` unless `action` is legal in `state` of `game`."""
    if not has(game.dynamics.get_legal_actions(state), action):
        raise make_invalid_save_error(f"{name}={action} is not legal in state={state.tolist()}")


@contextmanager
def translate_decode_errors() -> Iterator[None]:
    """Convert any exception to an invalid-save TrainerError: zipfile, zlib, json and numpy raise many types."""
    try:
        yield
    except TrainerError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:80]
        raise make_invalid_save_error(f"the file is damaged or truncated ({cause})") from None


def restore_validated_snapshot(session: Session, snapshot: Snapshot, omits_logs: bool) -> None:
    """Restore a snapshot that was read from a file, or raise TrainerError if it is invalid.

    Args:
        session: A new session with the snapshot's game, agent and metadata.
        snapshot: Its arrays' shapes and dtypes have already been checked.
        omits_logs: Whether it is a `Snapshot.without_logs`, whose curve is empty whatever its totals.
    """
    row_count = len(snapshot.states)
    require_valid(
        row_count >= TRANSIENT_ROW_COUNT, f"states has {row_count} rows, and needs at least {TRANSIENT_ROW_COUNT}"
    )
    require_valid_states("states", snapshot.states, session.game)
    for name, array in snapshot.arrays.items():
        max_value = array.max(initial=0)  # NaN if any element is NaN.
        require_valid(max_value < np.inf, f"{name} contains {max_value}")
    _validate_step(LoopState.from_saved_arrays(snapshot.arrays).get_step(), snapshot)
    _validate_logs(snapshot)
    session.restore_snapshot(snapshot)
    learner, feedback = session.runner.learner, session.runner.feedback
    if (stored_states := feedback.get_stored_states()) is not None:
        require_valid_states("feedback", stored_states, session.game)
    require_valid(learner.is_valid(row_count), f"the learner.* arrays are inconsistent for row_count={row_count}")
    require_valid(feedback.is_valid(row_count), f"the feedback.* arrays are inconsistent for row_count={row_count}")
    require_valid(
        omits_logs or session.curve.is_valid(),
        f"curve is inconsistent with closed_episodes={snapshot.curve_totals[0]}",
    )


def _validate_step(step: Step, snapshot: Snapshot) -> None:
    """Raise TrainerError unless `step` refers only to the states of `snapshot` and to their legal actions."""
    row_count = len(snapshot.states)
    require_in_interval("row", step.row, NONE, row_count)
    require_in_interval("next_row", step.next_row, 0, row_count)
    require_in_interval("uniform_sample", step.uniform_sample, 0, 1)
    require_in_interval("episode_status", step.episode_status, 0, len(EPISODE_STATUS_NAMES))
    for name, action in ("action", step.action), ("intended_action", step.intended_action):
        require_in_interval(name, action, NONE, len(snapshot.game.actions))
        if action != NONE:
            require_valid(step.row != NONE, f"{name}={action} must be {NONE} when row={NONE}")
            require_legal_action(name, action, snapshot.states[step.row], snapshot.game)


def _validate_logs(snapshot: Snapshot) -> None:
    """Raise TrainerError unless the label log, transition log and curve of `snapshot` are within bounds."""
    screen_contexts = list_screen_contexts(snapshot.metadata)
    for screen_context in screen_contexts:
        for value in screen_context:
            require_valid(
                isinstance(value, str | float | None), f"notes.sights has {value!r}, which is not a str, float or null"
            )
    row_count, action_count = len(snapshot.states), len(snapshot.game.actions)
    status_count = len(EPISODE_STATUS_NAMES)
    label_bounds = {
        "row": row_count,
        "teacher": len(snapshot.teacher_names),
        "action": action_count,
        "kind": len(LABEL_KINDS),
        "sight": len(screen_contexts),
        "time": MAX_TIMESTAMP,
    }
    transition_bounds = {
        "row": row_count,
        "next_row": row_count,
        "action": action_count,
        "ending": status_count,
        "luck": 1,
    }
    _validate_columns("labels", snapshot.labels, label_bounds)
    _validate_columns("moves", snapshot.transitions, transition_bounds)
    _validate_columns("curve", snapshot.curve_points, {"ending": status_count, "teacher": len(TEACHER_ROLES)})
    steps = snapshot.transitions["step"]
    if not (is_increasing := np.diff(steps, prepend=0) > 0).all():
        index = is_increasing.argmin()
        raise make_invalid_save_error(f"moves[{index}].step={steps[index]} must be positive and increasing")


def _validate_columns(name: str, records: NDArray[Any], upper_bounds: dict[str, int]) -> None:
    """Raise TrainerError for the first value of `records` that is outside [0, `upper_bounds[column]`)."""
    for column, upper_bound in upper_bounds.items():
        values = records[column]
        if not (is_in_range := (values >= 0) & (values < upper_bound)).all():
            index = is_in_range.argmin()
            require_in_interval(f"{name}[{index}].{column}", values[index], 0, upper_bound)
