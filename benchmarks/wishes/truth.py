"""The ground truth for calibration: the hypotheses that agree with a simulated teacher's approved actions."""

import random
from functools import cache
from itertools import combinations

import numpy as np

from core import Person, Session, game_from_text
from core.agents.rule_inference.clause_index import PLAY_WELL
from core.agents.rule_inference.model import decode_opinion
from core.rules.vocabulary import NO_CLAUSE, RISKY_SHIFT

_STEP_COUNT = 1500
_EXPLORATION_RATE = 0.15
_MIN_AGREEMENT = 0.9
_TIE_TOLERANCE = 0.003
_PAIR_CANDIDATE_COUNT = 40


def _sample_states(session, teacher):
    """Follow `teacher` with exploration. Return the distinct states, and an approval mask of shape (state, action)."""
    person, rng, samples = Person(session), random.Random(0), {}
    for _ in range(_STEP_COUNT):
        state = session.propose().state
        approved_actions = teacher.get_approved_actions(state)
        samples[state.tobytes()] = state, [action in approved_actions for action in range(len(session.game.actions))]
        if rng.random() < _EXPLORATION_RATE:
            session.step()
        else:
            person.show(rng.choice(sorted(approved_actions)))
    states, approvals = zip(*samples.values(), strict=True)
    return np.array(states), np.array(approvals)


@cache
def find_true_hypotheses(teacher):
    """Return the clause texts of the one- and two-clause rules that agree best with `teacher` near its own policy.

    Only states with no risky action count, and no rule qualifies below `_MIN_AGREEMENT`.
    """
    session = Session(game_from_text(teacher.board), "q")
    states, approvals = _sample_states(session, teacher)
    vocabulary, actions = session.game.vocabulary, np.arange(len(session.game.actions))
    is_safe = vocabulary.compute_verdicts(states, np.full((1, 3), NO_CLAUSE))[:, 0] >> RISKY_SHIFT == 0

    def compute_agreements(rules):
        padded_rules = np.array([(*rule, NO_CLAUSE, NO_CLAUSE)[:3] for rule in rules])
        verdicts = vocabulary.compute_verdicts(states[is_safe], padded_rules)
        matches = (decode_opinion(verdicts[..., None], actions) > 0) == approvals[is_safe, None]
        return dict(zip(rules, matches.mean(axis=(0, 2)), strict=True))

    agreements = compute_agreements([(clause,) for clause in range(NO_CLAUSE, len(vocabulary.clauses))])
    ranked_clauses = sorted(
        (clause for (clause,) in agreements if clause != NO_CLAUSE), key=lambda clause: -agreements[clause,]
    )
    pair_agreements = compute_agreements(list(combinations(ranked_clauses[:_PAIR_CANDIDATE_COUNT], 2)))
    agreements |= {
        pair: agreement
        for pair, agreement in pair_agreements.items()
        if agreement > max(agreements[clause,] for clause in pair) + _TIE_TOLERANCE
    }
    threshold = max(max(agreements.values()) - _TIE_TOLERANCE, _MIN_AGREEMENT)
    true_clauses = {clause for rule, agreement in agreements.items() if agreement >= threshold for clause in rule}
    representatives = {vocabulary.clauses[clause].representative for clause in true_clauses - {NO_CLAUSE}}
    texts = {clause.text for clause in vocabulary.clauses if clause.representative in representatives}
    return texts | {PLAY_WELL} if NO_CLAUSE in true_clauses else texts
