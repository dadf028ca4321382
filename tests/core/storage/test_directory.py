"""Naming, creating, locking and deleting saves."""

import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core import Saves, Session, TrainerError
from tests.core.storage.sessions import make_session

UNSAFE_NAMES = ["../up", "/etc/x", "[red]a", "=1+1", "\x1b[2J", "100%", "%41", ".", "a\\b"]


def test_save_rejects_an_existing_name(saves):
    saves.save(Session(), "a")
    with pytest.raises(TrainerError, match="exists already"):
        saves.save(Session(), "a")


def test_create_numbered_handle_skips_a_locked_name(saves):
    with saves.create_numbered_handle("a") as first, saves.create_numbered_handle("a") as second:
        assert [first.name, second.name] == ["a-1", "a-2"]


def test_open_delete_and_rename_fail_until_the_lock_is_released(saves):
    saves.save(Session(), "a")
    with saves.open("a")[1]:
        for operation in (lambda: saves.open("a"), lambda: saves.delete("a"), lambda: saves.rename("a", "b")):
            with pytest.raises(TrainerError, match="open in another program"):
                operation()
    saves.rename("a", "b")
    assert saves.names() == ["b"]


def test_create_handle_names_a_directory_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TrainerError, match=r"cannot save in .*file"):
        Saves(tmp_path / "file").create_handle("a")


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.text(max_size=20) | st.sampled_from(UNSAFE_NAMES))
def test_any_name_round_trips_and_stays_in_the_directory(saves, name):
    if not name.strip():
        with pytest.raises(TrainerError):
            saves.resolve_path(name)
        return
    with saves.create_handle(name) as handle:
        handle.path.touch()
    assert handle.path.parent == saves.directory
    assert saves.names() == [unicodedata.normalize("NFC", name).strip()]
    saves.delete(name)


def test_undelete_restores_the_file_and_never_replaces_a_save(saves):
    content = saves.save(make_session(2, "bql+advise"), "a").read_bytes()
    saves.delete("a")
    with pytest.raises(TrainerError, match="undelete"):
        saves.load("a")
    saves.save(Session(), "a")
    with pytest.raises(TrainerError, match="exists already"):
        saves.undelete()
    assert saves.resolve_path(saves.undelete("a", "b")).read_bytes() == content
    assert saves.list_deleted_names() == []


def test_path_is_accepted_as_a_name_unless_the_directory_is_confined(saves, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert saves.save(make_session(2), "./mine.agent").samefile(tmp_path / "mine.agent")
    for name in ("mine.agent", "./mine.agent", "./mine", tmp_path / "mine.agent"):
        session, handle = saves.open(name)
        handle.close()
        assert handle.name == "mine"
        assert session.steps == 2
    confined_saves = Saves(saves.directory, is_confined=True)
    with pytest.raises(TrainerError, match="no saves"):
        confined_saves.load("../mine.agent")
    assert confined_saves.save(session, "../out.agent").parent == saves.directory


@pytest.mark.parametrize(("normalized_name", "variant_name"), [("ana", "ana "), ("Jos\u00e9", "Jose\u0301")])
def test_equivalent_names_are_one_save_unless_both_files_exist(normalized_name, variant_name, saves):
    path = saves.save(Session(seed=1), variant_name)
    assert saves.names() == [normalized_name]
    assert saves.load(variant_name).seed == 1
    saves.save(Session(seed=2), "other").rename(path.with_stem(variant_name))
    assert [saves.load(name).seed for name in (normalized_name, variant_name)] == [1, 2]
    path.unlink()
    with pytest.raises(TrainerError, match="exists already"):
        saves.create_handle(normalized_name)
