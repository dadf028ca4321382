"""`Person`: the interface through which a person labels a session's actions, demonstrates, relabels and undoes."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from numbers import Integral

import numpy as np

from core.agents.base import Policies
from core.jit import count_actions, has
from core.jit.situation import NEGATIVE_LABEL, PERSON_ID, POSITIVE_LABEL
from core.session import checkpoints, feedback_replay
from core.session.credit_assignment import assign_credit
from core.session.label_log import LABEL_KINDS, SHARE, AnswerEntry, ScreenContext, add_screen_context
from core.session.records import Entry
from core.session.session import MAX_UNDO_BYTES, Session
from core.session.snapshot import LazySnapshot, Press, Snapshot
from core.session.transition_log import get_execution_tick
from core.session.types import (
    MAX_UNCONFIRMED_UNDO_STEPS,
    ActionStatistics,
    Answer,
    Checkpoint,
    LabelEffect,
    PolicyChange,
    Transition,
)
from core.utils.errors import TrainerError, make_unknown_name_error, require_in_range
from core.utils.saved_keys import encode_record

_MAX_UNDO_PRESSES = 200
_MAX_UNDONE_LABELS = 3
"""Consecutive undos that remove more labels than this add a checkpoint."""
_MIN_FULL_CREDIT = 0.999
_RECENT_PRESS_COUNT = 8
_REPEAT_PRESS_WEIGHT = 0.15
"""The prior weight of a transition that one of the recent delayed presses has credited, relative to any other."""


class Person:
    """Gives a person's labels to `session`. Each call that labels is one press, which `undo` reverts exactly."""

    def __init__(self, session: Session) -> None:
        self.session = session
        session.has_person = True
        session.runner.enable_rule_inference()
        self.last_change: PolicyChange | None = None
        """The effect of the latest press on the policy, or None after an undo. It is not saved."""
        self.screen_context = ScreenContext()
        """What the screen currently shows, which is logged with each label."""
        # These describe the current sequence of consecutive undos.
        self._checkpoint_before_undos: tuple[Checkpoint, LazySnapshot] | None = None
        self._step_count_after_undo = -1
        self._undone_label_count = 0

    def judge(self, right: bool, delay: float = math.nan) -> LabelEffect:
        """Label `session.move`, which is pending or intended, and return the label's effect.

        Args:
            right: True for a right label, False for a wrong one.
            delay: The person's reaction time in seconds, which is only logged.
        """
        if (transition := self.session.move) is None:
            raise TrainerError("there is no move to judge yet; call step() or propose() first")
        return self._apply_press(right, [(transition, 1.0)], "veto" if transition.after is None else "step", delay)

    def judge_delayed(
        self, is_right: bool, displayed: Sequence[tuple[Transition, float]], press_time: float
    ) -> LabelEffect:
        """Divide one press among recent transitions, and return its effect on the one with the most credit.

        Args:
            is_right: True for a right label, False for a wrong one.
            displayed: The transitions in order, each with the time in seconds at which it appeared on screen.
            press_time: The time of the press, on the same clock.
        """
        recent_shares = [
            share
            for press in self.session.undo_history.presses[-_RECENT_PRESS_COUNT:]
            if isinstance(press.result, LabelEffect)
            for share in press.result.shares
        ]

        def get_prior_weight(transition: Transition) -> float:
            earlier_credit = sum(credit for credited, credit in recent_shares if credited == transition)
            return max(1.0 - earlier_credit, _REPEAT_PRESS_WEIGHT)

        shares = assign_credit(list(displayed), press_time, get_prior_weight)
        display_time = dict(displayed)[_get_lead_transition(shares)]
        return self._apply_press(is_right, shares, "late", press_time - display_time)

    def repeat_delayed_press(self, undone: LabelEffect, is_right: bool) -> LabelEffect:
        """Give the label `is_right` to the same transitions, with the same credits, as the `undone` delayed press."""
        return self._apply_press(is_right, list(undone.shares), "late", math.nan)

    def relabel(self, move: Transition, right: bool) -> LabelEffect:
        """Update the agent as if `right` had been this person's only label on the earlier transition `move`.

        If `move` already has a whole label of that sign, the agent is unchanged. Returns the effect in either case.

        Raises:
            TrainerError: If `move` has been undone.
        """
        session, runner, sign = self.session, self.session.runner, _get_sign(right)
        is_intended = move.after is None
        if move.step > session.steps + is_intended:
            raise TrainerError(
                f"that move has been taken back, so it cannot be labelled: move.step={move.step},"
                f" session.steps={session.steps}"
            )
        snapshot = self._capture_undo_snapshot()
        situation = runner.register_situation(move.state)
        policies = runner.compute_policies(situation)
        label_credits = runner.loop_state.get_label_credits(situation.row)
        # Replacing several labels of this sign with one would weaken them.
        if sign * self.get_net_labels([move])[0] < _MIN_FULL_CREDIT:
            tick = min(get_execution_tick(move.step) - is_intended, runner.loop_state.tick)
            order = tick, session.label_log.next_press_number
            withdrawn = session.label_log.pop_labels(move.step, situation.row, move.action, PERSON_ID)
            for entry in withdrawn:
                self._count_label(entry, -float(entry["credit"]))
            if len(withdrawn) and withdrawn[0]["tick"] <= tick:
                order = withdrawn[0][["tick", "press"]].item()
            entry = self._log_label(move, situation.row, policies, sign, 1.0, "review", math.nan, order)
            feedback_replay.replace_label(session, withdrawn, entry)
        return self._push_press(snapshot, self._measure_effect(move, sign, policies, label_credits))

    def show(self, action: int, delay: float = math.nan) -> LabelEffect:
        """Demonstrate `action`: label it right, take it, and return the label's effect. `delay` is as in `judge`.

        Raises:
            TrainerError: If `action` is not the index of a legal action. The session is then unchanged.
        """
        session = self.session
        if not isinstance(action, Integral):
            raise TrainerError(f"action must be an integer index into game.actions, not {action!r}")
        require_in_range("action", action, 0, len(session.game.actions) - 1)
        snapshot = self._capture_undo_snapshot()
        proposal = session.propose()
        if not has(session.game.dynamics.get_legal_actions(proposal.state), action):
            session.rewind_to_snapshot(snapshot)
            raise TrainerError(f"{session.game.actions[action]} is not possible here")
        session.runner.loop_state.set_intended_action(action)
        demonstration = Transition(proposal.step, proposal.episode, proposal.state, action, None)
        effect = self._apply_press(True, [(demonstration, 1.0)], "shown", delay, snapshot)
        session.step()
        return effect

    def answer(self, guess: str, right: bool) -> Answer:
        """Confirm, if `right`, or else reject the hypothesis whose text is `guess`. This is one press.

        Raises:
            TrainerError: If `guess` is not the text of one of `session.guesses()`.
        """
        session, log, sign = self.session, self.session.label_log, _get_sign(right)
        if guess not in (texts := [hypothesis.text for hypothesis in session.guesses()]):
            raise make_unknown_name_error("guess", guess, texts)
        snapshot = self._capture_undo_snapshot()
        log.answers += (AnswerEntry(session.runner.loop_state.tick, log.next_press_number, guess, sign),)
        transition = session.move
        statistics_before = session.options(transition.state) if transition else ()
        session.runner.apply_answer(guess, sign)
        self.last_change = None
        if transition:
            statistics_after = session.options(transition.state)
            self.last_change = PolicyChange(transition, right, statistics_before, statistics_after, is_answer=True)
        return self._push_press(snapshot, Answer(guess, right))

    def get_net_labels(self, transitions: Sequence[Transition]) -> list[float]:
        """Return this person's right credit minus wrong credit on each of `transitions`, which are in step order."""
        entries = self.session.label_log.entries
        is_in_range = (entries["step"] >= transitions[0].step) & (entries["step"] <= transitions[-1].step)
        entries = entries[np.flatnonzero(is_in_range & (entries["teacher"] == PERSON_ID))]
        net_credits = defaultdict[tuple[int, bytes, int], float](float)
        for step, row, action, sign, credit in entries[["step", "row", "action", "sign", "credit"]].tolist():
            net_credits[step, self.session.runner.get_state(row).tobytes(), action] += sign * credit
        return [
            net_credits[transition.step, transition.state.tobytes(), transition.action] for transition in transitions
        ]

    @property
    def steps_since_press(self) -> int:
        """The number of steps that an undo would revert along with the last press."""
        presses = self.session.undo_history.presses
        return self.session.steps - presses[-1].snapshot_before.step_count if presses else 0

    def is_worth_asking(self) -> bool:
        """Return whether the agent requests a label on its intended action, which is proposed if there is none.

        It does when it is uncertain about that action, and the label would be informative.
        """
        runner, transition = self.session.runner, self.session.propose()
        situation = runner.peek_situation(transition.state)
        label_count = sum(runner.loop_state.get_label_credits(situation.row)[transition.action])
        probability = runner.compute_policies(situation).combined[transition.action]
        last_label_tick = int(self.session.label_log.entries["tick"].max(initial=-2))
        steps_since_label = transition.step - (last_label_tick // 2 + 1)
        return count_actions(situation.legal) > 1 and runner.feedback.should_request_label(
            situation, transition.action, label_count, probability, steps_since_label
        )

    def undo(self) -> LabelEffect | Answer:
        """Restore the whole session to its state just before the last press, and return that press's result.

        Raises:
            TrainerError: If the undo stack is empty.
        """
        session = self.session
        if not session.undo_history.presses:
            raise TrainerError("there is no press to take back")
        *earlier_presses, press = session.undo_history.presses
        snapshot = press.snapshot_before.get_snapshot()
        self._checkpoint_large_undo(len(session.label_log.entries) - len(snapshot.labels))
        session.rewind_to_snapshot(snapshot)
        session.undo_history = session.undo_history._replace(
            presses=tuple(earlier_presses),
            parent_id=checkpoints.find_ancestor_id(session.undo_history, session.steps),
            has_new_presses=True,
        )
        self._step_count_after_undo = session.steps
        self.last_change = None
        return press.result

    def merge_presses(self, press_count: int) -> None:
        """Merge the latest `press_count` entries of the undo stack, so that one `undo` reverts them all."""
        history = self.session.undo_history
        kept_count = max(len(history.presses) - press_count, 0) + 1
        self.session.undo_history = history._replace(presses=history.presses[:kept_count])

    def _checkpoint_large_undo(self, label_count: int) -> None:
        """Checkpoint the pre-undo state once consecutive undos remove more than 3 labels, or one more than 30 steps.

        `label_count` is the number of label entries that the imminent undo removes.
        """
        session = self.session
        if self._step_count_after_undo != session.steps:  # This undo starts a new sequence of consecutive undos.
            self._checkpoint_before_undos = session.capture_checkpoint("before an undo")
            self._undone_label_count = 0
        self._undone_label_count += label_count
        is_large = self._undone_label_count > _MAX_UNDONE_LABELS or self.steps_since_press > MAX_UNCONFIRMED_UNDO_STEPS
        if self._checkpoint_before_undos and is_large:
            session.undo_history = checkpoints.append_checkpoint(session.undo_history, *self._checkpoint_before_undos)
            self._checkpoint_before_undos = None

    def _apply_press(
        self,
        is_right: bool,
        shares: list[tuple[Transition, float]],
        kind: str,
        delay: float,
        snapshot: Snapshot | None = None,
    ) -> LabelEffect:
        """Log and apply one press, push it on the undo stack, and return its effect.

        Args:
            shares: Each labelled transition, with its credit.
            kind: One of `LABEL_KINDS`, for the transition with the most credit.
            snapshot: The state that an undo restores. The default is the current one.
        """
        session, runner, sign = self.session, self.session.runner, _get_sign(is_right)
        snapshot = snapshot or self._capture_undo_snapshot()
        transitions, lead_transition = [transition for transition, _ in shares], _get_lead_transition(shares)
        lead_index = transitions.index(lead_transition)
        situations = [runner.register_situation(transition.state) for transition in transitions]
        order = runner.loop_state.tick, session.label_log.next_press_number
        policies = [runner.compute_policies(situation) for situation in situations]
        label_credits = runner.loop_state.get_label_credits(situations[lead_index].row)
        for index, (transition, credit) in enumerate(shares):
            entry_kind = kind if transition is lead_transition else LABEL_KINDS[SHARE]
            self._log_label(transition, situations[index].row, policies[index], sign, credit, entry_kind, delay, order)
        feedback_replay.apply_press(session, session.label_log.entries[-len(shares) :], runner.get_situation)
        effect = self._measure_effect(lead_transition, sign, policies[lead_index], label_credits)
        return self._push_press(snapshot, effect._replace(shares=tuple(shares)) if kind == "late" else effect)

    def _measure_effect(
        self, transition: Transition, sign: int, policies: Policies, label_credits: list[tuple[float, float]]
    ) -> LabelEffect:
        """Set `last_change`, and return the label's effect. `policies` and `label_credits` predate the press."""
        statistics_after = self.session.options(transition.state)
        probabilities = np.transpose(policies).tolist()

        def revert_statistics(statistics: ActionStatistics) -> ActionStatistics:
            reward, feedback, combined = probabilities[statistics.action]
            rights, wrongs = label_credits[statistics.action]
            return statistics._replace(
                reward=reward, feedback=feedback, combined=combined, rights=rights, wrongs=wrongs
            )

        statistics_before = tuple(map(revert_statistics, statistics_after))
        self.last_change = PolicyChange(transition, sign > 0, statistics_before, statistics_after)
        return LabelEffect(PERSON_ID, transition, sign, *self.last_change.probabilities)

    def _log_label(
        self,
        transition: Transition,
        row: int,
        policies: Policies,
        sign: int,
        credit: float,
        kind: str,
        delay: float,
        order: tuple[int, int],
    ) -> Entry:
        """Append a label to the log, count it, and return its entry. `order` is its tick and its press number."""
        session, (tick, press_number) = self.session, order
        session.metadata, context_index = add_screen_context(session.metadata, self.screen_context)
        session.label_log.append_entry(
            time=time.time(),
            delay=delay,
            credit=credit,
            step=transition.step,
            episode=transition.episode,
            row=row,
            teacher=PERSON_ID,
            action=transition.action,
            sign=sign,
            kind=LABEL_KINDS.index(kind),
            tick=tick,
            press=press_number,
            sight=context_index,
            **encode_record(policies),
        )
        entry = session.label_log.entries[-1]
        self._count_label(entry, float(entry["credit"]))
        return entry

    def _count_label(self, entry: Entry, credit: float) -> None:
        """Add `entry` to the loop's totals, or subtract it if `credit` is negative. Finished episodes are unchanged."""
        row, action, sign, kind, episode = entry[["row", "action", "sign", "kind", "episode"]].item()
        loop_state = self.session.runner.loop_state
        loop_state.add_label_credit(row, action, sign, credit)
        if kind != SHARE:  # A delayed press counts once.
            is_current_episode = episode > self.session.curve.episode_count
            loop_state.count_person_labels(sign, 1 if credit > 0 else -1, is_current_episode)

    def _capture_undo_snapshot(self) -> Snapshot:
        self.session.ensure_replay_origin()
        return self.session.snapshot().without_logs()

    def _push_press[ResultT: (LabelEffect, Answer)](self, snapshot: Snapshot, result: ResultT) -> ResultT:
        """Push a press on the undo stack, drop the oldest ones beyond its limits, and return `result`."""
        session: Session = self.session
        max_presses = min(max(MAX_UNDO_BYTES // snapshot.copied_bytes, 1), _MAX_UNDO_PRESSES)
        presses = (*session.undo_history.presses, Press(LazySnapshot(snapshot.step_count, snapshot), result))
        session.undo_history = session.undo_history._replace(presses=presses[-max_presses:], has_new_presses=True)
        self._step_count_after_undo = -1
        return result


def _get_sign(is_right: bool) -> int:
    return POSITIVE_LABEL if is_right else NEGATIVE_LABEL


def _get_lead_transition(shares: list[tuple[Transition, float]]) -> Transition:
    """Return the first transition in `shares` that has the largest credit."""
    return max(shares, key=lambda share: share[1])[0]
