"""Machine code corresponds to the loaded Python code and to the argument types."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

from core import Learner, Session, scratch_for, setting
from core.agents.registry import LEARNERS
from core.jit import kernel
from core.jit.compiler import compile_kernel, on_compile
from core.training import loop

OFFSET, WEIGHTS = 1, np.array([10])


@kernel
def get_offset():
    return OFFSET + WEIGHTS[0]


def add_offset(number):
    return number + get_offset()


def test_compile_kernel_recompiles_after_a_constant_changes_in_memory(monkeypatch):
    monkeypatch.setitem(globals(), "WEIGHTS", np.array([10]))
    assert compile_kernel(add_offset, 0)(0) == 11
    monkeypatch.setitem(globals(), "OFFSET", 2)
    assert compile_kernel(add_offset, 0)(0) == 12
    WEIGHTS[0] = 20
    assert compile_kernel(add_offset, 0)(0) == 22


class Scale(NamedTuple):
    factor: float
    values: np.ndarray

    def scale_second_value(self):
        return self.factor * self.values[1]


def call_scale(component):
    return component.scale_second_value()


def test_compile_kernel_specializes_on_each_argument_type():
    values = np.array([2.0, 4.0, 6.0, 8.0])
    for component, expected in [
        (Scale(1, values), 4),
        (Scale(0.5, values), 2),
        (Scale(True, values), 4),
        (Scale(np.float32(0.25), values), 1),
        (Scale(1, values.astype(np.int32)), 4),
        (Scale(1, values[::2]), 6),
    ]:
        assert compile_kernel(call_scale, component)(component) == expected
    assert compile_kernel(call_scale, Scale(2, values)) is compile_kernel(call_scale, Scale(3, values.copy()))


class AccumulatorFields(NamedTuple):
    rate: float
    total: np.ndarray
    scratch: np.ndarray


class Accumulator(AccumulatorFields, Learner):
    compilable = True

    @dataclass(frozen=True)
    class Settings:
        rate: float | None = setting(None, "what each step adds")

    @classmethod
    def build(cls, task, settings):
        return cls(settings.rate or 1, np.zeros(1), scratch_for(task))


def add_rate(arguments, rng, max_steps, keep_pending, records):
    arguments.learner.total[0] += arguments.learner.rate
    return 0


def test_runner_recompiles_when_a_setting_changes_from_int_to_float(monkeypatch):
    monkeypatch.setitem(LEARNERS, "accumulator", Accumulator)
    monkeypatch.setattr(loop, "run_steps", add_rate)  # The real loop takes seconds to compile.
    session = Session("pacman", "accumulator")
    session.runner.compile_loop()
    session.run_steps(1)
    session.set("rate", 0.5)
    session.run_steps(1)
    assert session.runner.is_compiled
    assert session.runner.learner.total[0] == 1.5


def test_runner_reuses_machine_code_after_a_teacher_change_or_restore():
    session = Session("pacman")
    session.train(1)
    token = on_compile.set(lambda _: pytest.fail("it compiled again"))
    try:
        for teacher in ("oracle", "none", "you"):
            session.teach_with(teacher=teacher, likelihood=1)
            session.restore_snapshot(session.snapshot())
            session.train(2)
    finally:
        on_compile.reset(token)


class Pair(NamedTuple):
    scale: Scale
    shift: int

    def compute_sum(self, addend=2, multiplier=1):
        scale, shift = self
        print(shift)
        return (scale.scale_second_value() + self[-1] + addend) * multiplier


def add_two_sums(pair):
    return pair.compute_sum() + pair.compute_sum(multiplier=10, addend=1)


def test_compiled_component_supports_unpacking_keywords_and_print(capsys, empty_cache):
    pair = Pair(Scale(2.0, np.array([1.0, 3.0])), 5)
    assert compile_kernel(add_two_sums, pair)(pair) == 13 + 120
    assert capsys.readouterr().out == "5\n5\n"
