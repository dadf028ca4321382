"""Appending to a save's journal, and loading a save that has one."""

import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import Person, Saves
from core.storage.journal import get_journal_path
from tests.core.storage.sessions import add_labels, make_session
from tests.helpers import assert_sessions_equal, play_episodes


def count_labels(saves, name="a"):
    return saves.load(name).counters().labels["you"]


def append_labels(saves, label_counts):
    """Write save `a` with 2 labels in its file and a record for each of `label_counts`, as a killed process would."""
    session = make_session(2)
    with saves.create_handle("a") as handle:
        handle.write(session.snapshot())
        for label_count in label_counts:
            handle.append_snapshot(add_labels(session, label_count).snapshot())
    return session


@pytest.mark.slow
@settings(max_examples=15)
@given(st.lists(st.sampled_from(["label", "train", "mark", "restore", "undo", "write", "cancel", "kill"]), max_size=9))
def test_load_equals_the_last_appended_session_with_its_checkpoints_and_undo(tmp_path_factory, operations):
    saves = Saves(tmp_path_factory.mktemp("saves"))
    saves.save(make_session(2), "a")
    session, handle = saves.open("a")
    for operation in [*operations, "label"]:
        if operation == "mark":
            session.mark()
        elif operation == "restore" and session.points:
            session = session.at(1)
        elif operation == "undo" and session.undo_history.presses:
            Person(session).undo()
        elif operation == "write":
            handle.write(session.snapshot())
        elif operation == "cancel":
            session.mark()
            (cancellation := threading.Event()).set()
            with pytest.raises(CancelledError):
                handle.write(session.snapshot(), cancellation)
        elif operation == "kill":
            handle.close()
            session, handle = saves.open("a")
        else:
            session = play_episodes(session, 2) if operation == "train" else add_labels(session, 2)
        handle.append_snapshot(session.snapshot())
    handle.close()
    assert_sessions_equal(loaded := saves.load("a"), session)
    assert saves.read_history("a") == (list(session.points), session.undo_history.parent_id)
    assert saves.read_summary("a").labels_by_teacher == session.counters().labels
    for checkpoint in session.points:
        assert_sessions_equal(loaded.at(checkpoint.id), session.at(checkpoint.id))
    while session.undo_history.presses:
        assert Person(loaded).undo().move == Person(session).undo().move
        assert_sessions_equal(loaded, session)


def test_load_ignores_a_record_that_is_truncated_at_any_offset(saves):
    append_labels(saves, [1, 1])
    content = (path := get_journal_path(saves.resolve_path("a"))).read_bytes()
    label_counts = []
    for length in np.linspace(0, len(content), 25).astype(int):
        path.write_bytes(content[:length])
        label_counts.append(count_labels(saves))
    assert label_counts == sorted(label_counts)
    assert set(label_counts[:-1]) == {2, 3}
    assert label_counts[-1] == 4


def test_load_ignores_a_record_whose_checksum_differs(saves):
    append_labels(saves, [1, 1])
    content = (path := get_journal_path(saves.resolve_path("a"))).read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert count_labels(saves) == 3


def test_load_ignores_the_journal_of_a_replaced_file(saves):
    append_labels(saves, [3])
    saves.save(make_session(1), "b").replace(saves.resolve_path("a"))
    assert count_labels(saves) == 1


def test_open_merges_the_journal_into_the_file(saves):
    append_labels(saves, [3])
    saves.open("a")[1].close()
    path = saves.resolve_path("a")
    assert len(np.load(path)["labels"]) == 5
    assert not get_journal_path(path).exists()


def test_rename_delete_and_undelete_move_the_journal(saves):
    append_labels(saves, [3])
    saves.rename("a", "b")
    saves.delete("b")
    saves.undelete("b", "c")
    assert count_labels(saves, "c") == 5


def test_journal_has_the_mode_of_its_save(saves):
    saves.save(make_session(1), "a").chmod(0o600)
    session, handle = saves.open("a")
    with handle:
        handle.append_snapshot(session.snapshot())
    assert get_journal_path(handle.path).stat().st_mode & 0o777 == 0o600
