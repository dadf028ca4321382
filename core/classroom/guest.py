"""The app's view of a class: one guest's saves, missions, condition and consent text."""

from pathlib import Path
from typing import NamedTuple

from core.classroom.conditions import Condition, parse_mission_with_condition
from core.classroom.consent import read_consents
from core.classroom.manifest import read_manifest
from core.missions.schema import Mission
from core.storage.directory import Saves
from core.utils.errors import TrainerError


class Guest(NamedTuple):
    """A class member who has logged in."""

    saves: Saves
    """Confined to the member's directory."""
    missions: dict[str, Mission]
    """By name, with `condition` applied."""
    condition: Condition | None
    consent_text: str
    """Empty if the class requires no consent."""

    @property
    def is_consent_required(self) -> bool:
        """Whether the guest has yet to agree to the current `consent_text`."""
        return bool(self.consent_text) and self.consent_text not in read_consents(self.saves.directory)


def load_guest(class_directory: Path, code: str) -> Guest:
    """Return the guest with this `code` in `class_directory`. Raises TrainerError if they are not on its roster."""
    manifest = read_manifest(class_directory)
    member = next((member for member in manifest.members if member.code == code and member.keys), None)
    if member is None:
        raise TrainerError("you are not on this class's list")
    condition = manifest.get_condition(member)
    missions = {
        name: parse_mission_with_condition(condition, name, text) for name, text in manifest.mission_texts.items()
    }
    saves = Saves(manifest.get_member_directory(member), is_confined=True)
    return Guest(saves, missions, condition, manifest.design.consent_text)
