"""Applies logged labels to the agent: when they are given, and again when an earlier label has changed."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from core.agents.base import UNKNOWN_AGE
from core.jit import Floats
from core.jit.situation import TRANSIENT_ROW_COUNT, Situation
from core.session.label_log import DEMONSTRATION, REVIEW, sort_by_application_order
from core.session.records import Entries, Entry
from core.session.session import Session
from core.session.snapshot import Snapshot
from core.session.transition_log import decode_label_and_observer, get_execution_tick
from core.training import replay
from core.training.labels import Label, apply_labels, update_overrides
from core.training.runner import Runner

_MAX_POSTERIOR_UPDATES, _MAX_CACHED_SITUATIONS = 24, 4096


class _Event(NamedTuple):
    order: tuple[int, int]
    """A tick, and a press number, which is 0 for an event of the training loop."""
    apply: Callable[[], None]


def apply_press(
    session: Session, entries: Entries, get_situation: Callable[[int], Situation], update_posterior: bool = True
) -> None:
    """Give the agent of `session` the logged `entries` of one press: one label, or the shares of a delayed one.

    Args:
        get_situation: Maps a row to its situation.
        update_posterior: Whether the feedback method updates its posterior, before the press and after it.
    """
    runner, labels = session.runner, [_make_label(entry) for entry in entries]
    lead_index = int(entries["credit"].argmax())
    lead_label, reward_policy = labels[lead_index], _get_reward_policy(session, entries[lead_index])
    if update_posterior:
        runner.update_posterior()
    with update_overrides(runner, get_situation(lead_label.row), lead_label, reward_policy):
        apply_labels(runner, labels, get_situation)
        if update_posterior:
            runner.update_posterior()


def replace_label(session: Session, withdrawn: Entries, entry: Entry) -> None:
    """Update the agent as if the logged `entry` had been given instead of `withdrawn`, which is no longer logged.

    It replays the transitions and labels from an earlier snapshot. `Session.run_steps` logs no transitions, so if it
    has run since, a method that mixes its teachers' labels can only withdraw the old labels and apply the new one.
    """
    runner, label = session.runner, _make_label(entry)
    with update_overrides(runner, runner.get_situation(label.row), label, entry["reward"]):
        if not _replay_from_snapshot(session, int(entry["tick"])):
            for old_label in map(_make_label, withdrawn[::-1]):
                withdrawal = old_label._replace(credit=-old_label.credit, is_demonstration=False, age=UNKNOWN_AGE)
                apply_labels(runner, [withdrawal])
            apply_labels(runner, [label._replace(age=UNKNOWN_AGE)])
        runner.update_posterior()


def _make_label(entry: Entry) -> Label:
    columns = ["row", "action", "sign", "credit", "teacher", "kind", "tick", "step"]
    row, action, sign, credit, teacher, kind, tick, step = entry[columns].item()
    return Label(row, action, sign, credit, teacher, kind == DEMONSTRATION, age=tick // 2 + 1 - step)


def _get_reward_policy(session: Session, entry: Entry) -> Floats:
    """Return π_R at the label's tick. A label from a review is logged with π_R at the time of the review instead."""
    if entry["kind"] == REVIEW:
        for transition in session.transition_log.get_step_range(int(entry["step"]), int(entry["step"])):
            if transition["row"] == entry["row"] and not np.isnan(transition["reward"][0]):
                return np.asarray(transition["reward"])
    return np.asarray(entry["reward"])


def _replay_from_snapshot(session: Session, tick: int) -> bool:
    """Replay from the newest usable snapshot at or before `tick`. Return False if there is none."""
    runner = session.runner
    labels_suffice = replay.can_replay_labels_alone(runner)
    for snapshot in _iterate_replay_starts(session, tick):
        first_step = snapshot.tick // 2 + 1
        transitions = session.transition_log.get_step_range(first_step, session.steps)
        is_log_complete = len(transitions) == session.steps + 1 - first_step
        if labels_suffice or is_log_complete:
            replay.rewind_feedback(runner, snapshot.arrays, len(snapshot.states), keep_oracle_labels=labels_suffice)
            events = _list_press_events(session, snapshot)
            if not labels_suffice:
                events += _list_transition_events(runner, transitions, snapshot.tick)
            for event in sorted(events, key=attrgetter("order")):
                event.apply()
            return True
    return False


def _iterate_replay_starts(session: Session, tick: int) -> Iterator[Snapshot]:
    """Yield the snapshots at or before `tick` whose labels are a prefix of the current log, newest first."""
    history = session.undo_history
    labels = sort_by_application_order(session.label_log.entries)
    states = session.runner.get_states()
    candidates = [press.snapshot_before for press in reversed(history.presses)]
    if history.replay_origin:
        candidates.append(history.replay_origin)
    for candidate in candidates:
        if get_execution_tick(candidate.step_count) <= tick:
            snapshot = candidate.get_snapshot()
            prefix = sort_by_application_order(snapshot.labels)
            is_prefix = prefix.tobytes() == labels[: len(prefix)].tobytes()
            is_suffix_later = (labels["tick"][len(prefix) :] >= snapshot.tick).all()
            permanent_rows = slice(TRANSIENT_ROW_COUNT, len(snapshot.states))
            has_same_rows = np.array_equal(snapshot.states[permanent_rows], states[permanent_rows])
            if is_prefix and is_suffix_later and has_same_rows:
                yield snapshot


def _list_press_events(session: Session, snapshot: Snapshot) -> list[_Event]:
    """Return an event for each press and each answer since `snapshot`."""
    runner = session.runner
    labels = sort_by_application_order(session.label_log.entries)[len(snapshot.labels) :]
    orders, first_indices = np.unique(labels[["tick", "press"]], return_index=True)
    presses = dict(zip(orders.tolist(), np.split(labels, first_indices)[1:], strict=True))
    answers = {(answer.tick, answer.press): answer for answer in session.label_log.answers[len(snapshot.answers) :]}
    # A posterior update is slow, and all but the last only decide which hypotheses stay in the beam. So they are
    # limited to evenly spaced events, including the last.
    all_orders = sorted([*presses, *answers])
    stride = 1 + (len(all_orders) - 1) // _MAX_POSTERIOR_UPDATES
    updating_orders = set(all_orders[::-stride])
    get_situation = lru_cache(_MAX_CACHED_SITUATIONS)(runner.get_situation)
    events = [
        _Event(order, partial(apply_press, session, entries, get_situation, order in updating_orders))
        for order, entries in presses.items()
    ]
    for order, answer in answers.items():
        apply = partial(runner.apply_answer, answer.hypothesis, answer.sign, update_posterior=order in updating_orders)
        events.append(_Event(order, apply))
    return events


def _list_transition_events(runner: Runner, transitions: Entries, start_tick: int) -> list[_Event]:
    """Return events for the simulated labels and learning updates of `transitions`, between `start_tick` and now."""
    events, current_tick = [], runner.loop_state.tick
    columns = ["step", "row", "next_row", "action", "paid", "ending", "verdict"]
    for step, row, next_row, action, shaped_reward, episode_status, label_code in transitions[columns].tolist():
        tick = get_execution_tick(step)
        if label_code and tick > start_tick:
            sign, observer = decode_label_and_observer(label_code)
            apply = partial(replay.replay_simulated_label, runner, row, action, sign, observer)
            events.append(_Event((tick, 0), apply))
        if tick < current_tick:
            apply = partial(replay.replay_transition, runner, row, next_row, action, shaped_reward, episode_status)
            events.append(_Event((tick + 1, 0), apply))
    return events
