"""Label and curve tables, teacher statistics, and recordings."""

import csv
import io
import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import Person, Session, Teaching, curve_table, game_from_text, label_table, merge, recording_of
from core.storage.export import measure_teachers, write_json_lines
from core.utils.text import write_csv
from tests.core.storage.sessions import make_session, make_simulated_session
from tests.helpers import play_episodes

CELLS = st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from([1.0, 1e-7]) | st.text('a%s,"é ', max_size=4)
ROWS = st.lists(st.tuples(CELLS, st.integers()), max_size=8)


def make_columns(rows):
    return {'%s, "a"': [row[0] for row in rows], "b": [row[1] for row in rows]}


def format_table(write_table, columns):
    write_table(file := io.StringIO(), columns)
    return file.getvalue()


def list_label_credits(session, state):
    return [(option.rights, option.wrongs) for option in session.options(state)]


@pytest.mark.parametrize(
    ("write_table", "read_table"),
    [(write_csv, pd.read_csv), (write_json_lines, partial(pd.read_json, lines=True))],
    ids=["csv", "jsonl"],
)
def test_pandas_reads_the_label_table_with_default_options(write_table, read_table):
    session = Session(game_from_text("%.  P %"), "bql+advise")
    person = Person(session)
    person.show(2, delay=0.25)
    session.step()
    person.judge(False)
    frame = read_table(io.StringIO(format_table(write_table, label_table(session))))
    expected = {"teacher": "you", "move": "left", "verdict": "right", "delay": 0.25, "pi_f_left": 0.5, "optimal": True}
    assert frame.iloc[0][list(expected)].to_dict() == expected
    assert frame["delay"].isna().tolist() == [False, True]
    assert abs(pd.Timestamp.now("UTC") - pd.to_datetime(frame.iloc[0]["time"])) < pd.Timedelta(minutes=5)


@given(ROWS)
def test_write_csv_matches_the_standard_library(rows):
    columns = make_columns(rows)
    csv.writer(file := io.StringIO(), lineterminator="\n").writerows([columns, *rows])
    expected = file.getvalue()
    assert format_table(write_csv, columns) == "\ufeff" * ("é" in expected) + expected


@given(ROWS)
def test_write_json_lines_matches_the_standard_library(rows):
    columns = make_columns(rows)
    expected = "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)
    assert format_table(write_json_lines, columns) == expected


def test_write_csv_writes_every_row_of_a_long_table():
    text = format_table(write_csv, {"a": range(10_000), "b": [None] * 9999 + ["é"]})
    assert text.splitlines() == ["\ufeffa,b", *(f"{index}," for index in range(9999)), "9999,é"]


@pytest.mark.parametrize(("name", "expected_prefix"), [("Zoë", "\ufefftime"), ("Zoe", "time")])
def test_label_csv_has_a_bom_only_for_non_ascii_text(name, expected_prefix):
    text = format_table(write_csv, label_table(merge({name: make_session(1)}, "q+advise")))
    assert text.startswith(expected_prefix)
    assert name in text


def test_label_csv_escapes_a_teacher_name_that_starts_like_a_formula():
    merged = merge({"=cmd()\x1b": make_simulated_session(0, 1)})
    assert ",'=cmd()\\x1b," in format_table(write_csv, label_table(merged))


def test_curve_table_gives_each_episodes_teacher():
    session = play_episodes(Session("frogger", teaching=Teaching("oracle")), 2)
    session.teach_with(teacher="you")
    assert curve_table(play_episodes(session, 1))["teacher"] == ["oracle", "oracle", "none"]


@pytest.mark.slow
def test_measure_teachers_recovers_the_simulated_likelihood_and_consistency():
    statistics = measure_teachers(make_simulated_session(0, 600, error_rate=0.2, agent="bql+advise"))["you"]
    assert statistics.labels == 600
    assert statistics.likelihood == pytest.approx(0.7, abs=0.04)
    assert statistics.consistency == pytest.approx(0.8, abs=0.04)


def test_recording_replays_each_label_once_on_its_state_and_action():
    source = make_simulated_session(1, 12, agent="bql+advise")
    recording = recording_of(source)
    session = Session("pacman", "q+advise:epsilon=1,c_hat=0.5", Teaching("none"), recording=recording)
    session.train(20_000)
    for state in np.unique(recording.states, axis=0):
        assert list_label_credits(session, state) == list_label_credits(source, state)
    assert session.counters().labels == {"you": 0, "oracle": 0, "replay": 12}
