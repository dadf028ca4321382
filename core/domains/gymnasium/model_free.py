"""Adapts an environment with no transition table to a `LiveGame`."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs.toy_text import BlackjackEnv

from core.domains.custom import CustomGame, compute_value_bounds
from core.domains.game import Game
from core.domains.gymnasium.driver import Driver
from core.domains.gymnasium.episode_status import classify_blackjack, classify_by_success, classify_without_wins
from core.domains.gymnasium.factory import make_env, translate_environment_errors
from core.domains.gymnasium.identity import compute_environment_digest, compute_identity
from core.domains.gymnasium.probing import RandomProbe
from core.domains.gymnasium.spaces import ObservationEncoder, enumerate_actions
from core.domains.gymnasium.wrappers import find_time_limits, get_action_names, list_layers
from core.domains.live_game import LiveGame, LiveGameSpec
from core.jit import State

_MAX_STEP_CAP = 100_000
_BLACKJACK_ACTION_NAMES = ("stick", "hit")
_BLACKJACK_COMPONENT_NAMES = ("your sum", "dealer shows", "usable ace")


@dataclass(eq=False, kw_only=True)
class _ModelFreeGame(LiveGame):
    encoder: ObservationEncoder
    component_names: tuple[str, ...]
    """If not empty, the names of an observation's components, for a space that has none."""

    def format_observation(self, state: State) -> list[str]:
        components = self.encoder.decode_state(state.tolist())
        if not self.component_names and not any(name for name, _ in components):
            components = [("observation", [value for _, values in components for value in values])]
        names = self.component_names or [name for name, _ in components]
        width = max(map(len, names))
        return [
            f"{name:{width}}  {' '.join(map(str, values))}" for name, (_, values) in zip(names, components, strict=True)
        ]


def build_model_free_game(name: str, env: Any) -> Game:
    """Return the game `name` ("gym:ID"), given `env`, a new instance of that environment, which it does not step."""
    env_id, layers = name.removeprefix("gym:"), list_layers(env)
    encoder = ObservationEncoder(env.observation_space)
    default_action_names = tuple(enumerate_actions(env.action_space))
    time_limit = min(find_time_limits(layers).values(), default=None)
    # The spec is bound now, so that registering the ID again does not change a game that is already open.
    create_env = partial(make_env, env_id, "", gymnasium.registry.get(env_id))
    probe = RandomProbe(lambda driver_class: driver_class(name, create_env()), len(default_action_names), time_limit)
    is_blackjack = all(isinstance(layer, BlackjackEnv | wrappers.TimeLimit) for layer in layers)
    default_classifier = classify_blackjack if is_blackjack else classify_without_wins
    classify_status = classify_by_success if probe.reports_success else default_classifier
    fingerprint = compute_environment_digest(env, (probe.episodes, probe.step_cap))

    def make_environment() -> Driver:
        with translate_environment_errors(name):
            return probe.driver_class(name, create_env(), classify_status)

    terminal_rewards = probe.terminal_rewards
    if max(terminal_rewards + probe.nonterminal_rewards) <= 0:
        # Random actions may never reach a positive reward, but an optimistic learner must assume that one exists.
        terminal_rewards = [*terminal_rewards, max([1.0, *map(abs, terminal_rewards)])]
    highest_value, lowest_value = compute_value_bounds(terminal_rewards, probe.nonterminal_rewards, CustomGame.discount)
    return _ModelFreeGame(
        name=name,
        kind=name,
        layout="",
        dynamics=LiveGameSpec(len(default_action_names), highest_value),
        actions=_BLACKJACK_ACTION_NAMES if is_blackjack else get_action_names(layers) or default_action_names,
        bounds=np.array(encoder.bounds, np.int64),
        discount=CustomGame.discount,
        step_cap=min(probe.step_cap, _MAX_STEP_CAP),
        highest_value=highest_value,
        lowest_value=lowest_value,
        max_outcome_count=CustomGame.most_outcomes,
        make_environment=make_environment,
        has_wins=classify_status is not classify_without_wins,
        fingerprint=fingerprint,
        identity=compute_identity(env, fingerprint),
        encoder=encoder,
        component_names=_BLACKJACK_COMPONENT_NAMES if is_blackjack else (),
    )
