"""The output formatting that the `saves` commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

from core.utils.errors import translate_os_errors
lazy from core.storage.format import SaveSummary


def format_local_time(timestamp: float) -> str:
    """Return the Unix `timestamp` as "YYYY-MM-DD HH:MM+ZZ:ZZ" in the local time zone."""
    return datetime.fromtimestamp(timestamp).astimezone().isoformat(" ", "minutes")


def strip_utc_offset(local_time: str) -> str:
    """Return `local_time`, from `format_local_time`, as "YYYY-MM-DD HH:MM"."""
    return local_time[:16]


def build_save_record(name: str, summary: SaveSummary) -> dict[str, Any]:
    """Return the row of `saves list` for the save `name` with `summary`."""
    counts = {"episodes": summary.episodes, "steps": summary.steps, "labels": sum(summary.labels_by_teacher.values())}
    return {
        "name": name,
        "game": summary.game,
        "agent": summary.agent,
        **counts,
        "win_rate": summary.win_rate,
        "saved": format_local_time(summary.saved),
    }


@contextmanager
def open_output(path: Path | None) -> Iterator[TextIO]:
    """Yield a new UTF-8 file at `path`, which must not exist, or standard output if `path` is None."""
    if path is None:
        yield sys.stdout
        return
    with translate_os_errors(f"cannot write {path}"), path.open("x", encoding="utf-8", newline="") as file:
        yield file
