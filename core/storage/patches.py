"""Uncompressed block-level differences between flat snapshots.

Unlike a delta, a patch costs little more than a comparison. It is a `PatchLayout` and three chunks for each name: the
indices of the changed 64-byte blocks, those blocks, and the tail.
"""

import mmap
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from core.session.array_copier import find_candidate_pages
from core.storage.deltas import EMPTY_BYTES, MAX_SNAPSHOT_BYTES, FlatSnapshot
from core.storage.validation import require_in_interval, require_valid

_BLOCK_BYTES = 64
_BLOCKS_PER_PAGE = mmap.PAGESIZE // _BLOCK_BYTES
_CHUNKS_PER_NAME = 3
_INDEX_DTYPE = np.dtype("<u4")

type PatchLayout = dict[str, tuple[int, int]]
"""For each name: its new length, and the offset of its tail, which is stored whole."""
type Buffers = dict[str, bytearray]
"""A mutable `FlatSnapshot`."""


def make_patch(base: FlatSnapshot, target: FlatSnapshot) -> tuple[PatchLayout, list[NDArray[np.uint8]]]:
    """Return the layout and chunks of the patch that turns `base` into `target`."""
    layout: PatchLayout = {}
    chunks = []
    for name, new in target.items():
        tail_offset, indices = _find_changed_blocks(base.get(name, EMPTY_BYTES), new)
        if 2 * len(indices) * _BLOCK_BYTES > tail_offset:  # Writing every block is faster than gathering over half.
            tail_offset, indices = 0, indices[:0]
        blocks = new[:tail_offset].reshape(-1, _BLOCK_BYTES).take(indices, axis=0)
        layout[name] = len(new), tail_offset
        chunks += [indices.astype(_INDEX_DTYPE).view(np.uint8), blocks.reshape(-1), new[tail_offset:]]
    return layout, chunks


def _find_changed_blocks(old: NDArray[np.uint8], new: NDArray[np.uint8]) -> tuple[int, NDArray[np.intp]]:
    """Return the length of the compared prefix, and the indices of its blocks in which `old` and `new` differ."""
    length = min(len(old), len(new))
    if (pages := find_candidate_pages(old, new)) is None:
        length -= length % _BLOCK_BYTES
        return length, _compare_blocks(old[:length], new[:length])
    length -= length % mmap.PAGESIZE
    old_pages, new_pages = (array[:length].reshape(-1, mmap.PAGESIZE)[pages].reshape(-1) for array in (old, new))
    page_indices, block_indices = np.divmod(_compare_blocks(old_pages, new_pages), _BLOCKS_PER_PAGE)
    return length, pages[page_indices] * _BLOCKS_PER_PAGE + block_indices


def _compare_blocks(old: NDArray[np.uint8], new: NDArray[np.uint8]) -> NDArray[np.intp]:
    is_word_changed = old.view(np.uint64) != new.view(np.uint64)
    return np.flatnonzero(is_word_changed.view(np.uint64))  # A block's 8 booleans, read as one integer.


def apply_patch(buffers: Buffers, layout: PatchLayout, chunks: Iterator[bytes]) -> None:
    """Apply the patch in `layout` and `chunks` to `buffers` in place, in time proportional to the patch's size."""
    for name in buffers.keys() - layout.keys():
        del buffers[name]
    for name, (length, tail_offset) in layout.items():
        buffer = buffers.setdefault(name, bytearray())
        indices = np.frombuffer(next(chunks), _INDEX_DTYPE)
        blocks = np.frombuffer(next(chunks), np.uint8).reshape(-1, _BLOCK_BYTES)
        buffer[tail_offset:] = next(chunks)
        require_in_interval(f"journal[{name}].length", length, 0, MAX_SNAPSHOT_BYTES + 1)
        require_valid(len(buffer) == length, f"journal[{name}].length={length} must be {len(buffer)}")
        np.frombuffer(buffer, np.uint8, tail_offset).reshape(-1, _BLOCK_BYTES)[indices] = blocks


def skip_patch(layout: PatchLayout, chunks: Iterator[bytes]) -> None:
    """Advance `chunks` past the patch that has this `layout`."""
    for _ in range(_CHUNKS_PER_NAME * len(layout)):
        next(chunks)


def copy_to_buffers(flat: FlatSnapshot) -> Buffers:
    """Return a mutable copy of `flat`."""
    return {name: bytearray(array.data) for name, array in flat.items()}


def view_as_flat(buffers: Buffers) -> FlatSnapshot:
    """Return a view of `buffers`, which cannot be resized while the view exists."""
    return {name: np.frombuffer(buffer, np.uint8) for name, buffer in buffers.items()}
