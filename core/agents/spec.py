"""Parses and formats agent names, such as `rmax+potential+advise` or `bql+action-biasing:r_h=500,d=0.01`."""

from collections.abc import Iterable
from dataclasses import Field, dataclass, fields, replace
from typing import Any

from core.agents.base import Component, Feedback, Learner, Task
from core.agents.feedback.no_feedback import NoFeedback
from core.agents.registry import APPRENTICE, APPRENTICE_COMPONENTS, FEEDBACK, INCOMPATIBLE_PAIRS, LEARNERS, POTENTIAL
from core.utils.errors import TrainerError, make_unknown_name_error, require_in_range

MAX_NAME_LENGTH = 500


@dataclass(frozen=True)
class AgentSpec:
    """A parsed agent name. `str` gives its canonical text, which `parse_agent` accepts."""

    learner: str
    """A key of `LEARNERS`."""
    shaped: bool = False
    """Whether the name includes `+potential`."""
    feedback: str | None = None
    """A key of `FEEDBACK`, or None if the agent ignores labels."""
    settings: tuple[tuple[str, float | str], ...] = ()
    """The (name, value) of each setting that was set explicitly, sorted by name."""

    @property
    def name(self) -> str:
        """The canonical name, without the settings."""
        if (self.learner, self.feedback) == APPRENTICE_COMPONENTS:
            return APPRENTICE
        return "+".join(filter(None, [self.learner, POTENTIAL if self.shaped else None, self.feedback]))

    def __str__(self) -> str:
        return self.name + format_settings(self.settings)

    @property
    def component_classes(self) -> tuple[type[Learner], type[Feedback]]:
        """The classes of the learner and the feedback method."""
        return LEARNERS[self.learner], FEEDBACK[self.feedback] if self.feedback else NoFeedback

    @property
    def setting_fields(self) -> dict[str, Field[Any]]:
        """The `Settings` fields of both components, by name."""
        return {field.name: field for component in self.component_classes for field in fields(component.Settings)}

    def with_setting(self, name: str, value: float | str) -> AgentSpec:
        """Return a copy with the setting `name` set to `value`. Raises `TrainerError` if either is invalid."""
        if name not in self.setting_fields:
            raise make_unknown_name_error(f"setting of {self.name}", name, self.setting_fields)
        settings = dict(self.settings) | {name: validate_setting(self.setting_fields[name], value)}
        return replace(self, settings=tuple(sorted(settings.items())))

    def with_default(self, name: str, value: float | str) -> AgentSpec:
        """Return `with_setting(name, value)` if the agent has that setting and it is unset; otherwise, `self`."""
        is_unset = name in self.setting_fields and name not in dict(self.settings)
        return self.with_setting(name, value) if is_unset else self

    def build_components(self, task: Task) -> tuple[Learner, Feedback]:
        """Return an untrained learner and feedback method for `task`."""
        learner_class, feedback_class = self.component_classes
        return (
            learner_class.build(task, self._build_settings(learner_class)),
            feedback_class.build(task, self._build_settings(feedback_class)),
        )

    def _build_settings(self, component_class: type[Component]) -> Any:
        field_names = {field.name for field in fields(component_class.Settings)}
        return component_class.Settings(**{name: value for name, value in self.settings if name in field_names})


def parse_agent(text: str | AgentSpec) -> AgentSpec:
    """Parse `text` as `LEARNER[+potential][+FEEDBACK][:SETTING=VALUE,...]`. An `AgentSpec` is returned unchanged.

    Raises:
        TrainerError: If a component, their combination or a setting is invalid.
    """
    if isinstance(text, AgentSpec):
        return text
    if len(text) > MAX_NAME_LENGTH:
        raise TrainerError(f"an agent's name may have at most {MAX_NAME_LENGTH} characters, not {len(text)}")
    agent_name, _, assignments = text.lower().partition(":")
    spec = _combine_components([name.strip().replace("_", "-") for name in agent_name.split("+")])
    for assignment in filter(str.strip, assignments.split(",")):
        spec = spec.with_setting(*split_setting(assignment))
    return spec


def format_settings(settings: Iterable[tuple[str, float | str]]) -> str:
    """Return the suffix ":NAME=VALUE,..." for `settings`, or "" if there are none."""
    text = ",".join(f"{name}={value}".removesuffix(".0") for name, value in settings)
    return f":{text}" if text else ""


def split_setting(assignment: str) -> tuple[str, str]:
    """Return the normalised name and the value of `assignment`. Raises `TrainerError` if it has no "="."""
    name, separator, value = assignment.lower().partition("=")
    if not separator:
        raise TrainerError(f"write a setting as name=value, not {assignment!r}")
    return name.strip().replace("-", "_"), value.strip()


def validate_setting(field: Field[Any], value: float | str) -> float | str:
    """Return `value` converted to the type of `field`, which `setting` declared. Raises `TrainerError` if invalid."""
    if choices := field.metadata["choices"]:
        if value not in choices:
            raise make_unknown_name_error(f"value of {field.name}", str(value), choices)
        return value
    if isinstance(field.default, str):
        return str(value)
    is_integer = isinstance(field.default, int)
    try:
        number = int(value) if is_integer else float(value)
        if is_integer and number != float(value):
            raise ValueError
    except ValueError, OverflowError:
        type_name = "whole number" if is_integer else "number"
        raise TrainerError(f"{field.name} must be a {type_name}, not {value!r}") from None
    require_in_range(field.name, number, field.metadata["low"], field.metadata["high"])
    return number


def _combine_components(names: list[str]) -> AgentSpec:
    """Return the agent that consists of the components `names`. Raises `TrainerError` if there is none."""
    known_names = [APPRENTICE, *LEARNERS, POTENTIAL, *FEEDBACK]
    components: list[str] = []
    for name in names:
        if name not in known_names:
            raise make_unknown_name_error("agent or part", name, known_names)
        components += APPRENTICE_COMPONENTS if name == APPRENTICE else [name]
    learners = [name for name in components if name in LEARNERS]
    methods = [name for name in components if name in FEEDBACK]
    spec = AgentSpec(learners[0] if learners else "", POTENTIAL in components, methods[0] if methods else None)
    if not learners:
        reason = f"it has no learner to give π_R; try bql+{names[0]}"
    elif len(learners) > 1:
        reason = f"{learners[0]} and {learners[1]} are both learners, and an agent has only one"
    elif len(methods) > 1:
        reason = f"{methods[0]} and {methods[1]} are both feedback methods, and an agent has at most one"
    elif spec.shaped and not LEARNERS[spec.learner].supports_potential:
        reason = f"{spec.learner} has no initial values for a potential to set"
    else:
        reason = INCOMPATIBLE_PAIRS.get((spec.learner, spec.feedback or ""), "")
    if reason:
        raise TrainerError(f"invalid agent {'+'.join(names)}: {reason}")
    return spec
