"""Reads and writes a save's file: a zip of `header.json`, `.npy` arrays and the history. See docs/saves.md.

Each reader includes the changes in the save's journal, and raises a TrainerError that names the path if the file is
unreadable or invalid.
"""

import json
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from core.domains.game import Game
from core.domains.registry import rebuild_game
from core.domains.signature import has_inferred_wins
from core.grid.layout import MAX_BYTES
from core.session.learning_curve import LearningCurve, bin_curve
from core.session.session import Session
from core.session.snapshot import SessionHistory, Snapshot
from core.session.types import Checkpoint
from core.storage.deltas import MAX_SNAPSHOT_BYTES
from core.storage.history_index import HISTORY_INDEX_ENTRY, decode_checkpoints, list_lazy_snapshots
from core.storage.journal import Baseline, JournalReader, JournalWriter, open_journal
from core.storage.migrations import migrate_v1_header
from core.storage.npy import decode_npy, encode_npy_header, view_as_bytes
from core.storage.serialization import (
    FORMAT_VERSION,
    Header,
    deserialize_session,
    flatten_contents,
    serialize_snapshot,
    unflatten_contents,
)
from core.storage.snapshot_store import pack_history, unpack_history
from core.storage.validation import MAX_TIMESTAMP, require_in_interval, require_valid, translate_decode_errors
from core.training.loop_state import LoopState
from core.utils.errors import TrainerError

NOT_A_SAVE_MESSAGE = "not a tui-trainer save"
_FORMAT_NAME = "tui-trainer"
_ZIP_SIGNATURE = b"PK\3\4"
_HEADER_ENTRY = "header.json"
_ARRAY_SUFFIX = ".npy"
_REBASED_VERSION = 3
"""Version 2, except that a checkpoint can have a `base`. A file without such a checkpoint is written as version 2."""
_PREVIEW_BIN_COUNT = 60
_MAX_DEFLATED_BYTES = 32_000_000
"""Arrays with a larger total size are stored uncompressed, because deflating them would take seconds."""
_MAX_SUMMARY_MAGNITUDE = 1e100
_SUMMARY_KEYS = ("format", "saved", "episodes", "steps", "mean_return", "win_rate", "preview")
"""The header keys that only listings use. They are not part of a flat snapshot."""


class SaveSummary(NamedTuple):
    """The header values that a listing shows. Field names are header keys, and keys of the commands' JSON output."""

    game: str
    agent: str
    saved: float
    """The Unix time of the last write."""
    episodes: int
    steps: int
    labels_by_teacher: dict[str, int]
    mean_return: float | None
    win_rate: float | None
    preview: list[float]
    """The mean return in each of up to 60 equal ranges of episodes."""
    notes: dict[str, Any]
    """The session's `metadata`."""


def write_save(snapshot: Snapshot, file: BinaryIO, raise_if_cancelled: Callable[[], None] = lambda: None) -> Baseline:
    """Write `snapshot` to `file`, calling `raise_if_cancelled` between entries. Return the baseline for a journal."""
    header, arrays = serialize_snapshot(snapshot)
    current = flatten_contents(header, arrays)
    packed_history = pack_history(snapshot.undo_history, current, raise_if_cancelled)
    header = _build_summary_fields(snapshot) | header
    if packed_history.has_rebased_checkpoints:
        header["version"] = _REBASED_VERSION
    is_small = sum(array.nbytes for array in arrays.values()) < _MAX_DEFLATED_BYTES
    compression = zipfile.ZIP_DEFLATED if is_small else zipfile.ZIP_STORED
    with zipfile.ZipFile(file, "w", compression, compresslevel=2) as archive:
        archive.writestr(_HEADER_ENTRY, json.dumps(header, indent=1))
        for name, array in arrays.items():
            raise_if_cancelled()
            with archive.open(name + _ARRAY_SUFFIX, "w", force_zip64=True) as entry:
                entry.write(encode_npy_header(array))
                entry.write(view_as_bytes(array).data)
        for name, content in packed_history.entries.items():  # Deltas are already compressed.
            archive.writestr(name, content, None if name == HISTORY_INDEX_ENTRY else zipfile.ZIP_STORED)
    return Baseline(header["saved"], current, packed_history.snapshots)


def append_snapshot(snapshot: Snapshot, journal: JournalWriter) -> None:
    """Append `snapshot` to `journal` as one record."""
    header, arrays = serialize_snapshot(snapshot)
    current = flatten_contents(header, arrays)
    journal.append_record(_build_summary_fields(snapshot) | header, current, snapshot.undo_history)


def read_summary(path: Path) -> SaveSummary:
    """Return the summary of the save at `path`, without reading its arrays."""
    with _open_save(path) as (_, header, journal):
        records = journal.read_records(header["saved"])
        return _decode_summary(records[-1].metadata["header"] if records else header)


def read_game(path: Path) -> Game:
    """Return the game of the save at `path`, without reading its arrays."""
    with _open_save(path) as (_, header, _):
        return rebuild_game(str(header["game"]), str(header["layout"])[:MAX_BYTES])


def read_history(path: Path) -> tuple[list[Checkpoint], int]:
    """Return the checkpoints of the save at `path`, and the ID of its current state's parent. It needs no plug-in."""
    with _open_save(path) as (archive, header, journal):
        if records := journal.read_records(header["saved"]):
            index = records[-1].metadata["history"]
        elif header["version"] == 1:
            return [], 0
        else:
            index = json.loads(archive.read(HISTORY_INDEX_ENTRY))
        return decode_checkpoints(index), int(index["parent"])


def read_save(path: Path) -> Session:
    """Return the session in the save at `path`."""
    return read_save_and_baseline(path)[0]


def read_save_and_baseline(path: Path) -> tuple[Session, Baseline | None]:
    """Return the session at `path`, and its file's baseline: None if a journal was replayed, as the file is stale."""
    with _open_save(path) as (archive, header, journal):
        _decode_summary(header)  # Validates the summary keys.
        names = (name.removesuffix(_ARRAY_SUFFIX) for name in archive.namelist() if name.endswith(_ARRAY_SUFFIX))
        arrays = {name: decode_npy(name, archive.read(name + _ARRAY_SUFFIX)) for name in names}
        session = deserialize_session(header, arrays)
        current = flatten_contents({key: value for key, value in header.items() if key not in _SUMMARY_KEYS}, arrays)
        if header["version"] == 1:
            session.undo_history = SessionHistory(has_new_presses=bool(len(session.label_log.entries)))
        else:
            session.undo_history = unpack_history(archive.read, current, session.game)
        baseline = Baseline(header["saved"], current, list_lazy_snapshots(session.undo_history))
        if (replayed := journal.replay_records(baseline, session.game)) is None:
            return session, baseline
        current, history = replayed
        session = deserialize_session(*unflatten_contents(current))
        session.undo_history = history
        return session, None


@contextmanager
def _open_save(path: Path) -> Iterator[tuple[zipfile.ZipFile, Header, JournalReader]]:
    """Yield the archive, header and journal at `path`. Any exception in the block becomes a TrainerError."""
    try:
        with open_journal(path) as journal, path.open("rb") as file, translate_decode_errors():
            if file.read(len(_ZIP_SIGNATURE)) != _ZIP_SIGNATURE:
                raise TrainerError(NOT_A_SAVE_MESSAGE)
            archive = zipfile.ZipFile(file)
            if _HEADER_ENTRY not in archive.NameToInfo:
                raise TrainerError(NOT_A_SAVE_MESSAGE)
            _validate_entry_sizes(archive, path.stat().st_size)
            yield archive, _read_header(archive), journal
    except TrainerError as error:
        raise TrainerError(f"{path}: {error}") from None
    except OSError as error:
        raise TrainerError(f"cannot read {path}: {error.strerror}") from None


def _validate_entry_sizes(archive: zipfile.ZipFile, file_size: int) -> None:
    """No entry is read past its declared size, so these checks bound the memory that loading can allocate."""
    compressed_size = sum(entry.compress_size for entry in archive.filelist)
    require_in_interval("compressed_size", compressed_size, 0, file_size + 1)
    uncompressed_size = sum(entry.file_size for entry in archive.filelist)
    max_uncompressed_size = min(compressed_size + 2 * _MAX_DEFLATED_BYTES, 2 * MAX_SNAPSHOT_BYTES)
    require_in_interval("uncompressed_size", uncompressed_size, 0, max_uncompressed_size + 1)


def _read_header(archive: zipfile.ZipFile) -> Header:
    """Return the header of `archive` with the current keys. Its `version` is 1 or `FORMAT_VERSION`."""
    header = json.loads(archive.read(_HEADER_ENTRY))
    if not isinstance(header, dict) or header.get("format") != _FORMAT_NAME:
        raise TrainerError(NOT_A_SAVE_MESSAGE)
    version = header["version"]
    if version > _REBASED_VERSION:
        raise TrainerError(f"saved by a newer tui-trainer (format {version}); upgrade to open it")
    known_versions = 1, FORMAT_VERSION, _REBASED_VERSION
    require_valid(version in known_versions, f"version={version} must be one of {known_versions}")
    header["version"] = min(version, FORMAT_VERSION)
    return migrate_v1_header(header) if version == 1 else header


def _build_summary_fields(snapshot: Snapshot) -> Header:
    """Return the `_SUMMARY_KEYS` of `snapshot`. They include a finished episode whose last update is pending."""
    loop_state = LoopState.from_saved_arrays(snapshot.arrays)
    curve = LearningCurve(snapshot.curve_points, snapshot.curve_totals)
    curve = curve.preview_episodes(loop_state.get_pending_episode(), snapshot.teaching.role)
    preview = bin_curve(curve, _PREVIEW_BIN_COUNT).means.tolist()
    mean_return, win_rate = curve.summarize_recent(snapshot.game.has_wins)
    values = _FORMAT_NAME, time.time(), curve.episode_count, loop_state.step_count, mean_return, win_rate, preview
    return dict(zip(_SUMMARY_KEYS, values, strict=True))


def _decode_summary(header: Header) -> SaveSummary:
    summary = SaveSummary(
        game=str(header["game"]),
        agent=str(header["agent"]),
        saved=float(header["saved"]),
        episodes=int(header["episodes"]),
        steps=int(header["steps"]),
        labels_by_teacher={name: int(count) for name, count in header["labels_by_teacher"].items()},
        mean_return=None if header["mean_return"] is None else float(header["mean_return"]),
        win_rate=None if header["win_rate"] is None or has_inferred_wins(header) else float(header["win_rate"]),
        preview=[float(mean) for mean in header["preview"]],
        notes=dict(header["notes"]),
    )
    require_in_interval("saved", summary.saved, 0, MAX_TIMESTAMP)
    require_in_interval("abs(mean_return)", abs(summary.mean_return or 0.0), 0, _MAX_SUMMARY_MAGNITUDE)
    require_in_interval("abs(win_rate)", abs(summary.win_rate or 0.0), 0, _MAX_SUMMARY_MAGNITUDE)
    for mean in summary.preview:
        require_in_interval("abs(preview)", abs(mean), 0, _MAX_SUMMARY_MAGNITUDE)
    return summary
