"""Encodes and decodes `.npy` bytes. The shape that a header declares is validated before any allocation."""

import io
import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.storage.validation import require_valid


def encode_npy_header(array: NDArray[Any]) -> bytes:
    """Return the `.npy` header (version 1.0, C order) for the dtype and shape of `array`."""
    return _encode_header(array.dtype, array.shape)


@lru_cache(maxsize=512)
def _encode_header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    """Cached because each autosave needs hundreds of headers, nearly all unchanged."""
    fields = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, fields)
    return file.getvalue()


def view_as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """Return the memory of `array` as a 1-D uint8 array. A contiguous one is not copied, so no thread is blocked."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def decode_npy(name: str, content: bytes) -> NDArray[Any]:
    """Return a read-only view of the array in `content`. A TrainerError for an invalid header names `name`."""
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, is_fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
    expected_size, actual_size = math.prod(shape) * dtype.itemsize, len(content) - file.tell()
    require_valid(
        actual_size == expected_size, f"{name} has {actual_size} bytes, but shape={shape} needs {expected_size}"
    )
    require_valid(not is_fortran_order, f"{name} has fortran_order=True, and must be in C order")
    return np.frombuffer(content, dtype, offset=file.tell()).reshape(shape)
