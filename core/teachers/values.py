"""What teachers compute from a game's transition table: Q*, error probabilities, and finite-horizon policies."""

import math

import numpy as np

from core.domains.game import PLAYING, Game, cache_per_game
from core.jit import Floats, Ints
from core.mdp.solver import compute_action_values, solve
from core.mdp.transition_table import get_transition_table

_TIE_TOLERANCE = 1e-10


@cache_per_game
def compute_optimal_action_values(game: Game) -> Floats:
    """Return Q* of `game`, with shape (table rows, actions) and -inf for illegal actions."""
    return _apply_bellman_backup(game, solve(game).values)


def compute_error_probabilities(game: Game, beta: float) -> Floats:
    """Return 1 / (1 + exp(`beta`·gap / median gap)) for `game`, with shape (table rows, actions).

    A suboptimal action's gap is V* - Q*, and the median is over those. An optimal action's gap is the smallest in its
    state. Where every legal action is optimal, the probability is 0.
    """
    action_values = compute_optimal_action_values(game)
    action_bits = 1 << np.arange(len(game.actions))
    is_optimal = (solve(game).optimal[:, None] & action_bits) > 0
    regrets = np.where(is_optimal, np.inf, action_values.max(axis=1, keepdims=True) - action_values)
    gaps = np.where(is_optimal, regrets.min(axis=1, keepdims=True), regrets)
    probabilities = np.zeros(action_values.shape)
    if (is_finite := np.isfinite(gaps)).any():
        odds = np.exp(-beta * gaps[is_finite] / np.median(regrets[np.isfinite(regrets)]))
        probabilities[is_finite] = odds / (1.0 + odds)
    return probabilities


def compute_myopic_actions(game: Game, horizon: int) -> Ints:
    """Return a bit mask for each table row of `game`: the actions that maximise the `horizon`-step return."""
    table = get_transition_table(game)
    action_values = _apply_bellman_backup(game, np.zeros(len(table.legal_actions)))
    for _ in range(horizon - 1):
        action_values = _apply_bellman_backup(game, action_values.max(axis=1))
    thresholds = action_values.max(axis=1, keepdims=True) - _TIE_TOLERANCE * np.abs(table.rewards).max()
    return np.asarray((action_values >= thresholds) @ (1 << np.arange(len(game.actions))))


def _apply_bellman_backup(game: Game, next_values: Floats) -> Floats:
    """Return E[r + γ·next_values(s′)], with shape (table rows, actions)."""
    table = get_transition_table(game)
    targets = table.rewards + game.discount * next_values[table.next_rows] * (table.episode_statuses == PLAYING)
    action_values = compute_action_values(table, targets, discount=0.0, tolerance=math.inf)
    assert action_values is not None
    return action_values.T
