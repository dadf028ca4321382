"""Names wishes: by keys in a save, and in words for the person."""

import zlib
from collections import Counter
from typing import Any

import numpy as np

from core.agents.rule_inference import model
from core.agents.rule_inference.hyperparameters import Hyperparameters
from core.jit import Floats, Ints
from core.rules.vocabulary import NO_CLAUSE, Hypothesis, Vocabulary

PLAY_WELL = "just play well"
_CLAIMED = 0.3


def compute_clause_key(text: str) -> int:
    """A clause's name in a save, which a change of vocabulary leaves good. Playing well, with no clause, is 0."""
    return 0 if text == PLAY_WELL else zlib.crc32(text.encode()) + 1


class ClauseIndex:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.keys = np.array([*(compute_clause_key(clause.text) for clause in vocabulary.clauses), 0])
        self.numbers = {key: number for number, key in enumerate(self.keys[:-1].tolist())} | {0: NO_CLAUSE}
        """Each clause's number, by its key."""
        self._gists = np.array([*(clause.representative for clause in vocabulary.clauses), NO_CLAUSE])

    def get_clause_text(self, key: int) -> str:
        """Empty if this board has no such clause."""
        return self._build_hypothesis(self.numbers[key], 0.0).text if key in self.numbers else ""

    def decode_rules(self, keys: Ints) -> Ints:
        numbers = [self.numbers.get(key, NO_CLAUSE) for key in keys.ravel().tolist()]
        return sort_clauses(np.array(numbers, np.int64).reshape(keys.shape))

    def build_hypotheses(
        self, wishes: Ints, chances: Floats, confirmed: list[int], constants: Hyperparameters
    ) -> list[Hypothesis]:
        """The chance of each gist among these wishes, in the words of its likeliest clause. `confirmed` are keys."""
        by_gist, by_clause = Counter[int](), Counter[int]()
        for wish, chance in zip(wishes.tolist(), chances.tolist(), strict=True):
            clauses = {*wish} - {NO_CLAUSE} or {NO_CLAUSE}
            by_clause.update(dict.fromkeys(clauses, chance))
            by_gist.update(dict.fromkeys((int(self._gists[clause]) for clause in clauses), chance))
        wording = {int(self._gists[clause]): clause for clause, _ in reversed(by_clause.most_common())}
        sure = {int(self._gists[self.numbers[key]]) for key in confirmed if key in self.numbers}
        for gist in by_gist.keys() - sure:
            by_gist[gist] = model.cap_reported_probability(by_gist[gist], constants)
        return [
            self._build_hypothesis(wording[gist], chance)
            for gist, chance in by_gist.most_common()
            if chance >= _CLAIMED
        ]

    def contains_hypothesis(self, wish: Ints, guess: Hypothesis) -> bool:
        clause = self.numbers[compute_clause_key(guess.text)]
        return bool(self.match_clause(wish[None], clause)[0])

    def match_clause(self, wishes: Ints, clause: int) -> Any:
        if clause == NO_CLAUSE:
            return wishes[:, 0] == NO_CLAUSE
        return (self._gists[wishes] == self._gists[clause]).any(axis=1)

    def _build_hypothesis(self, clause: int, chance: float) -> Hypothesis:
        if clause == NO_CLAUSE:
            return Hypothesis(PLAY_WELL, chance)
        return Hypothesis(self.vocabulary.clauses[clause].text, chance, self.vocabulary.get_clause_cells(clause))


def sort_clauses(wishes: Ints) -> Ints:
    """Each wish's clauses from the highest number down, so that NO_CLAUSE comes last."""
    return np.ascontiguousarray(np.sort(wishes, axis=-1)[..., ::-1])
