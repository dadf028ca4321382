"""The sprites of pieces, at every cell size and for every kind of terminal."""

import pytest
from rich.color import ColorSystem

from core.grid.geometry import DOWN, LEFT, RIGHT, UP
from tui_trainer.terminal.styling import TerminalCapabilities
from tui_trainer.widgets.sprites import CellAppearance, draw_sprite, get_piece_art

ALL_CAPABILITIES = (
    TerminalCapabilities(),
    TerminalCapabilities(color_system=None),
    TerminalCapabilities(is_ascii=True, color_system=ColorSystem.STANDARD),
    TerminalCapabilities(is_ascii=True, color_system=None),
)
PIECES = [
    *((kind, facing) for kind in ("pacman", "ghost", "frog") for facing in (UP, DOWN, LEFT, RIGHT)),
    ("car", LEFT),
    ("car", RIGHT),
    *((kind, UP) for kind in ("star", "burst", "skull", "ring", "spark")),
]


@pytest.mark.parametrize("size", range(4, 25, 2))
def test_pacman_bitmap_is_open_only_on_the_facing_side(size):
    middle = size // 2
    edge_midpoints = {UP: (0, middle), DOWN: (-1, middle), LEFT: (middle, 0), RIGHT: (middle, -1)}
    for facing in edge_midpoints:
        bitmap = get_piece_art("pacman").draw(size, facing)
        assert [side for side, (y, x) in edge_midpoints.items() if bitmap[y][x] == "."] == [facing]


@pytest.mark.parametrize("capabilities", ALL_CAPABILITIES, ids=str)
def test_piece_sprites_have_the_cell_size_and_differ_by_kind_and_facing(capabilities):
    for height in (*range(1, 11), 12):
        sprites = [
            draw_sprite(CellAppearance("floor", kind, "red", facing), height, capabilities) for kind, facing in PIECES
        ]
        for sprite in sprites:
            assert [len(row) for row in sprite] == [2 * height] * height
        duplicates = [piece for piece, sprite in zip(PIECES, sprites, strict=True) if sprites.count(sprite) > 1]
        assert duplicates == [], height
