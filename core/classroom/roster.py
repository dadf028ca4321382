"""Reads a roster: people and their public keys, in a CSV file from a spreadsheet, a form or a course system."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from core.classroom.roster_table import CsvRecord, RosterTable, parse_table
from core.classroom.ssh_keys import PRIVATE_KEY_PATTERN, contains_key, parse_public_key
from core.storage.directory import MAX_NAME_LENGTH, encode_file_stem, normalize_save_name
from core.utils.errors import TrainerError, translate_os_errors

MAX_CHARACTER_COUNT = 5_000_000
_MAX_REPORTED_ERRORS = 20
_NON_PERSON_NAME = re.compile(
    r"points possible|student, test|test student"  # Canvas
    r"|(overall|group) average|total\W*\d*"  # Moodle, and a spreadsheet's last row
    r"|.*_previewuser"  # Blackboard
    r"|zzdemo zzstudent|demo student",  # Brightspace
    re.IGNORECASE,
)
_PLACEHOLDERS = ("anonymous", "-", "n/a", "none", "unknown")


class RosterEntry(NamedTuple):
    """One person on a roster, with their SSH public keys."""

    name: str
    keys: list[str]
    identity: Mapping[str, str] = {}
    """The ID, username and email cells by heading; if there are none, the other cells that describe the person."""


class Roster(NamedTuple):
    """A parsed roster: one entry for each person, in order of first appearance."""

    entries: list[RosterEntry]
    skipped_rows: dict[int, str]
    """The first cell of each row that is not a person, by line number."""


class _ParsedRow(NamedTuple):
    """One row that describes a person. Each dict holds cells by heading."""

    line_number: int
    entry: RosterEntry
    identifiers: dict[str, str]
    attributes: dict[str, str]
    """Every cell that describes the person, normalized, including `identifiers`."""
    submission: dict[str, str]
    """The cells that describe a form response, such as its timestamp."""


def read_roster(path: Path) -> Roster:
    """Return the roster in the CSV file at `path`. Raises a TrainerError that lists every invalid line."""
    with translate_os_errors(f"cannot read {path}"):
        try:
            with path.open(encoding="utf-8-sig") as file:
                return _parse_roster(file.read(MAX_CHARACTER_COUNT + 1))
        except UnicodeDecodeError:
            raise TrainerError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from None
        except TrainerError as error:
            raise TrainerError(f"{path}: {error}") from None


def normalize_name(name: str) -> str:
    """Return a comparison key for `name` that ignores case, width, punctuation, spaces and invisible characters."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(character for character in folded if unicodedata.category(character)[0] not in "CPZ")


def find_conflicts(first: Mapping[str, str], second: Mapping[str, str]) -> list[str]:
    """Return the headings under which `first` and `second` have values that differ by more than case."""
    return [heading for heading, cell in first.items() if second.get(heading, cell).casefold() != cell.casefold()]


def _parse_roster(text: str) -> Roster:
    if len(text) > MAX_CHARACTER_COUNT:
        raise TrainerError(f"it may have at most {MAX_CHARACTER_COUNT:,} characters")
    if PRIVATE_KEY_PATTERN.search(text.lstrip()[:40]) and not re.search(r"[,;\t]", text.lstrip().partition("\n")[0]):
        raise TrainerError("it is a private key, not a CSV file of names and public keys")
    table = parse_table(text)
    skipped_rows = list(table.title_rows)
    errors: dict[int, str] = {}
    namesakes_by_name: dict[str, list[_ParsedRow]] = {}
    key_owners: dict[str, _ParsedRow] = {}
    for row in table.rows:
        try:
            if record := _parse_row(table, row):
                _add_record(record, namesakes_by_name.setdefault(normalize_name(record.entry.name), []), key_owners)
            else:
                skipped_rows.append(row)
        except TrainerError as error:
            errors[row.line_number] = f"line {row.line_number}: {error}"
    if errors:
        other_lines = ", ".join(map(str, list(errors)[_MAX_REPORTED_ERRORS:]))
        messages = list(errors.values())[:_MAX_REPORTED_ERRORS]
        raise TrainerError(". ".join([*messages, f"Also invalid: lines {other_lines}"] if other_lines else messages))
    if not (records := sorted(record for namesakes in namesakes_by_name.values() for record in namesakes)):
        raise TrainerError("nobody is listed")
    first_cells = {row.line_number: next(filter(None, row.cells))[:MAX_NAME_LENGTH] for row in skipped_rows}
    return Roster([record.entry for record in records], first_cells)


def _parse_row(table: RosterTable, row: CsvRecord) -> _ParsedRow | None:
    """Return the person in `row`, or None if it is not a person. Raises TrainerError for an invalid name or key."""
    identifiers = table.select_cells(row, "identifier")
    identifiers = {heading: cell for heading, cell in identifiers.items() if cell.lower() not in _PLACEHOLDERS}
    name = _join_name(table, row) or next(iter(identifiers.values()), "")
    if not any(map(contains_key, row.cells)) and (not name or _NON_PERSON_NAME.fullmatch(name)):
        return None
    key_cells = table.select_cells(row, "key")
    if sum(map(contains_key, row.cells)) > sum(map(contains_key, key_cells.values())):
        raise TrainerError("a key is outside the key column; put quotes around a cell that holds a comma")
    name = _validate_name(name)
    if not key_cells:
        raise TrainerError(f"{name} has no key")
    keys = list(dict.fromkeys(map(parse_public_key, key_cells.values())))
    other_cells = table.select_cells(row, "other")
    name_cells = table.select_cells(row, "name", "first_name", "last_name")
    attributes = {
        heading: normalize_save_name(" ".join(cell.split())) for heading, cell in (identifiers | other_cells).items()
    }
    attributes |= {heading: normalize_name(cell) for heading, cell in name_cells.items()}
    entry = RosterEntry(name, keys, {heading: attributes[heading] for heading in identifiers or other_cells})
    return _ParsedRow(row.line_number, entry, identifiers, attributes, table.select_cells(row, "submission"))


def _join_name(table: RosterTable, row: CsvRecord) -> str:
    """Return the full name in `row`. A `name` column may hold all of it, or only the part that the others lack."""
    first, name, last = (
        next(iter(table.select_cells(row, role).values()), "") for role in ("first_name", "name", "last_name")
    )
    if not name or (first and last):
        return name or f"{first} {last}".strip()
    words = set(map(normalize_name, name.split()))
    first, last = (part if set(map(normalize_name, part.split())) - words else "" for part in (first, last))
    return f"{first} {name} {last}".strip()


def _validate_name(cell: str) -> str:
    if any(unicodedata.category(character) in ("Cc", "Zl", "Zp") for character in cell):
        raise TrainerError("a name cannot hold a line break or a control character")
    if not encode_file_stem(name := normalize_save_name(" ".join(cell.split()))):
        raise TrainerError(f"a name must have 1 to {MAX_NAME_LENGTH} characters")
    return name


def _add_record(record: _ParsedRow, namesakes: list[_ParsedRow], key_owners: dict[str, _ParsedRow]) -> None:
    """Add the keys of `record` to the same person among `namesakes`, or append it as a new person."""
    person = next((earlier for earlier in namesakes if _is_same_person(record, earlier)), record)
    for key in record.entry.keys:
        if (owner := key_owners.get(key, person)) is not person:
            conflicts = find_conflicts(record.attributes, owner.attributes) if owner in namesakes else []
            detail = f", but differs in {', '.join(conflicts)}" if conflicts else ""
            raise TrainerError(
                f"{record.entry.name} has the same key as {owner.entry.name} on line {owner.line_number}{detail}"
            )
    key_owners.update(dict.fromkeys(record.entry.keys, person))
    if person is record:
        namesakes.append(record)
    else:
        person.entry.keys.extend([key for key in record.entry.keys if key not in person.entry.keys])
        person.attributes.update(record.attributes)


def _is_same_person(record: _ParsedRow, earlier: _ParsedRow) -> bool:
    """Return whether two rows with equal normalized names are one person. Raises TrainerError if it is ambiguous."""
    if find_conflicts(record.attributes, earlier.attributes):
        return False
    if record.identifiers.keys() & earlier.identifiers.keys() or set(record.entry.keys) & set(earlier.entry.keys):
        return True
    question = f"is {record.entry.name} the person on line {earlier.line_number}?"
    if record.entry.name != earlier.entry.name:
        raise TrainerError(f"{question} Spell the names alike if so, or else add a column of IDs")
    if unmatched_headings := sorted(record.attributes.keys() ^ earlier.attributes.keys()):
        raise TrainerError(
            f"{question} Only one of the rows has a value for {', '.join(unmatched_headings)}; fill in both"
        )
    return record.submission == earlier.submission
