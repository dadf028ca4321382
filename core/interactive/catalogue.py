"""The games and agents that a menu offers for a new session."""

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from core.agents.registry import APPRENTICE, FEEDBACK, LEARNERS, POTENTIAL, list_suggested_agents
from core.agents.spec import parse_agent
from core.domains.game import Game
from core.domains.registry import get_game_descriptions, make_game
from core.interactive.view_builders import build_board_view
from core.interactive.views import BoardView
from core.utils.errors import TrainerError

_NO_FEEDBACK = "none"


class ComponentNames(NamedTuple):
    """The canonical name of an agent, and the names of its two components."""

    name: str
    learner: str
    """Ends in "+potential" if the reward is shaped."""
    feedback: str
    """The feedback method, or "none"."""


def list_games() -> dict[str, str]:
    """Return the description of each registered game, by name."""
    return get_game_descriptions()


def list_agents() -> list[str]:
    """Return the names of the suggested agents."""
    return list_suggested_agents()


def build_preview(game: str | Game) -> BoardView:
    """Return the board of `game` in a start state."""
    return _build_cached_preview(make_game(game))


@lru_cache(maxsize=1)
def _build_cached_preview(game: Game) -> BoardView:
    return build_board_view(game, None)


def get_component_names(agent: str) -> ComponentNames:
    """Split the agent string `agent` into its learner and its feedback method."""
    spec = parse_agent(agent)
    learner = f"{spec.learner}+{POTENTIAL}" if spec.shaped else spec.learner
    return ComponentNames(spec.name, learner, spec.feedback or _NO_FEEDBACK)


def describe_agent(agent: str) -> str:
    """Return one line about `agent`: the first in its feedback method's docstring, or else in its learner's."""
    spec = parse_agent(agent)
    if spec.name == APPRENTICE:
        return "works out what you want from a few dozen presses, and tells you"
    learner_class, feedback_class = spec.component_classes
    docstring = (feedback_class if spec.feedback else learner_class).__doc__ or ""
    return docstring.partition("\n")[0]


def cycle_components(agent: str, learner_offset: int, feedback_offset: int) -> str:
    """Return the name of `agent` with its components moved cyclically along their registries.

    `learner_offset` and `feedback_offset` are applied repeatedly until the two components are compatible.
    """
    learners = []
    for name, learner_class in LEARNERS.items():
        learners += [name, f"{name}+{POTENTIAL}"] if learner_class.supports_potential else [name]
    feedback_methods = [*FEEDBACK, _NO_FEEDBACK]
    _, learner, feedback = get_component_names(agent)
    while True:
        learner = learners[(learners.index(learner) + learner_offset) % len(learners)]
        feedback = feedback_methods[(feedback_methods.index(feedback) + feedback_offset) % len(feedback_methods)]
        with suppress(TrainerError):
            return parse_agent(f"{learner}+{feedback}".removesuffix(f"+{_NO_FEEDBACK}")).name
