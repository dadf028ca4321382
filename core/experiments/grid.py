"""Expands axes into cells. `compare`, `sweep` and the papers' experiments all build their trials here."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from core.agents.spec import AgentSpec
from core.domains.game import Game
from core.experiments.trial import Trial
from core.teachers.base import Teaching
from core.teachers.replay import Recording
from core.training.builder import require_potential

MAX_CELLS = 10_000


def replace_field(teaching: Teaching, name: str, value: Any) -> Teaching:
    """Return a copy of `teaching` with the field `name` set to `value`."""
    return replace(teaching, **{name: value})


def expand_parameters[SpecT, ValueT](
    base: SpecT, parameters: Mapping[str, Iterable[ValueT]], set_parameter: Callable[[SpecT, str, ValueT], SpecT]
) -> list[SpecT]:
    """Return the distinct variants of `base` over every combination of `parameters`. The last one varies fastest.

    `set_parameter(spec, name, value)` returns a copy of an agent or a teaching with one parameter changed.
    """
    variants = [base]
    for name, values in parameters.items():
        variants = [set_parameter(variant, name, value) for variant, value in product(variants, values)]
    return list(dict.fromkeys(variants))


def expand_grid(
    games: Sequence[Game],
    teachings: Iterable[Teaching],
    agents: Iterable[AgentSpec],
    episode_count: int,
    run_count: int = 1,
    seed: int = 0,
    recording: Recording | None = None,
) -> list[Trial]:
    """Return a trial for each distinct (game, teaching, agent), in that order, with the other arguments in common.

    Raises `TrainerError` if an agent needs a potential that one of `games` lacks.
    """
    agents = dict.fromkeys(agents)
    for game, agent in product(games, agents):
        require_potential(game, agent)
    return [
        Trial(game.name, game.layout, agent, teaching, episode_count, run_count, seed, recording)
        for game, teaching, agent in product(games, dict.fromkeys(teachings), agents)
    ]
