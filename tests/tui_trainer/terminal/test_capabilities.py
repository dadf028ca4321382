"""The detection of a terminal's encoding and colour depth, and the app's output for each."""

import re
import subprocess
import sys

import pytest
from rich.color import ColorSystem

from devtools.commands import ROOT
from devtools.terminal import Terminal
from tests.tui_trainer.pty_helpers import PLAY_COMMAND, send_labels
from tui_trainer.terminal.capabilities import detect_color_system


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("LC_CTYPE=C.UTF-8", True),
        ("LC_CTYPE=UTF-8", True),
        ("LC_CTYPE=xx_XX.UTF-8 LANG=C", True),
        ("LANG=xx_XX.utf8", True),
        ("", False),
        ("LANG=C", False),
        ("LANG=POSIX PYTHONUTF8=1", False),
        ("LANG=de_DE.ISO-8859-1", False),
        ("LC_CTYPE=C LANG=C.UTF-8", False),
        ("LC_CTYPE=de_DE.ISO-8859-1 LANG=C.UTF-8", False),
        ("LC_ALL=C LC_CTYPE=C.UTF-8", False),
    ],
)
def test_is_locale_unicode_follows_the_startup_environment(variables, expected):
    program = "from tui_trainer.terminal.capabilities import is_locale_unicode; print(is_locale_unicode())"
    environment = dict(variable.split("=") for variable in variables.split())
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, cwd=ROOT, text=True, timeout=60)
    assert output == f"{expected}\n"


TRUECOLOR_TERMS = "xterm-ghostty alacritty alacritty-direct foot foot-extra wezterm xterm-kitty rio xterm-direct"


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        *((f"TERM={term}", ColorSystem.TRUECOLOR) for term in TRUECOLOR_TERMS.split()),
        ("TERM=xterm COLORTERM=truecolor", ColorSystem.TRUECOLOR),
        ("TERM=xterm-256color", ColorSystem.EIGHT_BIT),
        ("TERM=screen-256color-bce", ColorSystem.EIGHT_BIT),
        ("TERM=xterm", ColorSystem.STANDARD),
        ("TERM=screen.alacritty", ColorSystem.STANDARD),
        ("TERM=foot NO_COLOR=1", None),
        ("TERM=dumb", None),
    ],
)
def test_detect_color_system_follows_the_environment(monkeypatch, variables, expected):
    for name in ("COLORTERM", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    for variable in variables.split():
        monkeypatch.setenv(*variable.split("="))
    assert detect_color_system() == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("environment", "forbidden_pattern", "expected_text"),
    [
        ({"NO_COLOR": "1"}, rb"\x1b\[[\d;]*(38;|48;|[34][0-7]m|9\dm)", "▒"),
        ({"TERM": "xterm"}, rb"[34]8;", "▀"),
        ({"COLORTERM": "truecolor"}, rb"\?1003h", "▀"),
        ({"LANG": "C"}, rb"[\x80-\xff]", "pi_R"),
        ({"LC_ALL": "POSIX"}, rb"[\x80-\xff]", "pi_R"),
    ],
)
def test_app_output_respects_detected_capabilities(environment, forbidden_pattern, expected_text):
    with Terminal(*PLAY_COMMAND, **environment) as terminal:
        send_labels(terminal)
        assert expected_text in terminal.text
        assert not re.search(forbidden_pattern, terminal.output)
