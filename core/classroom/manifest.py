"""A class's `class.json`: its members, missions, study design and login account."""

import json
import os
import secrets
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, NamedTuple

from core.classroom.conditions import Condition, StudyDesign
from core.storage.directory import SAVE_SUFFIX, encode_file_stem
from core.utils.errors import TrainerError, translate_os_errors
from core.utils.saved_keys import SavedAs, decode_record, encode_record

MANIFEST_FILE = "class.json"


class Member(NamedTuple):
    """A person who is, or was, on the class's roster."""

    name: Annotated[str, SavedAs("name")]
    """Unique in the class, and never changed, because it names the member's directory."""
    code: Annotated[str, SavedAs("code")]
    """A pseudonym, used in OpenSSH's files and in a pseudonymized report."""
    condition: Annotated[str, SavedAs("condition")]
    """The name of the assigned condition; empty if there is none."""
    keys: Annotated[list[str], SavedAs("keys")]
    """SSH public keys. Empty once the member has been removed from the roster."""
    roster_name: Annotated[str, SavedAs("roster_name")] = ""
    """The name in the latest roster, if it differs from `name`."""
    identity: Annotated[Mapping[str, str], SavedAs("identity")] = {}
    """As in `RosterEntry`. Empty in a class.json written by 0.2.0."""


@dataclass
class ClassManifest:
    """The persistent state of the class in `directory`."""

    directory: Path
    members: list[Member] = field(default_factory=list)
    mission_texts: dict[str, str] = field(default_factory=dict)
    """Each mission's TOML by name, so that a guest reads none of the lecturer's files."""
    design: StudyDesign = StudyDesign()  # noqa: RUF009 (immutable)
    account: str = ""
    """The Unix account that guests log in to; empty if none was set."""

    def get_member_directory(self, member: Member) -> Path:
        """Return the saves directory of `member`."""
        return self.directory / encode_file_stem(member.name)

    def has_saves(self, member: Member) -> bool:
        """Return whether the directory of `member` contains a save."""
        return any(self.get_member_directory(member).glob(f"*{SAVE_SUFFIX}"))

    def get_condition(self, member: Member) -> Condition | None:
        """Return the condition of `member`, or None if the design has none of that name."""
        return next((condition for condition in self.design.conditions if condition.name == member.condition), None)

    def encode_json(self) -> str:
        """Return the text of `class.json`."""
        content = {
            "members": [encode_record(member) for member in self.members],
            "missions": self.mission_texts,
            "design": encode_record(self.design) | {"conditions": list(map(encode_record, self.design.conditions))},
            "account": self.account,
        }
        return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def generate_member_code(used_codes: Container[str]) -> str:
    """Return a random code that is not in `used_codes`. It starts with a letter, so spreadsheets parse it as text."""
    while (code := f"P{secrets.token_hex(3)}") in used_codes:
        pass
    return code


def read_manifest(class_directory: Path) -> ClassManifest:
    """Return the manifest in `class_directory`, or an empty one if no class has been set up there."""
    path = class_directory / MANIFEST_FILE
    if not os.path.lexists(path):
        return ClassManifest(class_directory)
    with translate_os_errors(f"cannot read {path}"):
        try:
            content = json.loads(path.read_text(encoding="utf-8-sig"))
            conditions = tuple(decode_record(Condition, values) for values in content["design"]["conditions"])
            design = decode_record(StudyDesign, content["design"] | {"conditions": conditions})
            members = [decode_record(Member, values) for values in content["members"]]
            return ClassManifest(class_directory, members, dict(content["missions"]), design, content["account"])
        except (ValueError, LookupError, TypeError) as error:
            cause = f"{type(error).__name__}: {error!s:.80}"
            raise TrainerError(f"{path} is damaged ({cause}); restore it from a backup") from None
