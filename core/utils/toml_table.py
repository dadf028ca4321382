"""Reads a hand-written TOML file key by key, and reports each invalid value with its line number."""

import reprlib
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from core.utils.errors import TrainerError, make_unknown_name_error
from core.utils.toml_positions import KeyPath, find_unclosed_line, find_value_line

_MAX_CHARACTERS = 100_000
_MAX_LINES = 1000
_TYPE_DESCRIPTIONS = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false"}


def read_toml_text(path: Path) -> str:
    """Return the UTF-8 text at `path`, with no BOM. An oversized file is read only far enough to be rejected."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(_MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise TrainerError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (OSError, ValueError) as error:
        raise TrainerError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


class TomlTable:
    """A table with case-insensitive keys and validating accessors, which take each `key` in lower case.

    Every error is a `TrainerError` that starts with the file name and the line number.
    """

    def __init__(self, file_name: str, text: str, values: dict[str, Any], key_path: KeyPath = ()) -> None:
        """Wrap `values`, the table at `key_path` in the document `text`."""
        self.file_name = file_name
        self._text, self._values, self._key_path = text, values, key_path
        self._original_keys = {key.lower(): key for key in reversed(values)}
        for key in values:
            if self._original_keys[key.lower()] != key:
                raise self._make_located_error((*key_path, key), f"{key.lower()} is given twice")

    @classmethod
    def parse_text(cls, file_name: str, text: str) -> TomlTable:
        """Return the root table of the document `text`. `file_name` is used only in errors."""
        if len(text) > _MAX_CHARACTERS or text.count("\n") > _MAX_LINES:
            raise TrainerError(
                f"{file_name}: it may have at most {_MAX_LINES:,} lines and {_MAX_CHARACTERS:,} characters"
            )
        try:
            return cls(file_name, text, tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise TrainerError(f"{file_name}: {_describe_syntax_error(error)}") from None
        except (ValueError, RecursionError) as error:
            raise TrainerError(f"{file_name}: {error}") from None

    def __contains__(self, key: str) -> bool:
        return key in self._original_keys

    def reject_unknown_keys(self, keys: Iterable[str]) -> None:
        """Raise an error for the table's first key that is not among `keys`."""
        valid_keys = list(keys)
        for key in map(str.lower, self._values):
            if key not in valid_keys:
                raise self.make_error(key, str(make_unknown_name_error("key", key, valid_keys)))

    def get_raw(self, key: str) -> Any:
        """Return the unvalidated value of `key`, which must be present."""
        return self._values[self._original_keys[key]]

    def get_value[ValueT: (str, int, float, bool)](
        self, key: str, value_type: type[ValueT], default: ValueT | None = None
    ) -> ValueT:
        """Return the value of `key` as `value_type`; an int is a valid float. With no `default`, `key` is required."""
        if key not in self and default is None:
            raise self.make_error("", f"{key} is missing")
        value = self.get_raw(key) if key in self else default
        if type(value) is not value_type and (value_type, type(value)) != (float, int):
            raise self.make_error(key, f"{key} must be {_TYPE_DESCRIPTIONS[value_type]}, not {_format_value(value)}")
        return value_type(value)  # type: ignore[arg-type]

    def get_in_range[ValueT: (str, int, float, bool)](
        self, key: str, low: ValueT, high: ValueT, default: ValueT | None = None
    ) -> ValueT:
        """As `get_value`, for a value of the type of `low` that must be in [`low`, `high`]."""
        value = self.get_value(key, type(low), default)
        if not low <= value <= high:
            raise self.make_error(key, f"{key} must be between {low:,} and {high:,}, not {_format_value(value)}")
        return value

    def get_text(self, key: str, max_length: int, default: str | None = None) -> str:
        """Return the string at `key`, with whitespace collapsed. It may be empty only if `default` is."""
        text = " ".join(self.get_value(key, str, default).split())
        if len(text) > max_length or not (text or default == ""):
            raise self.make_error(key, f"{key} must have 1 to {max_length} characters, not {len(text)}")
        return text

    def get_list(self, key: str) -> list[Any]:
        """Return the array at `key`. A single value gives a list of one, and a missing key an empty list."""
        value = self.get_raw(key) if key in self else []
        return value if isinstance(value, list) else [value]

    def get_tables(self, key: str) -> list[TomlTable]:
        """As `get_list`, where every element must be a table."""
        elements = self.get_list(key)
        for index, element in enumerate(elements):
            if not isinstance(element, dict):
                raise self.make_error(key, f"{key} must be a table, such as {key} = {{ ... }}", index)
        return [
            TomlTable(self.file_name, self._text, element, self._get_key_path(key, index))
            for index, element in enumerate(elements)
        ]

    def get_table(self, key: str) -> TomlTable:
        """Return the only table at `key`, or an empty table if `key` is missing."""
        tables = self.get_tables(key)
        if len(tables) > 1:
            raise self.make_error(key, f"there must be only one {key}", 1)
        return tables[0] if tables else TomlTable(self.file_name, self._text, {}, self._key_path)

    def get_line_aligned_text(self, key: str) -> str:
        """Return the string at `key`, padded with leading blank lines so that its line numbers are the file's."""
        line_number = find_value_line(self._text, self._get_key_path(key))
        starts_on_next_line = self._text.split("\n")[line_number - 1].endswith(('"""', "'''", '"""\\'))
        return "\n" * (line_number - 1 + starts_on_next_line) + self.get_value(key, str)

    def make_error(self, key: str, message: str, index: int | None = None) -> TrainerError:
        """Return an error with `message` at the line of `key`, or of this table if `key` is missing.

        `index` selects the invalid element, if the value of `key` is an array.
        """
        return self._make_located_error(self._get_key_path(key, index) if key in self else self._key_path, message)

    @contextmanager
    def locate_errors(self, key: str) -> Iterator[None]:
        """Prefix the message of any `TrainerError` from the body with the file name and the line of `key`."""
        try:
            yield
        except TrainerError as error:
            raise self.make_error(key, str(error)) from None

    def _get_key_path(self, key: str, index: int | None = None) -> KeyPath:
        """Return the path to `key`, which must be present. `index` is appended only if the value is an array."""
        key_path = (*self._key_path, self._original_keys[key])
        return (*key_path, index) if index is not None and isinstance(self.get_raw(key), list) else key_path

    def _make_located_error(self, key_path: KeyPath, message: str) -> TrainerError:
        return TrainerError(f"{self.file_name}: line {find_value_line(self._text, key_path)}: {message}")


def _format_value(value: object) -> str:
    """Return a one-line, abbreviated form of `value` for an error message."""
    return str(value).lower() if isinstance(value, bool) else reprlib.repr(value)


def _describe_syntax_error(error: tomllib.TOMLDecodeError) -> str:
    """Locate `error`, and name a non-ASCII character there, since a no-break space or a curly quote looks correct."""
    character = error.doc[error.pos : error.pos + 1]
    if not character:
        return f"line {find_unclosed_line(error.doc)}: {error.msg}"
    detail = "" if character.isascii() else f", at U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()
    return f"line {error.lineno}, column {error.colno}: {error.msg}{detail}"
