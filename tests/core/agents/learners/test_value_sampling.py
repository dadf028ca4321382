"""Bayesian Q-learning's samples follow π_R·π_F, with π_R from numerical integration by scipy."""

import numpy as np
import pytest
from scipy import integrate, stats

from core.agents.learners.value_sampling import ALPHA, MU, T_SCALE, sample_product
from core.agents.sampling import NO_ACTION, PROBABILITY_FLOOR
from core.jit.compiler import compile_kernel

pytestmark = pytest.mark.slow

SAMPLE_COUNT = 200_000


def count_samples(posterior, legal_actions, zero_bias, log_feedback, scratch, rng, counts):
    for _ in range(SAMPLE_COUNT):
        counts[sample_product(posterior, legal_actions, zero_bias, log_feedback, scratch, rng)] += 1


def measure_frequencies(means, scales, alphas, log_feedback, legal_actions):
    """Return the frequency of each action, and at index `NO_ACTION` (the last), that of falling back."""
    action_count = len(means)
    posterior = np.ones((action_count, 5))
    posterior[:, MU], posterior[:, T_SCALE], posterior[:, ALPHA] = means, scales, alphas
    zero_bias, scratch, counts = np.zeros(action_count), np.zeros((3, action_count)), np.zeros(action_count + 1)
    rng = np.random.Generator(np.random.SFC64(0))
    arguments = posterior, legal_actions, zero_bias, np.array(log_feedback, float), scratch, rng, counts
    compile_kernel(count_samples, *arguments)(*arguments)
    return counts / SAMPLE_COUNT


def integrate_reward_policy(means, scales, alphas):
    """Return each action's probability of having the largest sample."""
    x = np.unique(means + np.outer(np.linspace(-30, 30, 3001), scales))
    marginals = stats.t(*(np.array(column, float)[:, None] for column in (2 * np.array(alphas), means, scales)))
    cdfs, densities = marginals.cdf(x), marginals.pdf(x)
    integrands = [densities[action] * np.delete(cdfs, action, 0).prod(0) for action in range(len(means))]
    return integrate.trapezoid(integrands, x)


def assert_frequencies_match(frequencies, weights):
    expected = weights / weights.sum()
    success_rate = 1 - frequencies[NO_ACTION]
    standard_errors = np.sqrt(expected * (1 - expected) / (SAMPLE_COUNT * success_rate))
    deviations = abs(frequencies[:NO_ACTION] / success_rate - expected)
    assert (deviations <= 4.5 * standard_errors + 2e-5).all(), (frequencies, expected)


@pytest.mark.parametrize("seed", range(25))
def test_sample_product_matches_product_if_feedback_opposes_reward_policy(seed):
    rng = np.random.default_rng(seed)
    scales = np.exp(rng.uniform(-1, 1, 4))
    means, alphas = rng.uniform(-4, 4, 4) * scales, rng.choice([3.0, 1000.0, 1000.0, 5000.0], 4)
    reward_policy = integrate_reward_policy(means, scales, alphas)
    log_feedback = -np.log(np.maximum(reward_policy, 1e-6)) + rng.uniform(-2, 2, 4)
    frequencies = measure_frequencies(means, scales, alphas, log_feedback - log_feedback.max(), 0b1111)
    assert_frequencies_match(frequencies, (reward_policy + PROBABILITY_FLOOR) * np.exp(log_feedback))


@pytest.mark.parametrize(
    ("means", "scales"),
    [
        ([0, 0, 1e-3], [1, 1, 1]),
        ([0, 3.5, 3.5], [1, 1e-4, 2e-4]),  # Action 0 is the argmax only in its last slice.
        ([0.1 * action for action in range(10)], [1] * 10),  # One uniform sample supplies only five slices.
    ],
)
def test_sample_product_matches_reward_policy_for_uniform_feedback(means, scales):
    alphas = [1000] * len(means)
    frequencies = measure_frequencies(means, scales, alphas, [0] * len(means), 2 ** len(means) - 1)
    assert_frequencies_match(frequencies, integrate_reward_policy(means, scales, alphas))


def test_sample_product_samples_tail_action_without_falling_back():
    marginals = [0, -4.5, -3], [0.05, 1, 1], [1000] * 3
    log_feedback = [-12.5, 0, -6]
    reward_policy = integrate_reward_policy(*marginals)
    assert reward_policy[1] == pytest.approx(stats.t.sf(4.5, 2000), rel=0.05)  # About 4e-6.
    frequencies = measure_frequencies(*marginals, log_feedback, 0b111)
    assert_frequencies_match(frequencies, reward_policy * np.exp(log_feedback))
    assert frequencies[:3].min() > 0.25
    assert frequencies[NO_ACTION] == 0


def test_probability_floor_applies_only_to_legal_actions():
    log_feedback = [np.log(3 * PROBABILITY_FLOOR), 0, 0]
    frequencies = measure_frequencies([0, -100, 100], [1, 1, 1], [1000] * 3, log_feedback, 0b011)
    assert_frequencies_match(frequencies, np.array([3.0, 1.0, 0.0]))
    assert frequencies[2] == 0
