"""Weighs every one-clause wish by the labels, and looks for wishes of several clauses that fit better."""

import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from core.agents.rule_inference import model
from core.agents.rule_inference.clause_index import ClauseIndex, sort_clauses
from core.agents.rule_inference.evidence import Evidence
from core.agents.rule_inference.hyperparameters import Hyperparameters
from core.agents.rule_inference.turns import LabelGroups
from core.agents.rule_inference.verdict_cache import VerdictCache
from core.jit import Floats, Ints, State
from core.rules.vocabulary import ALLOWED_SHIFT, MAX_CLAUSES, NO_CLAUSE, RISKY_SHIFT, Vocabulary

RETAINED_RULE_COUNT = 96
_LIKELIEST = 64
"""So many of the kept wishes are the likeliest of all. The rest are the next likeliest of several clauses."""
_PARENTS, _SHORTLIST, _NEWCOMERS = 3, 64, 8
_PROMISING = 0.002
"""A longer wish is tried only if it promises this much of the chance of the one that it grows from."""
_SEARCHED_CELLS = 12_000
"""Past this many cells times labelled states, a wish of several clauses is judged by a blend of their verdicts."""
_FRESH_TURNS = 24
_SUREST = 0.999

# The searches' working space and the remembered verdicts are shared by all runs on a board.
_lock = threading.Lock()


class InferenceResult(NamedTuple):
    wishes: Ints
    chances: Floats
    """The kept wishes, the likeliest first."""
    wordless: float
    consistencies: Floats
    standing: Floats
    """For each label, the chance that the teacher has not changed their mind since."""
    dull_first: Ints
    """The labels, from the one that says least about the likeliest wish. The newest come last."""


class _ScoredRules(NamedTuple):
    """Wishes, of which the first are always the reader's `singles`."""

    wishes: Ints
    verdicts: Ints
    likelihoods: Floats
    posterior: model.Posterior
    """Its last chance is that of no wish in words."""


class RuleInference:
    """Holds only what can be worked out again, so what it has been asked before never changes an answer."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.clause_index = vocabulary, ClauseIndex(vocabulary)
        self._priors = np.array([clause.prior for clause in vocabulary.clauses])
        self._singles = np.full((len(self._priors) + 1, MAX_CLAUSES), NO_CLAUSE)
        """Each clause alone, and last of all, playing well."""
        self._singles[:-1, 0] = range(len(self._priors))
        self._of_singles = VerdictCache(vocabulary, len(self._singles))
        # States that are only passed through must not push out those with labels.
        self._of_several, self._in_passing = (VerdictCache(vocabulary, 3 * RETAINED_RULE_COUNT) for _ in range(2))

    def compute_disagreement(
        self, state: State, action: int, wishes: Ints, chances: Floats, constants: Hyperparameters
    ) -> float:
        """The share of these wishes that are on the smaller side about this move, less where taste may differ."""
        with _lock:
            verdicts = self._in_passing.get_verdicts(state[None], wishes)[0]
        opinions = model.decode_opinion(verdicts, action)
        firm = chances * np.where(verdicts >> RISKY_SHIFT > 0, 1 - constants.disputed, 1.0) / chances.sum()
        return float(min(firm @ (opinions > 0), firm @ (opinions < 0)))

    def compute_violation_risk(self, state: State, action: int, wishes: Ints, chances: Floats) -> float:
        """Return the share of the `chances` of these `wishes` under which `action` is forbidden in `state`."""
        with _lock:
            verdicts = self._in_passing.get_verdicts(state[None], wishes)[0]
        is_forbidden = (verdicts > 0) & ((verdicts >> ALLOWED_SHIFT | verdicts >> RISKY_SHIFT) >> action & 1 == 0)
        return float(chances @ is_forbidden / chances.sum())

    def precompute_verdicts(self, states: State, kept: Ints) -> bool:
        """A slice of the searching that a reading with labels in these states will need. False once it is done."""
        states, several = (
            np.array(list({state.tobytes(): state for state in states}.values())),
            _select_multi_clause_rules(kept),
        )
        with _lock:
            return self._of_singles.precompute_verdicts(states, self._singles) or (
                len(several) > 0 and self._can_search(states) and self._of_several.precompute_verdicts(states, several)
            )

    def _can_search(self, states: State) -> bool:
        return len(states) * self.vocabulary.verdict_cost <= _SEARCHED_CELLS

    def infer_rules(
        self, evidence: Evidence, kept: Ints, consistencies: Floats, constants: Hyperparameters
    ) -> InferenceResult:
        """`kept` and `consistencies` are those of the last reading, which this one starts from."""
        turns = LabelGroups(evidence, consistencies, constants)
        with _lock:
            verdicts = self._of_singles.get_verdicts(turns.states, self._singles)
            likelihoods = self._compute_likelihoods(turns, self._singles, verdicts)
            weighed = self._score_rules(
                _select_multi_clause_rules(kept), (self._singles, verdicts, likelihoods), turns, constants
            )
            if len(newcomers := self._propose_rules(weighed, turns, constants)):
                weighed = self._score_rules(newcomers, weighed[:3], turns, constants)
        return self._build_result(weighed, turns, len(consistencies), constants)

    def _score_rules(
        self, several: Ints, known: tuple[Ints, Ints, Floats], turns: LabelGroups, constants: Hyperparameters
    ) -> _ScoredRules:
        wishes, verdicts, likelihoods = known
        if len(several):
            if self._can_search(turns.states):
                more = self._of_several.get_verdicts(turns.states, several)
            else:
                more = self._approximate_verdicts(several, verdicts)
            wishes, verdicts = np.vstack([wishes, several]), np.hstack([verdicts, more])
            likelihoods = np.hstack([likelihoods, self._compute_likelihoods(turns, several, more)])
        wordless = np.column_stack([turns.wordless, turns.by_chance])
        for label in np.flatnonzero(~turns.on_move & (turns.sign > 0)).tolist():
            wordless[turns.turn[label]] = self._compute_contradiction_likelihood(turns, label)
        prior = self._compute_prior(wishes, constants)
        at_first, afresh = (
            np.append(prior * (1 - none), [none / 2] * 2) for none in (constants.wordless, constants.lapse)
        )
        changes = self._build_change_model(wishes, afresh, constants.change)
        chances, standing = model.compute_posterior(at_first, np.hstack([likelihoods, wordless]), changes, len(wishes))
        posterior = model.Posterior(np.append(chances[:-2], chances[-2:].sum()), standing)
        return _ScoredRules(wishes, verdicts, likelihoods, posterior)

    def _build_change_model(self, wishes: Ints, afresh: Floats, change: float) -> model.ChangeModel:
        first = len(self._singles)
        several = wishes[first:]
        places = {wish: place for place, wish in enumerate(map(tuple, several.tolist()), first)}
        shorter = _drop_each_clause(several).reshape(-1, MAX_CLAUSES).tolist()
        parents = np.array([places.get(tuple(wish), -1) if wish[1] != NO_CLAUSE else wish[0] for wish in shorter], int)
        parents = parents.reshape(several.shape)
        chances = self._priors[several] * (several != NO_CLAUSE) * (parents >= 0)
        return model.ChangeModel(change * afresh, slice(first, len(wishes)), parents, change * chances)

    def _approximate_verdicts(self, several: Ints, verdicts: Ints) -> Ints:
        blended, plain = verdicts[:, several[:, 0]], verdicts[:, len(self._singles) - 1, None]
        for clauses in several.T[1:]:
            blended = np.where(
                clauses == NO_CLAUSE, blended, model.blend_verdicts(blended, verdicts[:, clauses], plain)
            )
        return blended

    def _compute_prior(self, wishes: Ints, constants: Hyperparameters) -> Floats:
        prior = model.compute_prior(wishes, self._priors, constants)
        prior *= self.vocabulary.plans_paths | (wishes[:, 0] != NO_CLAUSE)
        return np.asarray(prior / prior.sum())

    def _compute_likelihoods(self, turns: LabelGroups, wishes: Ints, verdicts: Ints) -> Floats:
        likelihoods = turns.compute_likelihoods(verdicts)
        for label in np.flatnonzero(~turns.on_move).tolist():
            holds = self.clause_index.match_clause(
                wishes, self.clause_index.numbers.get(turns.clause[label], NO_CLAUSE)
            )
            likelihoods[turns.turn[label]] = np.where(
                holds == (turns.sign[label] > 0), 1.0, self._compute_contradiction_likelihood(turns, label)
            )
        return likelihoods

    def _compute_contradiction_likelihood(self, turns: LabelGroups, label: int) -> float:
        """The likelihood of an answer about a guess, under a wish that it denies. A yes outweighs any prior."""
        if (clause := self.clause_index.numbers.get(turns.clause[label])) is None:
            return 1.0
        sure = min(turns.credit[label], _SUREST)
        rarity = 0.1 * (1.0 if clause == NO_CLAUSE else self._priors[clause]) if turns.sign[label] > 0 else 1.0
        return float(rarity * (1 - sure) / sure)

    def _propose_rules(self, weighed: _ScoredRules, turns: LabelGroups, constants: Hyperparameters) -> Ints:
        """The most promising wishes that are a clause more or less than one of the likeliest."""
        wishes, (chances, _) = weighed.wishes, weighed.posterior
        leaders = np.argsort(-chances[:-1] * (wishes[:, 0] != NO_CLAUSE), kind="stable")[:_PARENTS].tolist()
        shorter = _drop_each_clause(wishes[leaders[0]])
        stems = [*leaders, *(int(wish[0]) for wish in shorter if wish[0] != NO_CLAUSE == wish[1])]
        candidates, promises = [shorter], [np.full(len(shorter), np.inf)]
        fits = np.log(weighed.likelihoods)
        for stem in dict.fromkeys(stems):
            if wishes[stem, 0] != NO_CLAUSE == wishes[stem, -1]:
                longer, gains = self._extend_rule(stem, weighed, fits, turns, constants)
                candidates.append(sort_clauses(longer))
                promises.append(gains + np.log(chances[stem] / chances.max() + 1e-300))
        promise, known = np.concatenate(promises), set(map(tuple, wishes[len(self._singles) :].tolist()))
        ranked = np.argsort(-promise, kind="stable")[: (promise > np.log(_PROMISING)).sum()]
        best = dict.fromkeys(map(tuple, np.vstack(candidates)[ranked].tolist()))
        new = [wish for wish in best if wish[1] != NO_CLAUSE and wish not in known]
        return np.array(new[:_NEWCOMERS], np.int64).reshape(-1, MAX_CLAUSES)

    def _extend_rule(
        self, stem: int, weighed: _ScoredRules, fits: Floats, turns: LabelGroups, constants: Hyperparameters
    ) -> tuple[Ints, Floats]:
        """Wishes that add a clause to `stem`, with a guess at the log of each one's odds against it."""
        (wishes, verdicts, _, (_, standing)), plain = weighed, len(self._singles) - 1
        # A clause can only help where it fits better. Where it fits worse, it hurts if the stem had no view.
        better, no_view = fits[:, :plain] - fits[:, stem, None], fits[:, stem] == fits[:, plain]
        # The clause may have been held all along, or added lately.
        spans = standing * (np.arange(len(fits), 0, -1) <= np.array([len(fits), 24, 12, 6])[:, None])
        lately = np.log([1.0, *[4 * constants.change / constants.further] * 3])[:, None]
        hopes = (spans * no_view) @ better + (spans * ~no_view) @ better.clip(0)
        hope = np.log(self._priors) + (hopes + lately).max(axis=0)
        hope[wishes[stem][wishes[stem] != NO_CLAUSE]] = -np.inf
        added = np.argsort(-hope, kind="stable")[: min(_SHORTLIST, int(np.isfinite(hope).sum()))]
        longer = np.tile(wishes[stem], (len(added), 1))
        longer[:, -1] = added
        blended = model.blend_verdicts(verdicts[:, stem, None], verdicts[:, added], verdicts[:, plain, None])
        gains = (
            spans @ (np.log(self._compute_likelihoods(turns, longer, blended)) - fits[:, stem, None]) + lately
        ).max(axis=0)
        priors = model.compute_prior(np.vstack([longer, wishes[stem]]), self._priors, constants)
        return longer, gains + np.log(priors[:-1] / priors[-1])

    def _build_result(
        self, weighed: _ScoredRules, turns: LabelGroups, teachers: int, constants: Hyperparameters
    ) -> InferenceResult:
        wishes, verdicts, likelihoods, (chances, standing) = weighed
        order = np.argsort(-chances[:-1], kind="stable")
        later = order[_LIKELIEST:]
        kept = np.concatenate([order[:_LIKELIEST], later[later >= len(self._singles)]])[:RETAINED_RULE_COUNT]
        agrees = turns.compute_opinions(verdicts[:, kept]) * turns.sign[:, None]
        shares, weights = chances[kept] / chances[kept].sum(), turns.credit * turns.on_move * standing[turns.turn]
        agreements, judged = (
            np.bincount(turns.teacher, weights * (counted @ shares), teachers) for counted in (agrees > 0, agrees != 0)
        )
        usual = likelihoods @ self._compute_prior(wishes, constants)
        telling = np.abs(np.log(likelihoods[:, kept[0]] / usual))
        # A label that goes against the wish is an exception that has to be remembered.
        telling = (telling + (likelihoods[:, kept[0]] < turns.by_chance)) * standing
        telling[-_FRESH_TURNS:] = np.inf
        return InferenceResult(
            wishes=wishes[kept],
            chances=chances[kept],
            wordless=float(chances[-1]),
            consistencies=model.estimate_consistency(agreements, judged, constants),
            standing=standing[turns.turn],
            dull_first=np.argsort(telling[turns.turn], kind="stable"),
        )


get_rule_inference = lru_cache(maxsize=8)(RuleInference)


def _select_multi_clause_rules(wishes: Ints) -> Ints:
    return np.unique(wishes[wishes[:, 1] != NO_CLAUSE], axis=0)


def _drop_each_clause(wishes: Ints) -> Ints:
    """Each wish without each of its clauses in turn."""
    return sort_clauses(np.where(np.eye(MAX_CLAUSES, dtype=bool), NO_CLAUSE, wishes[..., None, :]))
