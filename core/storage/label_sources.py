"""Attributes each label of a merge to exactly one teacher, however many of the sessions have inherited it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.session.label_log import sort_by_application_order
from core.session.records import Entries
from core.session.session import Session
from core.storage.serialization import MAX_TEACHERS
from core.utils.errors import TrainerError

RESERVED_TEACHER_NAMES = ("you", "oracle")
"""The first teachers of every session."""
_IDENTITY_FIELDS = ["time", "episode", "step", "action", "sign"]
"""Copies, forks, merges and migrations preserve these. `time` distinguishes two people who give equal labels."""

type LabelId = tuple[Any, ...]
"""A label's values of `_IDENTITY_FIELDS`."""
type WeightedAnswer = tuple[str, int, float]
"""An answer to a hypothesis: the hypothesis's text, the sign, and the confidence."""


class LabelSource(NamedTuple):
    """One teacher of the sessions that were passed under one name."""

    merged_name: str
    """The teacher's name in the merged session, before it is made unique."""
    teacher_name: str
    """The teacher's name in `sessions`."""
    sessions: list[Session]
    label_ids: set[LabelId]


class LabelSelection(NamedTuple):
    """One teacher's labels in one session, with a mask of those that are not attributed elsewhere."""

    session: Session
    teacher: int
    labels: Entries
    is_selected: NDArray[np.bool_]


def find_sources(sessions_by_name: Mapping[str, Sequence[Session]]) -> list[LabelSource]:
    """Return a source for each name in `sessions_by_name` and each teacher with labels in that name's sessions.

    Raises:
        TrainerError: The sessions' boards differ, or a name has no labels.
    """
    first_name, first_sessions = next(iter(sessions_by_name.items()))
    sources: list[LabelSource] = []
    for name, sessions in sessions_by_name.items():
        sources_by_teacher: dict[str, LabelSource] = {}
        for session in sessions:
            if not session.game.is_same_board(first_sessions[0].game):
                raise TrainerError(f"{name} was taught on {session.game.name}, not on the same board as {first_name}")
            for teacher in np.unique(session.label_log.entries["teacher"]).tolist():
                teacher_name = session.teacher_names[teacher]
                merged_name = name if teacher_name == "you" else f"{name}/{teacher_name}"
                source = sources_by_teacher.setdefault(teacher_name, LabelSource(merged_name, teacher_name, [], set()))
                source.sessions.append(session)
                source.label_ids.update(_get_label_ids(_get_labels(session, teacher)))
        if not sources_by_teacher:
            raise TrainerError(f"{name} holds no labels from a person")
        sources += sources_by_teacher.values()
    return sources


def assign_labels(sources: list[LabelSource]) -> dict[str, list[LabelSelection]]:
    """Return the labels of each merged teacher by unique name, in the order of `sources`.

    The largest source is assigned first, so one whose labels are a subset of another's yields no teacher.
    """
    assigned_ids: set[LabelId] = set()
    selections: list[list[LabelSelection]] = [[] for _ in sources]
    for index in sorted(range(len(sources)), key=lambda index: _get_source_priority(sources[index])):
        source = sources[index]
        for session in sorted(source.sessions, key=_get_session_priority):
            teacher = session.teacher_names.index(source.teacher_name)
            labels = _get_labels(session, teacher)
            label_ids = _get_label_ids(labels)
            is_selected = np.array([label_id not in assigned_ids for label_id in label_ids])
            assigned_ids.update(label_ids)
            if is_selected.any():
                selections[index].append(LabelSelection(session, teacher, labels, is_selected))
    selections_by_name: dict[str, list[LabelSelection]] = {}
    for source, source_selections in zip(sources, selections, strict=True):
        name = source.merged_name
        while name in (*RESERVED_TEACHER_NAMES, *selections_by_name):
            name += "'"
        if source_selections:
            selections_by_name[name] = source_selections
    max_person_count = MAX_TEACHERS - len(RESERVED_TEACHER_NAMES)
    if len(selections_by_name) > max_person_count:
        raise TrainerError(f"at most {max_person_count} people can be pooled, not {len(selections_by_name)}")
    return selections_by_name


def collect_answers(sources: list[LabelSource]) -> list[WeightedAnswer]:
    """Return the answers in `sources`. An answer has no timestamp, so it counts once per group of related sources.

    A hypothesis transferred from another save (confidence < 1) is omitted, since it derives from that save's labels.
    """
    answers: list[WeightedAnswer] = []
    for group in _group_related_sources(sources):
        sessions = dict.fromkeys(session for source in group for session in source.sessions)
        answers += dict.fromkeys(answer for session in sessions for answer in session.runner.feedback.get_answers())
    return [(text, sign, confidence) for text, sign, confidence in answers if confidence == 1]


def _group_related_sources(sources: list[LabelSource]) -> list[list[LabelSource]]:
    """Return the connected components of `sources` under `_are_related`."""
    groups: list[list[LabelSource]] = []
    for source in sources:
        unrelated_groups, related_sources = [], []
        for group in groups:
            if any(_are_related(source, other) for other in group):
                related_sources += group
            else:
                unrelated_groups.append(group)
        groups = [*unrelated_groups, [*related_sources, source]]
    return groups


def _are_related(first: LabelSource, second: LabelSource) -> bool:
    """Return whether two sources share a label or a session."""
    return not (first.label_ids.isdisjoint(second.label_ids) and set(first.sessions).isdisjoint(second.sessions))


def _get_source_priority(source: LabelSource) -> tuple[int, bool]:
    """Sort the largest first. Of two equal sources, a person's own save precedes an earlier merge of it."""
    return -len(source.label_ids), source.teacher_name != "you"


def _get_session_priority(session: Session) -> tuple[float, int]:
    """Sort by the time of the first label, and then the longest label log first."""
    entries = session.label_log.entries
    return entries["time"].min(), -len(entries)


def _get_labels(session: Session, teacher: int) -> Entries:
    entries = session.label_log.entries
    return sort_by_application_order(entries[entries["teacher"] == teacher])


def _get_label_ids(labels: Entries) -> list[LabelId]:
    return list(labels[_IDENTITY_FIELDS].tolist())
