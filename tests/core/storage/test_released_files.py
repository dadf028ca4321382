"""Files written by release 0.2.0 (format 2), and the values that it reported for them. The fixtures never change."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from core import Person, Saves
from core.agents import registry
from core.classroom.guest import load_guest
from core.classroom.report import build_report
from core.missions.attempt import find_mission
from core.missions.progress import ProgressStore
from tests.core.storage.reported_values import describe_session
from tests.helpers import assert_sessions_equal, play_episodes

RELEASE_DIRECTORY = Path(__file__).with_name("release-0.2.0")
SAVE_NAMES = sorted(path.stem for path in (RELEASE_DIRECTORY / "saves").glob("*.agent"))
RELEASED_LEARNERS = ("feature-q", "bql", "q", "rmax", "artdp")
RELEASED_FEEDBACK_METHODS = (
    *("wish-advise", "feature-advise", "advise", "action-biasing", "control-sharing"),
    *("reward-shaping", "tamer", "coach", "isabl"),
)


def read_expected(name):
    return json.loads((RELEASE_DIRECTORY / "expected" / f"{name}.json").read_text("utf-8"))


def assert_contains(actual, expected, path=""):
    """Floats are compared to a relative 1e-6. `actual` may have keys that a later release added."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, value in enumerate(expected):
            assert_contains(actual[index], value, f"{path}[{index}]")
    else:
        assert actual == (pytest.approx(expected, nan_ok=True) if isinstance(expected, float) else expected), path


@pytest.fixture
def released_saves(tmp_path):
    return Saves(shutil.copytree(RELEASE_DIRECTORY / "saves", tmp_path / "released"))


@pytest.fixture
def class_directory(tmp_path):
    return shutil.copytree(RELEASE_DIRECTORY / "class", tmp_path / "class")


def test_fixtures_cover_every_released_learner_and_feedback_method(released_saves):
    classes = {component for name in SAVE_NAMES for component in released_saves.load(name).agent.component_classes}
    learners = {registry.LEARNERS[name] for name in RELEASED_LEARNERS}
    assert classes >= learners | {registry.FEEDBACK[name] for name in RELEASED_FEEDBACK_METHODS}


@pytest.mark.parametrize("name", SAVE_NAMES)
def test_load_reports_the_released_values(name, released_saves):
    expected = read_expected(name)
    session, undo_states = released_saves.load(name), []
    actual = describe_session(session)
    for _ in expected["undo"]:
        Person(session).undo()
        undo_states.append([session.steps, session.counters().labels["you"]])
    assert_contains(actual | {"undo": undo_states, "notes": released_saves.read_summary(name).notes}, expected)


@pytest.mark.parametrize("name", SAVE_NAMES)
def test_save_after_load_preserves_every_stored_array(name, released_saves):
    path = released_saves.save(released_saves.load(name), "copy")
    with np.load(released_saves.resolve_path(name)) as released, np.load(path) as rewritten:
        arrays = {entry: array for entry, array in released.items() if isinstance(array, np.ndarray)}
        copies = {entry: rewritten[entry] for entry in arrays}
        for entry in ("feedback.trace", "feedback.trace_rows") if "feedback.trace_head" in rewritten else ():
            copies[entry], padding = np.split(copies[entry], [len(arrays[entry])])  # COACH's buffer has grown.
            assert not padding.any()
        assert [entry for entry, array in arrays.items() if copies[entry].tobytes() != array.tobytes()] == []


@pytest.mark.parametrize("name", SAVE_NAMES)
def test_teaching_continues_and_is_saved_in_place(name, released_saves):
    expected = read_expected(name)
    session, handle = released_saves.open(name)
    with handle:
        person = Person(session)
        for is_right in (True, False):
            session.step()
            person.judge(is_right)
        handle.write(play_episodes(session, 1).snapshot())
    reloaded = released_saves.load(name)
    assert_sessions_equal(reloaded, session)
    assert reloaded.counters().labels["you"] == expected["counters"][2]["you"] + 2
    checkpoint_states = describe_session(reloaded)["point_states"]
    assert_contains(checkpoint_states[: len(expected["points"])], expected["point_states"])


@pytest.mark.parametrize(("name", "mission"), [("hello-1", "hello"), ("confirmed-wish", "lily-pad")])
def test_mission_attempt_resumes_under_its_mission(name, mission, released_saves):
    assert find_mission(released_saves.load(name)).name == mission


def test_progress_reports_the_released_stars_and_scores(released_saves):
    progress, expected = ProgressStore(released_saves.directory), read_expected("progress")
    progress.record_score("pacman-small", 1.0)
    assert {name: list(best) for name, best in progress.read_best_results().items()} == expected["missions"]
    assert {game: progress.read_best_score(game) for game in expected["scores"]} == expected["scores"]


def test_class_report_has_the_released_rows(class_directory):
    report = build_report(class_directory)
    assert_contains({"rows": report.rows, "absent": report.absent_participants}, read_expected("class")["report"])


def test_class_guests_keep_their_conditions_consent_and_stars(class_directory):
    for code, expected in read_expected("class")["guests"].items():
        guest = load_guest(class_directory, code)
        actual = {
            "directory": guest.saves.directory.name,
            "condition": guest.condition.name,
            "hides_panels": guest.condition.hides_panels,
            "must_be_asked": guest.is_consent_required,
            "missions": list(guest.missions),
            "stars": {
                name: list(best) for name, best in ProgressStore(guest.saves.directory).read_best_results().items()
            },
        }
        assert actual == expected


def test_class_saves_report_the_released_values(class_directory):
    for path, expected in read_expected("class")["saves"].items():
        assert_contains(describe_session(Saves().load(class_directory / path)), expected)
