"""Merging saves with shared ancestry, and restoring a checkpoint across a merge."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import Saves, Session, TrainerError, evaluate, label_table, load_mission, merge
from core.missions.initial_agent import make_mission_session
from core.session.label_log import ScreenContext
from core.storage.export import measure_teachers
from core.storage.merging import replace_session
from devtools.commands import run_command
from tests.core.storage.sessions import (
    DEFAULT_AGENT,
    FIXTURE_DIRECTORY,
    add_labels,
    copy_session,
    make_session,
    make_simulated_session,
)
from tests.helpers import play_episodes


def count_merged_labels(sessions):
    return {name: count for name, count in merge(sessions, DEFAULT_AGENT).counters().labels.items() if count}


def test_merge_command_counts_a_trained_copy_in_a_plain_directory_once(saves):
    saves.save(make_session(12), "ana")
    saves.save(play_episodes(saves.load("ana"), 2), "ana-later")
    result = run_command("saves", "merge", saves.directory, "--agent", DEFAULT_AGENT, "--save", "pooled", "--json")
    assert [(row["teacher"], row["labels"]) for row in json.loads(result.stdout)["teachers"]] == [("ana", 12)]


def test_merge_counts_equal_labels_of_two_people_twice():
    assert count_merged_labels({"ana": make_session(12), "ben": make_session(12)}) == {"ana": 12, "ben": 12}


def test_merge_makes_one_teacher_of_a_save_and_its_descendant():
    ana = make_session(12)
    assert count_merged_labels({"ana": ana, "later": add_labels(copy_session(ana), 5)}) == {"later": 17}


def test_merge_counts_the_common_prefix_of_two_forks_once():
    ancestor = make_session(12)
    forks = {"ana": add_labels(copy_session(ancestor), 3), "ben": add_labels(copy_session(ancestor), 5)}
    assert count_merged_labels(forks) == {"ana": 3, "ben": 17}


def test_merge_preserves_the_measured_likelihood_of_overlapping_sessions():
    ancestor = make_session(12)
    merged = merge({"ana": [add_labels(copy_session(ancestor), count) for count in (3, 5)]}, DEFAULT_AGENT)
    statistics = measure_teachers(merged)["ana"]
    assert statistics.labels == 20
    assert statistics.likelihood == 1.0


def test_merge_counts_the_labels_of_an_earlier_merge_once():
    ana, ben = make_session(4), make_session(6)
    assert count_merged_labels({"old": merge({"ana": ana, "ben": ben}, DEFAULT_AGENT), "ana": ana}) == {
        "old/ben": 6,
        "ana": 4,
    }


def test_merge_separates_the_teachers_of_two_earlier_merges_under_one_name():
    earlier = [merge({"ana": make_session(4)}, DEFAULT_AGENT), merge({"ben": make_session(6)}, DEFAULT_AGENT)]
    assert count_merged_labels({"chi": earlier}) == {"chi/ana": 4, "chi/ben": 6}


@pytest.mark.parametrize(
    ("directory", "name", "expected"), [("version-1", "bql+advise", 3), ("release-0.2.0/saves", "bql+advise", 7)]
)
def test_merge_counts_a_released_save_and_its_migrated_copy_once(directory, name, expected, saves):
    saves.save(released := Saves(FIXTURE_DIRECTORY / directory).load(name), "copy")
    assert count_merged_labels({"old": released, "copy": saves.load("copy")}) == {"old": expected}


def test_merge_counts_a_confirmed_rule_once_across_copies_and_transfers():
    ana = Saves(FIXTURE_DIRECTORY / "release-0.2.0/saves").load("confirmed-wish")
    merged = merge({"ana": ana, "copy": copy_session(ana), "moved": add_labels(ana.moved_to(ana.game), 1)})
    assert merged.runner.feedback.get_answers() == [("take the leftmost goal", 1, 1.0)]


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from(["new", "fork", "merge"]), st.integers(0, 9), st.integers(0, 3)), max_size=6))
def test_merge_has_one_label_per_press_for_any_ancestry(operations):
    sessions, press_count = [make_session(2)], 2
    for operation, index, label_count in operations:
        parent = sessions[index % len(sessions)]
        if operation == "new":
            parent, press_count = make_session(1), press_count + 1
        elif operation == "merge":
            parent = merge({"first": parent, "second": sessions[-1]}, DEFAULT_AGENT)
        sessions.append(add_labels(copy_session(parent), label_count))
        press_count += label_count
    merged = merge({f"save-{index}": session for index, session in enumerate(sessions)}, DEFAULT_AGENT)
    assert len(merged.label_log.entries) == press_count
    assert sum(merged.counters().labels.values()) == press_count


@pytest.mark.slow
def test_merge_identifies_random_teachers_and_matches_the_best_single_teacher():
    error_rates = 0.1, 0.15, 0.2, 0.5, 0.5
    sessions = {f"p{seed}": make_simulated_session(seed, 120, rate) for seed, rate in enumerate(error_rates)}
    merged = merge(sessions)
    c_hats = [merged.consistency(2 + index) for index in range(5)]
    assert min(c_hats[:3]) > 0.7
    assert max(c_hats[3:]) < 0.7
    best_win_rate = max(evaluate(merge({name: session}), 300).win_rate for name, session in sessions.items())
    assert evaluate(merged, 300).win_rate >= best_win_rate - 0.02


def test_merge_rejects_sessions_on_different_boards():
    with pytest.raises(TrainerError, match="same board"):
        merge({"a": make_simulated_session(0, 1), "b": Session("frogger")})


@pytest.mark.parametrize("sessions", [{}, {"ana": []}])
def test_merge_rejects_empty_sessions(sessions):
    with pytest.raises(TrainerError, match="one or more people"):
        merge(sessions)


def make_attempt(pace, panels):
    session = add_labels(make_mission_session(load_mission("hello"), 1), 3, ScreenContext(pace, None, panels))
    session.pace = pace
    return session


def record_exam(session, exam_count, stars):
    session.metadata = session.metadata | {"exams": exam_count, "best": {"stars": stars}}


def replace_with_merge(session):
    merged = merge({"other": make_attempt("ask", "board"), "own": session}, DEFAULT_AGENT)
    replace_session(session, merged, "before a merge")
    return merged


def test_restore_after_a_merge_returns_the_metadata_pace_and_screen_contexts(saves):
    record_exam(original := make_attempt("veto", "board policies"), 2, 3)
    saves.save(original, "hello-1")
    saves.save(make_attempt("step", "board"), "hello-2")
    run_command("saves", "merge", "hello-2", "hello-1", "--agent", DEFAULT_AGENT, "--save", "hello-1", check=True)
    saves.restore("hello-1", 1)
    restored = saves.load("hello-1")
    assert restored.metadata == original.metadata
    assert restored.pace == "veto"
    assert label_table(restored) == label_table(original)


def test_restore_of_a_released_merge_returns_the_metadata_of_that_checkpoint(tmp_path):
    saves = Saves(shutil.copytree(FIXTURE_DIRECTORY / "release-0.2.0/saves", tmp_path / "released"))
    attempt, handle = saves.open("hello-1")
    with handle:
        handle.write(replace_with_merge(attempt).snapshot())
    metadata = saves.load("hello-1").at("three presses").metadata
    assert metadata["mission"] == "hello"
    assert metadata["exams"] == 2
    assert metadata["best"]["stars"] == 3


def test_restore_of_a_merged_checkpoint_has_none_of_the_attempts_metadata():
    merged = replace_with_merge(make_attempt("veto", "board"))
    record_exam(attempt := merged.at(1), 1, 2)
    assert attempt.at(2).metadata == merged.metadata


@pytest.mark.parametrize("route", ["direct", "through a merge", "through a merged checkpoint"])
def test_restore_never_lowers_the_exam_count_or_best_result(route):
    session = make_attempt("veto", "board")
    session.mark()
    if route == "through a merged checkpoint":
        session = replace_with_merge(session).at(1)
    record_exam(session, 3, 2)
    if route != "direct":
        session = replace_with_merge(session) if route == "through a merge" else session.at(3)
    metadata = session.at(1).metadata
    assert metadata["exams"] == 3
    assert metadata["best"] == {"stars": 2}
