import numpy as np
import pytest

from core.domains.sampler import make_sampler, sample_integer


def test_sample_integer_stays_uniform_after_the_uniform_sample_is_exhausted():
    last_draws = []
    for uniform_sample in np.random.default_rng(0).random(3000):
        sampler = make_sampler(uniform_sample)
        last_draws.append([sample_integer(sampler, 4) for _ in range(60)][-1])
    assert np.bincount(last_draws) / 3000 == pytest.approx([0.25] * 4, abs=0.03)
