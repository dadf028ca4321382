"""Confidence intervals for a mean over runs, and the binning of learning curves."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from core.agents.learners.student_t import compute_t_cdf
from core.jit import Floats, Ints

BOOTSTRAP_RESAMPLE_COUNT = 2000
BOOTSTRAP_SEED = 0
_TABULATED_T_CRITICAL_VALUES = {1: 12.706, 2: 4.303, 3: 3.182}
"""By degrees of freedom. All others lie in the interval that `compute_t_critical_value` bisects."""


class Estimates(NamedTuple):
    """Means and the bounds of their 95% confidence intervals. Each has shape (measures,)."""

    means: Floats
    lower_bounds: Floats
    upper_bounds: Floats


def bootstrap_means(samples: Floats) -> Estimates:
    """Return the column means of `samples`, of shape (runs, measures), with 95% percentile bootstrap intervals.

    With one run, the bounds are NaN.
    """
    run_count = len(samples)
    means = samples.mean(axis=0)
    if run_count == 1:
        return Estimates(means, means * np.nan, means * np.nan)
    deviations = _draw_resample_counts(run_count) @ (samples - means) / run_count
    lower_deviations, upper_deviations = np.quantile(deviations, [0.025, 0.975], axis=0)
    return Estimates(means, means + lower_deviations, means + upper_deviations)


@lru_cache(maxsize=1)
def _draw_resample_counts(run_count: int) -> Floats:
    """Return each run's multiplicity in each resample, with shape (resamples, runs).

    All cells use the same resamples, so no cell's interval depends on which other cells there are.
    """
    rng = np.random.default_rng(BOOTSTRAP_SEED)
    return rng.multinomial(run_count, np.full(run_count, 1 / run_count), BOOTSTRAP_RESAMPLE_COUNT).astype(float)


@cache
def compute_t_critical_value(degrees_of_freedom: int) -> float:
    """Return the 97.5th percentile of Student's t with `degrees_of_freedom`, for a two-sided 95% interval."""
    if degrees_of_freedom in _TABULATED_T_CRITICAL_VALUES:
        return _TABULATED_T_CRITICAL_VALUES[degrees_of_freedom]
    low, high = 1.9, 2.8
    while high - low > 1e-6:
        middle = (low + high) / 2
        if compute_t_cdf(middle, degrees_of_freedom) < 0.975:
            low = middle
        else:
            high = middle
    return low


def compute_bin_edges(episode_count: int, max_bins: int) -> Ints:
    """Return the edges of at most `max_bins` even bins. Bin k holds the episode indices in [edges[k], edges[k + 1])."""
    return np.unique(np.linspace(0, episode_count, max_bins + 1).astype(np.int64))


def compute_bin_means(values: Floats, edges: Ints) -> Floats:
    """Return the mean of the per-episode `values` in each bin between `edges`."""
    return np.asarray(np.add.reduceat(values, edges[:-1]) / np.diff(edges))


def compute_bin_centers(edges: Ints) -> Floats:
    """Return the mean episode number of each bin between `edges`, counting episodes from 1."""
    return (edges[:-1] + edges[1:] + 1) / 2
