"""The source of randomness for a game's dynamics.

All the randomness of one step comes from a single uniform sample. Each draw selects a subinterval of [0, 1) and
rescales the sample to it, as in arithmetic decoding. Every outcome therefore corresponds to one interval, so the same
dynamics can both sample a step and enumerate its outcomes with their probabilities.
"""

import numpy as np

from core.jit import Floats, kernel

type Sampler = Floats
"""Shape (3,): the rescaled uniform sample, the joint probability of the draws so far, and a Lehmer generator state."""
_SAMPLE, PROBABILITY, _LEHMER_STATE = 0, 1, 2

MIN_PROBABILITY = 1e-7
"""Below this the sample has too few significant digits left, so draws come from a Lehmer generator that it seeds."""
_MODULUS, _MULTIPLIER = 2147483647, 48271


def make_sampler(uniform_sample: float = 0.0) -> Sampler:
    """Return a new sampler whose draws are determined by `uniform_sample`, in [0, 1)."""
    sampler = np.zeros(3)
    reset_sampler(sampler, uniform_sample)
    return sampler


@kernel
def reset_sampler(sampler: Sampler, uniform_sample: float) -> None:
    """Reinitialise `sampler` in place, so that its draws are determined by `uniform_sample`, in [0, 1)."""
    sampler[_SAMPLE] = uniform_sample
    sampler[PROBABILITY] = 1.0
    sampler[_LEHMER_STATE] = 1 + int(uniform_sample * 2.0**53) % (_MODULUS - 1)


@kernel
def get_uniform_sample(sampler: Sampler) -> float:
    """Return the uniform sample that `sampler` was reset with. It must not have been drawn from since."""
    return float(sampler[_SAMPLE])


@kernel
def _draw_uniform(sampler: Sampler) -> float:
    if sampler[PROBABILITY] >= MIN_PROBABILITY:
        return float(sampler[_SAMPLE])
    sampler[_LEHMER_STATE] = int(sampler[_LEHMER_STATE]) * _MULTIPLIER % _MODULUS
    return float(sampler[_LEHMER_STATE] / _MODULUS)


@kernel
def sample_integer(sampler: Sampler, stop: int) -> int:
    """Draw from `sampler` an integer that is uniformly distributed on [0, `stop`)."""
    scaled_sample = _draw_uniform(sampler) * stop
    value = min(int(scaled_sample), stop - 1)
    sampler[_SAMPLE] = scaled_sample - value
    sampler[PROBABILITY] /= stop
    return value


@kernel
def sample_bernoulli(sampler: Sampler, probability: float) -> bool:
    """Draw from `sampler` a boolean that is true with `probability`."""
    sample = _draw_uniform(sampler)
    if sample < probability:
        sampler[_SAMPLE] = sample / probability
        sampler[PROBABILITY] *= probability
        return True
    sampler[_SAMPLE] = (sample - probability) / (1.0 - probability)
    sampler[PROBABILITY] *= 1.0 - probability
    return False
