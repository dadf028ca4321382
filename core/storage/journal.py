"""An append-only log of a save's changes since its file was last written. See docs/saves.md.

Appending a record costs a comparison and the changed blocks, whatever the size of the file and its history. The payload
is a patch of the current snapshot against the previous record's, followed by each history snapshot that is new in this
record. Metadata refers to history snapshots by ID: the baseline's are numbered from 0, and new ones follow.
"""

import json
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.domains.game import Game
from core.session.snapshot import LazySnapshot, SessionHistory
from core.storage.deltas import FlatSnapshot
from core.storage.history_index import build_history, build_history_index, list_lazy_snapshots
from core.storage.patches import apply_patch, copy_to_buffers, make_patch, skip_patch, view_as_flat
from core.storage.serialization import FLAT_HEADER_KEY, Header
from core.storage.snapshot_store import DeltaBase, RecoveredSource, get_unpacked_flat, is_unpacked, make_packed_snapshot
from core.utils.atomic_write import create_from_template, make_directory_durably, resolve_symlink, sync_directory

_RECORD_PREFIX = struct.Struct("<QQ")
"""The byte counts of a record's metadata and payload."""

type _Chunk = bytes | NDArray[np.uint8]


class Baseline(NamedTuple):
    """The contents of a save's file, which the first record of its journal is relative to."""

    timestamp: float
    """The header's `saved`, which identifies this write of the file."""
    current: FlatSnapshot
    history_snapshots: list[LazySnapshot]


class JournalRecord(NamedTuple):
    """One record's decoded metadata, and the file offset of its payload."""

    metadata: dict[str, Any]
    payload_offset: int


def get_journal_path(save_path: Path) -> Path:
    """Return the path of the journal of `save_path`. A symlink shares the journal of its target."""
    target = resolve_symlink(save_path)
    return target.parent / ".journals" / target.name


class JournalWriter:
    """Appends to the journal of `save_path`, whose file holds `baseline`. The first record replaces an old journal."""

    def __init__(self, save_path: Path, baseline: Baseline) -> None:
        self._save_path = save_path
        self._baseline_timestamp = baseline.timestamp
        self._byte_count = 0
        # The first record has the whole header, so that it does not depend on how a release serializes the file's.
        self._previous = {name: array for name, array in baseline.current.items() if name != FLAT_HEADER_KEY}
        self._snapshot_ids = {snapshot: index for index, snapshot in enumerate(baseline.history_snapshots)}
        self._next_snapshot_id = len(baseline.history_snapshots)

    def append_record(self, header: Header, current: FlatSnapshot, history: SessionHistory) -> None:
        """Append and sync one record. After an OSError, the next call overwrites the partial record.

        Args:
            header: The header with its summary keys, which listings read without the payload.
            current: The session's current snapshot.
            history: The session's history.
        """
        history = self._drop_unstorable_snapshots(history)
        layout, patch_chunks = make_patch(self._previous, current)
        chunks: list[_Chunk] = list(patch_chunks)
        snapshot_ids: dict[LazySnapshot, int] = {}
        new_entries: list[dict[str, Any]] = []
        for snapshot in list_lazy_snapshots(history):
            snapshot_ids[snapshot] = self._snapshot_ids.get(snapshot, self._next_snapshot_id + len(new_entries))
            if snapshot in self._snapshot_ids:
                continue
            entry: dict[str, Any] = {"id": snapshot_ids[snapshot], "steps": snapshot.step_count}
            if (flat := get_unpacked_flat(snapshot)) is not None:
                entry["layout"], patch_chunks = make_patch(current, flat)
                chunks += patch_chunks
            else:  # A checkpoint that a cancelled write has already packed.
                delta, base = snapshot.packed
                entry["base"] = snapshot_ids[base] if isinstance(base, LazySnapshot) else None
                chunks.append(delta)
            new_entries.append(entry)
        metadata = {
            "baseline": self._baseline_timestamp,
            "header": header,
            "history": build_history_index(history),
            "moment_ids": list(snapshot_ids.values()),
            "layout": layout,
            "new_moments": new_entries,
            "chunk_sizes": [len(chunk) for chunk in chunks],
            "checksum": _compute_checksum(chunks),
        }
        self._write_record(zlib.compress(json.dumps(metadata).encode(), 1), chunks)
        self._previous = current
        self._snapshot_ids = snapshot_ids
        self._next_snapshot_id += len(new_entries)

    def _drop_unstorable_snapshots(self, history: SessionHistory) -> SessionHistory:
        """Return `history` without a replay origin that cannot be stored, or the presses up to the last such one."""
        presses = list(takewhile(lambda press: self._can_store(press.snapshot_before), reversed(history.presses)))
        replay_origin = history.replay_origin
        if replay_origin and not self._can_store(replay_origin):
            replay_origin = None
        return history._replace(presses=tuple(reversed(presses)), replay_origin=replay_origin)

    def _can_store(self, snapshot: LazySnapshot) -> bool:
        """Return False for an undo snapshot or replay origin that exists only as a delta in memory."""
        return snapshot in self._snapshot_ids or is_unpacked(snapshot)

    def _write_record(self, metadata: bytes, chunks: list[Any]) -> None:
        path = get_journal_path(self._save_path)
        make_directory_durably(path.parent)
        is_first_record = self._byte_count == 0
        with create_from_template(path, self._save_path) if is_first_record else path.open("r+b") as file:
            file.truncate(file.seek(self._byte_count))
            file.writelines([_RECORD_PREFIX.pack(len(metadata), sum(map(len, chunks))), metadata, *chunks])
            file.flush()
            os.fsync(file.fileno())
            if is_first_record:
                sync_directory(path.parent)
            self._byte_count = file.tell()


class JournalReader:
    """Reads the journal in `file`, which is None for a save that has no journal."""

    def __init__(self, file: BinaryIO | None) -> None:
        self._file = file

    def read_records(self, baseline_timestamp: float) -> list[JournalRecord]:
        """Return the complete records for the file written at `baseline_timestamp`. Payloads are not verified."""
        records: list[JournalRecord] = []
        if (file := self._file) is None:
            return records
        offset, file_size = 0, os.fstat(file.fileno()).st_size
        while offset + _RECORD_PREFIX.size <= file_size:
            file.seek(offset)
            metadata_size, payload_size = _RECORD_PREFIX.unpack(file.read(_RECORD_PREFIX.size))
            payload_offset = file.tell() + metadata_size
            offset = payload_offset + payload_size
            if offset > file_size:
                break
            try:
                metadata = json.loads(zlib.decompress(file.read(metadata_size)))
            except zlib.error:
                break
            if metadata["baseline"] != baseline_timestamp:
                break
            records.append(JournalRecord(metadata, payload_offset))
        return records

    def replay_records(self, baseline: Baseline, game: Game) -> tuple[FlatSnapshot, SessionHistory] | None:
        """Apply the intact records to `baseline`, a save of `game`.

        Returns:
            The current snapshot and the history as of the last intact record, or None if there is no such record.
        """
        records = list(takewhile(self._is_intact, self.read_records(baseline.timestamp)))
        if not records:
            return None
        final_index, final_ids = records[-1].metadata["history"], records[-1].metadata["moment_ids"]
        required_ids = set(final_ids)
        checkpoint_snapshot_ids = set(final_ids[: len(final_index["points"])])
        snapshots = dict(enumerate(baseline.history_snapshots))
        current = copy_to_buffers(baseline.current)
        for record in records:
            chunks = self._read_chunks(record)
            apply_patch(current, record.metadata["layout"], chunks)
            for entry in record.metadata["new_moments"]:
                snapshot_id = entry["id"]
                if "base" in entry:
                    base: DeltaBase = {} if entry["base"] is None else snapshots[entry["base"]]
                    snapshots[snapshot_id] = make_packed_snapshot(entry["steps"], next(chunks), base, omits_logs=False)
                elif snapshot_id in required_ids:
                    buffers = copy_to_buffers(view_as_flat(current))
                    apply_patch(buffers, entry["layout"], chunks)
                    source = RecoveredSource(view_as_flat(buffers), snapshot_id not in checkpoint_snapshot_ids)
                    snapshots[snapshot_id] = LazySnapshot(int(entry["steps"]), source)
                else:
                    skip_patch(entry["layout"], chunks)
        history = build_history(final_index, [snapshots[snapshot_id] for snapshot_id in final_ids], game)
        return view_as_flat(current), history

    def _is_intact(self, record: JournalRecord) -> bool:
        return bool(_compute_checksum(self._read_chunks(record)) == record.metadata["checksum"])

    def _read_chunks(self, record: JournalRecord) -> Iterator[bytes]:
        assert self._file
        self._file.seek(record.payload_offset)
        return map(self._file.read, record.metadata["chunk_sizes"])


@contextmanager
def open_journal(save_path: Path) -> Iterator[JournalReader]:
    """Yield a reader for the journal of `save_path`.

    Open it before the save's file, because a concurrent writer replaces the file first and then removes the journal.
    """
    with ExitStack() as stack:
        try:
            file = stack.enter_context(get_journal_path(save_path).open("rb"))
        except FileNotFoundError, NotADirectoryError:
            file = None
        yield JournalReader(file)


def _compute_checksum(chunks: Iterable[Any]) -> int:
    """Return the CRC-32 of the concatenation of `chunks`."""
    checksum = 0
    for chunk in chunks:
        checksum = zlib.crc32(chunk, checksum)
    return checksum
