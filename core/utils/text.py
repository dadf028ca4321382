"""Escapes and formats text for terminals and spreadsheets, so that user input is never interpreted as a command."""

import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, TextIO

_ROWS_PER_BLOCK = 4096
_TEXT_FORMAT_CHARACTERS = frozenset(
    "\u200b\u200c\u200d\u2060\u180e"  # Joiners and word separators, which many scripts and emoji are spelled with.
    "\u200e\u200f\u061c"  # Direction marks, which act as an invisible letter and override nothing.
).union(map(chr, range(0xE0020, 0xE0080)))  # The tags in a regional flag emoji.


def escape_unprintable(text: str) -> str:
    """Return `text` with control characters, line separators and bidirectional controls other than marks escaped."""
    if text.isprintable():
        return text
    return "".join(character if _is_text(character) else ascii(character)[1:-1] for character in text)


def _is_text(character: str) -> bool:
    return character.isprintable() or character in _TEXT_FORMAT_CHARACTERS or unicodedata.category(character) == "Zs"


def transpose_rows(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Return the columns of `rows` by name, in order of first appearance. A missing value becomes None."""
    column_names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in column_names}


def write_csv(file: TextIO, columns: Mapping[str, Sequence[Any]]) -> None:
    """Write a header and `columns` to `file` as CSV.

    Excel needs a BOM to read UTF-8, but other readers may misparse it, so it is written only for non-ASCII content.
    """
    blocks = [",".join(map(_format_csv_cell, columns)) + "\n", *iter_line_blocks(columns, _format_csv_cell, ",".join)]
    if not all(block.isascii() for block in blocks):
        file.write("\ufeff")
    file.writelines(blocks)


def iter_line_blocks(
    columns: Mapping[str, Sequence[Any]],
    format_value: Callable[[Any], str],
    join_cells: Callable[[tuple[str, ...]], str],
) -> Iterator[str]:
    """Yield one line for each row of `columns`, concatenated into blocks.

    `format_value` formats a cell, and `join_cells` joins a row's cells. Formatting by column is several times faster
    than `csv` or `json` are by row.
    """
    formatted_columns = [_format_column(values, format_value) for values in columns.values()]
    lines = map(join_cells, zip(*formatted_columns, strict=True))
    while block := list(islice(lines, _ROWS_PER_BLOCK)):
        yield "\n".join(block) + "\n"


def _format_column(values: Sequence[Any], format_value: Callable[[Any], str]) -> Iterator[str]:
    """Integers are the same in every format. Other columns mostly repeat a few values, so formatting is cached."""
    value_types = set(map(type, values))
    return map(
        repr if value_types == {int} else lru_cache(_ROWS_PER_BLOCK, typed=len(value_types) > 1)(format_value), values
    )


def _format_csv_cell(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = escape_unprintable(value)
    if text.lstrip().startswith(("=", "+", "-", "@")):  # A spreadsheet would run it as a formula.
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text
