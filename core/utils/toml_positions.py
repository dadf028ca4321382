"""Finds the line of a value in TOML text, since `tomllib` keeps no positions."""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

type KeyPath = tuple[str | int, ...]

_CLOSING_BRACKETS = {"[": "]", "{": "}"}
_MULTILINE_QUOTES = ('"""', "'''")
_TOKEN = re.compile(
    r"""
      "{3} (?: \\. | [^\\] )*? "{3,5} | '{3} .*? '{3,5}  # A multi-line string,
    | "{3} | '{3}                                       # or the start of one that never ends.
    | " (?: \\. | [^"\\\n] )* " | ' [^'\n]* '            # A one-line string.
    | \# [^\n]*
    | [][{},\n]
    """,
    re.VERBOSE | re.DOTALL,
)


def find_value_line(text: str, key_path: KeyPath) -> int:
    """Return the 1-based line on which the value at `key_path` begins. `text` must be valid TOML.

    The value begins just after the longest prefix of `text` that lacks it.
    """

    def contains_value(prefix: tuple[int, str]) -> bool:
        length, closing_brackets = prefix
        value: Any = tomllib.loads(text[:length] + closing_brackets)
        try:
            for key in key_path:
                value = value[key]
        except LookupError:
            return False
        return True

    prefixes = [(0, ""), *_iter_prefixes(text)]
    length, _ = prefixes[max(bisect_left(prefixes, True, key=contains_value) - 1, 0)]
    return _get_line_number(text, length)


def find_unclosed_line(text: str) -> int:
    """Return the line of the innermost string, array or inline table that `text` never closes, or its last line."""
    offsets = [len(text.rstrip())]
    for token in _TOKEN.finditer(text):
        if token[0] in _MULTILINE_QUOTES:
            return _get_line_number(text, token.start())
        if token[0] in _CLOSING_BRACKETS:
            offsets.append(token.start())
        elif token[0] in _CLOSING_BRACKETS.values() and len(offsets) > 1:
            offsets.pop()
    return _get_line_number(text, offsets[-1])


def _iter_prefixes(text: str) -> Iterator[tuple[int, str]]:
    """Yield the length of each prefix that ends between two values, and the brackets that make it valid TOML."""
    closing_brackets = ""
    for token in _TOKEN.finditer(text):
        if token[0] in _CLOSING_BRACKETS:
            closing_brackets = _CLOSING_BRACKETS[token[0]] + closing_brackets
        elif token[0] in _CLOSING_BRACKETS.values():
            closing_brackets = closing_brackets[1:]
        elif token[0] in (",", "\n"):
            yield token.end(), closing_brackets


def _get_line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
