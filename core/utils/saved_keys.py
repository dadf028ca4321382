"""Declares the key under which a field is written to a file, so that renaming the field does not change the format."""

from annotationlib import Format, get_annotations
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple


class SavedAs(NamedTuple):
    """`Annotated` metadata for a field of a NamedTuple or dataclass. Released files use `key`, so it never changes."""

    key: str | None


NOT_SAVED = SavedAs(None)


@cache
def get_saved_keys(record_type: type) -> Mapping[str, str | None]:
    """Return the file key of each field that declares one, by field name, in order of declaration."""
    return {
        field: marker.key
        for base in reversed(record_type.__mro__)
        for field, annotation in get_annotations(base, format=Format.FORWARDREF).items()
        for marker in getattr(annotation, "__metadata__", ())
        if isinstance(marker, SavedAs)
    }


def list_saved_keys(record_type: type) -> list[str]:
    """Return the file keys that `record_type` declares, in order of declaration."""
    return [key for key in get_saved_keys(record_type).values() if key]


def encode_record(record: object) -> dict[str, Any]:
    """Return the values of the saved fields of `record`, by file key. Nested records are not encoded."""
    record_type: type = type(record)
    return {key: getattr(record, field) for field, key in get_saved_keys(record_type).items() if key}


def decode_record[Record](record_type: type[Record], values: Mapping[str, Any]) -> Record:
    """Invert `encode_record`. Raises `TypeError` for an unknown key, or a missing one whose field has no default."""
    declaring_type: type = record_type
    fields = {key: field for field, key in get_saved_keys(declaring_type).items()}
    if unknown_keys := {*values} - fields.keys():
        raise TypeError(f"unknown key {min(unknown_keys)!r}")
    return record_type(**{fields[key]: value for key, value in {**values}.items()})
