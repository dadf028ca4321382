"""A study's label counts are accurate, and its settings file is enough to repeat it."""

import json

import numpy as np
import pytest

from core import Person, Session, Teaching, compare, recording_of
from core.experiments.single_run import make_session_trial, train_session
from core.interactive.arena import Arena
from core.interactive.background_worker import BackgroundWorker
from core.teachers.replay import Recording
from core.training.runner import Runner
from devtools.commands import ROOT, run_command

RIVER = ROOT / "tests/core/released-examples/river.py"


@pytest.fixture(autouse=True)
def disable_compilation(monkeypatch):
    monkeypatch.setattr(Runner, "compile_loop", Runner.switch_to_table)
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")


def create_labelled_session(game, label_count):
    session = Session(game, "q+advise")
    for _ in range(label_count):
        session.step()
        Person(session).judge(False)
    return session


@pytest.mark.slow
def test_replay_settings_repeat_the_study_without_the_save(plug_ins, saves, tmp_path):
    session = create_labelled_session("river", 6)
    saves.save(session, "ana")
    options = "--agent", "q+advise", "--runs", 2, "--episodes", 9, "--seed", 4, "--plugin", RIVER, "--json"
    process = run_command("compare", "river", "--teacher", "replay:ana", "--out", tmp_path / "out", *options)
    settings = json.loads((tmp_path / "out/compare-settings.json").read_text("utf-8"))
    [trial] = settings["trials"]
    [row] = json.loads(process.stdout)["rows"]
    assert trial["teacher"] == "replay:ana"
    assert settings["plugins"] == [str(RIVER.resolve())]
    labels = settings["recordings"][trial["teacher"]]
    assert labels["signs"] == [-1] * 6
    assert labels["states"] == recording_of(session).states.tolist()
    recording = Recording(np.array(labels["states"], np.int32), np.array(labels["actions"]), np.array(labels["signs"]))
    arguments = {name: trial[name] for name in ("episodes", "runs", "seed")}
    [repeated_row] = compare(
        trial["game"], [trial["agent"]], teaching=Teaching("none"), recording=recording, **arguments
    ).rows
    assert (repeated_row["mean_return"], repeated_row["labels"]) == (row["mean_return"], row["labels"])
    assert row["labels"] > 0


def test_compare_counts_no_labels_without_a_feedback_method():
    study = compare("frogger", ["q", "q+advise"], episodes=3, runs=1)
    without_feedback, with_feedback = study.results.values()
    assert [row["labels"] for row in study.rows] == [0, with_feedback.steps]
    assert without_feedback.steps > 0


def test_arena_counts_no_labels_without_a_feedback_method():
    arena = Arena("frogger", ["q", "q+advise"], Teaching("oracle"), 0, BackgroundWorker(lambda: None))
    arena._step_displayed_runs()
    assert [entrant.label_count for entrant in arena.build_view().entrants] == [0, 1]


def test_train_session_excludes_labels_from_before_the_training():
    session = create_labelled_session("pacman", 2)
    result, _ = train_session(session, make_session_trial(session, 2, 1), None)
    assert result.labels.tolist() == [0, 0]
    assert session.curve.points["labels"].tolist() == [2, 0]
