"""The limits on an attempt's exams."""

import zlib
from contextlib import suppress

import pytest

from core import TrainerError, load_mission
from core.interactive.controller import SessionController
from core.missions.attempt import Attempt, make_restrictions
from core.missions.exam import make_next_stamp
from core.missions.initial_agent import make_mission_session
from core.missions.schema import parse_mission
from core.session.label_log import AnswerEntry
from tests.core.missions.mission_samples import TRIVIAL_TEXT


def start_attempt(mission, session):
    controller = SessionController(session, restrictions=make_restrictions(mission))
    return Attempt(mission, controller), controller


def start_trivial_attempt():
    mission = parse_mission("up.toml", TRIVIAL_TEXT)
    return start_attempt(mission, make_mission_session(mission, 0))


def test_run_exam_fails_successful_agent_with_no_press():
    attempt, _ = start_trivial_attempt()
    exam_run = attempt.run_exam()
    assert exam_run.exams[0].success_count == 10
    assert exam_run.result.passed is False
    assert exam_run.result.stars == 0


def test_run_exam_gives_stars_for_one_press():
    attempt, controller = start_trivial_attempt()
    controller.demonstrate_action("up")
    assert attempt.run_exam().result.stars == 3


@pytest.mark.slow
def test_run_exam_requires_press_since_last_exam():
    attempt, controller = start_trivial_attempt()
    controller.submit_label(True)
    attempt.run_exam()
    controller.skip_label()
    with pytest.raises(TrainerError, match="teach it something"):
        attempt.run_exam()


def test_run_exam_does_not_count_repeat_with_unchanged_session():
    attempt, _ = start_trivial_attempt()
    assert [attempt.run_exam().number for _ in range(5)] == [1] * 5


@pytest.mark.slow
def test_exam_count_survives_undo_and_checkpoint_restore():
    attempt, controller = start_trivial_attempt()
    checkpoint = controller.session.mark("start")
    for _ in range(3):
        controller.submit_label(True)
        attempt.run_exam()
        controller.undo_press()
    attempt, controller = start_attempt(attempt.mission, controller.session.at(checkpoint.id))
    controller.submit_label(False)
    with pytest.raises(TrainerError, match="no exam is left"):
        attempt.run_exam()


@pytest.mark.parametrize("name", ["live", "questions"])
def test_run_exam_never_passes_on_repeats_with_no_press(name):
    mission = load_mission(name)
    attempt, controller = start_attempt(mission, make_mission_session(mission, 1))
    pass_flags = set()
    for _ in range(100):
        with suppress(TrainerError):
            controller.skip_label()
        with suppress(TrainerError):
            pass_flags.add(attempt.run_exam().result.passed)
    assert pass_flags == {False}


def test_make_next_stamp_digests_answer_values_without_field_names():
    session = make_mission_session(parse_mission("up.toml", TRIVIAL_TEXT), 0)
    session.label_log.answers = (AnswerEntry(3, 1, "go up", -1),)
    assert make_next_stamp(session).teaching_digest == zlib.crc32(b"((3, 1, 'go up', -1),)")
