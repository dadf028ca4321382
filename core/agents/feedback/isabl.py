"""I-SABL (Loftin et al. 2014): both labels and silence are evidence about the policy.

One action is right in each state. A teacher misjudges an action with probability ε = 1 - C, and then gives no label
with probability μ⁺ if they judge it right, or μ⁻ if they judge it wrong. If μ⁺ ≠ μ⁻, silence is informative.

Each teacher's μ is estimated by expectation-maximisation (EM). The paper runs EM to convergence after every step. Here
it is incremental, so that a step takes constant time: the E-step is redone for the current state and for one other, in
round-robin order.
"""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from core.agents.base import Feedback, Task, scratch_for, setting
from core.agents.feedback.advise import clip_consistency, compute_label_log_odds
from core.agents.sampling import apply_softmax
from core.jit import Floats, Ints, kernel
from core.jit.situation import TRANSIENT_ROW_COUNT, Situation
from core.utils.saved_keys import NOT_SAVED, SavedAs

_POSITIVE, _NEGATIVE, _OBSERVED = range(3)
"""Axis 2 of `counts`. The first two also index a judgement axis: judged right, and judged wrong."""
_CURSOR, _ROW_COUNT = range(2)
"""The elements of `sweep`: the row of the latest round-robin E-step, and the end of the rows that have counts."""
_DELTAS, _SILENCES, _POLICY = range(3)
"""The rows of `scratch_em`."""


@kernel
def compute_silence_probability(approval_probability: float, mu_plus: float, mu_minus: float) -> float:
    """Return P(silence) = p·μ⁺ + (1 - p)·μ⁻. `approval_probability` p is C for a right action, and else 1 - C."""
    return approval_probability * mu_plus + (1.0 - approval_probability) * mu_minus


@kernel
def sabl_log_odds(
    delta: Floats, silences: Floats, consistency: float, mu_plus: float, mu_minus: float, out: Floats
) -> None:
    """Add one teacher's evidence to `out`, which is log π_F up to a constant. `delta` and `silences` are per action.

    log π_F(a) = Δ(a)·log(C / (1 - C)) + silences(a)·log((C·μ⁺ + (1 - C)·μ⁻) / ((1 - C)·μ⁺ + C·μ⁻))
    """
    label_log_odds = compute_label_log_odds(consistency)
    silence_if_right = compute_silence_probability(consistency, mu_plus, mu_minus)
    silence_if_wrong = compute_silence_probability(1.0 - consistency, mu_plus, mu_minus)
    silence_log_odds = math.log(silence_if_right / silence_if_wrong)
    for action in range(len(out)):
        out[action] += delta[action] * label_log_odds + silences[action] * silence_log_odds


@kernel
def isabl_expectation(policy: Floats, silences: Floats, consistency: float, mu_plus: float, mu_minus: float) -> float:
    """Return the E-step's expected number of a state's `silences` on actions judged right. `policy` is π_F.

    Σ_a silences(a)·[π_F(a)·C·μ⁺ / P(silence | right) + (1 - π_F(a))·(1 - C)·μ⁺ / P(silence | wrong)]
    """
    if_right = consistency * mu_plus / compute_silence_probability(consistency, mu_plus, mu_minus)
    if_wrong = (1.0 - consistency) * mu_plus / compute_silence_probability(1.0 - consistency, mu_plus, mu_minus)
    expected_count = 0.0
    for action in range(len(policy)):
        expected_count += silences[action] * (policy[action] * if_right + (1.0 - policy[action]) * if_wrong)
    return expected_count


@kernel
def isabl_maximisation(silence_count: float, label_count: float) -> float:
    """Return the M-step's μ for one judgement: (`silence_count` + 1) / (`silence_count` + `label_count` + 2)."""
    return (max(silence_count, 0.0) + 1.0) / (max(silence_count, 0.0) + max(label_count, 0.0) + 2.0)


class _State(NamedTuple):
    counts: Annotated[Floats, SavedAs("counts")]
    """Shape (rows, teachers, 3, actions): the positive labels, the negative labels and the observations."""
    legal_actions: Annotated[Ints, SavedAs("legal")]
    """Shape (rows,): each state's action mask, or 0 until the state has a count."""
    state_silences: Annotated[Floats, SavedAs("explained")]
    """Shape (rows, teachers, judgements): the silences that each state's last E-step attributed to each judgement."""
    silence_totals: Annotated[Floats, SavedAs("silences")]
    """Shape (teachers, judgements): the sum of all E-steps' current attributions."""
    label_totals: Annotated[Floats, SavedAs("labels")]
    """Shape (teachers, judgements): the positive and the negative labels in all states."""
    mu: Annotated[Floats, SavedAs("mu")]
    """Shape (teachers, judgements): μ⁺ and μ⁻."""
    sweep: Annotated[Ints, SavedAs("sweep")]
    c_hat: float
    clipped_c_hat: float
    scratch: Floats
    scratch_em: Annotated[Floats, NOT_SAVED]


class ISabl(_State, Feedback):
    """I-SABL: Advise that also learns what a teacher's silence means."""

    compilable = True

    @dataclass(frozen=True)
    class Settings:
        c_hat: float = setting(0.9, "Ĉ = 1 - ε, the assumed consistency; default: the oracle's C")

    @classmethod
    def build(cls, task: Task, settings: Settings) -> Self:
        return cls(
            counts=np.zeros((task.rows, task.teachers, 3, task.actions)),
            legal_actions=np.zeros(task.rows, np.int64),
            state_silences=np.zeros((task.rows, task.teachers, 2)),
            silence_totals=np.zeros((task.teachers, 2)),
            label_totals=np.zeros((task.teachers, 2)),
            mu=np.full((task.teachers, 2), 0.5),
            sweep=np.zeros(2, np.int64),
            c_hat=settings.c_hat,
            clipped_c_hat=clip_consistency(settings.c_hat),
            scratch=scratch_for(task),
            scratch_em=scratch_for(task),
        )

    def meet(self, situation: Situation) -> None:
        self.counts[situation.row] = 0.0
        self.state_silences[situation.row] = 0.0
        self.legal_actions[situation.row] = 0

    def hear(self, situation: Situation, action: int, sign: int, credit: float, teacher: int) -> None:
        judgement = _POSITIVE if sign > 0 else _NEGATIVE
        self.counts[situation.row, teacher, judgement, action] += credit
        self.label_totals[teacher, judgement] += credit
        self.run_em_iteration(situation, teacher)

    def record_observed_action(self, situation: Situation, action: int, teacher: int) -> None:
        self.counts[situation.row, teacher, _OBSERVED, action] += 1.0
        self.run_em_iteration(situation, teacher)

    def run_em_iteration(self, situation: Situation, teacher: int) -> None:
        """Redo the E-step for `situation` and for the next row of the sweep, and then update `teacher`'s μ."""
        self.legal_actions[situation.row] = situation.legal
        self.sweep[_ROW_COUNT] = max(self.sweep[_ROW_COUNT], situation.row + 1)
        self.sweep[_CURSOR] = self.sweep[_CURSOR] + 1 if self.sweep[_CURSOR] + 1 < self.sweep[_ROW_COUNT] else 0
        for row in (int(situation.row), int(self.sweep[_CURSOR])):
            if self.legal_actions[row] and (row == situation.row or row >= TRANSIENT_ROW_COUNT):
                self.run_expectation_step(row, teacher)
        for judgement in range(2):
            self.mu[teacher, judgement] = isabl_maximisation(
                self.silence_totals[teacher, judgement], self.label_totals[teacher, judgement]
            )

    def run_expectation_step(self, row: int, teacher: int) -> None:
        """Attribute `teacher`'s silences in `row` to the two judgements, replacing the row's previous attribution."""
        policy, silences, mu = self.scratch_em[_POLICY], self.scratch_em[_SILENCES], self.mu[teacher]
        self.write_log_policy(row, policy)
        apply_softmax(policy, self.legal_actions[row])
        silence_count = self.count_silences(row, teacher)
        positive_count = isabl_expectation(policy, silences, self.clipped_c_hat, mu[_POSITIVE], mu[_NEGATIVE])
        for judgement, count in ((_POSITIVE, positive_count), (_NEGATIVE, silence_count - positive_count)):
            self.silence_totals[teacher, judgement] += count - self.state_silences[row, teacher, judgement]
            self.state_silences[row, teacher, judgement] = count

    def count_silences(self, row: int, teacher: int) -> float:
        """Write `teacher`'s per-action Δ and silences in `row` to `scratch_em`, and return the sum of the silences.

        A silence is an observation without a label, so a delayed label or a relabelling removes one.
        """
        counts = self.counts[row, teacher]
        total = 0.0
        for action in range(counts.shape[1]):
            positive_count, negative_count = counts[_POSITIVE, action], counts[_NEGATIVE, action]
            silence_count = max(counts[_OBSERVED, action] - positive_count - negative_count, 0.0)
            self.scratch_em[_DELTAS, action] = positive_count - negative_count
            self.scratch_em[_SILENCES, action] = silence_count
            total += silence_count
        return float(total)

    def write_log_policy(self, row: int, out: Floats) -> None:
        """Write log π_F in `row` to `out`, up to a constant, from all teachers' labels and silences."""
        out[:] = 0.0
        for teacher in range(len(self.mu)):
            # Without any label, the difference between a teacher's μ⁺ and μ⁻ is only rounding error.
            if self.label_totals[teacher, _POSITIVE] + self.label_totals[teacher, _NEGATIVE] > 0.0:
                self.count_silences(row, teacher)
                delta, silences, mu = self.scratch_em[_DELTAS], self.scratch_em[_SILENCES], self.mu[teacher]
                sabl_log_odds(delta, silences, self.clipped_c_hat, mu[_POSITIVE], mu[_NEGATIVE], out)

    def preferences(self, situation: Situation, out: Floats) -> None:
        self.write_log_policy(situation.row, out)

    def get_consistency(self, teacher: int) -> float:
        return self.c_hat

    def is_valid(self, row_count: int) -> bool:
        is_sweep_valid = ((self.sweep >= 0) & (self.sweep <= row_count)).all()
        is_mu_valid = ((self.mu > 0) & (self.mu <= 1)).all()
        are_masks_valid = (self.legal_actions[:row_count] >> self.counts.shape[-1] == 0).all()
        return bool(is_sweep_valid and is_mu_valid and are_masks_valid)
