"""Names, replaces, copies and allocates the arrays of a session's components."""

import math
import mmap
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from core.utils.saved_keys import get_saved_keys

Arrays = dict[str, NDArray[Any]]
"""Arrays by entry name."""


def iter_saved_arrays(prefix: str, component: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield each saved array of `component` and its nested NamedTuples, with its entry name: `prefix` and dotted keys.

    A field without `SavedAs`, as in a plug-in, has its own name as its key, and is skipped if that is `scratch...`.
    """
    component_type: type = type(component)
    values = component._asdict()
    for field, name in _list_entry_names(prefix, component_type, tuple(values)):
        if isinstance(value := values[field], np.ndarray):
            yield name, value
        elif hasattr(value, "_fields"):
            yield from iter_saved_arrays(name, value)


@cache
def _list_entry_names(prefix: str, component_type: type, fields: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return each of `fields` that is not excluded from saves, with its entry name."""
    default_keys = {field: None if field.startswith("scratch") else field for field in fields}
    keys = default_keys | {**get_saved_keys(component_type)}
    return [(field, f"{prefix}.{keys[field]}") for field in fields if keys[field]]


def replace_array(component: Any, old: NDArray[Any], new: NDArray[Any]) -> Any:
    """Return a copy of the NamedTuple `component` that holds `new` wherever it held the object `old`, at any depth."""
    if component is old:
        return new
    if not hasattr(component, "_fields"):
        return component
    return component._make(replace_array(value, old, new) for value in component)


def copy_arrays(targets: Arrays, sources: Mapping[str, NDArray[Any]]) -> None:
    """Copy each of `sources` into the leading rows of the array with the same name in `targets`."""
    for name, source in sources.items():
        targets[name][: len(source)] = source


def view_as_opaque(records: NDArray[np.void]) -> NDArray[np.void]:
    """Return a view of `records` without fields, which numpy copies several times faster."""
    return records.view(f"V{records.itemsize}")


def allocate_mapped_zeros(dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    """Return a zero array of `dtype` and `shape` in an anonymous memory map.

    Its pages are committed on first use, and return to the operating system when freed; malloc would retain them.
    """
    element_count = math.prod(shape)
    pages = mmap.mmap(-1, max(element_count * np.dtype(dtype).itemsize, 1), access=mmap.ACCESS_COPY)
    return np.frombuffer(pages, dtype, element_count).reshape(shape)
