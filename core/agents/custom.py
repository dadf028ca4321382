"""Base classes for learners and feedback methods in ordinary Python. `custom_adapters.py` adapts them to the loop."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from core.jit import Floats
from core.utils.errors import TrainerError

STATE_AXIS, ACTION_AXIS, FEATURE_AXIS = "state", "move", "feature"
_NAMED_AXES = STATE_AXIS, ACTION_AXIS, FEATURE_AXIS
FloatSequence = Sequence[float] | Floats


class TableSpec(NamedTuple):
    """The declaration of an array, as `table` returns it."""

    axes: tuple[str | int, ...]
    initial_value: float


def table(*axes: str | int, start: float = 0.0) -> Any:
    """Declare an array of floats that the engine allocates, grows, saves, and restores on an undo.

    Args:
        axes: For each axis, "state" (first, if at all), "move", "feature" or a positive length.
        start: The initial value of every element.

    Raises:
        TrainerError: If `axes` is invalid, or `start` is not finite.
    """
    are_axes_known = all(axis in _NAMED_AXES or (isinstance(axis, int) and axis > 0) for axis in axes)
    if not axes or not are_axes_known or STATE_AXIS in axes[1:]:
        raise TrainerError(
            f'invalid table: axes={axes} must be one or more of "state" (only first), "move", "feature"'
            " or a positive length"
        )
    if not math.isfinite(start):
        raise TrainerError(f"invalid table: start={start} must be finite")
    return TableSpec(axes, float(start))


@dataclass(frozen=True, eq=False, slots=True)
class Observation:
    """A state as a custom component receives it. It is also an index into the "state" axis of a table."""

    row: int
    moves: list[int]
    """The legal actions."""
    numbers: tuple[int, ...]
    """The game's state vector."""
    features: Floats
    """Shape (actions, features), including illegal actions. It has no columns unless the component uses features."""

    def __index__(self) -> int:
        return self.row


class CustomComponent(ABC):
    """On an instance, a class attribute declared with `setting` is the value, and one with `table` is the array."""

    uses_features: ClassVar[bool] = False
    """Whether `Observation.features` is filled. A table with a "feature" axis implies it."""
    discount: float
    """The game's γ."""

    def __setattr__(self, name: str, value: Any) -> None:
        """Assign `value` into the table `name`. Any other attribute would be lost on a save, or when tables grow."""
        if not isinstance(getattr(type(self), name, None), TableSpec):
            raise TrainerError(
                f"{type(self).__name__} cannot set self.{name}: declare all learned state with table(...)"
            )
        getattr(self, name)[...] = value


class CustomLearner(CustomComponent):
    """The base class of a learner for `core.add_learner`."""

    @abstractmethod
    def values(self, state: Observation) -> FloatSequence:
        """Return the estimated value of each of `state.moves`. Modify no table."""

    def chances(self, state: Observation, values: Floats) -> FloatSequence:
        """Return π_R over `state.moves`, up to a factor; by default, greedy. Modify no table.

        Use the `values` argument, which includes any bias from Action Biasing.
        """
        return np.asarray(values == values.max(), float)

    @abstractmethod
    def learn(self, state: Observation, move: int, reward: float, after: Observation | None) -> None:
        """Update from taking the action `move` in `state`. `after` is the next state, or None after a win or a loss."""


class CustomFeedback(CustomComponent):
    """The base class of a feedback method for `core.add_feedback`. The agent acts by π ∝ π_R·π_F."""

    @abstractmethod
    def hear(self, state: Observation, move: int, label: float) -> None:
        """Apply a `label` on the action `move`: +1 for right, -1 for wrong, or a share of that for a delayed press."""

    def withdraw(self, state: Observation, move: int, label: float) -> None:
        """Reverse an earlier `hear` with the same arguments, because a person is replacing that `label`."""
        self.hear(state, move, -label)

    @abstractmethod
    def weights(self, state: Observation) -> FloatSequence:
        """Return π_F over `state.moves`, up to a factor. Modify no table."""
