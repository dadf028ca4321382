"""Renders a game board at the largest cell size that fits, and scrolls with the player if none does."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from rich.segment import Segment
from textual.geometry import Size
from textual.strip import Strip

from core.domains.art import WIN_ANIMATION, Animation
from core.domains.game import LOST, WON, Scene
from core.grid.geometry import DIRECTIONS, DOWN, RIGHT, UP, Cell
from core.interactive.views import BoardView
from tui_trainer.terminal.styling import Span, TerminalCapabilities
from tui_trainer.widgets.animation import FrameAnimation
from tui_trainer.widgets.ansi_text import draw_ansi_text, measure_ansi_text
from tui_trainer.widgets.arrows import build_arrow_annotations
from tui_trainer.widgets.panel import Panel, merge_spans
from tui_trainer.widgets.sprites import CellAppearance, draw_sprite, get_piece_art, get_tile_art
from tui_trainer.widgets.walls import compute_neighbourhoods

CellMarks = Mapping[Cell, tuple[str, str]]
"""The text and the colour to draw on each marked cell."""

_CELL_HEIGHTS = (12, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1)
_MIN_PANEL_WIDTH = 30
_MIN_SIDEBAR_WIDTH = 45
_SECONDS_PER_FRAME = 0.16


class BoardGeometry(NamedTuple):
    """The size of a rendered board, in terminal rows and columns."""

    cell_height: int
    """The height of a cell. Its width is twice this."""
    border_crop: int
    """The rows cropped from a solid outer wall at the top and at the bottom. Each side loses twice as many columns."""
    width: int
    height: int


def fit_board(scene: Scene, width: int, height: int) -> BoardGeometry:
    """Return the largest geometry at which `scene` fits `width` by `height`, or else the smallest, clipped to them."""
    if scene.text:
        text_width, text_height = measure_ansi_text(scene.text)
        return BoardGeometry(1, 0, min(text_width, width), min(text_height, height))
    row_count, column_count = len(scene.tiles), len(scene.tiles[0])
    border_tiles = {*scene.tiles[0], *scene.tiles[-1], *(row[column] for row in scene.tiles for column in (0, -1))}
    for cell_height in _CELL_HEIGHTS:
        crop = cell_height - 1 if border_tiles == {"wall"} else 0
        board_width = 2 * (column_count * cell_height - 2 * crop)
        board_height = row_count * cell_height - 2 * crop
        if board_width <= width and board_height <= height:
            return BoardGeometry(cell_height, crop, board_width, board_height)
    return BoardGeometry(cell_height, crop, min(board_width, width // 2 * 2), min(board_height, height))


class BoardPanel(Panel[BoardView]):
    """Shows the result of an executed action, or an intended action, with arrows for the action probabilities.

    The scroll offset persists between views, and changes only when the player nears an edge of the viewport.
    """

    EXPORT_NAME = "board"

    def __init__(self, is_animated: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.is_animated = is_animated
        """Whether a win or a loss is animated."""
        self._ending_animation = FrameAnimation(self, self.request_redraw)
        self._viewport_origin = [0, 0]
        """The board row and column of the top left visible cell."""
        self._marks: CellMarks = {}
        self._row_cache: dict[int, tuple[object, list[list[Segment]]]] = {}
        """Maps a board row to the inputs that it was last drawn from, and the resulting lines."""

    def show_view(self, view: BoardView) -> None:
        """Also restart the ending animation if the scene or the episode status has changed."""
        if self.view is None or (view.episode_status, view.scene) != (self.view.episode_status, self.view.scene):
            # The last frame is the static image, so it is not counted.
            frame_count = len(_get_ending_frames(view)[1:]) if self.is_animated else 0
            self._ending_animation.start_playback(frame_count, _SECONDS_PER_FRAME)
        super().show_view(view)

    def set_marks(self, marks: CellMarks) -> None:
        """Replace the text drawn on the cells with `marks`."""
        if marks != self._marks:
            self._marks = dict(marks)
            self.request_redraw()

    @property
    def cell_width(self) -> int:
        """The width of a cell in terminal columns, or 0 if there is no view."""
        return 2 * fit_board(self.view.scene, *self.size).cell_height if self.view else 0

    def list_visible_cells(self) -> list[Cell]:
        """Return the cells in the viewport, in row-major order. The panel must have a view."""
        assert self.view
        rows, columns = self._update_viewport(self.view.scene, fit_board(self.view.scene, *self.size))
        return [(row, column) for row in rows for column in columns]

    def get_content_width(self, container: Size, viewport: Size) -> int:
        """Return the width under `width: auto`: that of the largest board that leaves space for the sidebar."""
        max_width = container.width - max(_MIN_SIDEBAR_WIDTH, container.width * 2 // 5)
        board_width = fit_board(self.view.scene, max_width, container.height).width if self.view else 0
        return max(board_width, min(max_width, _MIN_PANEL_WIDTH))

    def draw_strips(self, view: BoardView, size: Size, capabilities: TerminalCapabilities) -> Sequence[Strip]:
        """Return the board, centred in `size`. A board row is redrawn only if its inputs have changed."""
        scene = view.scene
        if scene.text:
            return draw_ansi_text(scene.text, size, capabilities)
        geometry = fit_board(scene, *size)
        rows, columns = self._update_viewport(scene, geometry)
        overrides = _build_overrides(view, self._marks, rows, columns, self._ending_animation.remaining_frame_count)
        for cell, annotations in build_arrow_annotations(view, geometry.cell_height).items():
            appearance = overrides.get(cell) or CellAppearance(scene.tiles[cell[0]][cell[1]])
            overrides[cell] = appearance._replace(annotations=tuple(annotations), mark="")
        lines: list[list[Segment]] = []
        for row in rows:
            contents = [overrides.get((row, column)) or scene.tiles[row][column] for column in columns]
            cache_key = contents, geometry, capabilities, columns, scene.fences, _get_wall_masks(scene, row)
            if row not in self._row_cache or self._row_cache[row][0] != cache_key:
                self._row_cache[row] = cache_key, _draw_row(scene, row, columns, contents, geometry, capabilities)
            lines += self._row_cache[row][1]
        blank_style = capabilities.resolve_style("")
        left_width = (size.width - geometry.width) // 2
        left_margin = Segment(" " * left_width, blank_style)
        right_margin = Segment(" " * (size.width - geometry.width - left_width), blank_style)
        top_margin = [Strip.blank(size.width, blank_style)] * ((size.height - geometry.height) // 2)
        cropped_lines = lines[geometry.border_crop :][: geometry.height]
        return top_margin + [Strip([left_margin, *line, right_margin], size.width) for line in cropped_lines]

    def _update_viewport(self, scene: Scene, geometry: BoardGeometry) -> tuple[range, range]:
        """Scroll so that the player is visible, and return the visible board rows and columns."""
        board_shape = len(scene.tiles), len(scene.tiles[0])
        viewport_shape = board_shape if geometry.cell_height > 1 else (geometry.height, geometry.width // 2)
        ranges = []
        for axis, (board_length, length) in enumerate(zip(board_shape, viewport_shape, strict=True)):
            start, position, margin = self._viewport_origin[axis], scene.player.cell[axis], length // 5
            # Recentring only near an edge sends far fewer bytes than scrolling at every step.
            if not start + margin <= position < start + length - margin:
                start = position - length // 2
            self._viewport_origin[axis] = start = min(max(start, 0), board_length - length)
            ranges.append(range(start, start + length))
        return ranges[0], ranges[1]


def _get_ending_frames(view: BoardView) -> Animation:
    """Return the animation that replaces the player in `view`. It is empty unless the episode was won or lost."""
    if view.episode_status != LOST:
        return WIN_ANIMATION if view.episode_status == WON else ()
    player = view.scene.player
    tile = view.scene.tiles[player.cell[0]][player.cell[1]]
    return get_piece_art(player.kind).loss_animation or get_tile_art(tile).loss_animation


def _build_overrides(
    view: BoardView, marks: CellMarks, rows: range, columns: range, remaining_frame_count: int
) -> dict[Cell, CellAppearance]:
    """Return the appearance of each cell that is more than its tile: highlighted, marked, or occupied by a piece."""
    scene, player = view.scene, view.scene.player

    def build_appearance(cell: Cell, piece: str = "", colour: str = "", facing: int = RIGHT) -> CellAppearance:
        tile = scene.tiles[cell[0]][cell[1]]
        return CellAppearance(tile, piece, colour, facing, is_highlighted=cell in view.hypothesis_cells)

    overrides = {
        cell: build_appearance(cell) for cell in view.hypothesis_cells if cell[0] in rows and cell[1] in columns
    }
    for cell, (text, colour) in {**marks, **_build_scroll_indicators(scene, rows, columns)}.items():
        overrides[cell] = build_appearance(cell)._replace(mark=text, mark_colour=colour)
    for index, piece in enumerate(scene.others):
        if piece.cell[0] in rows and piece.cell[1] in columns:
            art = get_piece_art(piece.kind)
            colour = art.colours[(piece.cell[0] if art.is_coloured_by_row else index) % len(art.colours)]
            overrides[piece.cell] = build_appearance(piece.cell, piece.kind, colour, piece.facing)
    if frames := _get_ending_frames(view):
        overrides[player.cell] = build_appearance(player.cell, *frames[-1 - remaining_frame_count], UP)
    else:
        facing = DIRECTIONS.index(view.action_name) if view.action_name in DIRECTIONS else player.facing
        colour = get_piece_art(player.kind).colours[0]
        overrides[player.cell] = build_appearance(player.cell, player.kind, colour, facing)
    return overrides


def _build_scroll_indicators(scene: Scene, rows: range, columns: range) -> CellMarks:
    """Return an arrow for each edge of the viewport beyond which the board continues."""
    if not (rows and columns):
        return {}
    middle_row, middle_column = rows[len(rows) // 2], columns[len(columns) // 2]
    edges = [
        (rows.start, (rows[0], middle_column), "▲"),
        (len(scene.tiles) - rows.stop, (rows[-1], middle_column), "▼"),
        (columns.start, (middle_row, columns[0]), "◄"),
        (len(scene.tiles[0]) - columns.stop, (middle_row, columns[-1]), "►"),
    ]
    return {cell: (arrow, "white") for hidden_count, cell, arrow in edges if hidden_count}


def _get_wall_masks(scene: Scene, row: int) -> list[tuple[bool, ...]]:
    """Return the wall masks of the rows `row - 1`, `row` and `row + 1`. A row outside the board is all wall."""
    outside_row = ("wall",) * len(scene.tiles[0])
    return [
        _compute_wall_mask(tuple(scene.tiles[index]) if 0 <= index < len(scene.tiles) else outside_row)
        for index in (row - 1, row, row + 1)
    ]


@lru_cache(maxsize=256)
def _compute_wall_mask(tiles: tuple[str, ...]) -> tuple[bool, ...]:
    return tuple(tile == "wall" for tile in tiles)


def _draw_row(
    scene: Scene,
    row: int,
    columns: range,
    contents: list[CellAppearance | str],
    geometry: BoardGeometry,
    capabilities: TerminalCapabilities,
) -> list[list[Segment]]:
    """Return the terminal lines of board row `row`. `contents` has an appearance or a tile name for each column."""
    lines: list[list[Span]] = [[] for _ in range(geometry.cell_height)]
    neighbourhoods = compute_neighbourhoods(*_get_wall_masks(scene, row))
    for column, content in zip(columns, contents, strict=True):
        appearance = CellAppearance(content) if isinstance(content, str) else content
        if appearance.tile == "wall":
            is_border = row in (0, len(scene.tiles) - 1) or column in (0, len(neighbourhoods) - 1)
            is_hollow = geometry.cell_height <= 2 or (is_border and geometry.border_crop > 0)
            appearance = appearance._replace(wall_neighbourhood=neighbourhoods[column], is_hollow=is_hollow)
        if scene.fences:
            cell = row, column
            appearance = appearance._replace(
                has_bottom_fence=(cell, DOWN) in scene.fences, has_right_fence=(cell, RIGHT) in scene.fences
            )
        for line, sprite_line in zip(lines, draw_sprite(appearance, geometry.cell_height, capabilities), strict=True):
            line.extend(sprite_line)
    return [
        _merge_characters(tuple(line[2 * geometry.border_crop :][: geometry.width]), capabilities) for line in lines
    ]


@lru_cache(maxsize=1024)
def _merge_characters(characters: tuple[Span, ...], capabilities: TerminalCapabilities) -> list[Segment]:
    """Return one segment for each group of adjacent `characters` that have the same style."""
    return capabilities.build_segments(merge_spans(characters))
