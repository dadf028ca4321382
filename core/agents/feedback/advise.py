"""Advise (Griffith et al. 2013): labels are evidence about the policy, not reward.

Δ is an action's positive labels minus its negative ones, and the consistency C is the probability that a label is
correct. Δ reaches thousands, so the equations are evaluated in log space. `core.agents.sampling.advise_product`
combines π_F with π_R.
"""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from core.agents.base import Feedback, Task, scratch_for, setting
from core.jit import Floats, kernel, prefetch_rows
from core.jit.situation import Situation
from core.utils.saved_keys import SavedAs

_MAX_CONSISTENCY = 0.999
"""The equations need 0 < Ĉ < 1. Below 1, contradictory labels and a near-deterministic π_R still affect π."""


def clip_consistency(c_hat: float) -> float:
    """Return `c_hat` clipped to the range in which the equations use it."""
    return min(max(c_hat, 1.0 - _MAX_CONSISTENCY), _MAX_CONSISTENCY)


@kernel
def compute_label_log_odds(consistency: float) -> float:
    """Return log(C / (1 - C)) for `consistency` C: what one label adds to the log odds that an action is right."""
    return math.log(consistency / (1.0 - consistency))


@kernel
def advise_equation_1(delta: float, log_odds: float) -> float:
    """Return log π_F(a) if several actions may be right. `log_odds` is `compute_label_log_odds(C)`.

    π_F(a) = C^Δ / (C^Δ + (1 - C)^Δ), which is the sigmoid of `delta`·`log_odds`.
    """
    logit = delta * log_odds
    return min(logit, 0.0) - math.log1p(math.exp(-abs(logit)))


@kernel
def advise_equation_2(delta: float, log_odds: float) -> float:
    """Return log π_F(a), up to a constant, if one action is right. `log_odds` is `compute_label_log_odds(C)`.

    π_F(a) ∝ C^Δ(a) · (1 - C)^Σ_{j≠a} Δ(j). Dividing by (1 - C)^Σ_j Δ(j), which is the same for every action,
    leaves (C / (1 - C))^Δ(a).
    """
    return delta * log_odds


class _State(NamedTuple):
    delta: Annotated[Floats, SavedAs("delta")]
    """Δ, of shape (rows, actions)."""
    c_hat: float
    log_odds: float
    uses_equation_1: bool
    scratch: Floats


class Advise(_State, Feedback):
    """Advise: π_F is the chance that a move is the teacher's, given the labels."""

    compilable = True

    @dataclass(frozen=True)
    class Settings:
        c_hat: float = setting(0.9, "Ĉ, the assumed consistency; default: the oracle's C")
        equation: int = setting(2, "2 if one move is right in each state, 1 if several may be", 1, 2)

    @classmethod
    def build(cls, task: Task, settings: Settings) -> Self:
        return cls(
            delta=np.zeros((task.rows, task.actions)),
            c_hat=settings.c_hat,
            log_odds=compute_label_log_odds(clip_consistency(settings.c_hat)),
            uses_equation_1=settings.equation == 1,
            scratch=scratch_for(task),
        )

    def meet(self, situation: Situation) -> None:
        self.delta[situation.row] = 0.0

    def prefetch_row(self, row: int) -> None:
        prefetch_rows(self.delta, row, 1)

    def hear(self, situation: Situation, action: int, sign: int, credit: float, teacher: int) -> None:
        self.delta[situation.row, action] += sign * credit

    def preferences(self, situation: Situation, out: Floats) -> None:
        delta = self.delta[situation.row]
        for action in range(len(out)):
            if self.uses_equation_1:
                out[action] = advise_equation_1(delta[action], self.log_odds)
            else:
                out[action] = advise_equation_2(delta[action], self.log_odds)

    def get_consistency(self, teacher: int) -> float:
        return self.c_hat
