"""Plain-language descriptions of an agent's feature weights, and of why it chose an action."""

import numpy as np

from core.domains.game import Game
from core.interactive.views import FeaturePreference
from core.jit import count_actions, has
from core.rules.vocabulary import ACTION_BITS, MAX_CLAUSES, NO_CLAUSE
from core.session.session import Session
from core.session.types import ActionStatistics, Transition

_FULL_SCALE_WEIGHTS = {"taught": 14.0, "learned": 0.6}
"""The weight that has strength 1. A taught weight is in log odds; a learned one is a fraction of the reward scale."""
_MIN_STRENGTH = 0.15
_PROBABILITY_TOLERANCE = 0.05
_EXAMPLE_CANDIDATE_COUNT = 3


def list_feature_preferences(session: Session) -> list[FeaturePreference]:
    """Return the significant feature weights of `session`: taught before learned, each by decreasing strength.

    The list is empty unless the agent uses features.
    """
    preferences = []
    for source, weights in _get_scaled_weights(session).items():
        weighted_features = sorted(zip(weights, session.game.features, strict=True), key=lambda pair: -abs(pair[0]))
        preferences += [
            FeaturePreference(f"{'likes' if weight > 0 else 'avoids'} {feature}", min(abs(weight), 1.0), source)
            for weight, feature in weighted_features
            if abs(weight) >= _MIN_STRENGTH
        ]
    return preferences


def choose_example_rule(game: Game) -> str:
    """Return the text of a rule with a high prior in `game`, preferably one that changes the best first action."""
    clauses = game.vocabulary.clauses[:_EXAMPLE_CANDIDATE_COUNT]
    # One single-clause rule for each candidate, followed by the empty rule.
    rules = np.full((len(clauses) + 1, MAX_CLAUSES), NO_CLAUSE)
    rules[:-1, 0] = range(len(clauses))
    start_states = game.sample_start_state(0.5)[None]
    *action_masks, default_action_mask = game.vocabulary.compute_verdicts(start_states, rules)[0] & ACTION_BITS
    for clause, action_mask in zip(clauses, action_masks, strict=True):
        if not action_mask & default_action_mask:
            return clause.text
    return clauses[0].text


def explain_action(session: Session, transition: Transition, options: tuple[ActionStatistics, ...]) -> str:
    """Return the main reason for the action of `transition`. `options` describes the legal actions in its state."""
    chosen = next(option for option in options if option.action == transition.action)
    alternatives = [option for option in options if option is not chosen]
    if not alternatives:
        return "it is the only way to go"
    situation = session.runner.peek_situation(transition.state)
    allowed_actions = session.label_log.get_least_vetoed_actions(transition.step, situation.row, situation.legal)
    if count_actions(allowed_actions) < len(options) and has(allowed_actions, transition.action):
        return "you ruled out its first choice"
    if max(abs(option.combined - chosen.combined) for option in alternatives) < _PROBABILITY_TOLERANCE:
        return "a guess; all moves look alike to it"
    if chosen.combined < max(option.combined for option in alternatives) - _PROBABILITY_TOLERANCE:
        return f"by chance; it does this {chosen.combined:.0%} of the time"
    if chosen.rights > chosen.wrongs + 0.5:
        return "it was told that this is right here"
    feedback_reason = session.runner.feedback.explain_action(situation, transition.action)
    if reason := feedback_reason or _describe_decisive_feature(session, transition, alternatives):
        return reason
    if any(option.wrongs > option.rights + 0.5 for option in alternatives):
        return "it was told that another move is wrong here"
    return "it has hardly tried this yet" if chosen.unknown else "the score so far favours it"


def _get_scaled_weights(session: Session) -> dict[str, list[float]]:
    """Return the feature weights of each component that has any, as fractions of full scale, by source."""
    components = {"taught": session.runner.feedback, "learned": session.runner.learner}
    return {
        source: (weights / _FULL_SCALE_WEIGHTS[source]).tolist()
        for source, component in components.items()
        if (weights := component.get_feature_weights()) is not None
    }


def _describe_decisive_feature(session: Session, transition: Transition, alternatives: list[ActionStatistics]) -> str:
    """Name the feature that most favours the chosen action over one of `alternatives`; "" if none is significant."""
    if not session.game.features:
        return ""
    features = session.runner.peek_situation(transition.state).features
    # Shape (alternatives, features).
    differences = features[transition.action] - features[[option.action for option in alternatives]]
    max_advantage, reason = _MIN_STRENGTH / 2, ""
    for source, weights in _get_scaled_weights(session).items():
        advantages = differences * weights
        alternative_index, feature_index = np.unravel_index(advantages.argmax(), advantages.shape)
        if advantages[alternative_index, feature_index] > max_advantage:
            max_advantage = advantages[alternative_index, feature_index]
            feature_name = session.game.features[feature_index]
            if weights[feature_index] > 0:
                reason = f"it likes {feature_name} ({source})"
            else:
                reason = f"{alternatives[alternative_index].name} meant {feature_name} ({source})"
    return reason
