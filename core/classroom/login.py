"""Checks that sshd would let guests log in to an account, and that the account can run the app.

The rules are those of sshd(8), and of `allowed_user` and `safe_path` in OpenSSH's source.
"""

import os
import shlex
import shutil
import stat
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from importlib.util import find_spec
from itertools import batched
from pathlib import Path
from typing import NamedTuple
lazy import grp
lazy import pwd

from core.classroom.manifest import MANIFEST_FILE, ClassManifest
from core.classroom.openssh import AUTHORIZED_KEYS_FILE
from core.utils.errors import TrainerError, translate_os_errors

_TIMEOUT_SECONDS = 60
_ECHO_MARKER = "tui-trainer-login-check"
_IMPORT_SCRIPT = "import core.classroom.guest, tui_trainer.app, tui_trainer.cli"
_ACCESS_SCRIPT = 'while [ $# -gt 0 ]; do test "$1" "$2" || { printf "%s %s" "$1" "$2"; exit; }; shift 2; done'
_ACCESS_VERBS = {"-r": "read", "-w": "write in", "-x": "enter or run"}

type SshdSettings = defaultdict[str, list[str]]
"""The values of each keyword, which is in lower case."""
type AccessCheck = tuple[str, Path]
"""An operator of test(1), and its operand."""


class Account(NamedTuple):
    """A Unix account's entry in the password database."""

    name: str
    uid: int
    gid: int
    home_directory: Path
    shell: str

    @property
    def is_other_user(self) -> bool:
        """Whether this is not the process's effective user."""
        return self.uid != os.geteuid()


def find_account(name: str) -> Account:
    """Return the account `name`. Raises TrainerError if it does not exist, or this process cannot act as it."""
    try:
        entry = pwd.getpwnam(name)
    except KeyError, ValueError:
        raise TrainerError(f"there is no account {name}; make it first, with useradd") from None
    if os.geteuid() not in (0, entry.pw_uid):
        raise TrainerError(f"only root can give folders to {name}; use sudo")
    return Account(name, entry.pw_uid, entry.pw_gid, Path(entry.pw_dir), entry.pw_shell or "/bin/sh")


def verify_login(account: Account, class_directory: Path) -> None:
    """Raise a TrainerError that lists every obstacle to logging in as `account` that `class setup` cannot remove.

    Nothing is written, and `class_directory` need not exist.
    """
    settings = read_sshd_settings(account)
    parents = [path for path in class_directory.parents if path.exists()]
    problems = [*_check_password_entry(account, settings), *_check_sshd_settings(account, settings)]
    if settings["strictmodes"] != ["no"]:
        problems += _check_strict_modes(account, class_directory)
    if denial := _find_denied_access(account, [("-x", path) for path in reversed(parents)]):
        problems.append(f"{denial}; put the class elsewhere, such as in /srv")
    problems += _check_command(account)
    if problems:
        raise TrainerError(f"no guest could log in as {account.name}: {'. Also, '.join(problems)}")


def verify_guest_access(account: Account, manifest: ClassManifest) -> None:
    """Raise TrainerError unless `account` can access the written files of `manifest` that a guest's login opens."""
    checks = [("-r", manifest.directory / name) for name in (AUTHORIZED_KEYS_FILE, MANIFEST_FILE)]
    directories = [manifest.get_member_directory(member) for member in manifest.members if member.keys]
    checks += [(operator, directory) for directory in directories for operator in _ACCESS_VERBS]
    if denial := _find_denied_access(account, checks):
        raise TrainerError(f"the class is written, but {denial}; check its ACL and mount options")


def read_sshd_settings(account: Account) -> SshdSettings:
    """Return sshd's effective settings for `account`; empty if `sshd -T` fails, as it does without root."""
    settings: SshdSettings = defaultdict(list)
    if sshd := shutil.which("sshd", path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/usr/local/sbin"):
        command = [sshd, "-T", "-C", f"user={account.name},host=localhost,addr=127.0.0.1"]
        with suppress(OSError, subprocess.TimeoutExpired):
            result = subprocess.run(command, capture_output=True, timeout=_TIMEOUT_SECONDS)
            for line in os.fsdecode(result.stdout).splitlines():
                keyword, _, value = line.partition(" ")
                settings[keyword.lower()].append(value)
    return settings


def _check_password_entry(account: Account, settings: SshdSettings) -> Iterator[str]:
    """In shadow(5), field 1 is the password hash, and field 7 is the expiry date in days since the epoch."""
    shadow_lines = []
    with suppress(OSError):
        shadow_lines = os.fsdecode(Path("/etc/shadow").read_bytes()).splitlines()
    for fields in (line.split(":") for line in shadow_lines if line.startswith(f"{account.name}:")):
        if fields[1].startswith("!") and settings["usepam"] != ["yes"]:
            yield f"the account is locked, which sshd refuses under UsePAM no; run usermod -p '*' {account.name}"
        if len(fields) > 7 and fields[7].isdigit() and int(fields[7]) <= time.time() // 86_400:
            yield f"the account has expired; run usermod --expiredate '' {account.name}"
    if account.uid and Path("/etc/nologin").exists():
        yield "/etc/nologin exists, so sshd admits only root"


def _check_sshd_settings(account: Account, settings: SshdSettings) -> Iterator[str]:
    """Yield a message for each of `settings` that denies `account` or prevents its command from running."""
    group_names = []
    for gid in os.getgrouplist(account.name, account.gid):
        with suppress(KeyError):
            group_names.append(grp.getgrgid(gid).gr_name)
    for suffix, names in ("Users", [account.name]), ("Groups", group_names):
        # USER@HOST applies to some clients only, so it counts for an Allow list and not for a Deny list.
        allowed = [pattern.partition("@")[0] for pattern in settings[f"allow{suffix.lower()}"]]
        if allowed and not _matches_any(names, allowed):
            yield f"sshd's Allow{suffix} does not list it"
        if _matches_any(names, settings[f"deny{suffix.lower()}"]):
            yield f"sshd's Deny{suffix} lists it"
    for keyword in "ForceCommand", "ChrootDirectory":
        if (values := settings[keyword.lower()]) not in ([], ["none"]):
            yield f"sshd has {keyword} {values[0]} for it, so the app would not run"
    if account.uid == 0 and settings["permitrootlogin"] == ["no"]:
        yield "sshd has PermitRootLogin no"


def _matches_any(names: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)


def _check_strict_modes(account: Account, class_directory: Path) -> Iterator[str]:
    """sshd checks each directory above authorized_keys, up to the account's home directory or else the root."""
    home_directory = account.home_directory.resolve()
    for directory in class_directory.parents if class_directory != home_directory else ():
        if directory.exists():
            status = directory.stat()
            if status.st_uid not in (0, account.uid):
                cause = f"belongs to neither root nor {account.name}"
            elif status.st_mode & 0o022:
                cause = f"is writable by its group or by others (mode {stat.S_IMODE(status.st_mode):o})"
            else:
                cause = ""
            if cause:
                yield f"{directory} {cause}, so sshd's StrictModes rejects keys under it; use a directory in /srv"
                return
        if directory == home_directory:
            return


def _check_command(account: Account) -> Iterator[str]:
    """Start Python and import the app as sshd would: through the account's shell, in a clean environment."""
    remedy = f"run usermod --shell /bin/sh {account.name}"
    if not (Path(account.shell).is_file() and os.access(account.shell, os.X_OK)):
        yield f"its shell {account.shell} is missing or not executable; {remedy}"
    elif denial := _find_denied_access(account, _list_path_checks(Path(account.shell))):
        yield f"{denial}; {remedy}"
    elif _ECHO_MARKER not in _run_as_account(account, account.shell, "-c", f"echo {_ECHO_MARKER}").stdout:
        yield f"its shell {account.shell} runs no commands, and sshd starts the app through it; {remedy}"
    elif denial := _find_denied_access(account, _list_installation_checks()):
        yield f"{denial}, which the app needs; install Python and the app where all can read them, with umask 022"
    else:
        command = shlex.join([sys.executable, "-B", "-P", "-c", _IMPORT_SCRIPT])
        if (result := _run_as_account(account, account.shell, "-c", f"exec {command}")).returncode:
            last_line = result.stderr.strip().rpartition("\n")[2]
            yield f"{sys.executable} cannot import the app as {account.name}: {last_line}"


def _list_path_checks(path: Path) -> list[AccessCheck]:
    """Return checks for search or execute permission on `path`, its parents, and the targets of symlinks among them."""
    checks: list[AccessCheck] = []
    for prefix in reversed((path, *path.parents)):
        if prefix.is_symlink():
            checks += _list_path_checks(prefix.parent / prefix.readlink())
        checks.append(("-x", prefix))
    return checks


def _list_installation_checks() -> list[AccessCheck]:
    """Return checks for every installed file, since missions, lazy imports and the compiler load after start-up."""
    checks = _list_path_checks(Path(sys.executable))
    for package in "core", "tui_trainer", "numba", "llvmlite":
        if (spec := find_spec(package)) and spec.origin:
            checks += _list_path_checks(package_directory := Path(spec.origin).parent)
            for directory, subdirectories, file_names in package_directory.walk():
                subdirectories[:] = [name for name in subdirectories if name not in ("__pycache__", "tests")]
                checks += [("-x", directory), ("-r", directory)]
                checks += [("-r", directory / name) for name in file_names if not name.startswith(".")]
    return checks


def _find_denied_access(account: Account, checks: Iterable[AccessCheck]) -> str:
    """Describe the first of `checks` that fails, if any. The kernel decides, so groups and ACLs count."""
    for batch in batched(checks, 1000, strict=False):
        arguments = [str(argument) for check in batch for argument in check]
        if output := _run_as_account(account, "/bin/sh", "-c", _ACCESS_SCRIPT, "sh", *arguments).stdout:
            operator, _, path = output.partition(" ")
            return f"{account.name} cannot {_ACCESS_VERBS[operator]} {path}"
    return ""


def _run_as_account(account: Account, *command: str) -> subprocess.CompletedProcess[str]:
    environment = {"HOME": str(account.home_directory), "USER": account.name, "PATH": os.defpath}
    is_other_user = account.is_other_user
    try:
        with translate_os_errors(f"cannot run {command[0]} as {account.name}"):
            return subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                cwd="/",
                env=environment,
                timeout=_TIMEOUT_SECONDS,
                user=account.uid if is_other_user else None,
                group=account.gid if is_other_user else None,
                extra_groups=os.getgrouplist(account.name, account.gid) if is_other_user else None,
            )
    except subprocess.TimeoutExpired:
        raise TrainerError(f"{command[0]} did not finish in {_TIMEOUT_SECONDS} s as {account.name}") from None
