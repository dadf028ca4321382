"""Encodes each frame as the escape sequences that update only the cells that changed since the previous frame.

Textual would resend each changed line from its left edge, and reset the style after every segment.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, groupby, pairwise
from operator import ne, or_
from typing import NamedTuple

from rich.cells import cell_len
from rich.color import Color, ColorSystem
from rich.segment import Segment
from rich.style import Style

from tui_trainer.terminal.styling import TerminalCapabilities

Frame = Sequence[Sequence[Segment]]
"""The whole screen: the segments of each line, from the top."""

_MAX_REWRITTEN_GAP = 3
"""The most unchanged cells that take fewer bytes to resend than to skip with a cursor movement."""
_ATTRIBUTE_CODES = {"bold": "1", "underline": "4", "reverse": "7"}
_INVISIBLE_ON_BLANK = ("", _ATTRIBUTE_CODES["bold"])
"""The values of `_SgrState.attributes` under which a space shows only its background."""
_DEFAULT_FOREGROUND_CODE = "39"
_DEFAULT_BACKGROUND_CODE = "49"
_RESET_AND_CLEAR_SCREEN = "\x1b[m\x1b[2J"
_ZERO_WIDTH_JOINER = "\u200d"
_WIDE_CONTINUATION = ""
"""The content of the second cell of a double-width character."""


class _SgrState(NamedTuple):
    """A style as the parameters of a Select Graphic Rendition sequence. "" is the terminal's default."""

    attributes: str = ""
    foreground: str = ""
    background: str = ""


_DEFAULT_STATE = _SgrState()


class _CellLine(NamedTuple):
    """One line of a frame, with a character and an SGR state for each terminal cell."""

    segments: Sequence[Segment]
    characters: list[str]
    states: list[_SgrState]


class FrameDiffer:
    """Tracks the content of a terminal with the given `capabilities`, and encodes the updates to it."""

    def __init__(self, capabilities: TerminalCapabilities) -> None:
        self._capabilities = capabilities
        self._lines: list[_CellLine] = []

    def invalidate_screen(self) -> None:
        """Discard the tracked content, so that the next frame is encoded in full."""
        self._lines = []

    def encode_frame(self, frame: Frame) -> str:
        """Return the output that changes the previous frame into `frame`, or "" if no cell differs."""
        output: list[str] = []
        state = _DEFAULT_STATE
        if len(frame) != len(self._lines):
            self._lines = [_CellLine((), [], [])] * len(frame)
            output.append(_RESET_AND_CLEAR_SCREEN)
        for y, segments in enumerate(frame):
            if segments == self._lines[y].segments:
                continue
            line = self._split_line(segments)
            cursor_x: int | None = None
            for start, end in _find_changed_ranges(self._lines[y], line):
                # After a double-width character, the terminal's cursor may not be at `cursor_x`.
                if cursor_x is not None and cursor_x < start and all(line.characters[:start]):
                    output.append(f"\x1b[{start - cursor_x}C")
                else:
                    output.append(f"\x1b[{y + 1};{start + 1}H")
                state = _write_cells(line, start, end, state, output)
                cursor_x = end
            self._lines[y] = line
        return "".join(output) + _encode_state_change(state, _DEFAULT_STATE)

    def _split_line(self, segments: Sequence[Segment]) -> _CellLine:
        line = _CellLine(segments, [], [])
        color_system = self._capabilities.color_system
        for text, style, _ in segments:
            characters, states = _split_text(text, _convert_style(style, color_system), self._capabilities)
            line.characters.extend(characters)
            line.states.extend(states)
        return line


@lru_cache(maxsize=4096)
def _split_text(text: str, state: _SgrState, capabilities: TerminalCapabilities) -> tuple[list[str], list[_SgrState]]:
    """Return the character and the SGR state of each cell that `text` occupies when it is drawn in `state`."""
    cells: list[str] = []
    for previous, character in pairwise(f" {text}"):
        if (width := cell_len(character)) == 2 and previous == _ZERO_WIDTH_JOINER:
            width = 0  # A joined emoji shares the first one's cells, as in Rich's layout.
        if width and capabilities.is_ascii:
            cells += capabilities.make_encodable(character).ljust(width)
        elif width:
            cells += [character, _WIDE_CONTINUATION][:width]
        elif cells and not capabilities.is_ascii:  # A combining mark shares the cell of its base character.
            base_index = -2 if cells[-1] == _WIDE_CONTINUATION else -1
            cells[base_index] += character
    # Normalizing the state of a space keeps an invisible change of foreground or weight out of the diff.
    blank_state = _SgrState(background=state.background) if state.attributes in _INVISIBLE_ON_BLANK else state
    return cells, [blank_state if cell == " " else state for cell in cells]


def _find_changed_ranges(old_line: _CellLine, new_line: _CellLine) -> list[list[int]]:
    """Return the [start, end) column ranges to resend, from the left. Ranges with a short gap are merged."""
    characters, states = new_line.characters, new_line.states
    padding = len(states) - len(old_line.states)
    character_differs = map(ne, characters, old_line.characters + [" "] * padding, strict=False)
    state_differs = map(ne, states, old_line.states + [_DEFAULT_STATE] * padding, strict=False)
    cell_differs = map(or_, character_differs, state_differs, strict=False)
    ranges: list[list[int]] = []
    for x in compress(range(len(states)), cell_differs):
        if ranges and (ranges[-1][1] == x or _should_rewrite_gap(states, ranges[-1][1], x)):
            ranges[-1][1] = x + 1
        else:
            # A continuation cell can only be updated by resending its double-width character.
            start = x - 1 if x > 0 and characters[x] == _WIDE_CONTINUATION else x
            ranges.append([start, x + 1])
    return ranges


def _should_rewrite_gap(states: list[_SgrState], start: int, end: int) -> bool:
    """Return whether the unchanged cells in [`start`, `end`) are cheaper to resend than to skip."""
    cheap_states = states[start - 1], states[end], _DEFAULT_STATE
    return end - start <= _MAX_REWRITTEN_GAP and all(state in cheap_states for state in states[start:end])


def _write_cells(line: _CellLine, start: int, end: int, state: _SgrState, output: list[str]) -> _SgrState:
    """Append the cells [`start`, `end`) of `line` to `output`, from the SGR `state`, and return the final state."""
    for next_state, group in groupby(line.states[start:end]):
        group_end = start + len(list(group))
        text = "".join(line.characters[start:group_end])
        if text.isspace() and not next_state.attributes and state.attributes in _INVISIBLE_ON_BLANK:
            next_state = _SgrState(state.attributes, state.foreground, next_state.background)
        output += [_encode_state_change(state, next_state), text]
        state = next_state
        start = group_end
    return state


@lru_cache(maxsize=4096)
def _encode_state_change(old_state: _SgrState, new_state: _SgrState) -> str:
    """Return the SGR sequence that changes `old_state` into `new_state`, or "" if they are equal."""
    if new_state == old_state:
        return ""
    codes: list[str] = []  # An SGR sequence with no parameters is a reset.
    if new_state != _DEFAULT_STATE and new_state.attributes != old_state.attributes:
        codes = ["0", *filter(None, new_state)]
    elif new_state != _DEFAULT_STATE:
        if new_state.foreground != old_state.foreground:
            codes.append(new_state.foreground or _DEFAULT_FOREGROUND_CODE)
        if new_state.background != old_state.background:
            codes.append(new_state.background or _DEFAULT_BACKGROUND_CODE)
    return f"\x1b[{';'.join(codes)}m"


@lru_cache(maxsize=4096)
def _convert_style(style: Style | None, color_system: ColorSystem | None) -> _SgrState:
    """Return `style` as SGR parameters, with its colours downgraded to `color_system`."""

    def encode_colour(colour: Color | None, is_foreground: bool) -> str:
        if colour is None or colour.is_default or color_system is None:
            return ""
        return ";".join(colour.downgrade(color_system).get_ansi_codes(is_foreground))

    style = style or Style()
    attributes = ";".join(code for name, code in _ATTRIBUTE_CODES.items() if getattr(style, name))
    return _SgrState(attributes, encode_colour(style.color, True), encode_colour(style.bgcolor, False))
