"""How tiles and pieces look, independent of any terminal library, and the art that several games share.

A colour is the name of a role in the interface's theme. Tile and piece names form one namespace for all games.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from core.grid.geometry import DOWN, LEFT, UP

type Bitmap = list[str]
"""The rows of a square of pixels. "#" is the owner's colour, "." is transparent, and the rest are keys of `INKS`."""
type DrawFunction = Callable[[int, int], Bitmap]
"""Maps a side length in pixels and a facing direction to a bitmap of that size."""
type Animation = tuple[tuple[str, str], ...]
"""Frames, each a piece name and a colour. The last frame stays on screen."""

INKS = {"w": "white", "k": "pupil", "p": "paint", "n": "night", "y": "yellow"}
PLAYER_COLOUR = "yellow"
_MIN_COVERAGE = 0.75


class Stencil(NamedTuple):
    """How a bitmap is reduced to one colour, on a terminal that cannot show pixels."""

    opaque_inks: str = "#py"
    large_opaque_inks: str = ""
    """If not empty, replaces `opaque_inks` in cells above the minimum stencil height."""
    block: str = "█"
    ascii_block: str = "#"
    pupil_inks: str = ""
    """If not empty, ASCII output shows these inks as "o", and the rest of an eye ("k", "w") as a hole."""


class PieceArt(NamedTuple):
    """The appearance of one kind of `Piece`."""

    glyphs: tuple[str, ...]
    """Two characters for each facing direction (up, down, left, right), for cells too small for a bitmap."""
    draw: DrawFunction | None = None
    colours: tuple[str, ...] = ("red", "pink", "cyan", "orange")
    """Cycled by the piece's index in `Scene.others`. The player takes the first."""
    is_coloured_by_row: bool = False
    """Whether `colours` is cycled by the piece's row instead."""
    is_player: bool = False
    stencil: Stencil = Stencil()
    loss_animation: Animation = ()
    """Played when this piece loses an episode. It overrides the tile's."""


class TileArt(NamedTuple):
    """The appearance of one kind of tile."""

    background: str
    foreground: str = ""
    character: str = " "
    monochrome_character: str = " "
    export_character: str = ""
    """The character in a Gymnasium "ansi" rendering. The default is the initial of the tile's name."""
    draw: DrawFunction | None = None
    stencil: Stencil | None = None
    """None if `character` is shown at every cell size on a terminal that cannot show pixels."""
    small_ascii_character: str = ""
    """If not empty, replaces an ASCII stencil that would be too small to see."""
    is_bare: bool = False
    """Whether text may cover the centre of the tile."""
    is_item: bool = False
    """Whether the tile is an object on the floor, which an overlay's text replaces."""
    has_lane_marking: bool = False
    loss_animation: Animation = (("spark", "red"), ("burst", "red"), ("skull", "white"))
    """Played when an episode is lost on this tile."""


class Art(NamedTuple):
    """A set of tile and piece appearances, by name."""

    tiles: Mapping[str, TileArt]
    pieces: Mapping[str, PieceArt]


def select_bitmap(bitmaps: Sequence[str], size: int) -> Bitmap:
    """Return the most detailed of `bitmaps` that nearly fills `size` pixels at an integer scale.

    `bitmaps` is ordered from the largest, and each has its rows joined by "/".
    """
    candidates = [bitmap.split("/") for bitmap in bitmaps]
    return next((rows for rows in candidates if size - size % len(rows) >= _MIN_COVERAGE * size), candidates[-1])


def scale_bitmap(rows: Bitmap, size: int) -> Bitmap:
    """Return `rows` at the largest integer scale that fits `size` pixels, centred in them."""
    scale, margin = divmod(size, len(rows))
    scaled = ["".join(pixel * scale for pixel in row).center(size, ".") for row in rows for _ in range(scale)]
    return ["." * size] * (margin // 2) + scaled + ["." * size] * (margin - margin // 2)


def mirror_bitmap(rows: Bitmap, facing: int) -> Bitmap:
    """Return the right-facing `rows`, flipped if `facing` is LEFT."""
    return [row[::-1] for row in rows] if facing == LEFT else rows


def rotate_bitmap(rows: Bitmap, facing: int) -> Bitmap:
    """Return the right-facing `rows`, turned toward `facing`."""
    if facing in (UP, DOWN):
        transposed = ["".join(column) for column in zip(*rows, strict=True)]
        return transposed[::-1] if facing == UP else transposed
    return mirror_bitmap(rows, facing)


def draw_upright(bitmaps: Sequence[str], size: int, facing: int) -> Bitmap:
    """Return the best of the right-facing `bitmaps` at `size` pixels, mirrored for `facing` but never rotated."""
    return scale_bitmap(mirror_bitmap(select_bitmap(bitmaps, size), facing), size)


_WALKER = (
    "......../..####../.#k##k#./.######./.#k##k#./.##kk##./..####../........",
    "....../.####./.k##k./.####./.####./......",
    "..../.##./.##./....",
)
_BURST = (
    "#......#/.#.##.#./..#ww#../.#wwww#./.#wwww#./..#ww#../.#.##.#./#......#",
    "#....#/.#..#./..ww../..ww../.#..#./#....#",
    "#..#/.ww./.ww./#..#",
)
_SKULL = (
    "..####../.######./.#.##.#./.######./..####../#......#/.##..##./#..##..#",
    ".####./#.##.#/######/.####./.#..#./......",
    "#..#/.##./.##./#..#",
)
_SPARK = (
    "......../......../...##.../..####../..####../...##.../......../........",
    "....../..##../.####./.####./..##../......",
    "..../.##./.##./....",
)
_RING = (
    "..####../.#....#./#......#/#......#/#......#/#......#/.#....#./..####..",
    ".####./#....#/#....#/#....#/#....#/.####.",
    ".##./#..#/#..#/.##.",
)
_STAR = (
    ".....##...../.....##...../....####..../....####..../############/.##########./"
    "..########../...######.../..########../..###..###../.###....###./.#........#.",
    "...##.../...##.../########/.######./..####../.######./.##..##./##....##",
    "..##../..##../######/.####./.####./##..##",
    ".##./####/.##./#..#",
)
_WATER = (
    "......../.##...../...#..../......../......../....##../......#./........",
    "....../.##.../....../....../...##./......",
    "..../##../..../..#.",
)
_GOAL = (
    "......../..w##.../..w####./..w##.../..w...../..w...../.www..../........",
    "....../.w##../.w###./.w..../.w..../......",
    ".w##/.w##/.w../....",
)
_PIT = ("....../..nn../.nnnn./.nnnn./..nn../......", "..../.nn./.nn./....")

WIN_ANIMATION: Animation = ("spark", "white"), ("ring", PLAYER_COLOUR), ("star", PLAYER_COLOUR)
SHARED_ART = Art(
    tiles={
        "floor": TileArt("night", export_character=" ", is_bare=True),
        "path": TileArt("tile", "paint", "·", "·", ".", is_bare=True),
        "wall": TileArt("wall", monochrome_character="▒", export_character="%"),
        "water": TileArt(
            "water",
            "ripple",
            "~",
            "~",
            draw=partial(draw_upright, _WATER),
            loss_animation=(("spark", "white"), ("ring", "cyan"), ("skull", "white")),
        ),
        "goal": TileArt("goal", "yellow", "G", "G", draw=partial(draw_upright, _GOAL), stencil=Stencil("#w")),
        "pit": TileArt("pit", "cream", "O", "O", "O", partial(draw_upright, _PIT)),
    },
    pieces={
        "walker": PieceArt(("@ ",) * 4, partial(draw_upright, _WALKER), (PLAYER_COLOUR,), is_player=True),
        "burst": PieceArt(("><",) * 4, partial(draw_upright, _BURST), stencil=Stencil("#w")),
        "skull": PieceArt(("XX",) * 4, partial(draw_upright, _SKULL)),
        "spark": PieceArt(("++",) * 4, partial(draw_upright, _SPARK)),
        "ring": PieceArt(("()",) * 4, partial(draw_upright, _RING)),
        "star": PieceArt(("**",) * 4, partial(draw_upright, _STAR)),
    },
)
