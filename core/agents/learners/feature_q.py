"""The apprentice's learner: a linear value function over features, blended with a tabular one.

Returns are regressed on features by recursive least squares, with eligibility traces instead of stored episodes.
An action's value starts at the regression's prediction, and shifts to its tabular temporal-difference (TD) average as
it is tried. If the game has no features, or `PlannerSelector` finds them inadequate, `Planner` gives π_R in the states
that it has visited.
"""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from core.agents.base import Learner, Task, scratch_for, setting
from core.agents.learners.planner import Planner
from core.agents.learners.planner_selector import PlannerSelector
from core.agents.regression import compute_kalman_gain, least_squares_update
from core.agents.sampling import apply_softmax, find_max_value, find_top_two
from core.jit import Floats, count_actions, has, kernel
from core.jit.situation import Situation
from core.utils.saved_keys import NOT_SAVED, SavedAs


class Tuning(NamedTuple):
    """The hyperparameters of feature-q. `python -m benchmarks.apprentice` measures their effect."""

    discount: float = 0.97
    """The learner's γ, unless the `horizon` setting overrides it."""
    discount_without_features: float = 0.99
    loss_trace_decay: float = 0.17
    """A negative reward is attributed mostly to the last action, since earlier ones could have had better successors.
    A positive reward's trace decays only by γ. This approximates Q-learning's max, which a regression cannot take."""
    action_prior_variance: float = 9.0
    """The prior variance of the weight of an action's feature, and of the intercept."""
    state_prior_variance: float = 0.2
    """The prior variance of the weight of a feature's mean over the legal actions."""
    regression_pseudo_count: float = 7.0
    """After this many samples, a pair's tabular value has the same weight as the regression's prediction."""
    min_learning_rate: float = 0.7
    """The learning rate of a tabular value is 1/samples, but at least this."""
    exploration_bonus: float = 0.13
    """Added to an action's value, in units of `compute_standard_error`, which decreases with samples."""
    tabular_uncertainty: float = 0.14
    """The uncertainty of an action's value, in the same units."""
    feature_uncertainty: float = 0.05
    """The uncertainty per standard deviation of the regression, in units of the reward scale."""
    min_uncertainty: float = 0.028
    """The uncertainty that never decays, in the same units. It ensures that a label can always change π."""
    max_scale_ratio: float = 2.0
    """After the first evaluation window, the reward scale is at most this many times the largest reward observed."""
    logit_scale: float = 2.0
    """The log odds that an action loses per unit of uncertainty by which it trails the greedy action."""


TUNED = Tuning()

_WEIGHTS, _TARGETS = range(2)
"""The rows of `regression`: the weights w, and b = Σ input·return."""
_GAIN_TRACE, _LOSS_TRACE = range(2)
"""The rows of `traces`."""
_MEAN_SQUARE, _ERROR_COUNT = range(2)
"""The elements of `td_error_stats`."""
_TABULAR_VALUE, _SAMPLE_COUNT = range(2)
"""The last axis of `pair_stats`."""
_MIN_TRACE = 1e-30
"""A smaller trace is set to 0 before it becomes subnormal, because subnormal arithmetic is slow."""


@kernel
def return_trace_update(
    targets: Floats,
    gain_trace: Floats,
    loss_trace: Floats,
    inputs: Floats,
    reward: float,
    discount: float,
    loss_decay: float,
) -> None:
    """Maintain `targets`, b = Σ x·(the return that followed x), without storing episodes. `inputs` is x. In place:

    gain_trace ← discount·gain_trace + x,  loss_trace ← loss_decay·loss_trace + x,
    b ← b + reward·(gain_trace if reward > 0, else loss_trace).
    """
    for i in range(len(inputs)):
        gain_trace[i] = discount * gain_trace[i] + inputs[i]
        loss_trace[i] = loss_decay * loss_trace[i] + inputs[i]
        targets[i] += reward * (gain_trace[i] if reward > 0.0 else loss_trace[i])


class _State(NamedTuple):
    regression: Annotated[Floats, SavedAs("fit")]
    """Shape (2, inputs), where inputs = 2·features + 1: see `set_inputs`."""
    traces: Annotated[Floats, SavedAs("traces")]
    """Shape (2, inputs): the decayed sums of this episode's inputs."""
    covariance: Annotated[Floats, SavedAs("covariance")]
    """Shape (inputs, inputs)."""
    td_error_stats: Annotated[Floats, SavedAs("surprise")]
    largest_reward: Annotated[Floats, SavedAs("largest_reward")]
    """One element: the largest absolute reward observed."""
    pair_stats: Annotated[Floats, SavedAs("pairs")]
    """Shape (rows, actions, 2)."""
    selector: Annotated[PlannerSelector, SavedAs("probation")]
    planner: Annotated[Planner, SavedAs("planner")]
    discount: float
    declared_scale: float
    """The reward scale that the game's value bounds imply."""
    scratch: Floats
    scratch_inputs: Annotated[Floats, NOT_SAVED]
    """Shape (2, inputs): the input vector from `set_inputs`, and the Kalman gain."""


class FeatureQ(_State, Learner):
    """Learns what kinds of move pay, and never quite rules one out."""

    compilable = uses_features = True
    board_specific_keys = ("traces", "probation", "planner")

    @dataclass(frozen=True)
    class Settings:
        horizon: float | None = setting(None, "its own discount: 0.97 with features, the game's in plans", 0.01, 0.9999)

    @classmethod
    def build(cls, task: Task, settings: Settings) -> Self:
        input_count = 2 * task.features + 1
        scale = min(abs(task.highest_value), abs(task.lowest_value)) or task.highest_value - task.lowest_value
        prior_variances = (
            [TUNED.action_prior_variance] * task.features
            + [TUNED.state_prior_variance] * task.features
            + [TUNED.action_prior_variance]
        )
        return cls(
            regression=np.zeros((2, input_count)),
            traces=np.zeros((2, input_count)),
            covariance=np.diag(prior_variances),
            td_error_stats=np.array([scale * scale, 1.0]),
            largest_reward=np.zeros(1),
            pair_stats=np.zeros((task.rows, task.actions, 2)),
            selector=PlannerSelector.create_initial(task),
            planner=Planner.create_empty(task, settings.horizon),
            discount=settings.horizon or (TUNED.discount if task.features else TUNED.discount_without_features),
            declared_scale=float(scale),
            scratch=scratch_for(task),
            scratch_inputs=np.zeros((2, input_count)),
        )

    def meet(self, situation: Situation) -> None:
        self.pair_stats[situation.row] = 0.0
        self.planner.reset_row(situation.row)

    def count_features(self) -> int:
        """Return the number of the game's features per action."""
        return len(self.regression[_WEIGHTS]) // 2

    def set_inputs(self, situation: Situation, action: int) -> None:
        """Write to `scratch_inputs[0]` the features of `action`, their mean over the legal actions, and then 1.

        The mean describes the state.
        """
        inputs = self.scratch_inputs[0]
        feature_count, legal_count = self.count_features(), count_actions(situation.legal)
        for feature in range(feature_count):
            mean = 0.0
            for other_action in range(self.pair_stats.shape[1]):
                mean += situation.features[other_action, feature]
            mean /= legal_count
            inputs[feature] = situation.features[action, feature]
            inputs[feature_count + feature] = mean
        inputs[2 * feature_count] = 1.0

    def write_action_values(self, situation: Situation, out: Floats) -> None:
        """Write Q in `situation` to `out`: the regression's predictions, blended with the tabular values."""
        weights = self.regression[_WEIGHTS]
        feature_count, legal_count = self.count_features(), count_actions(situation.legal)
        state_term = weights[2 * feature_count]
        for action in range(len(out)):
            out[action] = 0.0
            for feature in range(feature_count if has(situation.legal, action) else 0):
                if situation.features[action, feature]:
                    out[action] += weights[feature] * situation.features[action, feature]
                    state_term += weights[feature_count + feature] * situation.features[action, feature] / legal_count
        for action in range(len(out)):
            out[action] += state_term
            tabular_weight = self.compute_tabular_weight(situation, action)
            out[action] += tabular_weight * (self.pair_stats[situation.row, action, _TABULAR_VALUE] - out[action])

    def compute_tabular_weight(self, situation: Situation, action: int) -> float:
        """Return the weight, in [0, 1), of the tabular value of `action` against the regression's prediction."""
        sample_count = self.pair_stats[situation.row, action, _SAMPLE_COUNT]
        return float(sample_count / (sample_count + TUNED.regression_pseudo_count))

    def learn(
        self, situation: Situation, action: int, reward: float, next_situation: Situation, terminal: bool
    ) -> None:
        values = self.scratch[1]
        target = reward
        if not terminal:
            self.write_action_values(next_situation, values)
            target += self.discount * find_max_value(values, next_situation.legal)
        self.write_action_values(situation, values)
        td_error = target - values[action]
        self.largest_reward[0] = max(self.largest_reward[0], abs(reward))
        error_stats = self.td_error_stats
        error_stats[_ERROR_COUNT] += 1.0
        error_stats[_MEAN_SQUARE] += (td_error * td_error - error_stats[_MEAN_SQUARE]) / error_stats[_ERROR_COUNT]
        stats = self.pair_stats[situation.row, action]
        stats[_SAMPLE_COUNT] += 1.0
        learning_rate = max(1.0 / stats[_SAMPLE_COUNT], TUNED.min_learning_rate)
        stats[_TABULAR_VALUE] += learning_rate * (target - stats[_TABULAR_VALUE])
        self.set_inputs(situation, action)
        self.update_regression(reward)
        if self.selector.is_reward_enabled():  # Without reward, there is no return to evaluate or to plan for.
            self.selector.record_step(stats[_SAMPLE_COUNT] == 1.0)
            if self.selector.is_planning():
                self.planner.update_plan(situation, action, reward, next_situation, terminal)

    def finish_step(self, reward: float, is_episode_over: bool, is_cut_off: bool) -> None:
        if is_episode_over:
            self.traces[:] = 0.0
        if self.selector.is_reward_enabled():
            self.selector.record_reward(reward)
            if is_episode_over:
                self.selector.record_episode(is_cut_off)

    def set_reward_enabled(self, is_enabled: bool) -> None:
        self.selector.set_reward_enabled(is_enabled)

    def has_plan(self, situation: Situation) -> bool:
        """Return whether the planner is selected and has a sample from `situation`."""
        return self.selector.is_planning() and self.planner.count_visits(situation.row) > 0

    def update_regression(self, reward: float) -> None:
        """Update the traces and the weights with `reward` and the inputs from `set_inputs`."""
        inputs, gain = self.scratch_inputs[0], self.scratch_inputs[1]
        targets = self.regression[_TARGETS]
        gain_trace, loss_trace = self.traces[_GAIN_TRACE], self.traces[_LOSS_TRACE]
        variance = compute_kalman_gain(self.covariance, inputs, gain)
        return_trace_update(targets, gain_trace, loss_trace, inputs, reward, self.discount, TUNED.loss_trace_decay)
        least_squares_update(self.regression[_WEIGHTS], self.covariance, gain, variance, targets)
        for i in range(len(inputs)):
            gain_trace[i] = 0.0 if abs(gain_trace[i]) < _MIN_TRACE else gain_trace[i]
            loss_trace[i] = 0.0 if abs(loss_trace[i]) < _MIN_TRACE else loss_trace[i]

    def get_reward_scale(self) -> float:
        """Return `declared_scale`, which after the first evaluation window is capped by the observed rewards."""
        if self.largest_reward[0] > 0.0 and self.selector.has_completed_window():
            return float(min(self.declared_scale, TUNED.max_scale_ratio * self.largest_reward[0]))
        return self.declared_scale

    def compute_standard_error(self, situation: Situation, action: int) -> float:
        """Return the root mean square TD error, divided by √(1 + the samples of `action` in `situation`)."""
        scale, declared_scale = self.get_reward_scale(), self.declared_scale
        # The mean square was initialised with one error of `declared_scale`. This replaces it with one of `scale`.
        excess = (declared_scale - scale) * (declared_scale + scale) / self.td_error_stats[_ERROR_COUNT]
        mean_square = max(self.td_error_stats[_MEAN_SQUARE] - excess, 0.0)
        return math.sqrt(mean_square / (1.0 + self.pair_stats[situation.row, action, _SAMPLE_COUNT]))

    def compute_gap_uncertainty(self, situation: Situation, action: int, best_action: int) -> float:
        """Return the uncertainty of the difference between the values of `action` and `best_action`."""
        variance = 0.0
        for feature in range(self.count_features()):
            difference = situation.features[action, feature] - situation.features[best_action, feature]
            variance += difference * difference * max(self.covariance[feature, feature], 0.0)
        regression_term = self.get_reward_scale() * (
            TUNED.feature_uncertainty * math.sqrt(variance) + TUNED.min_uncertainty
        )
        return TUNED.tabular_uncertainty * self.compute_standard_error(situation, action) + regression_term

    def policy(self, situation: Situation, bias: Floats, out: Floats) -> None:
        """Write the planner's policy if `has_plan`; otherwise, π_R(a) ∝ exp(logit_scale·(Q(a) - max Q) / u(a)).

        Q includes the exploration bonus, and u is `compute_gap_uncertainty`.
        """
        if self.has_plan(situation):
            self.planner.write_policy(situation, bias, out)
            return
        self.write_action_values(situation, out)
        for action in range(len(out)):
            out[action] += bias[action] + TUNED.exploration_bonus * self.compute_standard_error(situation, action)
        best_action, max_value, _ = find_top_two(out, situation.legal)
        for action in range(len(out)):
            uncertainty = self.compute_gap_uncertainty(situation, action, best_action)
            out[action] = TUNED.logit_scale * (out[action] - max_value) / uncertainty
        apply_softmax(out, situation.legal)

    def estimate(self, situation: Situation, action: int) -> tuple[float, float]:
        if self.has_plan(situation):
            return self.planner.compute_q(situation.row, action), 0.0
        values = self.scratch[1]
        self.write_action_values(situation, values)
        best_action = find_top_two(values, situation.legal)[0]
        return values[action], self.compute_gap_uncertainty(situation, action, best_action)

    def needs_capacity(self) -> bool:
        return self.planner.model.needs_capacity()

    def get_used_lengths(self) -> dict[str, int]:
        return {f"planner.{key}": length for key, length in self.planner.get_used_lengths().items()}

    def is_valid(self, row_count: int) -> bool:
        return self.planner.is_valid(row_count)

    def get_feature_weights(self) -> Floats:
        return self.regression[_WEIGHTS, : self.count_features()] / self.get_reward_scale()
