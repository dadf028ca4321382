"""The registries of learners and feedback methods, by name."""

import re

from core.agents.base import Feedback, Learner
from core.agents.custom import CustomFeedback, CustomLearner
from core.agents.custom_adapters import adapt_feedback, adapt_learner
from core.agents.feedback.advise import Advise
from core.agents.feedback.coach import Coach
from core.agents.feedback.feature_advise import FeatureAdvise
from core.agents.feedback.isabl import ISabl
from core.agents.feedback.knox_stone import ActionBiasing, ControlSharing, RewardShaping
from core.agents.feedback.tamer import Tamer
from core.agents.feedback.wish_advise import WishAdvise
from core.agents.learners.artdp import Artdp
from core.agents.learners.bql import BayesianQ
from core.agents.learners.feature_q import FeatureQ
from core.agents.learners.q_learning import QLearning
from core.agents.learners.rmax import RMax
from core.utils.errors import TrainerError

LEARNERS: dict[str, type[Learner]] = {
    "feature-q": FeatureQ,
    "bql": BayesianQ,
    "q": QLearning,
    "rmax": RMax,
    "artdp": Artdp,
}
FEEDBACK: dict[str, type[Feedback]] = {
    "wish-advise": WishAdvise,
    "feature-advise": FeatureAdvise,
    "advise": Advise,
    "action-biasing": ActionBiasing,
    "control-sharing": ControlSharing,
    "reward-shaping": RewardShaping,
    "tamer": Tamer,
    "coach": Coach,
    "isabl": ISabl,
}
POTENTIAL = "potential"
WISH_ADVISE = "wish-advise"
APPRENTICE = "apprentice"
APPRENTICE_COMPONENTS = ("feature-q", WISH_ADVISE)
"""The learner and the feedback method that the name `APPRENTICE` abbreviates."""
INCOMPATIBLE_PAIRS = {("rmax", "reward-shaping"): "R-max needs bounded, stationary rewards, and B·H is neither"}
"""For each (learner, feedback method) that is refused, the reason."""
_RESERVED_NAMES = {*LEARNERS, *FEEDBACK, POTENTIAL, APPRENTICE}
_SUGGESTED_LEARNERS = {"tamer": "q", "coach": "q", "feature-advise": "feature-q"}
"""The learner that menus pair with each feedback method, where it is not "bql"."""


def list_suggested_agents() -> list[str]:
    """Return the agent names that menus offer. Each registered component is in at least one of them."""
    pairs = [f"{_SUGGESTED_LEARNERS.get(name, 'bql')}+{name}" for name in FEEDBACK if name not in APPRENTICE_COMPONENTS]
    learners = [name for name in LEARNERS if name not in APPRENTICE_COMPONENTS]
    return [APPRENTICE, *pairs, "rmax+potential+advise", "rmax+potential", *learners]


def add_learner(name: str, learner: type[CustomLearner] | type[Learner]) -> None:
    """Register the class `learner` as `name`. Raises `TrainerError` if either is invalid."""
    LEARNERS[_validate_name(name)] = adapt_learner(learner)


def add_feedback(name: str, feedback: type[CustomFeedback] | type[Feedback]) -> None:
    """Register the class `feedback` as `name`. Raises `TrainerError` if either is invalid."""
    FEEDBACK[_validate_name(name)] = adapt_feedback(feedback)


def _validate_name(name: str) -> str:
    if name in _RESERVED_NAMES:
        raise TrainerError(f"invalid component: name={name!r} is built in")
    if not re.fullmatch(r"[a-z][a-z0-9-]*", name):
        raise TrainerError(
            f"invalid component: name={name!r} must start with a letter,"
            " and contain only lowercase letters, digits and hyphens"
        )
    return name
