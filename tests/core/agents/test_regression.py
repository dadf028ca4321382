"""The online Gaussian updates, against closed forms and numerical integration."""

import math

import numpy as np
import pytest

from core.agents.regression import compute_kalman_gain, least_squares_update, probit_update


def test_least_squares_update_matches_matrix_inverse():
    # One sample x = (1, 2), y = 6 on a unit prior: (I + xxᵀ)⁻¹ = [[5, -2], [-2, 2]] / 6.
    weights, covariance, gain = np.zeros(2), np.eye(2), np.zeros(2)
    variance = compute_kalman_gain(covariance, np.array([1.0, 2.0]), gain)
    least_squares_update(weights, covariance, gain, variance, np.array([6.0, 12.0]))
    assert variance == 6
    assert gain.tolist() == [1, 2]
    assert covariance * 6 == pytest.approx(np.array([[5, -2], [-2, 2]]))
    assert weights == pytest.approx([1, 2])


@pytest.mark.parametrize(
    ("sign", "consistency", "expected_mean", "expected_variance"),
    [(1, 1, math.pi**-0.5, 1 - 1 / math.pi), (-1, 0.75, -0.5 * math.pi**-0.5, 1 - 0.25 / math.pi), (1, 0.5, 0, 1)],
)
def test_probit_update_matches_skew_normal_moments(sign, consistency, expected_mean, expected_variance):
    mean, covariance = np.zeros(1), np.eye(1)
    probit_update(mean, covariance, np.ones(1), 2.0, 0.0, sign, consistency)
    assert mean[0] == pytest.approx(expected_mean)
    assert covariance[0, 0] == pytest.approx(expected_variance)


def test_probit_update_matches_moments_of_exact_posterior():
    # The prior is N(0.5, 2), the input is x = 2, and the label is positive with a consistency of 0.9.
    weight_grid = np.linspace(-12, 12, 4001)
    agreement = np.array([0.5 * math.erfc(-2 * weight / math.sqrt(2)) for weight in weight_grid])
    posterior = np.exp(-((weight_grid - 0.5) ** 2) / 4) * (0.1 + 0.8 * agreement)
    expected_mean = np.average(weight_grid, weights=posterior)
    mean, covariance = np.array([0.5]), np.array([[2.0]])
    probit_update(mean, covariance, np.array([4.0]), 9.0, 1 / 3, 1, 0.9)
    assert mean[0] == pytest.approx(expected_mean)
    assert covariance[0, 0] == pytest.approx(np.average((weight_grid - expected_mean) ** 2, weights=posterior))
