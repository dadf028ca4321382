"""Reading rosters as spreadsheets, forms and course systems export them."""

import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core import TrainerError
from core.classroom.roster import read_roster
from devtools.commands import run_command
from devtools.sshd import make_fake_public_key

KEY_A, KEY_B, KEY_C = make_fake_public_key(1), make_fake_public_key(2), make_fake_public_key(3)
RFC_4716_KEY_B = (
    f'---- BEGIN SSH2 PUBLIC KEY ----\nComment: ""pc""\n{KEY_B[12:76]}\n{KEY_B[76:]}\n---- END SSH2 PUBLIC KEY ----'
)
EXPORTS = {
    "canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Notes,Quiz 1 (77)\n,,,,,,Manual Posting\n"
        f"    Points Possible,,,,,,10\nAna Ñu,4,u4,an,L1,{KEY_A},9\nBen Li,5,u5,bl,L1,{KEY_B},9\n"
        '"Student, Test",6,,f0,L1,,\n',
        [2, 3, 6],
    ),
    "moodle": (
        "Last name,First name,Email address,State,Grade/10.00,Response 1\n"
        f"Ñu,Ana,a@x.org,Finished,10,{KEY_A}\nLi,Ben,b@x.org,Finished,10,{KEY_B}\nOverall average,,,,10,\n",
        [4],
    ),
    "blackboard": (
        "Username,Last Name,First Name,Full Name,Question ID 1,Question 1,Answer 1\n"
        f"an,Ñu,Ana,Ana Ñu,Question ID 1,Your key (ssh-ed25519 AAAA...),<p>{KEY_A}</p>\n"
        f"bl,Li,Ben,Ben Li,Question ID 1,Your key (ssh-ed25519 AAAA...),<p>{KEY_B}&nbsp;</p>\n"
        "t_previewuser,Ito_PreviewUser,Kei,Kei Ito_PreviewUser,Question ID 1,,\n",
        [4],
    ),
    "brightspace": (
        "OrgDefinedId,Username,Last Name,First Name,SSH Text Grade <Text>,End-of-Line Indicator\n"
        f"#4,#an,Ñu,Ana,{KEY_A},#\n#5,#bl,Li,Ben,{KEY_B},#\n#6,#demo,ZZStudent,ZZDemo,,#\n",
        [4],
    ),
    "google forms": (
        f'Timestamp,What is your full name?,Do you have an SSH key?,"Paste it, like {KEY_C}"\n'
        f'1/2/2027 9:00,Ana Ñu,Yes,{KEY_A}\n1/2/2027 9:05,Ben Li,Yes,"{RFC_4716_KEY_B}"\n',
        [],
    ),
    "microsoft forms": (
        "ID;Start time;Completion time;Email;Name;Your name (as registered);Answer\n"
        f"1;9:00;9:01;anonymous;;Ana Ñu;{KEY_A}\n2;9:02;9:03;anonymous;;Ben Li;{KEY_B}\n",
        [],
    ),
    "title rows": (f"Course ID,CS101\n\nName,Surname,Key\nAna,Ñu,{KEY_A}\nBen Li,Li,{KEY_B}\nTotal: 2\n", [1, 6]),
}


@pytest.fixture
def read_roster_text(tmp_path):
    def read_roster_text(text):
        (tmp_path / "list.csv").write_bytes(text.encode())
        return read_roster(tmp_path / "list.csv")

    return read_roster_text


def list_people(roster):
    return [(entry.name, entry.keys) for entry in roster.entries]


@pytest.mark.parametrize(
    "text",
    [
        f"name,key\nAna Ñu,{KEY_A} ana@laptop\nBen,{KEY_B}\nAna Ñu,{KEY_C}\n",
        f"\ufeffWeek 1;;\r\n\r\nSSH Public Key;Name;Key 2\r\n"
        f'"{KEY_A}\r\n"; Ana  N\u0303u ;{KEY_C}\r\n;;\r\n{KEY_B};Ben\r\n',
        f"First name\tSurname\tpublic_key\nAna\tÑu\t{KEY_A}\nBen\t\t{KEY_B}\nAna\tÑu\t{KEY_C}\nAna\tÑu\t{KEY_C}",
        f"Ana Ñu,{KEY_A}\nBen,{KEY_B}\nAna Ñu,{KEY_C}\n",
        f"name,laptop,phone\nAna Ñu,{KEY_A},{KEY_C}\nBen,{KEY_B},\n",
        f"Timestamp,Email,Name,Key\n9:00,a@x.org,Ana Ñu,{KEY_A}\n"
        f"9:01,b@x.org,Ben,{KEY_B}\n9:02,A@x.org,ana ñu,{KEY_C}\n",
    ],
)
def test_read_roster_collects_one_persons_keys(read_roster_text, text):
    assert list_people(read_roster_text(text)) == [("Ana Ñu", [KEY_A, KEY_C]), ("Ben", [KEY_B])]


@pytest.mark.parametrize("system", EXPORTS)
def test_read_roster_reads_course_system_exports(read_roster_text, system):
    text, skipped_lines = EXPORTS[system]
    roster = read_roster_text(text)
    assert list_people(roster) == [("Ana Ñu", [KEY_A]), ("Ben Li", [KEY_B])]
    assert list(roster.skipped_rows) == skipped_lines


@pytest.mark.parametrize("heading", ["Surname", "Student number", "Username", "Email", "Matrikel", "Timestamp", ""])
def test_read_roster_separates_rows_that_differ_in_any_column(read_roster_text, heading):
    assert [
        entry.keys for entry in read_roster_text(f"Name,{heading},key\nAna,x,{KEY_A}\nAna,y,{KEY_B}\n").entries
    ] == [[KEY_A], [KEY_B]]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(*[st.sampled_from("xy")] * 4), min_size=1, max_size=12))
def test_read_roster_groups_exactly_the_rows_that_are_equal_but_for_the_key(read_roster_text, rows):
    expected, lines = {}, ["name,surname,id,room,key"]
    for number, cells in enumerate(rows):
        expected.setdefault(cells, []).append(make_fake_public_key(number))
        lines.append(",".join([*cells, make_fake_public_key(number)]))
    assert [entry.keys for entry in read_roster_text("\n".join(lines)).entries] == list(expected.values())


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f'Ben,"no-pty {KEY_B}"', "no options"),
        (f'Ben,"{KEY_B}\n{KEY_C}"', "a cell holds one key"),
        (f"Ben,{KEY_B} {KEY_C}", "a cell holds one key"),
        (f"Ben,{KEY_B[:-4]}", "cut short"),
        (f"Ben,{KEY_B.replace('ed25519', 'rsa', 1)}", "damaged"),
        ("Ben,-----BEGIN OPENSSH PRIVATE KEY-----", "private key"),
        ('Ben,"PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none"', "private key"),
        (f"Ben,{KEY_A}", "same key as Ana on line 2"),
        (f"Ana,{KEY_A},other@example.org", "same key as Ana on line 2, but differs in email"),
        (f'"Be\nn",{KEY_B}', "line break"),
        (f",{KEY_B}", "a name must have"),
        ("Ben,", "Ben has no key"),
        (f"Li, Ben,{KEY_B}", "outside the key column"),
        (f"ana.,{KEY_B}", "the person on line 2"),
        (f"Ana,{KEY_B}", "Only one of the rows has a value for email"),
    ],
)
def test_read_roster_names_the_line_and_cause_of_an_invalid_row(read_roster_text, row, cause):
    with pytest.raises(TrainerError, match=f"list.csv: line 4: .*{cause}"):
        read_roster_text(f"name,key,email\nAna,{KEY_A},ana@example.org\n\n{row}\n")


def test_read_roster_names_every_invalid_row(read_roster_text):
    with pytest.raises(TrainerError) as error:
        read_roster_text(f"name,key\nAna,{KEY_A}\nBen,\nCy,{KEY_B[12:]}\nDi,{KEY_C[:-8]}\n")
    assert re.findall(r"line (\d+):", str(error.value)) == ["3", "4", "5"]


def test_read_roster_rejects_a_private_key_file(read_roster_text):
    with pytest.raises(TrainerError, match="it is a private key"):
        read_roster_text("PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\n")


def test_read_roster_limits_rows_not_lines(read_roster_text):
    rows = [f'guest {number},"{make_fake_public_key(number).replace("AAAAI", "\nAAAAI")}"\n' for number in range(5000)]
    assert len(read_roster_text("".join(["name,key\n", *rows[1:]])).entries) == 4999
    with pytest.raises(TrainerError, match="at most 5,000 rows"):
        read_roster_text("".join(["name,key\n", *rows]))


def test_read_roster_rejects_a_huge_file(tmp_path):
    with (tmp_path / "list.csv").open("wb") as file:
        file.truncate(3 * 2**30)
    with pytest.raises(TrainerError, match="at most 5,000,000 characters"):
        read_roster(tmp_path / "list.csv")


@pytest.mark.slow
def test_class_setup_lists_skipped_rows(tmp_path):
    (tmp_path / "list.csv").write_text(f"name,key\nPoints Possible,\nAna,{KEY_A}\n")
    arguments = "class", "setup", tmp_path / "list.csv", tmp_path / "class", "--mission", "hello"
    assert "Skipped line 2, which is not a person: Points Possible" in run_command(*arguments).stdout
    assert json.loads(run_command(*arguments, "--json").stdout)["skipped"] == [{"line": 2, "text": "Points Possible"}]
