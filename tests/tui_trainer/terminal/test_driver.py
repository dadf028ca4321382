"""The app's handling of keys, the mouse, resizes and terminal modes, tested in a pseudo-terminal."""

import pytest

from devtools.commands import COMMAND
from devtools.terminal import Terminal
from tests.tui_trainer.pty_helpers import PLAY_COMMAND, PLAY_OPTIONS, SAVE_NAME, count_saved_labels, send_labels

pytestmark = pytest.mark.slow

ENABLE_ALTERNATE_SCROLL = b"\x1b[?1007h"
DISABLE_ALTERNATE_SCROLL = b"\x1b[?1007l"


def load_label_signs(saves):
    return saves.load(SAVE_NAME).label_log.entries["sign"].tolist()


def test_key_is_handled_after_invalid_utf8_and_a_lone_escape():
    with Terminal(*PLAY_COMMAND) as terminal:
        send_labels(terminal)
        terminal.send_keys(b"\xe9\xff?\x1b")
        terminal.capture_output(0.02)
        terminal.send_keys("y")
        terminal.wait_for_text("labels 4")


def test_click_submits_a_label_but_wheel_and_paste_do_not(saves):
    with Terminal(*PLAY_COMMAND) as terminal:
        send_labels(terminal)
        row, line = next((row, line) for row, line in enumerate(terminal.text.splitlines(), 1) if "✗ wrong" in line)
        position = f"{line.index('✗ wrong') + 1};{row}"
        wheel = f"\x1b[<64;{position}M\x1b[<65;{position}M"
        paste = "\x1b[200~yyy\x1b[201~"
        click = f"\x1b[<0;{position}M\x1b[<0;{position}m"
        terminal.send_keys(f"{wheel}{paste}{click}q")
        assert terminal.wait_for_exit() == 0
        assert b"\x1b[?1006h" in terminal.output
    assert load_label_signs(saves) == [1, 1, 1, -1]


def test_arrow_key_demonstrates_but_wheel_arrows_and_other_sequences_do_not(saves):
    with Terminal(COMMAND, "play", "frogger", *PLAY_OPTIONS) as terminal:
        send_labels(terminal)
        for wheel_arrows in ("\x1b[A" * 3, "\x1b[A", "\x1bOB" * 3, "\x1b[C" * 3, "\x1b[D" * 3):
            terminal.send_keys(wheel_arrows)
            terminal.capture_output(0.03)
        terminal.send_keys("\x1b[97;6u\x1b[1;3D\x1bb\x1by\x1b\x1b[D\x1b[200~y\x1bu\x1b[Aq\x1b[201~\x1b[M yy")
        terminal.send_keys("n")
        terminal.wait_for_text("labels 4")
        terminal.send_keys(" " * 2 + "\x1b[A")
        terminal.capture_output(0.1)
        terminal.send_keys("q")
        assert terminal.wait_for_exit() == 0
        assert terminal.output.rindex(ENABLE_ALTERNATE_SCROLL) > terminal.output.rindex(DISABLE_ALTERNATE_SCROLL)
    assert load_label_signs(saves) == [1, 1, 1, -1, 1]


def test_one_undo_reverts_all_labels_of_a_held_key(saves):
    with Terminal(*PLAY_COMMAND) as terminal:
        terminal.wait_for_text("Right? y/n")
        terminal.send_keys("ny")
        terminal.capture_output(0.4)
        for _ in range(40):
            terminal.send_keys("y")
            terminal.capture_output(0.025)
        terminal.wait_for_text("labels 42")
        terminal.send_keys("uq")
        assert terminal.wait_for_exit() == 0
    assert count_saved_labels(saves) == 1


def test_resize_switches_between_size_warning_and_tall_layout():
    with Terminal(*PLAY_COMMAND) as terminal:
        send_labels(terminal)
        terminal.resize_window(50, 10)
        terminal.wait_for_text("needs 80x24")
        terminal.resize_window(130, 45)
        terminal.wait_for_text("Values")


@pytest.mark.parametrize(
    ("device_attributes", "term_program"),
    [("\x1b[>1;95;0c", ""), ("\x1b[>1;100;0c", "Apple_Terminal"), ("", "")],
    ids=["over SSH", "local", "unidentified"],
)
def test_driver_sends_no_mode_query_to_apple_terminal(device_attributes, term_program):
    with Terminal(*PLAY_COMMAND, TERM_PROGRAM=term_program) as terminal:
        terminal.wait_for_text("Right? y/n")
        terminal.send_keys(device_attributes)
        send_labels(terminal)
        terminal.send_keys("q")
        assert terminal.wait_for_exit() == 0
    assert b"$p" not in terminal.output
    assert DISABLE_ALTERNATE_SCROLL in terminal.output


def test_driver_leaves_alternate_scroll_disabled_if_it_was_reported_disabled():
    with Terminal(*PLAY_COMMAND, TERM_PROGRAM="") as terminal:
        terminal.wait_for_text("Right? y/n")
        terminal.send_keys("\x1b[>41;390;0c")
        send_labels(terminal)
        assert b"\x1b[?1007$p" + DISABLE_ALTERNATE_SCROLL in terminal.output
        terminal.send_keys("\x1b[?1007;2$yq")
        assert terminal.wait_for_exit() == 0
    assert ENABLE_ALTERNATE_SCROLL not in terminal.output
