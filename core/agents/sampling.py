"""Kernels for distributions over actions. Vectors have shape (actions,), and sets of actions are bit masks."""

import math

from core.jit import Floats, Rng, count_actions, get_nth_action, has, kernel

PROBABILITY_FLOOR = 1e-9
"""Added to π_R in the product π_R·π_F, so that π is defined even if the two have disjoint supports."""
NO_ACTION = -1


@kernel
def sample_categorical(probabilities: Floats, uniform_sample: float) -> int:
    """Return the action at `uniform_sample` in the CDF of `probabilities`; never one with probability 0."""
    selected_action = 0
    for action in range(len(probabilities)):
        if probabilities[action] > 0.0 and uniform_sample >= 0.0:
            selected_action = action
            uniform_sample -= probabilities[action]
    return selected_action


@kernel
def accept_proposal(log_probability: float, rng: Rng) -> bool:
    """Return True with probability exp(`log_probability`). A certain acceptance consumes no random number."""
    return log_probability == 0.0 or rng.standard_exponential() >= -log_probability


@kernel
def sample_uniform_action(action_mask: int, rng: Rng) -> int:
    """Return a uniformly random action of `action_mask`. A mask of one action consumes no random number."""
    has_several_actions = action_mask & (action_mask - 1)
    return get_nth_action(action_mask, int(rng.random() * count_actions(action_mask)) if has_several_actions else 0)


@kernel
def find_top_two(values: Floats, legal_actions: int) -> tuple[int, float, float]:
    """Return the first argmax of `values` over `legal_actions`, the maximum, and the second largest value.

    It is branchless, because a branch on the values would be mispredicted.
    """
    best_action = 0
    max_value = second_value = -math.inf
    for action in range(len(values)):
        value = values[action]
        value = value if has(legal_actions, action) else -math.inf
        best_action += (action - best_action) * int(value > max_value)
        second_value = max(second_value, min(max_value, value))
        max_value = max(max_value, value)
    return best_action, max_value, second_value


@kernel
def find_max_value(values: Floats, legal_actions: int) -> float:
    """Return the maximum of `values` over `legal_actions`."""
    max_value = -math.inf
    for action in range(len(values)):
        value = values[action]
        max_value = max(max_value, value if has(legal_actions, action) else -math.inf)
    return max_value


@kernel
def find_greedy_actions(values: Floats, legal_actions: int, tolerance: float) -> int:
    """Return the mask of the `legal_actions` whose `values` are within `tolerance` of their maximum."""
    threshold = find_max_value(values, legal_actions) - tolerance
    action_mask = 0
    for action in range(len(values)):
        action_mask |= int(values[action] >= threshold) << action
    return action_mask & legal_actions


@kernel
def add_uniform_mass(action_mask: int, mass: float, out: Floats) -> None:
    """Add `mass` to `out`, divided equally among the actions of `action_mask`."""
    for action in range(len(out)):
        if has(action_mask, action):
            out[action] += mass / count_actions(action_mask)


@kernel
def apply_softmax(logits: Floats, legal_actions: int) -> None:
    """Replace `logits` with their softmax over `legal_actions`, and with 0 for the other actions."""
    max_logit = find_max_value(logits, legal_actions)
    for action in range(len(logits)):
        logits[action] = math.exp(logits[action] - max_logit) if has(legal_actions, action) else 0.0
    normalise_weights(logits)


@kernel
def advise_product(policy: Floats, log_feedback: Floats, legal_actions: int) -> None:
    """Replace π_R in `policy` with π ∝ (π_R + PROBABILITY_FLOOR)·π_F (Griffith et al. 2013, section 4.3).

    `log_feedback` is log π_F, up to an additive constant.
    """
    max_logit = find_max_value(log_feedback, legal_actions)
    for action in range(len(policy)):
        if has(legal_actions, action):
            policy[action] = (policy[action] + PROBABILITY_FLOOR) * math.exp(log_feedback[action] - max_logit)
    normalise_weights(policy)


@kernel
def normalise_weights(weights: Floats) -> None:
    """Divide `weights` by their sum, in place."""
    total = 0.0
    for action in range(len(weights)):
        total += weights[action]
    for action in range(len(weights)):
        weights[action] /= total
