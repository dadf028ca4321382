"""Exports a session's labels and learning curve as tables, and computes per-teacher statistics. See docs/saves.md."""

import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from core.domains.game import EPISODE_STATUS_NAMES, Game
from core.jit.situation import ORACLE_ID
from core.mdp.solver import solve
from core.mdp.table_simulator import find_table_rows
from core.mdp.transition_table import try_tabulate_game
from core.session.label_log import LABEL_KINDS, SHARE, ScreenContext, list_screen_contexts
from core.session.session import Session
from core.teachers.base import TEACHER_ROLES
from core.teachers.replay import Recording
from core.utils.errors import TrainerError
from core.utils.saved_keys import list_saved_keys
from core.utils.text import iter_line_blocks

type Columns = dict[str, Sequence[Any]]
"""A table as equally long columns by name, which `pandas.DataFrame` accepts."""


class TeacherStatistics(NamedTuple):
    """One teacher's measured behaviour. Field names are keys of the commands' JSON output."""

    labels: int
    likelihood: float | None
    """L: labels per observed step, at most 1. None if the teacher observed no step."""
    consistency: float | None
    """C: the fraction of labels that agree with the exact solution, where any optimal action counts as right."""
    c_hat: float | None
    """Ĉ: the agent's estimate of `consistency`."""


def measure_teachers(session: Session) -> dict[str, TeacherStatistics]:
    """Return the statistics of each teacher of `session`, by teacher name."""
    entries = session.label_log.entries
    is_optimal = _compute_optimality(session)
    statistics = {}
    for teacher, totals in enumerate(session.runner.loop_state.get_teacher_totals()):
        label_count = totals.right_count + totals.wrong_count
        is_from_teacher = (entries["teacher"] == teacher) & (entries["kind"] != SHARE)
        consistency = None
        if teacher == ORACLE_ID and label_count:  # The oracle's labels are counted but not logged.
            consistency = 1.0 - totals.error_count / label_count
        elif is_optimal is not None and is_from_teacher.any():
            consistency = float((is_optimal == (entries["sign"] > 0))[is_from_teacher].mean())
        likelihood = min(label_count / totals.observed_step_count, 1.0) if totals.observed_step_count else None
        statistics[session.teacher_names[teacher]] = TeacherStatistics(
            label_count, likelihood, consistency, session.consistency(teacher)
        )
    return statistics


def label_table(session: Session) -> Columns:
    """Return the logged labels of `session`, one row each, with the columns that docs/saves.md lists."""
    entries = session.label_log.entries
    is_optimal = _compute_optimality(session)
    rows, row_indices = np.unique(entries["row"], return_inverse=True)
    state_texts = [" ".join(map(str, state)) for state in session.runner.get_states()[rows].tolist()]
    times = np.datetime_as_string((entries["time"] * 1000).astype("datetime64[ms]"), timezone="UTC")
    columns: Columns = {
        "time": times.tolist(),
        "teacher": _take_values(session.teacher_names, entries["teacher"]),
        "episode": entries["episode"].tolist(),
        "step": entries["step"].tolist(),
        "state": _take_values(state_texts, row_indices),
        "move": _take_values(session.game.actions, entries["action"]),
        "verdict": _take_values(("wrong", "right"), (entries["sign"] > 0).astype(int)),
        "kind": _take_values(LABEL_KINDS, entries["kind"]),
        "credit": _round_values(entries["credit"]),
        "delay": [None if math.isnan(delay) else delay for delay in _round_values(entries["delay"])],
        "optimal": [None] * len(entries) if is_optimal is None else is_optimal.tolist(),
    }
    for prefix, field in ("pi_r", "reward"), ("pi_f", "feedback"), ("pi", "combined"):
        for action, action_name in enumerate(session.game.actions):
            columns[f"{prefix}_{action_name}"] = _round_values(entries[field][:, action])
    screen_contexts = list_screen_contexts(session.metadata)
    for field_index, key in enumerate(list_saved_keys(ScreenContext)):
        columns[key] = _take_values([context[field_index] for context in screen_contexts], entries["sight"])
    return columns


def curve_table(session: Session) -> Columns:
    """Return the learning curve of `session`, one row for each stored episode."""
    points = session.current_curve.points
    status_names = [
        EPISODE_STATUS_NAMES[session.game.normalize_episode_status(episode_status)]
        for episode_status in range(len(EPISODE_STATUS_NAMES))
    ]
    columns: Columns = {name: points[name].tolist() for name in ("episode", "return", "steps", "labels")}
    columns["ending"] = _take_values(status_names, points["ending"])
    columns["teacher"] = _take_values(TEACHER_ROLES, points["teacher"])
    return columns


def write_json_lines(file: TextIO, columns: Columns) -> None:
    """Write `columns` to `file` as JSON Lines, one object for each row."""
    keys = (json.dumps(name).replace("%", "%%") for name in columns)
    line_template = "{" + ", ".join(f"{key}: %s" for key in keys) + "}"
    file.writelines(iter_line_blocks(columns, json.dumps, line_template.__mod__))


def recording_of(session: Session, game: Game | None = None) -> Recording:
    """Return the logged labels of `session` for a replay teacher.

    Raises:
        TrainerError: There are no labels, or `game` is set and is not the same board as the session's.
    """
    entries = session.label_log.entries[session.label_log.entries["kind"] != SHARE]
    if game and not game.is_same_board(session.game):
        raise TrainerError(f"those labels were given on {session.game.name}, not on {game.name}")
    if not len(entries):
        raise TrainerError("that save holds no labels from a person")
    return Recording(
        session.runner.get_states()[entries["row"]],
        entries["action"].astype(np.int64),
        entries["sign"].astype(np.int64),
    )


def _compute_optimality(session: Session) -> NDArray[np.bool_] | None:
    """Return whether each logged label's action is optimal; None if there is no label or no exact solution."""
    entries = session.label_log.entries
    if not len(entries) or (table := try_tabulate_game(session.game)) is None:
        return None
    optimal_action_masks = solve(session.game).optimal[find_table_rows(table, session.runner.get_states())]
    return np.asarray((optimal_action_masks[entries["row"]] >> entries["action"]) & 1 == 1)


def _take_values(values: Sequence[Any], indices: NDArray[Any]) -> list[Any]:
    """Return `values[index]` for each of `indices`."""
    return list(np.array(values, object)[indices].tolist())


def _round_values(values: NDArray[Any]) -> list[float]:
    return list(values.astype(float).round(6).tolist())
