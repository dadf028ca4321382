"""The clauses of each board and the verdicts of rules, against independently implemented simulated teachers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import Session, Teaching, game_from_text, make_game
from core.agents.rule_inference.clause_index import compute_clause_key
from core.domains.registry import get_builtin_boards
from core.rules.vocabulary import ACTION_BITS, ACTIVE_RULE_COUNT, ALLOWED_SHIFT, MAX_CLAUSES, NO_CLAUSE
from tests.simulated_teachers import TEACHERS

UP, DOWN, LEFT, RIGHT = range(4)
DEGENERATE_BOARDS = ["%P.%", "P.%\nG.%", "%%%%%\n%P.%G\n%%%%%", "G\n.", "G\n-\n.", "WG\n..\n..", "+-+-+\n|S G|\n+-+-+"]


def encode_rule(game, *texts):
    clause_indices = [[clause.text for clause in game.vocabulary.clauses].index(text) for text in texts]
    return clause_indices + [NO_CLAUSE] * (MAX_CLAUSES - len(clause_indices))


def decode_actions(action_mask):
    return {action for action in range(5) if action_mask >> action & 1}


def compute_verdict(game, state, *texts):
    """Return the best and the allowed actions in `state`, under the rule whose clauses have `texts`."""
    [[verdict]] = game.vocabulary.compute_verdicts(state[None], np.array([encode_rule(game, *texts)]))
    return decode_actions(verdict & ACTION_BITS), decode_actions(verdict >> ALLOWED_SHIFT & ACTION_BITS)


def sample_states(game, state_count, seed=0):
    session = Session(game, "q:epsilon=1", Teaching("none"), seed)
    return np.array([session.step().state for _ in range(state_count)])


@pytest.mark.parametrize(
    "game", [*map(make_game, get_builtin_boards()), *map(game_from_text, DEGENERATE_BOARDS)], ids=lambda game: game.name
)
def test_vocabulary_has_unique_clause_keys_and_consistent_verdicts(game):
    clauses = game.vocabulary.clauses
    assert sum(clause.prior for clause in clauses) == pytest.approx(1)
    assert len({compute_clause_key(clause.text) for clause in clauses}) == len(clauses)
    single_clause_rules = np.array([[clause, NO_CLAUSE, NO_CLAUSE] for clause in range(len(clauses))])
    state = game.sample_start_state()
    verdicts = game.vocabulary.compute_verdicts(state[None], single_clause_rules)[0]
    best_actions, allowed_actions = verdicts & ACTION_BITS, verdicts >> ALLOWED_SHIFT & ACTION_BITS
    assert not (best_actions & ~allowed_actions).any()
    assert not (allowed_actions & ~game.dynamics.get_legal_actions(state)).any()


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("left goal", ["take the leftmost goal"]),
        ("middle of the strip", ["keep to the middle 2 columns on the strip"]),
        ("no close calls", ["keep 2 cells clear in front of cars"]),
        ("no close calls + right-hand road", ["keep 2 cells clear in front of cars", "cross in the right 3 columns"]),
        ("farther goal", ["take the goal at row 1, column 6"]),
        ("arrive from below", ["reach the goal from below"]),
    ],
)
def test_best_actions_match_teacher_where_rule_is_satisfiable(name, texts):
    teacher = TEACHERS[name]
    game = game_from_text(teacher.board)
    pairs = [
        (compute_verdict(game, state, *texts)[0], teacher.get_approved_actions(state))
        for state in sample_states(game, 60)
    ]
    compared = [(best, approved) for best, approved in pairs if best]
    assert len(compared) > 40
    assert [best for best, _ in compared] == [approved for _, approved in compared]


@pytest.mark.parametrize(
    ("board", "texts", "best", "allowed"),
    [
        ("%.  P .%", [], {RIGHT}, {LEFT, RIGHT}),
        ("%.  P .%", ["eat from left to right"], {LEFT}, {LEFT, RIGHT}),
        ("%o  P .%", ["eat the capsule first"], {LEFT}, {LEFT, RIGHT}),
        ("%Po.%\n% % %\n%   %", ["leave the capsule"], {DOWN}, {DOWN}),
        ("%Po.%", ["leave the capsule"], {RIGHT}, {RIGHT}),  # There is no other action.
        ("%.         P .G.%", [], {RIGHT}, {LEFT, RIGHT}),  # Pac-Man can still escape.
        ("%.         P.G.%", [], {LEFT}, {LEFT}),
    ],
)
def test_pacman_verdicts_match_values_computed_by_hand(board, texts, best, allowed):
    game = game_from_text(board)
    assert compute_verdict(game, game.sample_start_state(), *texts) == (best, allowed)


@pytest.mark.slow
@settings(max_examples=25)
@given(st.sampled_from(["pacman-medium", "frogger-highway", "maze-4x6"]), st.integers(0, 99), st.randoms())
def test_evaluator_matches_batched_verdicts(name, seed, rng):
    game = make_game(name)
    vocabulary, states = game.vocabulary, sample_states(game, 12, seed)[::3]
    choices = range(NO_CLAUSE, len(vocabulary.clauses))
    rules = np.array([sorted(rng.sample(choices, MAX_CLAUSES), reverse=True) for _ in range(300)])
    evaluator, verdicts = vocabulary.make_evaluator(), np.zeros((len(states), ACTIVE_RULE_COUNT), np.int64)
    vocabulary.set_rules(evaluator, rules[:ACTIVE_RULE_COUNT])
    for state, row in zip(states, verdicts, strict=True):
        evaluator.write_verdicts(state, row)
    assert verdicts.tolist() == vocabulary.compute_verdicts(states, rules)[:, :ACTIVE_RULE_COUNT].tolist()
