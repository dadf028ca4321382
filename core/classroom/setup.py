"""Creates or updates a class's directory and its OpenSSH files."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from core.classroom import openssh
from core.classroom.conditions import StudyDesign, assign_conditions, parse_mission_with_condition
from core.classroom.login import Account, find_account, verify_guest_access, verify_login
from core.classroom.manifest import MANIFEST_FILE, ClassManifest, Member, read_manifest
from core.classroom.membership import update_members
from core.classroom.roster import RosterEntry
from core.missions.schema import list_campaign_files, load_mission
from core.utils.atomic_write import replace_atomically, require_writable
from core.utils.errors import TrainerError, translate_os_errors

_RESERVED_FILE_NAMES = (MANIFEST_FILE, openssh.AUTHORIZED_KEYS_FILE, openssh.SSHD_CONFIG_FILE)


def set_up_class(
    class_directory: Path,
    roster: Sequence[RosterEntry],
    missions: Sequence[str] = (),
    design: StudyDesign | None = None,
    account: str | None = None,
    sshd_config_path: Path | None = None,
) -> ClassManifest:
    """Create or update a class, and return its manifest. All input is validated before anything is written.

    Args:
        class_directory: Created if it does not exist.
        roster: The people who may log in.
        missions: Mission names or paths. If empty, an existing class keeps its missions and a new one has the campaign.
        design: The study's design. If None, it is unchanged.
        account: The Unix account that guests log in to. If None, it is unchanged.
        sshd_config_path: Where to write the sshd configuration, which needs an account. The default is in the class.
    """
    previous = read_manifest(class_directory.expanduser().resolve())
    mission_texts = (
        _load_mission_texts(missions) or previous.mission_texts or _load_mission_texts(list(list_campaign_files()))
    )
    manifest = replace(
        previous, mission_texts=mission_texts, design=design or previous.design, account=account or previous.account
    )
    manifest.members = _update_conditions(update_members(previous, roster), previous, manifest.design)
    for condition in manifest.design.conditions:
        for name, text in mission_texts.items():
            parse_mission_with_condition(condition, name, text)  # Raises if they are incompatible.
    guest_account = find_account(manifest.account) if manifest.account else None
    openssh_files = _format_openssh_files(manifest, sshd_config_path)
    for path in openssh_files:
        _require_replaceable(path, manifest.directory)
    with translate_os_errors(f"cannot write in {manifest.directory}"):
        _validate_directories(manifest)
        if guest_account:
            verify_login(guest_account, manifest.directory)
        _make_directories(manifest, guest_account)
    _write_class_file(manifest.directory / MANIFEST_FILE, manifest.encode_json())
    for path, text in openssh_files.items():
        _write_class_file(path, text)
    if guest_account:
        verify_guest_access(guest_account, manifest)
    return manifest


def _load_mission_texts(missions: Sequence[str]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for mission in map(load_mission, missions):
        if texts.setdefault(mission.name, mission.text) != mission.text:
            raise TrainerError(f"two missions are called {mission.name}; rename one")
    return texts


def _update_conditions(members: list[Member], previous: ClassManifest, design: StudyDesign) -> list[Member]:
    """Return `members`, with a condition of `design` assigned to each on the roster who does not retain one."""
    members = [member._replace(condition=_get_retained_condition(member, previous, design)) for member in members]
    active_members = [member for member in members if member.keys]
    existing_assignments = [member.condition for member in active_members if member.condition]
    unassigned_names = [member.name for member in active_members if not member.condition]
    assignments = assign_conditions(design, unassigned_names, existing_assignments)
    return [member._replace(condition=assignments.get(member.name, member.condition)) for member in members]


def _get_retained_condition(member: Member, previous: ClassManifest, design: StudyDesign) -> str:
    """Return the condition name that `member` keeps under `design`, or "" if they are to be reassigned.

    A condition may be changed only until one of its members has a save.
    """
    condition = previous.get_condition(member)
    if condition and not previous.has_saves(member):
        is_unchanged = (design.seed, design.conditions) == (previous.design.seed, previous.design.conditions)
        return member.condition if is_unchanged else ""
    if condition and condition not in design.conditions:
        raise TrainerError(f"{member.name} has taught under the condition {condition.name}, so it must stay as it was")
    return member.condition


def _format_openssh_files(manifest: ClassManifest, sshd_config_path: Path | None) -> dict[Path, str]:
    files = {manifest.directory / openssh.AUTHORIZED_KEYS_FILE: openssh.format_authorized_keys(manifest)}
    if manifest.account:
        files[sshd_config_path or manifest.directory / openssh.SSHD_CONFIG_FILE] = openssh.format_sshd_config(manifest)
    elif sshd_config_path:
        raise TrainerError("--sshd-config needs the --account that guests log in to")
    return files


def _require_replaceable(path: Path, class_directory: Path) -> None:
    """Raise TrainerError unless `path` is writable, and is either absent or a file that this module generated."""
    with translate_os_errors(f"cannot write {path}"):
        require_writable(path)
        if path.exists() and not path.read_bytes().startswith(openssh.GENERATED_FILE_HEADER.encode()):
            raise TrainerError(f"{path} was not written by class setup, so it will not be replaced")
    if path.parent != class_directory and not os.access(path.parent, os.W_OK):
        raise TrainerError(f"cannot write in {path.parent}")


def _validate_directories(manifest: ClassManifest) -> None:
    if manifest.directory.exists() and manifest.directory.stat().st_mode & stat.S_ISVTX:
        raise TrainerError(f"{manifest.directory} is a shared directory; give the class a directory of its own")
    for member in manifest.members:
        if member.name.casefold() in _RESERVED_FILE_NAMES:
            raise TrainerError(f"a guest cannot be called {member.name}, which is one of the class's own files")
        if os.path.lexists(directory := manifest.get_member_directory(member)) and not directory.is_dir():
            raise TrainerError(f"{directory} must be the directory of {member.name}, but is a file; move it")


def _make_directories(manifest: ClassManifest, account: Account | None) -> None:
    """Whatever the umask, `account` may write in each member's directory, and may only read the class's files."""
    class_directory = manifest.directory
    for parent in reversed(class_directory.parents):
        if not parent.exists():
            parent.mkdir()
            if account:
                parent.chmod(0o755)
    if not (class_directory / MANIFEST_FILE).exists():
        class_directory.mkdir(exist_ok=True)
        class_directory.chmod(0o750)
    if account:
        status = class_directory.stat()
        if account.is_other_user:
            os.chown(class_directory, account.uid if status.st_uid == account.uid else 0, account.gid)
        class_directory.chmod((stat.S_IMODE(status.st_mode) | 0o750) & ~0o022)
    for directory in map(manifest.get_member_directory, manifest.members):
        directory.mkdir(0o700, exist_ok=True)
        if account and not directory.is_symlink():
            directory.chmod(stat.S_IMODE(directory.stat().st_mode) | 0o700)
            if account.is_other_user:
                _chown_tree(directory, account)


def _chown_tree(directory: Path, account: Account) -> None:
    """Includes saves made by root, or by a previous account. Links are skipped: their targets may be elsewhere."""
    for _, _, file_names, descriptor in os.fwalk(directory):
        os.chown(descriptor, account.uid, account.gid)
        for name in file_names:
            with suppress(FileNotFoundError):  # A guest may be saving.
                status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                if stat.S_ISREG(status.st_mode) and status.st_nlink == 1:
                    os.chown(name, account.uid, account.gid, dir_fd=descriptor, follow_symlinks=False)


def _write_class_file(path: Path, text: str) -> None:
    """Write atomically, as guests may be logging in. The mode is 0o644: sshd rejects a file that others can write."""
    with translate_os_errors(f"cannot write {path}"), replace_atomically(path) as file:
        Path(file.name).chmod(0o644)
        file.write(text.encode())
