"""Renders one board cell at any size, in half-block pixels or in text characters.

A cell is `height` terminal rows by `2 * height` columns, which is approximately square. Each row holds two pixels
vertically, so a cell's bitmap is `2 * height` pixels on each side.
"""

from functools import cache, lru_cache
from typing import NamedTuple

from core.domains.art import INKS, PLAYER_COLOUR, Bitmap, DrawFunction, PieceArt, Stencil, TileArt
from core.domains.registry import find_piece_art, find_tile_art
from core.grid.geometry import RIGHT
from tui_trainer.terminal.styling import Span, TerminalCapabilities
from tui_trainer.widgets.walls import WALL_INTERIOR, WallNeighbourhood, draw_wall_outline

Sprite = list[list[Span]]
"""The rows of a cell, with one span of a single character for each terminal column."""

_FILL_CHARACTERS = "▒░~"
"""The tile characters that fill the whole cell. Any other is drawn once, at the centre."""
_MIN_STENCIL_HEIGHT = 3
_EYE_INKS = frozenset("kw")


class Annotation(NamedTuple):
    """Text drawn over a cell, from the offset (`y`, `x`) within it."""

    y: int
    x: int
    text: str
    style: str
    """If it has no background, the cell's is used."""


class CellAppearance(NamedTuple):
    """All the inputs that determine a cell's sprite, apart from its size and the terminal."""

    tile: str
    piece: str = ""
    piece_colour: str = ""
    facing: int = RIGHT
    has_bottom_fence: bool = False
    has_right_fence: bool = False
    wall_neighbourhood: WallNeighbourhood = ()
    """Empty unless the tile is a wall."""
    is_hollow: bool = False
    """Whether a wall is drawn as an outline with no fill, as thin walls and the board's border are."""
    mark: str = ""
    """Text at the centre of the cell, which is hidden by a piece."""
    mark_colour: str = ""
    is_highlighted: bool = False
    """Whether the cell is in a region that a hypothesis refers to."""
    annotations: tuple[Annotation, ...] = ()


@lru_cache(maxsize=256)
def get_tile_art(name: str) -> TileArt:
    """Return the appearance of the tile `name`. One that no game defines is drawn as its first character."""
    return find_tile_art(name) or TileArt("night", "white", name[:1], name[:1])


@lru_cache(maxsize=256)
def get_piece_art(name: str) -> PieceArt:
    """Return the appearance of the piece `name`. One that no game defines is drawn as its first character."""
    return find_piece_art(name) or PieceArt((name[0] + " ",) * 4)


@cache
def _draw_bitmap(draw: DrawFunction, size: int, facing: int) -> Bitmap:
    return draw(size, facing)


@lru_cache(maxsize=4096)
def draw_sprite(appearance: CellAppearance, height: int, capabilities: TerminalCapabilities) -> Sprite:
    """Return the sprite for `appearance`, `height` rows high, for `capabilities`. It is cached: do not modify it."""
    background = "highlight" if appearance.is_highlighted else get_tile_art(appearance.tile).background
    if appearance.mark and not appearance.piece:
        return draw_sprite(_convert_mark(appearance, height), height, capabilities)
    if appearance.annotations:
        return _draw_annotated_sprite(appearance, height, background, capabilities)
    if appearance.wall_neighbourhood and not appearance.piece:
        return _draw_wall_sprite(appearance, height, capabilities)
    has_art = find_tile_art(appearance.tile) and (not appearance.piece or get_piece_art(appearance.piece).draw)
    if capabilities.has_pixels and height > 1 and has_art:
        return _draw_pixel_sprite(appearance, height, background)
    return _draw_text_sprite(appearance, height, background, capabilities)


def _convert_mark(appearance: CellAppearance, height: int) -> CellAppearance:
    """Return `appearance` with its mark as a centred annotation, which replaces any item on the floor."""
    text = appearance.mark[: 2 * height]
    annotation = Annotation((height - 1) // 2, (2 * height - len(text)) // 2, text, f"bold {appearance.mark_colour}")
    tile = "floor" if get_tile_art(appearance.tile).is_item else appearance.tile
    return appearance._replace(tile=tile, mark="", annotations=(annotation, *appearance.annotations))


def _draw_annotated_sprite(
    appearance: CellAppearance, height: int, background: str, capabilities: TerminalCapabilities
) -> Sprite:
    sprite = [row.copy() for row in draw_sprite(appearance._replace(annotations=()), height, capabilities)]
    for y, x, text, style in appearance.annotations:
        full_style = style if " on " in style else f"{style} on {background}"
        sprite[y][x : x + len(text)] = [(character, full_style) for character in text]
    if height == 1:  # An annotation covers the only row, and must not hide a fence.
        _draw_text_fences(sprite, appearance, background)
    return sprite


def _draw_wall_sprite(appearance: CellAppearance, height: int, capabilities: TerminalCapabilities) -> Sprite:
    if appearance.is_hollow:
        interior = " ", "on night"
    else:
        interior = (" ", "on wall") if capabilities.color_system else (WALL_INTERIOR, "")
    return [
        [interior if character == WALL_INTERIOR else (character, "outline on night") for character in line]
        for line in draw_wall_outline(appearance.wall_neighbourhood, height)
    ]


def _draw_pixel_sprite(appearance: CellAppearance, height: int, background: str) -> Sprite:
    tile_art = get_tile_art(appearance.tile)
    size = 2 * height
    pixels = [[background] * size for _ in range(size)]
    if tile_art.has_lane_marking and height > 2:
        inset = size // 4
        pixels[-1][inset:-inset] = [tile_art.foreground] * (size - 2 * inset)
    # A piece replaces the tile's bitmap, since two overlaid bitmaps are hard to read.
    if appearance.piece:
        draw, colour, facing = get_piece_art(appearance.piece).draw, appearance.piece_colour, appearance.facing
    else:
        draw, colour, facing = tile_art.draw, tile_art.foreground, RIGHT
    for y, inks in enumerate(_draw_bitmap(draw, size, facing) if draw else ()):
        pixels[y] = [pixel if ink == "." else INKS.get(ink, colour) for ink, pixel in zip(inks, pixels[y], strict=True)]
    if appearance.has_bottom_fence:
        pixels[-1] = ["fence"] * size
    if appearance.has_right_fence:
        for row in pixels:
            row[-1] = "fence"
    return [
        _encode_half_blocks(upper_row, lower_row, background)
        for upper_row, lower_row in zip(pixels[::2], pixels[1::2], strict=True)
    ]


def _encode_half_blocks(upper_row: list[str], lower_row: list[str], cell_background: str) -> list[Span]:
    """Return two rows of pixel colours as one row of block characters.

    Each character reuses the previous one's foreground and background where possible, which shortens the output.
    """
    spans = []
    foreground = background = cell_background
    for upper, lower in zip(upper_row, lower_row, strict=True):
        if upper == lower and upper in (background, cell_background):
            block, background = " ", upper
        elif upper == lower:
            block, foreground = "█", upper
        elif upper == cell_background or (lower != cell_background and (upper == background or lower == foreground)):
            block, foreground, background = "▄", lower, upper
        else:
            block, foreground, background = "▀", upper, lower
        spans.append((block, f"on {background}" if block == " " else f"{foreground} on {background}"))
    return spans


def _draw_text_sprite(
    appearance: CellAppearance, height: int, background: str, capabilities: TerminalCapabilities
) -> Sprite:
    tile_art = get_tile_art(appearance.tile)
    piece_art = get_piece_art(appearance.piece) if appearance.piece else None
    has_colour = capabilities.color_system is not None
    tile_character = tile_art.character if has_colour else tile_art.monochrome_character
    bitmap = None
    if (draw := (piece_art or tile_art).draw) and height >= _MIN_STENCIL_HEIGHT:
        bitmap = _draw_bitmap(draw, 2 * height, appearance.facing if piece_art else RIGHT)

    if bitmap and piece_art:  # A stencil is legible only on a plain, dark background.
        fill_character = " "
        background = background if appearance.is_highlighted else "night"
    elif appearance.is_highlighted and not has_colour:
        fill_character = ":"
    else:
        fill_character = tile_character if tile_character in _FILL_CHARACTERS else " "
    art_style = f"{tile_art.foreground} on {background}"
    character_style = f"{tile_art.foreground or 'white'} on {background}"
    fill = fill_character, f"on {background}" if fill_character == " " else character_style
    sprite = [[fill] * 2 * height for _ in range(height)]
    if tile_art.has_lane_marking and height > 1:
        sprite[-1][height - 1 : height + 1] = [("_", art_style)] * 2

    middle_row = sprite[(height - 1) // 2]
    if bitmap and piece_art:
        style = f"bold {appearance.piece_colour} on {background}"
        _apply_stencil(sprite, bitmap, piece_art.stencil, style, capabilities.is_ascii)
    elif piece_art:
        is_player = piece_art.is_player or appearance.piece_colour == PLAYER_COLOUR
        monochrome_style = "bold reverse" if is_player else "bold"
        style = f"bold night on {appearance.piece_colour}" if has_colour else monochrome_style
        middle_row[height - 1 : height + 1] = [(character, style) for character in piece_art.glyphs[appearance.facing]]
    elif bitmap and tile_art.small_ascii_character and capabilities.is_ascii and height < 2 * _MIN_STENCIL_HEIGHT:
        middle_row[height - 1] = tile_art.small_ascii_character, art_style
    elif bitmap and tile_art.stencil:
        _apply_stencil(sprite, bitmap, tile_art.stencil, art_style, capabilities.is_ascii)
    elif tile_character not in (fill_character, " "):
        middle_row[height - 1] = tile_character if tile_character.isprintable() else "?", character_style
    _draw_text_fences(sprite, appearance, background)
    return sprite


def _apply_stencil(sprite: Sprite, bitmap: Bitmap, stencil: Stencil, style: str, is_ascii: bool) -> None:
    """Draw `bitmap` over `sprite` in the single `style`. The inks that `stencil` omits, such as eyes, are holes."""
    # Bit 0 of the index is set if the upper pixel is opaque, and bit 1 if the lower one is.
    blocks = f' ",{stencil.ascii_block}' if is_ascii else f" ▀▄{stencil.block}"
    opaque_inks = stencil.opaque_inks
    if stencil.large_opaque_inks and len(sprite) > _MIN_STENCIL_HEIGHT:
        opaque_inks = stencil.large_opaque_inks
    for row, upper_row, lower_row in zip(sprite, bitmap[::2], bitmap[1::2], strict=True):
        for x, (upper, lower) in enumerate(zip(upper_row, lower_row, strict=True)):
            block = blocks[(upper in opaque_inks) + 2 * (lower in opaque_inks)]
            if is_ascii and stencil.pupil_inks and (upper in _EYE_INKS or lower in _EYE_INKS):
                block = "o" if upper in stencil.pupil_inks or lower in stencil.pupil_inks else " "
            if block != " ":
                row[x] = block, style


def _draw_text_fences(sprite: Sprite, appearance: CellAppearance, background: str) -> None:
    """Draw the fences of `appearance` over `sprite`. The bottom fence underlines any character that it crosses."""
    fence_style = f"fence on {background}"
    if appearance.has_right_fence:
        for row in sprite:
            row[-1] = "│", fence_style
    if appearance.has_bottom_fence:
        sprite[-1] = [
            ("_", fence_style) if character == " " and "bold" not in style else (character, f"underline {style}")
            for character, style in sprite[-1]
        ]
