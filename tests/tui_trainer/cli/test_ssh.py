"""The app through a real OpenSSH server, started on loopback with throwaway keys."""

import getpass
import re
import signal
import subprocess
from pathlib import Path

import pytest

from core import Saves, TrainerError
from core.classroom.report import build_report
from core.classroom.roster import read_roster
from core.classroom.setup import set_up_class
from devtools.commands import COMMAND, ROOT
from devtools.sshd import generate_key_pair, make_strict_directory, requires_openssh, run_ssh_server
from devtools.terminal import Terminal
from tests.tui_trainer.cli.polling import wait_until

pytestmark = requires_openssh


def try_open_session(saves, name):
    """Return the session in the save `name`, or None while it is missing or another process has it locked."""
    try:
        session, handle = saves.open(name)
    except TrainerError:
        return None
    handle.close()
    return session


def list_process_arguments():
    return subprocess.check_output(["ps", "-Aww", "-o", "args"], text=True, timeout=30)


def run_ssh(command):
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=60)


@pytest.mark.slow
@pytest.mark.parametrize("wrapper", ["exec", "setsid -w"], ids=["with SIGHUP", "without"])
def test_dropped_connection_loses_no_label_and_leaves_no_process(tmp_path, saves, wrapper):
    remote_command = f"{wrapper} {COMMAND} play pacman --name a --saves {saves.directory}"
    with run_ssh_server(tmp_path) as ssh, Terminal(*ssh("ana", "-t"), remote_command) as terminal:
        terminal.wait_for_text("Right? y/n")
        terminal.send_keys("ynyyn")
        terminal.wait_for_text("labels 5")
        terminal.process.kill()
        session = wait_until(lambda: try_open_session(saves, "a"), timeout=20)
        assert session.label_log.entries["sign"].tolist() == [1, -1, 1, 1, -1]
        wait_until(lambda: str(saves.directory) not in list_process_arguments(), timeout=10)


def read_documented_kiosk_config(saves):
    config = re.search(r"Match User \w+\n(.*?)```", (ROOT / "docs/ssh.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    return re.sub(
        r"ForceCommand \S+", f"ForceCommand {COMMAND}", re.sub(r"--saves \S+", f"--saves {saves.directory}", config)
    )


@pytest.mark.slow
def test_certificate_login_takes_over_from_a_dead_connection(tmp_path, saves):
    with (
        run_ssh_server(tmp_path, f"TrustedUserCAKeys {tmp_path}/ben.pub", read_documented_kiosk_config(saves)) as ssh,
        Terminal(*ssh("ana", "-t")) as first,
    ):
        first.wait_for_text("New agent")
        first.send_keys("\rnn")
        first.wait_for_text("labels 2")
        first.process.send_signal(signal.SIGSTOP)
        signing_command = [
            "ssh-keygen",
            "-q",
            "-s",
            tmp_path / "ben",
            "-I",
            "ana",
            "-n",
            getpass.getuser(),
            tmp_path / "ana.pub",
        ]
        subprocess.run(signing_command, check=True, timeout=60)
        (tmp_path / "keys").write_text("")
        wait_until(lambda: any(saves.directory.rglob("*.agent")), timeout=20)
        with Terminal(*ssh("ana", "-t")) as second:
            second.wait_for_text("Continue", timeout=10)
            second.send_keys("\r")
            second.wait_for_text("labels 2", timeout=10)


@pytest.mark.slow
def test_documented_kiosk_confines_each_key_to_its_saves(tmp_path, saves):
    with run_ssh_server(tmp_path, read_documented_kiosk_config(saves)) as ssh:
        with Terminal(*ssh("ana", "-t"), f"touch {tmp_path}/escaped") as terminal:
            terminal.wait_for_text("New agent")
            assert "Game" not in terminal.text
            assert "Arena" not in terminal.text
            terminal.send_keys("\rnn")
            terminal.wait_for_text("labels 2")
            terminal.send_keys("lc../../stolen\r")
            terminal.wait_for_text("Copied as ../../stolen")
            terminal.send_keys("q")
            assert terminal.wait_for_exit() == 0
            assert str(saves.directory).encode() not in terminal.output
        with Terminal(*ssh("ben", "-t")) as terminal:
            terminal.wait_for_text("New agent")
            assert "Continue" not in terminal.text
        result = run_ssh([*ssh("ben", "-T"), "id"])
        assert result.returncode == 2
        assert "needs a terminal" in result.stderr
    fingerprint = subprocess.check_output(["ssh-keygen", "-lf", tmp_path / "ana.pub"], text=True, timeout=60).split()[1]
    guest_directory = saves.directory / fingerprint.replace("SHA256:", "key-").replace("+", "-").replace("/", "_")
    assert {path.parent for path in Path(tmp_path).rglob("*.agent")} == {guest_directory}
    assert not (tmp_path / "escaped").exists()
    assert Saves(guest_directory).load("frogger-1").counters().labels["you"] == 2


@pytest.fixture
def strict_directory():
    with make_strict_directory() as directory:
        yield directory


@pytest.mark.slow
def test_class_admits_each_listed_key_only_as_its_owner(tmp_path, strict_directory):
    laptop, phone = generate_key_pair(tmp_path / "laptop"), generate_key_pair(tmp_path / "phone")
    name = "../$(exit) O'Neil"
    class_directory = strict_directory / "Ada's 100% class"
    (tmp_path / "list.csv").write_text(f"name,key\n{name},{laptop}\n{name},{phone}\n")
    entries = read_roster(tmp_path / "list.csv").entries
    set_up_class(class_directory, entries, ["lily-pad"], None, getpass.getuser(), tmp_path / "class.conf")
    with run_ssh_server(tmp_path, f"Include {tmp_path}/class.conf", strict_modes=True) as ssh:
        with Terminal(*ssh("laptop", "-t"), f"touch {tmp_path}/escaped") as terminal:
            terminal.wait_for_text("1 My favourite pad")
            assert "Hello, frog" not in terminal.text
            assert "arena" not in terminal.text
            terminal.send_keys("\rnnn")
            terminal.wait_for_text("presses  3")
            terminal.send_keys("q")
            assert terminal.wait_for_exit() == 0
            assert str(strict_directory).encode() not in terminal.output
        assert run_ssh(ssh("phone", "-T")).returncode == 2
        assert "Permission denied" in run_ssh(ssh("ana")).stderr
        forwarding_command = ssh("phone", "-N", "-oExitOnForwardFailure=yes", f"-R0:{tmp_path}/none")
        assert "forwarding failed" in run_ssh(forwarding_command).stderr
    rows = build_report(class_directory).rows
    assert [(row["participant"], row["save"], row["labels"]) for row in rows] == [(name, "lily-pad-1", 3)]
    assert [path.parent.parent for path in strict_directory.rglob("*.agent")] == [class_directory]
    assert not (tmp_path / "escaped").exists()
