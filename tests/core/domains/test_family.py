"""A game that is added by one entry in `GAME_FAMILIES` works in every part of the product."""

from collections import Counter

import pytest

from core import Session, Teaching, TrainerError, game_from_text, make_game, solve
from core.domains import registry
from core.domains.art import SHARED_ART
from core.mdp.transition_table import try_tabulate_game
from core.missions.schema import parse_mission
from core.missions.simulated_player import calibrate_mission
from devtools.pilot import launch_app, run_in_event_loop
from tests.core.domains.slope import SLOPE
from tests.helpers import assert_sessions_equal
from tui_trainer.terminal.styling import TerminalCapabilities

MISSION = """
title = "Keep left"
briefing = "Pass the tree on the left."
game = "slope"
agent = "q+advise"
reward = false
presses = 40
episodes = 5
par = 4

[goal]
text = "Stay out of the right column."
never = { columns = 3, on = "snow" }
"""


@pytest.fixture(autouse=True)
def register_slope(monkeypatch):
    monkeypatch.setattr(registry, "GAME_FAMILIES", [*registry.GAME_FAMILIES, SLOPE])
    yield
    registry.clear_game_cache()


def train_from_labels_only():
    session = Session("slope", "q+advise", Teaching("oracle", 1.0, 1.0, reward=False), seed=0)
    session.train(30)
    return session


def test_game_from_text_uses_the_registered_parser():
    assert game_from_text("y_\ntf").build_scene([0]).tiles == [["snow", "snow"], ["tree", "flag"]]


def test_game_from_text_reports_an_error_against_the_registered_format():
    with pytest.raises(TrainerError, match="line 2, column 1: 'Z' is not in a slope layout"):
        game_from_text("Y_\nZF")


def test_make_game_reads_a_layout_file(tmp_path):
    (tmp_path / "hill.lay").write_bytes(b"Y_\r\n_F\r\n")
    assert make_game(tmp_path / "hill.lay").kind == "slope"


@pytest.mark.parametrize(("name", "kind"), [("pacman", "pacman"), ("frogger", "frogger"), ("maze-4x6", "maze")])
def test_make_game_still_parses_the_other_families(name, kind):
    assert make_game(name).kind == kind


def test_get_game_descriptions_lists_the_registered_board():
    assert registry.get_game_descriptions()["slope"] == "one tree between the skier and the flags"


def test_solve_finds_the_shortest_path_around_the_tree():
    assert solve(make_game("slope")).values[0] == pytest.approx(-1 - 0.99 - 0.99**2 + 10 * 0.99**3)


def test_exact_oracle_teaches_the_shortest_path():
    assert train_from_labels_only().train(5).steps.tolist() == [4] * 5


def test_approximate_oracle_teaches_a_board_too_large_to_solve(monkeypatch):
    monkeypatch.setattr("core.mdp.transition_table._get_max_states", lambda game: 3)
    session = train_from_labels_only()
    assert try_tabulate_game(session.game) is None
    assert session.train(5).steps.tolist() == [4] * 5


def test_save_reopens_with_the_same_state(saves):
    session = train_from_labels_only()
    saves.save(session, "skier")
    registry.clear_game_cache()
    assert_sessions_equal(saves.load("skier"), session)


def test_mission_exam_is_passed_by_the_simulated_player_but_not_by_an_untaught_agent():
    trials = calibrate_mission(parse_mission("slope.toml", MISSION), range(3))
    assert (trials.passes, trials.twin_failures) == (3, 3)


@run_in_event_loop
async def test_app_draws_the_registered_art(saves):
    async with launch_app(saves, "slope", "q+advise", capabilities=TerminalCapabilities(color_system=None)) as player:
        assert player.text.count("♣") == 1
        assert player.text.count("¶") == 3
        assert "██" in player.text


def test_art_names_are_unique_across_families():
    arts = [SHARED_ART, *(family.load_art() for family in registry.GAME_FAMILIES if family.load_art)]
    counts = Counter(name for art in arts for name in (*art.tiles, *art.pieces))
    assert [name for name, count in counts.items() if count > 1] == []
