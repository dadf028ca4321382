"""`saves report` and `saves merge` on a class's directory."""

import csv
import io
import json

import pytest
from typer.testing import CliRunner

from core import Person, Saves, Session, TrainerError
from tui_trainer.cli import app

BEST_RESULT = {"passed": True, "kept": 0.9, "presses": 3, "stars": 3}


def run_cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def create_labelled_session(verdicts, game="pacman", **metadata):
    session = Session(game, "bql+advise")
    session.metadata = metadata
    person = Person(session)
    for verdict in verdicts:
        session.step()
        person.judge(verdict == "y")
    return session


@pytest.fixture
def class_directory(tmp_path):
    zelda = Saves(tmp_path / "class/Zelda")
    ben = Saves(tmp_path / "class/=Ben")
    zelda.save(
        create_labelled_session("yyn", mission="hello", exams=2, best=BEST_RESULT, condition="blind"), "Zelda's first"
    )
    zelda.save(create_labelled_session("ny", mission="hello"), "second")
    zelda.copy("second", "copy of second")
    zelda.save(create_labelled_session("y", mission="hello"), "gone")
    zelda.delete("gone")
    (session := create_labelled_session("y", mission="hello")).run_steps(10_000, 4)
    content = ben.save(session, "a").read_bytes()
    (ben.directory / "broken.agent").write_bytes(content[: len(content) // 2])
    Saves(tmp_path / "class").save(create_labelled_session("yy", "frogger"), "Loose")
    return tmp_path / "class"


def test_report_has_one_row_per_save(class_directory):
    rows = json.loads(run_cli("saves", "report", class_directory, "--json"))["rows"]
    assert [(row["participant"], row["save"], row["labels"]) for row in rows] == [
        ("=Ben", "a", 1),
        ("=Ben", "broken", None),
        ("Loose", "Loose", 2),
        ("Zelda", "second", 2),
        ("Zelda", "Zelda's first", 3),
        ("Zelda", "copy of second", 2),
    ]
    returns = Saves(class_directory / "=Ben").load("a").current_curve.points["return"]
    assert len(returns) >= 4
    assert rows[0]["mean_return"] == pytest.approx(returns.mean())
    assert rows[0]["win_rate"] == pytest.approx((returns > 0).mean())
    assert "damaged" in rows[1]["problem"]
    assert (BEST_RESULT | {"mission": "hello", "exams": 2, "condition": "blind"}).items() <= rows[4].items()
    table = list(csv.DictReader(io.StringIO(run_cli("saves", "report", class_directory, "--format", "csv"))))
    assert [(row["participant"], row["stars"]) for row in table[::4]] == [("'=Ben", ""), ("Zelda", "3")]


def test_anonymous_report_replaces_names_in_every_format(class_directory, tmp_path):
    outputs = [
        run_cli("saves", "report", class_directory, "--anonymous", "--format", file_format)
        for file_format in ("table", "csv", "json")
    ]
    run_cli("saves", "report", class_directory, "--figure", tmp_path / "named.svg")
    run_cli("saves", "report", class_directory, "--anonymous", "--figure", tmp_path / "coded.svg")
    assert "=Ben" in (tmp_path / "named.svg").read_text()
    for text in *outputs, (tmp_path / "coded.svg").read_text():
        assert "hello" in text
        assert not any(name in text for name in ("Zelda", "=Ben", "Loose"))
    codes = [row["participant"] for row in json.loads(outputs[2])["rows"]]
    assert sorted(map(codes.count, set(codes))) == [1, 2, 3]


def test_merge_of_a_directory_has_one_teacher_per_student_and_counts_a_copy_once(class_directory, saves):
    with pytest.raises(TrainerError, match="free play, hello; choose with --mission"):
        run_cli("saves", "merge", class_directory, "--save", "all")
    run_cli("saves", "merge", class_directory, "--mission", "hello", "--agent", "bql+advise", "--save", "all")
    merged = saves.load("all")
    assert merged.counters().labels == {"you": 0, "oracle": 0, "=Ben": 1, "Zelda": 5}
    assert merged.label_log.entries["sign"].tolist() == [1, 1, 1, -1, -1, 1]
