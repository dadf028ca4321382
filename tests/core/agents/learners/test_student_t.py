"""Student's t, against scipy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

from core.agents.learners.student_t import (
    SLICE_COUNT,
    compute_argmax_probabilities,
    compute_t_cdf,
    compute_t_in_slice,
    get_slice_bounds,
    sample_variate,
)

MARGINALS = st.tuples(st.floats(-5, 5), st.sampled_from([1e-3, 0.3, 1, 100]), st.sampled_from([4, 30, 2000]))
"""(location, scale, dof)."""


@pytest.mark.parametrize("dof", [4, 9, 999, 2000])
def test_compute_t_cdf_matches_scipy(dof):
    points = np.linspace(-6, 6, 25)
    assert [compute_t_cdf(t, dof) for t in points] == pytest.approx(stats.t.cdf(points, dof), abs=2e-5)


@pytest.mark.parametrize("dof", [4, 9, 999, 2000])
def test_compute_t_in_slice_samples_t_distribution(dof):
    rng = np.random.default_rng(0)
    slice_indices = rng.integers(SLICE_COUNT, size=5000).tolist()
    samples = [compute_t_in_slice(slice_index, dof, sample_variate(dof, rng)) for slice_index in slice_indices]
    assert stats.kstest(samples, "t", (dof,)).pvalue > 0.001


@pytest.mark.parametrize("dof", [1000, 2000, 1e9])
def test_compute_t_in_slice_matches_scipy_quantile_within_slice_bounds(dof):
    rng, reference_rng = np.random.default_rng(0), np.random.default_rng(0)
    for slice_index in [*range(SLICE_COUNT), *[0, SLICE_COUNT - 1] * 200]:
        t = compute_t_in_slice(slice_index, dof, sample_variate(dof, rng))
        lower, upper = get_slice_bounds(slice_index, dof)
        assert lower <= t <= upper
        uniform_sample = reference_rng.random()
        position = 1 - uniform_sample if slice_index < SLICE_COUNT / 2 else uniform_sample
        assert special.stdtr(dof, t) == pytest.approx((slice_index + position) / SLICE_COUNT, abs=1e-6)


@given(st.lists(MARGINALS, min_size=2, max_size=5))
def test_compute_argmax_probabilities_matches_direct_integration(marginals):
    table, probabilities = np.zeros((5, len(marginals))), np.zeros(len(marginals))
    table[:3] = np.transpose(marginals)
    compute_argmax_probabilities(table, (1 << len(marginals)) - 1, probabilities)
    first, *others = [stats.t(dof, location, scale) for location, scale, dof in marginals]
    quantiles = np.linspace(0, 1, 4001)[1:-1]
    first_values = first.ppf(quantiles)
    win_probabilities = np.prod([other.cdf(first_values) for other in others], axis=0)
    assert probabilities[0] == pytest.approx(integrate.trapezoid(win_probabilities, quantiles), abs=0.004)
    assert probabilities.sum() == pytest.approx(1)
