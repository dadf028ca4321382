"""Stores the snapshots of a session's history, each as a delta against a base. Computing that delta is "packing".

A checkpoint is packed once, against its parent, unless that would make its chain of deltas slow to replay. An undo
snapshot is packed against the next newer one, or else the current snapshot. So a write repacks only the newest, and can
omit the oldest.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from core.domains.game import Game
from core.session.snapshot import LazySnapshot, Press, SessionHistory, Snapshot
from core.storage.deltas import FlatSnapshot, apply_delta, compute_delta, count_replayed_bytes
from core.storage.history_index import (
    HISTORY_INDEX_ENTRY,
    build_history,
    build_history_index,
    decode_checkpoints,
    list_lazy_snapshots,
)
from core.storage.serialization import deserialize_session, flatten_contents, serialize_snapshot, unflatten_contents
from core.storage.validation import require_in_interval, translate_decode_errors

_MAX_UNDO_BYTES = 600_000
_MAX_REPLAYED_BYTES = 32_000_000
_CHECKPOINT_COMPRESSION_LEVEL = 6

type DeltaBase = LazySnapshot | FlatSnapshot
"""What a delta is relative to. An empty `FlatSnapshot` makes the delta self-contained."""


class _PackedSnapshot(NamedTuple):
    """The value of `LazySnapshot.packed`."""

    delta: bytes
    base: DeltaBase


@dataclass(frozen=True)
class RecoveredSource:
    """The `LazySnapshot.source` of a snapshot that was read from a journal and is not packed yet."""

    flat: FlatSnapshot
    omits_logs: bool

    def __call__(self) -> Snapshot:
        return _decode_snapshot(self.flat, self.omits_logs)


class PackedHistory(NamedTuple):
    """A history as it is written to a save."""

    entries: dict[str, bytes]
    """The archive's entries by name."""
    snapshots: list[LazySnapshot]
    """The snapshots in `entries`, in the order of `list_lazy_snapshots`."""
    has_rebased_checkpoints: bool
    """Whether any checkpoint's base is not its parent, which requires format version 3."""


def pack_history(
    history: SessionHistory, current: FlatSnapshot, raise_if_cancelled: Callable[[], None]
) -> PackedHistory:
    """Return the archive entries for `history`, and cache each new delta on its `LazySnapshot`.

    Args:
        history: Its oldest presses are omitted once their deltas exceed `_MAX_UNDO_BYTES`.
        current: The session's current snapshot.
        raise_if_cancelled: Called after each checkpoint is packed.
    """
    entries: dict[str, bytes] = {}
    checkpoint_ids = {snapshot: checkpoint.id for checkpoint, snapshot in history.checkpoints}
    rebased_ids: dict[int, int] = {}
    for checkpoint, snapshot in history.checkpoints:
        if snapshot.packed is None:
            base = _choose_base(history.checkpoints[checkpoint.parent - 1][1]) if checkpoint.parent else {}
            _pack_snapshot(snapshot, base, _CHECKPOINT_COMPRESSION_LEVEL)
            snapshot.source = partial(_decode_snapshot, snapshot, omits_logs=False)
            raise_if_cancelled()
        delta, base = snapshot.packed
        entries[f"points/{checkpoint.id}"] = delta
        base_id = checkpoint_ids[base] if isinstance(base, LazySnapshot) else 0
        if base_id != checkpoint.parent:
            rebased_ids[checkpoint.id] = base_id

    undo_deltas = _pack_undo_snapshots(history.presses, current)
    entries |= {f"undo/{number}": delta for number, delta in enumerate(undo_deltas, 1)}
    history = history._replace(presses=history.presses[len(history.presses) - len(undo_deltas) :])
    if history.replay_origin:
        entries["opening"] = _pack_snapshot(history.replay_origin, current)

    index = build_history_index(history)
    for checkpoint_id, base_id in rebased_ids.items():
        index["points"][checkpoint_id - 1]["base"] = base_id
    entries[HISTORY_INDEX_ENTRY] = json.dumps(index).encode()
    return PackedHistory(entries, list_lazy_snapshots(history), bool(rebased_ids))


def unpack_history(read_entry: Callable[[str], bytes], current: FlatSnapshot, game: Game) -> SessionHistory:
    """Return the history in an archive. This inverts `pack_history`; a delta is applied only when it is needed.

    Args:
        read_entry: Returns the content of an archive entry by name.
        current: The archive's current snapshot.
        game: The game against which the presses' transitions are validated.
    """
    index = json.loads(read_entry(HISTORY_INDEX_ENTRY))
    snapshots: list[LazySnapshot] = []
    base: DeltaBase
    for checkpoint, entry in zip(decode_checkpoints(index), index["points"], strict=True):
        base_id = int(entry.get("base", checkpoint.parent))
        require_in_interval(f"points[{checkpoint.id - 1}].base", base_id, 0, checkpoint.id)
        base = snapshots[base_id - 1] if base_id else {}
        delta = read_entry(f"points/{checkpoint.id}")
        snapshots.append(make_packed_snapshot(entry["steps"], delta, base, omits_logs=False))
    for number, entry in enumerate(index["undo"], 1):
        base = snapshots[-1] if number > 1 else current
        snapshots.append(make_packed_snapshot(entry["steps"], read_entry(f"undo/{number}"), base, omits_logs=True))
    if index["opening"] is not None:
        snapshots.append(make_packed_snapshot(index["opening"], read_entry("opening"), current, omits_logs=True))
    return build_history(index, snapshots, game)


def make_packed_snapshot(step_count: int, delta: bytes, base: DeltaBase, omits_logs: bool) -> LazySnapshot:
    """Return a snapshot at `step_count` that applies `delta` to `base` on demand. See `deserialize_session`."""
    snapshot: LazySnapshot = LazySnapshot(int(step_count), lambda: _decode_snapshot(snapshot, omits_logs))
    snapshot.packed = _PackedSnapshot(delta, base)
    return snapshot


def is_unpacked(snapshot: LazySnapshot) -> bool:
    """Return whether the content of `snapshot` is in memory, so that reading it applies no delta."""
    return isinstance(snapshot.source, Snapshot | RecoveredSource)


def get_unpacked_flat(snapshot: LazySnapshot) -> FlatSnapshot | None:
    """Return the flat form of `snapshot`, or None if it exists only as a delta."""
    if isinstance(source := snapshot.source, Snapshot):
        return flatten_contents(*serialize_snapshot(source))
    return source.flat if isinstance(source, RecoveredSource) else None


def _choose_base(parent: LazySnapshot) -> DeltaBase:
    """Return `parent` if its chain is fast to replay; else the chain's root, or no base if the root is dissimilar."""
    root, replayed_bytes = parent, 0
    while isinstance(root.packed.base, LazySnapshot):
        if replayed_bytes <= _MAX_REPLAYED_BYTES:
            with translate_decode_errors():
                replayed_bytes += count_replayed_bytes(root.packed.delta)
        root = root.packed.base
    if replayed_bytes <= _MAX_REPLAYED_BYTES:
        return parent
    return root if 2 * len(parent.packed.delta) < len(root.packed.delta) else {}


def _pack_undo_snapshots(presses: Sequence[Press], current: FlatSnapshot) -> list[bytes]:
    """Return the deltas of `presses`, newest first, up to and including the one that exceeds `_MAX_UNDO_BYTES`."""
    deltas, byte_count = [], 0
    base: DeltaBase = current
    for press in reversed(presses):
        if byte_count > _MAX_UNDO_BYTES:
            break
        snapshot = press.snapshot_before
        is_cached = snapshot.packed and snapshot.packed.base is base
        delta = snapshot.packed.delta if is_cached else _pack_snapshot(snapshot, base)
        deltas.append(delta)
        byte_count += len(delta)
        base = snapshot
    return deltas


def _pack_snapshot(snapshot: LazySnapshot, base: DeltaBase, compression_level: int = 1) -> bytes:
    """Return the delta of `snapshot` against `base`, and cache it in `snapshot.packed`."""
    delta = compute_delta(_resolve_flat(base), _resolve_flat(snapshot), compression_level)
    snapshot.packed = _PackedSnapshot(delta, base)
    return delta


def _resolve_flat(snapshot: DeltaBase) -> FlatSnapshot:
    """Return the flat form of `snapshot`, by applying its chain of deltas to the nearest unpacked base."""
    deltas = []
    while isinstance(snapshot, LazySnapshot):
        if (flat := get_unpacked_flat(snapshot)) is not None:
            snapshot = flat
        else:
            delta, snapshot = snapshot.packed
            deltas.append(delta)
    for delta in reversed(deltas):
        snapshot = apply_delta(snapshot, delta)
    return snapshot


def _decode_snapshot(snapshot: DeltaBase, omits_logs: bool) -> Snapshot:
    with translate_decode_errors():
        header, arrays = unflatten_contents(_resolve_flat(snapshot))
        return deserialize_session(header, arrays, omits_logs).snapshot()
