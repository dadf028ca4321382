"""With an empty cache of machine code, no command blocks on a compile that can run in the background."""

import json
import os
import time
from pathlib import Path

import pytest

from core import Session, Teaching
from core.training import loop
from devtools.commands import COMMAND, run_command
from devtools.terminal import Terminal
from tests.tui_trainer.cli.polling import wait_until

pytestmark = pytest.mark.slow

TRAIN_ARGUMENTS = "train", "pacman", "--agent", "q", "--json", "--episodes"
PLAY_COMMAND = COMMAND, "play", "pacman", "--agent", "q"


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "numba"))
    return tmp_path / "numba"


def wait_for_loop_file(cache_directory, suffix, sleep=time.sleep):
    wait_until(lambda: any(cache_directory.rglob(f"*{loop.run_steps.__name__}*.{suffix}")), timeout=90, sleep=sleep)


def compute_compiled_returns(episodes):
    return Session("pacman", "q", Teaching("oracle")).train(episodes).returns.tolist()


def test_short_train_runs_interpreted_and_compiles_in_the_background(monkeypatch, tmp_path):
    expected = compute_compiled_returns(3)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(cache_directory := tmp_path / "numba"))
    process = run_command(*TRAIN_ARGUMENTS, 3)
    assert process.stderr == ""
    assert json.loads(process.stdout)["returns"] == expected
    wait_for_loop_file(cache_directory, "nbc")
    assert run_command(*TRAIN_ARGUMENTS, 100_000).stderr == ""


def test_long_train_announces_its_compile_and_gives_the_compiled_results(monkeypatch, tmp_path):
    expected = compute_compiled_returns(100_000)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "numba"))
    process = run_command(*TRAIN_ARGUMENTS, 100_000)
    assert process.stderr.startswith("Compiling the agent")
    assert json.loads(process.stdout)["returns"] == expected


def test_play_compiles_in_another_process_before_turbo(cache_directory):
    with Terminal(*PLAY_COMMAND) as terminal:
        wait_for_loop_file(cache_directory, "nbc", terminal.capture_output)
        assert "llvmlite" not in Path(f"/proc/{terminal.process.pid}/maps").read_text()
        terminal.send_keys("t")
        terminal.wait_for_text("M/s")
        assert b"Compiling" not in terminal.output


def test_quit_terminates_the_compiler_process(cache_directory):
    with Terminal(*PLAY_COMMAND) as terminal:
        wait_for_loop_file(cache_directory, "lock", terminal.capture_output)
        terminal.send_keys("q")
        assert terminal.wait_for_exit() == 0
        assert not any(cache_directory.rglob("*.nbc"))
        with pytest.raises(ProcessLookupError):
            os.killpg(terminal.process.pid, 0)
