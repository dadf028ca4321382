"""Suspending and resuming the app, with and without a real shell."""

import os
import shlex
import shutil
import signal
import termios
import time
from contextlib import contextmanager, suppress

import pytest

from devtools.terminal import Terminal
from tests.tui_trainer.pty_helpers import (
    PLAY_COMMAND,
    assert_terminal_restored,
    count_saved_labels,
    get_local_modes,
    send_labels,
)

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")]

CTRL_Z = "\x1a"


@contextmanager
def start_app_in_shell():
    """Start the app as a job of bash and give it three labels. Yield the terminal and the job's process group id."""
    with Terminal("bash", "--norc", "--noediting", "-ib", HISTFILE="") as terminal:
        terminal.send_keys(f"{shlex.join(map(str, PLAY_COMMAND))}\n")
        send_labels(terminal)
        process_group = os.tcgetpgrp(terminal.master)
        try:
            yield terminal, process_group
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process_group, signal.SIGKILL)


def clear_screen_and_send(terminal, keys):
    """Clear the emulated screen, which keeps the last frame since pyte has no alternate screen, and send `keys`.

    SIGSTOP may leave a probe reply on the shell's input line, so the first command after it starts with a newline.
    """
    assert terminal.text  # Reading the text also feeds the pending output to the emulator.
    terminal.screen.reset()
    terminal.send_keys(keys)


def is_in_raw_mode(terminal):
    return not get_local_modes(terminal) & (termios.ECHO | termios.ICANON)


@pytest.mark.parametrize("signal_number", [None, signal.SIGTSTP, signal.SIGSTOP], ids=["Ctrl-Z", "TSTP", "STOP"])
def test_suspended_app_stays_stopped_after_bg_and_resumes_after_fg(saves, signal_number):
    with start_app_in_shell() as (terminal, process_group):
        if signal_number:
            os.kill(process_group, signal_number)
        else:
            terminal.send_keys(CTRL_Z)
        terminal.wait_for_text("Stopped", timeout=10)
        if signal_number != signal.SIGSTOP:
            assert_terminal_restored(terminal)
            assert count_saved_labels(saves) == 3
        clear_screen_and_send(terminal, "\nbg\n")
        terminal.wait_for_text("Stopped", timeout=10)
        clear_screen_and_send(terminal, "fg\n")
        terminal.wait_for_text("labels 3", timeout=10)
        assert is_in_raw_mode(terminal)
        terminal.send_keys("nq")
        terminal.wait_for_text("4 from you", timeout=10)
        assert_terminal_restored(terminal)


@pytest.mark.parametrize("signal_number", [signal.SIGTSTP, signal.SIGSTOP])
def test_stopped_job_saves_and_exits_on_kill(saves, signal_number):
    with start_app_in_shell() as (terminal, process_group):
        os.kill(process_group, signal_number)
        terminal.wait_for_text("Stopped", timeout=10)
        clear_screen_and_send(terminal, "\nkill %1\n")
        terminal.wait_for_text("Exit 143", timeout=10)
        assert_terminal_restored(terminal)
    assert count_saved_labels(saves) == 3


@pytest.mark.parametrize(("first_signal", "expected_status"), [(signal.SIGSTOP, 0), (signal.SIGTERM, 143)])
def test_sigcont_after_sigstop_or_sigterm_does_not_block_exit(saves, first_signal, expected_status):
    with Terminal(*PLAY_COMMAND) as terminal:
        send_labels(terminal)
        terminal.process.send_signal(first_signal)
        if first_signal == signal.SIGSTOP:
            time.sleep(0.05)
        terminal.process.send_signal(signal.SIGCONT)
        terminal.capture_output(0.2)
        terminal.send_keys("q")
        assert terminal.wait_for_exit(timeout=10) == expected_status
        assert_terminal_restored(terminal)
    assert count_saved_labels(saves) == 3


def test_ctrl_z_without_a_shell_only_redraws():
    with Terminal(*PLAY_COMMAND) as terminal:
        send_labels(terminal)
        clear_screen_and_send(terminal, CTRL_Z)
        terminal.wait_for_text("labels 3", timeout=10)
        assert is_in_raw_mode(terminal)
