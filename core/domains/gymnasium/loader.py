"""Loads a Gymnasium environment as a game whose dynamics are those of its `step`, including all its wrappers."""

import gymnasium

from core.domains.game import Game
from core.domains.gymnasium.factory import has_table, make_env, translate_environment_errors
from core.domains.gymnasium.model_free import build_model_free_game
from core.domains.gymnasium.tabular import build_tabular_game


class RegistrySnapshot:
    """A cache key that changes when any ID is registered again, since an entry point may make other IDs."""

    def __init__(self) -> None:
        self._specs = list(gymnasium.registry.values())  # Holding them prevents the reuse of their ids.
        self._key = tuple((id(spec), spec.max_episode_steps) for spec in self._specs)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RegistrySnapshot) and self._key == other._key


def load_gymnasium_game(name: str, layout: str) -> Game:
    """Return the game `name` ("gym:ID"), or raise TrainerError. A non-empty `layout` replaces a FrozenLake's map."""
    with translate_environment_errors(name):
        env = make_env(name.removeprefix("gym:"), layout)
        return build_tabular_game(name, env, layout) if has_table(env) else build_model_free_game(name, env)
