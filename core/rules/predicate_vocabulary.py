"""The vocabulary of a game that has no board to search: wishes about the next move alone."""

from collections.abc import Sequence
from copy import copy
from itertools import product
from typing import Any, NamedTuple, Protocol

import numpy as np

from core.grid.geometry import DIRECTIONS
from core.jit import Ints, State
from core.jit.vectorize import gather_values, vectorize_range
from core.rules.vocabulary import ACTIVE_RULE_COUNT, ALLOWED_SHIFT, MAX_CLAUSES, NO_CLAUSE, Clause

_PREDICATE, _IS_REQUIRED, _CIRCUMSTANCE, _HOLDS = range(4)
_CONDITIONAL_PRIOR = 0.3
"""The share of a word's prior that goes to its clauses with a circumstance."""


class PredicateSource(Protocol):
    def write_predicates(self, state: State, predicate_masks: Ints) -> None:
        """Write the sets of moves that are on offer, and that each word and then each circumstance is true of."""


class PredicateRuleEvaluator(NamedTuple):
    predicate_source: PredicateSource
    predicate_masks: Ints
    clauses: Ints
    """For each of a wish's clauses: the word, whether it is wanted, the circumstance, and whether that must hold."""

    def write_verdicts(self, state: State, verdicts: Ints) -> None:
        self.predicate_source.write_predicates(state, self.predicate_masks)
        legal = self.predicate_masks[0]
        for wish in vectorize_range(len(verdicts)):
            allowed, insists = legal, 0
            for clause in self.clauses:
                moves, wanted = (
                    gather_values(self.predicate_masks, clause[_PREDICATE, wish]),
                    clause[_IS_REQUIRED, wish],
                )
                left = allowed & (moves ^ legal * (1 - wanted))
                binds = (left > 0) * (
                    (gather_values(self.predicate_masks, clause[_CIRCUMSTANCE, wish]) > 0) == clause[_HOLDS, wish]
                )
                alone = (left != allowed) * (left & left - 1 == 0)
                allowed, insists = allowed + binds * (left - allowed), insists | binds * (wanted | alone)
            verdicts[wish] = allowed * insists | allowed << ALLOWED_SHIFT


def format_action_predicates(actions: Sequence[str]) -> list[str]:
    return [f"go {name}" if name in DIRECTIONS else name for name in actions]


class PredicateVocabulary:
    plans_paths, verdict_cost = False, 1

    def __init__(
        self, predicates: Sequence[str], circumstances: Sequence[str], predicate_source: PredicateSource
    ) -> None:
        self.predicate_source, self.mask_count = predicate_source, 1 + len(predicates) + len(circumstances)
        self.clauses: list[Clause] = []
        meanings: list[tuple[int, ...]] = []
        rare = _CONDITIONAL_PRIOR / (3 * len(circumstances)) if circumstances else 0.0
        usual = (1.0 - _CONDITIONAL_PRIOR * bool(circumstances)) / 2

        def add_clause(text: str, prior: float, *meaning: int) -> None:
            self.clauses.append(Clause(text, prior / len(predicates), len(meanings)))
            meanings.append(meaning)

        for number, word in enumerate(predicates, 1):
            add_clause(f"never {word}", usual, number, 0, 0, 1)
            add_clause(f"always {word}", usual, number, 1, 0, 1)
        for (number, word), (row, holds) in product(
            enumerate(predicates, 1), enumerate(circumstances, 1 + len(predicates))
        ):
            add_clause(f"{word} only when {holds}", rare, number, 0, row, 0)
            add_clause(f"never {word} when {holds}", rare, number, 0, row, 1)
            add_clause(f"always {word} when {holds}", rare, number, 1, row, 1)
        # The last is for NO_CLAUSE, and binds only where no move is on offer.
        self._semantics = np.array([*meanings, (0, 0, 0, 0)], np.int64)

    def replace_predicate_source(self, predicate_source: PredicateSource) -> PredicateVocabulary:
        other = copy(self)
        other.predicate_source = predicate_source
        return other

    def get_clause_cells(self, clause: int) -> tuple[tuple[int, int], ...]:
        return ()

    def make_evaluator(self) -> PredicateRuleEvaluator:
        return self._build_evaluator(np.full((ACTIVE_RULE_COUNT, MAX_CLAUSES), NO_CLAUSE))

    def set_rules(self, evaluator: Any, rules: Ints) -> None:
        evaluator.clauses[:] = self._build_evaluator(rules).clauses

    def compute_verdicts(self, states: State, rules: Ints) -> Ints:
        follower, verdicts = self._build_evaluator(rules), np.zeros((len(states), len(rules)), np.int64)
        for state, row in zip(states, verdicts, strict=True):
            follower.write_verdicts(state, row)
        return verdicts

    def _build_evaluator(self, rules: Ints) -> PredicateRuleEvaluator:
        clauses = np.ascontiguousarray(self._semantics[rules].transpose(1, 2, 0))
        return PredicateRuleEvaluator(self.predicate_source, np.zeros(self.mask_count, np.int64), clauses)
