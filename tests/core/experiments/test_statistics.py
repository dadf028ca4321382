"""Confidence intervals, against scipy's."""

import numpy as np
import pytest
from scipy import stats

from core.experiments.statistics import bootstrap_means


def test_bootstrap_means_matches_scipy_percentile_bootstrap():
    skewed_samples = np.random.default_rng(1).exponential(size=30) ** 2
    low, high = stats.bootstrap([skewed_samples], np.mean, method="percentile", rng=2).confidence_interval
    assert np.ravel(bootstrap_means(skewed_samples[:, None])) == pytest.approx(
        [skewed_samples.mean(), low, high], abs=0.05 * (high - low)
    )
