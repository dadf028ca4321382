"""The base class of plug-in teachers, and the adapter through which the training loop calls one."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np

from core.agents.custom import CustomComponent, Observation
from core.agents.custom_adapters import CustomAdapter, create_adapter_class
from core.domains.game import Game
from core.jit import Floats, Rng, has
from core.jit.situation import ORACLE_ID, TRANSIENT_ROW_COUNT, Situation
from core.mdp.dynamics_simulator import copy_dynamics
from core.mdp.simulator import Simulator
from core.teachers.builtin import TeacherSettings
from core.teachers.oracle import TeacherPolicy, draw_label
from core.utils.errors import TrainerError
lazy from core.mdp.table_simulator import TableSimulator


class CustomTeacher(CustomComponent):
    """A simulated teacher written in ordinary Python. Subclass this and pass the subclass to `core.add_teacher`."""

    needs_values: ClassVar[bool] = False
    """Whether to refuse a game that is not solved exactly."""

    @abstractmethod
    def judge(self, state: Observation, move: int, best: list[int], values: Floats | None, rng: Rng) -> bool | None:
        """Label one step. This is called at every step, and L and C apply to its result.

        Args:
            state: The state in which the agent acted.
            move: The action that it took.
            best: The optimal actions; or the approximate oracle's, if the game is not solved exactly.
            values: Q* by action, with -inf for an illegal one; or None if the game is not solved exactly.
            rng: The run's generator. Using no other keeps the labels reproducible.

        Returns:
            True for right, False for wrong, or None for no label.
        """


@dataclass(frozen=True)
class CustomTeacherSettings(TeacherSettings):
    """The base of the settings classes that `make_settings_class` creates."""

    adapter: ClassVar[type[CustomAdapter]]


def make_settings_class(teacher_class: type[CustomTeacher]) -> type[CustomTeacherSettings]:
    """Return a frozen dataclass with a field for each setting of `teacher_class`, and the same docstring."""
    if not (isinstance(teacher_class, type) and issubclass(teacher_class, CustomTeacher)):
        raise TrainerError(f"a teacher must be a subclass of CustomTeacher, not {teacher_class!r}")
    adapter_class = create_adapter_class(teacher_class, CustomAdapter)
    attributes = {
        "__doc__": adapter_class.__doc__,
        "adapter": adapter_class,
        "needs_values": teacher_class.needs_values,
    }
    bases = adapter_class.Settings, CustomTeacherSettings
    return dataclass(frozen=True)(type(teacher_class.__name__, bases, attributes))


class CustomTeacherAdapter:
    """Implements `Teacher` by calling a `CustomTeacher`. It cannot be compiled.

    Args:
        adapter: Holds the `CustomTeacher` instance and its tables.
        teacher_policy: The source of the `best` argument of `judge`.
        action_values: Q*, of shape (table rows, actions); or None if `game` is not solved exactly.
        likelihood: L.
        consistency: C.
    """

    teacher_index = attributed_teacher = ORACLE_ID

    def __init__(
        self,
        adapter: CustomAdapter,
        game: Game,
        teacher_policy: TeacherPolicy,
        action_values: Floats | None,
        likelihood: float,
        consistency: float,
    ) -> None:
        self._teacher_policy = teacher_policy
        self._adapter = adapter
        self._dynamics = copy_dynamics(game)
        self._state = game.sample_start_state()
        self._action_values = action_values
        self._likelihood, self._consistency = likelihood, consistency

    def sample_label(self, simulator: Simulator, row: int, action: int, rng: Rng) -> tuple[int, bool, float]:
        observation = self._build_observation(simulator, row)
        best_mask = int(self._teacher_policy.get_best_actions(simulator, row))
        best_actions = [candidate for candidate in observation.moves if has(best_mask, candidate)]
        values = None
        if self._action_values is not None:
            values = self._action_values[cast(TableSimulator, simulator).table_rows[row]].copy()
        is_right = self._adapter.component.judge(observation, int(action), best_actions, values, rng)
        if is_right is None:
            return 0, False, 0.0
        if not isinstance(is_right, bool | np.bool_):
            class_name, result_text = self._adapter.custom_class.__name__, " ".join(repr(is_right).split())
            raise TrainerError(f"{class_name}.judge must give True, False or None, not {result_text[:80]}")
        sign = draw_label(bool(is_right), rng.random(), self._likelihood, self._consistency)
        return sign, sign != 0 and (sign > 0) != has(best_mask, action), 0.0

    def _build_observation(self, simulator: Simulator, row: int) -> Observation:
        """Compute the features from the dynamics, since `simulator` provides only those that the agent uses."""
        adapter = self._adapter
        features = np.zeros((adapter.task.actions, adapter.task.features))
        simulator.write_state(row, self._state)
        if features.size:
            self._dynamics.write_features(self._state, features)
        situation = Situation(row, self._dynamics.get_legal_actions(self._state), 0.0, features, self._state)
        if row < TRANSIENT_ROW_COUNT:  # The row's table entries belong to the state that it held before.
            adapter.meet(situation)
        return adapter.build_observation(situation)
