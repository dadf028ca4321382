"""Modes, owners, symlinks and hard links of files that are replaced atomically."""

import os
import stat

import pytest

from core import Saves, TrainerError
from core.missions.progress import ProgressStore
from core.utils.atomic_write import replace_atomically
from devtools.commands import run_command
from tests.core.storage.sessions import make_session

OTHER_ID = 12345
requires_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change a file's owner")


@pytest.fixture
def path(saves):
    return saves.save(make_session(2), "a")


@pytest.fixture
def linked_saves(path, tmp_path):
    """Its save `link` is a relative symlink to `a`."""
    (directory := tmp_path / "links").mkdir()
    (directory / "link.agent").symlink_to("../saves/a.agent")
    return Saves(directory)


def add_checkpoint(saves, name):
    session, handle = saves.open(name)
    with handle:
        session.mark()
        handle.write(session.snapshot())


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def get_owner(path):
    return path.stat().st_uid, path.stat().st_gid


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_write_preserves_the_mode(mode, saves, path):
    path.chmod(mode)
    add_checkpoint(saves, "a")
    assert get_mode(path) == mode


def test_temporary_file_is_private_before_it_has_content(path):
    path.chmod(0o600)
    with replace_atomically(path) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600


@pytest.mark.parametrize(("mode", "expected"), [(0o600, 0o600), (0o400, 0o600)])
def test_copy_of_a_private_save_is_private_and_writable(mode, expected, saves, path):
    path.chmod(mode)
    saves.copy("a", "b")
    assert get_mode(saves.resolve_path("b")) == expected


@pytest.mark.parametrize(
    "operation",
    [Saves.open, Saves.delete, lambda saves, name: saves.rename(name, "b")],
    ids=["open", "delete", "rename"],
)
def test_open_delete_and_rename_reject_a_read_only_save(operation, saves, path):
    path.chmod(0o444)
    with pytest.raises(TrainerError, match=r"a\.agent: the file is read-only"):
        operation(saves, "a")
    assert saves.names() == ["a"]


def test_train_rejects_a_read_only_save(path):
    path.chmod(0o444)
    original_content = path.read_bytes()
    result = run_command("train", "--load", "a", "--save", "a")
    assert result.returncode == 2
    assert "read-only" in result.stderr
    assert path.read_bytes() == original_content


def test_write_rejects_a_save_that_became_read_only_while_open(saves, path):
    session, handle = saves.open("a")
    path.chmod(0o444)
    with handle, pytest.raises(TrainerError, match="read-only"):
        handle.write(session.snapshot())


def test_write_through_a_symlink_changes_the_target(saves, linked_saves):
    add_checkpoint(linked_saves, "link")
    assert linked_saves.resolve_path("link").is_symlink()
    assert len(saves.load("a").points) == 1


def test_symlink_shares_the_lock_of_its_target(saves, linked_saves):
    with saves.open("a")[1], pytest.raises(TrainerError, match="open in another program"):
        linked_saves.open("link")


@pytest.mark.parametrize("uses_path", [False, True])
def test_delete_and_undelete_move_the_symlink_and_not_its_target(uses_path, saves, linked_saves):
    linked_saves.delete(linked_saves.directory / "link.agent" if uses_path else "link")
    assert saves.names() == ["a"]
    assert linked_saves.names() == []
    linked_saves.undelete("link", "again")
    assert linked_saves.resolve_path("again").resolve() == saves.resolve_path("a").resolve()


def test_write_leaves_another_hard_link_as_a_backup(saves, path):
    path.with_stem("backup").hardlink_to(path)
    add_checkpoint(saves, "a")
    assert [len(saves.load(name).points) for name in ("a", "backup")] == [1, 0]


@requires_root
def test_write_by_root_preserves_the_owner_and_group(saves, path):
    os.chown(path, OTHER_ID, OTHER_ID + 1)
    add_checkpoint(saves, "a")
    assert get_owner(path) == (OTHER_ID, OTHER_ID + 1)


@requires_root
def test_files_that_root_creates_belong_to_the_owner_of_the_directory(saves):
    saves.directory.mkdir()
    os.chown(saves.directory, OTHER_ID, OTHER_ID)
    saves.save(make_session(1), "a")
    saves.delete("a")
    ProgressStore(saves.directory).record_score("frogger", 1.0)
    assert {get_owner(path) for path in saves.directory.rglob("*")} == {(OTHER_ID, OTHER_ID)}
