"""The policy by which a simulated person labels actions for a goal. It knows the dynamics, and observes only scenes.

It solves the game exactly with the adversaries removed, and then subtracts a short-horizon risk of colliding with them.
"""

from functools import cached_property, lru_cache

import numpy as np

from core.domains.game import LOST, PLAYING, WON, Game, Scene
from core.interactive.view_builders import freeze_scene
from core.jit import Floats
from core.mdp.solver import compute_action_values, get_pair_indices
from core.mdp.transition_table import get_transition_table
from core.missions.goal import Goal, SceneTransition

_STEP_COST = 0.01
"""On a scale where a win earns 1, and a loss or a violation of the goal costs 1."""
_DISCOUNT = 0.999
_VALUE_TOLERANCE = 0.6 * _STEP_COST
"""An action is approved if its value is within this of the best."""
_SAMPLE_EPSILON = 1e-9
"""Subtracted from an outcome's cumulative probability, to give a uniform sample that selects that outcome."""


class GoalPolicy:
    """A near-optimal policy for winning `game` without violating `goal`."""

    def __init__(self, game: Game, goal: Goal) -> None:
        self._game, self._goal = game, goal
        self._relaxed_game = game.remove_adversaries()

    def list_approved_actions(self, scene: Scene) -> list[str]:
        """Return the names of the near-optimal actions in `scene`, best first; none if `scene` is unreachable.

        Raises:
            TooLargeError: If the game is too large to solve even without its adversaries.
        """
        has_adversaries = self._relaxed_game is not self._game
        values = self._action_values.get(freeze_scene(scene._replace(others=()) if has_adversaries else scene))
        if values is None:
            return []
        if has_adversaries:
            risks = self._game.estimate_collision_risks(scene, self._goal.find_forbidden_cells(scene))
            values = values - 2 * np.round(risks, 1)
        ranked_actions = np.argsort(-values, kind="stable").tolist()
        min_value = values.max() - _VALUE_TOLERANCE
        return [self._relaxed_game.actions[action] for action in ranked_actions if values[action] >= min_value]

    @cached_property
    def _action_values(self) -> dict[Scene, Floats]:
        """Q* of the game without adversaries, by scene. Each array has shape (actions,)."""
        game = self._relaxed_game
        table = get_transition_table(game)
        states = table.state_index.states
        scenes = [freeze_scene(game.build_scene(state)) for state in states]
        rewards = (table.episode_statuses == WON) - (table.episode_statuses == LOST) * 1.0 - _STEP_COST
        for outcome_index, pair_index in enumerate(get_pair_indices(table).tolist()):
            episode_status = table.episode_statuses[outcome_index]
            if pair_index == 0 or episode_status == LOST:  # Pair 0 is the start distribution.
                continue
            row, action = divmod(pair_index - 1, len(game.actions))
            if episode_status == PLAYING:
                next_scene = scenes[table.next_rows[outcome_index]]
            else:  # The table has no row for a terminal state.
                uniform_sample = table.cumulative_probabilities[outcome_index] - _SAMPLE_EPSILON
                next_scene = game.build_scene(game.sample_next_state(states[row], action, uniform_sample))
            transition = SceneTransition(scenes[row], game.actions[action], next_scene, episode_status == WON)
            if self._goal.describe_violation(transition):
                rewards[outcome_index] -= 1.0
        values = compute_action_values(table, rewards, _DISCOUNT, tolerance=1e-5)
        assert values is not None
        return dict(zip(scenes, values.T, strict=True))


@lru_cache(maxsize=16)
def get_goal_policy(game: Game, goal: Goal) -> GoalPolicy:
    """Return the cached `GoalPolicy` for `game` and `goal`."""
    return GoalPolicy(game, goal)
