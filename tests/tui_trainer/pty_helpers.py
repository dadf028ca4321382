"""Helpers for the tests that run the installed command in a pseudo-terminal."""

import termios

from devtools.commands import COMMAND

SAVE_NAME = "a"
PLAY_OPTIONS = "--agent", "bql+advise", "--name", SAVE_NAME, "--seed", "1"
PLAY_COMMAND = COMMAND, "play", "pacman", *PLAY_OPTIONS


def send_labels(terminal, label_count=3):
    """Wait for the first prompt in `terminal`, send `label_count` positive labels, and wait until they are counted."""
    terminal.wait_for_text("Right? y/n")
    terminal.send_keys("y" * label_count)
    terminal.wait_for_text(f"labels {label_count}")


def count_saved_labels(saves):
    """Return the number of the user's labels in the save that `PLAY_COMMAND` writes to `saves`."""
    return saves.load(SAVE_NAME).counters().labels["you"]


def get_local_modes(terminal):
    """Return the termios `c_lflag` bits of `terminal`."""
    return termios.tcgetattr(terminal.slave)[3]


def assert_terminal_restored(terminal):
    """Assert that `terminal` has left the alternate screen, shows its cursor and echoes input."""
    assert terminal.output.rindex(b"\x1b[?1049l") > terminal.output.rindex(b"\x1b[?1049h")
    assert b"\x1b[?25h" in terminal.output
    assert get_local_modes(terminal) & termios.ECHO
