"""A study's design: its consent text and conditions, their random assignment, and their effect on a mission."""

import json
import random
import tomllib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from core.agents.spec import parse_agent
from core.interactive.pacer import PACES
from core.interactive.restrictions import Restrictions
from core.missions.schema import Mission, parse_mission
from core.utils.errors import TrainerError, make_unknown_name_error
from core.utils.saved_keys import SavedAs, list_saved_keys
from core.utils.toml_table import TomlTable, read_toml_text

_PANEL_CHOICES = ("shown", "hidden")
_MAX_NAME_LENGTH = 40


class Condition(NamedTuple):
    """One experimental condition. An empty `agent` or `pace` leaves the mission's value in effect."""

    name: Annotated[str, SavedAs("name")]
    agent: Annotated[str, SavedAs("agent")] = ""
    pace: Annotated[str, SavedAs("pace")] = ""
    panels: Annotated[str, SavedAs("panels")] = "shown"

    @property
    def hides_panels(self) -> bool:
        """Whether the policy panels are hidden from the participant."""
        return self.panels == "hidden"

    def add_restrictions(self, restrictions: Restrictions) -> Restrictions:
        """Return a mission's `restrictions` with this condition's pace and panels."""
        return replace(restrictions, fixed_pace=self.pace, shows_policies=not self.hides_panels)


class StudyDesign(NamedTuple):
    """The contents of a study file. `seed` determines the assignment of conditions. The default is no study."""

    seed: Annotated[int, SavedAs("seed")] = 0
    consent_text: Annotated[str, SavedAs("consent")] = ""
    conditions: Annotated[tuple[Condition, ...], SavedAs("conditions")] = ()


def read_design(path: Path) -> StudyDesign:
    """Return the design in the TOML file at `path`. Raises TrainerError, with the line number, if it is invalid."""
    root = TomlTable.parse_text(path.name, read_toml_text(path))
    root.reject_unknown_keys(["seed", "consent", "condition"])
    conditions: dict[str, Condition] = {}
    for table in root.get_tables("condition"):
        condition = _parse_condition(table)
        if condition.name in conditions:
            raise table.make_error("name", f"two conditions are called {condition.name}")
        conditions[condition.name] = condition
    consent_text = root.get_value("consent", str, "").strip()
    if not consent_text and not conditions:
        raise root.make_error("", "a study needs a consent text or a [[condition]]")
    return StudyDesign(root.get_in_range("seed", 0, 2**63 - 1, 0), consent_text, tuple(conditions.values()))


def _parse_condition(table: TomlTable) -> Condition:
    table.reject_unknown_keys(list_saved_keys(Condition))
    agent = table.get_value("agent", str, "").strip()
    pace = table.get_value("pace", str, "").strip().lower()
    if agent:
        with table.locate_errors("agent"):
            parse_agent(agent)
    if pace and pace not in PACES:
        raise table.make_error("pace", str(make_unknown_name_error("pace", pace, PACES)))
    panels = str(table.get_raw("panels")).strip().lower() if "panels" in table else "shown"
    if panels not in _PANEL_CHOICES:
        raise table.make_error("panels", f'panels must be "shown" or "hidden", not {panels[:40]!r}')
    return Condition(table.get_text("name", _MAX_NAME_LENGTH), agent, pace, panels)


def assign_conditions(
    design: StudyDesign, member_names: Iterable[str], existing_assignments: Sequence[str]
) -> dict[str, str]:
    """Assign each member, in a seeded random order, to one of the conditions that have the fewest members.

    Args:
        design: The conditions and the seed.
        member_names: The members who have no condition.
        existing_assignments: The condition name of each other member.

    Returns:
        The condition name by member name; empty if `design` has no conditions.
    """
    if not design.conditions:
        return {}
    # Only `random()` is guaranteed to give the same sequence in every Python version.
    rng = random.Random(f"{design.seed} {len(existing_assignments)}")
    member_counts = Counter(existing_assignments)
    assignments = {}
    for name in sorted(sorted(member_names), key=lambda _: rng.random()):
        condition = min(design.conditions, key=lambda candidate: (member_counts[candidate.name], rng.random()))
        assignments[name] = condition.name
        member_counts[condition.name] += 1
    return assignments


def parse_mission_with_condition(condition: Condition | None, name: str, text: str) -> Mission:
    """Return the mission `name` in `text`, with the agent and pace of `condition`.

    The overrides are written into the mission's text, which a save stores. A mission that is taught with lamps takes no
    labels, so it is unchanged. Raises TrainerError if the mission is invalid with the overrides.
    """
    mission = parse_mission(name, text)
    if condition is None or mission.lamps:
        return mission
    values = {key.lower(): value for key, value in tomllib.loads(text).items()}
    values |= {key: value for key, value in (("agent", condition.agent), ("pace", condition.pace)) if value}
    try:
        return parse_mission(name, "".join(f"{key} = {_format_toml(value)}\n" for key, value in values.items()))
    except TrainerError as error:
        cause = str(error).removeprefix(f"{name}: ").partition(": ")[2]  # Its line number is in the generated text.
        raise TrainerError(f"the condition {condition.name} does not fit the mission {name}: {cause}") from None


def _format_toml(value: Any) -> str:
    """Return `value` as an inline TOML value."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_format_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_format_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
