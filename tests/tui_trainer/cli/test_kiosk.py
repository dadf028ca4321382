"""A guest's saves directory, with keys and certificates made by OpenSSH."""

import base64
import hashlib
import shutil
import subprocess

import pytest

from core import Saves, Session
from devtools.commands import COMMAND
from devtools.terminal import Terminal
from tui_trainer.cli.kiosk import open_guest_saves

pytestmark = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="OpenSSH is not installed")


def run_keygen(*arguments):
    return subprocess.check_output(["ssh-keygen", "-q", *arguments], text=True, timeout=60)


def generate_key(directory, key_type):
    """Return a new public key. That of a security key is an ordinary one with another type name and an application."""
    run_keygen("-t", "ed25519", "-N", "", "-f", directory / "authority")
    run_keygen(
        "-t", key_type.removeprefix("sk-"), *["-b", "1024"] * (key_type == "rsa"), "-N", "", "-f", directory / "guest"
    )
    if key_type.startswith("sk-"):
        base_type, blob = (directory / "guest.pub").read_text().split()[:2]
        name = f"sk-{base_type}@openssh.com"
        blob = len(name).to_bytes(4) + name.encode() + base64.b64decode(blob)[4 + len(base_type) :] + b"\0\0\0\4ssh:"
        (directory / "guest.pub").write_text(f"{name} {base64.b64encode(blob).decode()}\n")
    return (directory / "guest.pub").read_text()


def issue_certificate(directory):
    run_keygen("-s", directory / "authority", "-I", "guest", directory / "guest.pub")
    return (directory / "guest-cert.pub").read_text()


@pytest.fixture
def log_in(tmp_path, saves, monkeypatch):
    def open_saves_for_key(key):
        (tmp_path / "auth").write_text(f"publickey {key}")
        monkeypatch.setenv("SSH_USER_AUTH", str(tmp_path / "auth"))
        return open_guest_saves(saves)

    return open_saves_for_key


@pytest.mark.slow
@pytest.mark.parametrize("key_type", ["ed25519", "ecdsa", "rsa", "sk-ed25519", "sk-ecdsa"])
def test_guest_directory_is_the_same_for_a_key_and_its_certificates(tmp_path, log_in, key_type):
    credentials = generate_key(tmp_path, key_type), issue_certificate(tmp_path), issue_certificate(tmp_path)
    fingerprint = run_keygen("-lf", tmp_path / "guest.pub").split()[1]
    expected_name = fingerprint.replace("SHA256:", "key-").replace("+", "-").replace("/", "_")
    assert len({*credentials}) == 3
    assert {log_in(key).directory.name for key in credentials} == {expected_name}


def test_guest_saves_migrate_from_a_certificate_directory_without_overwriting(tmp_path, saves, log_in):
    guest_saves = log_in(generate_key(tmp_path, "ed25519"))
    certificate = issue_certificate(tmp_path)
    digest = hashlib.sha256(base64.b64decode(certificate.split()[1])).digest()
    certificate_saves = Saves(saves.directory / f"key-{base64.urlsafe_b64encode(digest).decode().rstrip('=')}")
    for seed, (target_saves, name) in enumerate(
        [(guest_saves, "a"), (certificate_saves, "a"), (certificate_saves, "b")]
    ):
        target_saves.save(Session("pacman", "q", seed=seed), name)
    log_in(certificate)
    assert {name: guest_saves.load(name).seed for name in log_in(certificate).names()} == {"a": 0, "a-1": 1, "b": 2}


@pytest.mark.slow
def test_kiosk_resume_opens_the_guest_save(tmp_path, saves, log_in):
    log_in(generate_key(tmp_path, "ed25519")).save(Session("pacman", "q"), "mine")
    saves.save(Session("pacman", "q"), "shared")
    with Terminal(COMMAND, "--kiosk", "resume") as terminal:
        terminal.wait_for_text("q quit")
        assert "mine" in terminal.text
