"""Parses the rules in a mission file's [goal] or [habit] table, and validates them against the boards."""

import re

from core.domains.game import Game
from core.missions.goal import FINISH_TILES, FOOD_TILES, Goal, TransitionPattern, find_matching_cells
from core.utils.errors import make_unknown_name_error
from core.utils.toml_table import TomlTable

RULE_KEYS = ("never", "finish", "first")
_CELL_KEYS = ("rows", "columns", "on")
_RANGE = re.compile(r"\s*(\d{1,9})\s*(?:(?:-|–|to)\s*(\d{1,9})\s*)?")


def parse_goal(table: TomlTable, text: str, games: list[Game]) -> Goal:
    """Return the goal with the rules in `table` and the description `text`.

    Every pattern must match a cell on each board of `games`. Names are validated against the first.
    """
    patterns = {
        rule_key: tuple(_parse_pattern(pattern_table, rule_key, games) for pattern_table in table.get_tables(rule_key))
        for rule_key in RULE_KEYS
    }
    return Goal(text, **patterns)


def _parse_pattern(table: TomlTable, rule_key: str, games: list[Game]) -> TransitionPattern:
    keys = _CELL_KEYS if rule_key == "first" else (*_CELL_KEYS, "moves", "beside")
    table.reject_unknown_keys(keys)
    if not any(key in table for key in keys):
        raise table.make_error("", f"{rule_key} needs one of: {', '.join(keys)}")
    scenes = [game.build_scene(game.sample_start_state()) for game in games]
    tiles = {tile for row in scenes[0].tiles for tile in row}
    piece_kinds = {piece.kind for piece in scenes[0].others}
    pattern = TransitionPattern(
        rows=_parse_indices(table, "rows", max(len(scene.tiles) for scene in scenes)),
        columns=_parse_indices(table, "columns", max(len(scene.tiles[0]) for scene in scenes)),
        tile="".join(_parse_names(table, "on", sorted(tiles), max_count=1)),
        action_names=frozenset(_parse_names(table, "moves", list(games[0].actions))),
        adjacent_kind="".join(_parse_names(table, "beside", sorted(piece_kinds), max_count=1)),
    )
    required_tiles = {
        "never": tiles - {"wall"},
        "finish": tiles.intersection(FINISH_TILES) or tiles,
        "first": set(FOOD_TILES),
    }[rule_key]
    if not all(find_matching_cells([pattern], scene, required_tiles) for scene in scenes):
        tile_names = " or ".join(sorted(required_tiles))
        raise table.make_error("", f"this {rule_key} covers no {tile_names}; count from 1, walls included")
    return pattern


def _parse_names(table: TomlTable, key: str, valid_names: list[str], max_count: int = 9) -> list[str]:
    """Return the entries of `valid_names` that the value of `key` lists, in any letter case."""
    canonical_names = {name.lower(): name for name in valid_names}
    names = [str(name).strip().lower() for name in table.get_list(key)]
    if len(names) > max_count:
        raise table.make_error(key, f"{key} takes at most {max_count}, not {len(names)}", max_count)
    for index, name in enumerate(names):
        if name not in canonical_names:
            raise table.make_error(key, str(make_unknown_name_error(f"value of {key}", name, valid_names)), index)
    return [canonical_names[name] for name in names]


def _parse_indices(table: TomlTable, key: str, size: int) -> frozenset[int]:
    """Return the 0-based indices for `key`, whose value is as 3, "2-4" or "1, 5-6", or a list of such, up to `size`."""
    indices = set[int]()
    for element_index, element in enumerate(table.get_list(key)):
        for range_text in str(element).lower().split(","):
            match = _RANGE.fullmatch(range_text)
            low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
            if not 1 <= low <= high <= size:
                requirement = f'{key} must be numbers from 1 to {size}, such as 1 or "1-{size}"'
                raise table.make_error(key, f"{requirement}, not {range_text.strip()[:40]!r}", element_index)
            indices.update(range(low - 1, high))
    return frozenset(indices)
