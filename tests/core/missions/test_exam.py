"""An exam measures behaviour alone, and stars come only from a person's presses under the mission's conditions."""

import json

import pytest

from core import Person, Session, check_mission, load_mission
from core.missions.attempt import find_mission
from core.missions.exam import Exam, ExamResult
from core.missions.initial_agent import make_mission_session
from core.missions.schema import parse_mission
from devtools.commands import run_command
from tests.core.missions.mission_samples import (
    LEFT_GOAL_TEXT,
    TRIVIAL_TEXT,
    UP,
    demonstrate_left_goal,
    parse_left_goal_mission,
)
from tests.helpers import assert_sessions_equal, play_episodes

HECKLER_TEXT = "\n[heckler]\nconsistency = 0.6\n"


def make_taught_session(mission):
    session = make_mission_session(mission, 0)
    Person(session).show(UP)
    return session


@pytest.fixture
def unrewarded_mission():
    return parse_left_goal_mission("episodes = 5", "episodes = 6\nreward = false")


def test_check_mission_passes_taught_agent_without_changing_it(unrewarded_mission):
    session = demonstrate_left_goal(unrewarded_mission, 12)
    expected_session = Session.from_snapshot(session.snapshot())
    assert check_mission(unrewarded_mission, session, seed=3) == ExamResult(True, 1.0, 12, 1)
    assert_sessions_equal(session, expected_session)


def test_check_mission_fails_untaught_twin(unrewarded_mission):
    assert not check_mission(unrewarded_mission, seed=3).passed


def test_check_mission_gives_no_stars_after_oracle_labels(unrewarded_mission):
    session = demonstrate_left_goal(unrewarded_mission, 12)
    session.teach_with(teacher="oracle", likelihood=0.1)
    assert check_mission(unrewarded_mission, play_episodes(session, 30), seed=3).stars == 0


def test_goal_affects_exam_but_not_agent():
    missions = parse_left_goal_mission(), parse_left_goal_mission("columns = 1", "columns = 3")
    sessions = [demonstrate_left_goal(mission, 12) for mission in missions]
    assert_sessions_equal(*sessions)
    assert [Exam(mission, sessions[0], 0).success_count for mission in missions] == [10, 0]


@pytest.mark.parametrize(
    ("extra_text", "changes"),
    [
        ("", {"teacher": "oracle"}),
        ("", {"teacher": "oracle", "likelihood": 0.0}),
        ("", {"reward": True}),
        (HECKLER_TEXT, {"consistency": 1.0}),
        (HECKLER_TEXT, {"teacher": "none"}),
    ],
)
def test_check_mission_gives_no_stars_after_temporary_teaching_change(extra_text, changes, saves):
    mission = parse_mission("up.toml", TRIVIAL_TEXT + extra_text)
    session = make_taught_session(mission)
    assert check_mission(mission, session).stars == 3
    session.teach_with(**changes)
    play_episodes(session, 2).teach_with(**vars(mission.teaching))
    saves.save(session, "changed")
    assert check_mission(mission, saves.load("changed")).stars == 0
    assert find_mission(saves.load("changed")) is None


def test_check_mission_gives_no_stars_after_agent_setting_change():
    mission = parse_mission("up.toml", TRIVIAL_TEXT)
    session = make_taught_session(mission)
    session.set("firmness", 50)
    assert check_mission(mission, session).stars == 0


def test_check_mission_gives_no_stars_to_agent_from_another_board():
    mission = parse_mission("up.toml", TRIVIAL_TEXT)
    session = Session("frogger", teaching=mission.teaching).moved_to(mission.game)
    Person(session).show(UP)
    result = check_mission(mission, session)
    assert result.passed is True
    assert result.stars == 0


def test_check_mission_gives_stars_after_oracle_labels_are_undone():
    mission = parse_mission("up.toml", TRIVIAL_TEXT)
    session = make_taught_session(mission)
    person = Person(session)
    person.show(UP)
    session.teach_with(teacher="oracle")
    play_episodes(session, 2).teach_with(teacher="you")
    person.undo()
    assert check_mission(mission, session).stars == 3


@pytest.mark.slow
def test_check_command_passes_save_only_on_its_own_board(saves, tmp_path):
    path = tmp_path / "m.toml"
    path.write_text(LEFT_GOAL_TEXT)
    saves.save(demonstrate_left_goal(load_mission(path), 12), "ana")
    assert json.loads(run_command("missions", "check", path, "ana", "--json").stdout)["passed"] is True
    assert "not on this mission's board" in run_command("missions", "check", "diet", "ana").stderr


@pytest.mark.slow
def test_check_command_reports_twin_failure_with_zero_exit_status(saves):
    process = run_command("missions", "check", "long-way", "--json")
    assert process.returncode == 0
    assert json.loads(process.stdout)["passed"] is False
