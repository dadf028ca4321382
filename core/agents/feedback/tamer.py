"""TAMER (Knox and Stone 2008): regress the teacher's labels, and act greedily on the estimate Ĥ.

The learner only breaks ties, which includes every state that has no label yet.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from core.agents.base import Feedback, Task, scratch_for, setting
from core.agents.sampling import find_greedy_actions
from core.jit import Floats, has, kernel
from core.jit.situation import Situation
from core.utils.saved_keys import SavedAs

_NON_GREEDY_LOGIT = -1e4
_TIE_TOLERANCE = 1e-12


@kernel
def tamer_update(h_hat: float, label: float, learning_rate: float) -> float:
    """Return Ĥ + α·(h - Ĥ), for the estimate `h_hat`, a `label` h and the `learning_rate` α."""
    return h_hat + learning_rate * (label - h_hat)


@kernel
def invert_tamer_update(h_hat: float, label: float, learning_rate: float) -> float:
    """Return (Ĥ - α·h) / (1 - α), clipped to [-1, 1]: the `h_hat` from before `tamer_update` applied `label`."""
    return min(max((h_hat - learning_rate * label) / (1.0 - learning_rate), -1.0), 1.0)


class _State(NamedTuple):
    h_hat: Annotated[Floats, SavedAs("expected")]
    """Ĥ, of shape (rows, actions)."""
    learning_rate: float
    scratch: Floats


class Tamer(_State, Feedback):
    """TAMER: takes the move that it expects the teacher to like most."""

    compilable = True
    display_name = "Ĥ"
    policy_formula = "π: best Ĥ, ties by π_R"

    @dataclass(frozen=True)
    class Settings:
        tamer_rate: float = setting(0.2, "the step of Ĥ towards each label", 0.001, 0.999)

    @classmethod
    def build(cls, task: Task, settings: Settings) -> Self:
        return cls(np.zeros((task.rows, task.actions)), settings.tamer_rate, scratch_for(task))

    def meet(self, situation: Situation) -> None:
        self.h_hat[situation.row] = 0.0

    def hear(self, situation: Situation, action: int, sign: int, credit: float, teacher: int) -> None:
        step_size = self.learning_rate * abs(credit)
        previous_estimate = self.h_hat[situation.row, action]
        if credit > 0.0:
            self.h_hat[situation.row, action] = tamer_update(previous_estimate, sign, step_size)
        else:
            self.h_hat[situation.row, action] = invert_tamer_update(previous_estimate, sign, step_size)

    def preferences(self, situation: Situation, out: Floats) -> None:
        greedy_actions = find_greedy_actions(self.h_hat[situation.row], situation.legal, _TIE_TOLERANCE)
        for action in range(len(out)):
            out[action] = 0.0 if has(greedy_actions, action) else _NON_GREEDY_LOGIT

    def write_display_values(self, situation: Situation, out: Floats) -> None:
        out[:] = self.h_hat[situation.row]
