"""One attempt at a mission: the restrictions on its live session, its progress towards the goal, and its exams."""

from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from core.domains.game import Scene
from core.interactive.controller import SessionController
from core.interactive.restrictions import Refusal, RefusedError, Restrictions
from core.interactive.twin import Twin
from core.missions.exam import ExamRun, describe_violation, get_last_exam, make_next_stamp, record_exam
from core.missions.initial_agent import meets_mission_conditions, train_until_episode
from core.missions.schema import Mission, parse_mission
from core.session.label_log import DEMONSTRATION
from core.session.session import Session
from core.utils.errors import TrainerError

UNAIDED_SUCCESS, AIDED_SUCCESS, FAILURE = "kept", "helped", "failed"
"""An episode satisfied the goal unaided; satisfied it with a negative label or a demonstration; or failed."""
_RECENT_EPISODE_COUNT = 12
_PLAY_SPEED = 2.0


class AttemptView(NamedTuple):
    """A snapshot of an attempt for display."""

    press_count: int
    episode_count: int
    remaining_exam_count: int
    can_run_exam: bool
    recent_outcomes: tuple[str, ...]
    """`UNAIDED_SUCCESS`, `AIDED_SUCCESS` or `FAILURE` for each of the last few episodes, oldest first."""
    violation: str
    """How the displayed transition violates the goal; empty if it does not."""
    decision_scene: Scene
    """The scene in which the displayed action was chosen."""

    @property
    def unaided_streak(self) -> int:
        """The number of latest consecutive episodes that satisfied the goal with no correction."""
        return len(list(takewhile(lambda outcome: outcome == UNAIDED_SUCCESS, reversed(self.recent_outcomes))))


def find_mission(session: Session) -> Mission | None:
    """Return the mission that `session` is an attempt at; None if it has left its conditions, or if it uses lamps."""
    name, text = (session.metadata.get(key) for key in ("mission", "file"))
    if not (isinstance(name, str) and isinstance(text, str)):
        return None
    try:
        mission = parse_mission(name, text)
    except TrainerError:  # An invalid mission must not prevent the save from opening.
        return None
    return mission if meets_mission_conditions(mission, session) and not mission.lamps else None


def make_restrictions(mission: Mission) -> Restrictions:
    """Return what `mission` forbids: presses and episodes past its limits, turbo, and changes of teacher or agent."""
    return Restrictions(
        max_presses=mission.presses,
        max_episodes=mission.episodes,
        allows_turbo=False,
        allows_settings=False,
        shows_optimum=False,
        prompts_beside_oracle=True,
    )


class Attempt:
    """Scores the session that `controller` teaches against `mission`. Presses do not pass through it."""

    def __init__(self, mission: Mission, controller: SessionController) -> None:
        """`controller` must have the mission's restrictions, or stricter ones."""
        self.mission, self._controller, self._session = mission, controller, controller.session
        self._has_violation = lru_cache(maxsize=2 * _RECENT_EPISODE_COUNT)(self._check_episode)
        if mission.pace == "play":
            controller.pacer.speed = _PLAY_SPEED

    @property
    def can_continue(self) -> bool:
        """Whether more teaching could still lead to an exam."""
        controller = self._controller
        return controller.has_presses_left and controller.has_episodes_left and self._remaining_exam_count > 0

    def build_view(self) -> AttemptView:
        """Return the counts so far, and whether the recent episodes and the displayed transition satisfy the goal."""
        session, transition = self._session, self._controller.pacer.transition
        episode_count = session.counters().episodes
        is_executed = transition.after is not None
        return AttemptView(
            press_count=session.press_count,
            episode_count=episode_count,
            remaining_exam_count=self._remaining_exam_count,
            can_run_exam=self._find_exam_refusal() is None,
            recent_outcomes=self._list_recent_outcomes(episode_count),
            violation=describe_violation(self.mission.goal, session.game, transition) if is_executed else "",
            decision_scene=session.game.build_scene(transition.state),
        )

    def advance_twin(self, twin: Twin, max_steps: int = 1_000_000) -> bool:
        """Train `twin` for up to `max_steps` steps. Returns whether it has played as many episodes as the agent."""
        episode_count = self._session.current_curve.episode_count
        if twin.session.current_curve.episode_count > episode_count + 1:  # After an undo.
            twin.reset()
        return train_until_episode(twin.session, episode_count, max_steps)

    def require_exam_allowed(self) -> None:
        """Raise `RefusedError` unless an exam may be run now."""
        if refusal := self._find_exam_refusal():
            raise RefusedError(refusal)

    def run_exam(self, twin: Twin | None = None) -> ExamRun:
        """Run and record an exam, beside `twin` if given. Its seed depends on the session's seed, steps and presses."""
        self.require_exam_allowed()
        session = self._session
        if twin:
            self.advance_twin(twin)
        seed = int(np.random.SeedSequence([session.seed, session.steps, session.press_count]).generate_state(1)[0])
        exam_run = ExamRun(self.mission, session, twin.session if twin else None, seed)
        record_exam(session, exam_run.result)
        self._controller.on_change(True)
        return exam_run

    def resume_at_failure(self, exam_run: ExamRun) -> bool:
        """Move the agent to the state where `exam_run` failed, if that is on this board. Returns whether it moved."""
        controller, transition = self._controller, exam_run.failed_transition
        if transition is None or exam_run.game is not self._session.game or not controller.has_episodes_left:
            return False
        self._session.move_to_state(transition.state, transition.action)
        controller.set_pace("ask" if controller.pacer.pace == "ask" else "veto")
        return True

    @property
    def _remaining_exam_count(self) -> int:
        return max(self.mission.exams - get_last_exam(self._session).number, 0)

    def _find_exam_refusal(self) -> Refusal | None:
        """Return why no exam may be run now, or None. Unlimited exams would let any agent pass."""
        last_stamp, stamp = get_last_exam(self._session), make_next_stamp(self._session)
        if stamp.number > self.mission.exams:
            return Refusal.NO_EXAM_LEFT
        is_repeat = stamp.number > last_stamp.number > 0 and stamp.teaching_digest == last_stamp.teaching_digest
        return Refusal.NO_PRESS_SINCE_EXAM if is_repeat and self.can_continue else None

    def _list_recent_outcomes(self, episode_count: int) -> tuple[str, ...]:
        transitions, labels = self._session.transition_log.entries, self._session.label_log.entries
        is_correction = (labels["tick"] >= 0) & ((labels["sign"] < 0) | (labels["kind"] == DEMONSTRATION))
        corrected_episodes = labels["episode"][is_correction]
        outcomes = []
        for episode in range(max(episode_count - _RECENT_EPISODE_COUNT, 0) + 1, episode_count + 1):
            start, stop = np.searchsorted(transitions["episode"], [episode, episode + 1]).tolist()
            if start == stop or self._has_violation(start, stop, transitions["action"][start:stop].tobytes()):
                outcomes.append(FAILURE)
            else:
                outcomes.append(AIDED_SUCCESS if episode in corrected_episodes else UNAIDED_SUCCESS)
        return tuple(outcomes)

    def _check_episode(self, start: int, stop: int, actions: bytes) -> bool:
        """Return whether a logged transition in [`start`, `stop`) fails the goal. `actions` is only a cache key."""
        session = self._session
        return any(
            describe_violation(self.mission.goal, session.game, transition)
            for transition in session.history[start:stop]
        )
