"""Enumerates the reachable snapshots of an environment, and the distribution of each action's result in each.

Clocks and counters would make the number of snapshots unbounded, so such attributes are ignored (held at their initial
values) unless a check shows that `step` depends on them.
"""

import random
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, cycle
from typing import NoReturn

from core.domains.custom import CustomGame
from core.domains.gymnasium.attributes import Attribute, NewAttributeError
from core.domains.gymnasium.branching import sum_probabilities
from core.domains.gymnasium.stepper import RESET, Distribution, EnvSnapshot, Stepper, StepResult
from core.utils.errors import TrainerError

LAST_ACTION_ATTRIBUTE = "lastaction"
"""Gymnasium's toy-text environments store this only for rendering."""
_MAX_ENV_CALLS = 400_000
# An attribute is suspected of being a counter once the search exceeds both of these.
_COUNTER_CHECK_SNAPSHOT_COUNT = 512
_MAX_VALUES_PER_OBSERVATION = 8
_ROLLOUT_COUNT = 3
_MAX_ROLLOUT_LENGTH = 2000


class _RestartSearchError(Exception):
    """The set of ignored attributes has changed, so the search must start again."""


class Exploration:
    """The MDP that `stepper` reveals. The constructor raises TrainerError if it is too large or not Markov."""

    starts: Distribution
    transitions: dict[EnvSnapshot, list[Distribution]]
    """For each non-terminal snapshot, in breadth-first order, the distribution of each action's result."""

    def __init__(self, stepper: Stepper) -> None:
        self.stepper = stepper
        self._tracker = stepper.tracker
        self._actions = range(stepper.env.action_space.n)
        self._ignored_attributes = {
            *stepper.time_limits,
            Attribute(len(self._tracker.layers) - 1, LAST_ACTION_ATTRIBUTE),
        }
        self._required_attributes: list[Attribute] = []
        self._max_truncation_depth = 0
        with stepper.external_generators.isolate_state(0):
            self._initial_generator_state = stepper.external_generators.get_state()
            while True:
                with suppress(NewAttributeError, _RestartSearchError):
                    self._search_snapshots()
                    self._verify_transitions()
                    self._tracker.detect_large_changes()
                    stepper.require_no_external_draws(self._initial_generator_state)
                    return

    @property
    def step_cap(self) -> int:
        """The number of steps after which an episode is truncated."""
        return self._time_limit or max(CustomGame.step_cap, self._max_truncation_depth)

    @property
    def initial_snapshot(self) -> EnvSnapshot:
        """The snapshot from which `reset` is called."""
        return EnvSnapshot(None, None, self._tracker.initial_values)

    @property
    def _time_limit(self) -> int | None:
        """The smallest limit of a `TimeLimit` whose clock is ignored."""
        limits = self.stepper.time_limits
        return min((limits[clock] for clock in limits if clock in self._ignored_attributes), default=None)

    def iterate_results(self) -> Iterator[StepResult]:
        """Yield every result of every action in `transitions`."""
        for distributions in self.transitions.values():
            yield from chain.from_iterable(distributions)

    def reduce_result(self, result: StepResult) -> StepResult:
        """Return `result` with its ignored attributes at their initial values, or with none if it ends the episode."""
        if result.is_done:
            return result._replace(snapshot=result.snapshot._replace(values=()))
        snapshot = self._copy_attributes(result.snapshot, self.initial_snapshot, self._ignored_attributes)
        return result._replace(snapshot=snapshot)

    def _copy_attributes(self, target: EnvSnapshot, source: EnvSnapshot, attributes: set[Attribute]) -> EnvSnapshot:
        """Return `target` with the values that `source` has for `attributes`."""
        entries = zip(self._tracker.attributes, target.values, source.values, strict=True)
        values = tuple(new_value if attribute in attributes else value for attribute, value, new_value in entries)
        return target._replace(values=values)

    def _reduce_distribution(self, distribution: Distribution) -> Distribution:
        return sum_probabilities(
            (probability, self.reduce_result(result)) for result, probability in distribution.items()
        )

    def _compute_reduced_distribution(self, snapshot: EnvSnapshot, action: int) -> Distribution:
        return self._reduce_distribution(self._compute_full_distribution(snapshot, action))

    def _compute_full_distribution(self, snapshot: EnvSnapshot, action: int) -> Distribution:
        if self.stepper.call_count > _MAX_ENV_CALLS:
            names = ", ".join(map(self._tracker.format_attribute, self._required_attributes))
            raise TrainerError(
                f"its step depends on {names}, which can take too many values"
                if names
                else f"it has too many states to list in {_MAX_ENV_CALLS:,} steps"
            )
        return self.stepper.compute_distribution(snapshot, action)

    def _search_snapshots(self) -> None:
        """Fill in `starts` and `transitions` by breadth-first search."""
        self.starts = self._compute_reduced_distribution(self.initial_snapshot, RESET)
        self.transitions = {}
        self._max_truncation_depth = 0
        depths = {result.snapshot: 1 for result in self.starts}
        queue = list(depths)
        for snapshot in queue:
            distributions = [self._compute_reduced_distribution(snapshot, action) for action in self._actions]
            self.transitions[snapshot] = distributions
            for result in chain.from_iterable(distributions):
                if result.truncated:
                    self._max_truncation_depth = depths[snapshot]
                elif not result.is_done and result.snapshot not in depths:
                    depths[result.snapshot] = depths[snapshot] + 1
                    queue.append(result.snapshot)
            if len(self.transitions).bit_count() == 1:  # These checks are slow, so they run at powers of 2.
                self.stepper.require_no_external_draws(self._initial_generator_state)
                if len(self.transitions) >= _COUNTER_CHECK_SNAPSHOT_COUNT:
                    self._ignore_suspected_counter()
                    self._enforce_time_limit(depths[snapshot])

    def _ignore_suspected_counter(self) -> None:
        """Ignore the attribute with the most values for each observation, and restart, if it has too many."""

        def count_values(attribute: Attribute) -> int:
            index = self._tracker.attributes.index(attribute)
            return len({(snapshot.visible_state, snapshot.values[index]) for snapshot in self.transitions})

        candidates = [attribute for attribute in self._tracker.attributes if attribute not in self._required_attributes]
        if not candidates:
            return
        counter = max(candidates, key=count_values)
        observation_count = len({snapshot.visible_state for snapshot in self.transitions})
        if count_values(counter) > _MAX_VALUES_PER_OBSERVATION * observation_count:
            self._ignored_attributes.add(counter)
            raise _RestartSearchError

    def _enforce_time_limit(self, depth: int) -> None:
        """Require the clocks if `depth` exceeds the time limit, since a required counter is unbounded without them."""
        if self._time_limit and depth > self._time_limit:
            self._require_attributes([clock for clock in self.stepper.time_limits if clock in self._ignored_attributes])

    def _require_attributes(self, attributes: list[Attribute]) -> NoReturn:
        self._required_attributes += attributes
        self._ignored_attributes -= set(attributes)
        raise _RestartSearchError

    def _verify_transitions(self) -> None:
        """Run long rollouts with no attribute ignored, and then retry every transition with values that they met."""
        rng = random.Random(0)
        visited_snapshots: list[EnvSnapshot] = []
        snapshot = self.initial_snapshot
        for _ in range(_ROLLOUT_COUNT):
            snapshot = self._run_rollout(self._verify_reset(snapshot, rng), rng, visited_snapshots)
        self._verify_reset(snapshot, rng)
        rng.shuffle(visited_snapshots)
        for (snapshot, distributions), visited_snapshot in zip(self.transitions.items(), cycle(visited_snapshots)):
            perturbed_snapshot = self._copy_attributes(snapshot, visited_snapshot, self._ignored_attributes)
            for action, expected in enumerate(distributions):
                self._verify_step(perturbed_snapshot, action, expected)

    def _verify_reset(self, snapshot: EnvSnapshot, rng: random.Random) -> EnvSnapshot:
        """Check that a reset from `snapshot` has the distribution `starts`, and return a random unreduced start."""
        full_starts = self._compute_full_distribution(snapshot, RESET)
        starts = self._reduce_distribution(full_starts)
        if _is_same_distribution(starts, self.starts):
            return rng.choice(list(full_starts)).snapshot
        persistent_attributes = {
            attribute
            for index, attribute in enumerate(self._tracker.attributes)
            if _collect_values(starts, index) != _collect_values(self.starts, index)
        }
        for attribute in self._required_attributes:
            if attribute in persistent_attributes:
                name = self._tracker.format_attribute(attribute)
                raise TrainerError(f"it carries {name} from one episode to the next")
        if not persistent_attributes or _collect_observations(starts) != _collect_observations(self.starts):
            raise TrainerError("its start distribution depends on earlier episodes")
        self._ignored_attributes |= persistent_attributes
        raise _RestartSearchError

    def _run_rollout(
        self, snapshot: EnvSnapshot, rng: random.Random, visited_snapshots: list[EnvSnapshot]
    ) -> EnvSnapshot:
        """Verify random steps from `snapshot`, avoiding the episode's end if possible. Return the last snapshot."""
        for step_count in range(1, min(self.step_cap, _MAX_ROLLOUT_LENGTH) + 1):
            distributions = self.transitions[self.reduce_result(StepResult(snapshot)).snapshot]
            continuing_actions = [
                action for action in self._actions if not all(result.is_done for result in distributions[action])
            ]
            action = rng.choice(continuing_actions or self._actions)
            if step_count == self._time_limit:
                results = self._verify_step(snapshot, action, self._truncate_distribution(distributions[action]))
            else:
                results = self._verify_step(snapshot, action, distributions[action])
                visited_snapshots.append(snapshot)
            result = rng.choice([result for result in results if not result.is_done] or results)
            snapshot = result.snapshot
            if result.is_done:
                break
        return snapshot

    def _truncate_distribution(self, distribution: Distribution) -> Distribution:
        return sum_probabilities(
            (probability, self.reduce_result(result._replace(truncated=not result.terminated)))
            for result, probability in distribution.items()
        )

    def _verify_step(self, snapshot: EnvSnapshot, action: int, expected: Distribution) -> list[StepResult]:
        """Check that `action` in `snapshot` has the distribution `expected`, and return its unreduced results."""
        full_distribution = self._compute_full_distribution(snapshot, action)
        actual = self._reduce_distribution(full_distribution)
        if not _is_same_distribution(actual, expected):
            self._diagnose_mismatch(snapshot, action, actual)
        return list(full_distribution)

    def _diagnose_mismatch(self, snapshot: EnvSnapshot, action: int, actual: Distribution) -> NoReturn:
        """Require the ignored attributes that cause `actual`, or raise TrainerError if no attribute does."""

        def is_reproduced(start: EnvSnapshot) -> bool:
            return _is_same_distribution(actual, self._compute_reduced_distribution(start, action))

        self.stepper.require_no_external_draws(self._initial_generator_state)
        candidates = [attribute for attribute in self._tracker.attributes if attribute in self._ignored_attributes]
        if not candidates or not is_reproduced(snapshot):
            raise TrainerError("its step depends on something outside its attributes, such as a global or the time")
        causes = [
            attribute
            for attribute in candidates
            if not is_reproduced(self._copy_attributes(snapshot, self.initial_snapshot, {attribute}))
        ]
        self._require_attributes(causes or candidates)


def _is_same_distribution(first: Distribution, second: Distribution) -> bool:
    return first.keys() == second.keys() and all(
        abs(probability - second[result]) < 1e-9 for result, probability in first.items()
    )


def _collect_values(distribution: Distribution, attribute_index: int) -> set[object]:
    return {result.snapshot.values[attribute_index] for result in distribution}


def _collect_observations(distribution: Distribution) -> set[object]:
    return {result.snapshot.observation for result in distribution}
