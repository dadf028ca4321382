"""Generates a class's `authorized_keys` and sshd configuration. They contain no roster text except the public keys."""

import re
import shlex
import sys
from pathlib import Path

from core.classroom.manifest import ClassManifest
from core.utils.errors import TrainerError
from core.utils.text import escape_unprintable

AUTHORIZED_KEYS_FILE = "authorized_keys"
SSHD_CONFIG_FILE = "sshd_config"
GENERATED_FILE_HEADER = "# Written by tui-trainer class setup, which will replace it.\n"


def format_authorized_keys(manifest: ClassManifest) -> str:
    """Return the `authorized_keys` for `manifest`, in which each key can only start the app as its own member."""
    lines = [GENERATED_FILE_HEADER]
    for member in manifest.members:
        argv = [sys.executable, "-P", "-m", "tui_trainer", "class", "enter", str(manifest.directory), member.code]
        command = shlex.join(map(_require_quotable, argv)).replace('"', r"\"")
        lines += [f'restrict,pty,command="exec {command}" {key}\n' for key in member.keys]
    return "".join(lines)


def format_sshd_config(manifest: ClassManifest) -> str:
    """Return the `Match` block for the account of `manifest`. It disables other login methods, which give a shell."""
    if not re.fullmatch(r"\w[\w.-]*", manifest.account):
        raise TrainerError(f"sshd would not take {manifest.account!r} for one account's name")
    keys_path = _require_quotable(Path(manifest.directory, AUTHORIZED_KEYS_FILE).as_posix()).replace("%", "%%")
    return f"""{GENERATED_FILE_HEADER}Match User {manifest.account}
    AuthorizedKeysFile "{keys_path}"
    AuthorizedKeysCommand none
    TrustedUserCAKeys none
    PubkeyAuthentication yes
    AuthenticationMethods publickey
    DisableForwarding yes
    PermitTunnel no
    PermitUserRC no
    PermitTTY yes
    AcceptEnv LANG LC_* COLORTERM
    ClientAliveInterval 15
"""


def _require_quotable(text: str) -> str:
    """Return `text`, or raise TrainerError if it cannot appear between double quotes in OpenSSH's files."""
    if escape_unprintable(text) != text or '"' in text or "\\" in text:
        raise TrainerError(f"OpenSSH's files cannot name {text}; use a path with no \\, \" or control character")
    return text
