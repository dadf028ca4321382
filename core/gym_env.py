"""The built-in games as Gymnasium environments. Importing this module registers them."""

import operator
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np

from core.domains.game import CUT_OFF, PLAYING, Game
from core.domains.registry import find_tile_art, get_builtin_boards, make_game
from core.domains.sampler import make_sampler
from core.jit import Ints, has
from core.mdp.dynamics_simulator import copy_dynamics
from core.utils.errors import TrainerError


def _get_tile_character(tile: str) -> str:
    art = find_tile_art(tile)
    return (art and art.export_character) or tile[0].upper()


class TrainerEnv(gymnasium.Env[Ints, np.int64]):
    """`game` (a name, a layout path or a `Game`) as an environment whose observation is the game's state.

    An action that `info["action_mask"]` excludes is replaced by a uniformly random legal one.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["ansi"], "render_fps": 4}  # type: ignore[misc]

    def __init__(self, game: str | Path | Game = "pacman", render_mode: str | None = None) -> None:
        if render_mode not in (None, "ansi"):
            raise TrainerError(f'render_mode must be "ansi" or None, not {render_mode!r:.80}')
        self.game = make_game(game)
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.MultiDiscrete(self.game.bounds)
        self.action_space = gymnasium.spaces.Discrete(len(self.game.actions))
        self._dynamics = copy_dynamics(self.game)
        self._state = self.game.sample_start_state()
        self._step_count = 0
        self._needs_reset = True

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Ints, dict[str, Any]]:
        """Start an episode, and return its first observation and `info`. `options` is ignored."""
        super().reset(seed=seed)
        self._state = self.game.sample_start_state(self.np_random.random())
        self._step_count = 0
        self._needs_reset = False
        return self._state.astype(np.int64), self._build_info()

    def step(self, action: np.int64) -> tuple[Ints, float, bool, bool, dict[str, Any]]:
        """Apply `action`, and return the observation, reward, terminated, truncated and `info`.

        Raises:
            TrainerError: `action` is outside the action space.
            ResetNeeded: No episode is in progress.
        """
        if self._needs_reset:
            raise gymnasium.error.ResetNeeded("call reset() before step(), and again after an episode ends")
        if not has(self._dynamics.get_legal_actions(self._state), self._validate_action(action)):
            action = self.np_random.choice(np.flatnonzero(self._build_info()["action_mask"]))
        sampler = make_sampler(self.np_random.random())
        reward, episode_status = self._dynamics.apply_action(self._state, int(action), sampler)
        self._step_count += 1
        terminated = episode_status not in (PLAYING, CUT_OFF)
        truncated = not terminated and bool(episode_status == CUT_OFF or self._step_count >= self.game.step_cap)
        self._needs_reset = terminated or truncated
        return self._state.astype(np.int64), float(reward), terminated, truncated, self._build_info()

    def render(self) -> Any:
        """Return the board as text with one character for each cell, or None unless `render_mode` is "ansi"."""
        if self.render_mode != "ansi":
            return None
        scene = self.game.build_scene(self._state)
        rows = [[_get_tile_character(tile) for tile in row] for row in scene.tiles]
        for piece in (*scene.others, scene.player):
            rows[piece.cell[0]][piece.cell[1]] = "@" if piece is scene.player else piece.kind[0].upper()
        return "\n".join(map("".join, rows))

    def _validate_action(self, action: Any) -> int:
        with suppress(TypeError):
            if 0 <= (index := operator.index(action)) < len(self.game.actions):
                return index
        raise TrainerError(f"action must be an integer from 0 to {len(self.game.actions) - 1}, not {action!r:.80}")

    def _build_info(self) -> dict[str, Any]:
        legal_actions = self._dynamics.get_legal_actions(self._state)
        is_legal = [has(legal_actions, action) for action in range(len(self.game.actions))]
        return {"action_mask": np.array(is_legal, np.int8)}


for _name in get_builtin_boards():
    gymnasium.register(f"tui_trainer/{_name}-v0", f"{__name__}:TrainerEnv", kwargs={"game": _name})
