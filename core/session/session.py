"""`Session`: one agent on one game, stepped one action at a time or trained at full speed. It needs no terminal."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from core.agents.base import Policies
from core.agents.spec import AgentSpec, parse_agent
from core.domains.game import PLAYING, Game
from core.domains.registry import make_game
from core.jit import State, has
from core.jit.situation import ORACLE_ID, PERSON_ID, TRANSIENT_ROW_COUNT
from core.rules.vocabulary import Hypothesis
from core.session import checkpoints, provenance
from core.session.array_copier import ArrayCopier
from core.session.label_log import LabelLog, make_label_dtype
from core.session.learning_curve import LearningCurve
from core.session.snapshot import LazySnapshot, SessionHistory, Snapshot
from core.session.transition_log import (
    TransitionLog,
    TransitionSequence,
    encode_label_and_observer,
    make_transition_dtype,
)
from core.session.types import ActionStatistics, Checkpoint, Counters, LabelEffect, Transition
from core.teachers.base import Teaching
from core.teachers.replay import Recording
from core.training.builder import require_potential
from core.training.episodes import MAX_EPISODES, EpisodeRecords, ProgressCallback, allocate_episode_records
from core.training.loop_state import NONE
from core.training.runner import UNLIMITED, Runner
from core.training.transfer import transfer_agent
from core.utils.errors import TrainerError, require_in_range
from core.utils.saved_keys import encode_record

MAX_UNDO_BYTES = 24_000_000
"""The memory budget for the snapshots that undo restores."""
_MAX_EPISODES_PER_CALL = 4096


class Session:
    """One agent on one game, with everything that it has learned, its logs and its checkpoints.

    Args:
        game: A game, or its name or path.
        agent: An agent string, such as `bql+advise:c_hat=0.8`, or its parsed form.
        teaching: The teacher. The default is a person.
        seed: The seed of the session's random stream.
        teachers: The name of each teacher index.
        recording: Labels to replay, as an additional teacher named `replay`.
        is_existing_agent: Whether to skip the checks on a new agent, which one from an earlier release's save may fail.

    Raises:
        TrainerError: If an argument is invalid.
    """

    def __init__(
        self,
        game: str | Path | Game = "pacman",
        agent: str | AgentSpec = "apprentice",
        teaching: Teaching | None = None,
        seed: int = 0,
        teachers: tuple[str, ...] = ("you", "oracle"),
        recording: Recording | None = None,
        *,
        is_existing_agent: bool = False,
    ) -> None:
        self.game = make_game(game)
        self.seed = seed
        self.teacher_names = (*teachers, "replay") if recording else teachers
        agent = parse_agent(agent)
        if not is_existing_agent:
            require_potential(self.game, agent)
        self.runner = Runner(self.game, agent, teaching or Teaching(), seed, len(self.teacher_names), recording)
        self.pace = "step"
        """The pace that a person last chose. A session only stores it."""
        self.metadata: dict[str, Any] = {}
        """JSON values that are saved with the session, such as its mission. Replace it; never modify it in place."""
        self.curve = LearningCurve()
        self.label_log = LabelLog(np.zeros(0, make_label_dtype(len(self.game.actions))))
        self.transition_log = TransitionLog(np.zeros(0, make_transition_dtype(self.game)))
        self.undo_history: SessionHistory = SessionHistory()
        self.has_person = False
        """Whether a `Person` is attached. With neither one nor a simulated teacher, `step` logs no policies."""
        self.oracle_effect: LabelEffect | None = None
        """The effect of the simulated teacher's label on the last `step`, if it gave one."""
        self._episode_records = allocate_episode_records(_MAX_EPISODES_PER_CALL)
        self._copier = ArrayCopier()

    @property
    def agent(self) -> AgentSpec:
        """The agent, with its current settings."""
        return self.runner.agent

    @property
    def teaching(self) -> Teaching:
        """The current teacher and its parameters."""
        return self.runner.teaching

    @property
    def steps(self) -> int:
        """The number of steps taken in all episodes."""
        return self.runner.loop_state.step_count

    @property
    def press_count(self) -> int:
        """The number of the person's labels and answers, excluding those undone."""
        totals = self.runner.loop_state.get_teacher_totals()[PERSON_ID]
        return totals.right_count + totals.wrong_count + len(self.label_log.answers)

    @property
    def history(self) -> Sequence[Transition]:
        """The transitions made by `step`: the latest ones, and those of every episode that a person labelled."""
        return TransitionSequence(self.game, self.transition_log.entries, self.runner.get_states())

    @property
    def current_curve(self) -> LearningCurve:
        """`curve`, plus an episode whose last step is still pending. It is valid only until the next step."""
        return self.curve.preview_episodes(self.runner.loop_state.get_pending_episode(), self.teaching.role)

    @property
    def move(self) -> Transition | None:
        """The transition that a label would apply to: the pending one, or else the intended one, or else None."""
        runner, episode = self.runner, self.curve.episode_count + 1
        step = runner.loop_state.get_step()
        if step.action != NONE:
            return read_transition(runner, step.step_count, episode)
        if step.intended_action == NONE:
            return None
        state = runner.get_state(step.row)
        action_history = runner.live_adapter.action_history if runner.live_adapter else None
        return Transition(
            step.step_count + 1, episode, state, step.intended_action, None, action_history=action_history
        )

    # Stepping and training

    def apply_pending_update(self) -> int:
        """Learn from the pending step, start an episode if none is in progress, and return the current state's row."""
        self._run_loop(0, keep_pending=False)
        return self.runner.loop_state.get_step().row

    def propose(self, again: bool = False) -> Transition:
        """Select the next action without taking it, and return the intended transition.

        An action that is already intended stays, unless `again` is set. Actions vetoed at this step are excluded.
        """
        row, runner = self.apply_pending_update(), self.runner
        if again or runner.loop_state.get_step().intended_action == NONE:
            legal_actions = self.game.dynamics.get_legal_actions(runner.get_state(row))
            action_mask = self.label_log.get_least_vetoed_actions(self.steps + 1, row, legal_actions)
            runner.loop_state.set_intended_action(runner.sample_action(runner.rng, action_mask))
        transition = self.move
        assert transition is not None
        return transition

    def step(self) -> Transition:
        """Take the intended action, or else one sampled from π, and log and return the transition.

        The transition stays pending, and can be labelled, until the next step.
        """
        self.ensure_replay_origin()
        row, runner = self.apply_pending_update(), self.runner
        if self.has_person or self.teaching.is_simulated:
            policies = runner.compute_policies(runner.get_situation(row))
        else:
            policies = Policies(*np.full((3, len(self.game.actions)), np.nan))
        self._ensure_permanent_row(row)
        self._run_loop(1, keep_pending=True)
        self._ensure_permanent_row(runner.loop_state.get_step().next_row)
        transition, sign = self.move, runner.loop_state.get_step().simulated_label
        assert transition is not None
        self._log_transition(transition, policies)
        self.oracle_effect = None
        if self.teaching.is_simulated and sign:
            probability_before = float(policies.combined[transition.action])
            probability_after = float(self.policies(transition.state).combined[transition.action])
            self.oracle_effect = LabelEffect(ORACLE_ID, transition, sign, probability_before, probability_after)
        return transition

    def move_to_state(self, state: State, action: int) -> None:
        """Abandon the current episode, and continue from `state` with `action` intended."""
        self.apply_pending_update()
        self.runner.move_to_state(state, action)

    def run_steps(self, step_count: int, max_episodes: int = _MAX_EPISODES_PER_CALL) -> EpisodeRecords:
        """Take up to `step_count` steps and finish up to `max_episodes` episodes, and return the episodes' records.

        The steps are not logged, and a person does not observe them. One call finishes at most 4,096 episodes.
        """
        self._checkpoint_new_presses("before training")
        # Relabelling can replay across unlogged steps only if each teacher's labels are stored separately.
        if self.undo_history.replay_origin and not (self._has_per_teacher_feedback and len(self.label_log.entries)):
            self.undo_history = self.undo_history._replace(replay_origin=None)
        teaching = self.teaching
        if teaching.teacher != "you":
            return self._run_loop(step_count, keep_pending=True, max_episodes=max_episodes).copy()
        self.teach_with(teacher="none")
        try:
            return self._run_loop(step_count, keep_pending=True, max_episodes=max_episodes).copy()
        finally:
            self.runner.set_teaching(teaching)

    def train(self, episodes: int, watch: ProgressCallback | None = None) -> np.recarray:
        """Compile the training loop, and finish `episodes` episodes.

        Args:
            episodes: From 1 to `MAX_EPISODES`.
            watch: Called periodically with the number of episodes finished since its last call.

        Returns:
            A record for each episode, with the fields `returns`, `steps`, `labels` and `endings`.
        """
        require_in_range("episodes", episodes, 1, MAX_EPISODES)
        self.runner.compile_loop()
        return self.run_episodes(episodes, watch)

    def run_episodes(self, episode_count: int, on_progress: ProgressCallback | None = None) -> np.recarray:
        """Finish `episode_count` episodes as `train` does, calling `on_progress`, but without compiling."""
        if len(self.runner.loop_state.get_pending_episode()):
            self.apply_pending_update()  # `counters` has already included that episode.
        records, finished_count = allocate_episode_records(episode_count), 0
        while finished_count < episode_count:
            step_count = self.runner.steps_per_report if on_progress else UNLIMITED
            new_records = self.run_steps(step_count, episode_count - finished_count)
            records[finished_count : finished_count + len(new_records)] = new_records
            finished_count += len(new_records)
            if on_progress:
                on_progress(len(new_records))
        return records.view(np.recarray)

    def _run_loop(
        self, step_count: int, keep_pending: bool, max_episodes: int = _MAX_EPISODES_PER_CALL
    ) -> EpisodeRecords:
        """Call the runner, and extend the curve. The result is a view that the next call overwrites."""
        if step_count:
            conditions = provenance.describe_conditions(self.agent, self.teaching)
            self.metadata = provenance.add_conditions(self.metadata, conditions)
        episode_count = self.runner.run_steps(step_count, self._episode_records[:max_episodes], keep_pending)
        records = self._episode_records[:episode_count]
        self.curve.append_episodes(records, self.teaching.role)
        return records

    def _ensure_permanent_row(self, row: int) -> None:
        """Register the state of a transient `row`, since the log refers to states by row.

        This may exceed `Runner.max_rows`, but single steps are too slow to exhaust memory.
        """
        if row < TRANSIENT_ROW_COUNT:
            self.runner.register_state(self.runner.get_state(row))

    def _log_transition(self, transition: Transition, policies: Policies) -> None:
        """Append the pending `transition`, with the `policies` that selected its action, to the transition log."""
        step, action_history = self.runner.loop_state.get_step(), transition.action_history
        self.transition_log.append_entry(
            step=transition.step,
            episode=transition.episode,
            luck=action_history.uniform_sample if action_history else step.uniform_sample,
            payoff=transition.reward,
            paid=self.teaching.reward * (step.reward + step.reward_adjustment),
            row=step.row,
            next_row=step.next_row,
            action=step.action,
            ending=step.episode_status,
            verdict=encode_label_and_observer(step.simulated_label, self.runner.get_observer()),
            **({"turn": len(action_history.actions)} if action_history else {}),
            **encode_record(policies),
        )
        self.transition_log.prune_unlabelled_episodes(self.label_log.entries)

    # Configuration

    def teach_with(self, **changes: Any) -> None:
        """Replace the fields of `teaching` that `changes` names, such as `teacher`, `likelihood` or `consistency`."""
        teaching = replace(self.teaching, **changes)
        if teaching.is_simulated and teaching.teacher != self.teaching.teacher:
            self._checkpoint_new_presses("before the oracle")
        self.runner.set_teaching(teaching)

    def set(self, name: str, value: float | str) -> None:
        """Set the agent's setting `name`, such as `c_hat`, to `value`. Everything learned is kept."""
        self.runner.set_agent(self.agent.with_setting(name, value))

    def moved_to(self, game: str | Path | Game) -> Session:
        """Return a new session on `game`, another board of the same game, with the feature weights and likely rules."""
        target = Session(game, self.agent, self.teaching, self.seed, self.teacher_names)
        transfer_agent(self.runner, target.runner)
        target.metadata = provenance.add_conditions(target.metadata, provenance.TRANSFERRED)
        has_presses = self.undo_history.has_new_presses or bool(len(self.label_log.entries))
        target.undo_history = SessionHistory(has_new_presses=has_presses)
        return target

    # Queries

    def policies(self, state: State | None = None) -> Policies:
        """Return π_R, π_F and π in `state`. The default is the state of `move`, which is proposed if there is none."""
        if state is None:
            state = (self.move or self.propose()).state
        return self.runner.compute_policies(self.runner.peek_situation(self.game.validate_state(state)))

    def options(self, state: State) -> tuple[ActionStatistics, ...]:
        """Return the probabilities, label credits and value estimate of each legal action in `state`."""
        situation, learner = self.runner.peek_situation(self.game.validate_state(state)), self.runner.learner
        probabilities = np.transpose(self.runner.compute_policies(situation)).tolist()
        label_credits = self.runner.loop_state.get_label_credits(situation.row)
        unknown_actions = learner.get_unknown_actions(situation)

        def describe_action(action: int, name: str) -> ActionStatistics:
            reward, feedback, combined = probabilities[action]
            rights, wrongs = label_credits[action]
            value, spread = map(float, learner.estimate(situation, action))
            is_unknown = has(unknown_actions, action)
            return ActionStatistics(action, name, reward, feedback, combined, rights, wrongs, value, spread, is_unknown)

        return tuple(
            describe_action(action, name)
            for action, name in enumerate(self.game.actions)
            if has(situation.legal, action)
        )

    def counters(self) -> Counters:
        """Return the session's totals and recent means. An episode counts as soon as its last action is taken."""
        loop_state, curve = self.runner.loop_state, self.current_curve
        label_counts = dict(zip(self.teacher_names, loop_state.label_counts.tolist(), strict=True))
        mean_return, win_rate = curve.summarize_recent(self.game.has_wins)
        episode_return = loop_state.get_step().episode_return
        return Counters(curve.episode_count, self.steps, label_counts, episode_return, mean_return, win_rate)

    def consistency(self, teacher: int = PERSON_ID) -> float | None:
        """Return the agent's Ĉ for `teacher` (0 is the person, 1 the oracle); None if its feedback method has none."""
        return self.runner.feedback.get_consistency(teacher)

    def guesses(self) -> list[Hypothesis]:
        """Return the hypotheses about the teacher's rule, most probable first; none if the agent infers no rules."""
        return self.runner.feedback.get_hypotheses()

    @property
    def _has_per_teacher_feedback(self) -> bool:
        return bool(self.agent.component_classes[1].teacher_axes)

    # Checkpoints

    @property
    def points(self) -> tuple[Checkpoint, ...]:
        """The checkpoints, in order of id."""
        return tuple(checkpoint for checkpoint, _ in self.undo_history.checkpoints)

    @property
    def has_changed_since_checkpoint(self) -> bool:
        """Whether there have been presses or steps since the parent checkpoint."""
        history = self.undo_history
        parent_step_count = history.checkpoints[history.parent_id - 1][1].step_count if history.parent_id else 0
        return history.has_new_presses or self.steps != parent_step_count

    def mark(self, name: str = "") -> Checkpoint:
        """Add and return a checkpoint, which `at` can find by its id or by `name`."""
        return self.add_checkpoint(checkpoints.MARKED, name)

    def add_checkpoint(self, reason: str, name: str = "") -> Checkpoint:
        """Add and return a checkpoint with `reason` and `name`. It becomes the parent of the current state."""
        if len(name := name.strip()) > checkpoints.MAX_NAME_LENGTH:
            raise TrainerError(f"a point's name may have at most {checkpoints.MAX_NAME_LENGTH} characters")
        history = checkpoints.append_checkpoint(self.undo_history, *self.capture_checkpoint(reason, name))
        self.undo_history = history._replace(parent_id=len(history.checkpoints), has_new_presses=False)
        return self.points[-1]

    def capture_checkpoint(self, reason: str, name: str = "") -> tuple[Checkpoint, LazySnapshot]:
        """Return a checkpoint with `reason` and `name` but no id, and its snapshot, for `append_checkpoint`."""
        counters = self.counters()
        checkpoint = Checkpoint(
            id=0,
            parent=self.undo_history.parent_id,
            reason=reason,
            name=name,
            time=time.time(),
            episodes=counters.episodes,
            labels=sum(counters.labels.values()),
        )
        return checkpoint, LazySnapshot(self.steps, self.snapshot()._replace(undo_history=SessionHistory()))

    def at(self, point: int | str) -> Session:
        """Return a new session restored from the checkpoint whose id or name is `point`.

        It has all of this session's checkpoints, and one for this session's current state if that has changed.
        """
        checkpoint_id, history = checkpoints.find_checkpoint(self.points, point).id, self.undo_history
        restored = type(self).from_snapshot(history.checkpoints[checkpoint_id - 1][1].get_snapshot())
        mission = restored.metadata.get("mission")
        # An exam changes only the metadata, which `has_changed_since_checkpoint` does not compare.
        if self.has_changed_since_checkpoint or (self.metadata.get("mission") and not mission):
            history = checkpoints.append_checkpoint(history, *self.capture_checkpoint(checkpoints.BEFORE_GOING_BACK))
        # If each teacher's labels are stored separately, the replay origin of one branch is valid for any other.
        can_share_origin = (
            self._has_per_teacher_feedback
            and restored.agent.component_classes == self.agent.component_classes
            and restored.teacher_names == self.teacher_names
        )
        replay_origin = history.replay_origin if can_share_origin else None
        restored.undo_history = SessionHistory(history.checkpoints, checkpoint_id, replay_origin=replay_origin)
        if mission:
            exam_metadata = checkpoints.find_exam_metadata(self.undo_history, self.metadata, mission)
            restored.metadata = restored.metadata | exam_metadata
        return restored

    def _checkpoint_new_presses(self, reason: str) -> None:
        """Add a checkpoint with `reason` if there have been presses since the parent checkpoint."""
        if self.undo_history.has_new_presses:
            self.add_checkpoint(reason)

    # Snapshots

    def snapshot(self) -> Snapshot:
        """Return the session's complete state. Later changes do not affect it, so another thread may read it."""
        return Snapshot(
            game=self.game,
            agent=self.agent,
            teaching=self.teaching,
            seed=self.seed,
            teacher_names=self.teacher_names,
            states=self._copier.copy_array("states", self.runner.get_states()),
            arrays={name: self._copier.copy_array(name, array) for name, array in self.runner.get_arrays().items()},
            rng_state=dict(self.runner.rng.bit_generator.state),
            curve_points=self.curve.points,
            curve_totals=self.curve.totals,
            labels=self.label_log.entries,
            answers=self.label_log.answers,
            transitions=self.transition_log.entries,
            pace=self.pace,
            metadata=self.metadata,
            undo_history=self.undo_history,
        )

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> Self:
        """Return a new session with the state and the settings of `snapshot`."""
        session = cls(
            snapshot.game,
            snapshot.agent,
            snapshot.teaching,
            snapshot.seed,
            snapshot.teacher_names,
            is_existing_agent=True,
        )
        session.restore_snapshot(snapshot)
        session.pace, session.metadata = snapshot.pace, snapshot.metadata
        return session

    def restore_snapshot(self, snapshot: Snapshot) -> None:
        """Restore `snapshot`, which has the same game and agent. The settings, pace and metadata are unchanged."""
        self.runner.restore_arrays(snapshot.states, snapshot.arrays)
        self.runner.rng.bit_generator.state = snapshot.rng_state
        self.curve = LearningCurve(snapshot.curve_points, snapshot.curve_totals)
        self.label_log = LabelLog(snapshot.labels, snapshot.answers)
        self.transition_log = TransitionLog(snapshot.transitions)
        self.undo_history = snapshot.undo_history

    def rewind_to_snapshot(self, snapshot: Snapshot) -> None:
        """Restore an earlier `snapshot` of this session, truncating the current curve and transition log to match.

        So the result of `Snapshot.without_logs` suffices. The checkpoints and the undo stack are unchanged.
        """
        history = self.undo_history
        if history.replay_origin and history.replay_origin.step_count > snapshot.step_count:
            history = history._replace(replay_origin=None)
        episode_count = snapshot.curve_totals[0]
        curve_points = self.curve.points[: int(self.curve.find_point_index(episode_count)) + 1]
        transitions = self.transition_log.get_step_range(0, snapshot.step_count)
        self.metadata = provenance.copy_conditions(snapshot.metadata, self.metadata)
        self.restore_snapshot(
            snapshot._replace(curve_points=curve_points, transitions=transitions, undo_history=history)
        )

    def ensure_replay_origin(self) -> None:
        """Make the current state the replay origin, unless there is one or it would exceed `MAX_UNDO_BYTES`."""
        if self.undo_history.replay_origin is not None:
            return
        if sum(array.nbytes for array in self.runner.get_arrays().values()) < MAX_UNDO_BYTES:
            replay_origin = LazySnapshot(self.steps, self.snapshot().without_logs())
            self.undo_history = self.undo_history._replace(replay_origin=replay_origin)


def read_transition(runner: Runner, step_number: int, episode: int) -> Transition:
    """Return the pending transition of `runner`, with the given `step_number` and `episode`."""
    step = runner.loop_state.get_step()
    state = runner.get_state(step.row)
    action_history = runner.live_adapter.action_history if runner.live_adapter else None
    if action_history or step.episode_status == PLAYING:
        next_state = runner.get_state(step.next_row)
    else:  # A terminal state has no row, so the next state is recomputed.
        next_state = runner.game.sample_next_state(state, step.action, step.uniform_sample)
    return Transition(
        step_number, episode, state, step.action, next_state, step.reward, step.episode_status, action_history
    )
