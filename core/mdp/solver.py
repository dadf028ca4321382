"""Solves a game exactly, by value iteration on its transition table."""

from typing import NamedTuple

import numpy as np

from core.domains.game import PLAYING, WON, Game, cache_per_game
from core.jit import Floats, Ints
from core.mdp.transition_table import TransitionTable, get_transition_table
from core.utils.errors import TrainerError

# For values, both tolerances are relative to the game's reward scale.
_CONVERGENCE_TOLERANCE = 1e-13
_TIE_TOLERANCE = 1e-10
_MAX_SWEEPS = 100_000


class Solution(NamedTuple):
    """The optimal values, actions and return of a game."""

    table: TransitionTable
    values: Floats
    """V* of each of the table's states, with the game's discount."""
    optimal: Ints
    """Each state's optimal actions under that discount, as a bit mask. The oracle takes the first."""
    optimal_return: float
    """The maximum expected undiscounted return within `step_cap` steps, over all policies."""
    win_rate: float | None
    """The win probability of a policy that attains `optimal_return`; None unless `game.has_wins`."""
    admissible: bool | None
    """Whether Φ ≥ V* in every state; None if the game has no potential."""

    @property
    def states(self) -> int:
        """The number of reachable non-terminal states."""
        return len(self.values)


@cache_per_game
def solve(game: Game) -> Solution:
    """Return the exact solution of `game`, which is cached.

    Raises:
        TooLargeError: If `game` has no transition table.
        TrainerError: If value iteration does not converge.
    """
    table = get_transition_table(game)
    scale = max(abs(game.highest_value), np.abs(table.rewards).max())
    action_values = compute_action_values(table, table.rewards, game.discount, _CONVERGENCE_TOLERANCE * scale)
    if action_values is None:
        raise TrainerError(
            f"the values of {game.name} do not converge with discount={game.discount:g}; give it a discount below 1"
        )
    values = action_values.max(axis=0)
    min_optimal_values = values - _TIE_TOLERANCE * scale
    action_bits = 1 << np.arange(len(game.actions))[:, None]
    optimal_return, win_rate = _solve_finite_horizon(table, game.step_cap, scale)
    return Solution(
        table,
        values,
        optimal=((action_values >= min_optimal_values) * action_bits).sum(axis=0),
        optimal_return=optimal_return,
        win_rate=win_rate if game.has_wins else None,
        admissible=bool((table.potentials >= min_optimal_values).all()) if game.has_potential else None,
    )


def compute_action_values(table: TransitionTable, rewards: Floats, discount: float, tolerance: float) -> Floats | None:
    """Compute Q* by value iteration.

    Args:
        rewards: The reward of each of the outcomes of `table`.
        discount: γ.
        tolerance: Iteration stops when no state's value changes by more than this.

    Returns:
        An array of shape (actions, states), with -inf for illegal actions; or None if it does not converge.
    """
    state_count, action_count = table.features.shape[:2]
    pair_indices, probabilities = get_pair_indices(table), _compute_probabilities(table)
    bootstrap_weights = discount * probabilities * (table.episode_statuses == PLAYING)

    def sum_by_pair(weights: Floats) -> Floats:
        sums = np.bincount(pair_indices, weights, 1 + state_count * action_count)
        return sums[1:].reshape(state_count, action_count).T

    expected_rewards = _mask_illegal_actions(table, sum_by_pair(probabilities * rewards))
    values, next_rows = np.zeros(state_count), table.next_rows.astype(np.intp)
    for _ in range(_MAX_SWEEPS):
        action_values = np.ascontiguousarray(expected_rewards + sum_by_pair(bootstrap_weights * values[next_rows]))
        previous_values, values = values, action_values.max(axis=0)
        if np.abs(values - previous_values).max() <= tolerance:
            return action_values
    return None


def get_pair_indices(table: TransitionTable) -> Ints:
    """Return the index of the state-action pair of each outcome of `table`. See `TransitionTable` for the indexing."""
    return np.repeat(np.arange(len(table.outcome_offsets) - 1), np.diff(table.outcome_offsets))


@cache_per_game
def evaluate_discounted_policy(game: Game) -> float:
    """Return the expected undiscounted return, within `game.step_cap` steps, of the oracle's (discounted) policy."""
    table, optimal_actions = get_transition_table(game), solve(game).optimal
    rows, actions = np.divmod(get_pair_indices(table) - 1, len(game.actions))
    first_optimal_action = optimal_actions & -optimal_actions  # The lowest set bit.
    on_policy = np.flatnonzero((rows >= 0) & (first_optimal_action[rows] == 1 << actions))
    rows, probabilities, outcomes = rows[on_policy], _compute_probabilities(table)[on_policy], table.outcomes[on_policy]
    distribution, expected_return = _get_initial_distribution(table), 0.0
    for _ in range(game.step_cap):
        outcome_probabilities = distribution[rows] * probabilities
        expected_return += float((outcome_probabilities * outcomes["reward"]).sum())
        continuing_probabilities = outcome_probabilities * (outcomes["episode_status"] == PLAYING)
        distribution = np.bincount(outcomes["next_row"], continuing_probabilities, len(distribution))
        if distribution.sum() < 1e-15:
            break
    return expected_return


def _solve_finite_horizon(table: TransitionTable, step_count: int, scale: float) -> tuple[float, float]:
    """Return the maximum expected undiscounted return in `step_count` steps, and that policy's win probability.

    This is backward induction, so the policy may depend on the steps left. Ties in return go to the action that is
    likelier to win. It stops early at a fixed point.
    """
    state_count, action_count = table.features.shape[:2]
    probabilities, pair_indices = _compute_probabilities(table), get_pair_indices(table)
    is_step = pair_indices > 0
    # Action-major order makes the maximum over actions a pass over contiguous rows.
    rows, actions = np.divmod(pair_indices - 1, action_count)
    pair_indices = actions * state_count + rows

    def sum_by_pair(indices: Ints, weights: Floats) -> Floats:
        return np.bincount(indices, weights, action_count * state_count).reshape(action_count, state_count)

    rewards = _mask_illegal_actions(table, sum_by_pair(pair_indices[is_step], (probabilities * table.rewards)[is_step]))
    immediate_wins = sum_by_pair(pair_indices[is_step], (probabilities * (table.episode_statuses == WON))[is_step])
    is_continuing = is_step & (table.episode_statuses == PLAYING)
    indices, weights = pair_indices[is_continuing], probabilities[is_continuing]
    next_rows = table.next_rows[is_continuing].astype(int)
    tolerance = _CONVERGENCE_TOLERANCE * scale
    values, wins = np.zeros(state_count), np.zeros(state_count)
    for _ in range(step_count):
        action_values = rewards + sum_by_pair(indices, weights * values[next_rows])
        action_wins = immediate_wins + sum_by_pair(indices, weights * wins[next_rows])
        previous_values, previous_wins = values, wins
        values = action_values.max(axis=0)
        wins = (action_wins * (action_values >= values - tolerance)).max(axis=0)
        if np.abs(values - previous_values).max() <= tolerance and np.abs(wins - previous_wins).max() <= _TIE_TOLERANCE:
            break
    distribution = _get_initial_distribution(table)
    return float((distribution * values).sum()), min(float((distribution * wins).sum()), 1.0)


def _compute_probabilities(table: TransitionTable) -> Floats:
    """Return the probability of each outcome, given its state-action pair."""
    cumulative = table.cumulative_probabilities
    is_first = np.arange(len(cumulative)) == table.outcome_offsets[get_pair_indices(table)]
    return cumulative - np.where(is_first, 0.0, np.roll(cumulative, 1))


def _mask_illegal_actions(table: TransitionTable, action_values: Floats) -> Floats:
    """Return `action_values`, of shape (actions, states), with -inf for illegal actions."""
    action_bits = 1 << np.arange(len(action_values))[:, None]
    return np.where(table.legal_actions & action_bits, action_values, -np.inf)


def _get_initial_distribution(table: TransitionTable) -> Floats:
    starts = slice(table.outcome_offsets[1])
    return np.bincount(table.next_rows[starts], _compute_probabilities(table)[starts], len(table.legal_actions))
