"""A widget for lines of styled text, which is never parsed as markup."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from textual.content import Content
from textual.style import Style
from textual.widgets import Static

from core.utils.text import escape_unprintable
from tui_trainer.terminal.styling import Span, TerminalCapabilities
from tui_trainer.widgets.panel import get_capabilities


def build_content(capabilities: TerminalCapabilities, *lines: Sequence[Span]) -> Content:
    """Return `lines` as Textual content, with their styles and symbols adapted to `capabilities`."""

    def convert_span(span: Span) -> tuple[str, Style]:
        text, style_spec = span
        return capabilities.transliterate_symbols(escape_unprintable(text)), _resolve_style(capabilities, style_spec)

    return Content("\n").join(Content.assemble(*map(convert_span, line)) for line in lines)


@cache
def _resolve_style(capabilities: TerminalCapabilities, style_spec: str) -> Style:
    return Style.from_rich_style(capabilities.resolve_style(style_spec))


class Text(Static):
    """Static text that is given as spans. Changing the text does not trigger a layout."""

    _content_cache_key: object = None

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.auto_links = False

    def show_lines(self, *lines: Sequence[Span]) -> None:
        """Display `lines`. This does nothing if neither they nor the terminal capabilities have changed."""
        capabilities = get_capabilities(self)
        if (lines, capabilities) != self._content_cache_key:
            self._content_cache_key = lines, capabilities
            self.update(build_content(capabilities, *lines), layout=False)
