"""A substitute for numpy's `Generator` that enumerates every sequence of draws that a function can make."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from core.jit import Floats

_MAX_DRAWS = 64
_MAX_BRANCHES = 20_000
_TOLERANCE = 1e-12


class NotEnumerableError(Exception):
    """The code's randomness is not a small discrete distribution."""


def sum_probabilities[ResultT](cases: Iterable[tuple[float, ResultT]]) -> dict[ResultT, float]:
    """Return the total probability of each possible result in the (probability, result) `cases`, in their order."""
    totals: dict[ResultT, float] = {}
    for probability, result in cases:
        if probability > 0:
            totals[result] = totals.get(result, 0.0) + probability
    return totals


class BranchingGenerator:
    """Implements the draws of `Generator` that can be enumerated, under numpy's names. Any other use raises."""

    def __init__(self) -> None:
        self._pending_prefixes: list[list[int]] = []
        self._choices: list[int] = []
        """The option that each draw takes in the current branch."""
        self._draw_count = 0
        self._probability = 1.0

    def __reduce__(self) -> NoReturn:
        raise NotEnumerableError

    def enumerate_branches[ResultT](self, function: Callable[[], ResultT]) -> Iterator[tuple[float, ResultT]]:
        """Call `function` once for each sequence of draws, depth first, and yield each (probability, result)."""
        self._pending_prefixes = [[]]
        for _ in range(_MAX_BRANCHES):
            self._choices = self._pending_prefixes.pop()
            self._draw_count = 0
            self._probability = 1.0
            result = function()
            yield self._probability, result
            if not self._pending_prefixes:
                return
        raise NotEnumerableError

    def choose_option(self, probabilities: Sequence[float] | Floats) -> int:
        """Return the current branch's index into `probabilities`. A new draw queues a branch for every other index."""
        if self._draw_count == len(self._choices):
            if self._draw_count == _MAX_DRAWS:
                raise NotEnumerableError
            first, *alternatives = (option for option, probability in enumerate(probabilities) if probability > 0)
            self._pending_prefixes += ([*self._choices, option] for option in reversed(alternatives))
            self._choices.append(first)
        option = self._choices[self._draw_count]
        self._draw_count += 1
        self._probability *= float(probabilities[option])
        return option

    def random(self) -> SymbolicUniform:
        """Return a symbolic sample of [0, 1)."""
        return SymbolicUniform(self, 0.0, 1.0)

    def uniform(self, low: float = 0.0, high: float = 1.0) -> SymbolicUniform:
        """Return a symbolic sample of [`low`, `high`)."""
        return SymbolicUniform(self, low, high)

    def integers(self, low: int, high: int | None = None, *, dtype: Any = np.int64, endpoint: bool = False) -> Any:
        """Branch on one integer. The arguments are those of `Generator.integers`."""
        values = range(low + endpoint) if high is None else range(low, high + endpoint)
        if len(values) > _MAX_BRANCHES:
            raise NotEnumerableError
        return np.dtype(dtype).type(values[self.choose_option([1 / len(values)] * len(values))])

    def choice(self, a: Any, *, p: Sequence[float] | None = None) -> Any:
        """Branch on one element of `a`, with the probabilities `p`, as `Generator.choice` does."""
        option_count = len(a) if np.ndim(a) else a
        option = int(self.integers(option_count)) if p is None else self.choose_option(p)
        return np.asarray(a)[option] if np.ndim(a) else option


class SymbolicUniform:
    """A uniform sample of [`low`, `high`) that supports only comparisons. Each one makes `generator` branch."""

    __array_ufunc__ = None  # So that numpy delegates `array > self` to `__lt__`.

    def __init__(self, generator: BranchingGenerator, low: float, high: float) -> None:
        self._generator, self._low, self._high = generator, low, high

    def __reduce__(self) -> NoReturn:
        raise NotEnumerableError

    def __float__(self) -> NoReturn:
        raise NotEnumerableError

    def __lt__(self, thresholds: Any) -> Any:
        return self._narrow_interval(thresholds) < thresholds

    def __gt__(self, thresholds: Any) -> Any:
        return self._narrow_interval(thresholds) > thresholds

    __le__, __ge__ = __lt__, __gt__

    def _narrow_interval(self, thresholds: Any) -> float:
        """Branch on the subintervals between `thresholds`, and return the midpoint of the current branch's."""
        low, high = self._low, self._high
        values = np.asarray(thresholds, float)
        interior_values = values[(low + _TOLERANCE < values) & (values < high - _TOLERANCE)]
        if len(interior_values):
            edges = np.concatenate([[low], np.unique(interior_values), [high]])
            index = self._generator.choose_option((edges[1:] - edges[:-1]) / (high - low))
            self._low, self._high = edges[index : index + 2].tolist()
        return (self._low + self._high) / 2
