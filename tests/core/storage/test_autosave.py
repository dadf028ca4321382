"""Autosave when the disk is full or slow, or the directory is removed."""

import errno
import os
import shutil
import threading
import time

import numpy as np
import pytest

from core import Saves, Session, TrainerError
from core.storage.autosave import Autosave
from core.storage.format import write_save
from tests.core.storage.sessions import add_labels, make_session

TIMEOUT_SECONDS = 30


def poll_until(autosave, condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        autosave.start_due_write(lambda: None)
        time.sleep(0.01)


def test_close_on_a_full_disk_preserves_the_old_file_and_saves_to_a_temporary_directory(saves, monkeypatch, tmp_path):
    original_content = saves.save(Session(), "a").read_bytes()
    session, handle = saves.open("a")
    add_labels(session, 1)
    pending_errors = [OSError(errno.ENOSPC, "No space left on device")]

    def fail_once(_):
        if pending_errors:
            raise pending_errors.pop()

    monkeypatch.setattr(os, "fsync", fail_once)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    autosave = Autosave(session, handle)
    autosave.mark_dirty()
    with pytest.raises(TrainerError, match=r"No space left on device; the agent was saved as"):
        autosave.close()
    assert saves.resolve_path("a").read_bytes() == original_content
    assert list(saves.directory.glob("*.draft")) == []
    assert Saves(next(tmp_path.glob("tui-trainer-*"))).load("a").counters().labels["you"] == 1


def test_flush_recreates_and_locks_a_removed_directory(saves):
    saves.save(make_session(2), "a")
    autosave = Autosave(*saves.open("a"))
    shutil.rmtree(saves.directory)
    autosave.flush()
    with pytest.raises(TrainerError, match="open in another program"):
        saves.open("a")
    autosave.close()
    assert saves.load("a").steps == 2


def test_presses_are_journalled_while_a_rewrite_is_blocked(saves, monkeypatch):
    path = saves.save(make_session(2), "a")
    original_content = path.read_bytes()
    has_started, may_finish = threading.Event(), threading.Event()

    def write_and_block(*arguments):
        baseline = write_save(*arguments)
        has_started.set()
        may_finish.wait(TIMEOUT_SECONDS)
        return baseline

    monkeypatch.setattr("core.storage.handle.write_save", write_and_block)
    monkeypatch.setattr("core.storage.autosave._MAX_SMALL_BYTES", 0)
    monkeypatch.setattr("core.storage.autosave._DEFAULT_DELAY_SECONDS", 0.0)
    autosave = Autosave(*saves.open("a"))
    autosave.mark_dirty()
    poll_until(autosave, has_started.is_set)
    add_labels(autosave.session, 10)
    autosave.mark_dirty(is_press=True)
    poll_until(autosave, lambda: saves.load("a").counters().labels["you"] == 12)
    assert path.read_bytes() == original_content
    may_finish.set()
    autosave.close()
    assert len(np.load(path)["labels"]) == 12
