"""Runs a real OpenSSH server on the loopback interface, with temporary keys."""

import base64
import getpass
import os
import pwd
import select
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from devtools.commands import ROOT

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
requires_openssh = pytest.mark.skipif(
    not (SSHD and shutil.which("ssh")), reason="OpenSSH's server and client are not installed"
)
_TIMEOUT_SECONDS = 60


def generate_key_pair(path):
    """Write an Ed25519 key pair with no passphrase to `path` and `path`.pub, and return the public key."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True, timeout=_TIMEOUT_SECONDS)
    return path.with_suffix(".pub").read_text().strip()


def make_fake_public_key(index):
    """Return a well-formed public key that is unique to `index` and has no private key."""
    return "ssh-ed25519 " + base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + index.to_bytes(32)).decode()


@contextmanager
def make_strict_directory():
    """Yield a temporary directory that passes sshd's StrictModes for the current user, which none in /tmp does."""
    with tempfile.TemporaryDirectory(dir=pwd.getpwuid(os.geteuid()).pw_dir) as name:
        yield Path(name).resolve()


@contextmanager
def run_ssh_server(directory, *config_lines, strict_modes=False):
    """Run sshd on a free port, with the keys "ana" and "ben" authorized. Outside CI, a failure to start skips the test.

    Args:
        directory: Holds the configuration and the keys, which are generated if they are missing.
        *config_lines: Additional lines for sshd_config.
        strict_modes: The value of sshd's StrictModes.

    Yields:
        A function `build_command(key_name, *ssh_options, user=None)`, which returns the ssh command that logs in.
    """
    for key_name in ("host", "ana", "ben"):
        if not (directory / key_name).exists():
            generate_key_pair(directory / key_name)
    (directory / "keys").write_text((directory / "ana.pub").read_text() + (directory / "ben.pub").read_text())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    (directory / "known").write_text(f"[127.0.0.1]:{port} {(directory / 'host.pub').read_text()}")
    base_config_lines = [
        f"ListenAddress 127.0.0.1:{port}",
        f"HostKey {directory}/host",
        f"AuthorizedKeysFile {directory}/keys",
        "PidFile none",
        f"StrictModes {'yes' if strict_modes else 'no'}",
        f"SetEnv PYTHONPATH={ROOT}",
        "PasswordAuthentication no",
        "KbdInteractiveAuthentication no",
    ]
    (directory / "config").write_text("\n".join([*base_config_lines, *config_lines]))
    base_options = [
        f"-oUserKnownHostsFile={directory}/known",
        "-oIdentitiesOnly=yes",
        "-oBatchMode=yes",
        "-F/dev/null",
        f"-p{port}",
    ]

    def build_command(key_name, *ssh_options, user=None):
        destination = f"{user or getpass.getuser()}@127.0.0.1"
        return ["ssh", *base_options, f"-i{directory / key_name}", *ssh_options, destination]

    with subprocess.Popen([SSHD, "-D", "-e", "-f", directory / "config"], stderr=subprocess.PIPE, text=True) as server:
        try:
            is_readable = select.select([server.stderr], [], [], _TIMEOUT_SECONDS)[0]
            assert is_readable, f"sshd logged nothing within {_TIMEOUT_SECONDS} s"
            if "listening" not in (log_line := server.stderr.readline()):
                assert not os.environ.get("CI"), log_line
                pytest.skip(f"sshd failed to start: {log_line}")
            yield build_command
        finally:
            server.terminate()
