"""Assigns the credit of a delayed press to recent transitions (Knox and Stone 2009)."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from core.session.types import Transition

MIN_REACTION_SECONDS, MAX_REACTION_SECONDS = 0.2, 0.8
"""A person's reaction time is modelled as uniform between these."""
_MIN_RELATIVE_WEIGHT = 0.1
"""A transition whose weight is below this fraction of the largest gets no credit."""
_MAX_LEAD_SECONDS = 1 / 6
"""The longest that a transition's interval can start before it appears."""


def get_display_seconds(transition: Transition, steps_per_second: float) -> float:
    """Return how long `transition` stays on screen at `steps_per_second`. A final one stays longer, to be labelled."""
    final_seconds = min(MAX_REACTION_SECONDS, 3.0 / steps_per_second) if transition.ending else 0.0
    return max(1.0 / steps_per_second, final_seconds)


def assign_credit(
    displayed: Sequence[tuple[Transition, float]], press_time: float, get_prior_weight: Callable[[Transition], float]
) -> list[tuple[Transition, float]]:
    """Return the transitions that share a press, each with its credit. The credits sum to 1.

    A transition whose interval is [t0, t1] has the likelihood F(t - t0) - F(t - t1), where t is `press_time` and F is
    the reaction time's distribution function. Its credit is proportional to that times its prior weight.

    A person reacts to a transition's appearance, so its interval is centred on that. If the interval were its time on
    screen, a typical reaction would fall on the boundary between two transitions, and jitter would decide the credit.

    Args:
        displayed: The transitions in order, each with the time in seconds at which it appeared on screen.
        press_time: The time of the press, on the same clock.
        get_prior_weight: Gives the relative probability, apart from timing, that the press was for a transition.
    """

    def compute_reaction_cdf(stimulus_time: float) -> float:
        fraction = (press_time - stimulus_time - MIN_REACTION_SECONDS) / (MAX_REACTION_SECONDS - MIN_REACTION_SECONDS)
        return min(max(fraction, 0.0), 1.0)

    candidates = [pair for pair in displayed if pair[1] <= press_time - MIN_REACTION_SECONDS] or displayed[:1]
    transitions, times = zip(*candidates, strict=True)
    boundaries = [later - min((later - earlier) / 2, _MAX_LEAD_SECONDS) for earlier, later in pairwise(times)]
    intervals = pairwise([times[0] - _MAX_LEAD_SECONDS, *boundaries, press_time])
    likelihoods = [compute_reaction_cdf(start) - compute_reaction_cdf(end) for start, end in intervals]
    weights = [
        (transition, likelihood * get_prior_weight(transition))
        for transition, likelihood in zip(transitions, likelihoods, strict=True)
        if likelihood > 0
    ] or [(displayed[0][0], 1.0)]
    min_weight = _MIN_RELATIVE_WEIGHT * max(weight for _, weight in weights)
    weights = [(transition, weight) for transition, weight in weights if weight >= min_weight]
    total_weight = sum(weight for _, weight in weights)
    return [(transition, weight / total_weight) for transition, weight in weights]
