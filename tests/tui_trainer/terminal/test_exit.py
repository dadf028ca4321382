"""Each way in which the app can exit keeps the labels, tested in a pseudo-terminal."""

import random
import signal
import time

import pytest

from devtools.commands import COMMAND, run_command
from devtools.terminal import Terminal
from tests.tui_trainer.pty_helpers import PLAY_COMMAND, assert_terminal_restored, count_saved_labels, send_labels


@pytest.mark.slow
def test_ctrl_c_saves_labels_for_resume(saves):
    with Terminal(*PLAY_COMMAND) as terminal:
        send_labels(terminal)
        terminal.send_keys(b"\x03")
        assert terminal.wait_for_exit() == 0
        assert b"3 from you" in terminal.output
        assert_terminal_restored(terminal)
    with Terminal(COMMAND, "resume") as terminal:
        terminal.wait_for_text("labels 3")
        terminal.send_keys("nq")
        assert terminal.wait_for_exit() == 0
    assert count_saved_labels(saves) == 4


def test_play_without_a_terminal_fails_and_suggests_train(saves):
    result = run_command("play", "pacman")
    assert result.returncode == 2
    assert "tui-trainer train" in result.stderr
    assert not saves.directory.exists()


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_signal_saves_restores_terminal_and_sets_exit_status(saves, signal_number):
    with Terminal(*PLAY_COMMAND) as terminal:
        send_labels(terminal)
        terminal.process.send_signal(signal_number)
        assert terminal.wait_for_exit() == 128 + signal_number
        assert_terminal_restored(terminal)
    assert count_saved_labels(saves) == 3


@pytest.mark.slow
@pytest.mark.parametrize("is_controlling", [True, False], ids=["with SIGHUP", "without SIGHUP"])
def test_hangup_saves_labels_and_exits(saves, is_controlling):
    with Terminal(*PLAY_COMMAND, is_controlling=is_controlling) as terminal:
        send_labels(terminal)
        terminal.hang_up()
        assert terminal.wait_for_exit() == 129
    assert count_saved_labels(saves) == 3


@pytest.mark.slow
def test_unhandled_exception_saves_labels_and_exits_with_failure(saves, tmp_path):
    plugin_path = tmp_path / "failing_plugin.py"
    plugin_path.write_text(
        "from core.interactive.controller import SessionController\nSessionController.skip_label = lambda self: 1 / 0"
    )
    with Terminal(*PLAY_COMMAND, "--plugin", plugin_path) as terminal:
        send_labels(terminal)
        terminal.send_keys(" ")
        assert terminal.wait_for_exit() == 1
        assert b"ZeroDivisionError" in terminal.output
        assert_terminal_restored(terminal)
    assert count_saved_labels(saves) == 3


@pytest.mark.slow
def test_sigkill_leaves_a_valid_save(saves):
    rng = random.Random(0)
    saved_count = 0
    for command in [PLAY_COMMAND, *[(COMMAND, "resume")] * 3]:
        with Terminal(*command) as terminal:  # The context manager's exit sends SIGKILL.
            terminal.wait_for_text(f"labels {saved_count}")
            terminal.send_keys("y")
            deadline = time.monotonic() + 60
            while not saves.names() or count_saved_labels(saves) == saved_count:
                assert time.monotonic() < deadline, "the label was not autosaved"
                terminal.capture_output(0.02)
            for _ in range(rng.randrange(40)):
                terminal.send_keys("y")
                terminal.capture_output(0.01)
        assert count_saved_labels(saves) > saved_count
        saved_count = count_saved_labels(saves)
