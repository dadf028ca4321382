"""Parsing and validating mission files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import TrainerError, load_mission, load_plugin
from core.missions.schema import list_campaign_files, parse_mission
from tests.core.missions.mission_samples import LEFT_GOAL_TEXT, parse_left_goal_mission
from tests.helpers import expect_result_or_trainer_error


def test_campaign_covers_every_game_kind():
    assert len(list_campaign_files()) >= 12
    assert {load_mission(name).game.kind for name in list_campaign_files()} == {"pacman", "frogger", "maze"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("par = 4", "par = 40", "line 11: par must be between 1 and 20, not 40"),
        ("par = 4", "parr = 4", "line 11: unknown key 'parr'; did you mean par"),
        ("par = 4", "par = 4\n" + "".join(f"k{index} = 1\n" for index in range(30)), "line 12: unknown key 'k0'"),
        ("par = 4", "par = four", "line 11, column 7: Invalid value"),
        ("par = 4", "par = true", "line 11: par must be a whole number, not true"),
        ("par = 4", "par = 4\nPAR = 5", "line 12: par is given twice"),
        ("par = 4", 'par = 4\nagent = "bql"', "line 12: bql does not learn from presses"),
        ("par = 4", 'par = 4\nagent = "aprentice"', "line 12: unknown agent or part"),
        ("GWG\n...", "GWG\n.x.", "m.toml: line 6, column 2: 'X' is not in a Frogger layout"),
        ("columns = 1", "columns = 4", "line 15: columns must be numbers from 1 to 3, .* not '4'"),
        ("columns = 1", "columns = 2", "line 15: this finish covers no goal"),
        ("finish = { columns = 1 }", "[[goal.never]]\nrows = 1\n[[goal.never]]\non = 'lava'", "line 18: unknown value"),
        ('board = """\nGWG\n...\n...\n"""', 'game = "gym:os:Env"', "line 4: unknown game"),
        ('board = """\nGWG\n...\n...\n"""', 'game = "../x.lay"', "line 4: unknown game"),
        ("[goal]", '[exam]\ngame = "pacman"\n[goal]', "line 14: an exam on another board needs the same game"),
    ],
)
def test_parse_mission_reports_error_with_line_number(old, new, message):
    with pytest.raises(TrainerError, match=message):
        parse_left_goal_mission(old, new)


def test_parse_mission_abbreviates_oversized_integer_in_error():
    with pytest.raises(TrainerError, match=r"par must be between 1 and 20, not .{1,100}$"):
        parse_left_goal_mission("par = 4", "par = 0x" + "f" * 5000)


@pytest.mark.slow
def test_parse_mission_locates_error_after_long_array_within_resource_limits():
    long_array = "finish.columns = [\n" + "1, 1, 1, 1, 1, 1, 1, 1,\n" * 899 + "]"
    with expect_result_or_trainer_error(), pytest.raises(TrainerError, match="line 916: unknown key 'bad'"):
        parse_left_goal_mission("finish = { columns = 1 }", f"{long_array}\nbad = 1")


@pytest.mark.parametrize("load_file", [load_mission, load_plugin])
def test_loader_raises_trainer_error_for_overlong_file_name(load_file):
    with pytest.raises(TrainerError):
        load_file("a" * 300)


def test_load_mission_ignores_bom_crlf_case_and_trailing_spaces(tmp_path):
    text = LEFT_GOAL_TEXT.replace("title", "Title").replace("[goal]", "\n[Goal]").replace("GWG", "gwg")
    path = tmp_path / "m.toml"
    path.write_bytes(text.replace("\n", "  \r\n").encode("utf-8-sig"))
    mission, expected = load_mission(path), parse_left_goal_mission()
    assert mission.title == "[b]Left[/b]"
    assert mission.briefing == "Go left."
    assert mission.goal == expected.goal
    assert mission.game.is_same_board(expected.game)


@given(st.integers(0, len(LEFT_GOAL_TEXT)), st.integers(0, 5), st.text('[]{}="\n,.-019aG#', max_size=4))
def test_parse_mission_returns_mission_or_trainer_error_for_any_edit(index, deletion_length, insertion):
    text = LEFT_GOAL_TEXT[:index] + insertion + LEFT_GOAL_TEXT[index + deletion_length :]
    with expect_result_or_trainer_error():
        assert parse_mission("m.toml", text).par >= 1


def test_compute_stars_uses_par_and_press_limit():
    mission = parse_left_goal_mission()
    assert [mission.compute_stars(press_count) for press_count in (0, 4, 5, 8, 9, 20, 21)] == [3, 3, 2, 2, 1, 1, 0]
