"""`class setup --account` with a temporary account, against a real sshd under StrictModes."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest

from core import TrainerError
from core.classroom import login
from core.classroom.login import read_sshd_settings
from core.classroom.roster import RosterEntry
from core.classroom.setup import set_up_class
from devtools.commands import ROOT
from devtools.sshd import SSHD, generate_key_pair, requires_openssh, run_ssh_server
from devtools.terminal import Terminal

pytestmark = [
    requires_openssh,
    pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("useradd"), reason="making an account needs root"),
]


def run_tool(*arguments):
    subprocess.run(arguments, check=True, capture_output=True, timeout=60)


class Deployment:
    """An account, its home directory (where StrictModes stops checking), and a class to set up under that."""

    def __init__(self, home_directory, key_directory):
        self.account, self.key_directory = f"tui-test-{secrets.token_hex(4)}", key_directory
        self.home_directory, self.class_directory = home_directory, home_directory / "courses/class"
        self.entries = [RosterEntry("Ana", [generate_key_pair(key_directory / "guest")])]

    def set_up_class(self):
        return set_up_class(self.class_directory, self.entries, ["hello"], account=self.account)

    def start_server(self):
        return run_ssh_server(self.key_directory, f"Include {self.class_directory}/sshd_config", strict_modes=True)

    def can_log_in(self):
        """Log in without a terminal. The app's error shows that sshd ran it and that it read the class."""
        with self.start_server() as ssh:
            command = ssh("guest", "-T", user=self.account)
            result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=60)
        return "needs a terminal" in result.stderr

    def list_files(self):
        return {path: (path.lstat().st_mode, path.lstat().st_mtime_ns) for path in self.home_directory.rglob("*")}


def make_environment(directory, base_python):
    """Create a virtual environment in `directory` with this one's packages, and return its interpreter."""
    run_tool(base_python, "-m", "venv", "--without-pip", directory)
    package_paths = [str(ROOT), *(path for path in sys.path if path.endswith("site-packages"))]
    (next(directory.glob("lib/*/site-packages")) / "packages.pth").write_text("\n".join(package_paths))
    run_tool("chmod", "-R", "a+rX", directory)
    return str(directory / "bin/python")


@pytest.fixture(scope="module")
def public_python():
    """The tests' own interpreter may be reached through a private home directory."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        python = make_environment(Path(name), Path(sys.executable).resolve())
        command = [python, "-P", "-c", "import core, typer"]
        try:
            subprocess.run(command, user="nobody", group=65534, extra_groups=[], cwd="/", check=True, timeout=60)
        except PermissionError, subprocess.CalledProcessError:
            pytest.skip("other accounts cannot read this checkout or its Python")
        yield python


@pytest.fixture
def deployment(tmp_path, monkeypatch, public_python):
    monkeypatch.setattr(sys, "executable", public_python)
    monkeypatch.setattr(login, "read_sshd_settings", lambda _: defaultdict(list))  # The test server's defaults.
    monkeypatch.setattr(login, "_IMPORT_SCRIPT", "import core")  # Faster; test_ssh.py runs the whole script.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        deployment = Deployment(Path(name).resolve(), tmp_path)
        run_tool("useradd", "--no-create-home", "--home-dir", name, "--shell", "/bin/sh", "-p", "*", deployment.account)
        try:
            yield deployment
        finally:
            run_tool("userdel", "--force", deployment.account)


def set_nologin_shell(deployment):
    run_tool("usermod", "--shell", "/usr/sbin/nologin", deployment.account)


def set_missing_shell(deployment):
    run_tool("usermod", "--shell", "/bin/no-such-shell", deployment.account)


def lock_account(deployment):
    run_tool("usermod", "--lock", deployment.account)


def expire_account(deployment):
    run_tool("usermod", "--expiredate", "2001-01-01", deployment.account)


def make_parent_group_writable(deployment):
    deployment.class_directory.parent.chmod(0o775)


def give_parent_to_third_user(deployment):
    shutil.chown(deployment.class_directory.parent, "nobody")


def make_parent_private(deployment):
    deployment.class_directory.parent.chmod(0o700)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("break_login", "cause"),
    [
        (set_nologin_shell, "shell /usr/sbin/nologin runs no commands"),
        (set_missing_shell, "shell /bin/no-such-shell is missing"),
        (lock_account, "is locked"),
        (expire_account, "has expired"),
        (make_parent_group_writable, "courses is writable by its group"),
        (give_parent_to_third_user, "courses belongs to neither root"),
        (make_parent_private, "cannot enter or run .*courses"),
    ],
)
def test_set_up_class_rejects_what_sshd_rejects_and_changes_nothing(deployment, break_login, cause):
    deployment.set_up_class()
    break_login(deployment)
    assert not deployment.can_log_in()
    files = deployment.list_files()
    with pytest.raises(TrainerError, match=cause):
        deployment.set_up_class()
    assert deployment.list_files() == files


@pytest.mark.slow
def test_set_up_class_rejects_python_under_a_private_directory(deployment, monkeypatch):
    (private_directory := deployment.home_directory / "lecturer").mkdir()
    private_directory.chmod(0o755)
    (private_directory / "python").symlink_to(Path(sys.executable).resolve())
    monkeypatch.setattr(
        sys, "executable", make_environment(deployment.home_directory / "venv", private_directory / "python")
    )
    deployment.set_up_class()
    assert deployment.can_log_in()
    private_directory.chmod(0o700)
    with pytest.raises(TrainerError, match=f"cannot enter or run {private_directory}, which the app needs"):
        deployment.set_up_class()
    assert not deployment.can_log_in()


@pytest.mark.slow
def test_set_up_class_rejects_python_that_cannot_import_the_app(deployment, monkeypatch):
    (python := deployment.home_directory / "python").write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    with pytest.raises(TrainerError, match=r"cannot import the app .* No module named"):
        deployment.set_up_class()
    assert not deployment.class_directory.parent.exists()


@pytest.mark.slow
def test_set_up_class_under_umask_077_lets_a_guest_teach_in_unicode_and_full_colour(deployment):
    previous_umask = os.umask(0o077)
    try:
        deployment.set_up_class()
    finally:
        os.umask(previous_umask)
    with deployment.start_server() as ssh:
        command = ssh("guest", "-t", "-oSendEnv=LANG COLORTERM", user=deployment.account)
        with Terminal(*command, TERM="xterm", COLORTERM="truecolor") as terminal:
            terminal.wait_for_text("Hello, frog")
            terminal.send_keys("\rn")
            terminal.wait_for_text("presses  1")
            terminal.send_keys("q")
            assert terminal.wait_for_exit() == 0
    assert not terminal.output.isascii()
    assert b"38;2;" in terminal.output
    assert (deployment.class_directory / "Ana/hello-1.agent").owner() == deployment.account


@pytest.mark.slow
def test_set_up_class_repairs_the_modes_and_owners_of_its_own_directories(deployment):
    deployment.set_up_class()
    (save := deployment.class_directory / "Ana/made-by-root.agent").touch(0o600)
    shutil.chown(deployment.class_directory, "nobody")
    deployment.class_directory.chmod(0o777)
    deployment.set_up_class()
    assert deployment.can_log_in()
    assert save.owner() == deployment.account


def test_set_up_class_gives_the_account_only_the_guests_directories(deployment):
    deployment.set_up_class()
    paths = [deployment.class_directory, *deployment.class_directory.iterdir()]
    assert {path.name: (path.owner(), path.stat().st_mode & 0o777) for path in paths} == {
        "class": ("root", 0o750),
        "Ana": (deployment.account, 0o700),
        **dict.fromkeys(["class.json", "authorized_keys", "sshd_config"], ("root", 0o644)),
    }


@pytest.fixture
def configure_sshd(deployment, tmp_path, monkeypatch):
    """Return a function that prepends to PATH an sshd wrapper whose configuration includes `line`."""

    def configure_sshd(line):
        generate_key_pair(tmp_path / "host")
        (tmp_path / "config").write_text(f"HostKey {tmp_path}/host\n{line}\n")
        (tmp_path / "sshd").write_text(f'#!/bin/sh\nexec {SSHD} -f {tmp_path}/config "$@"\n')
        (tmp_path / "sshd").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        monkeypatch.setattr(login, "read_sshd_settings", read_sshd_settings)

    return configure_sshd


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", ["AllowUsers staff", "DenyUsers tui-*", "AllowGroups staff", "DenyGroups *", "ForceCommand /bin/true"]
)
def test_set_up_class_rejects_sshd_settings_that_exclude_the_account(deployment, configure_sshd, line):
    configure_sshd(line)
    with pytest.raises(TrainerError, match=line.split()[0]):
        deployment.set_up_class()


def test_set_up_class_accepts_a_locked_account_under_pam(deployment, configure_sshd):
    configure_sshd("UsePAM yes\nAllowUsers staff tui-*@10.*")
    lock_account(deployment)
    assert deployment.set_up_class().account == deployment.account
