"""Converts the header and arrays of an older save to the current format.

`arrays` are those read from the file. `defaults` are those of a new agent with the same specification. The caller
validates the shapes of the results.
"""

from collections.abc import Container
from typing import Any

import numpy as np

from core.agents.learners import backup_queue, counted_model, planner_selector, rmax
from core.jit import Ints
from core.jit.arrays import Arrays
from core.jit.situation import PERSON_ID
from core.session.snapshot import Snapshot
from core.training.loop_state import LoopState

_V1_NOT_QUEUED = -2
_OPTIONAL_ENTRIES = {"learner.allowance", "feedback.overrides", "feedback.general.overrides"}
"""Entries that an older file lacks, and for which a new agent's values are correct."""


def add_missing_entries(arrays: Arrays, defaults: Arrays, per_row_names: Container[str]) -> Arrays:
    """Return `arrays` with the entries that later releases added. One in `per_row_names` gets a row for each state."""
    missing_names = defaults.keys() - arrays.keys()
    migrated = dict(arrays)
    for name in _OPTIONAL_ENTRIES & missing_names:
        default = defaults[name]
        migrated[name] = np.repeat(default[:1], len(arrays["states"]), axis=0) if name in per_row_names else default
    if "feedback.trace_head" in missing_names:
        migrated |= _extend_coach_trace(arrays, defaults)
    return migrated


def _extend_coach_trace(arrays: Arrays, defaults: Arrays) -> Arrays:
    """Release 0.2.0 stored eight steps, newest first, which is the front of a ring buffer whose head is 0."""
    names = "feedback.trace", "feedback.trace_rows"
    extended = {name: np.concatenate([arrays[name], defaults[name][len(arrays[name]) :]]) for name in names}
    return extended | {"feedback.trace_head": defaults["feedback.trace_head"]}


def migrate_v1_header(header: dict[str, Any]) -> dict[str, Any]:
    """Return a version-1 `header` with the keys of version 2.

    The version-1 `apprentice` had no rule inference. It keeps its behaviour, under its components' names.
    """
    name, separator, settings = header["agent"].partition(":")
    if name == "apprentice":
        name = "feature-q+feature-advise"
    agent = name + separator + settings
    return header | {"agent": agent, "closed_episodes": header["episodes"], "replies": [], "notes": {}}


def migrate_v1_logs(arrays: Arrays, default_snapshot: Snapshot) -> Arrays:
    """Return the `labels` and `moves` entries for version-1 `arrays`, with the dtypes of `default_snapshot`.

    Version 1 had no transition log, and did not record the tick at which a label was applied.
    """
    old_labels = arrays["labels"]
    labels = np.zeros(len(old_labels), default_snapshot.labels.dtype)
    for column in old_labels.dtype.names or ():
        labels[column] = old_labels[column]
    ticks = np.minimum(2 * old_labels["step"] - 1, LoopState.from_saved_arrays(arrays).tick)
    labels["tick"] = np.where(old_labels["teacher"] == PERSON_ID, ticks, -1)
    labels["press"] = np.arange(1, len(labels) + 1)
    return {"labels": labels, "moves": default_snapshot.transitions}


def migrate_v1_agent(arrays: Arrays, defaults: Arrays, row_count: int) -> Arrays:
    """Return version-1 `arrays`, for `row_count` states, with the learner's entries in the layout of `defaults`."""
    migrated = dict(arrays)
    if "learner.model.links" in defaults:
        migrated |= _migrate_counted_model(migrated["learner.model.successor"], migrated["learner.model.arrivals"])
    if "learner.agenda.after" in defaults:
        migrated |= _migrate_rmax(migrated, defaults, row_count)
    if "learner.probation.record" in defaults:
        migrated |= _migrate_feature_q(migrated, defaults)
    return migrated


def _migrate_counted_model(successors: Ints, transition_counts: Ints) -> Arrays:
    """Convert fixed-size successor slots to linked lists. Both arguments have shape (rows, actions, slots)."""
    row_count, action_count, _ = transition_counts.shape
    used_slots = np.nonzero(transition_counts)
    rows, actions, _ = used_slots
    next_rows = successors[used_slots]
    links = np.zeros((len(rows) + 1, counted_model.NEXT_IN + 1), np.int64)  # Link 0 is `NO_LINK`.
    links[1:, counted_model.SUCCESSOR] = next_rows
    links[1:, counted_model.TRANSITION_COUNT] = transition_counts[used_slots]
    links[1:, counted_model.SOURCE] = rows
    links[1:, counted_model.ACTION] = actions
    link_ids = np.arange(1, len(links))

    # An outgoing list starts at its oldest link, so links are prepended in reverse.
    pair_indices = rows * action_count + actions
    first_out, next_out = _build_linked_lists(link_ids[::-1], pair_indices[::-1], row_count * action_count)
    links[link_ids[::-1], counted_model.NEXT_OUT] = next_out

    # An incoming list starts at its newest link, and omits self-loops.
    is_incoming = next_rows != rows
    first_in, next_in = _build_linked_lists(link_ids[is_incoming], next_rows[is_incoming], row_count)
    links[link_ids[is_incoming], counted_model.NEXT_IN] = next_in
    return {
        "learner.model.first_out": first_out.reshape(row_count, action_count),
        "learner.model.first_in": first_in,
        "learner.model.links": links,
        "learner.model.newest": np.array([len(rows)], np.int64),
    }


def _build_linked_lists(link_ids: Ints, list_indices: Ints, list_count: int) -> tuple[Ints, Ints]:
    """Prepend each of `link_ids` to its list in `list_indices`. Return each list's head and each link's next link."""
    heads = [counted_model.NO_LINK] * list_count
    next_links = []
    for link_id, list_index in zip(link_ids.tolist(), list_indices.tolist(), strict=True):
        next_links.append(heads[list_index])
        heads[list_index] = link_id
    return np.array(heads, np.int64), np.array(next_links, np.int64)


def _migrate_rmax(arrays: Arrays, defaults: Arrays, row_count: int) -> Arrays:
    """The stored plan may be stale, so the drift is set to its threshold, which replans at the next step."""
    queue, sample_counts = arrays["learner.queue"], arrays["learner.model.samples"]
    schedule = defaults["learner.schedule"].copy()
    schedule[rmax.DRIFT] = rmax.TUNED.drift_threshold
    schedule[rmax.STEP_COUNT] = sample_counts.sum()
    schedule[rmax.ROW_COUNT] = row_count
    # Φ was stored only as the Q-value of unknown actions. In a state that has none, vmax bounds it.
    unknown_values = np.where(sample_counts < schedule[rmax.PLANNED_M], arrays["learner.q"], -np.inf).max(axis=1)
    return {
        "learner.hope": np.where(unknown_values > -np.inf, unknown_values, schedule[rmax.PLANNED_VMAX]),
        "learner.agenda.after": np.where(queue == _V1_NOT_QUEUED, backup_queue.NOT_QUEUED, queue),
        "learner.agenda.ends": arrays["learner.queue_ends"],
        "learner.schedule": schedule,
    }


def _migrate_feature_q(arrays: Arrays, defaults: Arrays) -> Arrays:
    """feature-q had no planner. It starts with planning off, even without features, until the selector enables it."""
    added_prefixes = "learner.planner.", "learner.largest_reward"
    added = {name: default for name, default in defaults.items() if name.startswith(added_prefixes)}
    selector_record = defaults["learner.probation.record"].copy()
    selector_record[planner_selector.IS_PLANNING] = False
    fit, traces = np.split(arrays["learner.fit"], 2)
    return added | {"learner.probation.record": selector_record, "learner.fit": fit, "learner.traces": traces}
