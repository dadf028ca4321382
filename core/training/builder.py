"""Builds an agent for a game: its default settings, the capacity of its tables, and its arrays."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from core.agents.base import Feedback, Learner, Task
from core.agents.registry import POTENTIAL
from core.agents.spec import AgentSpec
from core.domains.game import Game
from core.jit.arrays import Arrays, iter_saved_arrays, replace_array
from core.rules.vocabulary import Vocabulary
from core.teachers.base import Teaching
from core.training.loop_state import LoopState
from core.utils.errors import TrainerError

_INITIAL_CAPACITY = 1024
_MAX_TABULAR_ROWS, _MAX_FEATURE_LEARNER_ROWS = 500_000, 20_000
_MAX_STATE_ELEMENTS = 16_000_000
"""The maximum of rows times state size."""


class AgentState(NamedTuple):
    """Everything that changes as an agent learns."""

    learner: Learner
    feedback: Feedback
    loop_state: LoopState

    def get_arrays(self) -> Arrays:
        """Return views of all its arrays, at full capacity, keyed by the names that saves use."""
        return (
            dict(iter_saved_arrays("learner", self.learner))
            | dict(iter_saved_arrays("feedback", self.feedback))
            | self.loop_state.get_saved_arrays()
        )


def build_agent_state(
    game: Game, agent: AgentSpec, capacity: int, teacher_count: int, get_vocabulary: Callable[[], Vocabulary] | None
) -> AgentState:
    """Return the initial state of `agent` on `game`.

    Args:
        capacity: The number of rows in each per-state table.
        teacher_count: The number of teacher indices.
        get_vocabulary: Supplies the game's vocabulary, or is None to build the agent without rule inference.
    """
    task = make_task(game, capacity, count_used_features(game, agent))._replace(
        teachers=teacher_count, shaped=agent.shaped, vocabulary=get_vocabulary
    )
    return AgentState(*agent.build_components(task), LoopState.allocate_arrays(capacity, task.actions, teacher_count))


def make_task(game: Game, capacity: int, feature_count: int) -> Task:
    """Return the `Task` of `game` with `capacity` rows and `feature_count` features, and no teachers or shaping."""
    return Task(
        rows=capacity,
        actions=len(game.actions),
        features=feature_count,
        teachers=0,
        kind=game.kind,
        setting_defaults=game.setting_defaults,
        discount=game.discount,
        highest_value=game.highest_value,
        lowest_value=game.lowest_value,
        outcomes=game.max_outcome_count,
        shaped=False,
        state_size=len(game.bounds),
    )


def require_potential(game: Game, agent: AgentSpec) -> None:
    """Raise `TrainerError` if `agent` uses potential-based shaping and `game` has no potential function."""
    if agent.shaped and not game.has_potential:
        unshaped_name = agent.name.replace(f"+{POTENTIAL}", "")
        raise TrainerError(f"{agent.name} needs a potential, and {game.name} has none; use {unshaped_name}")


def apply_default_settings(agent: AgentSpec, game: Game, teaching: Teaching) -> AgentSpec:
    """Return `agent` with the paper's defaults: `r_h` from `game`, and `c_hat` from `teaching.consistency`."""
    if agent.feedback == "reward-shaping" and (r_h := game.setting_defaults.get("reward-shaping.r_h")):
        agent = agent.with_default("r_h", r_h)
    return agent.with_default("c_hat", teaching.consistency)


def count_used_features(game: Game, agent: AgentSpec) -> int:
    """Return the number of features of `game`, or 0 if no component of `agent` uses features."""
    return len(game.features) if any(component.uses_features for component in agent.component_classes) else 0


def get_max_rows(game: Game, agent: AgentSpec) -> int:
    """Return the maximum number of states that `agent` stores when `game` has no transition table."""
    learner_class = agent.component_classes[0]
    max_rows = _MAX_FEATURE_LEARNER_ROWS if learner_class.uses_features else _MAX_TABULAR_ROWS
    return min(max_rows, _MAX_STATE_ELEMENTS // len(game.bounds))


def choose_capacity(row_count: int, max_rows: int) -> int:
    """Return the number of rows to allocate when `row_count` are in use.

    Zero pages take no memory until they are written, so a table that outgrows its initial capacity gets `max_rows`.
    """
    return max(_INITIAL_CAPACITY if row_count < _INITIAL_CAPACITY // 2 else max_rows, row_count + row_count // 4)


def get_used_lengths(learner: Learner) -> dict[str, int]:
    """Return the used length of each variable-length array of `learner`, keyed as in `AgentState.get_arrays`."""
    return {f"learner.{name}": length for name, length in learner.get_used_lengths().items()}


def grow_to_fit(arrays: Arrays, agent_state: AgentState) -> AgentState:
    """Return the new `agent_state`, with twice the needed length for each variable-length array that `arrays` fills."""
    allocated = agent_state.get_arrays()
    for name in get_used_lengths(agent_state.learner).keys() & arrays.keys():
        if len(arrays[name]) >= len(allocated[name]):
            replacement = np.zeros((2 * len(arrays[name]), *allocated[name].shape[1:]), allocated[name].dtype)
            agent_state = replace_array(agent_state, allocated[name], replacement)
    return agent_state
