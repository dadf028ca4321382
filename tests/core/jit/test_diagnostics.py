"""A component that cannot be compiled is reported in one line."""

from typing import NamedTuple

import numpy as np
import pytest

from core import TrainerError
from core.jit.compiler import compile_kernel


def call_fill(component, out):
    component.fill(out)


def define_component(statement, row=None):
    """Return a component that has no source file, and whose `fill` method is `statement`."""
    namespace = {"NamedTuple": NamedTuple, "np": np, "__name__": "interactive_session", "helper": lambda: 1}
    exec(f"class Filler(NamedTuple):\n row: object\n def fill(self, out):\n  {statement}", namespace)
    return namespace["Filler"](np.array([3.0, 4.0]) if row is None else row)


def test_compile_kernel_accepts_a_component_without_a_source_file():
    component, out = define_component("out[0] = self.row[1]"), np.zeros(2)
    compile_kernel(call_fill, component, out)(component, out)
    assert out.tolist() == [4, 0]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("out[:] = self.row", "allocates"),
        ("out[0] = (self.row * 2)[0]", "allocates"),
        ("out[0] = np.zeros(2)[0]", "allocates"),
        ("out[0] = [1.0, 2.0][len(out) - 1]", "allocates"),
        ("out[0] = helper()", "helper"),
        ("out[0] = self.rwo[0]", "rwo"),
        ("import math", "IMPORT_NAME"),
    ],
)
def test_compile_error_names_the_method_and_the_cause(statement, cause):
    with pytest.raises(TrainerError, match=rf"\AFiller\.fill cannot be compiled: .*{cause}.*\Z"):
        compile_kernel(call_fill, define_component(statement), np.zeros(2))


def test_compile_error_names_a_component_with_an_untypable_field():
    with pytest.raises(TrainerError, match=r"\AFiller cannot be compiled: .*\Z"):
        compile_kernel(call_fill, define_component("pass", row={1: 2}), np.zeros(2))
