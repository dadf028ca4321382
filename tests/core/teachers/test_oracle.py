"""The oracle's label rates and tie cost."""

import numpy as np
import pytest

from core import Session, Teaching, has, solve

STEP_COUNT = 4000


def get_optimal_actions(game, state):
    solution = solve(game)
    action_mask = int(solution.optimal[solution.table.state_index.find_row(state)])
    return [action for action in range(len(game.actions)) if has(action_mask, action)]


def step_to_unapproved_optimal_action(session):
    """Return the first non-terminal transition whose action is optimal, but not the first optimal one."""
    for _ in range(STEP_COUNT):
        transition = session.step()
        if transition.action in get_optimal_actions(session.game, transition.state)[1:] and not transition.ending:
            return transition
    pytest.fail(f"no such transition in {STEP_COUNT} steps")


@pytest.mark.slow
def test_oracle_label_rates_match_likelihood_and_consistency():
    session = Session("frogger", "q+advise:epsilon=1,c_hat=0.5", Teaching("oracle", 0.3, 0.8))
    is_label_correct = []
    for _ in range(STEP_COUNT):
        transition = session.step()
        if effect := session.oracle_effect:
            is_approved = transition.action == get_optimal_actions(session.game, transition.state)[0]
            is_label_correct.append((effect.sign > 0) == is_approved)
    assert len(is_label_correct) / STEP_COUNT == pytest.approx(0.3, abs=0.03)
    assert np.mean(is_label_correct) == pytest.approx(0.8, abs=0.03)


def test_tie_cost_reduces_learner_reward_but_not_game_reward():
    session = Session("frogger", "q:alpha=1,epsilon=1", Teaching("oracle", 0.0))
    transition = step_to_unapproved_optimal_action(session)
    next_value = max(statistics.value for statistics in session.options(transition.after))
    session.apply_pending_update()
    assert transition.reward == -1
    assert session.options(transition.state)[transition.action].value == pytest.approx(-11 + 0.99 * next_value)
