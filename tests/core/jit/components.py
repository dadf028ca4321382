"""Defines and runs a plug-in component from source text."""

from typing import NamedTuple

import numpy as np

from core.jit.compiler import compile_kernel


def fill_rows(component, rng, out):
    for row in range(len(out)):
        component.fill(rng, out[row])


def define_component(statements, header=""):
    """Return a component whose `fill(rng, out)` runs `statements`, in a module that starts with `header`."""
    namespace = {"__name__": "plugin", "NamedTuple": NamedTuple, "np": np, "WEIGHTS": np.array([0.2, 0.0, 0.8])}
    body = "".join(f"        {statement}\n" for statement in statements)
    exec(f"{header}\nclass Component(NamedTuple):\n    count: int\n    def fill(self, rng, out):\n{body}", namespace)
    return namespace["Component"](3)


def run_component(component, shape, is_compiled=True):
    """Return an array of `shape` whose rows `component` has filled, from a fixed seed."""
    arguments = component, np.random.Generator(np.random.SFC64(1)), np.zeros(shape)
    (compile_kernel(fill_rows, *arguments) if is_compiled else fill_rows)(*arguments)
    return arguments[2]
