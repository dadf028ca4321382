"""Compressed differences between flat snapshots. Bytes that two snapshots share take almost no space.

A delta is one zlib stream. Its first line is the JSON index `{name: [length, prefix_length]}`, where `prefix_length`
counts the leading bytes that equal the base's. Each name's remaining bytes follow, XORed with the base's where it has
any.
"""

import json
import zlib

import numpy as np
from numpy.typing import NDArray

from core.storage.validation import require_in_interval, require_valid

type FlatSnapshot = dict[str, NDArray[np.uint8]]
"""A serialized snapshot as named 1-D byte arrays."""

MAX_SNAPSHOT_BYTES = 1_500_000_000
EMPTY_BYTES = np.zeros(0, np.uint8)
_MAX_INDEX_BYTES = 1 << 16


def compute_delta(base: FlatSnapshot, target: FlatSnapshot, compression_level: int = 1) -> bytes:
    """Return the delta that turns `base` into `target`, compressed at zlib's `compression_level`."""
    index, segments = {}, []
    for name, new in target.items():
        old = base.get(name, EMPTY_BYTES)[: len(new)]
        xor = old ^ new[: len(old)]
        prefix_length = int((xor != 0).argmax()) if xor.any() else len(old)
        index[name] = len(new), prefix_length
        segments += [xor[prefix_length:], new[len(old) :]]
    compressor = zlib.compressobj(compression_level)
    chunks = [compressor.compress(json.dumps(index).encode() + b"\n")]
    chunks += [compressor.compress(segment.data) for segment in segments]
    return b"".join([*chunks, compressor.flush()])


def count_replayed_bytes(delta: bytes) -> int:
    """Return the total length of the arrays that applying `delta` rebuilds. Only its index is decompressed."""
    index_line = zlib.decompressobj().decompress(delta[:_MAX_INDEX_BYTES], _MAX_INDEX_BYTES).partition(b"\n")[0]
    return sum(length for length, prefix_length in json.loads(index_line).values() if prefix_length < length)


def apply_delta(base: FlatSnapshot, delta: bytes) -> FlatSnapshot:
    """Return the target that `delta` encodes against `base`. Unchanged arrays are views of those in `base`."""
    decompressor = zlib.decompressobj()
    content = decompressor.decompress(delta, MAX_SNAPSHOT_BYTES)
    require_valid(decompressor.eof, f"a history delta of {len(delta)} bytes is truncated")
    target = {}
    offset = content.index(b"\n") + 1
    for name, (length, prefix_length) in json.loads(content[:offset]).items():
        old = base.get(name, EMPTY_BYTES)[:length]
        suffix = np.frombuffer(content, np.uint8, length - prefix_length, offset)
        require_valid(length >= 0, f"delta[{name}].length={length} must not be negative")
        require_in_interval(f"delta[{name}].prefix_length", prefix_length, 0, len(old) + 1)
        target[name] = np.concatenate([old[:prefix_length], suffix]) if len(suffix) else old
        offset += len(suffix)
        if len(old) > prefix_length:
            target[name][prefix_length : len(old)] ^= old[prefix_length:]
    return target
