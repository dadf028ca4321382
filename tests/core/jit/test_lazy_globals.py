"""A compiled component may use lazy imports."""

import os
import subprocess
import sys

import pytest

from core import TrainerError
from core.jit.fingerprint import Bindings, compute_fingerprint
from devtools.commands import ROOT, run_command
from tests.core.jit.components import define_component, run_component

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def write_modules(tmp_path, monkeypatch):
    """`outer_module` has lazy attributes, which come from `inner_module`."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def unload_modules():
        for name in ("inner_module", "outer_module"):
            sys.modules.pop(name, None)

    def write_files(scale):
        unload_modules()
        (tmp_path / "inner_module.py").write_text(f"SCALE = {scale}")
        (tmp_path / "outer_module.py").write_text("lazy import math\nlazy from inner_module import SCALE")

    yield write_files
    unload_modules()


@pytest.mark.parametrize(
    ("header", "expression"),
    [
        ("lazy import math", "math.sqrt(49.0)"),
        ("lazy from math import sqrt", "sqrt(49.0)"),
        ("lazy from inner_module import SCALE", "SCALE"),
        ("lazy import outer_module", "outer_module.SCALE * outer_module.math.cos(0.0)"),
        ("lazy from core.jit import count_actions", "count_actions(127)"),
    ],
)
def test_compiled_component_reads_a_lazy_global(write_modules, header, expression):
    write_modules(7)
    assert run_component(define_component([f"out[0] = {expression}"], header), (1, 1)).item() == 7


@pytest.mark.parametrize(
    ("header", "expression"),
    [("lazy from inner_module import SCALE", "SCALE"), ("lazy import outer_module", "outer_module.SCALE")],
)
def test_fingerprint_follows_a_lazy_global(write_modules, header, expression):
    digests = []
    for scale in (1, 2, 1):
        write_modules(scale)
        digests.append(
            compute_fingerprint((type(define_component([f"out[0] = {expression}"], header)).fill,), Bindings())
        )
    assert digests[0] == digests[2]
    assert digests[0] != digests[1]


def test_compile_error_names_a_missing_lazy_module():
    with pytest.raises(TrainerError, match="No module named 'absent_module'"):
        run_component(define_component(["out[0] = absent_module.SCALE"], "lazy import absent_module"), (1, 1))


ALL_LAZY_PROGRAM = """
import math
import numpy as np
from core.jit import count_actions
from core.jit.compiler import compile_kernel

def draw_sample(rng, values):
    return math.sqrt(values.sum()) + count_actions(7) + rng.integers(100) + rng.standard_t(3.0)

for function in (draw_sample, compile_kernel(draw_sample, np.random.Generator(np.random.SFC64(1)), np.ones(4))):
    print(function(np.random.Generator(np.random.SFC64(1)), np.ones(4)))
"""


@pytest.mark.slow
def test_compile_kernel_works_when_every_import_is_lazy(tmp_path):
    (program := tmp_path / "program.py").write_text(ALL_LAZY_PROGRAM)
    environment = os.environ | {"PYTHON_LAZY_IMPORTS": "all", "PYTHONPATH": str(ROOT)}
    output = subprocess.check_output([sys.executable, program], env=environment, text=True, timeout=120)
    interpreted_result, compiled_result = output.split()
    assert compiled_result == interpreted_result


@pytest.mark.slow
def test_sweep_on_dask_draws_its_figures_when_every_import_is_lazy(tmp_path):
    (sweep := tmp_path / "sweep.toml").write_text('games = "frogger"\nagents = "q"\nseeds = 2\nepisodes = 2')
    options = "--dask", "local", "--jobs", 1, "--out", tmp_path / "out"
    result = run_command("sweep", sweep, *options, env=os.environ | {"PYTHON_LAZY_IMPORTS": "all"})
    assert result.returncode == 0, result.stderr
    assert list((tmp_path / "out").rglob("*.png"))
