"""Loads a kernel's machine code from the disk cache, or else compiles it. Importing this imports numba."""

import gc
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache
from types import CodeType, FunctionType
from typing import Any

import numba
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.typing.templates import builtin_registry

from core.jit import KERNELS, calls, distributions, linking, references, sfc64
from core.jit.diagnostics import explain_compile_error
from core.jit.disk_cache import open_disk_cache
from core.jit.fingerprint import Bindings, compute_fingerprint, is_versioned
from core.jit.vectorize import SCALAR_FORMS

_COMPILE_ERRORS = NumbaError, UnsupportedBytecodeError, RuntimeError, ValueError, TypeError, AttributeError, ImportError
_dispatchers: list[Any] = []
"""Keeps each dispatcher alive, since its machine code is freed with it."""
_entry: Any = None


def _call_entry(arguments: tuple[Any, ...]) -> Any:
    """The function that Python calls. Each copy has its own global `_entry`, which is translated like any kernel."""
    return _entry(*arguments)


def load_or_compile(
    entry: Callable[..., Any],
    arguments: tuple[Any, ...],
    bindings: Bindings,
    before_compiling: Callable[[], None] | None,
) -> Callable[..., Any]:
    """Return the kernel `entry` as machine code for the types of `arguments`.

    Args:
        bindings: Receives every function and constant that the machine code depends on.
        before_compiling: Called on a cache miss. It may raise to prevent the compile.

    Raises:
        TrainerError: A plug-in's component cannot be compiled.
    """
    if numba.config.DISABLE_JIT:
        return entry
    classes = tuple(_iter_component_classes(arguments))
    try:
        signature = (numba.types.Tuple([references.infer_numba_type(argument) for argument in arguments]),)
        # numba names the cache file after the function, and does not detect a change to a callee. A name derived
        # from all the code involved fixes that, and prevents two programs from racing on one index file.
        wrapper = FunctionType(_call_entry.__code__, globals() | {"_entry": entry})
        wrapper.__qualname__ = f"{entry.__name__}_{_compute_cache_key(entry, classes, signature, bindings)}"
        # Code that calls back into Python at every step would spend much of its time acquiring the GIL.
        nogil = not any(getattr(component_class, "calls_back", False) for component_class in classes)
        dispatcher = numba.jit(nogil=nogil, pipeline_class=linking.WholeProgramCompiler, **calls.JIT_OPTIONS)(wrapper)
        with open_disk_cache(dispatcher, signature, before_compiling) as cached_code:
            machine_code = cached_code or _compile_dispatcher(dispatcher, signature, entry, classes)
    except _COMPILE_ERRORS as error:
        if plugin_error := explain_compile_error(classes, calls.pop_failures(), error):
            raise plugin_error from error
        raise
    _dispatchers.append(dispatcher)
    return lambda *arguments: machine_code(arguments)


def clear_callee_caches() -> None:
    """Discard every translated callee, so that the next compile reads the current functions and constants."""
    calls.translations.clear()
    for template in _list_overload_templates():
        template._impl_cache.clear()


def _compile_dispatcher(
    dispatcher: Any, signature: tuple[Any, ...], entry: Callable[..., Any], classes: tuple[type, ...]
) -> Any:
    """Compile `dispatcher` for `signature`, and return its machine code as a callable.

    Args:
        entry: The function that `dispatcher` wraps.
        classes: The component classes among the arguments, whose public methods compiled code may call.
    """
    # Methods are registered as plain functions too, since an override calls its base's method that way.
    methods = [
        method
        for component_class in classes
        for name, method in inspect.getmembers(component_class, inspect.isfunction)
        if not name.startswith("_")
    ]
    compiled_forms = {function: function for function in (entry, *KERNELS, *methods)}
    for function, compiled_form in (compiled_forms | SCALAR_FORMS | sfc64.COMPILED_FORMS).items():
        calls.register_function(function, compiled_form)
    with ExitStack() as stack:
        if gc.isenabled():  # Collection would take a tenth of the compile time, and free almost nothing.
            gc.disable()
            stack.callback(gc.enable)
        machine_code = dispatcher.compile(signature)
    result = dispatcher.overloads[signature]
    # A `print` call in compiled code needs its numba environment to be set.
    for environment in result._find_referenced_environments():
        result.library.codegen.set_env(environment.env_name, environment)
    return machine_code


def _iter_component_classes(values: tuple[Any, ...]) -> Iterator[type]:
    for value in values:
        if isinstance(value, tuple):
            yield type(value)
            yield from _iter_component_classes(value)


def _list_overload_templates() -> list[Any]:
    """Return numba's template for each function that was passed to `numba.extending.overload`."""
    return [template for template in builtin_registry.functions if hasattr(template, "_overload_func")]


def _compute_cache_key(
    entry: Callable[..., Any], classes: tuple[type, ...], signature: tuple[Any, ...], bindings: Bindings
) -> str:
    overloads = (template._overload_func for template in _list_overload_templates())
    custom_overloads = tuple(dict.fromkeys(function for function in overloads if not is_versioned(function)))
    roots = entry, classes, repr(signature), _load_compiler_code(), tuple(SCALAR_FORMS.values()), custom_overloads
    return compute_fingerprint(roots, bindings)


@cache
def _load_compiler_code() -> tuple[CodeType, ...]:
    """Return the code of the modules that generate machine code, since an edit to one invalidates the cache too."""
    modules: tuple[Any, ...] = calls, distributions, sfc64, linking, references, sys.modules[__name__]
    return tuple(module.__loader__.get_code(module.__name__) for module in modules)
