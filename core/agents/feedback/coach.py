"""COACH (MacGlashan et al. 2017): a label is an advantage, and drives a policy gradient with an eligibility trace.

The softmax policy π_θ serves as π_F. As in the paper's real-time algorithm, a label that is delayed by d steps applies
the trace as it was d steps ago. A press whose credit several steps share is the weighted sum of such updates.

Unlike the paper's, the update omits the gradients of other actions in the labelled state. They could outweigh the
labelled action's gradient, so that a positive label lowered its probability.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from core.agents.base import Feedback, PressContext, Task, scratch_for, setting
from core.jit import Floats, Ints, kernel
from core.jit.situation import TRANSIENT_ROW_COUNT, Situation
from core.utils.saved_keys import SavedAs

_TRACE_LENGTH = 8
_BUFFER_LENGTH = 64
"""Holds a trace, plus the steps that the fastest play pace executes before a delayed press arrives."""
_EPISODE_BOUNDARY, _TRANSIENT_ROW = 0, 1
"""Markers in `trace_rows`. Both are transient rows, which the trace never updates."""


@kernel
def coach_gradient(policy: Floats, action: int) -> None:
    """Replace π_θ(s,·) in `policy` with ∂ log π_θ(s,a) / ∂θ(s,b) = 1[b=a] - π_θ(s,b), where a is `action`."""
    for other_action in range(len(policy)):
        policy[other_action] = (other_action == action) - policy[other_action]


@kernel
def coach_update(theta: Floats, gradient: Floats, step_size: float) -> None:
    """Apply θ(s,·) += `step_size`·∇log π_θ in place. It is α·f·λ^k for the action k steps before a label f."""
    for action in range(len(theta)):
        theta[action] += step_size * gradient[action]


class _State(NamedTuple):
    theta: Annotated[Floats, SavedAs("theta")]
    """The logits of π_θ, of shape (rows, actions)."""
    trace_rows: Annotated[Ints, SavedAs("trace_rows")]
    """A ring buffer of the latest steps' rows, with `_EPISODE_BOUNDARY` between episodes."""
    trace: Annotated[Floats, SavedAs("trace")]
    """The gradient of log π_θ at each of those steps, of shape (_BUFFER_LENGTH, actions)."""
    trace_head: Annotated[Ints, SavedAs("trace_head")]
    """One element: the latest entry's index. Earlier entries follow it."""
    learning_rate: float
    trace_decay: float
    scratch: Floats


class Coach(_State, Feedback):
    """COACH: labels push the policy towards or away from the last few moves."""

    compilable = True
    display_name = "π_θ"
    policy_formula = "π ∝ π_R·π_θ"

    @dataclass(frozen=True)
    class Settings:
        coach_rate: float = setting(1.0, "α, the step of θ", 0, 1000)
        trace: float = setting(0.3, "λ, the decay of the trace, which is cut after eight moves")

    @classmethod
    def build(cls, task: Task, settings: Settings) -> Self:
        return cls(
            theta=np.zeros((task.rows, task.actions)),
            trace_rows=np.zeros(_BUFFER_LENGTH, np.int64),
            trace=np.zeros((_BUFFER_LENGTH, task.actions)),
            trace_head=np.zeros(1, np.int64),
            learning_rate=settings.coach_rate,
            trace_decay=settings.trace,
            scratch=scratch_for(task),
        )

    def meet(self, situation: Situation) -> None:
        self.theta[situation.row] = 0.0

    def preferences(self, situation: Situation, out: Floats) -> None:
        for action in range(len(out)):
            out[action] = self.theta[situation.row, action]

    def write_gradient(self, situation: Situation, action: int, out: Floats) -> None:
        """Write the gradient of log π_θ(`action`) in `situation` to `out`."""
        self.write_display_values(situation, out)
        coach_gradient(out, action)

    def hear(self, situation: Situation, action: int, sign: int, credit: float, teacher: int) -> None:
        self.hear_in_context(situation, action, sign, credit, teacher, PressContext(0, situation.row, action))

    def hear_in_context(
        self, situation: Situation, action: int, sign: int, credit: float, teacher: int, context: PressContext
    ) -> None:
        step_size = self.learning_rate * sign * credit
        if situation.row != context.primary_row or action == context.primary_action:
            self.apply_gradient(situation, action, step_size)
        offset = self.find_trace_offset(context.step_age)
        if offset >= 0:
            self.apply_trace(offset, step_size, context.primary_row, context.primary_action)

    def apply_gradient(self, situation: Situation, action: int, step_size: float) -> None:
        """Add `step_size` times the current gradient of log π_θ(`action`) to θ in `situation`."""
        self.write_gradient(situation, action, self.scratch[2])
        coach_update(self.theta[situation.row], self.scratch[2], step_size)

    def apply_trace(self, first_offset: int, step_size: float, primary_row: int, primary_action: int) -> None:
        """Apply the stored gradients from `first_offset` entries behind the head, back to the start of that episode.

        `step_size` decays with each entry. In `primary_row`, only the gradients of `primary_action` are applied.
        """
        for offset in range(first_offset, min(first_offset + _TRACE_LENGTH, _BUFFER_LENGTH)):
            index = (self.trace_head[0] + offset) % _BUFFER_LENGTH
            row = self.trace_rows[index]
            if row == _EPISODE_BOUNDARY:
                break
            step_size *= self.trace_decay
            # A gradient is positive only at the action that was taken.
            if row >= TRANSIENT_ROW_COUNT and (row != primary_row or self.trace[index, primary_action] > 0.0):
                coach_update(self.theta[row], self.trace[index], step_size)

    def find_trace_offset(self, step_age: int) -> int:
        """Return the offset from the head of the entry before the step of age `step_age`; -1 if it is not buffered."""
        offset = 0
        while step_age > 0 and offset < _BUFFER_LENGTH:
            step_age -= int(self.trace_rows[(self.trace_head[0] + offset) % _BUFFER_LENGTH] != _EPISODE_BOUNDARY)
            offset += 1
        return offset if step_age == 0 else -1

    def record_step(self, situation: Situation, action: int, is_episode_over: bool) -> None:
        index = self.push_row(max(situation.row, _TRANSIENT_ROW))
        self.write_gradient(situation, action, self.trace[index])
        if is_episode_over:
            self.push_row(_EPISODE_BOUNDARY)

    def push_row(self, row: int) -> int:
        """Add `row` at the head of the ring buffer, and return the new entry's index."""
        self.trace_head[0] = index = (self.trace_head[0] - 1) % _BUFFER_LENGTH
        self.trace_rows[index] = row
        return int(index)

    def is_valid(self, row_count: int) -> bool:
        are_rows_valid = ((self.trace_rows >= 0) & (self.trace_rows < row_count)).all()
        return bool(are_rows_valid and 0 <= self.trace_head[0] < _BUFFER_LENGTH)
