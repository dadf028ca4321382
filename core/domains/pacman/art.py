"""The appearance of Pac-Man's tiles and pieces."""

import math
from functools import partial

from core.domains.art import (
    PLAYER_COLOUR,
    Art,
    Bitmap,
    PieceArt,
    Stencil,
    TileArt,
    draw_upright,
    mirror_bitmap,
    rotate_bitmap,
    scale_bitmap,
    select_bitmap,
)
from core.grid.geometry import LEFT

_GHOST = (
    "....####..../..########../.##########./.##########./############/############/"
    "############/############/############/############/##.##..##.##/#...#..#...#",
    "..####../.######./########/########/########/########/########/#.#..#.#",
    ".####./######/######/######/######/#.##.#",
    ".##./####/####/#..#",
)
_PELLET = (
    "......../......../......../...##.../...##.../......../......../........",
    "....../....../..##../..##../....../......",
    "..../.#../..../....",
)
_CAPSULE = (
    "......../......../...##.../..####../..####../...##.../......../........",
    "....../..##../.####./.####./..##../......",
    "..../.##./.##./....",
)
# By bitmap size, the rows that replace a ghost's upper rows when it faces up, down, or right.
_EYES = {
    12: (
        "....####..../..########../.#wkk##kkw#./.#www##www#./##www##www##",
        "....####..../..########../.##########./.##########./##www##www##/##www##www##/##wkk##kkw##",
        "....####..../..########../.##########./.##www##www./###wkk##wkk#/###wkk##wkk#",
    ),
    8: (
        "..####../.######./#kk##kk#/#ww##ww#",
        "..####../.######./########/#ww##ww#/#kk##kk#",
        "..####../.######./#ww##ww#/#wk##wk#",
    ),
    6: (".####./#k##k#/#w##w#", ".####./######/#w##w#/#k##k#", ".####./######/#wk#wk"),
    4: (".ww.", ".##./####/w##w", ".##./#w#w"),
}
_SMALL_PACMAN_BITMAPS = {4: ".###/##../##../.###", 6: ".####./#####./###.../###.../#####./.####."}


def _draw_ghost(size: int, facing: int) -> Bitmap:
    rows = select_bitmap(_GHOST, size)
    eyes = _EYES[len(rows)][min(facing, LEFT)].split("/")
    return scale_bitmap(mirror_bitmap([*eyes, *rows[len(eyes) :]], facing), size)


def _draw_disc(mouth_half_angle: float, size: int, facing: int) -> Bitmap:
    """Return a disc that lacks a sector of `mouth_half_angle` degrees on either side of `facing`."""
    centres = [index + 0.5 - size / 2 for index in range(size)]

    def is_body(x: float, y: float) -> bool:
        return math.hypot(x, y) < size / 2 and abs(math.degrees(math.atan2(y, x + size / 12))) > mouth_half_angle

    return rotate_bitmap(["".join("#" if is_body(x, y) else "." for x in centres) for y in centres], facing)


def _draw_pacman(size: int, facing: int) -> Bitmap:
    if size in _SMALL_PACMAN_BITMAPS:
        return rotate_bitmap(_SMALL_PACMAN_BITMAPS[size].split("/"), facing)
    return _draw_disc(38, size, facing)


# In a large eye only the pupil is a hole, so that the direction of gaze is visible.
_GHOST_STENCIL = Stencil(large_opaque_inks="#w", ascii_block="M", pupil_inks="k")
ART = Art(
    tiles={
        "pellet": TileArt(
            "night", "cream", "·", "·", ".", partial(draw_upright, _PELLET), Stencil(), "o", is_item=True
        ),
        "capsule": TileArt("night", "white", "●", "●", "o", partial(draw_upright, _CAPSULE), Stencil(), is_item=True),
    },
    pieces={
        "pacman": PieceArt(
            ("\\/", "/\\", ">)", "(<"),
            _draw_pacman,
            (PLAYER_COLOUR,),
            is_player=True,
            loss_animation=(("folding", PLAYER_COLOUR), ("folded", PLAYER_COLOUR), ("burst", "red")),
        ),
        "folding": PieceArt(("\\/",) * 4, partial(_draw_disc, 80)),
        "folded": PieceArt(("__",) * 4, partial(_draw_disc, 135)),
        "ghost": PieceArt(("M^", "Mv", "<M", "M>"), _draw_ghost, stencil=_GHOST_STENCIL),
        "scared": PieceArt(
            ("ww",) * 4, _draw_ghost, ("scared",), stencil=_GHOST_STENCIL._replace(block="░", ascii_block="w")
        ),
    },
)
