"""Lets a compiled kernel call an interpreted function, such as an environment's `step`."""

import ctypes
from collections.abc import Callable


class Callback:
    """Owns a `function` from int to int. Kernels hold only its `address`, so this object must outlive their calls."""

    def __init__(self, function: Callable[[int], int]) -> None:
        self._function = function
        self.address = id(function)


def invoke_callback(address: int, argument: int) -> int:
    """Return the result of the `Callback` at `address` for `argument`. Exceptions propagate through compiled code."""
    result: int = ctypes.cast(address, ctypes.py_object).value(int(argument))
    return result
