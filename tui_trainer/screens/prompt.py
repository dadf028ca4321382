"""A modal prompt for one line of text."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input

from tui_trainer.widgets.footer import KeyFooter
from tui_trainer.widgets.text import Text

_BINDINGS = [
    Binding("enter", "submit_answer", "do it", priority=True),
    Binding("escape", "dismiss", "cancel", priority=True, key_display="esc"),
]


class PromptScreen(ModalScreen[str | None], inherit_bindings=False):
    """Asks `question`. Its result is the stripped answer, of at most `max_length` characters, or None if cancelled."""

    BINDINGS: ClassVar[list[BindingType]] = [*_BINDINGS]

    def __init__(self, question: str, max_length: int) -> None:
        super().__init__()
        self._question = question
        self._input = Input(max_length=max_length, compact=True)
        self._input.cursor_blink = False  # An idle app must send no output.

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog", classes="titled"):
            yield Text()
            yield self._input
            yield KeyFooter(has_palette_hint=False)

    def on_mount(self) -> None:
        self.query_one(Text).show_lines([(self._question, "bold")])
        self.query_one(KeyFooter).show_hints([(binding, binding.description) for binding in _BINDINGS])

    def action_submit_answer(self) -> None:
        self.dismiss(self._input.value.strip())
