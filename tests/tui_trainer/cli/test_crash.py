"""An unexpected exception, injected by a plug-in, in the installed command under a real pseudo-terminal."""

import stat
from pathlib import Path

import pytest

from core import Session
from core.storage.autosave import _PRESS_DELAY_SECONDS
from devtools.commands import run_command
from devtools.terminal import Terminal
from tests.tui_trainer.pty_helpers import PLAY_COMMAND, assert_terminal_restored, count_saved_labels, send_labels
from tui_trainer.cli import crash

PLUGIN_HEADER = """
import asyncio, threading
from core.storage import autosave
from core.storage.handle import SaveHandle
from core.interactive.presenter import Presenter
from tui_trainer.app import TrainerApp
from tui_trainer.screens.teach import TeachScreen
from tui_trainer.terminal.textual_private import driver
from tui_trainer.widgets.footer import KeyFooter

def raise_error(*arguments):
    secret_local = "-".join(["local", "value"])
    raise KeyError("injected")

def raise_once(owner, name):
    original = getattr(owner, name)
    def restore_and_raise(*arguments):
        setattr(owner, name, original)
        raise_error()
    setattr(owner, name, restore_and_raise)

start_due_write = autosave.Autosave.start_due_write
autosave.Autosave.start_due_write = lambda *arguments: None
"""
"""It disables autosave, so that only the crash handler can have saved a label."""

FLUSH = "self.live_session.autosave.flush()"
SUBMIT_LABEL = "self.live_session.controller.submit_label(True)"
FAULTS = {
    "key handler": "raise_error()",
    "timer": "self.set_timer(0.01, raise_error)",
    "loop callback": "asyncio.get_running_loop().call_soon(raise_error)",
    "render": "KeyFooter.draw_lines = raise_error; self.footer.show_view(())",
    "thread": "threading.Thread(target=raise_error).start()",
    "autosave thread": "raise_once(SaveHandle, 'write'); autosave.Autosave.start_due_write = start_due_write",
}


@pytest.fixture
def start_app(tmp_path):
    """Return a function that starts the app. The code `on_load` runs first, and `on_key` when x is pressed."""

    def start_with_fault(on_key="pass", on_load=""):
        source = (
            f"{PLUGIN_HEADER}\ndef inject_fault(self):\n    {on_key}\n"
            f"TeachScreen.action_cycle_overlay = inject_fault\n{on_load}"
        )
        (tmp_path / "fault.py").write_text(source)
        return Terminal(*PLAY_COMMAND, "--plugin", tmp_path / "fault.py", TMPDIR=str(tmp_path))

    return start_with_fault


def read_report(terminal):
    """Return the lines printed after the terminal was restored."""
    assert terminal.wait_for_exit() == 1
    assert_terminal_restored(terminal)
    output = terminal.output.decode()
    return output[output.rindex("error: ") :].splitlines()


def get_log_path(line):
    return Path(line.removeprefix("The traceback is in "))


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_app_crash_saves_restores_the_terminal_and_prints_three_lines(saves, start_app, fault):
    with start_app(FAULTS[fault]) as terminal:
        send_labels(terminal)
        terminal.send_keys("x")
        cause, outcome, log_line = read_report(terminal)
    assert cause == "error: unexpected KeyError: 'injected'"
    assert outcome == f"Your teaching is saved in {saves.resolve_path('a')}."
    assert count_saved_labels(saves) == 3
    assert b"Traceback" not in terminal.output
    assert "in raise_error" in get_log_path(log_line).read_text()


@pytest.mark.slow
def test_input_thread_crash_ends_the_app(saves, start_app):
    with start_app("driver.parse_token = raise_error; self.set_notice('armed')") as terminal:
        send_labels(terminal)
        terminal.send_keys("x")
        terminal.wait_for_text("armed")
        terminal.send_keys("y")
        assert read_report(terminal)[0] == "error: unexpected KeyError: 'injected'"
    assert count_saved_labels(saves) == 3


@pytest.mark.slow
@pytest.mark.parametrize("method", ["TeachScreen.compose", "driver.LinkedDriver._enable_bracketed_paste"])
def test_startup_crash_restores_the_terminal(saves, start_app, method):
    with start_app(on_load=f"{method} = raise_error") as terminal:
        assert read_report(terminal)[0] == "error: unexpected KeyError: 'injected'"
    assert count_saved_labels(saves) == 0


@pytest.mark.slow
def test_half_applied_change_does_not_replace_a_good_save(saves, start_app):
    corruption = "self.live_session.controller.session.runner.loop_state.position[0]['next_row'] = 10**6"
    with start_app(f"{FLUSH}; {SUBMIT_LABEL}; {corruption}; raise_error()") as terminal:
        send_labels(terminal)
        terminal.send_keys("x")
        outcome = read_report(terminal)[1]
    assert outcome.startswith("Your latest changes were NOT saved")
    assert outcome.endswith(f"{saves.resolve_path('a')} is as it was last saved.")
    assert count_saved_labels(saves) == 3


@pytest.mark.slow
def test_autosave_does_not_write_after_a_crash_in_a_message_handler(saves, start_app):
    handler_source = f"""
import time
def corrupt_and_raise(live_session):
    autosave.Autosave.start_due_write = start_due_write
    live_session.controller.submit_label(True)
    live_session.controller.session.runner.loop_state.position[0]['next_row'] = 10**6
    time.sleep({_PRESS_DELAY_SECONDS})
    raise_error()
"""
    with start_app(f"{FLUSH}; self.call_later(corrupt_and_raise, self.live_session)", handler_source) as terminal:
        send_labels(terminal)
        terminal.send_keys("x")
        assert read_report(terminal)[1].startswith("Your latest changes were NOT saved")
    assert count_saved_labels(saves) == 3


@pytest.mark.slow
def test_state_that_crashes_on_resume_is_kept_apart_from_a_good_save(saves, start_app):
    broken_view_source = """
original_build_view = Presenter.build_view
def build_view_or_raise(self):
    return raise_error() if len(self._session.label_log.entries) > 3 else original_build_view(self)
Presenter.build_view = build_view_or_raise
"""
    with start_app(f"{FLUSH}; {SUBMIT_LABEL}", broken_view_source) as terminal:
        send_labels(terminal)
        terminal.send_keys("x")
        outcome = read_report(terminal)[1]
    assert count_saved_labels(saves) == 3
    assert len(saves.load(outcome.rpartition(" is ")[2].removesuffix(".")).label_log.entries) == 4


@pytest.mark.slow
def test_crash_report_states_that_saving_failed(saves, start_app):
    with start_app("SaveHandle.write = raise_error; raise_error()") as terminal:
        send_labels(terminal)
        terminal.send_keys("x")
        assert read_report(terminal)[1] == "Your latest changes were NOT saved (KeyError('injected'))."
    assert saves.names() == []


@pytest.mark.slow
def test_command_crash_logs_the_plugin_traceback_privately(saves, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (plugin := tmp_path / "fault.py").write_text(
        f"{PLUGIN_HEADER}\nfrom core import Session\nSession.run_episodes = raise_error"
    )
    saves.save(Session("pacman", "q"), "a")
    result = run_command("train", "--load", "a", "--episodes", 1, "--plugin", plugin, umask=0)
    cause, _, log_line = result.stderr.splitlines()[-3:]
    assert result.returncode == 1
    assert cause == "error: unexpected KeyError: 'injected'"
    assert "Traceback" not in result.stderr
    log = get_log_path(log_line)
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    assert f'File "{plugin}", line 13, in raise_error' in log.read_text()
    assert "local-value" not in log.read_text()


def test_report_crash_prints_the_traceback_if_no_log_can_be_written(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    crash.report_crash(ValueError("a\x1b[2J"))
    assert capsys.readouterr().err.splitlines()[2:] == [
        "No log could be written (No such file or directory).",
        "ValueError: a\\x1b[2J",
    ]
