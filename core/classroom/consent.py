"""A guest's consent log: one JSON line for each consent, with its time and the exact text."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from core.utils.errors import translate_os_errors

_CONSENT_FILE = "consent.jsonl"


def read_consents(directory: Path) -> dict[str, str]:
    """Return the ISO 8601 time of each consent in `directory` by text, oldest first. Invalid lines are skipped."""
    times = {}
    with suppress(OSError):
        for line in (directory / _CONSENT_FILE).read_bytes().splitlines():
            with suppress(ValueError, LookupError, TypeError):
                entry = json.loads(line)
                times[str(entry["text"])] = str(entry["time"])
    return times


def record_consent(directory: Path, text: str) -> None:
    """Append a consent to `text`, at the current time, to the log in `directory`, and sync it."""
    entry = {"answer": "agreed", "time": datetime.now(UTC).isoformat(timespec="seconds"), "text": text}
    with translate_os_errors("cannot keep your answer"), (directory / _CONSENT_FILE).open("a+b") as file:
        file.seek(0)
        lacks_newline = file.read()[-1:] not in (b"", b"\n")  # After an interrupted write or a manual edit.
        file.write(b"\n" * lacks_newline + json.dumps(entry).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
