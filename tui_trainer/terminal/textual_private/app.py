"""Base classes for an app that composes and sends its own frames, instead of using Textual's screen updates."""

import asyncio
import sys
import threading
import time
from contextlib import suppress
from typing import Any, cast
from weakref import WeakKeyDictionary

from textual import events
from textual._time import get_time
from textual.app import App
from textual.driver import Driver
from textual.message import Message
from textual.screen import Screen
from textual.worker import WorkerFailed

from tui_trainer.terminal.frames import Frame
from tui_trainer.terminal.link import TerminalLink
from tui_trainer.terminal.textual_private.composer import FrameComposer
lazy from tui_trainer.terminal.textual_private.driver import LinkedDriver


class Hangup(Message):
    """Posted when the terminal disconnects."""


class CaughtUp(Message):
    """Posted when a blocked or congested link has made progress, so that it may accept a frame again."""


class LinkedApp(App[None], inherit_bindings=False):
    """An app whose terminal I/O goes through a `TerminalLink`. A subclass sends frames from `request_repaint`."""

    link: TerminalLink | None = None
    """None on Windows and in headless mode."""

    def __init__(self) -> None:
        super().__init__()
        self.round_trip_by_message: WeakKeyDictionary[Message, float] = WeakKeyDictionary()
        self._frame_composer = FrameComposer()

    def get_driver_class(self) -> type[Driver]:
        """Return `LinkedDriver`, or Textual's default on Windows."""
        if sys.platform == "win32":
            return super().get_driver_class()
        return LinkedDriver

    def create_link(self, input_fd: int, output_fd: int) -> TerminalLink:
        """Set `link` to a new link on `input_fd` and `output_fd`, and return it."""
        self.link = TerminalLink(
            input_fd, output_fd, lambda: self.post_message(Hangup()), lambda: self.post_message(CaughtUp())
        )
        return self.link

    @property
    def fatal_exception(self) -> BaseException | None:
        """The first unhandled exception, which ended the app."""
        return self._exception.error if isinstance(self._exception, WorkerFailed) else self._exception

    def exit_on_background_errors(self) -> None:
        """Treat an exception in a thread, or in an event loop callback, like one in a message handler."""
        loop = asyncio.get_running_loop()

        def handle_error(error: BaseException | None) -> None:
            if isinstance(error, Exception) and self.return_code is None:
                self._handle_exception(error)

        def handle_thread_error(arguments: threading.ExceptHookArgs) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(handle_error, arguments.exc_value)

        def handle_loop_error(_: object, context: dict[str, Any]) -> None:
            handle_error(context.get("exception"))

        threading.excepthook = handle_thread_error
        loop.set_exception_handler(handle_loop_error)

    def _fatal_error(self) -> None:
        """Stop the app. Textual would also render the traceback with every stack frame's locals."""
        self._close_messages_no_wait()

    def _print_error_renderables(self) -> None:
        """Print nothing: the caller of `run` reports `fatal_exception`."""

    def get_event_timing(self, event: events.Event) -> tuple[float, float]:
        """Return the arrival time of `event` on the `time.monotonic` clock, and its round-trip time in seconds."""
        age = get_time() - event.time
        return time.monotonic() - age, self.round_trip_by_message.get(event, 0.0)

    def release_terminal(self) -> None:
        """Leave application mode, and restore the shell's terminal settings."""
        if self._driver:
            self._driver.suspend_application_mode()

    def reacquire_terminal(self) -> None:
        """Enter application mode, whether or not the terminal was released. A `Resize` event follows."""
        if self._driver:
            self._driver.resume_application_mode()

    def request_repaint(self) -> None:
        """A hook that is called whenever Textual would have updated the screen."""

    def compose_frame(self) -> Frame | None:
        """Return the current frame without waiting for Textual's next update, or None if its layout is not ready."""
        if self._batch_count or not self._running or not self.screen_stack:
            return None
        screen = self.screen
        if not screen.is_mounted or screen._compositor.size != self.size:
            return None
        background_screens = self._background_screens if screen.styles.background.a < 1 else []
        return self._frame_composer.compose_frame([*background_screens, screen], self.size)

    def flush_layout(self) -> None:
        """Apply a pending layout now. Textual would wait for its next update, up to 1/60 s later."""
        if self.screen_stack and self.screen._layout_required:
            self.screen._on_timer_update()

    def send_frame(self, data: str) -> None:
        """Write the encoded frame `data` to the link, or to Textual's driver if there is no link."""
        if self.link:
            self.link.write_frame(data)
        elif self._driver:
            self._driver.write(data)
            self._driver.flush()

    def _display(self, screen: object, renderable: object) -> None:
        """Call `request_repaint` instead of writing `renderable` to the terminal."""
        if renderable is not None:
            self.request_repaint()


class LinkedScreen(Screen[None], inherit_bindings=False):
    """A screen of a `LinkedApp`, which skips the styling and rendering that such an app does not need."""

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        """Skip the style refresh, since a new screen's widgets were styled when they were mounted."""
        event.refresh_styles = False

    def _compositor_refresh(self) -> None:
        """Request a repaint. Textual would render an update here, which the app would discard."""
        self._dirty_widgets.clear()
        self._compositor._dirty_regions.clear()
        cast(LinkedApp, self.app).request_repaint()
