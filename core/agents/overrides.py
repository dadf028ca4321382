"""Per-state log odds that keep a generalising feedback method consistent with a person's labels in that state.

A label changes a generalising method's score for every action, so a positive label can favour another action more than
the labelled one. A method that adds the table from `Feedback.get_overrides` to log π_F gets two guarantees:

- A positive label never lowers the labelled action's probability, and a negative label never raises it.
- A demonstrated action is the most probable in its state, until it gets a negative label or another is demonstrated.
"""

import numpy as np

from core.agents.base import Feedback
from core.agents.feedback.advise import compute_label_log_odds
from core.agents.sampling import PROBABILITY_FLOOR
from core.jit import Floats, has
from core.jit.situation import PERSON_ID, Situation

DEMONSTRATION_LOG_ODDS = 1e6
"""Larger than any difference that π_R, the features or the inferred rules can make between two actions."""
_SATURATED_LOG_ODDS = 40.0
"""Beyond ± this, a probability is 0 or 1 to double precision."""
_MIN_CONSISTENCY = 0.6
"""A label that needs an override counts as at least this consistent, so that its effect is visible."""


def compute_log_odds(feedback: Feedback, situation: Situation, action: int, reward_policy: Floats) -> float:
    """Return log(π(action) / (1 - π(action))) under π ∝ π_R·π_F, with `reward_policy` as π_R."""
    logits = np.zeros(len(reward_policy))
    feedback.preferences(situation, logits)
    logits += np.log(reward_policy.astype(np.float64) + PROBABILITY_FLOOR)
    other_actions = [other for other in range(len(logits)) if other != action and has(situation.legal, other)]
    return float(logits[action] - np.logaddexp.reduce(logits[other_actions])) if other_actions else 0.0


def record_label(overrides: Floats, action: int, sign: int, is_demonstration: bool) -> None:
    """Update one state's `overrides` for a label: drop those that it contradicts, and add a demonstration's."""
    if is_demonstration:
        np.minimum(overrides, 0.0, out=overrides)
        overrides[action] = DEMONSTRATION_LOG_ODDS
    elif sign * overrides[action] < 0.0:
        overrides[action] = 0.0


def enforce_label_direction(
    feedback: Feedback, situation: Situation, action: int, sign: int, reward_policy: Floats, log_odds_before: float
) -> None:
    """If a label shifted the log odds of `action` against `sign`, replace that shift with Advise's, log(Ĉ/(1 - Ĉ)).

    Args:
        log_odds_before: `compute_log_odds` with the same arguments, from before the label was applied.
    """
    overrides = feedback.get_overrides()
    assert overrides is not None
    signed_before = min(sign * log_odds_before, _SATURATED_LOG_ODDS)
    signed_after = sign * compute_log_odds(feedback, situation, action, reward_policy)
    if signed_after < signed_before:
        label_log_odds = compute_label_log_odds(max(feedback.get_consistency(PERSON_ID) or 0.0, _MIN_CONSISTENCY))
        overrides[situation.row, action] += sign * (signed_before + label_log_odds - signed_after)
