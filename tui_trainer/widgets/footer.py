"""The row of key hints at the bottom of a screen.

Textual's Footer mounts a widget per key whenever a screen becomes active, which is too slow for a key's response.
"""

from collections.abc import Sequence
from typing import NamedTuple

from textual.binding import Binding
from textual.geometry import Size

from tui_trainer.terminal.styling import CLICK_PREFIX, Span, TerminalCapabilities, measure_width
from tui_trainer.widgets.panel import Line, Panel


class _KeyHint(NamedTuple):
    key: str
    """The key's name in Textual."""
    key_display: str
    description: str


_PALETTE_HINT = _KeyHint("ctrl+p", "^p", "all")


class KeyFooter(Panel[tuple[_KeyHint, ...]]):
    """Shows key hints, and the command palette's if `has_palette_hint` and it fits. A click simulates the key."""

    def __init__(self, has_palette_hint: bool = True) -> None:
        super().__init__()
        self._has_palette_hint = has_palette_hint
        self.auto_links = False

    def show_hints(self, described_bindings: Sequence[tuple[Binding, str]]) -> None:
        """Display the first key of each binding in `described_bindings`, with its description."""
        hints = []
        for binding, description in described_bindings:
            key = binding.key.partition(",")[0]
            hints.append(_KeyHint(key, binding.key_display or key, description))
        self.show_view(tuple(hints))

    def draw_lines(self, view: tuple[_KeyHint, ...], size: Size, capabilities: TerminalCapabilities) -> list[Line]:
        key_spans = [span for hint in view for span in (*_build_hint_spans(hint), ("  ", ""))]
        palette_spans = _build_hint_spans(_PALETTE_HINT) if self._has_palette_hint else []
        gap_width = size.width - measure_width([*key_spans, *palette_spans])
        return [[*key_spans, (" " * gap_width, ""), *palette_spans] if gap_width >= 0 else key_spans]


def _build_hint_spans(hint: _KeyHint) -> list[Span]:
    return build_key_spans(hint.key_display, hint.description, f"app.simulate_key('{hint.key}')")


def build_key_spans(key_display: str, description: str, action: str) -> list[Span]:
    """Return `key_display` followed by `description`. A click on either runs the Textual action `action`."""
    click_style = f"{CLICK_PREFIX}{action}"
    return [(key_display, f"bold accent{click_style}"), (f" {description}", click_style)]
