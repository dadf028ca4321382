"""The slippery maze `Game`: its layout parser, its potentials and its scenes."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.domains.game import LOST, PLAYING, WON, Game, Piece, Scene
from core.domains.maze.dynamics import FEATURES, PIT_REWARD, MazeDynamics
from core.domains.maze.formats import parse_geometry
from core.grid.geometry import DIRECTIONS, Cell
from core.grid.layout import Layout
from core.grid.search import UNREACHABLE, compute_distances
from core.jit import Floats, State
lazy from core.domains.maze.predicates import MazeHypothesisSpace


class _SettingRange(NamedTuple):
    default: float
    minimum: float
    maximum: float


_SETTINGS = {
    "goal": _SettingRange(1.0, 0.001, 1e6),
    "step": _SettingRange(-0.001, -1e6, -1e-6),
    "restart": _SettingRange(0.0, 0, 1),
    "progress": _SettingRange(0.0, 0.01, 1),
}
_LAMPS_SETTING = "lamps"
_LAMP_FALLOFF = 0.25


@dataclass(eq=False, kw_only=True)
class Maze(Game):
    """One slippery maze."""

    dynamics: MazeDynamics
    tiles: list[list[str]]
    fences: frozenset[tuple[Cell, int]]
    lamps: tuple[Cell, ...]
    """The cells of the layout's `lamps` setting."""

    def build_scene(self, state: State) -> Scene:
        return Scene(self.tiles, Piece("walker", divmod(int(state[0]), len(self.tiles[0]))), (), self.fences)

    def make_vocabulary(self) -> MazeHypothesisSpace:
        return MazeHypothesisSpace(self.dynamics, len(self.tiles[0]))

    def relocate_player(self, state: State, cell: Cell) -> State | None:
        row, column = cell
        return np.array([row * len(self.tiles[0]) + column], np.int32) if self.tiles[row][column] == "path" else None


def parse_maze(layout: Layout) -> Maze:
    """Return the game that `layout` describes, or raise TrainerError."""
    height, width, neighbours, fences, get_cell_indices = parse_geometry(layout)
    settings = _parse_settings(layout)
    start_position = layout.find_unique_cell("S", "start")
    [start_cell] = get_cell_indices([start_position])
    goal_cells = get_cell_indices(layout.find_required_cells("G", "goal"))
    pit_cells = get_cell_indices(layout.find_cells("OH"))
    cell_statuses = np.full(height * width, PLAYING, np.int64)
    cell_statuses[goal_cells] = WON
    cell_statuses[pit_cells] = LOST
    goal_distances = compute_distances(goal_cells, neighbours, terminal_nodes=pit_cells)
    if goal_distances[start_cell] == UNREACHABLE:
        raise layout.make_cell_error(*start_position, "no path leads from this start to a goal")
    if settings["restart"]:
        goal_distances = np.minimum(goal_distances, goal_distances[start_cell] + 1)
    goal_reward, step_reward = settings["goal"], settings["step"]
    lamps = _parse_lamps(layout, height, width)
    if lamps is not None:
        potentials = goal_reward * compute_lamp_potential(lamps, height, width).ravel()
    elif settings["progress"]:
        # The paper's Φ assumes a fixed rate of progress, which slips can exceed, so it may not be admissible.
        potentials = goal_reward + step_reward * goal_distances / settings["progress"]
    else:
        potentials = np.maximum(goal_reward + step_reward * (goal_distances - 1), PIT_REWARD)
    actions = (*DIRECTIONS, "restart") if settings["restart"] else DIRECTIONS
    step_cap = 20 * max(height * width, 50)
    tiles = np.array(["path", "goal", "pit"])[cell_statuses]
    tiles[get_cell_indices(layout.find_cells("#"))] = "wall"
    return Maze(
        name=layout.name,
        kind="maze",
        layout=layout.text,
        dynamics=MazeDynamics(
            neighbours, cell_statuses, goal_distances, potentials, start_cell, len(actions), goal_reward, step_reward
        ),
        actions=actions,
        features=FEATURES,
        bounds=np.array([height * width], np.int64),
        discount=1.0,
        step_cap=step_cap,
        highest_value=goal_reward,
        lowest_value=PIT_REWARD + step_reward * step_cap,
        max_outcome_count=3,
        supports_lamps=True,
        tiles=tiles.reshape(height, width).tolist(),
        lamps=lamps or (),
        fences=fences,
    )


def compute_lamp_potential(lamps: Sequence[Cell], height: int, width: int) -> Floats:
    """Return Φ as a fraction of the goal's reward, with shape (`height`, `width`).

    It is 1 - 0.25 d, where d is the Manhattan distance to the nearest of `lamps`, ignoring walls. With no lamps it is 1
    everywhere, as in plain R-max.
    """
    rows, columns = np.indices((height, width))
    distances = np.full((height, width), UNREACHABLE if lamps else 0)
    for row, column in lamps:
        distances = np.minimum(distances, abs(rows - row) + abs(columns - column))
    return np.asarray(1.0 - _LAMP_FALLOFF * distances)


def _parse_lamps(layout: Layout, height: int, width: int) -> tuple[Cell, ...] | None:
    """Return the distinct lamp cells in order of appearance, or None if `layout` has no `lamps` setting."""
    lines = [line for line in layout.options if line.text.split("=")[0].strip() == _LAMPS_SETTING]
    lamps: list[Cell] = []
    for line in lines:
        for token in re.sub(r"\s*,\s*", ",", line.text.partition("=")[2]).split():
            match = re.fullmatch(r"(\d{1,3}),(\d{1,3})", token)
            if not (match and 1 <= int(match[1]) <= height and 1 <= int(match[2]) <= width):
                raise layout.make_line_error(line, 0, f"a lamp is a row and a column, from 1,1 to {height},{width}")
            lamps.append((int(match[1]) - 1, int(match[2]) - 1))
    return tuple(dict.fromkeys(lamps)) if lines else None


def _parse_settings(layout: Layout) -> dict[str, float]:
    settings = {name: setting.default for name, setting in _SETTINGS.items()}
    for line in layout.options:
        name, _, text = (token.strip() for token in line.text.partition("="))
        if name == _LAMPS_SETTING:
            continue
        if name not in _SETTINGS:
            known_names = ", ".join([*_SETTINGS, _LAMPS_SETTING])
            raise layout.make_line_error(line, 0, f"unknown setting {name[:40]!r}; use {known_names}")
        _, minimum, maximum = _SETTINGS[name]
        try:
            settings[name] = {"yes": 1.0, "no": 0.0}[text] if name == "restart" else float(text)
        except KeyError, ValueError:
            settings[name] = math.nan
        if not minimum <= settings[name] <= maximum:
            expected = "yes or no" if name == "restart" else f"a number from {minimum:g} to {maximum:g}"
            raise layout.make_line_error(line, line.text.index("=") + 1, f"{name} must be {expected}")
    return settings
