"""The screen that asks for a study's consent, before any other screen."""

import textwrap
from itertools import batched
from typing import ClassVar

from rich.cells import chop_cells
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.geometry import clamp

from core.classroom.consent import record_consent
from core.classroom.guest import Guest
from core.utils.errors import TrainerError
from tui_trainer.screens.base import BaseScreen
from tui_trainer.screens.keys import make_binding
from tui_trainer.widgets.text import Text

_MAX_WIDTH = 100
_MARGIN_COLUMNS = 4
_RESERVED_ROWS = 5
"""The rows of the heading, the question, the notice line and the footer."""


class ConsentScreen(BaseScreen):
    """Pages through the consent text of `guest`, who can agree only after reaching the last page."""

    TITLE = "consent"
    BINDINGS: ClassVar[list[BindingType]] = [
        make_binding("y", "give_consent", "agree, and take part", "I agree"),
        make_binding("n q escape", "app.quit", "decline, and leave", "I decline"),
        make_binding("space pagedown down", "change_page(1)", "the next page", "read on"),
        make_binding("up pageup", "change_page(-1)", "the page before", "back"),
        make_binding("question_mark", "open_help", "help: all the keys"),
    ]

    def __init__(self, guest: Guest) -> None:
        super().__init__()
        self._guest = guest
        self._page_index = 0
        self._has_shown_last_page = False

    def compose(self) -> ComposeResult:
        yield from (Text(id="heading"), Text(id="consent"), Text(id="question"))
        yield from self.compose_footer()

    def update_widgets(self) -> None:
        width = min(self.app.size.width, _MAX_WIDTH) - _MARGIN_COLUMNS
        height = max(self.app.size.height - _RESERVED_ROWS, 1)
        lines = [line for paragraph in self._guest.consent_text.splitlines() for line in _wrap_text(paragraph, width)]
        pages = list(batched(lines, height, strict=False))
        self._page_index = clamp(self._page_index, 0, len(pages) - 1)
        self._has_shown_last_page |= self._page_index == len(pages) - 1
        page_text = f"  page {self._page_index + 1} of {len(pages)}" if len(pages) > 1 else ""
        self.query_one("#heading", Text).show_lines([("Before you begin", "bold accent"), (page_text, "quiet")])
        self.query_one("#consent", Text).show_lines(*([(line, "")] for line in pages[self._page_index]))
        prompt = (
            "Do you agree? If you decline, nothing is recorded." if self._has_shown_last_page else "Space reads on."
        )
        self.query_one("#question", Text).show_lines([(prompt, "bold")])
        super().update_widgets()

    def action_change_page(self, offset: int) -> None:
        self._page_index += offset  # `update_widgets` clamps it, since the page count depends on the window size.
        self.notice = ()

    async def action_give_consent(self) -> None:
        if not self._has_shown_last_page:
            raise TrainerError("please read to the end first")
        record_consent(self._guest.saves.directory, self._guest.consent_text)
        await self.app.switch_screen(self.app.router.create_campaign_screen())


def _wrap_text(text: str, width: int) -> list[str]:
    """Wrap `text` to `width` terminal cells, so that a line of double-width characters is not truncated."""
    return [chunk for line in textwrap.wrap(text, width) for chunk in chop_cells(line, width)] or [""]
