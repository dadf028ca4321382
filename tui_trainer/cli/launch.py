"""Runs the app in a real terminal, and writes the save on every exit path."""

import gc
import os
import select
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from core.utils.errors import TrainerError
from core.utils.text import escape_unprintable
from tui_trainer.app import TrainerApp
from tui_trainer.cli.crash import CRASH_EXIT_STATUS, report_crash
from tui_trainer.screens.app_state import AppState
from tui_trainer.screens.base import BaseScreen
from tui_trainer.terminal.styling import TerminalCapabilities
from tui_trainer.widgets.formatting import build_report_rows
lazy from tui_trainer.cli.recovery import save_after_crash

_TWIN_TIMEOUT_SECONDS = 0.5
_GC_THRESHOLD = 50_000


def launch_app(
    app_state: AppState, capabilities: TerminalCapabilities, create_first_screen: Callable[[], BaseScreen]
) -> int:
    """Run the app, starting at the screen that `create_first_screen` returns, and return the exit status."""
    # Keep input latency low: a key must not wait for the worker thread's GIL, or for a collection of imported objects.
    sys.setswitchinterval(0.0005)
    gc.freeze()
    gc.set_threshold(_GC_THRESHOLD)
    try:
        status = _run_app(app_state, capabilities, create_first_screen)
    except Exception as error:  # The session is already closed.
        report_crash(error)
        status = CRASH_EXIT_STATUS
    finally:
        app_state.worker.kill_compilers()
    if app_state.worker.is_busy:  # Python cannot shut down cleanly under a thread that is inside numba.
        os._exit(status)
    return status


def _run_app(
    app_state: AppState, capabilities: TerminalCapabilities, create_first_screen: Callable[[], BaseScreen]
) -> int:
    status = 1
    was_taken_over = False
    crash: BaseException | None = None
    try:
        app = TrainerApp(app_state, capabilities, create_first_screen)
        app.run()
        status = app.return_code or 0
        crash = app.fatal_exception
        was_taken_over = app.was_taken_over
    except Exception as error:
        crash = error
    finally:
        # The final write must not be interrupted.
        for name in ("SIGHUP", "SIGTERM"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), signal.SIG_IGN)
        status = _handle_crash(app_state, crash) if crash else _close_session(app_state, capabilities, status)
    if was_taken_over:
        _print_nonblocking("The save was opened from another connection.")
    return status


def _handle_crash(app_state: AppState, crash: BaseException) -> int:
    live_session = app_state.live_session
    report_crash(crash, save_after_crash(app_state, live_session) if live_session else None)
    return CRASH_EXIT_STATUS


def _print_nonblocking(line: str) -> None:
    """Print `line` to standard error unless that would block, since a dead connection never drains."""
    with suppress(OSError):
        if select.select([], [sys.stderr], [], 0)[1]:
            print(line, file=sys.stderr, flush=True)


def _close_session(app_state: AppState, capabilities: TerminalCapabilities, status: int) -> int:
    """Write the save, print its report card after a normal exit, and return the final exit status."""
    if (live_session := app_state.live_session) is None:
        return status
    try:
        live_session.autosave.close()
    except TrainerError as error:
        with suppress(OSError):
            print(f"error: {escape_unprintable(str(error))}", file=sys.stderr, flush=True)
        return status or 1
    except Exception as error:
        report_crash(error, "Your latest changes were NOT saved.")
        return CRASH_EXIT_STATUS
    finally:
        app_state.release_owner_file()
    if status == 0 and live_session.path.exists() and not app_state.hides_panels:
        live_session.twin.synchronize_episodes(_TWIN_TIMEOUT_SECONDS, in_lockstep=False)
        location = app_state.describe_save_location(live_session)
        rows = build_report_rows(live_session.presenter.build_report_card(), location)
        with suppress(OSError):
            lines = (capabilities.make_encodable(f"{title:15}{escape_unprintable(text)}") for title, text in rows)
            print(*lines, sep="\n", flush=True)
    return status
