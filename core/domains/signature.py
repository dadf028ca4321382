"""The signature that a save stores of a game that it cannot rebuild, such as a plug-in's, to detect later changes."""

import math
import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from core.domains.custom import StateTuple
from core.domains.game import CUT_OFF, LOST, PLAYING, WON, Game, cache_per_game
from core.domains.live_game import LiveGame
from core.domains.sampler import make_sampler
from core.jit import has
from core.utils.errors import TrainerError

_PROBED_STATE_COUNT = 24
_PROBED_EPISODE_LENGTH = 12
_UNIFORM_SAMPLES = (np.arange(8) + 0.5) / 8
_GYMNASIUM_GAMES_WITH_WINS = re.compile(r"gym:(FrozenLake(8x8)?|CliffWalking(Slippery)?|Taxi|Blackjack)(-v\d+)?")
# Keys of the save format: each action's checksum of its successors, and of its rewards.
_SUCCESSORS_KEY, _REWARDS_KEY = "leads", "pays"


class _Transition(NamedTuple):
    state: StateTuple
    action: int
    next_state: StateTuple
    reward: float
    episode_status: int


@cache_per_game
def compute_signature(game: Game) -> dict[str, Any]:
    """Return the action and feature names of `game`, and checksums of its transitions from its first few states.

    A save stores the layout of a game that has one, so such a game needs at most its action names.
    """
    if game.layout:
        return {"actions": list(game.actions)} if game.name.startswith("gym:") else {}
    names = {"actions": list(game.actions), "features": list(game.features)}
    return {**names, "has_wins": game.has_wins, **_compute_checksums(game, _probe_transitions(game))}


def has_inferred_wins(header: dict[str, Any]) -> bool:
    """Return whether the win rate in a save's `header` may be one that 0.2.0 or earlier inferred from rewards."""
    name = str(header["game"])
    is_legacy = name.startswith("gym:") and not header["layout"] and "has_wins" not in header.get("game_marks", ())
    return is_legacy and not _GYMNASIUM_GAMES_WITH_WINS.fullmatch(name)


def restore_action_names(game: Game, saved_signature: dict[str, Any]) -> Game:
    """Return a Gymnasium `game` with the action names of `saved_signature`, since rules are stored by their text."""
    names = tuple(map(str, saved_signature.get("actions", game.default_actions)))
    are_names_valid = len(set(names)) == len(names) == len(game.actions)
    if not game.name.startswith("gym:") or names == game.actions or not are_names_valid:
        return game
    renamed_game: Game = game.cache.setdefault((restore_action_names, names), replace(game, actions=names))
    return renamed_game


def require_same_game(game: Game, saved_signature: dict[str, Any]) -> None:
    """Raise TrainerError unless `game` matches `saved_signature`.

    The rewards may differ, unless they are only permuted among the actions.
    """
    if game.layout:  # The game was rebuilt from the layout in the save.
        return
    signature = compute_signature(game)
    if game.name.startswith("gym:") and "has_wins" not in saved_signature:
        saved_signature = _upgrade_gymnasium_signature(game, saved_signature)
    for key in "actions", "features":
        if saved_signature[key] != signature[key]:
            saved_names = ", ".join(map(str, saved_signature[key])) or "none"
            raise make_game_changed_error(game, f"its {key} were {saved_names}")
    saved_rewards, rewards = saved_signature[_REWARDS_KEY], signature[_REWARDS_KEY]
    are_rewards_permuted = saved_rewards != rewards and sorted(saved_rewards) == sorted(rewards)
    if are_rewards_permuted or saved_signature[_SUCCESSORS_KEY] != signature[_SUCCESSORS_KEY]:
        raise make_game_changed_error(game, "its actions had other outcomes")


def make_game_changed_error(game: Game, difference: str) -> TrainerError:
    """Return the error for a save that does not match `game`. `difference` describes the game as it was saved."""
    return TrainerError(f"the game {game.name} has changed since this was saved: {difference}; put it back as it was")


def _upgrade_gymnasium_signature(game: Game, saved_signature: dict[str, Any]) -> dict[str, Any]:
    """Translate a signature from 0.2.0, which inferred WON from a threshold on the reward."""
    signature, transitions = compute_signature(game), _probe_transitions(game)

    def compute_legacy_checksums(threshold: float) -> list[int]:
        legacy_transitions = [
            transition
            if transition.episode_status in (PLAYING, CUT_OFF)
            else transition._replace(episode_status=WON if transition.reward >= threshold else LOST)
            for transition in transitions
        ]
        return _compute_checksums(game, legacy_transitions)[_SUCCESSORS_KEY]

    thresholds = {math.inf, *(transition.reward for transition in transitions if transition.episode_status != PLAYING)}
    has_same_rewards = saved_signature[_REWARDS_KEY] == signature[_REWARDS_KEY]
    if has_same_rewards or saved_signature[_SUCCESSORS_KEY] in map(compute_legacy_checksums, thresholds):
        return saved_signature | {_SUCCESSORS_KEY: signature[_SUCCESSORS_KEY]}
    return saved_signature


def _compute_checksums(game: Game, transitions: list[_Transition]) -> dict[str, list[int]]:
    successors: list[set[Any]] = [set() for _ in game.actions]
    rewards: list[set[Any]] = [set() for _ in game.actions]
    for state, action, next_state, reward, episode_status in transitions:
        successors[action].add((state, next_state if episode_status == PLAYING else (), int(episode_status)))
        rewards[action].add((state, float(reward)))
    return {
        key: [zlib.crc32(repr(sorted(entries)).encode()) for entries in entries_by_action]
        for key, entries_by_action in ((_SUCCESSORS_KEY, successors), (_REWARDS_KEY, rewards))
    }


def _probe_transitions(game: Game) -> list[_Transition]:
    return list(_probe_episodes(game) if isinstance(game, LiveGame) else _probe_states(game))


def _probe_states(game: Game) -> Iterator[_Transition]:
    """Yield sampled transitions from the first few reachable states, always expanding the smallest one next."""
    reached_states = {tuple(game.sample_start_state(uniform_sample).tolist()) for uniform_sample in _UNIFORM_SAMPLES}
    expanded_states: set[StateTuple] = set()
    while reached_states - expanded_states and len(expanded_states) < _PROBED_STATE_COUNT:
        state = min(reached_states - expanded_states)
        expanded_states.add(state)
        legal_actions = game.dynamics.get_legal_actions(np.array(state, np.int32))
        actions = [action for action in range(len(game.actions)) if has(legal_actions, action)]
        for action, uniform_sample in product(actions, _UNIFORM_SAMPLES):
            state_array = np.array(state, np.int32)
            reward, episode_status = game.dynamics.apply_action(state_array, action, make_sampler(uniform_sample))
            next_state = tuple(state_array.tolist())
            yield _Transition(state, action, next_state, reward, episode_status)
            if episode_status == PLAYING:
                reached_states.add(next_state)


def _probe_episodes(game: LiveGame) -> Iterator[_Transition]:
    """Yield the first transitions of one episode for each combination of a seed and a first action."""
    environment, action_count = game.make_environment(), len(game.actions)
    for (stride, uniform_sample), first_action in product(enumerate(_UNIFORM_SAMPLES.tolist()), range(action_count)):
        environment.reset_episode(uniform_sample)
        for step in range(min(_PROBED_EPISODE_LENGTH, game.step_cap)):
            state = tuple(environment.observation.tolist())
            action = (first_action + stride * step // 3) % action_count
            episode_status = environment.step(action)
            next_state = tuple(environment.observation.tolist())
            yield _Transition(state, action, next_state, environment.reward[0], episode_status)
            if episode_status != PLAYING:
                break
