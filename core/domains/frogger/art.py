"""The appearance of Frogger's tiles and pieces."""

from functools import partial

from core.domains.art import (
    Art,
    Bitmap,
    PieceArt,
    Stencil,
    TileArt,
    draw_upright,
    rotate_bitmap,
    scale_bitmap,
    select_bitmap,
)

# The frog faces up, and the car faces right.
_FROG = (
    "............/.#..####..#./##.wk##kw.##/.#.######.#./.###yyyy###./...#yyyy#.../"
    "...#yyyy#.../.####yy####./.#.######.#./##..####..##/.#........#./............",
    "......../#.w##w.#/#.####.#/.######./..####../.######./#..##..#/#......#",
    ".w..w./.####./######/.####./#.##.#/#....#",
    "w..w/####/.##./#..#",
)
_CAR = (
    "............/............/...#####..../..#ww#ww#.../..#ww#www#../############/"
    "###########y/############/.ppp....ppp./..p......p../............/............",
    "......../......../.####.../.###ww../########/########/.pp..pp./........",
    "....../.##w../#####w/######/.p..p./......",
    "..../##w./####/p..p",
)


def _draw_frog(size: int, facing: int) -> Bitmap:
    facing_right = ["".join(column)[::-1] for column in zip(*select_bitmap(_FROG, size), strict=True)]
    return scale_bitmap(rotate_bitmap(facing_right, facing), size)


ART = Art(
    tiles={
        "bank": TileArt("bank", monochrome_character="░", export_character=".", is_bare=True),
        "road": TileArt("road", "paint", export_character="-", is_bare=True, has_lane_marking=True),
    },
    pieces={
        "frog": PieceArt(
            ("@^", "@v", "<@", "@>"),
            _draw_frog,
            ("frog",),
            is_player=True,
            stencil=Stencil(ascii_block="@", pupil_inks="kw"),
        ),
        "car": PieceArt(
            ("[]", "[]", "<]", "[>"),
            partial(draw_upright, _CAR),
            ("red", "orange", "cyan", "pink"),
            is_coloured_by_row=True,
            stencil=Stencil(ascii_block="H"),
        ),
    },
)
