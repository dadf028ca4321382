"""Layout parsing, for every built-in game."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import Session, TrainerError, game_from_text, make_game, solve
from tests.helpers import expect_result_or_trainer_error

VALID_LAYOUTS = ["%%%%%\n%P.o%\n% 1 %\n%%%%%", "WGW\n->-\n...", "goal = 2\n+-+-+\n|S O|\n+ + +\n|. G|\n+-+-+"]
FORMAT_VARIANTS = [
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: "\n\n" + text.replace("\n", "  \t\n\n") + "\n \n",
    lambda text: "   " + text.replace("\n", "\n   "),
    str.swapcase,
]


@pytest.mark.parametrize("reformat", FORMAT_VARIANTS)
@pytest.mark.parametrize("text", VALID_LAYOUTS)
def test_make_game_ignores_bom_line_endings_whitespace_and_case(text, reformat, tmp_path):
    (tmp_path / "board.lay").write_bytes(reformat(text).encode())
    assert make_game(tmp_path / "board.lay").is_same_board(game_from_text(text))


def test_short_pacman_row_is_padded_with_walls():
    assert solve(game_from_text("%%%%%%\n%P .\n%%%%%%%%")).optimal_return == 508


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n%%%%\n%P#.%", "line 3, column 3: '#'"),
        ("  %P.P%", "line 1, column 6: a second P"),
        ("%P%.%", "column 4: Pac-Man cannot reach"),
        ("%. %", "has no P"),
        ("%P\t.%", r"column 3: '\\t'"),
        ("WG\n---\n..", "line 2, column 3: this row is 3 wide"),
        ("WG\n<>\n..", "line 2, column 2: a lane"),
        ("WG\n--", "line 2, column 1: the last row"),
        ("WG\nWW\n..", "cuts every goal off"),
        ("+-+-+\n|S|G|\n+-+-+", "line 2, column 2: no path"),
        ("+-+-+\n|SG |\n+-+-+", "line 2, column 3: expected"),
        ("step = 0,1\n+-+-+\n|S G|\n+-+-+", "line 1, column 7: step must be a number"),
        ("gaol = 1\n+-+-+\n|S G|\n+-+-+", "unknown setting 'gaol'"),
        ("%P" + "." * 150, "larger than the limit"),
        ("", "no board"),
    ],
)
def test_layout_error_gives_line_column_and_cause(text, message):
    with pytest.raises(TrainerError, match=message):
        game_from_text(text)


def test_make_game_reports_why_a_file_is_unreadable(tmp_path):
    (tmp_path / "wide.lay").write_text("%P.%", encoding="utf-16")
    (tmp_path / "huge.lay").write_text("%" * 600_000)
    for name, cause in [
        ("wide.lay", "not UTF-8"),
        ("huge.lay", "at most"),
        ("", "cannot read"),
        ("no", "unknown game"),
    ]:
        with pytest.raises(TrainerError, match=cause):
            make_game(tmp_path / name)


def test_100x100_board_steps_and_has_proportional_step_cap():
    session = Session(game_from_text("\n".join(["%P" + "." * 98, *["." * 100] * 98, "G" * 20 + "." * 80])))
    assert session.step().reward == 9
    assert session.game.step_cap == 5 * 9999


@pytest.mark.slow
@settings(max_examples=400)
@given(
    st.sampled_from(VALID_LAYOUTS),
    st.lists(st.tuples(st.integers(0, 60), st.text("%.PGoW-<>+|S= \n1ß\x1b", max_size=2)), max_size=3),
)
def test_edited_layout_gives_a_working_game_or_trainer_error(text, edits):
    for index, replacement in edits:
        text = text[:index] + replacement + text[index + 1 :]
    with expect_result_or_trainer_error():
        session = Session(game_from_text(text), "feature-q")
        assert all(session.game.build_scene(session.step().after).tiles for _ in range(4))
