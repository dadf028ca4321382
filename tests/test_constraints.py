"""constraints.txt pins everything that ./play and ./check install, and names no registry."""

import re
import tomllib
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from devtools.commands import ROOT

CONSTRAINT_LINES = (ROOT / "constraints.txt").read_text().splitlines()
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def read_pins():
    pairs = (line.split("==") for line in CONSTRAINT_LINES if not line.startswith("#"))
    return {canonicalize_name(name): version for name, version in pairs}


def read_direct_requirements():
    project = PYPROJECT["project"]
    groups = project["dependencies"], *project["optional-dependencies"].values()
    requirements = (Requirement(text) for group in groups for text in group)
    return [requirement for requirement in requirements if requirement.name != project["name"]]


def find_transitive_requirements():
    """Return the direct requirements and all of their dependencies, from the installed packages' metadata."""
    pending = read_direct_requirements()
    visited = set()
    while pending:
        if (requirement := pending.pop()) not in visited:
            visited.add(requirement)
            for child in map(Requirement, metadata.requires(requirement.name) or ()):
                extras = ("", *requirement.extras)
                if not child.marker or any(child.marker.evaluate({"extra": extra}) for extra in extras):
                    pending.append(child)
    return visited


def test_constraints_hold_only_comments_and_exact_versions():
    assert [line for line in CONSTRAINT_LINES if not re.fullmatch(r"#[^:@]*|[\w.-]+==[\w.]+", line)] == []


def test_constraints_pin_every_requirement_within_its_range():
    pins = read_pins()
    requirements = [*find_transitive_requirements(), *map(Requirement, PYPROJECT["build-system"]["requires"])]
    versions = {requirement: pins.get(canonicalize_name(requirement.name)) for requirement in requirements}
    assert [str(requirement) for requirement, version in versions.items() if version is None] == []
    assert [str(requirement) for requirement, version in versions.items() if version not in requirement.specifier] == []
