"""Creating and updating a class: the assignment of conditions, and the files that are written."""

import os
import pwd
from collections import Counter

import pytest

from core import Saves, Session, TrainerError
from core.classroom.conditions import Condition, StudyDesign
from core.classroom.guest import load_guest
from core.classroom.roster import RosterEntry
from core.classroom.setup import set_up_class
from devtools.commands import run_command
from devtools.sshd import make_fake_public_key

DESIGN = StudyDesign(7, "", (Condition("a"), Condition("b", pace="step"), Condition("c", panels="hidden")))


def make_roster(student_count):
    return [RosterEntry(f"student {index}", [make_fake_public_key(index)]) for index in range(student_count)]


def get_assignments(manifest):
    return {member.name: member.condition for member in manifest.members}


def read_file_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def test_assignment_is_balanced_and_depends_on_the_seed_but_not_the_roster_order(tmp_path):
    def assign_in_new_class(name, roster, design):
        return get_assignments(set_up_class(tmp_path / name, roster, ["hello"], design))

    assignments = assign_in_new_class("a", make_roster(10), DESIGN)
    assert sorted(Counter(assignments.values()).values()) == [3, 3, 4]
    assert assign_in_new_class("b", make_roster(10)[::-1], DESIGN) == assignments
    assert assign_in_new_class("c", make_roster(10), DESIGN._replace(seed=8)) != assignments


def test_longer_roster_preserves_assignments_saves_and_missions(tmp_path):
    old_assignments = get_assignments(set_up_class(tmp_path, make_roster(10), ["hello"], DESIGN))
    save_path = Saves(tmp_path / "student 3").save(Session("pacman", "q"), "mine")
    manifest = set_up_class(tmp_path, make_roster(15))
    assert Counter(get_assignments(manifest).values()) == {"a": 5, "b": 5, "c": 5}
    assert old_assignments.items() <= get_assignments(manifest).items()
    assert save_path.exists()
    assert list(manifest.mission_texts) == ["hello"]


def test_removed_member_loses_access_and_is_unchanged_when_added_again(tmp_path):
    member = set_up_class(tmp_path, make_roster(3), ["hello"], DESIGN).members[2]
    set_up_class(tmp_path, make_roster(2))
    authorized_keys = (tmp_path / "authorized_keys").read_text()
    assert [make_fake_public_key(index) in authorized_keys for index in range(3)] == [True, True, False]
    with pytest.raises(TrainerError, match="not on this class's list"):
        load_guest(tmp_path, member.code)
    assert set_up_class(tmp_path, make_roster(3)).members[2] == member


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"design": StudyDesign(7, "", (Condition("z"),))}, "has taught under the condition"),
        ({"design": StudyDesign(7, "", (*DESIGN.conditions, Condition("z", "q")))}, "z does not fit the mission hello"),
        ({"roster": [RosterEntry("renamed", [make_fake_public_key(0)])]}, "has the key of student 0"),
        ({"roster": [RosterEntry("class.json", [make_fake_public_key(9)])]}, "cannot be called"),
        ({"roster": [RosterEntry("notes", [make_fake_public_key(9)])]}, "but is a file"),
        ({"missions": ["helo"]}, "did you mean hello"),
        ({"account": "no-such-account"}, "no account"),
        ({"account": pwd.getpwuid(os.geteuid()).pw_name}, "not written by class setup"),
    ],
)
def test_rejected_update_modifies_no_file(tmp_path, changes, cause):
    set_up_class(tmp_path, make_roster(2), ["hello"], DESIGN)
    Saves(tmp_path / "student 0").save(Session("pacman", "q"), "mine")
    (tmp_path / "sshd_config").write_text("Port 22\n")
    (tmp_path / "notes").touch()
    expected = read_file_tree(tmp_path)
    with pytest.raises(TrainerError, match=cause):
        set_up_class(tmp_path, **{"roster": make_roster(5)} | changes)
    assert read_file_tree(tmp_path) == expected


def test_set_up_class_rejects_a_shared_sticky_directory(tmp_path):
    (directory := tmp_path / "shared").mkdir()
    directory.chmod(0o1777)
    with pytest.raises(TrainerError, match="is a shared directory"):
        set_up_class(directory, make_roster(1), ["hello"])


def test_class_setup_command_rejects_a_read_only_file_before_it_writes_any(tmp_path):
    roster_path, directory = tmp_path / "students.csv", tmp_path / "class"
    roster_path.write_text(f"name,key\nAna,{make_fake_public_key(1)}\n")
    run_command("class", "setup", roster_path, directory, "--mission", "hello", check=True)
    (directory / "authorized_keys").chmod(0o444)
    original_manifest = (directory / "class.json").read_bytes()
    result = run_command("class", "setup", roster_path, directory, "--mission", "lily-pad")
    assert "read-only" in result.stderr
    assert (directory / "class.json").read_bytes() == original_manifest
