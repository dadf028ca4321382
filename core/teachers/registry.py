"""The registry of simulated teachers, and the parser of teacher strings such as `late:delay=2,share=0.3`."""

import re
from dataclasses import fields

from core.agents.spec import MAX_NAME_LENGTH, format_settings, split_setting, validate_setting
from core.teachers.builtin import (
    LateSettings,
    MyopicSettings,
    NoisySettings,
    OneSidedSettings,
    RuleTeacherSettings,
    TeacherSettings,
    TiringSettings,
)
from core.teachers.custom import CustomTeacher, make_settings_class
from core.utils.errors import TrainerError, make_unknown_name_error

SIMULATED_TEACHERS: dict[str, type[TeacherSettings]] = {
    "oracle": TeacherSettings,
    "noisy": NoisySettings,
    "myopic": MyopicSettings,
    "one-sided": OneSidedSettings,
    "tiring": TiringSettings,
    "late": LateSettings,
    "wish": RuleTeacherSettings,
}
_UNSIMULATED_DESCRIPTIONS = {"you": "you give the labels", "none": "reward alone"}
_RESERVED_NAMES = {*SIMULATED_TEACHERS, *_UNSIMULATED_DESCRIPTIONS, "replay", "search", "learned"}
_SETTING_SEPARATOR = re.compile(r",(?=\s*(?:[\w-]+\s*=|$))")
"""A comma that precedes `name=` or the end. Other commas belong to a value, such as the text of a clause."""


def add_teacher(name: str, teacher: type[CustomTeacher]) -> None:
    """Register the `CustomTeacher` subclass `teacher` under `name`.

    Raises:
        TrainerError: If `name` is reserved or malformed, or `teacher` is not a valid subclass.
    """
    if name in _RESERVED_NAMES or not re.fullmatch(r"[a-z][a-z0-9-]*", name):
        raise TrainerError(f"{name!r} cannot name a teacher: use a new name of lowercase letters, digits and hyphens")
    SIMULATED_TEACHERS[name] = make_settings_class(teacher)


def describe_teachers() -> dict[str, str]:
    """Return a one-line description of every teacher, by name, in menu order."""
    simulated = {name: (cls.__doc__ or "").partition("\n")[0] for name, cls in SIMULATED_TEACHERS.items()}
    return {"you": _UNSIMULATED_DESCRIPTIONS["you"], **simulated, "none": _UNSIMULATED_DESCRIPTIONS["none"]}


def parse_teacher(text: str) -> tuple[str, TeacherSettings | None]:
    """Parse `text`, of the form NAME[:SETTING=VALUE,...].

    Returns:
        The canonical form of `text`, and the teacher's settings, or None if it is not simulated.

    Raises:
        TrainerError: If the name, a setting or a value is invalid.
    """
    if len(text) > MAX_NAME_LENGTH:
        raise TrainerError(f"a teacher's name may have at most {MAX_NAME_LENGTH} characters, not {len(text)}")
    name, _, assignments = text.lower().partition(":")
    name = name.strip().replace("_", "-")
    if name not in SIMULATED_TEACHERS and name not in _UNSIMULATED_DESCRIPTIONS:
        raise make_unknown_name_error("teacher", name, describe_teachers())
    settings_class = SIMULATED_TEACHERS.get(name)
    setting_fields = {field.name: field for field in fields(settings_class or TeacherSettings)}
    settings = {}
    for assignment in filter(str.strip, _SETTING_SEPARATOR.split(assignments)):
        setting_name, value = split_setting(assignment)
        if setting_name not in setting_fields:
            raise make_unknown_name_error(f"setting of the teacher {name}", setting_name, setting_fields)
        settings[setting_name] = validate_setting(setting_fields[setting_name], value)
    canonical_text = name + format_settings(sorted(settings.items()))
    return canonical_text, settings_class(**settings) if settings_class else None
