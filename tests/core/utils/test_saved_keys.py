"""`SavedAs` declarations, which separate a field's file key from its name."""

from typing import Annotated, NamedTuple

import numpy as np
import pytest

from core.jit.arrays import iter_saved_arrays
from core.utils.saved_keys import NOT_SAVED, SavedAs, decode_record, encode_record


class Example(NamedTuple):
    renamed: Annotated[np.ndarray, SavedAs("original")]
    buffer: Annotated[np.ndarray, NOT_SAVED] = np.zeros(1)
    undeclared: np.ndarray = np.zeros(1)
    scratch_rows: np.ndarray = np.zeros(1)


def test_iter_saved_arrays_uses_the_declared_key_or_else_the_field_name():
    assert list(dict(iter_saved_arrays("component", Example(np.ones(1))))) == [
        "component.original",
        "component.undeclared",
    ]


def test_record_round_trips_under_its_declared_keys():
    assert encode_record(Example(3)) == {"original": 3}
    assert decode_record(Example, {"original": 3}).renamed == 3


def test_decode_record_rejects_a_field_name_that_is_not_a_key():
    with pytest.raises(TypeError, match="unknown key 'renamed'"):
        decode_record(Example, {"renamed": 3})
