"""The vectorised primitives give the results of plain loops, both interpreted and compiled."""

from functools import reduce
from operator import or_

import numpy as np
import pytest

from core.jit.compiler import compile_kernel
from core.jit.vectorize import (
    gather_values,
    has_any_bit,
    make_case_index,
    reduce_or,
    vectorize_interval,
    vectorize_range,
)


def gather_and_reduce(table, indices, out):
    for index in vectorize_range(len(indices)):
        out[index] = gather_values(table, indices[index])
    total = 0
    for index in vectorize_interval(1, 3):
        total |= reduce_or(out[index])
    return total, has_any_bit(total & 8)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_vectorized_loop_matches_values_computed_by_hand(is_compiled):
    arguments = np.array([1, 2, 4, 8]), np.array([3, 0, 2, 1]), np.zeros(4, np.int64)
    function = compile_kernel(gather_and_reduce, *arguments) if is_compiled else gather_and_reduce
    assert function(*arguments) == (1 | 4, False)
    assert arguments[2].tolist() == [8, 1, 4, 2]


@pytest.mark.parametrize("length", [1, 200, 201, 1001])
def test_reduce_or_reduces_only_the_loop_axis(length):
    bits = np.identity(length, np.int64) << np.random.default_rng(length).integers(0, 62, length)
    assert reduce_or(bits).tolist() == [reduce(or_, column) for column in bits.T.tolist()]


def test_make_case_index_selects_one_cell_per_case():
    values = np.array([[10, 11, 12], [20, 21, 22]])
    assert values[make_case_index(np.array([1, 0, 1]))].tolist() == [20, 11, 22]
