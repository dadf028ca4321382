"""Q-value sampling: sample each action's value from its posterior, μ + scale·t(2α), and select the argmax.

Throughout, `posterior` is one state's array of shape (actions, 5), and `scratch` has shape (at least 3, actions).
"""

import math

from core.agents.learners.student_t import (
    SLICE_BITS,
    SLICE_COUNT,
    compute_support_bound,
    compute_t_in_slice,
    compute_tail_bound,
    get_slice_bounds,
    get_t_bounds,
    is_in_tail,
    sample_tail,
    sample_variate,
)
from core.agents.sampling import NO_ACTION, PROBABILITY_FLOOR, accept_proposal
from core.jit import Floats, Rng, has, kernel

MU, LAMBDA, ALPHA, BETA, T_SCALE = range(5)
"""The columns of `posterior`."""
_SLICES, _MIN_WINNING_T, _PROPOSAL_WEIGHTS = range(3)
"""The rows of `scratch`."""
_PACKED_SLICES_RANGE = SLICE_COUNT**5
"""One uniform sample supplies five slice indices, packed as fields of `SLICE_BITS` bits in an integer below this."""
_MAX_PLAIN_PROPOSALS = 12
_MAX_IDENTICAL_PROPOSALS = 3
_MAX_MIXTURE_PROPOSALS = 100
_MIN_FLOOR_LOG_RATIO = -math.log(PROBABILITY_FLOOR) - 14.0
"""An action with π_R = 0 has a probability under 1e-6, unless its log π_F leads by this much."""


@kernel
def sample_argmax(
    posterior: Floats, action_mask: int, bias: Floats, threshold: float, scratch: Floats, rng: Rng
) -> int:
    """Return the argmax over `action_mask` of sampled values + `bias`, or `NO_ACTION` if none exceeds `threshold`.

    Only each value's slice is sampled, unless the slices' bounds leave the argmax undetermined. No branch in the loop
    depends on a value, because it would be mispredicted.
    """
    slices = scratch[_SLICES]
    best_action = NO_ACTION
    max_upper = max_lower = threshold
    second_upper = -math.inf
    packed_slices = 0
    for action in range(len(bias)):
        if packed_slices <= 1:
            # The leading 1 is a sentinel: it is all that remains once the five indices are consumed.
            packed_slices = int(rng.random() * _PACKED_SLICES_RANGE) + _PACKED_SLICES_RANGE
        slice_index = packed_slices & (SLICE_COUNT - 1)
        packed_slices >>= SLICE_BITS
        slices[action] = slice_index
        t_lower, t_upper = get_slice_bounds(slice_index, 2.0 * posterior[action, ALPHA])
        location, scale = posterior[action, MU] + bias[action], posterior[action, T_SCALE]
        location = location if has(action_mask, action) else -math.inf
        lower, upper = location + scale * t_lower, location + scale * t_upper
        best_action += (action - best_action) * int(upper > max_upper)
        second_upper = max(second_upper, min(max_upper, upper))
        max_upper = max(max_upper, upper)
        max_lower = max(max_lower, lower)
    if max_lower > second_upper:
        return best_action
    return _resolve_argmax(posterior, action_mask, bias, threshold, slices, rng)


@kernel
def _resolve_argmax(
    posterior: Floats, action_mask: int, bias: Floats, threshold: float, slices: Floats, rng: Rng
) -> int:
    """Complete `sample_argmax`, given each action's slice. A quantile is evaluated only if two bounds overlap."""
    best_action, best_variate = NO_ACTION, 0.0
    best_lower = best_upper = threshold
    for action in range(len(bias)):
        if has(action_mask, action):
            dof = 2.0 * posterior[action, ALPHA]
            variate = sample_variate(dof, rng)
            t_lower, t_upper = get_t_bounds(int(slices[action]), dof, variate)
            location, scale = posterior[action, MU] + bias[action], posterior[action, T_SCALE]
            lower, upper = location + scale * t_lower, location + scale * t_upper
            if (lower <= best_upper) & (upper > best_lower):  # `and` would add an unpredictable branch.
                lower = upper = _compute_value(posterior, bias, slices, action, variate)
                if best_lower < best_upper:
                    best_lower = best_upper = _compute_value(posterior, bias, slices, best_action, best_variate)
            if lower > best_upper:
                best_action, best_variate = action, variate
                best_lower, best_upper = lower, upper
    return best_action


@kernel
def _compute_value(posterior: Floats, bias: Floats, slices: Floats, action: int, variate: float) -> float:
    """Return the exact sampled value of `action`, plus its bias."""
    t = compute_t_in_slice(int(slices[action]), 2.0 * posterior[action, ALPHA], variate)
    value: float = posterior[action, MU] + bias[action] + posterior[action, T_SCALE] * t
    return value


@kernel
def sample_product(
    posterior: Floats, legal_actions: int, zero_bias: Floats, log_feedback: Floats, scratch: Floats, rng: Rng
) -> int:
    """Sample (π_R + PROBABILITY_FLOOR)·π_F by rejection. Return the action, or `NO_ACTION` after too many rejections.

    `log_feedback` is log π_F, less its maximum over `legal_actions`. `zero_bias` is all zeros.
    """
    rejected_actions = 0
    for proposal_count in range(1, _MAX_PLAIN_PROPOSALS + 1):
        action = sample_argmax(posterior, legal_actions, zero_bias, -math.inf, scratch, rng)
        if accept_proposal(log_feedback[action], rng):
            return action
        rejected_actions |= 1 << action
        if proposal_count == _MAX_IDENTICAL_PROPOSALS and rejected_actions == 1 << action:
            break  # π_R is probably near-deterministic, so further plain proposals would be rejected too.
    return _sample_with_tail_proposals(posterior, legal_actions, zero_bias, log_feedback, scratch, rng)


@kernel
def _sample_with_tail_proposals(
    posterior: Floats, legal_actions: int, zero_bias: Floats, log_feedback: Floats, scratch: Floats, rng: Rng
) -> int:
    """Sample as `sample_product` does, from a mixture of π_R and a separate proposal for each tail action.

    A tail action is one that π_F favours, but that is the argmax only with a value from the tail of its marginal.
    Proposals from π_R alone would be rejected thousands of times before they produced one.
    """
    min_winning_t, weights = scratch[_MIN_WINNING_T], scratch[_PROPOSAL_WEIGHTS]
    candidate_actions = _find_candidate_actions(posterior, legal_actions, min_winning_t)
    max_plain_logit = -math.inf  # The maximum of log π_F over the candidates that do not need their tail.
    for action in range(len(log_feedback)):
        if has(candidate_actions, action) and not is_in_tail(min_winning_t[action], 2.0 * posterior[action, ALPHA]):
            max_plain_logit = max(max_plain_logit, log_feedback[action])
    total_weight = math.exp(max_plain_logit)
    for action in range(len(log_feedback)):
        weights[action] = 0.0
        if has(candidate_actions, action) and log_feedback[action] > max_plain_logit:
            tail_bound = compute_tail_bound(min_winning_t[action], 2.0 * posterior[action, ALPHA])
            weights[action] = (PROBABILITY_FLOOR + tail_bound) * math.exp(log_feedback[action])
        elif has(legal_actions, action) and log_feedback[action] > max_plain_logit + _MIN_FLOOR_LOG_RATIO:
            weights[action] = PROBABILITY_FLOOR * math.exp(log_feedback[action])
        total_weight += weights[action]
    for _ in range(_MAX_MIXTURE_PROPOSALS):
        tail_action, remainder = _select_proposal(weights, total_weight * rng.random())
        if tail_action == NO_ACTION:
            action = sample_argmax(posterior, candidate_actions, zero_bias, -math.inf, scratch, rng)
            if weights[action] == 0.0 and accept_proposal(log_feedback[action] - max_plain_logit, rng):
                return action
        elif remainder <= PROBABILITY_FLOOR * math.exp(log_feedback[tail_action]):
            return tail_action
        else:
            t = sample_tail(min_winning_t[tail_action], 2.0 * posterior[tail_action, ALPHA], rng)
            value = posterior[tail_action, MU] + posterior[tail_action, T_SCALE] * t
            other_actions = candidate_actions & ~(1 << tail_action)
            if sample_argmax(posterior, other_actions, zero_bias, value, scratch, rng) == NO_ACTION:
                return tail_action
    return NO_ACTION


@kernel
def _find_candidate_actions(posterior: Floats, legal_actions: int, min_winning_t: Floats) -> int:
    """Return the mask of the `legal_actions` that can be the argmax.

    `min_winning_t` receives the t at which each action reaches the greatest lower bound of any action's support.
    """
    max_lower_bound = -math.inf
    for action in range(len(min_winning_t)):
        if has(legal_actions, action):
            half_width = posterior[action, T_SCALE] * compute_support_bound(2.0 * posterior[action, ALPHA])
            max_lower_bound = max(max_lower_bound, posterior[action, MU] - half_width)
    candidate_actions = 0
    for action in range(len(min_winning_t)):
        t = (max_lower_bound - posterior[action, MU]) / posterior[action, T_SCALE]
        min_winning_t[action] = t
        if has(legal_actions, action) and t <= compute_support_bound(2.0 * posterior[action, ALPHA]):
            candidate_actions |= 1 << action
    return candidate_actions


@kernel
def _select_proposal(weights: Floats, position: float) -> tuple[int, float]:
    """Return the action whose interval of cumulative `weights` contains `position`, and the offset in that interval.

    The action is `NO_ACTION` if `position` is beyond the sum of `weights`.
    """
    for action in range(len(weights)):
        if position < weights[action]:
            return action, position
        position -= weights[action]
    return NO_ACTION, position
