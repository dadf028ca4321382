"""The claims of Asmuth, Littman and Zinkov (2008) about potential-based shaping."""

import numpy as np
import pytest

from core import WON, CustomGame, Outcome, Session, game_from_text, make_game, solve
from core.agents.learners.counted_model import ACTION, SOURCE, SUCCESSOR, TRANSITION_COUNT
from core.domains.custom_adapter import adapt_custom_game
from tests.core.agents.fixtures import NO_TEACHER
from tests.helpers import play_episodes

DEFAULT_M = 5
MAX_ITERATIONS = 20_000


class TwoBranchGame(CustomGame):
    """Two branches of two steps each, with returns of 5 and 10."""

    actions = ("left", "right")
    highest_value, lowest_value, discount = 10.0, -10.0, 1.0

    def __init__(self, potentials):
        self.potentials = potentials

    def starts(self):
        return [(1.0, (0,))]

    def outcomes(self, state, action):
        return [Outcome(1.0, (1 + action,), 0.0) if state == (0,) else Outcome(1.0, state, 5.0 * state[0], WON)]

    def potential(self, state):
        return self.potentials[state[0]]

    def draw(self, state):
        return ["..."], (0, state[0])


def list_actions(game, agent):
    session = Session(game, agent, NO_TEACHER)
    return [session.step().action for _ in range(1500)]


def count_known_pairs(session):
    return (session.runner.learner.model.sample_counts[: session.runner.row_count] >= DEFAULT_M).sum()


def step_until_pair_becomes_known(session):
    known_count = count_known_pairs(session)
    for _ in range(MAX_ITERATIONS):
        session.step()
        session.apply_pending_update()
        if count_known_pairs(session) != known_count:
            return
    pytest.fail(f"no pair became known in {MAX_ITERATIONS} steps")


def compute_reference_q(session, unknown_values):
    """Return Q from value iteration on the learner's counts, with `unknown_values` for each row's unknown actions."""
    game, model, row_count = session.game, session.runner.learner.model, session.runner.row_count
    sample_counts, reward_sums = model.sample_counts[:row_count], model.reward_sums[:row_count]
    links = model.links[: model.count_used_links()].T
    pair_indices = links[SOURCE] * len(game.actions) + links[ACTION]
    values = unknown_values
    for _ in range(MAX_ITERATIONS):
        weighted_values = links[TRANSITION_COUNT] * values[links[SUCCESSOR]]
        value_sums = np.bincount(pair_indices, weighted_values, sample_counts.size).reshape(sample_counts.shape)
        known_q = (reward_sums + game.discount * value_sums) / np.maximum(sample_counts, 1)
        q = np.where(sample_counts >= DEFAULT_M, known_q, unknown_values[:, None])
        previous_values, values = values, np.maximum(q.max(axis=1), game.lowest_value)
        if np.abs(values - previous_values).max() < 1e-12:
            break
    return q


@pytest.mark.slow
def test_constant_potential_of_vmax_reproduces_plain_rmax():
    maze = make_game("maze-4x6")
    constant_potential_maze = game_from_text(maze.layout, "flat")
    constant_potential_maze.dynamics.potentials[:] = maze.highest_value
    unshaped_actions = list_actions(maze, "rmax")
    assert list_actions(constant_potential_maze, "rmax+potential") == unshaped_actions
    assert list_actions(maze, "rmax+potential") != unshaped_actions


@pytest.mark.parametrize("agent", ["rmax+potential:m=1", "q+potential:alpha=1,epsilon=0", "artdp+potential:t_max=0.01"])
def test_shaping_preserves_optimal_policy(agent):
    game = game_from_text("%%%%%%%\n%. P .%\n% %%% %\n%    .%\n%%%%%%%")
    returns = play_episodes(Session(game, agent, NO_TEACHER), 120).curve.points["return"]
    assert returns[-10:].tolist() == [solve(game).optimal_return] * 10


@pytest.mark.parametrize(
    ("potentials", "is_admissible", "expected_return"), [((10, 10, 10), True, 10), ((10, 10, 1), False, 5)]
)
def test_shaped_rmax_is_suboptimal_only_with_inadmissible_potential(potentials, is_admissible, expected_return):
    game = adapt_custom_game("fork", TwoBranchGame(potentials))
    assert solve(game).admissible == is_admissible
    returns = play_episodes(Session(game, "rmax+potential", NO_TEACHER), 300).curve.points["return"]
    assert returns[-50:].tolist() == [expected_return] * 50


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["rmax", "rmax+potential:model=frozen"])
@pytest.mark.parametrize("game_name", ["maze-4x6", "frogger"])
def test_incremental_planning_matches_full_value_iteration(game_name, agent):
    session = Session(game_name, agent, NO_TEACHER, seed=2)
    game = session.game
    for _ in range(30):
        step_until_pair_becomes_known(session)
        unknown_values = [
            game.dynamics.compute_potential(state) if "potential" in agent else game.highest_value
            for state in session.runner.get_states()
        ]
        expected_q = compute_reference_q(session, np.array(unknown_values))[2:]
        q = session.runner.learner.q[2 : session.runner.row_count]
        assert q == pytest.approx(expected_q, abs=1e-4)
        greedy_values = expected_q[np.arange(len(q)), q.argmax(axis=1)]
        assert (greedy_values >= expected_q.max(axis=1) - 1e-4).all()
