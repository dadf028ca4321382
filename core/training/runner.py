"""Runs the training loop for one agent on one game, interpreted or compiled."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from core.agents.base import Policies, compute_policies
from core.agents.spec import AgentSpec
from core.domains.game import Game
from core.jit import Rng, State
from core.jit.arrays import Arrays
from core.jit.compiler import compile_kernel
from core.jit.situation import ORACLE_ID, PERSON_ID, Situation
from core.mdp.dynamics_simulator import DynamicsSimulator
from core.teachers.base import Teaching
from core.teachers.custom import CustomTeacherAdapter
from core.teachers.oracle import Oracle
from core.teachers.replay import Recording
from core.training import loop
from core.training.array_store import ArrayStore, is_simulated_person
from core.training.episodes import EpisodeRecords, allocate_episode_records
from core.training.loop import LoopArguments
from core.utils.errors import require_in_range

UNLIMITED = 2**62
"""A step count that is never reached."""


class Runner(ArrayStore):
    """Calls the training loop, and does the work between calls that a kernel cannot. `ArrayStore` owns the arrays.

    It starts interpreted and on the game's dynamics, so it is cheap to construct. `compile_loop` changes no result.

    Args:
        seed: With run index 0, it seeds `rng`.
        teacher_count: The number of teacher indices. It is raised to 2, or to 3 with a `recording`.
        recording: Labels to replay, in place of a simulated teacher's.
    """

    def __init__(
        self,
        game: Game,
        agent: AgentSpec,
        teaching: Teaching,
        seed: int = 0,
        teacher_count: int = 2,
        recording: Recording | None = None,
    ) -> None:
        self.rng = np.random.Generator(make_bit_generator(seed, 0))
        self._loop_function: Callable[..., int] = loop.run_steps
        self._compiled_arguments: LoopArguments | None = None
        super().__init__(game, agent, teaching, teacher_count, recording)

    @property
    def is_compilable(self) -> bool:
        """Whether the agent, the teacher and the current simulator can all be compiled."""
        return (
            all(component.compilable for component in self.agent.component_classes)
            and not isinstance(self.loop_arguments.teacher, CustomTeacherAdapter)
            and bool(self._table or self.game.compilable)
        )

    @property
    def is_compiled(self) -> bool:
        """Whether `run_steps` calls the compiled loop."""
        return self._loop_function is not loop.run_steps

    @property
    def steps_per_report(self) -> int:
        """The steps between progress reports: few enough for a prompt interrupt, and enough to amortise a report."""
        return 20_000 if self.is_compiled else 10 if self.is_compilable else 200

    @property
    def teacher_signature(self) -> tuple[type, type]:
        """The types of the teacher and of its policy. Teachers with equal signatures share a compiled loop."""
        teacher = self.loop_arguments.teacher
        return type(teacher), type(teacher.teacher_policy if isinstance(teacher, Oracle) else None)

    def run_steps(self, step_count: int, records: EpisodeRecords, keep_pending: bool = False) -> int:
        """Call `loop.run_steps` until `step_count` steps are taken or `records` is full; return the episodes finished.

        Between calls it updates the posterior and grows the arrays. `keep_pending` is as in `loop.run_steps`.
        """
        is_simulated = self.teaching.is_simulated
        if step_count and is_simulated and not self._teacher_factory.is_prepared(self.teaching, self.uses_table):
            self.prepare_teacher()
        episode_count = 0
        while True:
            if self.is_compiled and self.loop_arguments is not self._compiled_arguments:
                self.compile_loop()  # A changed setting may have another type, which needs another compiled loop.
            loop_state = self.loop_state
            previous_step_count = loop_state.step_count
            episode_count += self._loop_function(
                self.loop_arguments, self.rng, step_count, keep_pending, records[episode_count:]
            )
            steps_taken = loop_state.step_count - previous_step_count
            step_count -= steps_taken
            if self.teaching.teacher != "none":
                teacher = ORACLE_ID if is_simulated else PERSON_ID
                loop_state.teacher_totals[teacher]["observed_step_count"] += steps_taken
            if steps_taken and is_simulated and self.loop_arguments.observer == PERSON_ID:
                loop_state.mark_simulated_labels()
            had_evidence = self.update_posterior()
            was_full = self.ensure_capacity()
            if not (had_evidence or was_full) or episode_count == len(records):
                return episode_count

    def compile_loop(self) -> None:
        """Switch to the table and the compiled loop, where possible. A new combination of types takes seconds."""
        self.switch_to_table()
        if self.is_compilable:
            self._loop_function = compile_kernel(
                loop.run_steps, self.loop_arguments, self.rng, 0, False, allocate_episode_records(1)
            )
            self._compiled_arguments = self.loop_arguments

    def prepare_teacher(self) -> None:
        """Compute the simulated teacher's policy, which may take seconds. `run_steps` does so on first need."""
        self.switch_to_table()
        self._teacher_factory.prepare_teacher(self.teaching, self.uses_table)
        self.set_teaching(self.teaching)

    def prepare_training(self) -> None:
        """Prepare any simulated teacher and compile the loop, so that `run_steps` has no start-up cost."""
        if self.teaching.is_simulated:
            self.prepare_teacher()
        self.compile_loop()

    def set_teaching(self, teaching: Teaching) -> None:
        """Switch to `teaching`. A simulated teacher keeps its memory through a change of settings, but not of name."""
        previous_signature = self.teacher_signature
        self._create_teacher(teaching, len(self.loop_state.label_credits), self.get_arrays())
        self.teaching = teaching
        simulator = self.loop_arguments.simulator
        if isinstance(simulator, DynamicsSimulator):
            simulator = simulator._replace(max_rows=self._get_row_limit())
        self.loop_arguments = self.loop_arguments._replace(
            simulator=simulator,
            teacher=self._teacher_instance.teacher,
            reward_weight=float(teaching.reward),
            is_learning=self._is_learning,
            observer=self.get_observer(),
        )
        if self.teacher_signature != previous_signature:
            self._loop_function = loop.run_steps
        if is_simulated_person(teaching):
            self.enable_rule_inference()

    def disable_learning(self, max_steps: int | None = None) -> None:
        """Stop learning, remove the teacher and abandon the episode. `max_steps` replaces the game's step limit."""
        self._is_learning = False
        self._max_steps = max_steps or self.game.step_cap
        if self.teaching.teacher != "none":
            self.set_teaching(replace(self.teaching, teacher="none"))
        self.loop_arguments = self.loop_arguments._replace(is_learning=False, max_steps=self._max_steps)
        self.loop_state.abandon_episode()

    def enable_rule_inference(self) -> None:
        """Rebuild the agent with the game's vocabulary, unless it has it already."""
        if self.is_rule_inference_enabled:
            return
        self.is_rule_inference_enabled = True
        previous_type = type(self.feedback)
        self._reallocate_arrays(self.get_states(), self.get_arrays(), keep_recording_position=True)
        if type(self.feedback) is not previous_type:
            self._loop_function = loop.run_steps  # Recompiling takes seconds, so it waits for `compile_loop`.

    def restore_arrays(self, states: State, arrays: Arrays) -> None:
        """Restore `states` and `arrays`, earlier results of `get_states` and `get_arrays`."""
        self._reallocate_arrays(states, arrays)
        if self.feedback.get_stored_states() is not None:
            self.enable_rule_inference()

    def reset_run(self, seed: int, run_index: int) -> None:
        """Discard everything learned, and reseed from `seed` and `run_index`. This costs far less than a new runner."""
        self.rng.bit_generator.state = make_bit_generator(seed, run_index).state
        self._reset_arrays()

    def move_to_state(self, state: State, action: int) -> None:
        """Abandon the current episode, whose last step has been learned from, and intend `action` in `state`."""
        row = self.register_state(state)
        loop_state = self.loop_state
        if loop_state.get_step().episode_step_count:
            self.learner.finish_step(0.0, True, False)
        loop_state.abandon_episode()
        loop_state.position[0]["row"] = loop_state.position[0]["next_row"] = row
        loop_state.set_intended_action(action)

    def sample_action(self, rng: Rng, action_mask: int = -1) -> int:
        """Sample the agent's π in the current state with `rng`, among the legal actions in `action_mask`."""
        situation = self.get_situation(self.loop_state.get_step().row)
        situation = situation._replace(legal=situation.legal & action_mask)
        return int(self.feedback.select_action(self.learner, situation, rng))

    def compute_policies(self, situation: Situation) -> Policies:
        """Return π_R, π_F and π in `situation`. This does not advance `rng`."""
        return compute_policies(self.learner, self.feedback, situation)

    def apply_answer(self, hypothesis: str, sign: int, confidence: float = 1.0, update_posterior: bool = True) -> None:
        """Confirm (`sign` +1) or reject (-1) the rule whose text is `hypothesis`, with `confidence` in (0, 1]."""
        self.enable_rule_inference()
        self.feedback.record_answer(self.game.sample_start_state(), hypothesis, sign, confidence)
        if update_posterior:
            self.update_posterior()

    def update_posterior(self) -> bool:
        """Update the feedback method's posterior if it has pending evidence, and return whether it had any."""
        if has_evidence := self.feedback.has_pending_evidence():
            self.feedback.update_posterior()
        return has_evidence


def make_bit_generator(seed: int, run_index: int) -> np.random.SFC64:
    """Return the independent random stream of run `run_index` under `seed`, whichever worker executes that run."""
    require_in_range("seed", seed, 0, 2**63 - 1)
    return np.random.SFC64(np.random.SeedSequence(seed, spawn_key=(run_index,)))
