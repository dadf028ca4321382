"""An error in a TOML file names the line of the invalid value."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import TrainerError
from core.experiments.sweep.plan import read_plan
from core.missions.schema import parse_mission
from core.utils.toml_positions import find_value_line

MISSION_HEADER = 'title = "t"\nbriefing = "b"\npresses = 9\npar = 3\nepisodes = 5\n'
FROGGER = 'game = "frogger"\n'
GOAL = 'goal.text = "g"\n'


def get_marked_line(text):
    return text[: text.index("!")].count("\n") + 1


MISSIONS = {
    "inline table": f"{FROGGER}{GOAL}exam = {{\n  episodes = 5,\n  # pass = 1, }}\n  pass = 9, # !\n  moves = 9,\n}}",
    "unknown key": f"{FROGGER}{GOAL}exam = {{\n  episodes = 5,\n\n  pas = 2 # !\n}}",
    "nested": f'{FROGGER}goal = {{\n text = "}}",\n never = [\n  {{ rows = 1 }},\n  {{\n   rows = 99, # !\n }}]\n}}',
    "after a string": f'{FROGGER}goal = {{ text = """\na, [\nb""", nevr = 1, # !\n}}',
    "array of names": f'{FROGGER}{GOAL}goal.never.moves = [\n  "left",\n  "sideways", # !\n  "up",\n]',
    "array of ranges": f'{FROGGER}{GOAL}goal.never.rows = [\n  "1, 2",\n  99 # !\n  , 3]',
    "not a table": f"{FROGGER}{GOAL}goal.never = [\n  {{ rows = 1 }},\n  3, # !\n]",
    "dotted key": f"{FROGGER}exam.episodes = 5\n{GOAL}exam.pass = 9 # !\nexam.moves = 9",
    "array of tables": f"{FROGGER}{GOAL}[[goal.never]]\nrows = 1\n[[goal.never]]\ncolumns = 1\nrows = 99 # !\n",
    "duplicate in another case": f"{FROGGER}{GOAL}exam = {{\n  pass = 1,\n  Pass = 2, # !\n}}",
    "board": f'{GOAL}board = """\n%%%%%\n%P .%\n% ! %\n%%%%%\n"""',
    "board after a backslash": f'{GOAL}board = """\\\n%%%%%\n%P .%\n% ! %\n%%%%%\n"""',
    "syntax": f"{FROGGER}{GOAL}exam = {{\n  pass = 1,\n  moves = many, # !\n}}",
    "unclosed string": f'{FROGGER}moral = """ !\nwords\n\n[goal]\n',
    "unclosed table": f"{FROGGER}{GOAL}exam = {{ # !\n  pass = 1,\n\n",
}


@pytest.mark.parametrize("case", MISSIONS)
def test_parse_mission_reports_line_of_invalid_value(case):
    text = MISSION_HEADER + MISSIONS[case]
    with pytest.raises(TrainerError, match=rf"\bline {get_marked_line(text)}\b"):
        parse_mission("mine.toml", text)


@pytest.mark.parametrize(
    ("line", "expected"),
    [("title =\u00a0'a'", "U.00A0 NO-BREAK SPACE"), ("title = “a”", "U.201C LEFT DOUBLE QUOTATION MARK")],
)
def test_syntax_error_names_confusable_character(line, expected):
    with pytest.raises(TrainerError, match=f"line 1, column .: Invalid value, at {expected}"):
        parse_mission("mine.toml", line)


AXES = 'games = "pacman"\nagents = "q"\n'
SWEEPS = {
    "agent": 'games = "pacman"\nagents = [\n  "q",\n  "nobody", # !\n  "bql",\n]',
    "game": 'agents = "q"\ngames = [\n  "pacman",\n  "frogger",\n  "nowhere", # !\n]',
    "module": 'agents = "q"\ngames = [\n  "pacman",\n  "gym:os:Name-v0", # !\n]',
    "seed": f"{AXES}seeds = [\n  -1, # !\n  2,\n]",
    "empty array": f"{AXES}seeds = [ # !\n]",
    "parameter value": f"{AXES}parameters = {{\n  L = 1,\n  epsilon = [\n    0.1,\n    7, # !\n    0.2,\n  ],\n}}",
    "parameter name": f"{AXES}parameters = {{\n  L = 1,\n  epsilom = [ # !\n    0.1,\n  ],\n}}",
}


@pytest.mark.parametrize("case", SWEEPS)
def test_read_plan_reports_line_of_invalid_value(tmp_path, case):
    (path := tmp_path / "sweep.toml").write_text(SWEEPS[case])
    with pytest.raises(TrainerError, match=f"line {get_marked_line(SWEEPS[case])}:"):
        read_plan(path)


STRINGS = st.text("a,[]{}#'\"\\\n", max_size=5)
SCALARS = STRINGS.map(json.dumps) | st.sampled_from(["1", "'\\'", "'''\n]'',\n''''", '"""\\"""\n}#,"""""'])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(STRINGS, inner, max_size=3))


@given(VALUES, st.randoms())
def test_find_value_line_matches_line_recorded_when_writing(value, rng):
    chunks, expected_lines = ["root = "], {}

    def write_value(value, key_path):
        expected_lines[key_path] = "".join(chunks).count("\n") + 1
        if isinstance(value, str):
            chunks.append(value)
            return
        is_table = isinstance(value, dict)
        chunks.append("{" if is_table else "[")
        for key, item in value.items() if is_table else enumerate(value):
            chunks.append(rng.choice(["", "\n", " # ], '\n\n"]) + f"{json.dumps(key)} = " * is_table)
            write_value(item, (*key_path, key))
            chunks.append(rng.choice([",", "\n,"]))
        chunks.append("}" if is_table else "]")

    write_value(value, ("root",))
    tomllib.loads(text := "".join(chunks))
    assert {key_path: find_value_line(text, key_path) for key_path in expected_lines} == expected_lines
