"""Returns a kernel's machine code for its argument types. numba is imported only on the first request."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
lazy from numba import typeof

from core.jit.fingerprint import Bindings
lazy from core.jit import build

on_compile: ContextVar[Callable[[str], None] | None] = ContextVar("on_compile", default=None)
"""Called with a kernel's description before it is compiled, which takes seconds. It is not called on a cache hit."""

_lock = threading.Lock()
_compiled_kernels: dict[tuple[Any, ...], Callable[..., Any]] = {}
_bindings = Bindings()
"""The functions and constants that the machine code in `_compiled_kernels` depends on."""


class _CacheMissError(Exception):
    """Aborts the task of `run_if_cached`."""


def compile_kernel(entry: Callable[..., Any], *arguments: Any, description: str = "the agent") -> Callable[..., Any]:
    """Return `entry` as machine code for the types of `arguments`. `description` is passed to `on_compile`.

    The result releases the GIL, unless a component among `arguments` sets `calls_back`. It bypasses numba's type
    dispatch, and would read 0.5 as 0 where it expects an int. So call this again whenever an argument's type may have
    changed; a repeated call takes some tens of microseconds.
    """
    global _bindings
    key = entry, _compute_type_key(arguments)
    with _lock:
        if not _bindings.is_current():  # A function or constant was replaced, for example by a reload.
            _bindings = Bindings()
            _compiled_kernels.clear()
            build.clear_callee_caches()
        if key not in _compiled_kernels:
            listener = on_compile.get()
            before_compiling = listener and partial(listener, description)
            _compiled_kernels[key] = build.load_or_compile(entry, arguments, _bindings, before_compiling)
        return _compiled_kernels[key]


def run_if_cached(task: Callable[[], object]) -> bool:
    """Run `task` until it needs machine code that is not cached, and return whether it ran to completion."""

    def abort_compile(description: str) -> None:
        raise _CacheMissError

    token = on_compile.set(abort_compile)
    try:
        task()
    except _CacheMissError:
        return False
    finally:
        on_compile.reset(token)
    return True


def _compute_type_key(value: Any) -> object:
    """Return a key that distinguishes every type that `numba.typeof` does, in a fraction of its time."""
    if type(value) is np.ndarray:
        flags = value.flags
        layout = flags.c_contiguous or 2 * flags.f_contiguous  # 1 for C order, 2 for Fortran order, 0 for strided.
        return value.dtype, value.ndim, layout, flags.writeable, flags.aligned
    if isinstance(value, tuple):
        return type(value), *map(_compute_type_key, value)
    if type(value) in (bool, float) or (type(value) is int and value.bit_length() < 64):
        return type(value)
    if type(value) is np.random.Generator:
        return type(value.bit_generator)
    try:
        return typeof(value)
    except ValueError:  # The compile will reject this value, and name the component that holds it.
        return type(value)
