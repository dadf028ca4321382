"""`BoardPanel`: walls, arrows and the cell size."""

import pytest
from textual.geometry import Size

from core.domains.game import Piece, Scene
from core.grid.geometry import DOWN, RIGHT
from core.interactive.views import BoardView
from tui_trainer.terminal.styling import TerminalCapabilities
from tui_trainer.widgets.board import BoardPanel, fit_board


def make_scene(*rows, player_cell, fences=()):
    tiles = tuple(tuple("wall" if character == "%" else "floor" for character in row) for row in rows)
    return Scene(tiles, Piece("pacman", player_cell), fences=frozenset(fences))


def render_board(view, width, height):
    return [strip.text for strip in BoardPanel().draw_strips(view, Size(width, height), TerminalCapabilities())]


def find_cells(text, lines):
    """Return the board cells in which `text` starts, for `lines` drawn with cells of 4 rows by 8 columns."""
    return [(y // 4, line.index(text) // 8) for y, line in enumerate(lines) if text in line]


def test_adjacent_walls_share_one_outline():
    scene = make_scene("%%%%%%%", "%  %  %", "% %%% %", "%     %", "%%%%%%%", player_cell=(3, 1))
    assert render_board(BoardView(scene), 14, 5) == [
        "╭─────┬─────╮ ",
        "│     │     │ ",
        "│   ──┴──   │ ",
        "│ (<        │ ",
        "╰───────────╯ ",
    ]


@pytest.mark.parametrize(
    ("player_cell", "previous_cell", "chosen_arrow_cell"),
    [((1, 1), None, (1, 2)), ((1, 2), (1, 1), (1, 1))],
    ids=["intended", "executed"],
)
def test_arrows_surround_the_cell_where_the_action_was_selected(player_cell, previous_cell, chosen_arrow_cell):
    probabilities = ("up", 0.6), ("down", 0.02), ("left", 0.13), ("right", 0.25)
    scene = make_scene("   ", "   ", "   ", player_cell=player_cell)
    lines = render_board(BoardView(scene, "right", previous_cell, action_probabilities=probabilities), 24, 12)
    assert find_cells("▲60%", lines) == [(0, 1)]
    assert find_cells("◄13%", lines) == [(1, 0)]
    assert find_cells("25%►", lines) == [chosen_arrow_cell]
    assert find_cells("▼", lines) == []


def test_arrow_does_not_cross_a_fence_or_the_board_edge():
    scene = make_scene("  ", "  ", player_cell=(1, 0), fences=[((0, 0), DOWN)])
    lines = render_board(BoardView(scene, "up", action_probabilities=(("up", 0.7), ("left", 0.3))), 16, 8)
    assert find_cells("▲70%", lines) == [(1, 0)]
    assert find_cells("◄30%", lines) == [(1, 0)]


def test_arrow_does_not_hide_a_fence_at_the_smallest_cell_size():
    scene = make_scene("   ", player_cell=(0, 0), fences=[((0, 1), RIGHT)])
    assert render_board(BoardView(scene, "right"), 6, 1) == ["(<→│  "]


def test_fit_board_selects_larger_cells_for_a_larger_area():
    scene = make_scene(*["    "] * 4, player_cell=(0, 0))
    assert [fit_board(scene, *size).cell_height for size in ((35, 17), (72, 33), (120, 43))] == [4, 8, 10]
