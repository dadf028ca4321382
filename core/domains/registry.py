"""Looks up and builds games, by name or from a layout."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

from core.domains.custom import CustomGame
from core.domains.custom_adapter import adapt_custom_game
from core.domains.family import ApproximateOracle, GameFamily
from core.domains.frogger import FROGGER
from core.domains.game import Game
from core.domains.maze import MAZE
from core.domains.pacman import PACMAN
from core.grid.layout import MAX_BYTES, Layout
from core.utils.errors import TrainerError, make_unknown_name_error
lazy from core.domains.art import SHARED_ART, Art, PieceArt, TileArt
lazy from core.domains.gymnasium.loader import RegistrySnapshot, load_gymnasium_game

GAME_FAMILIES: list[GameFamily[Any]] = [PACMAN, FROGGER, MAZE]
"""The built-in games, in listing order. A layout belongs to the last one that matches it."""
_CUSTOM_GAME_FACTORIES: dict[str, Callable[[], CustomGame]] = {}
_registration_count = 0


def add_game(name: str, make: Callable[[], CustomGame]) -> None:
    """Register `make`, a `CustomGame` subclass or a function that returns an instance, as the game `name`.

    It replaces an earlier game of that name. Raises TrainerError if `name` is that of a built-in board.
    """
    global _registration_count
    if name in get_builtin_boards():
        raise TrainerError(f"{name} is a built-in game; choose another name")
    _CUSTOM_GAME_FACTORIES[name] = make
    _registration_count += 1
    clear_game_cache()


def get_registration_count() -> int:
    """Return the number of `add_game` calls. A cache that holds games by name includes it in its key."""
    return _registration_count


def get_builtin_boards() -> dict[str, str]:
    """Return the description of each built-in board, by name."""
    return {name: description for family in GAME_FAMILIES for name, description in family.boards.items()}


def find_tile_art(name: str) -> TileArt | None:
    """Return the appearance of the tile `name`, or None if no game defines it."""
    return next((art.tiles[name] for art in _iterate_art() if name in art.tiles), None)


def find_piece_art(name: str) -> PieceArt | None:
    """Return the appearance of the piece `name`, or None if no game defines it."""
    return next((art.pieces[name] for art in _iterate_art() if name in art.pieces), None)


def _iterate_art() -> Iterator[Art]:
    yield SHARED_ART
    yield from (family.load_art() for family in GAME_FAMILIES if family.load_art)


def make_approximate_oracle(game: Game) -> ApproximateOracle | None:
    """Return a new approximate oracle for `game`, or None if its family registers none."""
    for family in GAME_FAMILIES:
        if isinstance(game, family.game_class) and family.make_approximate_oracle:
            return family.make_approximate_oracle(game)
    return None


def get_game_descriptions() -> dict[str, str]:
    """Return the one-line description of each built-in board and each added game, by name."""
    return get_builtin_boards() | {
        name: (make.__doc__ or "").strip().partition("\n")[0] for name, make in _CUSTOM_GAME_FACTORIES.items()
    }


def make_game(game: str | Path | Game) -> Game:
    """Return the game that `game` identifies. Recently built games are cached.

    Args:
        game: The name of a built-in or added game, "gym:ID", the path of a layout file, or a `Game` to return as it is.

    Raises:
        TrainerError: The name is unknown, or the layout or the environment is invalid.
    """
    if isinstance(game, Game):
        return game
    if not isinstance(game, str | PathLike):
        raise TrainerError(
            f"a game is given by its name or path, not as a {type(game).__name__} object, so that saves and workers can"
            ' make it again; name a CustomGame with add_game, or an environment with gymnasium.register and "gym:ID"'
        )
    name, path = str(game), Path(game)
    if name in _CUSTOM_GAME_FACTORIES or name.startswith("gym:"):
        return rebuild_game(name, "")
    for family in GAME_FAMILIES:
        if name.lower() in family.boards:
            path = family.board_directory / f"{name.lower()}.lay"
    try:
        with path.open(encoding="utf-8-sig") as file:
            return game_from_text(file.read(MAX_BYTES + 1), path.stem)
    except FileNotFoundError:
        raise make_unknown_name_error("game or layout file", name, get_game_descriptions()) from None
    except UnicodeDecodeError:
        raise TrainerError(f"{name} is not UTF-8 text; save the layout as UTF-8") from None
    except (OSError, ValueError) as error:
        raise TrainerError(f"cannot read {name}: {getattr(error, 'strerror', error)}") from None


def game_from_text(text: str, name: str = "layout") -> Game:
    """Return the game `name` with the layout `text`, or raise a TrainerError that locates the first error in it."""
    if len(text) > MAX_BYTES:
        raise TrainerError(f"{name}: a layout may have at most {MAX_BYTES:,} characters")
    return rebuild_game(name, text or "\n")


def rebuild_game(name: str, layout: str) -> Game:
    """Return the game with `name` and the `layout` text, as a save or an experiment's task records them."""
    if (
        name in _CUSTOM_GAME_FACTORIES
        or not name.startswith("gym:")
        or (layout and not layout.replace("\n", "").isalpha())
    ):
        return _build_game(name, layout)
    if find_spec("gymnasium") is None:
        raise TrainerError('gym: games need Gymnasium; install the "gym" extra')
    return _build_game(name, layout, RegistrySnapshot())


def clear_game_cache() -> None:
    """Discard the cached games, so that each is built again when it is next requested."""
    _build_game.cache_clear()


@lru_cache(maxsize=8)
def _build_game(name: str, layout: str, registry_snapshot: RegistrySnapshot | None = None) -> Game:
    if registry_snapshot is not None:
        return load_gymnasium_game(name, layout)
    if layout:
        parsed_layout = Layout(name, layout)
        family = next(family for family in reversed(GAME_FAMILIES) if family.matches_layout(parsed_layout))
        game: Game = family.parse_layout(parsed_layout)
        return game
    if name in _CUSTOM_GAME_FACTORIES:
        return adapt_custom_game(name, _CUSTOM_GAME_FACTORIES[name]())
    raise TrainerError(f"the game {name[:80]!r} comes from a plug-in; load that with --plugin")
