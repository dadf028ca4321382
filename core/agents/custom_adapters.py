"""Adapts a `CustomLearner` or a `CustomFeedback` to the training loop's `Learner` or `Feedback` interface."""

import inspect
from copy import copy
from dataclasses import Field, asdict, make_dataclass
from typing import Any, ClassVar, Self

import numpy as np

from core.agents.base import Component, Feedback, Learner, Task, scratch_for
from core.agents.custom import (
    ACTION_AXIS,
    FEATURE_AXIS,
    STATE_AXIS,
    CustomComponent,
    CustomFeedback,
    CustomLearner,
    FloatSequence,
    Observation,
    TableSpec,
)
from core.agents.renamed_members import reject_renamed_members
from core.jit import Floats, has
from core.jit.arrays import Arrays
from core.jit.situation import Situation
from core.utils.errors import TrainerError

_MIN_WEIGHT = 1e-300
"""Replaces a weight of 0, which has no logarithm. If every action has it, π_F is uniform."""


class CustomAdapter(Component):
    """Holds an instance of a `CustomComponent`, and supplies its tables and settings."""

    custom_class: ClassVar[type[CustomComponent]]
    table_specs: ClassVar[dict[str, TableSpec]]

    def __init__(self, task: Task, settings: Any) -> None:
        self.task = task
        self.scratch = scratch_for(task)
        self.tables = Arrays()
        lengths: dict[str | int, int] = {STATE_AXIS: task.rows, ACTION_AXIS: task.actions, FEATURE_AXIS: task.features}
        for name, (axes, initial_value) in self.table_specs.items():
            self.tables[name] = np.zeros([lengths[axis] if axis in lengths else int(axis) for axis in axes])
            if axes[0] != STATE_AXIS:  # `meet` initialises a state's row, so that unused rows take no memory.
                self.tables[name][:] = initial_value
        self.component: Any = self.custom_class()
        vars(self.component).update({"discount": task.discount} | asdict(settings) | self.tables)

    @classmethod
    def build(cls, task: Task, settings: Any) -> Self:
        return cls(task, settings)

    def _asdict(self) -> Arrays:
        """Return the arrays to save, by name, as a NamedTuple component does."""
        return self.tables

    def meet(self, situation: Situation) -> None:
        for name, (axes, initial_value) in self.table_specs.items():
            if axes[0] == STATE_AXIS:
                self.tables[name][situation.row] = initial_value

    def build_observation(self, situation: Situation) -> Observation:
        """Return `situation` as an `Observation`, which shares no memory with it."""
        legal_actions = [action for action in range(self.task.actions) if has(situation.legal, action)]
        feature_count = self.task.features if self.uses_features else 0
        features = situation.features[:, :feature_count].copy()
        return Observation(int(situation.row), legal_actions, tuple(situation.state.tolist()), features)

    def validate_output(
        self, method_name: str, output: FloatSequence, observation: Observation, allow_negative: bool = False
    ) -> Floats:
        """Return `output`, the result of the custom method `method_name`, as an array.

        Raises:
            TrainerError: Unless it has one finite number, of a permitted sign, for each of `observation.moves`.
        """
        array = np.asarray(output, float)
        is_in_range = np.isfinite(array) & ((array >= 0) | allow_negative)
        if array.shape != (len(observation.moves),) or not is_in_range.all():
            requirement = "finite" if allow_negative else "finite, non-negative"
            raise TrainerError(
                f"{self.custom_class.__name__}.{method_name} must return a {requirement} number"
                f" for each of the {len(observation.moves)} actions in state.moves, not {array.tolist()}"
            )
        return array


class _LearnerAdapter(CustomAdapter, Learner):
    supports_potential = True

    def compute_values(self, observation: Observation) -> Floats:
        """Return the validated values of `observation.moves`."""
        return self.validate_output("values", self.component.values(observation), observation, allow_negative=True)

    def policy(self, situation: Situation, bias: Floats, out: Floats) -> None:
        observation = self.build_observation(situation)
        biased_values = self.compute_values(observation) + bias[observation.moves]
        weights = self.validate_output("chances", self.component.chances(observation, biased_values), observation)
        if not weights.any():
            raise TrainerError(
                f"{self.custom_class.__name__}.chances must return at least one positive number, not {weights.tolist()}"
            )
        out[:] = 0.0
        out[observation.moves] = weights / weights.sum()

    def learn(
        self, situation: Situation, action: int, reward: float, next_situation: Situation, terminal: bool
    ) -> None:
        if self.task.shaped:  # The custom class sets its initial values, so Φ is applied as reward: γΦ(s′) - Φ(s).
            reward += (0.0 if terminal else self.task.discount * next_situation.potential) - situation.potential
        next_observation = None if terminal else self.build_observation(next_situation)
        self.component.learn(self.build_observation(situation), int(action), float(reward), next_observation)

    def estimate(self, situation: Situation, action: int) -> tuple[float, float]:
        observation = self.build_observation(situation)
        return float(self.compute_values(observation)[observation.moves.index(action)]), 0.0


class _FeedbackAdapter(CustomAdapter, Feedback):
    def hear(self, situation: Situation, action: int, sign: int, credit: float, teacher: int) -> None:
        apply_label = self.component.withdraw if credit < 0.0 else self.component.hear
        apply_label(self.build_observation(situation), int(action), float(sign * abs(credit)))

    def preferences(self, situation: Situation, out: Floats) -> None:
        observation = self.build_observation(situation)
        weights = self.validate_output("weights", self.component.weights(observation), observation)
        out[:] = 0.0
        out[observation.moves] = np.log(np.maximum(weights / (weights.max() or 1.0), _MIN_WEIGHT))


def adapt_learner(learner_class: type[Learner] | type[CustomLearner]) -> type[Learner]:
    """Return an adapter class for `learner_class`, or `learner_class` itself if it is already a `Learner`."""
    if issubclass(learner_class, CustomLearner):
        return create_adapter_class(learner_class, _LearnerAdapter)
    reject_renamed_members(learner_class)
    return learner_class


def adapt_feedback(feedback_class: type[Feedback] | type[CustomFeedback]) -> type[Feedback]:
    """Return an adapter class for `feedback_class`, or `feedback_class` itself if it is already a `Feedback`."""
    if issubclass(feedback_class, CustomFeedback):
        return create_adapter_class(feedback_class, _FeedbackAdapter)
    reject_renamed_members(feedback_class)
    return feedback_class


def create_adapter_class[Adapter: CustomAdapter](
    custom_class: type[CustomComponent], adapter_base: type[Adapter]
) -> type[Adapter]:
    """Return a subclass of `adapter_base` with the name, docstring, tables and settings of `custom_class`.

    Raises:
        TrainerError: If `custom_class` omits an abstract method, or has a table that would not be saved.
    """
    if missing_methods := sorted(custom_class.__abstractmethods__):
        raise TrainerError(f"{custom_class.__name__} must define {' and '.join(missing_methods)}")
    members = inspect.getmembers(custom_class)
    table_specs = {name: member for name, member in members if isinstance(member, TableSpec)}
    for name in table_specs:
        if name.startswith("scratch"):
            raise TrainerError(
                f'the table {custom_class.__name__}.{name} would not be saved: its name must not start with "scratch"'
            )
    setting_fields = [(name, Any, copy(member)) for name, member in members if isinstance(member, Field)]
    has_feature_axis = any(FEATURE_AXIS in spec.axes for spec in table_specs.values())
    attributes = {
        "__doc__": custom_class.__doc__ or custom_class.__name__,
        "custom_class": custom_class,
        "table_specs": table_specs,
        "Settings": make_dataclass("Settings", setting_fields, frozen=True),
        "uses_features": custom_class.uses_features or has_feature_axis,
    }
    return type(custom_class.__name__, (adapter_base,), attributes)
