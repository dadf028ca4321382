"""Stores learned teacher policies in the user's cache directory, in one file for each game name.

A file is one line with a checksum, followed by JSON.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from core.domains.live_game import LiveGame
from core.teachers.model_based import PolicyTable
from core.utils.atomic_write import replace_atomically
from core.utils.digests import compute_digest, compute_engine_digest


class CachedPolicy(NamedTuple):
    """A learned policy and its measured returns."""

    policy: PolicyTable
    returns: list[float]
    """The discounted return of each selection episode."""
    mean_return: float
    """The mean undiscounted return on held-out seeds."""


def store_policy(game: LiveGame, cached: CachedPolicy) -> None:
    """Write `cached` as the policy of `game`. Does nothing if `game` has no identity, or the file cannot be written."""
    if not game.identity:
        return
    policy = {observation.hex(): actions for observation, actions in cached.policy.items()}
    content = json.dumps([policy, cached.returns, cached.mean_return]).encode()
    with suppress(OSError):
        path = _get_cache_path(game)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replace_atomically(path) as file:
            file.write(_compute_checksum(game, content) + b"\n" + content)


def load_policy(game: LiveGame) -> CachedPolicy | None:
    """Return the cached policy of `game`; or None if it is missing or corrupt, or the game or engine has changed."""
    try:
        checksum, _, content = _get_cache_path(game).read_bytes().partition(b"\n")
    except OSError:
        return None
    if checksum != _compute_checksum(game, content):
        return None
    encoded_policy, returns, mean_return = json.loads(content)
    policy = {bytes.fromhex(observation): actions for observation, actions in encoded_policy.items()}
    return CachedPolicy(policy, returns, mean_return)


def _get_cache_path(game: LiveGame) -> Path:
    return user_cache_path("tui-trainer") / "teachers" / compute_digest(ascii(game.name).encode())[:20]


def _compute_checksum(game: LiveGame, content: bytes) -> bytes:
    return compute_digest(f"{compute_engine_digest()} {game.identity} ".encode() + content).encode()
