"""Copies of large arrays that share their unchanged pages, so that a snapshot allocates only what has changed."""

import mmap
import os
import sys
import tempfile
import weakref
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MIN_SHARED_BYTES = 2_000_000
_MAX_CHANGED_FRACTION = 1 / 16
_PAGE_WORDS = mmap.PAGESIZE // 8
_PAGES_PER_COMPARISON = 256


class _Mapping(mmap.mmap):
    """A private copy-on-write mapping of a base image, with a mask of the pages that differ from the image."""

    image_id: object
    is_page_changed: NDArray[np.bool_]


class _BaseImage:
    """An unlinked, immutable temporary file of an array's bytes, padded with zeros so that the array can grow."""

    def __init__(self, content: NDArray[np.uint8]) -> None:
        with tempfile.TemporaryFile() as file:
            # The zeros are written, since mapping a hole of a full tmpfs raises SIGBUS.
            self.byte_count = file.write(content.data) + file.write(bytes(int(len(content) * _MAX_CHANGED_FRACTION)))
            file.flush()
            self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self._descriptor)
        self._id = object()
        self._content = self.map_private(self.byte_count)

    def copy_with_changes(self, content: NDArray[np.uint8]) -> NDArray[np.uint8] | None:
        """Return a copy of `content` backed by this file, or None if it is too long or too many pages differ."""
        if len(content) > self.byte_count:
            return None
        pages, base_pages = _view_pages(content), _view_pages(self._content[: len(content)])
        is_changed = np.empty(len(pages), np.bool_)
        for start in range(0, len(pages), _PAGES_PER_COMPARISON):  # In slices, so the temporary stays in the cache.
            chunk = slice(start, start + _PAGES_PER_COMPARISON)
            is_changed[chunk] = (pages[chunk] != base_pages[chunk]).any(axis=1)
        if is_changed.mean() > _MAX_CHANGED_FRACTION:
            return None
        copy = self.map_private(len(content), is_changed)
        _view_pages(copy)[is_changed] = pages[is_changed]
        copy[pages.nbytes :] = content[pages.nbytes :]
        return copy

    def map_private(self, byte_count: int, is_page_changed: NDArray[np.bool_] | None = None) -> NDArray[np.uint8]:
        """Return a copy-on-write view of the first `byte_count` bytes, which stays valid after the file is closed."""
        mapping = _Mapping(self._descriptor, byte_count, access=mmap.ACCESS_COPY, trackfd=False)
        if is_page_changed is None:
            is_page_changed = np.zeros(byte_count // mmap.PAGESIZE, np.bool_)
        mapping.image_id, mapping.is_page_changed = self._id, is_page_changed
        return np.frombuffer(mapping, np.uint8)


class ArrayCopier:
    """Copies named arrays. Successive copies of one large array share the pages that have not changed."""

    def __init__(self) -> None:
        self._bases: dict[str, _BaseImage] = {}

    def copy_array(self, name: str, array: NDArray[Any]) -> NDArray[Any]:
        """Return a copy of `array`, not to be modified. It is cheap if it differs little from the last with `name`."""
        if sys.platform != "win32" and array.nbytes >= _MIN_SHARED_BYTES:
            content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            with suppress(OSError):  # The temporary directory may be full.
                copy = self._bases[name].copy_with_changes(content) if name in self._bases else None
                if copy is None:
                    self._bases[name] = _BaseImage(content)
                    copy = self._bases[name].map_private(len(content))
                return copy.view(array.dtype).reshape(array.shape)
        return array.copy()


def find_candidate_pages(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> NDArray[np.intp] | None:
    """Return the indices of the whole pages in which the copies `first` and `second` can differ, without reading them.

    The result is None unless both are byte views of whole, unmodified copies with the same base image.
    """
    old, new = _get_mapping(first), _get_mapping(second)
    if old is None or new is None or old.image_id is not new.image_id:
        return None
    page_count = min(len(first), len(second)) // mmap.PAGESIZE
    return np.flatnonzero(old.is_page_changed[:page_count] | new.is_page_changed[:page_count])


def _get_mapping(content: NDArray[np.uint8]) -> _Mapping | None:
    owner: Any = content
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    return owner if isinstance(owner, _Mapping) and len(owner) == len(content) else None


def _view_pages(content: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Return a view of the whole pages of `content`, with shape (pages, words in a page)."""
    return content[: len(content) - len(content) % mmap.PAGESIZE].view(np.uint64).reshape(-1, _PAGE_WORDS)
