"""Lays out the action probabilities as arrows around the cell in which the displayed action was selected.

A board cell is `cell_height` terminal rows by `2 * cell_height` columns.
"""

from collections.abc import Iterator

from core.domains.game import Scene
from core.grid.geometry import DIRECTIONS, DOWN, LEFT, OFFSETS, RIGHT, UP, Cell
from core.interactive.views import BoardView
from tui_trainer.widgets.sprites import Annotation, get_tile_art

ACTION_SYMBOLS = {"up": "↑", "down": "↓", "left": "←", "right": "→", "stay": "·", "restart": "↺"}
_ARROWHEADS = "▲▼◄►"
"""Indexed by direction."""
_MIN_PROBABILITY = 0.05
_MIN_PROBABILITY_WITHOUT_PERCENTAGE = 0.15
"""The threshold for cells one row high, which have no space for a percentage."""


def build_arrow_annotations(view: BoardView, cell_height: int) -> dict[Cell, list[Annotation]]:
    """Return the annotations, by cell, that show the action probabilities of `view` at `cell_height`.

    An arrow is drawn on the cell that its action leads to. If the player has moved, the arrow of the executed action
    is drawn on the previous cell instead.
    """
    scene = view.scene
    origin = view.previous_cell or scene.player.cell
    occupied_cells = {scene.player.cell, *(piece.cell for piece in scene.others)}
    annotations_by_cell: dict[Cell, list[Annotation]] = {}
    for action_name, probability in _select_actions(view, cell_height):
        direction = DIRECTIONS.index(action_name) if action_name in DIRECTIONS else None
        is_chosen = action_name == view.action_name
        has_moved = is_chosen and origin != scene.player.cell
        cell = origin if has_moved else _find_destination(scene, origin, direction)
        is_occupied = cell in occupied_cells
        text = _format_arrow(action_name, direction, probability, is_chosen, cell_height, is_occupied)
        if is_occupied and cell_height < 3:  # A piece and a percentage do not both fit.
            if cell_height == 1 or direction is None:
                continue
            text = _ARROWHEADS[direction]
        if is_occupied and cell_height == 3 and annotations_by_cell.get(cell):
            continue  # A second annotation would make the piece unrecognizable.
        is_centre_free = not is_occupied and get_tile_art(scene.tiles[cell[0]][cell[1]]).is_bare
        blocked_side = None
        if cell == origin and not has_moved:
            blocked_side = UP if direction is None else direction
        annotations = annotations_by_cell.setdefault(cell, [])
        for y, x in _list_positions(cell_height, len(text), is_centre_free, blocked_side):
            annotation = Annotation(y, x, text, _get_arrow_style(is_chosen, cell_height))
            if not any(_is_overlapping(annotation, other) for other in annotations):
                annotations.append(annotation)
                break
    return annotations_by_cell


def _is_overlapping(first: Annotation, second: Annotation) -> bool:
    return first.y == second.y and first.x < second.x + len(second.text) and second.x < first.x + len(first.text)


def _get_arrow_style(is_chosen: bool, cell_height: int) -> str:
    if not is_chosen:
        return "arrow"
    return "reverse white on night" if cell_height > 1 else "bold white"


def _list_positions(
    cell_height: int, text_width: int, is_centre_free: bool, blocked_side: int | None
) -> list[tuple[int, int]]:
    """Return the (y, x) offsets in a cell at which an annotation may start, in order of preference.

    The middle row is used only if `is_centre_free`. The annotation of a blocked action is aligned to `blocked_side`.
    """
    middle_rows = [(cell_height - 1) // 2] if is_centre_free else []
    bottom_row = cell_height - 1
    if blocked_side == UP:
        y_offsets = [0, *middle_rows, bottom_row]
    elif blocked_side == DOWN:
        y_offsets = [bottom_row, *middle_rows, 0]
    else:
        y_offsets = [*middle_rows, bottom_row, 0]
    max_x = 2 * cell_height - text_width
    if blocked_side == LEFT:
        x_offsets = [0]
    elif blocked_side == RIGHT or cell_height == 1:
        x_offsets = [max_x]
    else:
        x_offsets = [max_x // 2, max_x, 0]
    return [(y, x) for y in y_offsets for x in x_offsets]


def _select_actions(view: BoardView, cell_height: int) -> Iterator[tuple[str, float | None]]:
    """Yield the name and probability of each action to draw: the chosen one, then the others by probability."""
    min_probability = _MIN_PROBABILITY if cell_height > 1 else _MIN_PROBABILITY_WITHOUT_PERCENTAGE
    if view.action_name:
        yield view.action_name, dict(view.action_probabilities).get(view.action_name)
    for action_name, probability in sorted(view.action_probabilities, key=lambda pair: -pair[1]):
        is_drawable = action_name in DIRECTIONS or action_name == "stay"
        if action_name != view.action_name and probability >= min_probability and is_drawable:
            yield action_name, probability


def _find_destination(scene: Scene, cell: Cell, direction: int | None) -> Cell:
    """Return the neighbour of `cell` in `direction`, or `cell` if there is no direction or the move is blocked."""
    if direction is None:
        return cell
    row, column = neighbour = cell[0] + OFFSETS[direction][0], cell[1] + OFFSETS[direction][1]
    is_open = 0 <= row < len(scene.tiles) and 0 <= column < len(scene.tiles[0]) and scene.tiles[row][column] != "wall"
    fence = min(cell, neighbour), DOWN if direction in (UP, DOWN) else RIGHT
    return neighbour if is_open and fence not in scene.fences else cell


def _format_arrow(
    action_name: str,
    direction: int | None,
    probability: float | None,
    is_chosen: bool,
    cell_height: int,
    is_compact: bool,
) -> str:
    """Return an arrow and a percentage, truncated to the cell's width.

    A higher `probability` has more arrowheads, up to three, unless `is_compact`.
    """
    if cell_height == 1:
        return ACTION_SYMBOLS.get(action_name, "·") * (2 if is_chosen else 1)
    cell_width = 2 * cell_height
    percentage = "" if probability is None else f"{probability:.0%}"
    if direction is None:
        candidates = [f"·{percentage}", "·"]
        if action_name.isascii():  # Other characters may be wider than one column.
            candidates.insert(0, f"{action_name} {percentage}".strip())
        return next(text for text in candidates if len(text) <= cell_width)
    if is_compact:
        max_length = 1
    elif probability is None:
        max_length = 2
    else:
        max_length = 1 + (probability > 1 / 3) + (probability > 2 / 3)
    arrow = _ARROWHEADS[direction] * max(min(max_length, cell_width - len(percentage) - 1), 1)
    percentage = percentage[: cell_width - len(arrow)]
    return percentage + arrow if direction == RIGHT else arrow + percentage
