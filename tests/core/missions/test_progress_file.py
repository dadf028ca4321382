"""A `progress.json` that is damaged, read-only or edited by hand."""

import json

import pytest

from core import load_mission
from core.missions.exam import ExamResult
from core.missions.progress import BestResult, ProgressStore
from devtools.commands import run_command

VALID = '{"missions": {"hello": {"stars": 3, "presses": 5}},\n"scores": {"frogger": 490.0}}'
TRAILING_COMMA = VALID.replace("490.0", "490.0,")


@pytest.fixture
def path(saves):
    saves.directory.mkdir()
    return saves.directory / "progress.json"


def record_stars(path):
    return ProgressStore(path.parent).record_result(load_mission("lily-pad"), ExamResult(True, 1.0, 9, 2))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TRAILING_COMMA.encode(), "line 2: illegal trailing comma"),
        (VALID[:30].encode(), "line 1: "),
        (b"", "it is empty"),
        (b"[]", "must be a JSON object"),
        (b'{"missions": []}', "missions must be an object"),
        (VALID.replace("3", '"3"').encode(), "'hello' needs stars"),
        (VALID.replace("490.0", "NaN").encode(), "'frogger' needs a number"),
        (VALID.replace("scores", "missions").encode(), "'missions' appears twice"),
        (VALID.replace("hello", "h\xe9llo").encode("latin-1"), "not JSON in UTF-8"),
        (b" " * 1_000_001, "over 1,000,000 bytes"),
    ],
    ids=range(10),
)
def test_damaged_file_is_reported_and_preserved_with_the_new_stars(content, cause, path):
    path.write_bytes(content)
    assert record_stars(path)
    assert cause in ProgressStore(path.parent).find_problem()
    assert path.read_bytes() == content
    assert ProgressStore(path.parent).read_best_results()["lily-pad"] == BestResult(2, 9)


def test_repaired_file_is_merged_with_the_pending_results(path):
    path.write_text(TRAILING_COMMA)
    record_stars(path)
    path.write_text(VALID)
    ProgressStore(path.parent).record_score("frogger", 495.0)
    missions = {"hello": {"stars": 3, "presses": 5}, "lily-pad": {"stars": 2, "presses": 9}}
    assert json.loads(path.read_text()) == {"missions": missions, "scores": {"frogger": 495.0}}
    assert list(path.parent.glob("*.json")) == [path]


def test_damaged_pending_file_is_preserved_too(path):
    pending_path = path.with_name("progress.pending-1.json")
    path.write_text("{")
    pending_path.write_text("{")
    record_stars(path)
    assert pending_path.read_text() == "{"
    assert ProgressStore(path.parent).read_best_results() == {"lily-pad": BestResult(2, 9)}


def test_read_only_file_is_preserved_with_the_new_stars(path):
    path.write_text(VALID)
    path.chmod(0o444)
    record_stars(path)
    assert path.read_text() == VALID
    assert set(ProgressStore(path.parent).read_best_results()) == {"hello", "lily-pad"}


@pytest.mark.parametrize(
    "content",
    [
        VALID.encode("utf-8-sig"),
        VALID.encode("utf-16"),
        f"\r\n{VALID} \r\n".encode("utf-16-be"),
        VALID.replace("490.0", "490").replace("missions", "Missions").encode(),
    ],
    ids=["bom", "utf-16", "utf-16-be", "typed"],
)
def test_hand_edited_file_reads_as_a_clean_one(content, path):
    path.write_bytes(content)
    progress = ProgressStore(path.parent)
    assert progress.read_best_results() == {"hello": (3, 5)}
    assert progress.read_best_score("frogger") == 490.0
    assert progress.find_problem() == ""


def test_write_preserves_unknown_keys(path):
    path.write_text('{"comment": "mine"}')
    record_stars(path)
    assert json.loads(path.read_text())["comment"] == "mine"


def test_missions_list_reports_the_problem(path):
    path.write_text(TRAILING_COMMA)
    assert "progress.json is left as it is: line 2" in run_command("missions", "list").stderr
