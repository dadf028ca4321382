"""Turns a person's requests and the passage of time into labels and steps, according to the pace."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from core.domains.game import Game
from core.interactive.background import BackgroundScheduler
from core.interactive.background_worker import BackgroundWorker, NullWorker
from core.interactive.pacer import ASK_GRACE_SECONDS, WAITING_PACES, Pacer
from core.interactive.restrictions import UNRESTRICTED, Refusal, RefusedError, Restrictions
from core.interactive.turbo import TURBO_FRAME_SECONDS, Turbo
from core.interactive.views import find_open_hypothesis
from core.session.credit_assignment import MAX_REACTION_SECONDS
from core.session.person import Person
from core.session.session import Session
from core.session.types import Answer, LabelEffect, Transition
from core.utils.errors import TrainerError

_COMPILER_IDLE_SECONDS = 0.02
"""The pause between slices of interpreted turbo, which leaves the processor to the compiler."""
_SHARED_HOST_IDLE_SECONDS = 0.072
"""A guest's pause between slices of turbo. A lowered process priority could not be raised again afterwards."""


def get_action_index(game: Game, action_name: str) -> int:
    """Return the index of `action_name`. Raises `TrainerError`, with a message for the player, if `game` lacks it."""
    if action_name not in game.actions:
        raise TrainerError(f"this game has no move {action_name}")
    return game.actions.index(action_name)


class SessionController:
    """Decides which transition a press is for, and whether the agent then steps.

    A refused request raises `RefusedError`. `on_change` and `on_press` may be replaced by the owner.
    """

    def __init__(
        self,
        session: Session,
        pace: str | None = None,
        restrictions: Restrictions = UNRESTRICTED,
        worker: BackgroundWorker | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """Start teaching `session`.

        Args:
            pace: One of `PACES`. Defaults to the pace that the session was last taught at.
            restrictions: The limits of a mission or a study.
            worker: Solves and compiles in the background. By default nothing is, so that timing affects no result.
            clock: Returns the time in seconds.
        """
        pace = restrictions.fixed_pace or pace or (session.pace if session.pace in WAITING_PACES else "step")
        self.pacer = Pacer(pace, clock)
        self.person = Person(session)
        self.turbo = Turbo()
        self.background = BackgroundScheduler(session, worker or NullWorker(), restrictions)
        self.session, self.restrictions, self._clock = session, restrictions, clock
        self.on_change: Callable[[bool], object] = lambda is_press: None
        """Called when the session needs saving, with whether a person's own request changed it."""
        self.on_press: Callable[[], object] = lambda: None
        """Called after each press that `undo_press` can revert."""
        self._effect: LabelEffect | None = None
        self._pace_before_turbo = pace
        self._next_frame_time = 0.0
        session.pace = pace if pace in WAITING_PACES else "step"
        # No step is taken before a simulated teacher is ready, since it would get no label.
        only_proposes = session.teaching.is_simulated or pace in ("veto", "ask")
        self.pacer.record_display(session.move or (session.propose() if only_proposes else session.step()))

    @property
    def existing_label(self) -> int:
        """The sign of the label that the waiting transition already has, as when it was approved beforehand; or 0."""
        pacer = self.pacer
        is_waiting = pacer.transition.after is not None and not pacer.is_running and not pacer.retracted_press
        net_credit = self.person.get_net_labels([pacer.transition])[0] if is_waiting else 0.0
        return (net_credit > 0.999) - (net_credit < -0.999)

    @property
    def has_presses_left(self) -> bool:
        """Whether the restrictions allow another press."""
        return (limit := self.restrictions.max_presses) is None or self.session.press_count < limit

    @property
    def has_episodes_left(self) -> bool:
        """Whether the restrictions allow another step."""
        return (limit := self.restrictions.max_episodes) is None or self.session.current_curve.episode_count < limit

    def submit_label(self, is_right: bool) -> None:
        """Give the label `is_right` to the displayed action; or, while the agent is running, to the recent ones."""
        self._prepare_request(is_press=True, takes_step=True)
        pacer, person = self.pacer, self.person
        input_time = pacer.pop_input_time()
        grace_seconds = ASK_GRACE_SECONDS if pacer.pace == "ask" else 0.0
        executed = pacer.list_executed()
        if pacer.retracted_press:
            self._record_press(person.repeat_delayed_press(pacer.retracted_press, is_right))
            self.refresh_display()
        elif executed and (pacer.is_running or pacer.has_advanced_since(input_time - grace_seconds)):
            self._record_press(person.judge_delayed(is_right, executed, input_time))
        elif sign := self.existing_label:
            if is_right != (sign > 0):
                self._record_press(person.relabel(pacer.transition, is_right))
            self._advance_display()
        else:
            self._record_press(person.judge(is_right, max(input_time - pacer.display_time, 0.0)))
            self._advance_after_label(is_right)

    def demonstrate_action(self, action_name: str) -> bool:
        """Execute `action_name` for the agent, and label it right.

        Returns False after an episode's end, when it only starts the next, whose state the person has not seen.
        """
        session, pacer = self.session, self.pacer
        action = get_action_index(session.game, action_name)
        self._prepare_request(is_press=True, takes_step=True)
        input_time = pacer.pop_input_time()
        with self._restore_fixed_pace():
            if pacer.transition.ending:
                self._pause_at_next_state()
                return False
            if pacer.retracted_press:
                raise RefusedError(Refusal.LABEL_IS_RETRACTED)
            if pacer.has_advanced_since(input_time):
                self._pause_at_next_state()
                raise RefusedError(Refusal.STATE_WAS_NOT_SEEN)
            if pacer.pace == "play":
                pacer.pace = session.pace
            delay = max(input_time - pacer.display_time, 0.0)
            self._record_press(self.person.show(action, delay))
            transition = session.history[-1]
            pacer.record_display(transition if transition.ending or pacer.pace == "step" else session.propose())
        return True

    def skip_label(self) -> None:
        """Continue with no label."""
        self._prepare_request(is_press=False, takes_step=True)
        with self.background.time_step():
            if self.pacer.retracted_press:
                self.refresh_display()
            else:
                self._advance_display()

    def answer_hypothesis(self, is_right: bool) -> Answer:
        """Confirm the most probable open hypothesis if `is_right`, or else reject it. Returns the logged answer."""
        self._prepare_request(is_press=True, takes_step=False)
        if not (hypotheses := self.session.guesses()):
            raise RefusedError(Refusal.NO_HYPOTHESIS)
        answer = self.person.answer((find_open_hypothesis(hypotheses) or hypotheses[0]).text, is_right)
        self.on_press()
        return answer

    def undo_press(self) -> LabelEffect | Answer:
        """Revert the last press, and return its effect. Undoing a delayed press suspends play until it is replaced."""
        with self._restore_fixed_pace():
            undone = self.person.undo()
            delayed = undone if isinstance(undone, LabelEffect) and undone.shares else None
            self._switch_pace(self.pacer.pace if delayed else self.session.pace)
            self.pacer.retracted_press = delayed
            self.pacer.record_display(delayed.move if delayed else self.pacer.transition)
        self.on_change(True)
        return undone

    def set_pace(self, pace: str | None = None) -> None:
        """Switch to `pace`, unless the pace is fixed. By default, return from play or turbo to the waiting pace."""
        self._switch_pace(self.restrictions.fixed_pace or pace or self.session.pace)
        if pace:
            self.on_change(False)

    def toggle_pace(self, pace: str) -> None:
        """Switch to `pace`, which is "play" or "turbo"; or, if it is the current pace, back to the previous one."""
        if pace == "turbo" and not self.restrictions.allows_turbo:
            raise RefusedError(Refusal.TURBO_IS_FORBIDDEN)
        if not self.has_episodes_left:
            raise RefusedError(Refusal.NO_EPISODE_LEFT)
        if pace == "turbo" and self.pacer.pace != "turbo":
            self.checkpoint_teaching("before turbo")
            self._pace_before_turbo = self.pacer.pace
        self.turbo = Turbo()
        previous_pace = self._pace_before_turbo if pace == "turbo" else self.session.pace
        self._switch_pace(previous_pace if self.pacer.pace == pace else pace)

    def checkpoint_teaching(self, reason: str) -> None:
        """Add a checkpoint with `reason` if a person has taught since the last one, or if there is none yet."""
        if self.session.undo_history.has_new_presses or not self.session.points:
            self.session.add_checkpoint(reason)
            self.on_change(True)

    def refresh_display(self) -> None:
        """Display the session's current transition for its full time, as after the person has looked elsewhere."""
        self.pacer.restart_dwell()
        transition = self.session.move or self.session.propose()
        if not _is_same_transition(transition, self.pacer.transition):
            self.pacer.record_display(transition)

    def pop_effect(self) -> LabelEffect | None:
        """Return and clear the effect of the latest label."""
        effect, self._effect = self._effect, None
        return effect

    def run_tick(self, is_display_stalled: bool = False) -> tuple[float | None, bool]:
        """Take the steps that are due.

        Args:
            is_display_stalled: Whether frames are not reaching the person, who then must not miss a step.

        Returns:
            The seconds until the next tick, or None if none is needed; and whether the view has changed.
        """
        session, pacer, background = self.session, self.pacer, self.background
        if not self.has_episodes_left:
            return None, False
        try:
            if (session.curve.episode_count and not background.worker.is_shared_host) or session.teaching.is_simulated:
                background.start_solver()
            if not pacer.is_running or background.is_waiting_for_oracle:
                return None, False
            if pacer.pace == "turbo":
                return self._run_turbo_slice()
            if is_display_stalled and session.teaching.teacher == "you":
                self.refresh_display()
                return MAX_REACTION_SECONDS, False
            if is_due := pacer.seconds_to_next_step <= 0:
                self.on_change(False)
                with background.time_step():
                    self._advance_display(is_automatic=True)
        except TrainerError:  # As when the game turns out to have no oracle.
            session.teach_with(teacher="you")
            raise
        return (max(pacer.seconds_to_next_step, 0.0) if pacer.is_running else None), is_due

    def _prepare_request(self, is_press: bool, takes_step: bool) -> None:
        if is_press and not self.has_presses_left:
            raise RefusedError(Refusal.NO_PRESS_LEFT)
        if takes_step and not self.has_episodes_left:
            raise RefusedError(Refusal.NO_EPISODE_LEFT)
        if self.pacer.pace == "turbo":
            raise RefusedError(Refusal.TURBO_IS_RUNNING)
        if self.background.is_waiting_for_oracle:
            raise RefusedError(Refusal.ORACLE_IS_NOT_READY)
        self.background.use_compiled_loop()
        self.on_change(True)

    def _record_press(self, effect: LabelEffect) -> None:
        self._effect = effect
        self.on_press()
        if self.session.teaching.teacher == "none":
            self.session.teach_with(teacher="you")

    def _advance_after_label(self, is_right: bool) -> None:
        pacer, was_intended = self.pacer, self.pacer.transition.after is None
        if was_intended and not is_right:
            pacer.record_display(self.session.propose(again=True))
            if pacer.pace == "ask" and not self._should_ask():
                self._advance_display()
            return
        self._advance_display()
        if was_intended and pacer.pace == "step" and not pacer.transition.ending:
            self._advance_display()  # The transition now displayed has had its label.

    def _advance_display(self, is_automatic: bool = False) -> None:
        """Display the next intended action, if the pace asks for a label on it; otherwise take a step."""
        session, pace = self.session, self.pacer.pace
        if self.pacer.transition.after is not None and (pace == "veto" or (pace == "ask" and self._should_ask())):
            transition = session.propose()
        else:
            transition = session.step()
            self._effect = self._effect or session.oracle_effect
            if pace == "veto" and not transition.ending:
                transition = session.propose()
        self.pacer.record_display(transition, is_automatic)

    def _should_ask(self) -> bool:
        return not self.session.teaching.is_simulated and self.person.is_worth_asking()

    def _run_turbo_slice(self) -> tuple[float, bool]:
        worker = self.background.worker
        is_compiled = worker.use_compiled_loop(self.session)
        self.turbo.run_slice(self.session, is_compiled)
        self.on_change(False)
        if is_frame_due := self._clock() >= self._next_frame_time:
            self._next_frame_time = self._clock() + TURBO_FRAME_SECONDS
            self.refresh_display()
        if worker.is_shared_host:
            return _SHARED_HOST_IDLE_SECONDS, is_frame_due
        return (0.0 if is_compiled else _COMPILER_IDLE_SECONDS), is_frame_due

    def _switch_pace(self, pace: str) -> None:
        self.pacer.pace = pace
        if pace in WAITING_PACES:
            self.session.pace = pace
        self.refresh_display()

    def _pause_at_next_state(self) -> None:
        self.session.propose()
        self._switch_pace(self.session.pace)

    @contextmanager
    def _restore_fixed_pace(self) -> Iterator[None]:
        """Return to the fixed pace after the body, in which a demonstration or an undo may have ended play pace."""
        try:
            yield
        finally:
            if self.restrictions.fixed_pace not in ("", self.pacer.pace):
                self._switch_pace(self.restrictions.fixed_pace)


def _is_same_transition(first: Transition, second: Transition) -> bool:
    return (
        first.step == second.step
        and first.action == second.action
        and (first.after is None) == (second.after is None)
        and np.array_equal(first.state, second.state)
    )
