"""Checkpoints, undo and review after a round trip through a save."""

import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import Person, Saves, Session, TrainerError
from core.interactive.controller import SessionController
from core.interactive.review import Review
from core.storage import snapshot_store
from core.storage.deltas import apply_delta
from devtools.commands import run_command
from tests.core.storage.sessions import add_labels, copy_session, make_session, save_and_load
from tests.helpers import AGENT_FAMILIES, assert_sessions_equal, play_episodes


@pytest.mark.parametrize("agent", AGENT_FAMILIES)
def test_restore_returns_the_agent_from_before_and_after_the_oracle(agent, saves):
    session = make_session(6, agent)
    before_oracle = copy_session(session)
    session.teach_with(teacher="oracle")
    saves.save(play_episodes(session, 4), "a")
    saves.restore("a", 1)
    assert_sessions_equal(saves.load("a"), before_oracle)
    assert saves.load("a").teaching.teacher == "you"
    checkpoints, _ = saves.read_history("a")
    assert [checkpoint.reason for checkpoint in checkpoints] == ["before the oracle", "before going back"]
    saves.restore("a", 2, "b")
    assert_sessions_equal(saves.load("b"), session)
    assert_sessions_equal(saves.load("a"), before_oracle)


@pytest.mark.slow
@settings(max_examples=25)
@given(st.lists(st.sampled_from(["label", "train", "mark", "restore", "undo", "reload"]), max_size=10), st.randoms())
def test_checkpoints_are_unchanged_by_any_later_operations(tmp_path_factory, operations, rng):
    saves, session = Saves(tmp_path_factory.mktemp("saves")), Session("frogger", "bql+advise")
    expected_by_id = {}
    for operation in ["label", "mark", *operations, "reload"]:
        if operation == "mark":
            expected_by_id[session.mark().id] = copy_session(session)
        elif operation == "restore":
            next_id, current = len(session.points) + 1, copy_session(session)
            session = session.at(rng.choice(session.points).id)
            if len(session.points) >= next_id:
                expected_by_id[next_id] = current
        elif operation == "undo" and session.undo_history.presses:
            Person(session).undo()
        elif operation == "reload":
            session = save_and_load(session, saves)
        else:
            session = play_episodes(session, 2) if operation == "train" else add_labels(session, 3)
    for checkpoint_id, expected in expected_by_id.items():
        assert_sessions_equal(session.at(checkpoint_id), expected)


@pytest.mark.parametrize("agent", AGENT_FAMILIES)
def test_undo_is_exact_across_repeated_reloads(agent, saves):
    session = Session("frogger", agent)
    person, sessions_before_press = Person(session), []
    for index in range(6):
        session.step()
        sessions_before_press.append(copy_session(session))
        person.judge(index % 2 == 0)
    for index, expected in enumerate(reversed(sessions_before_press)):
        if index % 2 == 0:
            session = save_and_load(session, saves)
        assert Person(session).undo().move == expected.move
        assert_sessions_equal(session, expected)


def test_undo_after_training_and_a_reload_checkpoints_the_trained_agent(saves):
    trained = play_episodes(make_session(3, "bql+advise"), 30)
    session = save_and_load(trained, saves)
    Person(session).undo()
    assert session.steps == 3
    assert session.counters().labels["you"] == 2
    assert session.curve.is_valid()
    assert_sessions_equal(session.at(session.points[-1].id), trained)


def test_review_after_a_reload_shows_the_original_labels_and_policies(saves):
    session = Session("frogger")
    person, original_policies = Person(session), []
    for index in range(12):
        original_policies.append(session.policies(session.propose().state))
        session.step()
        person.judge(index % 3 > 0)
    review = Review(SessionController(save_and_load(play_episodes(session, 3), saves), "veto"), None)
    for index, policies in enumerate(original_policies):
        review.seek_index(index)
        view = review.build_view(40)
        options = view.policies.options
        actual = np.array([(option.reward, option.feedback, option.combined) for option in options])
        assert actual == pytest.approx(np.transpose(policies)[[option.action for option in options]], abs=1e-6)
    assert view.net_labels == (-1, 1, 1) * 4


def test_restore_rejects_a_truncated_checkpoint_and_the_save_still_loads(saves):
    session = make_session(2, "bql+advise")
    session.mark()
    path = saves.resolve_path("b")
    with zipfile.ZipFile(saves.save(session, "a")) as source, zipfile.ZipFile(path, "w") as destination:
        for entry in source.namelist():
            destination.writestr(entry, source.read(entry)[: 40 if entry == "points/1" else None])
    original_content = path.read_bytes()
    with pytest.raises(TrainerError, match="invalid save: a history delta of 40 bytes is truncated"):
        saves.restore("b", 1)
    assert path.read_bytes() == original_content
    assert_sessions_equal(saves.load("b"), session)


@pytest.mark.slow
def test_merge_and_restore_commands_keep_the_replaced_agent_as_a_checkpoint(saves):
    for name in ("ana", "ben"):
        saves.save(make_session(4, "bql+advise"), name)
    path = saves.resolve_path("ana")
    assert run_command("saves", "merge", "ana", "ben", "--save", path).returncode == 0
    [checkpoint] = json.loads(run_command("saves", "history", path, "--json").stdout)["points"]
    assert checkpoint.items() >= {"id": 1, "labels": 4, "reason": "before a merge"}.items()
    assert run_command("saves", "restore", "ana", 1).returncode == 0
    assert saves.load("ana").agent.name == "bql+advise"
    assert saves.load("ana").at(2).agent.name == "apprentice"
    assert "before going back" in run_command("saves", "history", "ana").stdout


def test_checkpoints_replay_a_bounded_number_of_deltas_and_restore_exactly(saves, monkeypatch):
    applied_deltas, expected_sessions = [], []

    def record_and_apply_delta(base, delta):
        applied_deltas.append(delta)
        return apply_delta(base, delta)

    monkeypatch.setattr(snapshot_store, "_MAX_REPLAYED_BYTES", 0)
    monkeypatch.setattr(snapshot_store, "apply_delta", record_and_apply_delta)
    saves.save(make_session(1), "a")
    for _ in range(12):
        session, handle = saves.open("a")
        with handle:
            expected_sessions.append(copy_session(add_labels(session, 1)))
            session.mark()
            applied_deltas.clear()
            history_without_undo = session.undo_history._replace(presses=(), replay_origin=None)
            handle.write(session.snapshot()._replace(undo_history=history_without_undo))
        assert len(applied_deltas) <= 1
    for checkpoint_id, expected in enumerate(expected_sessions, 1):
        applied_deltas.clear()
        assert_sessions_equal(saves.load("a").at(checkpoint_id), expected)
        assert len(applied_deltas) <= 2


@pytest.mark.parametrize(("max_replayed_bytes", "expected_version"), [(10**9, 2), (0, 3)])
def test_version_is_3_only_if_a_checkpoint_is_rebased(max_replayed_bytes, expected_version, saves, monkeypatch):
    monkeypatch.setattr(snapshot_store, "_MAX_REPLAYED_BYTES", max_replayed_bytes)
    session = Session("frogger", "q+advise")
    for _ in range(3):
        add_labels(session, 1).mark()
    with zipfile.ZipFile(saves.save(session, "a")) as archive:
        assert json.loads(archive.read("header.json"))["version"] == expected_version
