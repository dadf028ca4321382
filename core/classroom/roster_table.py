"""Finds the separator, the heading row and the role of each column in a roster's CSV text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from core.classroom.ssh_keys import contains_key
from core.utils.errors import TrainerError

MAX_ROWS = 5000
MAX_COLUMNS = 1000
_MAX_TITLE_ROWS = 50

_QUALIFIER = r"(?:(?:what is|what s|please|enter|type|your|the|student|students|s|user|participant|preferred|legal) )*"
_ROLE_PATTERNS = {
    "identifier": r"(?:(?:sis|student|user|login|org|defined|your|university|school|candidate|matriculation) ?)*"
    r"(?:id(?: number)?|number|no|user ?name|login|net ?id)|(?:\w+ ){0,4}e ?mail(?: address)?",
    "first_name": rf"{_QUALIFIER}(?:(?:first|given|fore) ?names?|vorname|prénom)(?: s)?",
    "last_name": rf"{_QUALIFIER}(?:(?:last|family|sur) ?names?|nachname|apellidos?)(?: s)?",
    "name": rf"{_QUALIFIER}(?:(?:full|display|first and last) ?)?name ?\d?(?: first(?: and)? last| last first)?"
    r"|student|participant|guest|nom|nombre",
    "key": r"(?:(?:ssh|public|pub) ?)*keys? ?\d*",
    "submission": r"timestamp|(?:start|completion|last modified) time"
    r"|date|submitted(?: on)?|attempt|response(?: number)?",
}
"""By normalized heading; the first match wins. A submission column describes a form response, not its author."""
_NAME_ROLES = ("name", "first_name", "last_name")


class CsvRecord(NamedTuple):
    """A CSV record's stripped cells, and the line, from 1, on which it starts."""

    line_number: int
    cells: list[str]


class RosterTable(NamedTuple):
    """A roster's CSV records, with the heading and role of each column."""

    headings: list[str]
    """Normalized and unique."""
    roles: list[str]
    """For each column, a key of `_ROLE_PATTERNS`, or "other"."""
    rows: list[CsvRecord]
    title_rows: list[CsvRecord]
    """The rows above the heading row."""

    def select_cells(self, row: CsvRecord, *roles: str) -> dict[str, str]:
        """Return the non-empty cells of `row` in the columns with these `roles`, by heading."""
        columns = zip(self.headings, self.roles, row.cells, strict=False)
        return {heading: cell for heading, role, cell in columns if cell and role in roles}


def parse_table(text: str) -> RosterTable:
    """Return the table in the CSV `text`.

    The heading row is the one, under any separator, that has the most known headings and precedes the first key. A file
    with two columns, a name and a key, needs no heading row.
    """
    first_rows = {separator: list(islice(_split_rows(text, separator), _MAX_TITLE_ROWS + 1)) for separator in ",;\t"}
    scores = {
        (separator, index): _score_headings(row)
        for separator, rows in first_rows.items()
        for index, row in enumerate(takewhile(_may_be_heading, rows))
    }
    if any(scores.values()):
        separator, index = max(scores, key=scores.__getitem__)
        rows = _read_rows(text, separator)
        heading_cells = rows[index].cells
        data_rows = [row for row in rows[index + 1 :] if row.cells != heading_cells]
        return _build_table(heading_cells, data_rows, rows[:index])
    for separator, rows in first_rows.items():
        if rows and len(cells := rows[0].cells) == 2 and contains_key(cells[1]):
            return _build_table(["name", "key"], _read_rows(text, separator), [])
    raise TrainerError("it needs a heading row with a column called name, and a column of public keys")


def _read_rows(text: str, separator: str) -> list[CsvRecord]:
    if len(rows := list(islice(_split_rows(text, separator), MAX_ROWS + 1))) > MAX_ROWS:
        raise TrainerError(f"it may have at most {MAX_ROWS:,} rows")
    return rows


def _split_rows(text: str, separator: str) -> Iterator[CsvRecord]:
    """Yield the rows of `text`, without blank rows and trailing empty cells."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line_number = 1
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                while not cells[-1]:
                    cells.pop()
                if len(cells) > MAX_COLUMNS:
                    raise TrainerError(f"line {line_number}: a row may have at most {MAX_COLUMNS:,} columns")
                yield CsvRecord(line_number, cells)
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise TrainerError(f"line {line_number}: {error}") from None


def _normalize_heading(cell: str) -> str:
    return " ".join(word[0] for word in islice(re.finditer(r"[^\W_]+", cell.lower()), 20))


def _classify_heading(cell: str) -> str:
    heading = _normalize_heading(re.sub(r"\(.{3,60}?\)$", "", cell))
    return next((role for role, pattern in _ROLE_PATTERNS.items() if re.fullmatch(pattern, heading)), "other")


def _may_be_heading(row: CsvRecord) -> bool:
    """Return False if `row` has a key, unless it is an example in a form's question, which is worded as a request."""
    return not any(
        contains_key(cell[:60]) and not re.search(r"(?i)\b(paste|your|example)\b", cell) for cell in row.cells
    )


def _score_headings(row: CsvRecord) -> int:
    """Rank `row` by known roles and then by width. Zero unless a column can name a guest and there is another."""
    roles = set(map(_classify_heading, row.cells))
    if len(row.cells) < 2 or roles.isdisjoint((*_NAME_ROLES, "identifier")):
        return 0
    return len(roles - {"other"}) * MAX_COLUMNS + len(row.cells)


def _build_table(heading_cells: list[str], rows: list[CsvRecord], title_rows: list[CsvRecord]) -> RosterTable:
    column_count = max(len(cells) for cells in [heading_cells, *(row.cells for row in rows)])
    padded = heading_cells + [""] * (column_count - len(heading_cells))
    headings: list[str] = []
    for number, heading in enumerate(map(_normalize_heading, padded), 1):
        headings.append(heading if heading and heading not in headings else f"column {number}")
    roles = list(map(_classify_heading, padded))
    if "id" in headings and "completion time" in headings:  # Microsoft Forms numbers its responses.
        roles[headings.index("id")] = "submission"
    cells = [(index, cell) for row in rows for index, cell in enumerate(row.cells) if cell]
    cell_counts = Counter(index for index, _ in cells)
    key_counts = Counter(index for index, cell in cells if roles[index] == "other" and contains_key(cell))
    for index, key_count in key_counts.most_common():
        # A key beyond the last heading is usually in a row that an unquoted comma has shifted.
        if "key" not in roles or (2 * key_count >= cell_counts[index] and index < len(heading_cells)):
            roles[index] = "key"
    if rows and "key" not in roles:
        raise TrainerError("no column holds public keys, such as ssh-ed25519 AAAA...")
    return RosterTable(headings, roles, rows, title_rows)
