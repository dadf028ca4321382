"""Types and helpers for kernels: code that runs both interpreted and compiled.

A kernel is a function marked `@kernel`, or a method of a component, which is a NamedTuple of numbers and arrays. It
allocates nothing and uses only numba's subset of Python. This module does not import numba: see `core.jit.compiler`.

A set of actions is an `int` bit mask, in which bit `a` is set if action `a` is a member.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type State = NDArray[np.int32]
type Rng = np.random.Generator

MAX_CPU_CACHED_STATES = 2000
"""Tables of up to this many states fit in the CPU cache, so `prefetch_rows` gains nothing."""

KERNELS: list[Callable[..., Any]] = []
"""Every function marked `@kernel`."""


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Register `function` as callable from compiled code, and return it unchanged."""
    KERNELS.append(function)
    return function


@kernel
def has(moves: int, action: int) -> bool:
    """Return whether the action mask `moves` contains `action`."""
    return (moves >> action) & 1 == 1


@kernel
def count_actions(action_mask: int) -> int:
    """Return the number of set bits in `action_mask`."""
    count = 0
    while action_mask:
        action_mask &= action_mask - 1  # Clears the lowest set bit.
        count += 1
    return count


@kernel
def get_nth_action(action_mask: int, index: int) -> int:
    """Return the member of `action_mask` at the 0-based `index`, which must be below its count of actions."""
    for _ in range(index):
        action_mask &= action_mask - 1
    lowest_bit = action_mask & -action_mask
    return count_actions(lowest_bit - 1)


def prefetch_rows(table: NDArray[Any], row: int, row_count: int) -> None:
    """Start loading `row_count` rows of `table`, from `row`, into the CPU cache. Interpreted, it does nothing.

    On a large board, memory latency is most of the cost of a step.
    """
