"""The oracle of Griffith et al. (2013), section 5.3. Every built-in teacher is one, with another policy or noise."""

from typing import Any, NamedTuple, Protocol

from core.jit import Ints, Rng, has, kernel
from core.jit.situation import NEGATIVE_LABEL, ORACLE_ID, POSITIVE_LABEL
from core.mdp.simulator import Simulator
from core.teachers.noise import ErrorModel, TeacherNoise
lazy from core.mdp.table_simulator import TableSimulator


class TeacherPolicy(Protocol):
    """The actions that a teacher considers best. Each implementation requires its own type of simulator."""

    def get_best_actions(self, simulator: Any, row: int) -> int:
        """Return the best actions, as a bit mask, in the state that has `row` in `simulator`."""


class TabulatedPolicy(NamedTuple):
    """A `TeacherPolicy` that is precomputed for every state of the transition table."""

    best_actions: Ints
    """A bit mask for each table row."""

    def get_best_actions(self, simulator: TableSimulator, row: int) -> int:
        return int(self.best_actions[simulator.table_rows[row]])


@kernel
def draw_label(is_right: bool, uniform_sample: float, likelihood: float, consistency: float) -> int:
    """Return a label with probability `likelihood`, else 0. It agrees with `is_right` with probability `consistency`.

    One `uniform_sample` decides both: the label is correct below L·C, incorrect from there to L, and absent above L.
    """
    if uniform_sample >= likelihood:
        return 0
    return POSITIVE_LABEL if is_right == (uniform_sample < likelihood * consistency) else NEGATIVE_LABEL


class Oracle(NamedTuple):
    """A `Teacher` that labels an action right if `teacher_policy` approves it, subject to L, C and `noise`."""

    teacher_policy: TeacherPolicy
    is_active: bool
    """False while a person or nobody teaches. An inactive oracle keeps the loop's argument types unchanged."""
    likelihood: float
    consistency: float
    accepts_any: bool
    """Whether it approves all of the policy's best actions, or only the first."""
    tie_cost: float
    """The reward adjustment for a best action that it does not approve."""
    has_noise: bool
    """Whether `noise` differs from the default."""
    noise: TeacherNoise
    error_model: ErrorModel
    memory: Ints
    """Shape (MEMORY_LENGTH,): the state of `noise`."""
    attributed_teacher: int
    teacher_index: int = ORACLE_ID

    def sample_label(self, simulator: Simulator, row: int, action: int, rng: Rng) -> tuple[int, bool, float]:
        if not self.is_active:
            return 0, False, 0.0
        uniform_sample = rng.random()
        likelihood, consistency = self.likelihood, self.consistency
        if uniform_sample >= likelihood and not self.tie_cost and not self.has_noise:
            return 0, False, 0.0
        best_actions = self.teacher_policy.get_best_actions(simulator, row)
        approved_actions = best_actions if self.accepts_any else best_actions & -best_actions  # The lowest set bit.
        is_right = has(approved_actions, action)
        reward_adjustment = self.tie_cost if has(best_actions & ~approved_actions, action) else 0.0
        if self.has_noise:
            is_misjudged = self.noise.uses_error_model and (
                rng.random() < self.error_model.get_error_probability(simulator, row, action)
            )
            likelihood, consistency = self.noise.decay_rates(likelihood, consistency, self.memory)
            intended_sign = draw_label(is_right != is_misjudged, uniform_sample, likelihood, consistency)
            sign = self.noise.deliver_label(intended_sign, self.memory, rng)
        else:
            sign = draw_label(is_right, uniform_sample, likelihood, consistency)
        return sign, sign == (NEGATIVE_LABEL if is_right else POSITIVE_LABEL), reward_adjustment
