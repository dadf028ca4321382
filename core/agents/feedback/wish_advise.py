"""The apprentice's feedback method: Advise, with labels as evidence about what the teacher wishes.

A move's chance of being right is a sum over the likeliest wishes, and over the case that no wish in words
fits, for which feature-advise speaks. `core.agents.rule_inference` weighs the wishes, outside the training loop.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np

from core.agents.base import Feedback, Task, scratch_for, setting
from core.agents.feedback.feature_advise import FeatureAdvise
from core.agents.rule_inference import hyperparameters
from core.agents.rule_inference.clause_index import ClauseIndex, compute_clause_key
from core.agents.rule_inference.evidence import Evidence
from core.agents.rule_inference.hyperparameters import Hyperparameters
from core.agents.rule_inference.inference import RETAINED_RULE_COUNT, RuleInference, get_rule_inference
from core.agents.sampling import find_max_value
from core.jit import Floats, Ints, State, has
from core.jit.situation import ORACLE_ID, Situation
from core.rules.vocabulary import ACTION_BITS, ACTIVE_RULE_COUNT, ALLOWED_SHIFT, MAX_CLAUSES, Hypothesis, Vocabulary
from core.utils.saved_keys import NOT_SAVED, SavedAs

_WORDLESS = -1
_NEGLIGIBLE, _CLAIMS_NOTHING = 0.01, 0.3


class _State(NamedTuple):
    general: Annotated[FeatureAdvise, SavedAs("general")]
    evidence: Annotated[Evidence, SavedAs("evidence")]
    wishes: Annotated[Ints, SavedAs("wishes")]
    """The wishes that it keeps in mind, the likeliest first, as their clauses' keys."""
    chances: Annotated[Floats, SavedAs("chances")]
    """Each one's chance; and last, that of no wish in words."""
    c_hat: Annotated[Floats, SavedAs("c_hat")]
    """Each teacher's consistency, supposing that they have a wish in words."""
    exceptions: Annotated[Floats, SavedAs("exceptions")]
    """For each state and action, the log odds from those of its own labels that still stand."""
    tuned: Hyperparameters
    scratch: Floats
    scratch_follower: Annotated[Any, NOT_SAVED]
    scratch_verdicts: Annotated[Ints, NOT_SAVED]
    """For each state, the followed wishes' verdicts; and last, the `scratch_aims` that they are from."""
    scratch_aims: Annotated[Ints, NOT_SAVED]


class WishAdvise(_State, Feedback):
    """Advise that works out what you want, and says so."""

    compilable = uses_features = True
    board_specific_keys = ("evidence", "wishes", "chances")
    teacher_axes: ClassVar = {f"general.{key}": axis for key, axis in FeatureAdvise.teacher_axes.items()}
    vocabulary: Vocabulary | None

    @dataclass(frozen=True)
    class Settings:
        firmness: float | None = setting(None, "κ: π_F is a move's chance of being right, to this power", 1, 50)

    @classmethod
    def build(cls, task: Task, settings: Settings) -> WishAdvise:
        vocabulary = task.vocabulary and task.vocabulary()
        part = (cls if vocabulary else _WishAdviseWithoutInference)(
            general=FeatureAdvise.build(task, settings),
            evidence=Evidence.create_empty(task.state_size),
            wishes=np.zeros((RETAINED_RULE_COUNT, MAX_CLAUSES), np.int64),
            chances=np.append(np.zeros(RETAINED_RULE_COUNT), 1.0),
            c_hat=np.full(task.teachers, hyperparameters.TUNED.trust),
            exceptions=np.zeros((task.rows, task.actions)),
            tuned=hyperparameters.TUNED._replace(firmness=float(settings.firmness or hyperparameters.TUNED.firmness)),
            scratch=scratch_for(task, 4),
            scratch_follower=vocabulary.make_evaluator() if vocabulary else 0,
            scratch_verdicts=np.zeros((task.rows, ACTIVE_RULE_COUNT + 1), np.int64),
            scratch_aims=np.ones(1, np.int64),
        )
        part.vocabulary = vocabulary
        return part

    def meet(self, situation: Situation) -> None:
        self.general.meet(situation)
        self.exceptions[situation.row] = 0.0
        self.scratch_verdicts[situation.row, ACTIVE_RULE_COUNT] = 0

    def hear(self, situation: Situation, action: int, sign: int, credit: float, teacher: int) -> None:
        # The oracle wants nothing but the score, so it has no wish to look for.
        if teacher != ORACLE_ID and credit > 0.0:
            expected = self.general.predict_right_probability(situation, action, teacher)
            self.evidence.add_label(situation.state, situation.row, action, sign, teacher, credit, expected)
        elif teacher != ORACLE_ID:
            self.evidence.withdraw_label(situation.row, action, sign, teacher)
        self.general.hear(situation, action, sign, credit, teacher)

    def record_demonstration(self, situation: Situation, action: int, teacher: int) -> None:
        self.general.record_demonstration(situation, action, teacher)

    def get_overrides(self) -> Floats:
        return self.general.overrides

    def preferences(self, situation: Situation, out: Floats) -> None:
        self.general.sum_evidence(situation, out)
        if self.chances[_WORDLESS] <= 1.0 - _NEGLIGIBLE:
            self.apply_rule_posterior(situation, out)
        self.general.add_overrides(situation, out)

    def apply_rule_posterior(self, situation: Situation, out: Floats) -> None:
        """Replace the features' log odds in `out` with κ·log P(a is right), plus the oracle's and any orders'."""
        verdicts = self.scratch_verdicts[situation.row]
        if verdicts[ACTIVE_RULE_COUNT] != self.scratch_aims[0]:
            self.scratch_follower.write_verdicts(situation.state, verdicts[:ACTIVE_RULE_COUNT])
            verdicts[ACTIVE_RULE_COUNT] = self.scratch_aims[0]
        from_oracle, firmness = self.scratch[3], self.tuned.firmness
        from_oracle[:] = 0.0
        self.general.add_evidence(situation, ORACLE_ID, from_oracle)
        top, oracle_top = find_max_value(out, situation.legal), find_max_value(from_oracle, situation.legal)
        in_words = 1.0 - self.chances[_WORDLESS]  # For the rest, the oracle has had its say among the features.
        for action in range(len(out)):
            if has(situation.legal, action):
                right = self.compute_right_probability(situation, action, math.exp((out[action] - top) / firmness))
                out[action] = firmness * math.log(right + 1e-300)
                out[action] += in_words * max(from_oracle[action] - oracle_top, -self.tuned.oracle_sway)
                for teacher in range(len(self.c_hat)):
                    out[action] -= self.general.get_veto_penalty(situation, action, teacher)

    def compute_right_probability(self, situation: Situation, action: int, by_features: float) -> float:
        """Σ P(wish)·P(the move is right | wish, its own labels). The followed wishes speak for the less likely."""
        odds, exception, total, followed = (
            math.exp(self.exceptions[situation.row, action]),
            self.tuned.exception,
            0.0,
            1e-300,
        )
        for wish in range(ACTIVE_RULE_COUNT):
            verdict = int(self.scratch_verdicts[situation.row, wish])
            if has(verdict, action):
                right = 1.0 - exception
            elif verdict and not has(verdict, ALLOWED_SHIFT + action):
                right = exception / 2
            else:
                right = exception if self.wishes[wish, 0] else self.tuned.detour
            right *= odds / (right * odds + 1.0 - right)
            if not verdict & ACTION_BITS and (not verdict or has(verdict, ALLOWED_SHIFT + action)):
                right = max(by_features, exception)
            total, followed = total + self.chances[wish] * right, followed + self.chances[wish]
        return float(self.chances[_WORDLESS] * by_features + (1.0 - self.chances[_WORDLESS]) * total / followed)

    def get_stored_states(self) -> State | None:
        return self.evidence.states[: self.evidence.count_labels()] if self.evidence.count_labels() else None

    def has_pending_evidence(self) -> bool:
        return self.evidence.has_pending_labels()

    @property
    def _inference(self) -> RuleInference:
        assert self.vocabulary
        return get_rule_inference(self.vocabulary)

    @property
    def _clause_index(self) -> ClauseIndex:
        return self._inference.clause_index

    def _get_retained_rules(self) -> tuple[Ints, Floats]:
        kept = np.flatnonzero(self.chances[:_WORDLESS])
        return self._clause_index.decode_rules(self.wishes[kept]), self.chances[kept]

    def update_posterior(self) -> None:
        evidence, (kept, _) = self.evidence, self._get_retained_rules()
        self.wishes[:] = self.exceptions[:] = self.chances[:] = 0
        self.chances[_WORDLESS] = 1.0
        if evidence.count_labels():
            reading = self._inference.infer_rules(evidence, kept, self.c_hat, self.tuned)
            count = len(reading.wishes)
            self.wishes[:count], self.chances[:count] = self._clause_index.keys[reading.wishes], reading.chances
            self.chances[_WORDLESS], self.c_hat[:] = reading.wordless, reading.consistencies
            evidence.add_log_odds(self.c_hat, reading.standing, self.exceptions)
            evidence.evict_labels(reading.dull_first)
        evidence.mark_processed()
        self.refresh_scratch()

    def precompute_verdicts(self, state: State) -> bool:
        """Do a slice of what a label in this state would set off. It changes no result. False once all is done."""
        return self._inference.precompute_verdicts(
            np.vstack([state, self.evidence.states[: self.evidence.count_labels()]]), self._get_retained_rules()[0]
        )

    def refresh_scratch(self) -> None:
        if self.vocabulary and self.evidence.count_labels():
            self.scratch_aims[0] += 1
            self.vocabulary.set_rules(
                self.scratch_follower, self._clause_index.decode_rules(self.wishes[:ACTIVE_RULE_COUNT])
            )

    def get_hypotheses(self) -> list[Hypothesis]:
        if self.chances[_WORDLESS] >= _CLAIMS_NOTHING:
            return []
        confirmed = [key for key, sign, sureness in self.evidence.get_answers() if sign * sureness == 1]
        return self._clause_index.build_hypotheses(*self._get_retained_rules(), confirmed, self.tuned)

    def explain_action(self, situation: Situation, action: int) -> str:
        self.preferences(situation, self.scratch[1])
        verdict, guesses = int(self.scratch_verdicts[situation.row, 0]), self.get_hypotheses()
        if self.chances[_WORDLESS] > 0.5 or not has(
            verdict, action if verdict & ACTION_BITS else ALLOWED_SHIFT + action
        ):
            return ""
        if guesses and self._clause_index.contains_hypothesis(self._get_retained_rules()[0][0], guesses[0]):
            return f"it fits your wish to {guesses[0].text}"
        return "it fits the wish that your presses point to most"

    def record_answer(self, state: State, hypothesis: str, sign: int, confidence: float = 1.0) -> None:
        if self._clause_index.get_clause_text(key := compute_clause_key(hypothesis)):
            self.evidence.add_answer(state, key, sign, confidence)

    def get_answers(self) -> list[tuple[str, int, float]]:
        known = (
            (self._clause_index.get_clause_text(key), sign, sure) for key, sign, sure in self.evidence.get_answers()
        )
        return [(text, sign, sureness) for text, sign, sureness in known if text]

    def should_request_label(
        self, situation: Situation, action: int, label_count: float, probability: float, steps_since_label: int
    ) -> bool:
        """Whether the action may break the wish, or its wishes disagree about it, less so the longer it was quiet."""
        tuned, wordless, reader = self.tuned, self.chances[_WORDLESS], self._inference
        if wordless < 1.0 and not label_count:
            risk = reader.compute_violation_risk(situation.state, action, *self._get_retained_rules())
            if risk > tuned.violation_risk:
                return True
        if wordless > tuned.lost:
            return self.general.should_request_label(situation, action, label_count, probability, steps_since_label)
        disagreement = reader.compute_disagreement(situation.state, action, *self._get_retained_rules(), tuned)
        doubt = max(disagreement, tuned.unsure * min(wordless, 1 - wordless))
        return bool(doubt > max(tuned.doubt, tuned.eager * tuned.patience**steps_since_label) * (1 + label_count))

    def get_consistency(self, teacher: int) -> float:
        wordless = 1.0 if teacher == ORACLE_ID else self.chances[_WORDLESS]
        return float(wordless * self.general.get_consistency(teacher) + (1.0 - wordless) * self.c_hat[teacher])

    def get_feature_weights(self) -> Floats:
        """People's count only as far as no wish in words explains them."""
        log_odds = self.general.feature_log_odds
        return np.asarray(log_odds[ORACLE_ID] + self.chances[_WORDLESS] * (log_odds.sum(axis=0) - log_odds[ORACLE_ID]))

    def is_valid(self, row_count: int) -> bool:
        chances = np.concatenate([self.chances, self.c_hat])
        trusted = ((self.c_hat >= 0.5) & (self.c_hat < 1)).all() and (np.abs(self.exceptions[:row_count]) < 100).all()
        labels = self.evidence.is_valid(row_count, self.exceptions.shape[1], len(self.c_hat))
        return (
            bool(trusted and ((chances >= 0) & (chances <= 1.001)).all())
            and labels
            and self.general.is_valid(row_count)
        )


class _WishAdviseWithoutInference(WishAdvise):
    """The same, until a person comes to label. It leaves the search for wishes out of the compiled code."""

    def hear(self, situation: Situation, action: int, sign: int, credit: float, teacher: int) -> None:
        self.general.hear(situation, action, sign, credit, teacher)

    def preferences(self, situation: Situation, out: Floats) -> None:
        self.general.preferences(situation, out)
