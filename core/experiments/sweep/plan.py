"""Builds a sweep's cells from the arguments of `sweep`, or from a TOML file."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.agents.spec import AgentSpec
from core.experiments.grid import MAX_CELLS, expand_grid, expand_parameters
from core.experiments.sweep import axes
from core.experiments.sweep.axes import ParameterValue, is_agent_parameter, is_teaching_parameter
from core.experiments.trial import Trial
from core.teachers.base import Teaching
from core.training.episodes import MAX_EPISODES
from core.utils.errors import TrainerError, make_unknown_name_error
from core.utils.toml_table import TomlTable, read_toml_text

MAX_RUNS = 200_000
DEFAULT_TEACHER = "oracle"
DEFAULT_SEED_COUNT = 30
DEFAULT_EPISODE_COUNT = 300
_REQUIRED_KEYS = ("games", "agents")
_KEYS = (*_REQUIRED_KEYS, "teachers", "parameters", "seeds", "episodes")

type ErrorLocator = Callable[..., AbstractContextManager[None]]
"""Takes the key path of a value, and returns a context that adds the value's source location to a `TrainerError`."""
type _Parameters = dict[str, list[ParameterValue]]


@dataclass(frozen=True)
class Plan:
    """A validated sweep, in which each of `cells` is run once with each of `seeds`."""

    cells: list[Trial]
    seeds: list[int]

    @property
    def run_count(self) -> int:
        """The total number of runs."""
        return len(self.cells) * len(self.seeds)


def make_plan(
    games: Any,
    agents: Any,
    teachers: Any = DEFAULT_TEACHER,
    parameters: Any = None,
    seeds: Any = DEFAULT_SEED_COUNT,
    episodes: Any = DEFAULT_EPISODE_COUNT,
    base_directory: Path = Path(),
    locate_errors: ErrorLocator = lambda *_: nullcontext(),
) -> Plan:
    """Validate the first six arguments, which are those of `sweep`, and return their plan.

    Layout paths are relative to `base_directory`. Each value is validated inside `locate_errors`. The size limits are
    checked before any cell is built or any game is loaded.
    """
    with locate_errors("games"):
        game_sources = axes.parse_axis("games", games)
    with locate_errors("agents"):
        base_agents = axes.parse_agent_axis(agents)
    with locate_errors("teachers"):
        base_teachings = axes.parse_teachers(teachers)
    with locate_errors("seeds"):
        seeds = axes.parse_seeds(seeds)
    with locate_errors("episodes"):
        episode_count = axes.parse_integer("episodes", episodes, 1, MAX_EPISODES)
    with locate_errors("parameters"):
        if not isinstance(parameters, Mapping | None):
            raise TrainerError(
                f"parameters must give each name its values, such as likelihood = [0.5, 1], not {parameters!r:.80}"
            )
    values_by_name: _Parameters = {}
    source_keys: dict[str, str] = {}
    for key, argument in (parameters or {}).items():
        with locate_errors("parameters", key):
            if (name := axes.normalize_parameter_name(str(key))) in values_by_name:
                raise TrainerError(f"{name} is given twice")
            _require_applicable(name, base_agents, base_teachings)
            values_by_name[name] = axes.parse_parameter_values(name, argument)
            source_keys[name] = key
    agent_parameters = _assign_parameters(base_agents, values_by_name, is_agent_parameter)
    teaching_parameters = _assign_parameters(base_teachings, values_by_name, is_teaching_parameter)
    variant_count = _count_variants(agent_parameters.values()) * _count_variants(teaching_parameters.values())
    with locate_errors():
        _require_within_limits(len(game_sources) * variant_count, len(seeds))

    def expand_axis[SpecT](
        parameters_by_spec: dict[SpecT, _Parameters], set_parameter: Callable[[SpecT, str, ParameterValue], SpecT]
    ) -> list[SpecT]:
        def set_located_parameter(spec: SpecT, name: str, value: ParameterValue) -> SpecT:
            with locate_errors("parameters", source_keys[name]):
                return set_parameter(spec, name, value)

        return [
            variant
            for spec, spec_parameters in parameters_by_spec.items()
            for variant in expand_parameters(spec, spec_parameters, set_located_parameter)
        ]

    agent_variants = expand_axis(agent_parameters, axes.set_agent_parameter)
    teaching_variants = expand_axis(teaching_parameters, axes.set_teaching_parameter)
    with locate_errors("games"):
        loaded_games = axes.load_games(game_sources, base_directory)
    with locate_errors("agents"):
        return Plan(expand_grid(loaded_games, teaching_variants, agent_variants, episode_count), seeds)


def _require_applicable(name: str, agents: list[AgentSpec], teachings: list[Teaching]) -> None:
    """Raise unless the parameter `name` applies to at least one of `agents` or `teachings`."""
    if any(is_agent_parameter(agent, name) for agent in agents):
        return
    if any(is_teaching_parameter(teaching, name) for teaching in teachings):
        return
    known_names = [
        *axes.TEACHING_FIELDS,
        *(setting for agent in agents for setting in agent.setting_fields),
        *(setting for teaching in teachings for setting in axes.get_teacher_settings(teaching)),
    ]
    if name in known_names:
        raise TrainerError(f"{name} would change nothing: each agent and teacher here lacks it, or has it in its name")
    if name in ("games", "agents", "teachers", "seeds", "episodes"):
        raise TrainerError(f"{name} is not a parameter; in a file, move it above [parameters]")
    raise make_unknown_name_error("parameter of these agents and teachers", name, dict.fromkeys(known_names))


def _assign_parameters[SpecT](
    specs: list[SpecT], parameters: _Parameters, is_applicable: Callable[[SpecT, str], bool]
) -> dict[SpecT, _Parameters]:
    return {spec: {name: values for name, values in parameters.items() if is_applicable(spec, name)} for spec in specs}


def _count_variants(parameter_sets: Iterable[_Parameters]) -> int:
    return sum(math.prod(map(len, parameters.values())) for parameters in parameter_sets)


def _require_within_limits(cell_count: int, seed_count: int) -> None:
    run_count = cell_count * seed_count
    if cell_count > MAX_CELLS or run_count > MAX_RUNS:
        raise TrainerError(
            f"a sweep may have {MAX_CELLS:,} cells and {MAX_RUNS:,} runs; this has {cell_count:,} and {run_count:,}"
        )


def read_plan(path: Path) -> Plan:
    """Return the plan in the TOML file at `path`. A `TrainerError` names the line of the invalid value."""
    table = TomlTable.parse_text(str(path), read_toml_text(path))
    table.reject_unknown_keys(_KEYS)
    for key in _REQUIRED_KEYS:
        if key not in table:
            raise table.make_error("", f"{key} is missing")
    # Gymnasium imports the module in an ID of the form MODULE:NAME.
    for index, game in enumerate(table.get_list("games")):
        if isinstance(game, str) and game.startswith("gym:") and ":" in game.removeprefix("gym:"):
            message = "a sweep file imports no module; register the environment in a --plugin file"
            raise table.make_error("games", message, index)
    arguments = {key: table.get_raw(key) for key in _KEYS if key in table}

    @contextmanager
    def locate_errors(*keys: str) -> Iterator[None]:
        try:
            yield
        except TrainerError as error:
            if not keys:
                raise TrainerError(f"{path}: {error}") from None
            parent_table = table.get_table(keys[0]) if len(keys) > 1 else table
            index = _find_failing_index(arguments, keys, path.parent, str(error))
            raise parent_table.make_error(keys[-1].lower(), str(error), index) from None

    return make_plan(**arguments, base_directory=path.parent, locate_errors=locate_errors)


def _find_failing_index(
    arguments: dict[str, Any], keys: tuple[str, ...], base_directory: Path, message: str
) -> int | None:
    """Return the index that ends the shortest prefix of the array at `keys` for which `make_plan` raises `message`.

    Return None if the value is not an array, or if the error does not depend on its elements.
    """
    values = arguments[keys[0]][keys[1]] if len(keys) > 1 else arguments.get(keys[0])
    if not isinstance(values, list):
        return None

    def raises_message(length: int) -> bool:
        truncated: Any = arguments[keys[0]] | {keys[1]: values[:length]} if len(keys) > 1 else values[:length]
        try:
            make_plan(**(arguments | {keys[0]: truncated}), base_directory=base_directory)
        except TrainerError as error:
            return str(error) == message
        return False

    length = bisect_left(range(len(values)), True, key=raises_message)
    return length - 1 if length else None
