"""Reads the transition table `P` that an environment publishes, and verifies it against the environment's `step`."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from core.domains.gymnasium.branching import sum_probabilities
from core.domains.gymnasium.exploration import Exploration
from core.domains.gymnasium.stepper import START_SAMPLE_COUNT, Distribution, EnvSnapshot, StepResult

type WeightedResults = list[tuple[float, StepResult]]
"""(probability, result) pairs. Their order determines which one a uniform sample selects."""


class ResultTable(NamedTuple):
    """The possible results of `reset`, and of each action in each snapshot."""

    starts: WeightedResults
    transitions: dict[EnvSnapshot, list[WeightedResults]]


def read_verified_table(exploration: Exploration) -> ResultTable | None:
    """Return the environment's published table, or None if it is malformed or disagrees with `exploration`.

    The table is exact even where `step` can only be sampled, and it covers unreachable states too.
    """
    stepper = exploration.stepper
    try:
        table = _read_table(stepper.env.unwrapped, stepper.env.action_space.n)
        comparisons = [
            (published, observed, stepper.sample_count)
            for snapshot, distributions in exploration.transitions.items()
            for published, observed in zip(
                table.transitions[_make_snapshot(snapshot.observation)], distributions, strict=True
            )
        ]
    except AttributeError, LookupError, TypeError, ValueError:
        return None
    if any(snapshot.inner_state not in (None, snapshot.observation) for snapshot in exploration.transitions):
        return None
    start_comparison = table.starts, exploration.starts, START_SAMPLE_COUNT
    return table if _is_consistent([start_comparison, *comparisons], stepper.is_exact) else None


def list_results(distribution: Distribution) -> WeightedResults:
    """Return `distribution` as (probability, result) pairs, in the same order."""
    return [(probability, result) for result, probability in distribution.items()]


def _make_snapshot(state: Any) -> EnvSnapshot:
    return EnvSnapshot(int(state), int(state), ())


def _read_table(env: Any, action_count: int) -> ResultTable:
    def read_results(state: Any, action: int) -> WeightedResults:
        return [
            (probability, StepResult(_make_snapshot(next_state), float(reward), bool(terminated)))
            for probability, next_state, reward, terminated in env.P[state][action]
        ]

    states = env.P if hasattr(env.P, "keys") else range(len(env.P))
    starts = [
        (float(probability), StepResult(_make_snapshot(state)))
        for state, probability in enumerate(env.initial_state_distrib)
        if probability
    ]
    transitions = {
        _make_snapshot(state): [read_results(state, action) for action in range(action_count)] for state in states
    }
    return ResultTable(starts, transitions)


def _is_consistent(comparisons: list[tuple[WeightedResults, Distribution, int]], is_exact: bool) -> bool:
    """Return whether every (published, observed, sample count) of `comparisons` agrees.

    If `is_exact` the probabilities must be equal. Sampled frequencies must pass one pooled Pearson chi-squared test.
    """
    chi_squared, degrees_of_freedom = 0.0, 0
    for published_results, distribution, sample_count in comparisons:
        published = _marginalize_attributes(published_results)
        observed = _marginalize_attributes(list_results(distribution))
        if observed.keys() - published.keys():
            return False
        residuals = [(observed.get(key, 0.0) - probability, probability) for key, probability in published.items()]
        if is_exact and any(abs(residual) > 1e-9 for residual, _ in residuals):
            return False
        chi_squared += sum(sample_count * residual**2 / probability for residual, probability in residuals)
        degrees_of_freedom += len(residuals) - 1
    return chi_squared <= degrees_of_freedom + 5 * math.sqrt(2 * degrees_of_freedom) + 10


def _marginalize_attributes(results: Iterable[tuple[float, StepResult]]) -> dict[Hashable, float]:
    return sum_probabilities(
        (probability, (result.snapshot.observation, result.reward, result.terminated, result.truncated))
        for probability, result in results
    )
