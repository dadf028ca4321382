"""Creates a runner's simulated teacher: a replay teacher, a built-in one with a suitable policy, or a plug-in."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from core.agents.custom import STATE_AXIS
from core.domains.game import Game
from core.jit import Floats
from core.jit.arrays import Arrays
from core.mdp.solver import solve
from core.teachers.approximate_oracles import make_approximate_policy, prepare_approximate_oracle
from core.teachers.base import Teacher, Teaching
from core.teachers.builtin import MyopicSettings, NoisySettings, RuleTeacherSettings, TeacherSettings
from core.teachers.custom import CustomTeacherAdapter, CustomTeacherSettings
from core.teachers.noise import MEMORY_LENGTH, ConstantErrorModel, TabulatedErrorModel, TeacherNoise
from core.teachers.oracle import Oracle, TabulatedPolicy, TeacherPolicy
from core.teachers.replay import Recording, make_replay_teacher
from core.teachers.rule_teacher import make_rule_policy
from core.teachers.values import compute_error_probabilities, compute_myopic_actions, compute_optimal_action_values
from core.training.builder import make_task
from core.utils.errors import TrainerError

MEMORY_PREFIX = "teacher."
"""The prefix of the saved names of a teacher's arrays."""


class TeacherInstance(NamedTuple):
    """A teacher and its mutable state."""

    teacher: Teacher
    memory: Arrays
    """The arrays that change as it teaches, keyed by the names that saves use."""
    per_row_array_names: frozenset[str] = frozenset()
    """Those of them whose first axis is the state's row."""


class _PreparedTeacher(NamedTuple):
    """What is computed once for a teacher and a game. The arrays have shape (table rows, actions)."""

    teacher_policy: TeacherPolicy
    error_probabilities: Floats = np.zeros((0, 0))
    """Empty except for the noisy teacher."""
    action_values: Floats | None = None
    """Q*, for a plug-in on a solved game."""


_PLACEHOLDER = _PreparedTeacher(TabulatedPolicy(np.zeros(0, np.int64)))


class TeacherFactory:
    """Creates teachers for `game`, and caches their policies. With a `recording`, every teacher replays it.

    In each method, `uses_table` says whether the runner simulates from the game's transition table.
    """

    def __init__(self, game: Game, recording: Recording | None) -> None:
        self._game = game
        self._recording = recording
        self._prepared: dict[tuple[str, bool], _PreparedTeacher] = {}

    def is_prepared(self, teaching: Teaching, uses_table: bool) -> bool:
        """Return whether `prepare_teacher` has run for the teacher of `teaching`."""
        return (teaching.teacher, uses_table) in self._prepared

    def prepare_teacher(self, teaching: Teaching, uses_table: bool) -> None:
        """Compute and cache the policy of the teacher of `teaching`, which may take seconds.

        Raises:
            TrainerError: If that teacher cannot teach the game.
        """
        if not self.is_prepared(teaching, uses_table):
            self._prepared[teaching.teacher, uses_table] = self._compute_policy(teaching, uses_table)

    def create_teacher(self, teaching: Teaching, uses_table: bool, capacity: int) -> TeacherInstance:
        """Return the teacher of `teaching`, with initial memory and `capacity` rows in any per-state table.

        Before `prepare_teacher`, its policy is a placeholder.
        """
        if self._recording:
            return TeacherInstance(make_replay_teacher(self._recording, len(self._game.actions)), {})
        settings = teaching.settings or TeacherSettings()
        if isinstance(settings, RuleTeacherSettings):
            self.prepare_teacher(teaching, uses_table)
        prepared = self._prepared.get((teaching.teacher, uses_table)) or self._get_placeholder(uses_table)
        if isinstance(settings, CustomTeacherSettings):
            return self._create_custom_teacher(settings, teaching, prepared, capacity)
        return self._create_oracle(settings, teaching, prepared, uses_table)

    @cached_property
    def _approximate_policy(self) -> TeacherPolicy | None:
        return make_approximate_policy(self._game)

    def _get_placeholder(self, uses_table: bool) -> _PreparedTeacher:
        # The compiled loop depends on the policy's type, so that must be the same before preparation as after.
        if not uses_table and self._approximate_policy:
            return _PreparedTeacher(self._approximate_policy)
        return _PLACEHOLDER

    def _compute_policy(self, teaching: Teaching, uses_table: bool) -> _PreparedTeacher:
        game, settings = self._game, teaching.settings or TeacherSettings()
        if isinstance(settings, RuleTeacherSettings):
            return _PreparedTeacher(make_rule_policy(game, settings.clause, uses_table))
        if not uses_table:
            if settings.needs_values:
                raise TrainerError(
                    f"the teacher {teaching.name} needs every move's value, and {game.name} cannot be solved exactly"
                )
            if self._approximate_policy is None:
                raise TrainerError(f"{game.name} is too large to solve, so it has no oracle")
            prepare_approximate_oracle(game)
            self._approximate_policy = make_approximate_policy(game) or self._approximate_policy
            return _PreparedTeacher(self._approximate_policy)
        if isinstance(settings, MyopicSettings):
            return _PreparedTeacher(TabulatedPolicy(compute_myopic_actions(game, settings.horizon)))
        optimal_policy = TabulatedPolicy(solve(game).optimal)
        if isinstance(settings, NoisySettings):
            return _PreparedTeacher(optimal_policy, compute_error_probabilities(game, settings.beta))
        if isinstance(settings, CustomTeacherSettings):
            return _PreparedTeacher(optimal_policy, action_values=compute_optimal_action_values(game))
        return _PreparedTeacher(optimal_policy)

    def _create_oracle(
        self, settings: TeacherSettings, teaching: Teaching, prepared: _PreparedTeacher, uses_table: bool
    ) -> TeacherInstance:
        is_optimal = uses_table and not isinstance(settings, MyopicSettings | RuleTeacherSettings)
        noise = settings.make_noise()
        oracle = Oracle(
            teacher_policy=prepared.teacher_policy,
            is_active=teaching.is_simulated,
            likelihood=float(teaching.likelihood),
            consistency=float(teaching.consistency),
            accepts_any=bool(teaching.accepts_any) or not is_optimal,
            tie_cost=self._game.tie_cost if is_optimal else 0.0,
            has_noise=noise != TeacherNoise(),
            noise=noise,
            error_model=TabulatedErrorModel(prepared.error_probabilities) if uses_table else ConstantErrorModel(),
            memory=np.zeros(MEMORY_LENGTH, np.int64),
            attributed_teacher=teaching.attributed_teacher,
        )
        memory = {_get_saved_name(teaching, "memory"): oracle.memory} if noise.needs_memory() else {}
        return TeacherInstance(oracle, memory)

    def _create_custom_teacher(
        self, settings: CustomTeacherSettings, teaching: Teaching, prepared: _PreparedTeacher, capacity: int
    ) -> TeacherInstance:
        feature_count = len(self._game.features) * settings.adapter.uses_features
        adapter = settings.adapter.build(make_task(self._game, capacity, feature_count), settings)
        initial_values = {name: value for name, (axes, value) in adapter.table_specs.items() if axes[0] == STATE_AXIS}
        for name, value in initial_values.items():
            if value:  # The loop does not notify a teacher of new rows, so all are initialised now.
                adapter.tables[name][:] = value
        teacher = CustomTeacherAdapter(
            adapter,
            self._game,
            prepared.teacher_policy,
            prepared.action_values,
            teaching.likelihood,
            teaching.consistency,
        )
        return TeacherInstance(
            teacher,
            memory={_get_saved_name(teaching, name): array for name, array in adapter.tables.items()},
            per_row_array_names=frozenset(_get_saved_name(teaching, name) for name in initial_values),
        )


def _get_saved_name(teaching: Teaching, array_name: str) -> str:
    return f"{MEMORY_PREFIX}{teaching.name}.{array_name}"
