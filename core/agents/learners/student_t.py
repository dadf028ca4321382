"""Student's t distribution, for the marginals of Bayesian Q-learning. `dof`, the degrees of freedom, is at least 4.

A sample of t starts with the choice of one of `SLICE_COUNT` equally probable slices of the distribution. The slice's
bounds usually decide a comparison between samples, so that no quantile needs evaluating.
"""

import math

import numpy as np

from core.agents.regression import compute_normal_cdf
from core.jit import Floats, Rng, count_actions, has, kernel

LOCATION, SCALE, DOF, _LOG_CDF, _LOG_CDF_INCREMENT = range(5)
"""The rows of the `marginals` argument of `compute_argmax_probabilities`."""
SLICE_BITS = 10
SLICE_COUNT = 1 << SLICE_BITS

_NEAR_NORMAL_DOF = 1000.0
"""From this `dof` on, t is computed as a corrected normal deviate."""
_MAX_NORMAL_DEVIATE = 6.0
"""The tail beyond this, of mass about 1e-9, is ignored."""
_MIN_TAIL_T = 0.6
_QUADRATURE_STEP = 0.4
"""In units of a marginal's scale."""
_MIN_LOG_CDF = -700.0
_UNBOUNDED = 1e100


@kernel
def _convert_normal_to_t(z: float, dof: float) -> float:
    """Apply the Cornish-Fisher correction to `z`. For a near-normal `dof`, its error in probability is under 1e-6."""
    return z + z * (z * z + 1.0) * (0.25 / dof)


@kernel
def _convert_t_to_normal(t: float, dof: float) -> float:
    """Approximate the inverse of `_convert_normal_to_t`. For `t` > 0, the result never exceeds the exact inverse."""
    return t - t * (t * t + 1.0) / (4.0 * dof)


@kernel
def _compute_normal_quantile(probability: float, z: float) -> float:
    """Return Φ⁻¹(`probability`), for `probability` ≤ ½, by Newton's method from a `z` between the result and 0."""
    step = 1.0
    while step > 1e-9:
        step = (compute_normal_cdf(z) - probability) * math.sqrt(2.0 * math.pi) * math.exp(0.5 * z * z)
        z -= step
    return z


def _build_slice_tables() -> tuple[Floats, Floats]:
    """Return the slices' edges for the normal distribution, and their bounds for any near-normal t.

    The shapes are (SLICE_COUNT + 1,) and (SLICE_COUNT, 2).
    """
    descending_edges = [0.0]
    for edge_index in range(SLICE_COUNT // 2 - 1, 0, -1):
        descending_edges.append(_compute_normal_quantile(edge_index / SLICE_COUNT, descending_edges[-1]))
    lower_half = np.array([*descending_edges, -2.0 * _MAX_NORMAL_DEVIATE])
    normal_edges = np.concatenate([lower_half[::-1], -lower_half[1:]])
    t_edges = np.array([_convert_normal_to_t(z, _NEAR_NORMAL_DOF) for z in normal_edges.tolist()])
    lower_bounds, upper_bounds = np.minimum(normal_edges, t_edges)[:-1], np.maximum(normal_edges, t_edges)[1:]
    return normal_edges, np.column_stack([lower_bounds, upper_bounds])


_NORMAL_EDGES, _SLICE_BOUNDS = _build_slice_tables()


@kernel
def get_slice_bounds(slice_index: int, dof: float) -> tuple[float, float]:
    """Return a lower and an upper bound on `compute_t_in_slice` for `slice_index`, over all variates."""
    return (
        (_SLICE_BOUNDS[slice_index, 0], _SLICE_BOUNDS[slice_index, 1])
        if dof >= _NEAR_NORMAL_DOF
        else (-_UNBOUNDED, _UNBOUNDED)
    )


@kernel
def sample_variate(dof: float, rng: Rng) -> float:
    """Return the input of `compute_t_in_slice`: a uniform position in the slice if t is near-normal, else t itself."""
    return rng.standard_t(dof) if dof < _NEAR_NORMAL_DOF else rng.random()


@kernel
def get_t_bounds(slice_index: int, dof: float, variate: float) -> tuple[float, float]:
    """Return a lower and an upper bound on `compute_t_in_slice` with the same arguments, evaluating no quantile."""
    return (variate, variate) if dof < _NEAR_NORMAL_DOF else get_slice_bounds(slice_index, dof)


@kernel
def compute_t_in_slice(slice_index: int, dof: float, variate: float) -> float:
    """Return a sample of t, given a uniformly random `slice_index` and a `variate` from `sample_variate`.

    Only a near-normal t lies within its slice.
    """
    if dof < _NEAR_NORMAL_DOF:
        return variate
    lower_index = min(slice_index, SLICE_COUNT - 1 - slice_index)
    z = _compute_normal_quantile((lower_index + 1.0 - variate) / SLICE_COUNT, _NORMAL_EDGES[lower_index + 1])
    return _convert_normal_to_t(z if lower_index == slice_index else -z, dof)


@kernel
def is_in_tail(t: float, dof: float) -> bool:
    """Return whether `compute_tail_bound` and `sample_tail` are valid for the tail beyond `t`."""
    return t > _MIN_TAIL_T and dof >= _NEAR_NORMAL_DOF


@kernel
def compute_tail_bound(t: float, dof: float) -> float:
    """Return φ(z)/z, where z is the normal deviate of `t`: the mass of an exponential envelope of the tail."""
    z = _convert_t_to_normal(t, dof)
    return math.exp(-0.5 * z * z) / (z * math.sqrt(2.0 * math.pi))


@kernel
def sample_tail(t: float, dof: float, rng: Rng) -> float:
    """Propose a value beyond `t` from the exponential envelope (Robert 1995). Return it, or -inf if it is rejected."""
    z = _convert_t_to_normal(t, dof)
    excess = rng.standard_exponential() / z
    return _convert_normal_to_t(z + excess, dof) if rng.standard_exponential() > 0.5 * excess * excess else -math.inf


@kernel
def compute_support_bound(dof: float) -> float:
    """Return a value that t exceeds with negligible probability, about 1e-9."""
    if dof >= _NEAR_NORMAL_DOF:
        return 1.01 * _MAX_NORMAL_DEVIATE
    return math.sqrt(dof * math.expm1(_MAX_NORMAL_DEVIATE * _MAX_NORMAL_DEVIATE / (dof - 0.5)))


@kernel
def compute_t_cdf(t: float, dof: float) -> float:
    """Return the CDF at `t`, by the normalising transformation of Hill (1970), Algorithm 395, in its notation."""
    if dof >= _NEAR_NORMAL_DOF:
        z = _convert_t_to_normal(t, dof)
    else:
        a = dof - 0.5
        b = 48.0 * a * a
        y = a * math.log1p(t * t / dof)
        series = (((-0.4 * y - 3.3) * y - 24.0) * y - 85.5) / (0.8 * y * y + 100.0 + b) + y + 3.0
        z = (series / b + 1.0) * math.sqrt(y)
    return compute_normal_cdf(math.copysign(z, t))


@kernel
def compute_argmax_probabilities(marginals: Floats, legal_actions: int, out: Floats) -> None:
    """Write to `out` the probability that each legal action has the largest independent sample location + scale·t(dof).

    With G the product of the actions' CDFs F, that probability is ∫ G d(log F). The quadrature step adapts to the
    narrowest marginal whose support extends past the current point, so scales may differ by many orders of magnitude.

    Args:
        marginals: Shape (5, actions). The rows `LOCATION`, `SCALE` and `DOF` are inputs; the others are overwritten.
    """
    location, scale, dof = marginals[LOCATION], marginals[SCALE], marginals[DOF]
    previous_log_cdf, increments = marginals[_LOG_CDF], marginals[_LOG_CDF_INCREMENT]
    x = -math.inf  # The integral starts at the greatest lower bound of any action's support.
    for action in range(len(out)):
        if has(legal_actions, action):
            x = max(x, location[action] - scale[action] * compute_support_bound(dof[action]))
    active_actions = 0
    for action in range(len(out)):
        out[action] = 0.0
        previous_log_cdf[action] = _MIN_LOG_CDF
        if has(legal_actions, action) and x <= location[action] + scale[action] * compute_support_bound(dof[action]):
            active_actions |= 1 << action
    assigned_mass = 0.0
    while count_actions(active_actions) > 1:
        step = math.inf
        log_product = 0.0
        total_increment = 1e-300
        next_active_actions = 0
        for action in range(len(out)):
            increments[action] = 0.0
            if has(active_actions, action):
                t = (x - location[action]) / scale[action]
                log_cdf = 0.0
                if t < compute_support_bound(dof[action]):
                    log_cdf = max(math.log(max(compute_t_cdf(t, dof[action]), 1e-300)), previous_log_cdf[action])
                    step = min(step, _QUADRATURE_STEP * scale[action] * math.sqrt(1.0 + t * t / dof[action]))
                    next_active_actions |= 1 << action
                increments[action] = log_cdf - previous_log_cdf[action]
                previous_log_cdf[action] = log_cdf
                log_product += log_cdf
                total_increment += increments[action]
        step_mass = max(math.exp(log_product) - assigned_mass, 0.0)
        for action in range(len(out)):
            out[action] += step_mass * (increments[action] / total_increment)
        assigned_mass += step_mass
        active_actions = next_active_actions
        x += max(step, 1e-15 * abs(x))
    for action in range(len(out)):
        if has(active_actions, action):
            out[action] += max(1.0 - assigned_mass, 0.0)
