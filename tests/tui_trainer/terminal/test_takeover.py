"""The takeover of a save that another app has open."""

import os
import signal
import termios
import time

import pytest

from core import Session
from core.storage.handle import SaveLockedError
from devtools.commands import COMMAND
from devtools.terminal import DelayedTerminal, Terminal
from tests.tui_trainer.pty_helpers import PLAY_COMMAND, send_labels
from tui_trainer.terminal import takeover
from tui_trainer.terminal.takeover import OwnerFile, open_or_take_over


@pytest.mark.slow
@pytest.mark.parametrize(
    ("owner_state", "arguments", "keys"),
    [("unresponsive", ["resume"], ""), ("blocked", [], "l\r"), ("stopped", [], "\r")],
    ids=["resume", "browser", "Continue"],
)
def test_takeover_from_a_disconnected_owner_keeps_every_label(saves, owner_state, arguments, keys):
    with Terminal(*PLAY_COMMAND) as owner:
        send_labels(owner)
        owner.send_keys("s")
        owner.wait_for_text("Saved as")
        if owner_state == "blocked":
            termios.tcflow(owner.slave, termios.TCOOFF)
        owner.send_keys("n")
        if owner_state == "stopped":
            owner.wait_for_text("labels 4")
            owner.process.send_signal(signal.SIGSTOP)
        with Terminal(COMMAND, *arguments) as requester:
            requester.wait_for_text("q quit", timeout=10)
            requester.send_keys(keys)
            requester.wait_for_text("labels 4", timeout=10)
            assert owner.process.wait(10) == 129


@pytest.mark.slow
def test_responsive_owner_refuses_takeover_over_a_slow_link(saves):
    with DelayedTerminal(*PLAY_COMMAND, delay=lambda: 0.5) as owner:
        owner.wait_for_text("Right? y/n")
        owner.send_keys("ys")
        owner.wait_for_text("Saved as")
        with Terminal(COMMAND, "resume") as requester:
            deadline = time.monotonic() + 60
            while requester.process.poll() is None and "labels" not in requester.text:
                assert time.monotonic() < deadline, "the requester neither exited nor opened the save"
                owner.read(0.01)
                requester.read(0)
            assert requester.wait_for_exit(1) == 2
            assert b"open in another program" in requester.output
        assert owner.process.poll() is None


@pytest.mark.parametrize("owner_file_state", ["missing", "unlocked", "other namespace"])
def test_open_or_take_over_sends_no_signal_without_a_running_local_owner(saves, monkeypatch, owner_file_state):
    saves.save(Session("pacman", "q"), "a")
    kill_calls = []
    with saves.open("a")[1] as handle, monkeypatch.context() as kill_patch:
        kill_patch.setattr(os, "kill", lambda *arguments: kill_calls.append(arguments))
        with monkeypatch.context() as owner_patch:
            owner_patch.setattr(os, "getpid", os.getppid)
            if owner_file_state == "other namespace":
                owner_patch.setattr(takeover, "_get_pid_namespace_id", lambda: "other")
            owner_file = None if owner_file_state == "missing" else OwnerFile(handle.path)
        if owner_file_state == "unlocked":
            owner_file.close()
        with pytest.raises(SaveLockedError):
            open_or_take_over(saves, "a")
    assert kill_calls == []
