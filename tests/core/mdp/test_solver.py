"""The optimal return is the maximum expected undiscounted return within the step cap."""

import random
from functools import cache

import pytest

from core import LOST, PLAYING, WON, CustomGame, Outcome, make_game, solve
from core.domains.custom_adapter import adapt_custom_game
from core.mdp.solver import evaluate_discounted_policy


def make_tabular_game(transitions, step_cap, discount):
    class TabularGame(CustomGame):
        actions, highest_value, lowest_value, draw = ("a", "b"), 100.0, -100.0, None

        def starts(self):
            return [(1.0, (0,))]

        def outcomes(self, state, action):
            return transitions[state[0]][action]

    TabularGame.step_cap, TabularGame.discount = step_cap, discount
    return adapt_custom_game("tabular", TabularGame())


@pytest.mark.parametrize("seed", range(20))
def test_optimal_return_matches_expectimax_on_random_games(seed):
    rng = random.Random(seed)

    def sample_outcome(probability):
        return Outcome(probability, (rng.randrange(5),), rng.uniform(-3, 3), rng.choice([PLAYING] * 4 + [WON, LOST]))

    transitions = [[[sample_outcome(0.25), sample_outcome(0.75)] for _ in range(2)] for _ in range(5)]

    @cache
    def run_expectimax(state, steps_left):
        """Return the best expected return and its win probability."""
        if not steps_left:
            return 0.0, 0.0
        candidates = []
        for outcomes in transitions[state]:
            value = wins = 0.0
            for probability, next_state, reward, episode_status in outcomes:
                next_result = (
                    run_expectimax(next_state[0], steps_left - 1)
                    if episode_status == PLAYING
                    else (0.0, episode_status == WON)
                )
                value, wins = value + probability * (reward + next_result[0]), wins + probability * next_result[1]
            candidates.append((value, wins))
        return max(candidates)

    step_cap = rng.randint(1, 60)
    solution = solve(make_tabular_game(transitions, step_cap, discount=0.5))
    assert (solution.optimal_return, solution.win_rate) == pytest.approx(run_expectimax(0, step_cap))


def test_optimal_return_exceeds_discounted_policy_when_reward_is_delayed():
    transitions = [
        [[Outcome(1.0, (0,), 6.0, WON)], [Outcome(1.0, (1,), 0.0)]],
        [[Outcome(1.0, (1,), 10.0, WON)]] * 2,
    ]
    game = make_tabular_game(transitions, step_cap=2, discount=0.5)
    assert (evaluate_discounted_policy(game), solve(game).optimal_return) == (6, 10)


@pytest.mark.parametrize(("name", "expected"), [("pacman", 504.0), ("frogger", 496.05)])
def test_discounted_policy_return_on_paper_games(name, expected):
    assert evaluate_discounted_policy(make_game(name)) == pytest.approx(expected, abs=0.005)
