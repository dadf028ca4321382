"""Which results are stored as a person's best, and how they are reported."""

import json

import pytest

from core import load_mission
from core.classroom.report import build_report
from core.missions.exam import ExamResult
from core.missions.initial_agent import make_mission_session
from core.missions.progress import BestResult, ProgressStore
from core.utils.saved_keys import encode_record
from devtools.commands import run_command


def test_record_result_stores_only_improvements(saves):
    progress, mission = ProgressStore(saves.directory), load_mission("hello")
    results = [
        ExamResult(False, 0.1, 2, 0),
        ExamResult(True, 1.0, 9, 2),
        ExamResult(True, 1.0, 12, 2),
        ExamResult(True, 0.8, 8, 2),
    ]
    assert [progress.record_result(mission, result) for result in results] == [False, True, False, True]
    assert ProgressStore(saves.directory).read_best_results() == {"hello": BestResult(2, 8)}


def test_record_score_stores_only_improvements(saves):
    progress = ProgressStore(saves.directory)
    assert progress.record_score("frogger", -3)
    assert not progress.record_score("frogger", -4)


def test_stored_stars_with_no_press_are_ignored_and_replaceable(tmp_path):
    (tmp_path / "progress.json").write_text('{"missions": {"hello": {"stars": 3, "presses": 0}}}')
    progress = ProgressStore(tmp_path)
    assert progress.read_best_results() == {}
    assert progress.record_result(load_mission("hello"), ExamResult(True, 1.0, 30, 1))


def test_build_report_ignores_stored_stars_with_no_press(saves):
    session = make_mission_session(load_mission("hello"), 0)
    session.metadata = session.metadata | {"exams": 1, "best": encode_record(ExamResult(True, 1.0, 0, 3))}
    saves.save(session, "hello-1")
    [row] = build_report(saves.directory).rows
    assert row["passed"] is False
    assert row["stars"] == 0


@pytest.mark.slow
def test_list_command_shows_best_result(saves):
    ProgressStore(saves.directory).record_result(load_mission("hello"), ExamResult(True, 1.0, 5, 3))
    first_row = json.loads(run_command("missions", "list", "--json").stdout)["rows"][0]
    expected = {"name": "hello", "game": "frogger", "stars": 3, "best": 5}
    assert {key: first_row[key] for key in expected} == expected
