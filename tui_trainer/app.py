"""The Textual app: it dispatches input, ticks the top screen, sends changed cells to the terminal and saves on exit."""

import asyncio
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.command import CommandPalette
from textual.filter import LineFilter
from textual.screen import Screen
from textual.widgets import Input

from core.utils.errors import TrainerError
from tui_trainer import router
from tui_trainer.screens.app_state import AppState
from tui_trainer.screens.base import BaseScreen, ScreenHost, capitalize_first
from tui_trainer.screens.keys import get_binding_action
from tui_trainer.screens.too_small import TooSmallScreen
from tui_trainer.terminal.frames import FrameDiffer
from tui_trainer.terminal.job_control import JobControl
from tui_trainer.terminal.ordered_input import ARROW_KEYS
from tui_trainer.terminal.palette import THEMES
from tui_trainer.terminal.styling import TerminalCapabilities
from tui_trainer.terminal.takeover import TAKEOVER_SIGNAL_NAME, is_terminal_responsive
from tui_trainer.terminal.themes import build_textual_theme

_CONGESTION_RETRY_SECONDS = 0.25
_SIGNAL_STATUS_BASE = 128
"""A shell reports a process that a signal killed with this exit status plus the signal's number."""
_HANGUP_STATUS = _SIGNAL_STATUS_BASE + 1


class TrainerApp(ScreenHost, inherit_bindings=False):
    """The full-screen app.

    Args:
        app_state: The state that all screens share.
        capabilities: The terminal's colours and character set, and the initial theme.
        create_first_screen: Called once, on mount, for the screen to start on.
    """

    TITLE = "tui-trainer"
    CSS_PATH = "app.tcss"
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "quit", show=False, priority=True),
        Binding("ctrl+l", "redraw_screen", show=False, priority=True),
        Binding("ctrl+z", "suspend_process", show=False, priority=True),
        Binding("ctrl+p", "command_palette", "all", show=False, priority=True),
    ]

    def __init__(
        self, app_state: AppState, capabilities: TerminalCapabilities, create_first_screen: Callable[[], BaseScreen]
    ) -> None:
        super().__init__()
        self.app_state = app_state
        self.capabilities = capabilities
        self.router = router
        self.animation_level = "none"
        self.was_taken_over = False
        """Whether the app exited because another process took over its save."""
        self._create_first_screen = create_first_screen
        self._frame_differ = FrameDiffer(capabilities)
        self._are_widgets_stale = False
        self._is_frame_due = False
        self._tick_timer: asyncio.TimerHandle | None = None
        self._job_control = JobControl(self, self._flush_autosave)
        app_state.on_change = self._schedule_redraw
        for name in THEMES:
            self.register_theme(build_textual_theme(capabilities._replace(theme=name)))
        # Assigning `self.theme` would parse the stylesheet twice before the first frame.
        self.set_reactive(App.theme, capabilities.theme)
        self.stylesheet.set_variables(self.get_css_variables())
        self.set_class(app_state.hides_panels, "-panels-hidden")

    def on_load(self) -> None:
        if self.is_headless:
            return
        self.exit_on_background_errors()
        if sys.platform != "win32":
            loop = asyncio.get_running_loop()
            for signal_number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT, signal.SIGQUIT):
                loop.add_signal_handler(signal_number, self._save_and_exit, _SIGNAL_STATUS_BASE + signal_number)

    async def on_mount(self) -> None:
        if self.link:  # Not in `on_load`: the driver installs its signal handlers after that.
            self._job_control.install_signal_handlers()
            asyncio.get_running_loop().add_signal_handler(
                getattr(signal, TAKEOVER_SIGNAL_NAME), lambda: self.run_worker(self._handle_takeover_request())
            )
        await self.push_screen(self._create_first_screen())
        await self._enforce_min_size()
        self.run_worker(self.run_input_loop())

    # Input.

    async def handle_input(self, event: events.Event) -> None:
        if not await self._is_ignored_wheel_event(event) and not self.was_taken_over:
            self._record_input_timing(event)
            await super().handle_input(event)
        if isinstance(event, events.Resize):
            self._frame_differ.invalidate_screen()
            await self._enforce_min_size()
        self._paint_screen()  # Before the tick, so that the key's effect does not wait for other due work.
        self._are_widgets_stale |= isinstance(event, events.Resize)

    def finish_input(self) -> None:
        if not self.fatal_exception:
            self.app_state.poll_autosave()  # `run_tick` does nothing while more input is queued.
        self.run_tick()

    async def _is_ignored_wheel_event(self, event: events.Event) -> bool:
        """Return whether `event` is an arrow key that the mouse wheel sent and that would submit a game action.

        The wheel may still scroll a list. A headless app's keys have no arrival times, so none is ignored.
        """
        if self.is_headless or not isinstance(event, events.Key) or event.key not in ARROW_KEYS:
            return False
        active_binding = self.screen.active_bindings.get(event.key)
        if not active_binding or get_binding_action(active_binding.binding) != "submit_action":
            return False
        return await self.wheel_detector.is_wheel_event(event)

    def _record_input_timing(self, event: events.Event) -> None:
        if self.app_state.live_session and not self.is_headless and isinstance(event, events.Key | events.MouseUp):
            key = event.key if isinstance(event, events.Key) else "click"
            self.app_state.record_key(key, *self.get_event_timing(event))

    async def _enforce_min_size(self) -> None:
        if isinstance(self.screen, TooSmallScreen):
            await self.pop_screen()
        if not TooSmallScreen.is_large_enough(self.size):
            await self.push_screen(TooSmallScreen())

    async def run_action(self, *args: Any, **kwargs: Any) -> bool:
        """Run a Textual action, and show a `TrainerError` that it raises as a refusal on the top screen."""
        self._are_widgets_stale = True
        if screen := self._top_base_screen:
            screen.clear_refusal()
        try:
            return await super().run_action(*args, **kwargs)
        except TrainerError as error:
            if screen := self._top_base_screen:
                screen.show_refusal(error)
            return True

    @property
    def _top_base_screen(self) -> BaseScreen | None:
        """The topmost `BaseScreen`, which may be under the help, a prompt or the command palette."""
        return next((screen for screen in reversed(self.screen_stack) if isinstance(screen, BaseScreen)), None)

    # Ticks and painting.

    def run_tick(self, redraw: bool = False) -> None:
        """Advance the top screen, paint it unless the link is congested, and schedule the next tick."""
        if self._tick_timer:
            self._tick_timer.cancel()
        self._are_widgets_stale |= redraw
        if self.return_code is not None or self.has_pending_input or not self._has_screen:
            return
        is_congested = bool(self.link and self.link.is_congested())
        delays = [_CONGESTION_RETRY_SECONDS if is_congested else None, self.app_state.poll_autosave()]
        if isinstance(screen := self.screen, BaseScreen) and screen.is_mounted:
            try:
                delay, has_changed = screen.advance_time(is_congested)
            except TrainerError as error:
                delay, has_changed = None, True
                screen.show_error(error)
            delays += [delay, self.app_state.poll_autosave()]
            self._are_widgets_stale |= has_changed
        self._paint_screen()
        if isinstance(screen, BaseScreen) and not self.has_pending_input and screen.run_idle_work():
            delays.append(_CONGESTION_RETRY_SECONDS if is_congested else 0.0)
        if finite_delays := [delay for delay in delays if delay is not None]:
            self._tick_timer = asyncio.get_running_loop().call_later(min(finite_delays), self.call_later, self.run_tick)

    @property
    def _has_screen(self) -> bool:
        """False during shutdown too, when a screen is still on the stack but has lost its widgets."""
        return self.is_running and bool(self.screen_stack)

    def _paint_screen(self) -> None:
        """Update the top screen's widgets if they are stale, and send the cells that changed."""
        # A key's frame is sent even on a congested link: the key arrived, and keys are too rare to queue many frames.
        link = self.link
        if not self._has_screen or (link and (link.is_blocked() if self.is_handling_input else link.is_congested())):
            return
        if self._are_widgets_stale and isinstance(screen := self.screen, BaseScreen) and screen.is_mounted:
            self._are_widgets_stale = False
            self._is_frame_due = True
            screen.update_widgets()
        if self._is_frame_due and not self.is_headless and (frame := self.compose_frame()):
            self._is_frame_due = False
            if encoded_frame := self._frame_differ.encode_frame(frame):
                self.send_frame(encoded_frame)

    def request_repaint(self) -> None:
        self._is_frame_due = True
        if self.link and self.link.is_congested():
            self.call_later(self.run_tick)
        self._paint_screen()

    def _schedule_redraw(self) -> None:
        """Queue a tick that updates the widgets. Safe to call from any thread."""
        with suppress(RuntimeError):
            self.call_later(self.run_tick, True)

    def on_caught_up(self) -> None:
        self.run_tick()

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Return no filters: `FrameDiffer` converts colours for the terminal."""
        return ()

    def action_redraw_screen(self) -> None:
        self._frame_differ.invalidate_screen()
        self._is_frame_due = True

    # The command palette.

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "command_palette" or isinstance(self.screen, BaseScreen)

    def on_command_palette_opened(self) -> None:
        if isinstance(self.screen, CommandPalette):
            self.screen.query_one(Input).cursor_blink = False

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """Yield a command for each documented binding of `screen` and for each theme.

        Textual's default commands are omitted, because they would let a kiosk's guest write files.
        """
        if isinstance(screen, BaseScreen):
            for keys, binding in screen.iter_documented_bindings():
                title = self.capabilities.transliterate_symbols(capitalize_first(binding.tooltip))
                yield SystemCommand(f"{title} ({keys})", "", partial(self.run_command, binding.action, screen))
        for name in THEMES:
            yield SystemCommand(f"Theme: {name}", "", partial(self._change_theme, name))

    async def run_command(self, action: str, screen: Screen[Any]) -> None:
        await self.run_action(action, screen)
        self.run_tick()

    def _change_theme(self, name: str) -> None:
        self.capabilities = self.capabilities._replace(theme=name)
        self.theme = name
        for screen in self.screen_stack:
            for widget in screen.query("*"):
                widget.refresh()
        self.run_tick(redraw=True)

    # Suspension and exit.

    def action_suspend_process(self) -> None:
        if self.link and not self.app_state.is_kiosk:
            self._job_control.suspend_process()

    async def _handle_takeover_request(self) -> None:
        """Give the save to the requesting process if the terminal is unresponsive and the save is flushed."""
        assert self.link
        if not await is_terminal_responsive(self.link) and self._flush_autosave():
            self.was_taken_over = True
            self.link.shorten_exit_timeout()
            self._save_and_exit(_HANGUP_STATUS)
            self.app_state.close_session()  # Now, so that the other process need not wait for the shutdown.
        elif self.app_state.owner_file:
            self.app_state.owner_file.refuse_takeover()

    async def action_quit(self) -> None:
        self._save_and_exit(0)

    def on_hangup(self) -> None:
        self._save_and_exit(_HANGUP_STATUS)

    def _save_and_exit(self, exit_status: int) -> None:
        self._flush_autosave()  # First: after a hangup the process may be killed before shutdown completes.
        if self.return_code is None:
            self.exit(return_code=exit_status)

    def _flush_autosave(self) -> bool:
        """Write the open session, if any, and return whether that succeeded.

        A failed write is retried, and reported, once the terminal is restored.
        """
        if self.fatal_exception:  # A change may be half applied, so `save_after_crash` must check the state first.
            return False
        try:
            if self.app_state.live_session:
                self.app_state.live_session.autosave.flush()
        except TrainerError:
            return False
        return True
