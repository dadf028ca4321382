"""Shell job control: suspends the app on SIGTSTP and resumes it on SIGCONT."""

import asyncio
import os
import signal
from collections.abc import Callable

from tui_trainer.terminal.textual_private.app import LinkedApp

_OWN_PROCESS_GROUP = 0
"""The `pid` with which `os.kill` signals every process in the caller's group."""
_RESUME_DELAY = 0.05
"""In seconds. A shell may send SIGCONT only so that a stopped job receives SIGTERM, which must be handled first."""


class JobControl:
    """Suspends and resumes `app`, and calls `on_suspend` before each time that the process stops."""

    def __init__(self, app: LinkedApp, on_suspend: Callable[[], object]) -> None:
        self._app = app
        self._on_suspend = on_suspend
        self._resume_timer: asyncio.TimerHandle | None = None

    def install_signal_handlers(self) -> None:
        """Handle SIGTSTP and SIGCONT on the running event loop."""
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTSTP, self._app.call_later, self.suspend_process, os.getpid())
        loop.add_signal_handler(signal.SIGCONT, self._schedule_resume)

    def suspend_process(self, pid: int = _OWN_PROCESS_GROUP) -> None:
        """Restore the terminal and send SIGTSTP to `pid`, by default the whole process group.

        If no shell could continue the group, the kernel discards the signal and the app resumes immediately.
        """
        if self._app.return_code is not None:
            return
        self._on_suspend()
        self._app.release_terminal()
        previous_handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        os.kill(pid, signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, previous_handler)
        self._schedule_resume()

    def _schedule_resume(self) -> None:
        if self._resume_timer:
            self._resume_timer.cancel()
        loop = asyncio.get_running_loop()
        self._resume_timer = loop.call_later(_RESUME_DELAY, self._app.call_later, self._resume_app)

    def _resume_app(self) -> None:
        """Reacquire the terminal, or stop again if the job was continued in the background."""
        if self._app.return_code is not None or not self._app.link:
            return
        if self._app.link.is_in_background:
            self._on_suspend()
            os.kill(_OWN_PROCESS_GROUP, signal.SIGTTOU)
        else:
            self._app.reacquire_terminal()
