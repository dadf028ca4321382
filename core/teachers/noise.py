"""The noise models that distinguish the built-in teachers from the oracle.

One type, `TeacherNoise`, holds the parameters of all of them, so that they share one compiled loop.
"""

import math
from typing import Any, NamedTuple, Protocol

from core.jit import Floats, Ints, Rng
from core.mdp.simulator import Simulator
lazy from core.mdp.table_simulator import TableSimulator

MAX_DELAY = 20
MEMORY_LENGTH = 1 + MAX_DELAY
"""The length of a teacher's `memory`: the number of steps observed, and then a ring buffer of delayed labels."""
_STEP_COUNT_INDEX = 0


class ErrorModel(Protocol):
    """The probability that a teacher misjudges an action. Each implementation requires its own type of simulator."""

    def get_error_probability(self, simulator: Any, row: int, action: int) -> float:
        """Return the probability of misjudging `action` in the state that has `row` in `simulator`."""


class TabulatedErrorModel(NamedTuple):
    """The `ErrorModel` of a game that has a transition table."""

    probabilities: Floats
    """Shape (table rows, actions)."""

    def get_error_probability(self, simulator: TableSimulator, row: int, action: int) -> float:
        return float(self.probabilities[simulator.table_rows[row], action])


class ConstantErrorModel(NamedTuple):
    """The `ErrorModel` of a game that has no transition table."""

    probability: float = 0.0

    def get_error_probability(self, simulator: Simulator, row: int, action: int) -> float:
        return self.probability


class TeacherNoise(NamedTuple):
    """The noise parameters of one teacher. The defaults add no noise."""

    uses_error_model: bool = False
    withheld_label: int = 0
    """The label that the teacher never gives, or 0."""
    likelihood_decay: float = 0.0
    """The exponential rate, per step, at which L decays to 0."""
    consistency_decay: float = 0.0
    """The exponential rate, per step, at which C decays to ½."""
    delay: int = 0
    """The number of steps by which a delayed label is late."""
    delay_probability: float = 0.0

    def needs_memory(self) -> bool:
        """Return whether the labels depend on the teacher's `memory`, which must then be saved."""
        return self.delay > 0 or self.likelihood_decay + self.consistency_decay > 0.0

    def decay_rates(self, likelihood: float, consistency: float, memory: Ints) -> tuple[float, float]:
        """Return `likelihood` (L) and `consistency` (C) after the n steps that `memory` has counted.

        They are L·exp(-n·likelihood_decay), and ½ + (C - ½)·exp(-n·consistency_decay).
        """
        step_count = max(memory[_STEP_COUNT_INDEX], 0)
        if self.likelihood_decay:
            likelihood *= math.exp(-self.likelihood_decay * step_count)
        if self.consistency_decay:
            consistency = 0.5 + (consistency - 0.5) * math.exp(-self.consistency_decay * step_count)
        return likelihood, consistency

    def deliver_label(self, intended_sign: int, memory: Ints, rng: Rng) -> int:
        """Withhold or delay `intended_sign`, advance `memory` by one step, and return the label for this step, or 0.

        If an undelayed label and a delayed one arrive together, the delayed one is dropped.
        """
        sign = 0 if intended_sign == self.withheld_label else intended_sign
        if self.delay:
            slot = 1 + memory[_STEP_COUNT_INDEX] % self.delay
            arriving_sign = int(memory[slot] > 0) - int(memory[slot] < 0)
            is_delayed = sign != 0 and rng.random() < self.delay_probability
            memory[slot] = sign if is_delayed else 0
            sign = arriving_sign if is_delayed or not sign else sign
        memory[_STEP_COUNT_INDEX] += 1
        return sign
