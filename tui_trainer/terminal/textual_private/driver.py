"""A subclass of Textual's POSIX terminal driver that reads and writes through a `TerminalLink`."""

import os
import re
import signal
import termios
import time
from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any, Protocol, cast

from textual import constants, events
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

from tui_trainer.terminal.link import TerminalLink
from tui_trainer.terminal.textual_private.parsing import parse_token

# In alternate scroll mode (DEC private mode 1007), a terminal reports the mouse wheel as arrow keys.
_ENABLE_ALTERNATE_SCROLL = "\x1b[?1007h"
_DISABLE_ALTERNATE_SCROLL = "\x1b[?1007l"
_QUERY_ALTERNATE_SCROLL = "\x1b[?1007$p"
_ALTERNATE_SCROLL_DISABLED_REPORT = "\x1b[?1007;2$y"
_ENABLE_ALTERNATE_SCREEN = "\x1b[?1049h"
_HIDE_CURSOR = "\x1b[?25l"
_ENABLE_SGR_MOUSE_BUTTONS = "\x1b[?1000h\x1b[?1006h"
_REQUEST_DEVICE_ATTRIBUTES = "\x1b[>c"
_DEVICE_ATTRIBUTES = re.compile(r"\x1b\[>[\d;]*c")
_APPLE_TERMINAL_ATTRIBUTES = "\x1b[>1;95;0c"
"""The only way to identify Apple Terminal over SSH: TERM_PROGRAM is not forwarded, and its TERM is xterm-256color."""


class LinkOwner(Protocol):
    """The interface that `LinkedDriver` requires of its app."""

    round_trip_by_message: MutableMapping[Message, float]
    """The link's round-trip time, in seconds, when each input message arrived."""

    def create_link(self, input_fd: int, output_fd: int) -> TerminalLink:
        """Create the link that reads the file descriptor `input_fd` and writes `output_fd`."""


class LinkedDriver(LinuxDriver):
    """The driver for an `app` that implements `LinkOwner`."""

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        assert self._file
        owner = cast(LinkOwner, app)
        # The Kitty keyboard protocol drops the space key in some terminals, and no binding needs the protocol.
        vars(constants).update(DISABLE_KITTY_KEY=True)
        self._round_trip_by_message = owner.round_trip_by_message
        self._was_alternate_scroll_enabled = True
        self._is_wheel_configured = False
        self._raw_mode_attributes: list[Any] = []
        self.link = owner.create_link(self.fileno, self._file.fileno())

    def write(self, data: str) -> None:
        """Queue `data` on the link."""
        self.link.write(data)

    def _sigtstp_application(self, *_: object) -> None:
        """Do nothing: `JobControl` handles SIGTSTP on the event loop."""

    def _sigcont_application(self, *_: object) -> None:
        """Do nothing: Textual would start a second input thread."""

    def _query_in_band_window_resize(self) -> None:
        """Do nothing: SIGWINCH suffices, and Textual would enable pixel mouse reports and leave them enabled."""

    def _request_terminal_sync_mode_support(self) -> None:
        """Do nothing: frames are too small to need synchronized output."""

    def _enable_mouse_support(self) -> None:
        """Enable click and wheel reports, but not motion reports, which would congest a slow link."""
        self.write(_ENABLE_SGR_MOUSE_BUTTONS)

    def start_application_mode(self) -> None:
        """Enter application mode and request the device attributes. On an exception, restore the terminal."""
        self._is_wheel_configured = False
        try:
            super().start_application_mode()  # type: ignore[no-untyped-call]
        except Exception:  # Textual restores the terminal only after a complete start.
            self.link.is_released = False
            self.stop_application_mode()
            raise
        self.link.write_frame(_REQUEST_DEVICE_ATTRIBUTES)
        with suppress(termios.error):
            self._raw_mode_attributes = termios.tcgetattr(self.fileno)
        self.link.is_released = False

    def resume_application_mode(self) -> None:
        """Enter application mode after the process has been stopped, and cause a `Resize` event."""
        self.link.round_trip_tracker.clear_pending_probes()
        if self.link.is_released:
            self.start_application_mode()
            return
        # SIGSTOP stopped the process without releasing the terminal, and a shell may have changed its modes since.
        with suppress(termios.error):
            termios.tcsetattr(self.fileno, termios.TCSANOW, self._raw_mode_attributes)
        self.write(_ENABLE_ALTERNATE_SCREEN + _HIDE_CURSOR)
        if self._is_wheel_configured:
            self.write(_DISABLE_ALTERNATE_SCROLL)
        self._enable_mouse_support()
        self._enable_bracketed_paste()
        self._disable_line_wrap()
        signal.raise_signal(signal.SIGWINCH)

    def _configure_wheel(self, device_attributes: str | None) -> None:
        """Disable alternate scroll mode, after querying it so that it can be restored.

        Apple Terminal prints the final "p" of a mode query, so the query is sent only if `device_attributes`
        identifies another terminal.
        """
        if self._is_wheel_configured:
            return
        self._is_wheel_configured = True
        may_be_apple_terminal = device_attributes in (None, _APPLE_TERMINAL_ATTRIBUTES)
        if may_be_apple_terminal or os.environ.get("TERM_PROGRAM") == "Apple_Terminal":
            self.write(_DISABLE_ALTERNATE_SCROLL)
        else:  # As a frame, so that `TerminalLink.stop_reading` waits for the reply and the shell never receives it.
            self.link.write_frame(_QUERY_ALTERNATE_SCROLL + _DISABLE_ALTERNATE_SCROLL)

    def _run_input_thread(self) -> None:
        """Let an exception reach `threading.excepthook`. Textual would discard it after rendering it."""
        self.run_input_thread()

    def run_input_thread(self) -> None:
        """Post the messages for each of the link's tokens, and record the round-trip time of each message."""
        parser = XTermParser()
        for token in self.link.read_tokens():
            if token == _ALTERNATE_SCROLL_DISABLED_REPORT:
                self._was_alternate_scroll_enabled = False
            if _DEVICE_ATTRIBUTES.fullmatch(token):
                self._configure_wheel(token)
            for message in parse_token(token, parser):
                if isinstance(message, events.Key):  # The terminal may never send its attributes.
                    self._configure_wheel(None)
                self._round_trip_by_message[message] = self.link.round_trip_tracker.record_key(time.monotonic())
                self.process_message(message)

    def disable_input(self) -> None:
        """Stop the input thread, unless the terminal is already released."""
        if self.link.is_released:
            return
        if self.link.is_in_background:  # The shell owns the terminal modes, and changing them would raise SIGTTOU.
            self.attrs_before = None
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        if self._key_thread and self._key_thread.is_alive():
            self.link.stop_reading()
        super().disable_input()

    def stop_application_mode(self) -> None:
        """Restore the terminal's modes and wait for the output to drain, unless the terminal is already released."""
        if not self.link.is_released:
            super().stop_application_mode()
            if self._is_wheel_configured and self._was_alternate_scroll_enabled:
                self.write(_ENABLE_ALTERNATE_SCROLL)
            self.link.drain_output()
            self.link.is_released = True
