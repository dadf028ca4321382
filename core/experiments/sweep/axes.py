"""Validates the values on each axis of a sweep, and applies parameters to the agents and teachers that have them.

An `argument` is unvalidated input, from `sweep` or from a TOML file. Invalid input raises `TrainerError`.
"""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from itertools import islice
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from core.agents.registry import FEEDBACK, INCOMPATIBLE_PAIRS, list_suggested_agents
from core.agents.spec import AgentSpec, parse_agent
from core.domains.game import Game
from core.domains.registry import get_game_descriptions, make_game
from core.experiments.grid import replace_field
from core.teachers.base import Teaching
from core.teachers.registry import SIMULATED_TEACHERS
from core.utils.errors import TrainerError, require_in_range

MAX_VALUES = 10_000
WILDCARD = "*"
ParameterValue = float | str | bool
PROBABILITY_FIELDS = ("likelihood", "consistency")
BOOLEAN_FIELDS = ("accepts_any", "reward")
TEACHING_FIELDS = (*PROBABILITY_FIELDS, *BOOLEAN_FIELDS)
"""The fields of `Teaching` that a sweep can vary."""
_PARAMETER_ALIASES = {"l": "likelihood", "c": "consistency"}


def parse_axis(name: str, argument: Any) -> list[Any]:
    """Return the values of the axis `name`, where `argument` is one value or an iterable of up to `MAX_VALUES`."""
    is_collection = isinstance(argument, Iterable) and not isinstance(argument, str | Mapping)
    values = list(islice(argument, MAX_VALUES + 1)) if is_collection else [argument]
    if not 0 < len(values) <= MAX_VALUES:
        raise TrainerError(f"{name} must have 1 to {MAX_VALUES:,} values, but has {'more' if values else 'none'}")
    return values


def parse_integer(name: str, argument: Any, low: int, high: int) -> int:
    """Return `argument` as an int in [`low`, `high`]. A bool is rejected. Errors refer to it as `name`."""
    if isinstance(argument, bool) or not isinstance(argument, Integral):
        raise TrainerError(f"{name} must be a whole number, not {argument!r:.80}")
    require_in_range(name, int(argument), low, high)
    return int(argument)


def parse_seeds(argument: Any) -> list[int]:
    """Return the distinct seeds in ascending order. `argument` is an iterable of seeds, or a count N for 0 to N - 1."""
    if isinstance(argument, str) or not isinstance(argument, Iterable):
        return list(range(parse_integer("seeds", argument, 1, MAX_VALUES)))
    return sorted({parse_integer("a seed", seed, 0, 2**63 - 1) for seed in parse_axis("seeds", argument)})


def parse_parameter_values(name: str, argument: Any) -> list[ParameterValue]:
    """Return the distinct values in `argument` for the parameter `name`. True and 1 are distinct; 1 and 1.0 are not."""
    values: list[ParameterValue] = []
    for value in parse_axis(name, argument):
        if not isinstance(value, str | Real) or (isinstance(value, str) and "=" in value):
            raise TrainerError(f"{name} takes numbers or words, in a list such as [0.5, 1], not {value!r:.80}")
        values.append(value if isinstance(value, str | int) else float(value))
    return list({(isinstance(value, bool), value): value for value in values}.values())


def parse_agent_axis(argument: Any) -> list[AgentSpec]:
    """Return the distinct agents that `argument` names. `WILDCARD` in a name expands to every feedback method."""
    return list(dict.fromkeys(agent for name in _parse_names("agents", argument) for agent in _expand_agent(name)))


def parse_teachers(argument: Any) -> list[Teaching]:
    """Return the distinct teachings that `argument` names. `WILDCARD` expands to every simulated teacher."""
    names: list[str] = []
    for name in _parse_names("teachers", argument):
        names += SIMULATED_TEACHERS if name.strip() == WILDCARD else [name]
    teachings = list(dict.fromkeys(map(Teaching, names)))
    if Teaching("you") in teachings:
        raise TrainerError("teachers cannot include 'you', since a sweep is not interactive; to teach, use play")
    return teachings


def load_games(sources: list[Any], base_directory: Path) -> list[Game]:
    """Return the distinct games that `make_game` gives for `sources`. Layout paths are relative to `base_directory`."""
    games: dict[str, Game] = {}
    for source in sources:
        game = make_game(base_directory / source if _is_layout_file(source, base_directory) else source)
        if games.setdefault(game.name, game).layout != game.layout:
            raise TrainerError(f"two games are called {game.name}; rename one of the files")
    return list(games.values())


def _is_layout_file(source: Any, base_directory: Path) -> bool:
    """A registered game takes precedence over a file of the same name."""
    if not isinstance(source, str) or source.startswith("gym:"):
        return False
    is_registered = not {source, source.lower()}.isdisjoint(get_game_descriptions())
    return not is_registered and os.path.exists(base_directory / source)  # noqa: PTH110 (it never raises)


def _parse_names(axis_name: str, argument: Any) -> list[str]:
    names = parse_axis(axis_name, argument)
    for name in names:
        if not isinstance(name, str):
            raise TrainerError(f"{axis_name} must be names in quotes, not {name!r:.80}")
    return names


def _expand_agent(pattern: str) -> list[AgentSpec]:
    """A bare wildcard pairs each feedback method with its suggested learner."""
    if pattern.strip() == WILDCARD:
        suggested = [parse_agent(agent) for agent in list_suggested_agents()]
        return [next(agent for agent in suggested if agent.feedback == method) for method in FEEDBACK]
    if WILDCARD not in pattern:
        return [parse_agent(pattern)]
    learner = parse_agent(pattern.replace(WILDCARD, "advise", 1)).learner
    methods = [method for method in FEEDBACK if (learner, method) not in INCOMPATIBLE_PAIRS]
    return [parse_agent(pattern.replace(WILDCARD, method)) for method in methods]


def normalize_parameter_name(name: str) -> str:
    """Return `name` in lower case, with underscores for hyphens, and with the aliases L and C expanded."""
    name = name.strip().lower().replace("-", "_")
    if not name.isidentifier():
        raise TrainerError(f"{name!r:.80} cannot name a parameter")
    return _PARAMETER_ALIASES.get(name, name)


def get_teacher_settings(teaching: Teaching) -> dict[str, ParameterValue]:
    """Return the settings that are specific to the teacher of `teaching`, including those at their defaults."""
    return asdict(settings) if (settings := teaching.settings) else {}


def is_agent_parameter(agent: AgentSpec, name: str) -> bool:
    """Return whether `agent` has the setting `name`, and does not fix it in its own string."""
    return name in agent.setting_fields.keys() - dict(agent.settings)


def is_teaching_parameter(teaching: Teaching, name: str) -> bool:
    """Return whether the parameter `name` affects `teaching`, and is not fixed in its teacher's string."""
    if name in TEACHING_FIELDS:
        return teaching.is_simulated or name == "reward"
    return name in get_teacher_settings(teaching) and not re.search(rf"[:,]{name}=", teaching.teacher)


def set_agent_parameter(agent: AgentSpec, name: str, value: ParameterValue) -> AgentSpec:
    """Return a copy of `agent` with the setting `name` set to `value`."""
    return agent.with_setting(name, _format_value(value))


def set_teaching_parameter(teaching: Teaching, name: str, value: ParameterValue) -> Teaching:
    """Return a copy of `teaching` with the field or teacher setting `name` set to `value`."""
    if name in BOOLEAN_FIELDS:
        if not isinstance(value, bool):
            raise TrainerError(f"{name} must be true or false, not {value!r:.80}")
        return replace_field(teaching, name, value)
    if name in PROBABILITY_FIELDS:
        if isinstance(value, bool | str) or not 0 <= value <= 1:
            raise TrainerError(f"{name} must be a number between 0 and 1, not {value!r:.80}")
        return replace_field(teaching, name, float(value))
    separator = "," if ":" in teaching.teacher else ":"
    return replace(teaching, teacher=f"{teaching.teacher}{separator}{name}={_format_value(value)}")


def _format_value(value: ParameterValue) -> str:
    return str(value).lower().removesuffix(".0")
