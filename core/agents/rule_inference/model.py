"""The equations: the prior of a wish, the chance of a label given a wish, and the posterior."""

import math
from typing import Any, NamedTuple

import numpy as np

from core.agents.rule_inference.hyperparameters import Hyperparameters
from core.jit import Floats, Ints
from core.rules.vocabulary import ACTION_BITS, ALLOWED_SHIFT, NO_CLAUSE, RISKY_SHIFT

_LEAST_TRUST, _MOST_TRUST = 0.8, 0.98


def compute_prior(wishes: Ints, clause_priors: Floats, constants: Hyperparameters) -> Floats:
    """P(w) = (1 - wordless) · P(n clauses) · n! · Π P(clause)."""
    plain, further = constants.plain, constants.further
    by_size = np.array([plain, 1 - further, 2 * further * (1 - further), 6 * further**2])
    by_size[1:] *= 1 - plain
    clauses = np.append(clause_priors, 1.0)[wishes].prod(axis=-1)
    return np.asarray((1 - constants.wordless) * by_size[(wishes != NO_CLAUSE).sum(axis=-1)] * clauses)


def decode_opinion(verdicts: Any, action: Any) -> Any:
    """1 where a wish says that the move is right, -1 where wrong, and 0 where it cannot say."""
    best, allowed = verdicts >> action & 1, verdicts >> ALLOWED_SHIFT + action & 1
    return 2 * best - ((verdicts & ACTION_BITS > 0) | (allowed == 0) & (verdicts > 0))


def blend_verdicts(first: Ints, second: Ints, plain: Ints) -> Ints:
    """A quick guess at the verdict of two wishes at once, from each one's and that of playing well."""
    allowed = (first & second) >> ALLOWED_SHIFT & ACTION_BITS
    either = np.where(
        first & ACTION_BITS == plain & ACTION_BITS,
        second,
        np.where(second & ACTION_BITS == plain & ACTION_BITS, first, first | second),
    )
    return np.where(
        allowed > 0, either & allowed | allowed << ALLOWED_SHIFT | plain >> RISKY_SHIFT << RISKY_SHIFT, plain
    )


def compute_label_probability(right: Any, sign: Any, consistency: Any) -> Any:
    """Advise's label model (Griffith et al., section 4.2): a label is true with chance C."""
    return 0.5 + sign * (2 * right - 1) * (consistency - 0.5)


def estimate_consistency(agreements: Any, labels: Any, constants: Hyperparameters) -> Floats:
    """Each teacher's Ĉ: the mean of a beta posterior. A wish is held by someone, so the best is not far off."""
    mean = (constants.trust * constants.trust_labels + agreements) / (constants.trust_labels + labels)
    best = (mean * (labels > 0)).argmax()
    mean[best] = max(mean[best], _LEAST_TRUST)
    return np.asarray(mean.clip(0.5, _MOST_TRUST))


def cap_reported_probability(chance: Any, constants: Hyperparameters) -> Any:
    """Labels cannot tell a clause from a near miss that has no words, so alone they never make it certain."""
    return min(chance, (chance + 1) / 2 - constants.near_miss)


class ChangeModel(NamedTuple):
    """The chances, before a turn, that the teacher changes their mind."""

    afresh: Floats
    """To each wish, from any."""
    longer: slice
    parents: Ints
    adding: Floats
    """To each of the `longer` wishes, from each wish that lacks one of its clauses."""


class Posterior(NamedTuple):
    chances: Floats
    standing: Floats
    """For each turn, the chance that the teacher already held the likeliest wish when they gave it."""


def compute_posterior(prior: Floats, likelihoods: Floats, changes: ChangeModel, wishes: int) -> Posterior:
    """The forward filter, with a row of `likelihoods` for each turn. The first so many columns are `wishes`."""
    chances, totals = prior.copy(), []
    for row in likelihoods:
        chances[changes.longer] += np.vecdot(chances[changes.parents], changes.adding)
        chances += changes.afresh
        totals.append(total := chances @ row)
        chances *= row
        chances /= total
    likeliest = chances[:wishes].argmax()
    since = np.log(likelihoods[:, likeliest] / totals)[::-1].cumsum()[::-1]
    since[1:] += math.log(changes.afresh[likeliest] / prior[likeliest])
    began = np.exp(since - since.max()).cumsum()
    return Posterior(chances, began / began[-1])
