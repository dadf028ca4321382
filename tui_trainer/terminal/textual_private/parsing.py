"""Converts the tokens of terminal input into Textual events."""

import re
from collections.abc import Iterable

from textual import events
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual._xterm_parser import XTermParser
from textual.message import Message

from tui_trainer.terminal.sequences import ESC, PASTE_END, PASTE_START

# The button code has at most two digits, since Textual would report the extra buttons (128 and up) as the left one.
_MOUSE_OR_FOCUS_REPORT = re.compile(r"\x1b\[(?:<\d{1,2};\d{1,4};\d{1,4}[Mm]|[IO])")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


def parse_token(token: str, parser: XTermParser) -> Iterable[Message]:
    """Return the events for `token`, which is one complete character, escape sequence or paste.

    An unknown sequence has no events. Textual's `parser` would emit each of its characters as a key.
    """
    if token == ESC:
        return [events.Key("escape", None)]
    if token.startswith(PASTE_START):
        return [events.Paste(_CONTROL_CHARACTER.sub("", token.removeprefix(PASTE_START).replace(PASTE_END, "")))]
    if len(token) == 1 or _MOUSE_OR_FOCUS_REPORT.fullmatch(token):
        return parser.feed(token)
    keys = ANSI_SEQUENCES_KEYS.get(token)
    if isinstance(keys, str) and token.startswith("\x1bO"):  # The numeric keypad.
        return parser.feed(keys)
    # Textual's table maps Alt with a key to two keys, and drops the modifier of some others. Both are ignored.
    if isinstance(keys, tuple) and len(keys) == 1 and (";" not in token or "+" in keys[0].value):
        return [events.Key(keys[0].value, None)]
    return []
