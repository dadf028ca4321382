"""Allocates, grows and restores the arrays that the training loop works on, and maps states to their rows."""

from functools import cached_property

import numpy as np

from core.agents.base import Feedback, Learner
from core.agents.spec import AgentSpec
from core.domains.game import Dynamics, Game
from core.domains.live_game import LiveEnvironmentAdapter, LiveGame
from core.jit import State
from core.jit.arrays import Arrays, copy_arrays
from core.jit.situation import NO_TEACHER_ID, PERSON_ID, TRANSIENT_ROW_COUNT, Situation
from core.mdp.dynamics_simulator import copy_dynamics, make_dynamics_simulator, make_live_simulator
from core.mdp.simulator import Simulator
from core.mdp.state_index import ABSENT
from core.mdp.table_simulator import TableSimulator, make_table_simulator
from core.mdp.tabulated_predicates import tabulate_vocabulary
from core.mdp.transition_table import TransitionTable, try_tabulate_game
from core.rules.vocabulary import Vocabulary
from core.teachers.base import Teaching
from core.teachers.replay import Recording
from core.training import loop
from core.training.builder import (
    AgentState,
    apply_default_settings,
    build_agent_state,
    choose_capacity,
    count_used_features,
    get_max_rows,
    get_used_lengths,
    grow_to_fit,
)
from core.training.loop import LoopArguments
from core.training.loop_state import LoopState
from core.training.teacher_factory import MEMORY_PREFIX, TeacherFactory, TeacherInstance

_NO_ROW_LIMIT = 2**62


class ArrayStore:
    """The base of `Runner`. It holds `loop_arguments`, and replaces them whenever their arrays are reallocated.

    `Runner` describes the arguments.
    """

    loop_arguments: LoopArguments
    _teacher_instance: TeacherInstance

    def __init__(
        self, game: Game, agent: AgentSpec, teaching: Teaching, teacher_count: int, recording: Recording | None
    ) -> None:
        self.game = game
        self.agent = apply_default_settings(agent, game, teaching)
        self.teaching = teaching
        self.recording = recording
        self.is_rule_inference_enabled = recording is not None or is_simulated_person(teaching)
        """Whether labels can be attributed to people. Until then, the agent is built without the game's vocabulary."""
        self.live_adapter = LiveEnvironmentAdapter(game) if isinstance(game, LiveGame) else None
        """The adapter of a live game's environment; None for other games."""
        self._teacher_count = max(teacher_count, 3 if recording else 2)
        self._is_learning = True
        self._max_steps = game.step_cap
        self._table: TransitionTable | None = None
        self._teacher_factory = TeacherFactory(game, recording)
        self._reallocate_arrays(np.tile(game.sample_start_state(), (TRANSIENT_ROW_COUNT, 1)), {})

    @property
    def learner(self) -> Learner:
        """The current learner, for queries. It is replaced whenever the arrays are reallocated."""
        return self.loop_arguments.learner

    @property
    def feedback(self) -> Feedback:
        """The current feedback method, for queries. Labels go through `core.training.labels`."""
        return self.loop_arguments.feedback

    @property
    def loop_state(self) -> LoopState:
        """The loop's position and label counts."""
        return self.loop_arguments.loop_state

    @property
    def uses_table(self) -> bool:
        """Whether the simulator reads the game's transition table."""
        return self._table is not None

    @property
    def row_count(self) -> int:
        """The number of rows in use, including the transient ones."""
        return self.loop_arguments.simulator.count_rows()

    @cached_property
    def max_rows(self) -> int:
        """The maximum number of states stored without a transition table. A later state is new at every visit."""
        return get_max_rows(self.game, self.agent)

    @property
    def is_memory_full(self) -> bool:
        """Whether `max_rows` applies and has been reached."""
        return self._table is None and self.row_count >= self.max_rows

    @property
    def per_row_array_names(self) -> frozenset[str]:
        """The names of the arrays whose first axis is the state's row."""
        return self._agent_per_row_array_names | self._teacher_instance.per_row_array_names

    def get_observer(self) -> int:
        """Return the index of the teacher who observes each action, or `NO_TEACHER_ID`."""
        return NO_TEACHER_ID if self.teaching.teacher == "none" else self.teaching.attributed_teacher

    def get_states(self) -> State:
        """Return the state of each row, with shape (rows, state size). Only a transient row ever changes its state."""
        return self.loop_arguments.simulator.get_states()

    def get_state(self, row: int) -> State:
        """Return a copy of the state of `row`."""
        state = np.zeros(len(self.game.bounds), np.int32)
        self.loop_arguments.simulator.write_state(row, state)
        return state

    def get_arrays(self) -> Arrays:
        """Return views of the used part of every saved array, keyed by the names that saves use."""
        lengths = dict.fromkeys(self.per_row_array_names, self.row_count) | get_used_lengths(self.learner)
        arrays = self._arrays | self._teacher_instance.memory
        return {name: array[: lengths.get(name)] for name, array in arrays.items()}

    def get_situation(self, row: int) -> Situation:
        """Return the situation of `row`, with copies of its arrays."""
        situation = self.loop_arguments.simulator.get_situation(int(row))
        return situation._replace(features=situation.features.copy(), state=situation.state.copy())

    def register_state(self, state: State) -> int:
        """Return the permanent row of `state`, assigning one if it has none, even past `max_rows`."""
        row = self.loop_arguments.simulator.find_row(state)
        if row == ABSENT:
            self.ensure_capacity()
            simulator, position = self.loop_arguments.simulator, self.loop_state.position[0]
            row = simulator.add_state(state)
            loop.initialize_row(self.loop_arguments, simulator.get_situation(row))
            for field in ("row", "next_row"):  # The current step may refer to this state by a transient row.
                if 0 <= position[field] < TRANSIENT_ROW_COUNT and (self.get_state(position[field]) == state).all():
                    position[field] = row
        return row

    def register_situation(self, state: State) -> Situation:
        """Return the situation of `state`, after `register_state`."""
        return self.get_situation(self.register_state(state))

    def peek_situation(self, state: State) -> Situation:
        """Return the situation of `state` without registering it.

        An unregistered state uses the first free row, so its situation is valid only until the next call or step.
        """
        if (row := self.loop_arguments.simulator.find_row(state)) != ABSENT:
            return self.get_situation(row)
        features = np.zeros((len(self.game.actions), self._feature_count))
        if self._feature_count:
            self._dynamics.write_features(state, features)
        potential = self._dynamics.compute_potential(state) if self.agent.shaped else 0.0
        situation = Situation(self.row_count, self.game.dynamics.get_legal_actions(state), potential, features, state)
        loop.initialize_row(self.loop_arguments, situation)
        return situation

    def set_agent(self, agent: AgentSpec) -> None:
        """Switch to `agent`, which differs only in its settings, and keep everything learned."""
        self.agent = agent
        self._reallocate_arrays(self.get_states(), self.get_arrays())

    def switch_to_table(self) -> None:
        """Simulate from the game's transition table, if it has one. Building the table may take seconds."""
        if self._table is None and (table := try_tabulate_game(self.game)):
            states, arrays = self.get_states(), self.get_arrays()
            self._table = table
            self._reallocate_arrays(states, arrays)

    def ensure_capacity(self) -> bool:
        """Grow the arrays if they are full, and return whether they were."""
        if is_full := loop.is_full(self.loop_arguments):
            if self.row_count > self.max_rows // 2:
                self.switch_to_table()  # With a table, every state fits.
            self._reallocate_arrays(self.get_states(), self.get_arrays(), keep_recording_position=True)
        return is_full

    @cached_property
    def _agent_per_row_array_names(self) -> frozenset[str]:
        smaller = self._build_agent_state(TRANSIENT_ROW_COUNT).get_arrays()
        larger = self._build_agent_state(TRANSIENT_ROW_COUNT + 1).get_arrays()
        return frozenset(name for name in smaller if smaller[name].shape != larger[name].shape)

    @cached_property
    def _dynamics(self) -> Dynamics:
        return copy_dynamics(self.game)

    @property
    def _feature_count(self) -> int:
        return count_used_features(self.game, self.agent)

    def _get_vocabulary(self) -> Vocabulary:
        return tabulate_vocabulary(self.game) if self._table else self.game.vocabulary

    def _get_row_limit(self) -> int:
        # A person's label always needs a permanent row, and a person visits too few states to exhaust memory.
        return _NO_ROW_LIMIT if self.teaching.teacher == "you" else self.max_rows

    def _build_agent_state(self, capacity: int) -> AgentState:
        get_vocabulary = self._get_vocabulary if self.is_rule_inference_enabled else None
        return build_agent_state(self.game, self.agent, capacity, self._teacher_count, get_vocabulary)

    def _build_simulator(self, states: State) -> tuple[Simulator, int]:
        """Return a simulator whose first rows hold `states`, and the capacity that the agent's tables need with it."""
        if self._table:
            capacity = len(self._table.legal_actions) + 2 * TRANSIENT_ROW_COUNT + 1
            return make_table_simulator(self._table, states), capacity
        capacity = choose_capacity(len(states), self.max_rows)
        simulator = make_dynamics_simulator(
            self.game, states, capacity, self._feature_count, self.agent.shaped, self._get_row_limit()
        )
        return make_live_simulator(simulator, self.live_adapter) if self.live_adapter else simulator, capacity

    def _create_teacher(self, teaching: Teaching, capacity: int, arrays: Arrays) -> None:
        """Replace `_teacher_instance`, and restore its memory from those of `arrays` that belong to it."""
        self._teacher_instance = self._teacher_factory.create_teacher(teaching, self.uses_table, capacity)
        memory = self._teacher_instance.memory
        copy_arrays(memory, {name: arrays[name] for name in memory.keys() & arrays.keys()})

    def _reallocate_arrays(self, states: State, arrays: Arrays, keep_recording_position: bool = False) -> None:
        """Replace `loop_arguments` with new components that hold `states` and a copy of `arrays`.

        Args:
            arrays: As from `get_arrays`; or empty, for an untrained agent.
            keep_recording_position: Whether a replay teacher continues. By default it restarts.
        """
        simulator, capacity = self._build_simulator(states)
        agent_state = grow_to_fit(arrays, self._build_agent_state(capacity))
        if not (keep_recording_position and self.recording):
            self._create_teacher(self.teaching, capacity, arrays)
        self._arrays = agent_state.get_arrays() | (self.live_adapter.arrays if self.live_adapter else {})
        per_row_names = self.per_row_array_names
        self._initial_arrays = {name: array.copy() for name, array in self._arrays.items() if name not in per_row_names}
        self.loop_arguments = LoopArguments(
            simulator=simulator,
            learner=agent_state.learner,
            feedback=agent_state.feedback,
            teacher=self._teacher_instance.teacher,
            loop_state=agent_state.loop_state,
            max_steps=self._max_steps,
            reward_weight=float(self.teaching.reward),
            is_learning=self._is_learning,
            observer=self.get_observer(),
        )
        if not arrays:
            for row in range(TRANSIENT_ROW_COUNT):
                features = np.zeros((len(self.game.actions), self._feature_count))
                loop.initialize_row(self.loop_arguments, Situation(row, 1, 0.0, features, states[row]))
        copy_arrays(self._arrays, {name: array for name, array in arrays.items() if not name.startswith(MEMORY_PREFIX)})
        agent_state.feedback.refresh_scratch()

    def _reset_arrays(self) -> None:
        """Return the agent and the teacher to their initial states. With a table, the agent's arrays are reused."""
        simulator = self.loop_arguments.simulator
        if isinstance(simulator, TableSimulator):
            simulator.clear_states()  # Each row is initialised again when it is next assigned.
            copy_arrays(self._arrays, self._initial_arrays)
        else:
            self._reallocate_arrays(self.get_states()[:TRANSIENT_ROW_COUNT], {})
        if self.recording or self._teacher_instance.memory:
            self._create_teacher(self.teaching, len(self.loop_state.label_credits), {})
            self.loop_arguments = self.loop_arguments._replace(teacher=self._teacher_instance.teacher)


def is_simulated_person(teaching: Teaching) -> bool:
    """Return whether `teaching` has a simulated teacher whose labels are attributed to the person."""
    return teaching.is_simulated and teaching.attributed_teacher == PERSON_ID
