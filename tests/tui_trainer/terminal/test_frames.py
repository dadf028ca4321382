"""`FrameDiffer`, checked against a terminal emulator, and the colour codes that it encodes."""

import re

import pyte
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.color import ColorSystem
from textual.strip import Strip

from tui_trainer.terminal.frames import FrameDiffer
from tui_trainer.terminal.palette import THEMES
from tui_trainer.terminal.styling import TerminalCapabilities

WIDTH = 12
HEIGHT = 3
CAPABILITIES = TerminalCapabilities()
WALL_COLOUR_INDEX = 19
LINES = st.lists(st.tuples(st.text("ab π█\x1b", max_size=6), st.sampled_from(["", "bold bad", "on wall"])), max_size=4)


def build_frame(lines):
    return [list(Strip(CAPABILITIES.build_segments(spans)).adjust_cell_length(WIDTH)) for spans in lines]


def get_visible_cells(screen):
    """Return the cells of `screen` by row, with the foreground and weight of each space cleared."""
    rows = [[screen.buffer[y][x] for x in range(WIDTH)] for y in range(HEIGHT)]
    return [[cell._replace(fg="", bold=False) if cell.data == " " else cell for cell in row] for row in rows]


@given(st.lists(st.tuples(*[LINES] * HEIGHT), min_size=1, max_size=4))
def test_incremental_frames_match_a_full_redraw(frame_contents):
    incremental_screen = pyte.Screen(WIDTH, HEIGHT)
    differ = FrameDiffer(CAPABILITIES)
    for lines in frame_contents:
        frame = build_frame(lines)
        redrawn_screen = pyte.Screen(WIDTH, HEIGHT)
        pyte.Stream(incremental_screen).feed(differ.encode_frame(frame))
        pyte.Stream(redrawn_screen).feed(FrameDiffer(CAPABILITIES).encode_frame(frame))
        assert incremental_screen.display == ["".join(segment.text for segment in line) for line in frame]
        assert get_visible_cells(incremental_screen) == get_visible_cells(redrawn_screen)
        for row, line in zip(get_visible_cells(incremental_screen), frame, strict=True):
            is_wall = [
                bool(style and style.bgcolor.number == WALL_COLOUR_INDEX) for text, style, _ in line for _ in text
            ]
            assert [cell.bg != "default" for cell in row] == is_wall
        assert differ.encode_frame(frame) == ""


@pytest.mark.parametrize(
    ("old_text", "new_text"), [("猫x猫", "猫y猫"), ("ab猫", "a猫b"), ("猫猫", "x猫y"), ("Jose", "Jose\u0301")]
)
def test_encode_frame_gives_wide_characters_two_cells_and_combining_marks_none(old_text, new_text):
    screen = pyte.Screen(WIDTH, 1)
    differ = FrameDiffer(CAPABILITIES)
    for text in old_text, new_text:
        pyte.Stream(screen).feed(differ.encode_frame(build_frame([[(text + "|", "")]])))
    end_column = cell_len(new_text)
    last_character_width = cell_len(new_text[-1]) or 1
    assert screen.buffer[0][end_column].data == "|"
    assert screen.buffer[0][end_column - last_character_width].data in new_text + "é"


@pytest.mark.parametrize(
    ("color_system", "expected_code"),
    [(ColorSystem.TRUECOLOR, "38;2;26;140;255"), (ColorSystem.EIGHT_BIT, "38;5;33"), (ColorSystem.STANDARD, "94")],
)
def test_encode_frame_downgrades_colours_to_the_color_system(color_system, expected_code):
    capabilities = TerminalCapabilities(color_system=color_system)
    output = FrameDiffer(capabilities).encode_frame([capabilities.build_segments([("x", "reward")])])
    assert f"\x1b[{expected_code}mx" in output


@pytest.mark.parametrize("theme", THEMES)
def test_theme_defines_every_role(theme):
    assert THEMES[theme].keys() == THEMES["terminal"].keys()


@pytest.mark.parametrize("theme", THEMES)
def test_encode_frame_sends_no_colour_without_a_color_system(theme):
    capabilities = TerminalCapabilities(color_system=None, theme=theme)
    line = capabilities.build_segments([("x", f"{role} on {role}") for role in THEMES[theme]])
    assert not re.search(r"\[[\d;]*[349]\d", FrameDiffer(capabilities).encode_frame([line]))
