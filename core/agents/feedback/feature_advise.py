"""Advise with a prior from features, and a consistency Ĉ that it estimates for each teacher.

The model of one teacher: an action is right with probability Φ(w·features), and each label on it is correct with
probability C. For each C on a grid, `probit_update` maintains a Gaussian over w. The posterior over the grid follows
each C's predictive likelihood of the labels. The evidence of different teachers adds, as log odds.
"""

import math
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np

from core.agents.base import Feedback, Task, scratch_for
from core.agents.feedback.advise import compute_label_log_odds
from core.agents.regression import compute_clipped_cdf, compute_kalman_gain, compute_label_likelihood, probit_update
from core.agents.sampling import find_max_value
from core.jit import Floats, count_actions, has
from core.jit.situation import NEGATIVE_LABEL, ORACLE_ID, Situation
from core.utils.saved_keys import NOT_SAVED, SavedAs


class Tuning(NamedTuple):
    """The hyperparameters of feature-advise. `python -m benchmarks.apprentice` measures their effect."""

    consistency_grid: tuple[float, ...] = (0.5, 0.56, 0.63, 0.7, 0.76, 0.82, 0.87, 0.91, 0.95, 0.99)
    """The candidate values of C."""
    consistency_prior: tuple[float, ...] = (0.05, 0.02, 0.02, 0.04, 0.07, 0.12, 0.18, 0.2, 0.18, 0.12)
    """The prior probability of each."""
    prior_variance: float = 10.0
    """The prior variance of each feature's weight. The intercept's is 1."""
    logit_scale: float = 4.0
    """Log odds per unit of w. It exceeds the 1.7 that matches Φ, so that a low-scoring action is rarely tried."""
    max_generalised_labels: float = 4.0
    """Further labels on one state-action pair are evidence about that pair alone, and do not update w."""
    max_pair_log_odds: float = 30.0
    """The bound on the log odds from one teacher's labels on one state-action pair."""
    veto_label_count: float = 3.0
    """This many consecutive negative labels from a person on one pair are a veto."""
    veto_log_odds: float = 1000.0
    """The log odds that a veto subtracts."""
    min_veto_consistency: float = 0.62
    """A person's vetoes apply only while their Ĉ exceeds this."""


TUNED = Tuning()
_GRID = np.array(TUNED.consistency_grid)
_GRID_PRIOR = np.array(TUNED.consistency_prior)
_GRID_MASK = (1 << len(_GRID)) - 1
_MIN_LOG_WEIGHT = -100.0

_DELTA, _LABEL_COUNT, _NEGATIVE_STREAK = range(3)
"""The last axis of `label_stats`: Δ, the total credit, and the negative labels since the last positive one."""


class _State(NamedTuple):
    label_stats: Annotated[Floats, SavedAs("pairs")]
    """Shape (rows, actions, teachers, 3)."""
    overrides: Annotated[Floats, SavedAs("overrides")]
    """Shape (rows, actions): the log odds that `core.agents.overrides` sets."""
    mean: Annotated[Floats, SavedAs("mean")]
    """Shape (teachers, grid, inputs): the mean of w. The last input is the intercept."""
    covariance: Annotated[Floats, SavedAs("covariance")]
    """Shape (teachers, grid, inputs, inputs): the covariance of w."""
    log_posterior: Annotated[Floats, SavedAs("belief")]
    """Shape (teachers, grid): the log probability of each C, up to a constant."""
    c_hat: Annotated[Floats, SavedAs("c_hat")]
    """Shape (teachers,): the posterior mean of C."""
    feature_log_odds: Annotated[Floats, SavedAs("taste")]
    """Shape (teachers, features): the log odds per unit of each feature, from w averaged over the grid."""
    scratch: Floats
    scratch_inputs: Annotated[Floats, NOT_SAVED]
    """Shape (2, inputs): the input vector from `set_inputs`, and the Kalman gain."""


class FeatureAdvise(_State, Feedback):
    """Advise that generalises labels to similar moves, and judges each teacher."""

    compilable = uses_features = True
    teacher_axes: ClassVar = {"pairs": 2, "mean": 0, "covariance": 0, "belief": 0, "c_hat": 0, "taste": 0}

    @classmethod
    def build(cls, task: Task, settings: Any) -> Self:
        input_count = task.features + 1
        prior_variances = [TUNED.prior_variance] * task.features + [1.0]
        return cls(
            label_stats=np.zeros((task.rows, task.actions, task.teachers, 3)),
            overrides=np.zeros((task.rows, task.actions)),
            mean=np.zeros((task.teachers, len(_GRID), input_count)),
            covariance=np.tile(np.diag(prior_variances), (task.teachers, len(_GRID), 1, 1)),
            log_posterior=np.tile(np.log(_GRID_PRIOR), (task.teachers, 1)),
            c_hat=np.full(task.teachers, (_GRID * _GRID_PRIOR).sum()),
            feature_log_odds=np.zeros((task.teachers, task.features)),
            scratch=scratch_for(task),
            scratch_inputs=np.zeros((2, input_count)),
        )

    def meet(self, situation: Situation) -> None:
        self.label_stats[situation.row] = 0.0
        self.overrides[situation.row] = 0.0

    def get_overrides(self) -> Floats:
        return self.overrides

    def preferences(self, situation: Situation, out: Floats) -> None:
        self.sum_evidence(situation, out)
        self.add_overrides(situation, out)

    def add_overrides(self, situation: Situation, out: Floats) -> None:
        """Add the overrides of `situation` to the log odds in `out`."""
        for action in range(len(out)):
            out[action] += self.overrides[situation.row, action]

    def sum_evidence(self, situation: Situation, out: Floats) -> None:
        """Write the sum of all teachers' log odds in `situation` to `out`."""
        out[:] = 0.0
        for teacher in range(len(self.c_hat)):
            self.add_evidence(situation, teacher, out)

    def add_evidence(self, situation: Situation, teacher: int, out: Floats) -> None:
        """Add to `out` the log odds from `teacher`'s labels in `situation`, their vetoes and their feature weights."""
        label_log_odds = compute_label_log_odds(self.c_hat[teacher])
        for action in range(len(out)):
            if has(situation.legal, action):
                delta = self.label_stats[situation.row, action, teacher, _DELTA]
                out[action] += min(max(delta * label_log_odds, -TUNED.max_pair_log_odds), TUNED.max_pair_log_odds)
                out[action] -= self.get_veto_penalty(situation, action, teacher)
                for feature in range(self.feature_log_odds.shape[1]):
                    out[action] += self.feature_log_odds[teacher, feature] * situation.features[action, feature]

    def get_veto_penalty(self, situation: Situation, action: int, teacher: int) -> float:
        """Return the log odds to subtract if `teacher` has vetoed `action` in `situation`; otherwise, 0."""
        has_streak = self.label_stats[situation.row, action, teacher, _NEGATIVE_STREAK] >= TUNED.veto_label_count
        is_vetoed = has_streak and teacher != ORACLE_ID and self.c_hat[teacher] > TUNED.min_veto_consistency
        return TUNED.veto_log_odds if is_vetoed else 0.0

    def predict_right_probability(self, situation: Situation, action: int, teacher: int) -> float:
        """Return the probability that a label from `teacher` on `action` in `situation` is positive."""
        self.set_inputs(situation, action)
        inputs, log_posterior = self.scratch_inputs[0], self.log_posterior[teacher]
        max_log_posterior = find_max_value(log_posterior, _GRID_MASK)
        total_weight = weighted_sum = 0.0
        for grid_index in range(len(_GRID)):
            score, variance = 0.0, 1.0
            for j in range(len(inputs)):
                score += self.mean[teacher, grid_index, j] * inputs[j]
                for i in range(len(inputs) if inputs[j] else 0):
                    variance += self.covariance[teacher, grid_index, j, i] * inputs[j] * inputs[i]
            delta = self.label_stats[situation.row, action, teacher, _DELTA]
            right_probability = self.compute_pair_posterior(score / math.sqrt(variance), delta, grid_index)
            weight = math.exp(max(log_posterior[grid_index] - max_log_posterior, _MIN_LOG_WEIGHT))
            total_weight += weight
            weighted_sum += weight * (0.5 + (2.0 * right_probability - 1.0) * (_GRID[grid_index] - 0.5))
        return weighted_sum / total_weight

    def compute_pair_posterior(self, z: float, delta: float, grid_index: int) -> float:
        """Return P(the action is right), from the prior Φ(`z`) and the pair's `delta`, with C at `grid_index`."""
        prior = compute_clipped_cdf(z)
        logit = math.log(prior / (1.0 - prior)) + delta * compute_label_log_odds(_GRID[grid_index])
        return 1.0 / (1.0 + math.exp(-max(logit, -TUNED.max_pair_log_odds)))

    def hear(self, situation: Situation, action: int, sign: int, credit: float, teacher: int) -> None:
        self.set_inputs(situation, action)
        stats = self.label_stats[situation.row, action, teacher]
        for grid_index in range(len(_GRID)):
            # A label with partial or negative credit counts as a less consistent one.
            consistency = 0.5 + credit * (_GRID[grid_index] - 0.5)
            self.update_grid_point(teacher, grid_index, stats, sign, consistency, credit > 0.0)
        stats[_DELTA] += sign * credit
        stats[_LABEL_COUNT] += credit
        stats[_NEGATIVE_STREAK] = max(stats[_NEGATIVE_STREAK] + credit, 0.0) if sign < 0 else 0.0
        self.update_posterior_means(teacher)

    def record_demonstration(self, situation: Situation, action: int, teacher: int) -> None:
        """Divide one negative label among the other legal actions, because w is learned from contrasts."""
        for other_action in range(self.label_stats.shape[1]):
            if other_action != action and has(situation.legal, other_action):
                self.hear(situation, other_action, NEGATIVE_LABEL, 1.0 / (count_actions(situation.legal) - 1), teacher)

    def estimate_label_value(self, situation: Situation, action: int, teacher: int, label_count: float) -> float:
        """Scale the default by v/(1 + v), where v is the variance of w·x under the most probable C."""
        self.set_inputs(situation, action)
        inputs = self.scratch_inputs[0]
        variance = float(inputs @ self.covariance[teacher, self.log_posterior[teacher].argmax()] @ inputs)
        uncertainty = variance / (1.0 + variance) if self.feature_log_odds.size else 1.0
        return uncertainty / (1.0 + label_count) ** 2

    def set_inputs(self, situation: Situation, action: int) -> None:
        """Write to `scratch_inputs[0]` the features of `action` less the other legal actions' mean, and then 1.

        The inputs are differences because a label compares an action with its alternatives.
        """
        inputs = self.scratch_inputs[0]
        alternative_count = max(count_actions(situation.legal) - 1, 1)
        for feature in range(len(inputs) - 1):
            inputs[feature] = 0.0
            for other_action in range(self.label_stats.shape[1]):
                if has(situation.legal, other_action):
                    difference = situation.features[action, feature] - situation.features[other_action, feature]
                    inputs[feature] += difference / alternative_count
        inputs[-1] = 1.0

    def update_grid_point(
        self, teacher: int, grid_index: int, stats: Floats, sign: int, consistency: float, is_new_label: bool
    ) -> None:
        """Update the posterior of one C, and its w, with a label on the inputs from `set_inputs`.

        Args:
            stats: The labelled pair's entry of `label_stats`, before this label.
            consistency: The probability that this label is correct.
            is_new_label: False for a withdrawal, which updates only w.
        """
        inputs, gain = self.scratch_inputs[0], self.scratch_inputs[1]
        mean, covariance = self.mean[teacher, grid_index], self.covariance[teacher, grid_index]
        score = 0.0
        for j in range(len(inputs)):
            score += mean[j] * inputs[j]
        variance = compute_kalman_gain(covariance, inputs, gain)
        z = sign * score / math.sqrt(variance)
        if is_new_label:
            agreement = self.compute_pair_posterior(z, sign * stats[_DELTA], grid_index)
            self.log_posterior[teacher, grid_index] += math.log(compute_label_likelihood(agreement, consistency))
        if stats[_LABEL_COUNT] < TUNED.max_generalised_labels:
            probit_update(mean, covariance, gain, variance, z, sign, consistency)

    def update_posterior_means(self, teacher: int) -> None:
        """Recompute `teacher`'s `c_hat` and `feature_log_odds`, as averages over the grid."""
        log_posterior, log_odds = self.log_posterior[teacher], self.feature_log_odds[teacher]
        max_log_posterior = find_max_value(log_posterior, _GRID_MASK)
        total_weight = consistency_sum = 0.0
        log_odds[:] = 0.0
        for grid_index in range(len(_GRID)):
            weight = math.exp(max(log_posterior[grid_index] - max_log_posterior, _MIN_LOG_WEIGHT))
            total_weight += weight
            consistency_sum += weight * _GRID[grid_index]
            for feature in range(len(log_odds)):
                feature_weight = self.mean[teacher, grid_index, feature]
                log_odds[feature] += weight * feature_weight * math.sqrt(2.0 * _GRID[grid_index] - 1.0)
        for feature in range(len(log_odds)):
            log_odds[feature] *= TUNED.logit_scale / total_weight
        self.c_hat[teacher] = consistency_sum / total_weight

    def get_consistency(self, teacher: int) -> float:
        return float(self.c_hat[teacher])

    def get_feature_weights(self) -> Floats:
        return np.asarray(self.feature_log_odds.sum(axis=0))

    def is_valid(self, row_count: int) -> bool:
        return bool(((self.c_hat > 0) & (self.c_hat < 1)).all())
