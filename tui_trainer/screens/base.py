"""The base class of the screens, and the interface that it requires of the app."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events, getters
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from core.interactive.restrictions import RefusedError
from core.utils.errors import TrainerError
from tui_trainer.screens.app_state import AppState
from tui_trainer.screens.keys import REFUSAL_MESSAGES, UNBOUND_KEY_MESSAGE, format_keys, get_binding_action
from tui_trainer.screens.navigation import Router
from tui_trainer.terminal.ordered_input import OrderedInputApp
from tui_trainer.terminal.styling import Span, TerminalCapabilities
from tui_trainer.terminal.textual_private.app import LinkedScreen
from tui_trainer.widgets.footer import KeyFooter
from tui_trainer.widgets.text import Text

HEIGHT_BREAKPOINTS = [(0, "-short"), (37, "-tall")]
"""Pairs of a minimum height, in rows, and the CSS class that a screen has from that height up."""


def get_delay(deadline: float | None) -> float | None:
    """Return the seconds until `deadline`, a `time.monotonic` value: 0 if it has passed, and None if it is None."""
    return None if deadline is None else max(deadline - time.monotonic(), 0.0)


def is_due(deadline: float | None) -> bool:
    """Return whether `deadline`, a `time.monotonic` value, is set and has passed."""
    return deadline is not None and time.monotonic() >= deadline


def capitalize_first(text: str) -> str:
    """Return `text` with its first character in upper case. Unlike `str.capitalize`, leave the rest unchanged."""
    return text[:1].upper() + text[1:]


class ScreenHost(OrderedInputApp, inherit_bindings=False):
    """The interface that a `BaseScreen` requires of its app, beyond Textual's `App`."""

    app_state: AppState
    capabilities: TerminalCapabilities
    router: Router[BaseScreen]

    def run_tick(self, redraw: bool = False) -> None:
        """Advance the top screen and paint what changed. With `redraw`, update its widgets even if nothing did."""
        raise NotImplementedError

    async def run_command(self, action: str, screen: Screen[Any]) -> None:
        """Run the Textual `action` on `screen` as a key press would, then call `run_tick`."""
        raise NotImplementedError


class BaseScreen(LinkedScreen, inherit_bindings=False):
    """A screen with a notice line and a footer of its keys, and with the CSS `classes`.

    On each tick the app calls `advance_time`, then `update_widgets` if anything changed, then `run_idle_work`.
    A Textual action only changes state: the app updates the widgets after it, and shows any `TrainerError` it raises.
    """

    AUTO_FOCUS = ""
    ABOUT: ClassVar[Sequence[str]] = ()
    """Lines that the help screen shows below the keys."""
    BINDINGS: ClassVar[list[BindingType]] = []

    if TYPE_CHECKING:
        app = getters.app(ScreenHost)

    notice: Sequence[Span] = ()
    """The content of the notice line."""
    # A refusal or a confirmation question is on screen while `notice` is that same object.
    _refusal_notice: Sequence[Span] | None = None
    _confirmation_notice: Sequence[Span] | None = None

    def __init__(self, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.notice_line = Text(id="notice")
        self.footer = KeyFooter()

    def compose_footer(self) -> ComposeResult:
        """Yield the bottom rows: the notice line and the key footer."""
        yield self.notice_line
        yield self.footer

    def update_widgets(self) -> None:
        """Pass the current state to the widgets. The app calls this after a change, unless the link is congested."""
        self.notice_line.show_lines(self.notice)
        self.footer.show_hints(
            [(binding, label) for binding in self._iter_enabled_bindings() if (label := self.get_footer_label(binding))]
        )

    def get_footer_label(self, binding: Binding) -> str:
        """Return the footer's text for `binding`, or "" to omit it."""
        return "" if binding.action == "go_back" and self._quits_on_back else binding.description

    @property
    def _quits_on_back(self) -> bool:
        """True for the first screen of a command, such as `race`, unless it overrides `action_go_back`."""
        return type(self).action_go_back is BaseScreen.action_go_back and self.app.screen_stack[1:2] == [self]

    def advance_time(self, is_link_congested: bool) -> tuple[float | None, bool]:
        """Run the work that is due.

        Args:
            is_link_congested: Whether the link is congested, so that the user will not see this tick's frame.

        Returns:
            The seconds until more work is due, or None if none is scheduled; and whether the widgets need updating.
        """
        return None, False

    def run_idle_work(self) -> bool:
        """Run one slice of low-priority work after painting. Return whether another tick should follow immediately."""
        return False

    def set_notice(self, text: str, style: str = "") -> None:
        """Put `text` on the notice line, in `style`."""
        self.notice = [(text, style)]

    def show_error(self, error: TrainerError, style: str = "bad") -> None:
        """Put the message of `error` on the notice line as a sentence, in `style`."""
        message = REFUSAL_MESSAGES.get(error.reason, str(error)) if isinstance(error, RefusedError) else str(error)
        self.set_notice(f"{capitalize_first(message)}.", style)

    def report_progress_problem(self) -> None:
        """Put the progress store's error, if it has one, on the notice line."""
        if problem := self.app.app_state.progress.find_problem():
            self.set_notice(f"{problem}.", "bad")

    def show_refusal(self, error: TrainerError, style: str = "bad") -> None:
        """Show `error`, the reason that a key had no effect, in `style` until the next key."""
        self.show_error(error, style)
        self._refusal_notice = self.notice

    def clear_refusal(self) -> None:
        """Clear the notice line if it shows a refusal."""
        if self.notice is self._refusal_notice:
            self.notice = ()

    def request_confirmation(self, question: str) -> bool:
        """Show `question` and return False; or, if a question is already on screen, clear it and return True.

        This guards a key that is easily pressed by mistake: pressing it again confirms.
        """
        if self.notice is self._confirmation_notice:
            self.cancel_confirmation()
            return True
        self.notice = self._confirmation_notice = [(question, "bold accent")]
        return False

    def cancel_confirmation(self) -> None:
        """Clear the notice line if it shows a confirmation question."""
        if self.notice is self._confirmation_notice:
            self.notice = ()

    async def prompt_for_text(self, question: str, max_length: int, apply_answer: Callable[[str], str]) -> None:
        """Ask `question`, for at most `max_length` characters. `apply_answer` takes them and returns a notice."""

        def handle_answer(answer: str | None) -> None:
            try:
                self.set_notice("" if answer is None else apply_answer(answer), "good")
            except TrainerError as error:
                self.show_error(error)
            self.app.run_tick(redraw=True)

        await self.app.push_screen(self.app.router.create_prompt_screen(question, max_length), handle_answer)

    def iter_documented_bindings(self) -> Iterator[tuple[str, Binding]]:
        """Yield `(formatted keys, binding)` for each enabled binding that has a tooltip."""
        return ((format_keys(binding), binding) for binding in self._iter_enabled_bindings() if binding.tooltip)

    def _iter_enabled_bindings(self) -> Iterator[Binding]:
        bindings = (binding for binding in self.BINDINGS if isinstance(binding, Binding))
        return (binding for binding in bindings if self.check_action(get_binding_action(binding), ()))

    async def close_and_switch(self, screen: BaseScreen) -> None:
        """Pop this screen, and replace the one under it with `screen`."""
        app = self.app
        with app.batch_update():
            await app.pop_screen()
            await app.switch_screen(screen)

    def on_mount(self) -> None:
        self.call_later(self.update_widgets)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        self.app.call_later(self.app.run_tick, True)

    def on_option_list_option_highlighted(self) -> None:
        self.app.run_tick(redraw=True)

    def on_key(self, event: events.Key) -> None:
        if event.key not in self.active_bindings:
            self.show_refusal(TrainerError(UNBOUND_KEY_MESSAGE), "quiet")
            self.app.run_tick(redraw=True)

    async def action_go_back(self) -> None:
        """Pop this screen, or quit if it is the only one."""
        if len(self.app.screen_stack) > 2:  # Textual keeps a blank screen at the bottom of the stack.
            await self.app.pop_screen()
        else:
            await self.app.action_quit()

    async def action_open_help(self) -> None:
        await self.app.push_screen(self.app.router.create_help_screen(self))
