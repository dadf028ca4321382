"""The null feedback method, for an agent that consists of a learner alone."""

from typing import Any, NamedTuple, Self

from core.agents.base import PassThroughFeedback, Task, scratch_for
from core.jit import Floats
from core.jit.situation import Situation


class _State(NamedTuple):
    scratch: Floats


class NoFeedback(_State, PassThroughFeedback):
    """Ignores every label, so that π = π_R."""

    compilable = True
    display_name = ""
    policy_formula = "π = π_R: labels are not used"

    @classmethod
    def build(cls, task: Task, settings: Any) -> Self:
        return cls(scratch_for(task))

    def hear(self, situation: Situation, action: int, sign: int, credit: float, teacher: int) -> None:
        pass

    def write_display_values(self, situation: Situation, out: Floats) -> None:
        out[:] = 0.0
