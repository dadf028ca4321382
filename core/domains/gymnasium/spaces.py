"""Flattens Gymnasium's discrete spaces: an observation becomes a state vector, and the actions become a list."""

import math
from collections.abc import Callable, Hashable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from core.domains.custom import validate_action_count
from core.utils.errors import TrainerError

_MAX_ELEMENT_COUNT = 256
_MAX_VALUES_PER_ELEMENT = 2**31


class _LeafSpace(NamedTuple):
    """A space that contains no others."""

    path: tuple[Any, ...]
    """The keys that lead to it from the root space."""
    lows: list[int]
    """The minimum of each flattened element."""
    sizes: list[int]
    """The number of values of each flattened element."""


class ObservationEncoder:
    """Converts between the observations of `space` and states. A state is the flattened elements minus their minima.

    The constructor raises TrainerError if `space` is not discrete or is too large.
    """

    def __init__(self, space: Any) -> None:
        self._space = space
        self._leaves = list(_iterate_leaves(space, "observations"))
        self.bounds = [size for leaf in self._leaves for size in leaf.sizes]
        if not 0 < len(self.bounds) <= _MAX_ELEMENT_COUNT:
            raise TrainerError(
                f"its observations have {len(self.bounds):,} numbers; they may have 1 to {_MAX_ELEMENT_COUNT}"
            )
        if max(self.bounds) > _MAX_VALUES_PER_ELEMENT:
            raise TrainerError(
                f"a number in its observations has over {_MAX_VALUES_PER_ELEMENT:,} values; give it tighter bounds"
            )
        self.make_key = _build_key_function(space)
        """Maps an observation to a hashable key, faster than encoding it. None if observations are hashable."""

    def encode_observation(self, observation: Any) -> list[int]:
        """Return the state of `observation`, or raise TrainerError if it is not in the space."""
        try:
            elements = [element for leaf in self._leaves for element in _encode_leaf(observation, leaf)]
        except LookupError, TypeError, ValueError:
            elements = None
        if elements is None or not all(
            0 <= element < bound and element % 1 == 0 for element, bound in zip(elements, self.bounds, strict=True)
        ):
            raise TrainerError(f"it gave the observation {observation!r:.80}, which is not in {self._space!r:.120}")
        return list(map(int, elements))

    def decode_state(self, state: list[int]) -> list[tuple[str, list[int]]]:
        """Return the name (or "") and the original values of each leaf space in `state`."""
        elements = iter(state)
        return [
            (" ".join(key for key in leaf.path if isinstance(key, str)), [low + next(elements) for low in leaf.lows])
            for leaf in self._leaves
        ]


def iterate_spaces(space: Any) -> Iterator[Any]:
    """Yield `space` and, recursively, every space that it contains."""
    yield space
    for subspace in (_get_subspaces(space) or {}).values():
        yield from iterate_spaces(subspace)


def enumerate_actions(space: Any) -> dict[str, Any]:
    """Return every action of `space`, by its comma-separated values. Raise TrainerError if there are too many."""
    leaves = list(_iterate_leaves(space, "actions"))
    validate_action_count("it", math.prod(size for leaf in leaves for size in leaf.sizes))
    ranges = [range(low, low + size) for leaf in leaves for low, size in zip(leaf.lows, leaf.sizes, strict=True)]
    return {",".join(map(str, values)): _unflatten_values(space, iter(values)) for values in product(*ranges)}


def _get_subspaces(space: Any) -> dict[Any, Any] | None:
    """Return the children of a Dict or Tuple `space` by key, or None for a leaf."""
    if isinstance(space, spaces.Dict):
        return dict(space.spaces)
    return dict(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else None


def _iterate_leaves(space: Any, role: str, path: tuple[Any, ...] = ()) -> Iterator[_LeafSpace]:
    """Yield the leaves of `space`, depth first. `role` is "observations" or "actions", for messages."""
    if (subspaces := _get_subspaces(space)) is not None:
        for key, subspace in subspaces.items():
            yield from _iterate_leaves(subspace, role, (*path, key))
        return
    lows: Any
    highs: Any
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        lows, highs = space.start, space.start + (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1
    elif isinstance(space, spaces.MultiBinary):
        lows, highs = np.zeros(space.shape, int), np.ones(space.shape, int)
    elif isinstance(space, spaces.Box) and space.dtype is not None and space.dtype.kind in "iub":
        lows, highs = space.low, space.high
    else:
        kind = "continuous (a Box of floats)" if isinstance(space, spaces.Box) else f"a {type(space).__name__} space"
        raise TrainerError(
            f"its {role} are {kind}; they must be Discrete, MultiDiscrete, MultiBinary or a Box of whole numbers,"
            " or a Tuple or Dict of those"
        )
    lows, highs = np.ravel(lows).tolist(), np.ravel(highs).tolist()
    yield _LeafSpace(path, list(map(int, lows)), [high - low + 1 for low, high in zip(lows, highs, strict=True)])


def _encode_leaf(observation: Any, leaf: _LeafSpace) -> list[Any]:
    for key in leaf.path:
        observation = observation[key]
    return [value - low for value, low in zip(np.ravel(observation).tolist(), leaf.lows, strict=True)]


def _build_key_function(space: Any) -> Callable[[Any], Hashable] | None:
    if (subspaces := _get_subspaces(space)) is None:
        return None if isinstance(space, spaces.Discrete) else _make_array_key
    key_functions = [(name, _build_key_function(subspace)) for name, subspace in subspaces.items()]
    if isinstance(space, spaces.Tuple) and not any(make_key for _, make_key in key_functions):
        return None
    return lambda observation: tuple(
        [make_key(observation[name]) if make_key else observation[name] for name, make_key in key_functions]
    )


def _make_array_key(values: Any) -> Hashable:
    return values.tobytes() if type(values) is np.ndarray else tuple(values)


def _unflatten_values(space: Any, values: Iterator[int]) -> Any:
    """Return the member of `space` whose flattened elements are the next ones of `values`."""
    if (subspaces := _get_subspaces(space)) is not None:
        members = {key: _unflatten_values(subspace, values) for key, subspace in subspaces.items()}
        return members if isinstance(space, spaces.Dict) else tuple(members.values())
    if isinstance(space, spaces.Discrete):
        return next(values)
    return np.array([next(values) for _ in range(math.prod(space.shape))], space.dtype).reshape(space.shape)
