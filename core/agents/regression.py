"""Online updates of a Gaussian, with covariance Σ, over the weights w of a linear model, one input x at a time.

Kernels allocate nothing, so vectors, of shape (n,), and `covariance`, of shape (n, n), are updated in place.
"""

import math

from core.jit import Floats, kernel

_MIN_PROBABILITY = 1e-6


@kernel
def compute_kalman_gain(covariance: Floats, inputs: Floats, gain: Floats) -> float:
    """Write g = Σx to `gain`, with `inputs` as x. Return v = 1 + xᵀΣx, the variance of w·x plus unit noise."""
    gain[:] = 0.0
    for j in range(len(inputs)):
        if inputs[j]:
            for i in range(len(inputs)):
                gain[i] += covariance[j, i] * inputs[j]
    variance = 1.0
    for i in range(len(inputs)):
        variance += gain[i] * inputs[i]
    return variance


@kernel
def least_squares_update(weights: Floats, covariance: Floats, gain: Floats, variance: float, targets: Floats) -> None:
    """Apply a step of recursive least squares, by the Sherman-Morrison formula: Σ ← Σ - ggᵀ/v, then w ← Σb.

    `gain` (g) and `variance` (v) are from `compute_kalman_gain`. `targets` is b = Σ x·y, including this sample.
    """
    for i in range(len(gain)):
        weight = 0.0
        scaled_gain = gain[i] / variance
        for j in range(len(gain)):
            covariance[i, j] -= scaled_gain * gain[j]
            weight += covariance[i, j] * targets[j]
        weights[i] = weight


@kernel
def compute_normal_cdf(z: float) -> float:
    """Return Φ(`z`), the standard normal CDF."""
    return 0.5 * math.erfc(-z / math.sqrt(2.0))


@kernel
def compute_clipped_cdf(z: float) -> float:
    """Return Φ(`z`), clipped away from 0 and 1."""
    return min(max(compute_normal_cdf(z), _MIN_PROBABILITY), 1.0 - _MIN_PROBABILITY)


@kernel
def compute_label_likelihood(agreement_probability: float, consistency: float) -> float:
    """Return P(label) = 1 - C + (2C - 1)·p, where the truth agrees with the label with `agreement_probability` p."""
    return 1.0 - consistency + (2.0 * consistency - 1.0) * agreement_probability


@kernel
def probit_update(
    mean: Floats, covariance: Floats, gain: Floats, variance: float, z: float, sign: int, consistency: float
) -> None:
    """Update a probit model by assumed-density filtering, for a label `sign` (y) that is correct with probability C.

    With `mean` as m, `gain` (g) and `variance` (v) from `compute_kalman_gain`, and z = y·(m·x)/√v:

        s = d log P(label)/dz = (2C - 1)·φ(z) / (1 - C + (2C - 1)·Φ(z))
        m ← m + y·s·g/√v
        Σ ← Σ - max(s(s + z), 0)·ggᵀ/v

    The max prevents an improbable label from increasing the covariance.
    """
    density = math.exp(-0.5 * z * z) / math.sqrt(2.0 * math.pi)
    slope = (2.0 * consistency - 1.0) * density / compute_label_likelihood(compute_clipped_cdf(z), consistency)
    curvature = max(slope * (slope + z), 0.0) / variance
    for i in range(len(gain)):
        mean[i] += sign * slope * gain[i] / math.sqrt(variance)
        scaled_gain = curvature * gain[i]
        for j in range(len(gain) if scaled_gain else 0):
            covariance[i, j] -= scaled_gain * gain[j]
