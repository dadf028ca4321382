"""Exams: evaluating a frozen agent against a mission's goal, grading the result, and recording it in the session."""

import zlib
from pathlib import Path
from typing import Annotated, NamedTuple

from core.domains.game import CUT_OFF, LOST, WON, Game
from core.interactive.view_builders import build_board_view, build_policy_view
from core.interactive.views import BoardView, PolicyView
from core.missions.goal import Goal, SceneTransition
from core.missions.initial_agent import (
    count_presses,
    make_mission_session,
    meets_mission_conditions,
    strip_lamps,
    train_until_episode,
)
from core.missions.schema import Mission, load_mission
from core.session.rollout import Rollout, make_frozen_copy
from core.session.session import Session
from core.session.types import Transition
from core.utils.errors import TrainerError, require_in_range
from core.utils.saved_keys import SavedAs, decode_record, encode_record

_STATUS_VIOLATIONS = {LOST: "lost", CUT_OFF: "ran out of moves"}


class EvaluationEpisode(NamedTuple):
    """One episode of an exam, up to its end or its first violation."""

    rollout: Rollout
    violation: str
    """As from `describe_violation`; empty if the episode satisfied the goal."""


def describe_violation(goal: Goal, game: Game, transition: Transition) -> str:
    """Return how the executed `transition` of `game` fails `goal`, as a phrase that completes "It ..."; or ""."""
    assert transition.after is not None
    is_win = transition.ending == WON
    status_violation = _STATUS_VIOLATIONS.get(transition.ending, "")
    has_applicable_rules = goal.never or goal.first or (goal.finish and is_win)
    if transition.ending == LOST or not has_applicable_rules:
        return status_violation
    scene, next_scene = game.build_scene(transition.state), game.build_scene(transition.after)
    scene_transition = SceneTransition(scene, game.actions[transition.action], next_scene, is_win)
    return goal.describe_violation(scene_transition) or status_violation


class Exam:
    """The evaluation episodes of one agent, with no teacher and no learning. Each is played on first access."""

    def __init__(self, mission: Mission, session: Session, seed: int) -> None:
        """Evaluate a frozen copy of `session` on the exam board of `mission`. `seed` determines every episode."""
        require_in_range("seed", seed, 0, 2**63 - 1)
        self._goal, self._config, self._seed = mission.goal, mission.exam, seed
        self.agent = _make_exam_session(session, mission)
        """The frozen copy."""
        self._episodes: list[EvaluationEpisode] = []

    def get_episode(self, index: int) -> EvaluationEpisode:
        """Return the episode at `index`, after playing it and any earlier ones that have not been played."""
        while len(self._episodes) <= index:
            rollout = Rollout(self.agent.runner, self._seed, len(self._episodes), self._config.max_steps)
            violation = ""
            while not (violation or rollout.episode_status):
                violation = describe_violation(self._goal, rollout.game, rollout.take_step())
            self._episodes.append(EvaluationEpisode(rollout, violation))
        return self._episodes[index]

    @property
    def episodes(self) -> list[EvaluationEpisode]:
        """All of the exam's episodes."""
        return [self.get_episode(index) for index in range(self._config.episode_count)]

    @property
    def success_count(self) -> int:
        """The episodes with no violation."""
        return sum(not episode.violation for episode in self.episodes)

    @property
    def is_passed(self) -> bool:
        """Whether `success_count` reaches the mission's threshold."""
        return self.success_count >= self._config.min_success_count


def _make_exam_session(session: Session, mission: Mission) -> Session:
    """Return a frozen copy of `session`, transferred to the exam's board if that differs by more than lamps."""
    game = mission.exam.game
    if session.game.is_same_board(game) or (mission.lamps and strip_lamps(session.game) == strip_lamps(game)):
        return make_frozen_copy(session)
    try:
        return make_frozen_copy(session, game)
    except TrainerError as error:
        raise TrainerError(
            f"that agent was taught on {session.game.name}, not on this mission's board: {error}"
        ) from None


class ExamResult(NamedTuple):
    """The grade of one exam."""

    passed: Annotated[bool, SavedAs("passed")]
    kept: Annotated[float, SavedAs("kept")]
    """The fraction of the exam's episodes that satisfied the goal."""
    presses: Annotated[int, SavedAs("presses")]
    stars: Annotated[int, SavedAs("stars")]
    """0 unless the agent passed, and was taught by a person's presses under the mission's conditions."""


def grade_exam(mission: Mission, session: Session, exam: Exam) -> ExamResult:
    """Return the result of `exam`, with the stars that the teaching in `session` earns under `mission`."""
    press_count = count_presses(session)
    earns_stars = exam.is_passed and press_count > 0 and meets_mission_conditions(mission, session)
    stars = mission.compute_stars(press_count) if earns_stars else 0
    return ExamResult(exam.is_passed, exam.success_count / mission.exam.episode_count, press_count, stars)


def check_mission(mission: str | Path | Mission, session: Session | None = None, seed: int = 0) -> ExamResult:
    """Run a mission's exam, and return its result. Nothing is learned or recorded.

    Args:
        mission: Anything that `load_mission` accepts.
        session: The agent to evaluate. Defaults to the untaught twin, trained first for the mission's episodes.
        seed: The seed of the exam, and of the twin.
    """
    mission = load_mission(mission)
    if session is None:
        session = make_mission_session(mission, seed)
        while not train_until_episode(session, mission.episodes):
            pass
    return grade_exam(mission, session, Exam(mission, session, seed))


class ExamStamp(NamedTuple):
    """Identifies the state of a session in which an exam was run."""

    number: int = 0
    """Counted from 1 towards the mission's limit; 0 before the first exam."""
    step_count: int = 0
    teaching_digest: int = 0
    """The CRC-32 of the person's labels and answers."""


def get_last_exam(session: Session) -> ExamStamp:
    """Return the stamp of the latest exam of `session`. Undo does not change it."""
    match session.metadata.get("last_exam"):
        case [int(number), int(step_count), int(digest)]:
            return ExamStamp(number, step_count, digest)
    return ExamStamp()


def make_next_stamp(session: Session) -> ExamStamp:
    """Return the stamp that an exam of `session` would have now: the latest one's, if nothing has changed since."""
    last_stamp, label_log = get_last_exam(session), session.label_log
    # The digest is saved, so it must not depend on class or field names, which a NamedTuple's repr includes.
    answers = tuple(map(tuple, label_log.answers))
    digest = zlib.crc32(label_log.entries.tobytes() + repr(answers).encode())
    stamp = ExamStamp(last_stamp.number, session.steps, digest)
    return stamp if stamp == last_stamp and last_stamp.number else stamp._replace(number=last_stamp.number + 1)


def record_exam(session: Session, result: ExamResult) -> None:
    """Count an exam in the metadata of `session`, unless it is a repeat, and store `result` if it is the best."""
    metadata, stamp = session.metadata, make_next_stamp(session)
    if stamp == get_last_exam(session):
        return
    try:
        best = max(decode_record(ExamResult, metadata["best"]), result, key=_rank_result)
    except KeyError, TypeError:
        best = result
    exam_count = metadata["exams"] if isinstance(metadata.get("exams"), int) else 0
    session.metadata = metadata | {"exams": exam_count + 1, "best": encode_record(best), "last_exam": list(stamp)}


def _rank_result(result: ExamResult) -> tuple[bool, int, float, int]:
    """Return a sort key. Release 0.2.0 could record stars for no press, which any result with a press outranks."""
    return result.presses > 0, result.stars, result.kept, -result.presses


class ExamRun:
    """The exam of `mission` for the taught `session`, and for its `twin` if there is one, both with `seed`."""

    def __init__(self, mission: Mission, session: Session, twin: Session | None, seed: int) -> None:
        self.mission, self._session = mission, session
        self.exams = [Exam(mission, agent, seed) for agent in (session, twin) if agent]
        """The taught agent's, and then the twin's."""
        self.number = make_next_stamp(session).number
        """Which of the attempt's exams this is, counted from 1."""
        self.game = self.exams[0].agent.game

    @property
    def result(self) -> ExamResult:
        """The taught agent's result. With no press it does not pass, whatever its success count."""
        result = grade_exam(self.mission, self._session, self.exams[0])
        return result._replace(passed=result.passed and result.presses > 0)

    @property
    def failed_episode(self) -> EvaluationEpisode | None:
        """The taught agent's first failed episode, preferring a violated rule or a loss to reaching the step limit."""
        failures = [episode for episode in self.exams[0].episodes if episode.violation]
        max_steps = self.mission.exam.max_steps
        return min(failures, key=lambda episode: len(episode.rollout.transitions) >= max_steps, default=None)

    @property
    def failed_transition(self) -> Transition | None:
        """The last transition of `failed_episode`."""
        return episode.rollout.transitions[-1] if (episode := self.failed_episode) else None

    def build_transition_views(self, transition: Transition, is_executed: bool) -> tuple[BoardView, PolicyView]:
        """Return the board after `transition` if `is_executed`, or else before it, and the policies that chose it."""
        intended = Transition(transition.step, transition.episode, transition.state, transition.action, None)
        board = build_board_view(self.game, transition if is_executed else intended)
        return board, build_policy_view(self.exams[0].agent, transition)
