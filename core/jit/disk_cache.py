"""numba's disk cache, changed to treat a corrupt file as a cache miss and to ignore a failed write.

Importing this imports numba.
"""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
lazy from filelock import FileLock

_DIGEST_BYTES = hashlib.sha256().digest_size
_LOCK_TIMEOUT_SECONDS = 60


@contextmanager
def open_disk_cache(dispatcher: Any, signature: Any, before_compiling: Callable[[], None] | None) -> Iterator[Any]:
    """Attach the cache to numba's `dispatcher`, and yield its machine code for `signature`, or None on a cache miss.

    On a miss, `before_compiling` is called, and the caller must compile inside the `with` block. The block holds a file
    lock, so other processes that need the same code, as in a classroom, wait and then load it.
    """
    try:
        dispatcher._cache = cache = _FaultTolerantCache(dispatcher.py_func)
    except RuntimeError, OSError:  # No cache directory is writable.
        cache = None
    if cache and (result := cache.load_overload(signature, dispatcher.targetctx)):
        dispatcher.add_overload(result)
        yield result.entry_point
        return
    if before_compiling:
        before_compiling()
    with ExitStack() as stack:
        with suppress(OSError):  # This includes the lock's timeout.
            if cache:
                lock_path = Path(cache.cache_path) / f"{cache._impl.filename_base}.lock"
                stack.enter_context(FileLock(lock_path, timeout=_LOCK_TIMEOUT_SECONDS))
        yield None


class _FaultTolerantCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        source_stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _ChecksummedCacheFile(self.cache_path, self._impl.filename_base, source_stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Unlike the base method, this does not import the compiler's modules, which is most of that method's time."""
        rtsys.initialize(context)
        with suppress(Exception):
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # A full disk, or a component that cannot be pickled.
            super().save_overload(signature, result)


class _ChecksummedCacheFile(IndexDataCacheFile):  # type: ignore[misc]
    """Appends a SHA-256 digest to each pickle: corrupt machine code may unpickle, and then crash or miscompute."""

    def _dump(self, value: Any) -> bytes:
        data: bytes = super()._dump(value)
        return data + hashlib.sha256(data).digest()

    def _load_index(self) -> Any:
        version_header = pickle.dumps(self._version, protocol=-1)
        return super()._load_index() if _has_valid_digest(self._index_path, version_header) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _has_valid_digest(self._data_path(name)) else None


def _has_valid_digest(path: str, header: bytes = b"") -> bool:
    """Return whether the file at `path` consists of `header`, a payload, and that payload's digest."""
    try:
        content = Path(path).read_bytes()
    except OSError:
        return False
    payload = content[len(header) : -_DIGEST_BYTES]
    return content.startswith(header) and hashlib.sha256(payload).digest() == content[-_DIGEST_BYTES:]
