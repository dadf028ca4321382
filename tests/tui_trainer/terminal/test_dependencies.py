"""Restrictions on the private APIs and the modules that the interface depends on."""

import re
import sys

import pytest
from textual.app import App
from textual.screen import Screen

from devtools.commands import ROOT
from devtools.terminal import Terminal


@pytest.fixture
def source_by_path():
    return {path: path.read_text(encoding="utf-8") for path in (ROOT / "tui_trainer").rglob("*.py")}


def test_only_textual_private_package_uses_private_textual_api(source_by_path):
    private_names = {name for node in (App(), Screen()) for name in dir(node) if re.match("_[a-z]", name)}
    packages = set()
    for path, source in source_by_path.items():
        referenced_names = re.findall(r"(?:(?<!\bos)\.|  def )(_\w+)", source)
        if private_names.intersection(referenced_names) or re.search(r"textual\.(_|drivers)", source):
            packages.add(path.parent.name)
    assert packages == {"textual_private"}


def test_interface_does_not_access_runner_or_private_session(source_by_path):
    assert [path for path, source in source_by_path.items() if re.search(r"\.runner\.\w|\._session\b", source)] == []


@pytest.mark.slow
def test_first_step_runs_without_numba_or_posix_modules():
    script = (
        "import asyncio, subprocess, sys, filelock, textual.app\n"
        "sys.modules.update(dict.fromkeys(['termios', 'fcntl', 'tty', 'pty', 'numba']))\n"
        "import tui_trainer.cli, tui_trainer.cli.launch, tui_trainer.screens.home, core\n"
        "print(core.Session().step().step)"
    )
    with Terminal(sys.executable, "-c", script) as terminal:
        assert terminal.wait_for_exit() == 0
        assert terminal.text.split() == ["1"]
