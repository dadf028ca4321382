"""The app's output over an idle, slow, stalled or blocked link, tested in a pseudo-terminal."""

import termios
import time

import pytest

from devtools.commands import COMMAND
from devtools.slow_link import read_step_count, run_latency_trial
from devtools.terminal import CURSOR_POSITION_QUERY, Terminal
from tests.tui_trainer.pty_helpers import PLAY_COMMAND, count_saved_labels, send_labels

pytestmark = pytest.mark.slow


def test_idle_app_sends_no_output():
    with Terminal(*PLAY_COMMAND) as terminal:
        send_labels(terminal, 1)
        terminal.capture_output(0.2)
        assert terminal.capture_output(1.5) == b""


def test_stalled_link_pauses_play_and_limits_queued_frames():
    with Terminal(COMMAND, "play", "pacman-full", "--pace", "play") as terminal:
        terminal.wait_for_text("steps 2")
        terminal.send_keys("]]]")
        terminal.wait_for_text("15 moves")
        initial_step_count = read_step_count(terminal)
        # As in an SSH stall, every write succeeds but no reply arrives.
        terminal.replies_to_queries = False
        probe_count = terminal.capture_output(3).count(CURSOR_POSITION_QUERY)
        assert read_step_count(terminal) < initial_step_count + 15
        assert probe_count < 15
        terminal.replies_to_queries = True
        deadline = time.monotonic() + 60
        while read_step_count(terminal) < initial_step_count + 25:
            assert time.monotonic() < deadline, "play did not resume"
            assert terminal.read(30)


def test_slow_link_keeps_play_speed_and_credits_the_intended_transitions():
    hit_count, press_count, steps_per_second = run_latency_trial("play", round_trip=1.0, jitter=0.0, press_count=2)
    assert hit_count == press_count
    assert steps_per_second > 2


def test_lost_and_split_replies_cause_no_stall_and_no_keys():
    with Terminal(*PLAY_COMMAND) as terminal:
        send_labels(terminal)
        terminal.capture_output(0.1)
        terminal.replies_to_queries = False
        for label_count, split_index in enumerate((1, 3, -1), start=4):
            terminal.send_keys("y")
            terminal.wait_for_text(f"labels {label_count}")
            terminal.capture_output(0.05)
            replies = b"".join(terminal.pending_replies)
            terminal.pending_replies.clear()
            terminal.send_keys(replies[:split_index])
            terminal.capture_output(0.08)
            terminal.send_keys(replies[split_index:])
        terminal.send_keys("p")
        terminal.capture_output(1.3)
        terminal.pending_replies.clear()
        terminal.replies_to_queries = True
        terminal.wait_for_text(f"steps {read_step_count(terminal) + 2}", timeout=3)
        assert "labels 6" in terminal.text
        assert b"does nothing" not in terminal.output


def test_labels_are_handled_and_saved_while_output_is_blocked(saves):
    with Terminal(*PLAY_COMMAND, replies_to_queries=False) as terminal:
        terminal.wait_for_text("Right? y/n")
        termios.tcflow(terminal.slave, termios.TCOOFF)
        terminal.send_keys("y" * 200)
        deadline = time.monotonic() + 30
        while not saves.names() or count_saved_labels(saves) < 200:
            assert time.monotonic() < deadline, "the labels were not autosaved"
            time.sleep(0.05)
        termios.tcflow(terminal.slave, termios.TCOON)
        assert len(terminal.capture_output(0.5)) < 10_000
        terminal.wait_for_text("labels 200")
