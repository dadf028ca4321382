"""Extends numba to call kernels, components' methods and this package's intrinsics. Importing this imports numba.

Each call has two halves in numba: a template infers its signature, and a lowering function emits its LLVM IR.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, compiler, typing
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import infer_getattr, lower_builtin, type_callable

from core.jit import prefetch_rows
from core.jit.callbacks import invoke_callback
from core.jit.lazy_globals import find_global_names, resolve_global
from core.jit.linking import FunctionLibrary

# Kernels allocate nothing, so numba's reference-counting runtime (NRT) is disabled.
JIT_OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_PREFETCH_READ, _PREFETCH_MAX_LOCALITY, _PREFETCH_DATA_CACHE = 0, 3, 1
"""The flag arguments of `llvm.prefetch`."""

translations: dict[tuple[Callable[..., Any], tuple[Any, ...]], Any] = {}
"""numba's compile result, or its exception, by function and argument types. Callees precede their callers."""


def _translate_function(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    """Return numba's compile result for `function` and `argument_types`: LLVM IR, with no machine code yet."""
    key = function, argument_types
    if key not in translations:
        flags = compiler.Flags()
        cpu_target.options.parse_as_flags(flags, JIT_OPTIONS)
        flags.no_compile = flags.no_cpython_wrapper = True
        context = cpu_target.target_context
        library = FunctionLibrary(context.codegen(), function.__qualname__)
        try:
            for name in find_global_names(function.__code__):
                resolve_global(function.__globals__, name)
            translations[key] = compiler.compile_extra(
                context.typing_context, context, function, argument_types, None, flags, {}, library
            )
        except Exception as error:  # Cached, since type inference retries repeatedly at each call depth.
            translations[key] = error
    if isinstance(result := translations[key], Exception):
        raise result
    return result


def pop_failures() -> list[tuple[Callable[..., Any], Exception]]:
    """Remove and return each function that failed to translate, with its exception, innermost first."""
    failed_keys = [key for key, result in translations.items() if isinstance(result, Exception)]
    return [(key[0], translations.pop(key)) for key in failed_keys]


def _make_call_template(key: Any, function: Callable[..., Any]) -> type:
    """Return a template that types a call of `key` as a call of `function`, and register its lowering."""
    parameters = inspect.signature(function)

    def infer_signature(template: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        receiver = (template.this,) if hasattr(template, "this") else ()
        argument_types = typing.fold_arguments(
            parameters,
            (*receiver, *arguments),
            keywords,
            lambda index, parameter, argument_type: types.unliteral(argument_type),
            lambda index, parameter, default: types.Omitted(default),
            lambda index, parameter, star_types: types.StarArgTuple(star_types),
        )
        signature = _translate_function(function, argument_types).signature.replace(pysig=parameters)
        return signature.as_method() if receiver else signature

    def lower_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = _translate_function(function, tuple(signature.args))
        context.add_linking_libs(callee.library.list_libraries())
        return context.call_internal(builder, callee.fndesc, callee.signature, values)

    lower_builtin(key, types.VarArg(types.Any))(lower_call)
    return type("Call", (AbstractTemplate,), {"key": key, "generic": infer_signature})


@cache
def register_function(function: Callable[..., Any], compiled_form: Callable[..., Any]) -> None:
    """Make compiled code run `compiled_form` wherever it calls `function`. The two are usually the same."""
    infer_global(function, types.Function(_make_call_template(function, compiled_form)))


@cache
def make_method_template(method: Callable[..., Any]) -> type:
    """Return the template for a bound call of `method`."""
    return _make_call_template(("method", method), method)


@infer_getattr
class _ComponentMethods(AttributeTemplate):  # type: ignore[misc]
    """Makes `component.name(...)` call the method of that component's class, as it does in Python."""

    key = types.BaseNamedTuple

    def generic_resolve(self, component_type: Any, name: str) -> Any:
        method = getattr(component_type.instance_class, name, None)
        return types.BoundFunction(make_method_template(method), component_type) if inspect.isfunction(method) else None


@type_callable(invoke_callback)  # type: ignore[untyped-decorator]
def _type_callback(context: Any) -> Any:
    return lambda address, argument: types.int64


@lower_builtin(invoke_callback, types.Integer, types.Integer)  # type: ignore[untyped-decorator]
def _lower_callback(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Call through CPython's C API, since a ctypes callback would discard exceptions, including KeyboardInterrupt."""
    python_api = context.get_python_api(builder)
    gil_state = python_api.gil_ensure()
    argument = python_api.long_from_longlong(context.cast(builder, values[1], signature.args[1], types.int64))
    boxed_result = python_api.call_function_objargs(builder.inttoptr(values[0], python_api.pyobj), [argument])
    python_api.decref(argument)
    with builder.if_then(cgutils.is_null(builder, boxed_result), likely=False):
        python_api.gil_release(gil_state)
        context.call_conv.return_exc(builder)
    result = python_api.long_as_longlong(boxed_result)
    python_api.decref(boxed_result)
    python_api.gil_release(gil_state)
    return result


@type_callable(prefetch_rows)  # type: ignore[untyped-decorator]
def _type_prefetch(context: Any) -> Any:
    return lambda table, row, row_count: types.none(table, types.intp, types.intp)


@lower_builtin(prefetch_rows, types.Array, types.intp, types.intp)  # type: ignore[untyped-decorator]
def _lower_prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, values[0])
    row_stride = builder.extract_value(table.strides, 0)
    start_offset = builder.mul(values[1], row_stride)
    byte_count = builder.mul(values[2], row_stride)
    flags = [cgutils.int32_t(flag) for flag in (_PREFETCH_READ, _PREFETCH_MAX_LOCALITY, _PREFETCH_DATA_CACHE)]
    function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(flag.type for flag in flags)])
    intrinsic = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], function_type)
    # Five evenly spaced addresses cover every cache line of up to 256 bytes, with no branch to mispredict.
    for quarter in range(5):
        offset = builder.lshr(builder.mul(byte_count, byte_count.type(quarter)), byte_count.type(2))
        address = cgutils.pointer_add(builder, table.data, builder.add(start_offset, offset), cgutils.voidptr_t)
        builder.call(intrinsic, [address, *flags])
    return context.get_dummy_value()
