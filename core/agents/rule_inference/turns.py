"""The evidence, arranged to give each wish's likelihood. A turn is a few labels running in one state."""

import numpy as np

from core.agents.rule_inference import model
from core.agents.rule_inference.evidence import ANSWER, Evidence
from core.agents.rule_inference.hyperparameters import Hyperparameters
from core.jit import Floats, Ints, State
from core.rules.vocabulary import RISKY_SHIFT

_LONGEST_TURN = 4


class LabelGroups:
    def __init__(self, evidence: Evidence, consistencies: Floats, constants: Hyperparameters) -> None:
        size, self._constants = evidence.count_labels(), constants
        _, action, self.sign, self.teacher, self.clause = evidence.codes[:size].T
        self.credit, expected = evidence.amounts[:size].T
        self.on_move, self._action = action != ANSWER, action.clip(0).astype(np.int32)
        places: dict[bytes, int] = {}
        self._state = np.array([places.setdefault(state.tobytes(), len(places)) for state in evidence.states[:size]])
        self.states: State = evidence.states[np.unique(self._state, return_index=True)[1]]
        """Each state that has a label, once."""
        begins = np.append(True, (np.diff(self._state) != 0) | ~self.on_move[1:] | ~self.on_move[:-1])
        place = (np.arange(size) - np.flatnonzero(begins)[begins.cumsum() - 1]) % _LONGEST_TURN
        self.first, self.turn = np.flatnonzero(place == 0), (place == 0).cumsum() - 1
        """Each turn's first label, and each label's turn."""
        self._later = [np.flatnonzero(place == k) for k in range(1, place.max() + 1)]
        # A label that may have been meant for another move is a less consistent one.
        true = 0.5 + self.credit * (consistencies[self.teacher] - 0.5)
        # Features may not foresee labels better than a wish could, or labels that say nothing would wear it away.
        by_features = (0.5 + self.sign * self.credit * (expected - 0.5)).clip(1 - true, true)
        chances = (
            model.compute_label_probability(0, self.sign, true),
            by_features,
            model.compute_label_probability(1, self.sign, true),
        )
        self._by_opinion = np.where(self.on_move[:, None], np.stack(chances, axis=1), 1.0)
        self.wordless = self._multiply_within_groups(self._by_opinion[:, 1])
        self.by_chance = self._multiply_within_groups(np.where(self.on_move, 0.5, 1.0))
        """Each turn's likelihood if no wish in words fits: by the features, and if the labels are tossed coins."""

    def compute_opinions(self, verdicts: Ints) -> Ints:
        """For each label, what each wish says of its move, given their verdicts on `states`."""
        return np.asarray(model.decode_opinion(verdicts[self._state], self._action[:, None]))

    def compute_likelihoods(self, verdicts: Ints) -> Floats:
        """For each turn and wish: (1 - ε)·Π P(label | wish) + ε·Π P(label | no wish in words)."""
        labels = self._by_opinion.take(self.compute_opinions(verdicts) + (3 * np.arange(len(self.sign)) + 1)[:, None])
        disputed = verdicts[self._state[self.first]] >= 1 << RISKY_SHIFT
        kept = self._multiply_within_groups(labels)
        exception = self._constants.exception + (self._constants.disputed - self._constants.exception) * disputed
        return np.asarray(kept + exception * (self.wordless[:, None] - kept))

    def _multiply_within_groups(self, chances: Floats) -> Floats:
        products = chances[self.first]
        for labels in self._later:
            products[self.turn[labels]] *= chances[labels]
        return products
