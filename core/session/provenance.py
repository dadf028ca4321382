"""The conditions under which an agent has been trained, as a list in its session's metadata.

A session's settings can be changed and then reverted, so its current ones do not show what it has learned from.
"""

from typing import Any

from core.agents.spec import AgentSpec
from core.teachers.base import Teaching

TRANSFERRED = "transferred from another board"
_METADATA_KEY = "trained_with"


def describe_conditions(agent: AgentSpec, teaching: Teaching) -> str:
    """Return a text that identifies how `agent` learns under `teaching`. It equates the teachers `you` and `none`."""
    teaching = teaching if teaching.is_simulated else Teaching(reward=teaching.reward)
    flags = f"accepts_any={teaching.accepts_any:d} reward={teaching.reward:d}"
    return f"{agent} {teaching.teacher} L={teaching.likelihood:g} C={teaching.consistency:g} {flags}"


def get_conditions(metadata: dict[str, Any]) -> list[str]:
    """Return the conditions recorded in `metadata`. A save from release 0.2.0 or earlier has none."""
    return conditions if isinstance(conditions := metadata.get(_METADATA_KEY), list) else []


def add_conditions(metadata: dict[str, Any], conditions: str) -> dict[str, Any]:
    """Return `metadata`, or a copy, with `conditions` recorded."""
    recorded = get_conditions(metadata)
    return metadata if conditions in recorded else metadata | {_METADATA_KEY: [*recorded, conditions]}


def copy_conditions(source: dict[str, Any], metadata: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of `metadata` that has the conditions recorded in `source`."""
    return metadata | {_METADATA_KEY: get_conditions(source)}
