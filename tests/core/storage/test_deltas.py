"""Compressed differences between flat snapshots."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from core.storage.deltas import apply_delta, compute_delta

BYTE_LISTS_BY_NAME = st.dictionaries(st.sampled_from("abc"), st.lists(st.sampled_from([0, 1, 255]), max_size=9))


def convert_to_flat(byte_lists):
    return {name: np.array(values, np.uint8) for name, values in byte_lists.items()}


def convert_to_lists(flat):
    return {name: array.tolist() for name, array in flat.items()}


@given(BYTE_LISTS_BY_NAME, BYTE_LISTS_BY_NAME)
def test_apply_delta_reproduces_the_target_without_modifying_the_base(base_lists, target_lists):
    base = convert_to_flat(base_lists)
    delta = compute_delta(base, convert_to_flat(target_lists))
    assert convert_to_lists(apply_delta(base, delta)) == target_lists
    assert convert_to_lists(base) == base_lists
