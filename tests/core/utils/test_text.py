"""Which characters of a user's text are printed as written, and which are escaped."""

import io

import pytest

from core import Saves, Session, TrainerError
from core.utils.text import escape_unprintable, write_csv
from devtools.commands import COMMAND, run_command
from devtools.terminal import Terminal
from tui_trainer.terminal.frames import FrameDiffer
from tui_trainer.terminal.styling import TerminalCapabilities

EMOJI_NAME = "👩\u200d💻"
NAMES = ["علی\u200cرضا", "ශ්\u200dරී", EMOJI_NAME, "山田\u3000花子", "Le\u00a0Roy", "דנה\u200f"]


@pytest.mark.parametrize("name", NAMES)
def test_escape_unprintable_keeps_joiners_and_spaces(name):
    assert escape_unprintable(f"{name}\n") == f"{name}\\n"


@pytest.mark.parametrize(
    "code_point", [0x1B, 0x7F, 0x9B, 0x2028, *range(0x202A, 0x202F), *range(0x2066, 0x206A), 0xDC80]
)
def test_escape_unprintable_escapes_controls_and_bidirectional_overrides(code_point):
    expected = f"\\x{code_point:02x}" if code_point < 0x100 else f"\\u{code_point:04x}"
    assert escape_unprintable(f"a\u200d{chr(code_point)}") == f"a\u200d{expected}"


def test_write_csv_keeps_joiners():
    write_csv(file := io.StringIO(), {"name": NAMES})
    assert file.getvalue().splitlines()[1:] == NAMES


def test_unknown_save_error_keeps_joiners(saves):
    saves.save(Session("pacman", "q"), "other")
    with pytest.raises(TrainerError, match=EMOJI_NAME):
        Saves().load(EMOJI_NAME)


def test_saves_list_keeps_joiners(saves, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    saves.save(Session("pacman", "q"), EMOJI_NAME)
    assert EMOJI_NAME in run_command("saves", "list").stdout


@pytest.mark.slow
def test_app_keeps_joiners_in_save_name():
    with Terminal(COMMAND, "play", "pacman", "--name", EMOJI_NAME) as terminal:
        terminal.wait_for_text("q quit")
        assert EMOJI_NAME.encode() in terminal.output


def test_frame_differ_gives_joined_emoji_two_cells():
    capabilities = TerminalCapabilities()
    differ = FrameDiffer(capabilities)
    differ.encode_frame([capabilities.build_segments([(f"{EMOJI_NAME}a", "")])])
    assert differ.encode_frame([capabilities.build_segments([(f"{EMOJI_NAME}b", "")])]).startswith("\x1b[1;3H")
