"""A mission's goal, as predicates on transitions between scenes. It uses only what the screen would show."""

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from core.domains.game import Scene
from core.grid.geometry import Cell

FOOD_TILES = ("pellet", "capsule")
FINISH_TILES = ("goal", "pellet")


class SceneTransition(NamedTuple):
    """One executed action, with the scenes before and after it."""

    scene: Scene
    action_name: str
    next_scene: Scene
    is_win: bool


class TransitionPattern(NamedTuple):
    """A conjunction of conditions on a transition and its destination cell. An empty field always matches."""

    rows: frozenset[int] = frozenset()
    """The destination's row, counted from 0."""
    columns: frozenset[int] = frozenset()
    """The destination's column, counted from 0."""
    tile: str = ""
    """The destination's tile before the transition."""
    action_names: frozenset[str] = frozenset()
    adjacent_kind: str = ""
    """A kind of piece that is adjacent to the destination after the transition."""

    def matches_cell(self, scene: Scene, cell: Cell) -> bool:
        """Return whether `cell` of `scene` satisfies `rows`, `columns` and `tile`."""
        row, column = cell
        is_in_region = (not self.rows or row in self.rows) and (not self.columns or column in self.columns)
        return is_in_region and self.tile in ("", scene.tiles[row][column])

    def iter_cells(self, scene: Scene) -> Iterator[Cell]:
        """Yield the cells of `scene` that satisfy `matches_cell`."""
        all_cells = ((row, column) for row, tiles in enumerate(scene.tiles) for column in range(len(tiles)))
        return (cell for cell in all_cells if self.matches_cell(scene, cell))

    def matches_transition(self, transition: SceneTransition) -> bool:
        """Return whether `transition` satisfies every condition."""
        row, column = cell = transition.next_scene.player.cell
        if not self.matches_cell(transition.scene, cell):
            return False
        if self.action_names and transition.action_name not in self.action_names:
            return False
        piece_cells = (piece.cell for piece in transition.next_scene.others if piece.kind == self.adjacent_kind)
        return not self.adjacent_kind or any(
            abs(piece_row - row) + abs(piece_column - column) == 1 for piece_row, piece_column in piece_cells
        )


class Goal(NamedTuple):
    """An episode satisfies a goal if it is won and no transition violates a rule. The fields are the TOML keys."""

    text: str
    never: tuple[TransitionPattern, ...] = ()
    """No transition may match one of these."""
    finish: tuple[TransitionPattern, ...] = ()
    """If there are any, the winning transition must match one."""
    first: tuple[TransitionPattern, ...] = ()
    """No other pellet may be eaten while there is food in a cell that one of these matches."""

    def describe_violation(self, transition: SceneTransition) -> str:
        """Return how `transition` violates a rule, as a phrase that completes "It ..."; or ""."""
        for pattern in self.never:
            if pattern.matches_transition(transition):
                return _describe_forbidden_transition(pattern, transition)
        if (
            transition.is_win
            and self.finish
            and not any(pattern.matches_transition(transition) for pattern in self.finish)
        ):
            return "finished in the wrong place"
        row, column = cell = transition.next_scene.player.cell
        if self.first and transition.scene.tiles[row][column] == "pellet":
            priority_cells = find_matching_cells(self.first, transition.scene, FOOD_TILES)
            if priority_cells and cell not in priority_cells:
                return "ate that pellet too soon"
        return ""

    def find_target_cells(self, scene: Scene) -> frozenset[Cell]:
        """Return the cells of `scene` in which to finish, or whose food must be eaten first."""
        finish_cells = find_matching_cells(self.finish, scene, FINISH_TILES)
        return finish_cells | find_matching_cells(self.first, scene, FOOD_TILES)

    def find_forbidden_cells(self, scene: Scene) -> frozenset[Cell]:
        """Return the cells of `scene`, other than walls, that are forbidden whatever the action and the pieces."""
        return frozenset(
            (row, column)
            for pattern in self.never
            if not (pattern.action_names or pattern.adjacent_kind)
            for row, column in pattern.iter_cells(scene)
            if scene.tiles[row][column] != "wall"
        )


def find_matching_cells(patterns: Iterable[TransitionPattern], scene: Scene, tiles: Container[str]) -> frozenset[Cell]:
    """Return the cells of `scene` that match any of `patterns` and contain one of `tiles`."""
    return frozenset(
        (row, column)
        for pattern in patterns
        for row, column in pattern.iter_cells(scene)
        if scene.tiles[row][column] in tiles
    )


def _describe_forbidden_transition(pattern: TransitionPattern, transition: SceneTransition) -> str:
    if pattern.adjacent_kind:
        return f"came next to a {pattern.adjacent_kind}"
    if pattern.tile in FOOD_TILES:
        return f"ate a {pattern.tile} that it should have left"
    return f"chose {transition.action_name} where it must not" if pattern.action_names else "went out of bounds"
