"""The mapping from keys to member directories across roster changes."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import TrainerError
from core.classroom.consent import record_consent
from core.classroom.manifest import ClassManifest, Member, read_manifest
from core.classroom.membership import update_members
from core.classroom.roster import RosterEntry
from core.classroom.setup import set_up_class
from devtools.commands import ROOT


def make_entry(name, *keys, **identity):
    return RosterEntry(name, list(keys), identity)


def map_keys_to_names(members):
    return {key: member.name for member in members for key in member.keys}


def set_up_with_consent(directory, entries):
    manifest = set_up_class(directory, entries, ["hello"])
    for member in manifest.members:
        record_consent(manifest.get_member_directory(member), "text")
    return manifest


WEI_1, WEI_2 = make_entry("Wei", "a", id="s1"), make_entry("Wei", "b", id="s2")


@pytest.mark.parametrize(
    ("old_roster", "new_roster", "expected"),
    [
        ([WEI_1, WEI_2], [WEI_2, WEI_1], {"a": "Wei (s1)", "b": "Wei (s2)"}),
        ([WEI_1, WEI_2], [WEI_2], {"b": "Wei (s2)"}),
        ([WEI_1], [WEI_2, WEI_1], {"a": "Wei", "b": "Wei (s2)"}),
        ([WEI_1], [WEI_2], {"b": "Wei (s2)"}),
        ([WEI_1], [make_entry("Wei", "b", email="w@x")], {"b": "Wei (w@x)"}),
        ([WEI_1, WEI_2], [make_entry("Wei", "new", id="s2")], {"new": "Wei (s2)"}),
        ([WEI_1, WEI_2], [make_entry("Wei", "new")], {"new": "Wei"}),
        ([WEI_1], [make_entry("Wei", "a", id="corrected")], {"a": "Wei"}),
        ([make_entry("Wei", "b")], [WEI_1, WEI_2], {"a": "Wei (s1)", "b": "Wei"}),
        ([make_entry("Wei", "old")], [WEI_1, WEI_2], {"a": "Wei (s1)", "b": "Wei (s2)"}),
        ([make_entry("Wei", "old")], [make_entry("WEI", "new")], {"new": "Wei"}),
        ([make_entry("Ida", "a")], [make_entry("Ida Ash", "a"), make_entry("Ida", "b")], {"a": "Ida", "b": "Ida (2)"}),
        ([], [make_entry("Wei", "a"), make_entry("wei", "b")], {"a": "Wei (1)", "b": "wei (2)"}),
    ],
)
def test_set_up_class_keeps_each_directory_with_its_owner(tmp_path, old_roster, new_roster, expected):
    set_up_with_consent(tmp_path, old_roster)
    assert map_keys_to_names(set_up_class(tmp_path, new_roster).members) == expected


@pytest.mark.parametrize(
    ("old_roster", "new_roster"),
    [
        ([make_entry("Ana", "a"), make_entry("Ben", "b")], [make_entry("Ana", "b"), make_entry("Ben", "a")]),
        ([WEI_1, WEI_2], [WEI_1._replace(keys=["b"]), WEI_2._replace(keys=["a"])]),
        ([make_entry("Wei", "a", "b")], [WEI_1, WEI_2]),
        ([WEI_1, WEI_2], [make_entry("Wei", "a", "b")]),
        ([make_entry("Ana", "a", room="1")], [make_entry("Ben", "a", room="1")]),
    ],
    ids=["swapped keys", "swapped namesakes", "split", "merged", "reassigned"],
)
def test_set_up_class_rejects_moving_a_key_between_guests_with_data(tmp_path, old_roster, new_roster):
    manifest = set_up_with_consent(tmp_path, old_roster)
    with pytest.raises(TrainerError, match="holds saves or consent"):
        set_up_class(tmp_path, new_roster)
    assert read_manifest(tmp_path) == manifest


def test_set_up_class_splits_a_merged_guest_once_the_directory_is_moved_out(tmp_path):
    set_up_with_consent(tmp_path / "class", [make_entry("Wei", "a", "b")])
    (tmp_path / "class/Wei").rename(tmp_path / "shared")
    assert map_keys_to_names(set_up_class(tmp_path / "class", [WEI_1, WEI_2]).members) == {
        "a": "Wei (s1)",
        "b": "Wei (s2)",
    }


def test_set_up_class_keeps_the_guests_of_a_released_class(tmp_path):
    directory = shutil.copytree(ROOT / "tests/core/storage/release-0.2.0/class", tmp_path / "class")
    released = json.loads((directory / "class.json").read_text(encoding="utf-8"))["members"]
    entries = [make_entry(values["name"], *values["keys"], id=f"s{index}") for index, values in enumerate(released)]
    members = set_up_class(
        directory, [make_entry(released[0]["name"], "namesake", id="new"), *reversed(entries)]
    ).members
    assert [member[:4] for member in members[:-1]] == [Member(**values)[:4] for values in released]


@given(st.lists(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 2)), unique_by=lambda row: row[0]), max_size=6))
def test_update_members_gives_each_person_one_directory_over_any_roster_history(rosters):
    manifest, assignments = ClassManifest(ROOT / "no-such-class"), set()
    for rows in rosters:
        entries = [make_entry("xy"[person % 2], f"{person} {version}", id=str(person)) for person, version in rows]
        manifest.members = update_members(manifest, entries)
        assignments |= {(key.split()[0], name) for key, name in map_keys_to_names(manifest.members).items()}
    assert len({person for person, _ in assignments}) == len(assignments)
    assert len({name for _, name in assignments}) == len(assignments)
