"""Primitives for kernels that are scalar loops when compiled, and vectorised numpy when interpreted.

    for cell in vectorize_range(cell_count):
        reached[cell] = gather_values(frontier, source[cell]) & is_open[cell]
        total |= reduce_or(reached[cell])

Compiled, this is an ordinary loop: `cell` is an int and each value is a scalar. Interpreted, the loop has one
iteration, in which `cell` is `slice(cell_count)` and each value is an array whose axis 0 is the cell. The body must
therefore not branch on an indexed value, nor read an element that it writes at another index.

Interpreted, arrays may also have trailing batch axes, so that one call evaluates many cases: shape (cells, cases, ...).
What is one scalar for the whole call when compiled, such as `total` above, then has shape (cases, ...).

Each function's body is its interpreted form, and the argument of its decorator is its compiled form.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.jit import Ints

type LoopIndex = int | slice
"""A loop variable: an int when compiled, and one slice over the whole range when interpreted."""
type Integers = int | np.integer[Any] | NDArray[np.integer[Any]]
"""An integer when compiled. When interpreted, an integer or an array of them."""

_MAX_DIRECT_REDUCE_LENGTH = 200

SCALAR_FORMS: dict[Callable[..., Any], Callable[..., Any]] = {}
"""The compiled form of each primitive."""


def _register_scalar_form[Function: Callable[..., Any]](
    scalar_form: Callable[..., Any],
) -> Callable[[Function], Function]:
    def register_function(function: Function) -> Function:
        SCALAR_FORMS[function] = scalar_form
        return function

    return register_function


@_register_scalar_form(lambda count: range(count))
def vectorize_range(count: int) -> Iterable[LoopIndex]:
    """Return the loop indices for [0, `count`)."""
    return (slice(count),)


@_register_scalar_form(lambda start, stop: range(start, stop))
def vectorize_interval(start: int, stop: int) -> Iterable[LoopIndex]:
    """Return the loop indices for [`start`, `stop`)."""
    return (slice(start, stop),)


@_register_scalar_form(lambda table, index: table[index])
def gather_values(table: NDArray[Any], index: Integers) -> Any:
    """Return `table[index]`, of shape `index.shape + table.shape[1:]`. `take` is faster than numpy's indexing."""
    return table.take(index, 0)


@_register_scalar_form(lambda bits: bits)
def reduce_or(bits: Ints) -> Any:
    """Return the bitwise OR of `bits` along the loop axis (axis 0), or the scalar 0 if no bit is set.

    In a vectorised loop, `total |= reduce_or(bits)` accumulates the bits of every index in both forms.
    """
    if not bits.any():
        return 0
    # numpy is slow to reduce along a long first axis when the others are short, so halve that axis first.
    while bits.ndim > 1 and len(bits) > _MAX_DIRECT_REDUCE_LENGTH:
        half_length = (len(bits) + 1) // 2
        bits = bits[:half_length] | bits[-half_length:]
    return np.bitwise_or.reduce(bits, 0)


@_register_scalar_form(lambda bits: bits != 0)
def has_any_bit(bits: Integers) -> bool:
    """Return whether any element of `bits` is nonzero."""
    return bool(bits.any() if type(bits) is np.ndarray else bits)


@_register_scalar_form(lambda cells: cells)
def make_case_index(cells: Integers) -> Integers | tuple[Integers, Ints]:
    """Return an index that selects element (`cells[k]`, k) for each case k, in an array of shape (cells, cases, ...).

    With no batch axis, `cells` is a scalar, and is its own index.
    """
    return (cells, np.arange(len(cells))) if type(cells) is np.ndarray else cells
