"""Creates an environment deterministically, so that saves and workers get the same game, and reports its errors."""

import math
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.envs.toy_text.frozen_lake import MAPS, FrozenLakeEnv

from core.domains.rng_discovery import ExternalGenerators
from core.utils.errors import TrainerError

_LAKE_MAP_PATTERN = re.compile(r"[A-Z]+(\n[A-Z]+)*")


def make_env(env_id: str, layout: str, spec: EnvSpec | None = None) -> Any:
    """Return a new environment, with any randomness in its constructor seeded by `env_id`.

    Args:
        env_id: A registered Gymnasium ID.
        layout: If not empty, a result of `extract_layout`, which replaces the map of a FrozenLake.
        spec: Overrides the current registration of `env_id`.
    """
    # Gymnasium would import the module that precedes a colon, and `env_id` may come from a save.
    if ":" in env_id:
        raise TrainerError("register the environment in a plug-in, and name its ID alone")
    with (
        ExternalGenerators().isolate_state(zlib.crc32(env_id.encode(errors="replace"))),
        warnings.catch_warnings(action="ignore"),
        _override_lake_map(layout.split("\n")) if layout else nullcontext(),
    ):
        env = gymnasium.make(spec or env_id)
    env.unwrapped.render_mode = None  # An environment that is registered as "human" would render every step.
    return env


def has_table(env: Any) -> bool:
    """Return whether `env` has discrete actions and publishes a transition table and a start distribution."""
    is_published = hasattr(env.unwrapped, "P") and hasattr(env.unwrapped, "initial_state_distrib")
    return is_published and isinstance(env.action_space, gymnasium.spaces.Discrete)


def convert_reward(reward: Any) -> float:
    """Return `reward` as a float, or raise TrainerError if it is not a finite scalar."""
    try:
        value = float(reward)
    except TypeError, ValueError:
        raise TrainerError(
            f"the reward must be a scalar, not {reward!r:.80}; reduce it to one number with a TransformReward wrapper"
        ) from None
    if not math.isfinite(value):
        raise TrainerError(f"the reward must be finite, not {value}")
    return value


def make_environment_error(name: str, error: Exception) -> TrainerError:
    """Return `error`, which the environment of the game `name` raised, as a one-line error that begins with `name`."""
    type_prefix = "" if isinstance(error, TrainerError) else f"{type(error).__name__}: "
    message = " ".join(str(error).split()).removeprefix(f"{name}: ")
    return TrainerError(f"{name}: {type_prefix}{message}")


@contextmanager
def translate_environment_errors(name: str) -> Iterator[None]:
    """Re-raise any exception in the block as a TrainerError about the game `name`."""
    try:
        yield
    except Exception as error:
        raise make_environment_error(name, error) from error


def extract_layout(env: Any) -> str:
    """Return the map of `env` if it is a FrozenLake with a non-standard one, and otherwise "".

    A save stores it, since a plug-in may generate a new map each time that it is loaded.
    """
    if not isinstance(env.unwrapped, FrozenLakeEnv):
        return ""
    rows = [b"".join(row).decode() for row in np.asarray(env.unwrapped.desc).tolist()]
    layout = "\n".join(rows)
    return layout if rows not in MAPS.values() and _LAKE_MAP_PATTERN.fullmatch(layout) else ""


@contextmanager
def _override_lake_map(rows: list[str]) -> Iterator[None]:
    """Patch the constructor of FrozenLakeEnv to use `rows`, since an entry point may not forward keyword arguments."""
    lake_class: Any = FrozenLakeEnv
    original_init = lake_class.__init__

    def initialize_lake(lake: Any, render_mode: Any = None, desc: Any = None, *args: Any, **kwargs: Any) -> None:
        original_init(lake, render_mode, rows, *args, **kwargs)

    lake_class.__init__ = initialize_lake
    try:
        yield
    finally:
        lake_class.__init__ = original_init
