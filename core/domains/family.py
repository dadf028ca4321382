"""The registration record of a built-in game."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from core.domains.game import Game
from core.grid.layout import Layout
from core.jit import State
lazy from core.domains.art import Art

type ArtLoader = Callable[[], Art]


class ApproximateOracle(Protocol):
    """A policy for boards too large to solve. It is a NamedTuple of kernels, so that the training loop compiles."""

    def find_good_actions(self, state: State) -> int:
        """Return the actions to approve in `state`, as a bit mask."""


@dataclass(frozen=True, kw_only=True)
class GameFamily[GameT: Game]:
    """A built-in game on all of its boards. Its package defines one, and `registry.GAME_FAMILIES` lists it."""

    game_class: type[GameT]
    matches_layout: Callable[[Layout], bool]
    """Returns whether a layout is intended for this game, even if it has errors, which `parse_layout` then reports."""
    parse_layout: Callable[[Layout], GameT]
    boards: Mapping[str, str]
    """The description of each named board. Its layout is the file NAME.lay in `board_directory`."""
    board_directory: Path
    load_art: ArtLoader | None = None
    """Returns the tiles and pieces that `SHARED_ART` lacks. It is a function so that only drawing imports them."""
    make_approximate_oracle: Callable[[GameT], ApproximateOracle] | None = None
