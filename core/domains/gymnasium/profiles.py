"""What `step` does not reveal about Gymnasium's toy-text environments: action names, tiles and goal states."""

from collections.abc import Sequence
from typing import Any

from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from core.grid.geometry import Cell

type Drawing = tuple[Sequence[Sequence[str]], Cell]
"""The rows of tiles and the player's cell, as `CustomGame.draw` returns them."""
_LAKE_TILES = {b"H": "water", b"G": "goal"}
_DEFAULT_GRID_WIDTH = 12


class EnvironmentProfile:
    """The default profile of the unwrapped `env`, which draws its `state_count` states as a plain grid.

    An `inner_state` is the index of one of those states.
    """

    actions: tuple[str, ...] = ()
    """The action names, if they are known."""

    def __init__(self, env: Any, state_count: int) -> None:
        self.env, self.state_count = env, state_count

    def is_goal(self, inner_state: int) -> bool:
        """Return whether terminating in `inner_state` is a win."""
        return False

    def build_tiles(self) -> Sequence[Sequence[str]]:
        """Return the tiles that all states share, by row and column."""
        return [["path"] * _DEFAULT_GRID_WIDTH] * (self.state_count // _DEFAULT_GRID_WIDTH + 1)

    def draw_state(self, inner_state: int) -> Drawing:
        """Return the tiles and the player's cell in `inner_state`."""
        tiles = self.build_tiles()
        return tiles, divmod(inner_state, len(tiles[0]))

    def relocate_player(self, inner_state: int, cell: Cell) -> int | None:
        """Return `inner_state` with the player moved to `cell`, or None if the player cannot be there."""
        tiles = self.build_tiles()
        return cell[0] * len(tiles[0]) + cell[1] if tiles[cell[0]][cell[1]] == "path" else None


class _FrozenLakeProfile(EnvironmentProfile):
    actions = ("left", "down", "right", "up")

    def is_goal(self, inner_state: int) -> bool:
        return bool(self.env.desc.flat[inner_state] == b"G")

    def build_tiles(self) -> Sequence[Sequence[str]]:
        return [[_LAKE_TILES.get(tile, "path") for tile in row] for row in self.env.desc.tolist()]


class _CliffWalkingProfile(EnvironmentProfile):
    actions = ("up", "right", "down", "left")

    def is_goal(self, inner_state: int) -> bool:
        return bool(inner_state == self.env.nS - 1)

    def build_tiles(self) -> Sequence[Sequence[str]]:
        height, width = self.env.shape
        return [["path"] * width] * (height - 1) + [["path", *["pit"] * (width - 2), "goal"]]


class _TaxiProfile(EnvironmentProfile):
    """The taxi's cell (row, column) is the tile (row + 1, 2 * column + 1), since `desc` includes the walls."""

    actions = ("down", "up", "right", "left", "pickup", "dropoff")

    def is_goal(self, inner_state: int) -> bool:
        _, _, passenger, destination = self.env.decode(inner_state)
        return bool(passenger == destination)

    def build_tiles(self) -> list[list[str]]:
        return [["wall" if tile in b"|-+" else "floor" for tile in row] for row in self.env.desc.tolist()]

    def draw_state(self, inner_state: int) -> Drawing:
        row, column, passenger, destination = self.env.decode(inner_state)
        tiles = self.build_tiles()
        for stop, (stop_row, stop_column) in enumerate(self.env.locs):
            if stop in (passenger, destination):
                tiles[stop_row + 1][2 * stop_column + 1] = "goal" if stop == destination else "capsule"
        return tiles, (row + 1, 2 * column + 1)

    def relocate_player(self, inner_state: int, cell: Cell) -> int | None:
        if cell[1] % 2 == 0 or self.build_tiles()[cell[0]][cell[1]] == "wall":
            return None
        _, _, passenger, destination = self.env.decode(inner_state)
        return int(self.env.encode(cell[0] - 1, cell[1] // 2, passenger, destination))


_PROFILES = {FrozenLakeEnv: _FrozenLakeProfile, CliffWalkingEnv: _CliffWalkingProfile, TaxiEnv: _TaxiProfile}


def get_profile_class(env: Any) -> type[EnvironmentProfile]:
    """Return the profile class of the unwrapped `env`, or the default one."""
    return next((profile for env_class, profile in _PROFILES.items() if isinstance(env, env_class)), EnvironmentProfile)
