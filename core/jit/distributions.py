"""Scalar methods of numpy's `Generator` for compiled code, bit-identical to numpy's. Importing this imports numba.

numba's versions of these methods allocate an array, are missing, or round differently from numpy's.
"""

import ctypes
import inspect
import math
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, signature
from numba.extending import infer_getattr, lower_builtin
from numba.np.random import generator_core, random_methods

from core.jit.calls import make_method_template
from core.jit.sfc64 import Sfc64Generator

_REAL, _NON_NEGATIVE, _POSITIVE = (-math.inf, math.inf), (0.0, math.inf), (math.ulp(0.0), math.inf)
_PARAMETER_BOUNDS = {
    "beta": (_POSITIVE, _POSITIVE),
    "chisquare": (_POSITIVE,),
    "f": (_POSITIVE, _POSITIVE),
    "gamma": (_NON_NEGATIVE, _NON_NEGATIVE),
    "gumbel": (_REAL, _NON_NEGATIVE),
    "negative_binomial": (_POSITIVE, (_POSITIVE[0], 1.0)),
    "noncentral_chisquare": (_POSITIVE, _NON_NEGATIVE),
    "noncentral_f": (_POSITIVE, _POSITIVE, _NON_NEGATIVE),
    "poisson": ((0.0, 9.2e18),),
    "power": (_POSITIVE,),
    "standard_gamma": (_NON_NEGATIVE,),
    "standard_t": (_POSITIVE,),
    "vonmises": (_REAL, _NON_NEGATIVE),
    "wald": (_POSITIVE, _POSITIVE),
    "weibull": (_NON_NEGATIVE,),
}
"""The methods that call numpy's C function `random_NAME`, which validates no argument, with each parameter's bounds."""
_INTEGER_VALUED = ("negative_binomial", "poisson")
_UINT32_MAX, _UINT64_MAX = np.uint64(2**32 - 1), np.uint64(2**64 - 1)
_SUM_TOLERANCE = math.sqrt(np.finfo(np.float64).eps)


def _sample_integer(rng: Any, low: Any, high: Any = None, endpoint: bool = False) -> Any:
    """`Generator.integers`, by Lemire's method on 32 or 64 bits, as numpy selects for the range."""
    if high is None:
        start, stop = np.int64(0), np.int64(low)
    else:
        start, stop = np.int64(low), np.int64(high)
    if stop < start or (stop == start and not endpoint):
        raise ValueError("rng.integers: the range from low to high is empty")
    span = np.uint64(stop) - np.uint64(start) - np.uint64(not endpoint)
    if span == 0:
        return start
    if span < _UINT32_MAX:
        return start + np.int64(random_methods.buffered_bounded_lemire_uint32(rng.bit_generator, span))
    if span == _UINT32_MAX:
        return start + np.int64(generator_core.next_uint32(rng.bit_generator))
    if span < _UINT64_MAX:
        return start + np.int64(random_methods.bounded_lemire_uint64(rng.bit_generator, span))
    return start + np.int64(generator_core.next_uint64(rng.bit_generator))


def _choose_element(rng: Any, a: Any, p: Any = None) -> Any:
    if isinstance(a, (int, np.int32, np.int64)):
        return rng._choose_index(a, p)
    return a[rng._choose_index(len(a), p)]


def _choose_index(rng: Any, count: int, p: Any) -> Any:
    if p is None:
        return rng.integers(count)
    total = 0.0
    for probability in p:
        total += probability if probability >= 0 else math.nan
    if len(p) != count or not abs(total - 1.0) <= _SUM_TOLERANCE:
        raise ValueError("rng.choice: p must have one probability for each element of a, and sum to 1")
    threshold, cumulative = rng.random(), 0.0
    for index in range(count - 1):
        cumulative += p[index]
        if threshold < cumulative / total:
            return index
    return count - 1


def _shuffle_array(rng: Any, x: Any) -> None:
    for index in range(len(x) - 1, 0, -1):
        other_index = np.int64(random_methods.random_interval(rng.bit_generator, index))
        x[index], x[other_index] = x[other_index], x[index]


_PYTHON_METHODS = {
    "integers": _sample_integer,
    "choice": _choose_element,
    "_choose_index": _choose_index,
    "shuffle": _shuffle_array,
}
"""The methods that are kernels. Their parameters have numpy's names, since callers may pass them as keywords."""
_SUPPORTED_FORMS = {
    "integers": "integers(low, high, endpoint=...)",
    "choice": "choice(a, p=...)",
    "shuffle": "shuffle(x)",
}
_NUMPY_LIBRARY = ctypes.CDLL(np.random._generator.__file__)


def _make_c_template(name: str) -> type:
    """Return a template for the method `name`, and register its lowering: bounds checks, then numpy's C function."""
    bounds = _PARAMETER_BOUNDS[name]
    key = "generator", name
    symbol = f"numpy_random_{name}"
    llvm.add_symbol(symbol, ctypes.cast(_NUMPY_LIBRARY[f"random_{name}"], ctypes.c_void_p).value)
    result_type = types.int64 if name in _INTEGER_VALUED else types.float64

    def get_parameters() -> list[inspect.Parameter]:
        return list(inspect.signature(getattr(np.random.Generator, name)).parameters.values())[: len(bounds) + 1]

    def infer_signature(template: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        parameters = inspect.Signature(get_parameters())
        try:
            parameters.bind(template.this, *arguments, **keywords)
        except TypeError:
            is_supported = False
        else:
            is_supported = all(isinstance(argument, types.Number) for argument in (*arguments, *keywords.values()))
        if not is_supported:
            names = ", ".join(list(parameters.parameters)[1:])
            raise TypingError(f"The compiled form is rng.{name}({names}), with scalar arguments and no size")
        scalar_types = [types.float64] * len(bounds)
        return signature(result_type, template.this, *scalar_types).replace(pysig=parameters).as_method()

    def lower_call(context: Any, builder: Any, call_signature: Any, values: Any) -> Any:
        for parameter, (low, high), value in zip(get_parameters()[1:], bounds, values[1:], strict=True):
            is_above_low = builder.fcmp_ordered(">=", value, value.type(low))
            is_valid = builder.and_(is_above_low, builder.fcmp_ordered("<=", value, value.type(high)))
            with builder.if_then(builder.not_(is_valid), likely=False):
                interval = f"(0, {high:g}]" if low == _POSITIVE[0] else f"[{low:g}, {high:g}]"
                message = f"rng.{name}: {parameter.name} must be in {interval}"
                context.call_conv.return_user_exc(builder, ValueError, (message,))
        arguments = [context.make_helper(builder, call_signature.args[0], values[0]).bitgen_address, *values[1:]]
        function_type = ir.FunctionType(context.get_value_type(result_type), [argument.type for argument in arguments])
        return builder.call(cgutils.get_or_insert_function(builder.module, function_type, symbol), arguments)

    lower_builtin(key, types.VarArg(types.Any))(lower_call)
    return type("Call", (AbstractTemplate,), {"key": key, "generic": infer_signature})


def _make_python_template(name: str) -> type:
    """Return a template for the method `name`. It rejects arguments that only numpy's method has, such as `size`."""
    base: Any = make_method_template(_PYTHON_METHODS[name])
    max_positional_count = 2 if name in ("integers", "_choose_index") else 1

    def infer_signature(template: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if len(arguments) > max_positional_count or keywords.keys() - {"low", "high", "endpoint", "a", "p", "x"}:
            raise TypingError(f"The compiled form is rng.{_SUPPORTED_FORMS[name]}, with no other argument")
        return base.generic(template, arguments, keywords)

    return type("Call", (base,), {"generic": infer_signature})


_TEMPLATES = {name: _make_c_template(name) for name in _PARAMETER_BOUNDS}
_TEMPLATES |= {name: _make_python_template(name) for name in _PYTHON_METHODS}


@infer_getattr
class _GeneratorMethods(AttributeTemplate):  # type: ignore[misc]
    """numba consults a subclass's attributes first, so these override its methods."""

    key = Sfc64Generator

    def generic_resolve(self, generator_type: Any, name: str) -> Any:
        return types.BoundFunction(_TEMPLATES[name], generator_type) if name in _TEMPLATES else None
