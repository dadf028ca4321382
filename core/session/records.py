"""A growable structured array, which is the base of the label log and the transition log."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.agents.base import Policies
from core.jit.arrays import view_as_opaque
from core.utils.saved_keys import list_saved_keys

Entries = NDArray[np.void]
"""A one-dimensional structured array."""
type Entry = Any
"""One element of `Entries`: an `np.void`, whose fields numpy's stubs cannot type."""


def make_policy_fields(action_count: int) -> list[tuple[str, str, tuple[int]]]:
    """Return the dtype fields `reward`, `feedback` and `combined`: π_R, π_F and π over `action_count` actions."""
    return [(name, "<f4", (action_count,)) for name in list_saved_keys(Policies)]


class RecordLog:
    """A log that starts with `entries`. No entry is modified in place, so another thread may read `entries`."""

    def __init__(self, entries: Entries) -> None:
        self._buffer, self._length = entries, len(entries)

    @property
    def entries(self) -> Entries:
        """A view of the entries, oldest first."""
        return self._buffer[: self._length]

    def append_entry(self, **fields: Any) -> None:
        """Append an entry. `fields` must have a value for every field of the dtype."""
        dtype = self._buffer.dtype
        if self._length == len(self._buffer):
            padding = np.zeros(self._length // 4 + 64, dtype)
            self._buffer = np.concatenate([view_as_opaque(self._buffer), view_as_opaque(padding)]).view(dtype)
        self._buffer[self._length] = tuple(fields[name] for name in dtype.names or ())
        self._length += 1

    def filter_entries(self, is_kept: NDArray[np.bool_]) -> None:
        """Remove the entries for which `is_kept` is False."""
        if not is_kept.all():
            self._buffer = np.compress(is_kept, view_as_opaque(self.entries)).view(self._buffer.dtype)
            self._length = len(self._buffer)
