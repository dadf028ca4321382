"""A compiled component may call the generator's methods, with the interpreter's results."""

import numpy as np
import pytest

from core import Session, TrainerError
from core.jit.compiler import compile_kernel
from tests.core.jit.components import define_component, run_component

pytestmark = pytest.mark.usefixtures("empty_cache")


SCALAR_CALLS = """
integers(self.count) integers(1) integers(-4,9) integers(2,5,endpoint=True) integers(low=0,high=2**32)
integers(-3,2**40) integers(0,3*2**30) choice(5) choice(WEIGHTS) choice(3,p=WEIGHTS) choice((3,5,7)) random()
uniform(1,3) normal(1,2) exponential(2.0) binomial(10,0.3) binomial(1000,0.9) geometric(0.2) beta(0.5,0.5)
beta(0.0001,0.0002) chisquare(1) f(3,4) gamma(0.5) gamma(scale=2,shape=3) gumbel() negative_binomial(3,0.4)
noncentral_chisquare(3,2) noncentral_f(3,4,2) poisson() poisson(50) power(2.0) standard_gamma(0.5) standard_t(1)
vonmises(0,1) wald(1.0,2.0) weibull(2.0)
""".split()  # noqa: SIM905


@pytest.mark.slow
def test_generator_methods_give_the_same_numbers_compiled_and_interpreted():
    draws = [f"out[{column}] = rng.{call}" for column, call in enumerate(SCALAR_CALLS)]
    component = define_component([*draws, "out[-1], out[-2] = 1, 2", "rng.shuffle(out[-3:])"])
    shape = (2000, len(draws) + 3)
    np.testing.assert_array_equal(run_component(component, shape), run_component(component, shape, is_compiled=False))


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("integers(0, 5, 3)[0]", r"The compiled form is rng.integers\(low, high, endpoint=...\)"),
        ("choice(3, replace=False)", r"The compiled form is rng.choice\(a, p=...\)"),
        ("beta(out, 2)[0]", r"The compiled form is rng.beta\(a, b\), with scalar arguments"),
        ("permutation(3)[0]", "it allocates an array"),
        ("dirichlet(out)[0]", "Unknown attribute 'dirichlet'"),
    ],
)
def test_unsupported_generator_call_is_reported_with_its_cause(call, expected):
    with pytest.raises(TrainerError, match=f"Component.fill cannot be compiled: {expected}"):
        run_component(define_component([f"out[0] = rng.{call}"]), (1, 1))


@pytest.mark.parametrize(
    ("call", "expected"),
    [("integers(3, 3)", "is empty"), ("beta(1, 0)", r"b must be in \(0, inf"), ("choice(2, p=out)", "sum to 1")],
)
def test_invalid_generator_argument_raises_value_error(call, expected):
    with pytest.raises(ValueError, match=expected):
        run_component(define_component([f"out[0] = rng.{call}"]), (1, 2))


def test_reopened_save_continues_the_sequence_of_integers(saves):
    session = Session("frogger", "q")
    session.runner.rng.integers(1000)
    saves.save(session, "a")
    assert (
        saves.load("a").runner.rng.integers(1000, size=5).tolist() == session.runner.rng.integers(1000, size=5).tolist()
    )


def draw_samples(rng, out):
    for row in out:
        row[0], row[1], row[2] = rng.random(), rng.standard_normal(), rng.standard_exponential()
        row[3], row[4] = rng.random(dtype=np.float32), rng.standard_t(5.0)


def test_compiled_sfc64_matches_numpy_samples_and_final_state():
    compiled_rng, numpy_rng = (np.random.Generator(np.random.SFC64(3)) for _ in range(2))
    actual, expected = np.zeros((2, 2001, 5))
    compile_kernel(draw_samples, compiled_rng, actual)(compiled_rng, actual)
    draw_samples(numpy_rng, expected)
    np.testing.assert_allclose(actual, expected, rtol=1e-13)
    assert repr(compiled_rng.bit_generator.state) == repr(numpy_rng.bit_generator.state)
