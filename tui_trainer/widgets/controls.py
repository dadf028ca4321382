"""The controls that screens share: a menu list, the title bar and the bar of label buttons."""

from collections.abc import Sequence
from typing import Any

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Button, OptionList

from tui_trainer.terminal.styling import Span, measure_width
from tui_trainer.widgets.text import Text

_SHRINK_HYSTERESIS = 4
"""The columns by which a title may shrink without a new layout, so that a changing number does not cause one."""


class MenuList(OptionList, can_focus=False):
    """A list whose key bindings belong to its screen, so that help, the footer and the palette include them."""

    def __init__(self, **options: Any) -> None:
        super().__init__(markup=False, **options)

    def move_highlight(self, row_count: int) -> None:
        """Move the highlight down by `row_count`, or up if that is negative, stopping at either end."""
        self.highlighted = max((self.highlighted or 0) + row_count, 0)


def cycle_choice[Choice](choices: Sequence[Choice], current: Choice, offset: int = 1) -> Choice:
    """Return the choice `offset` positions after `current`, wrapping around; the first if `current` is not a choice."""
    return choices[(choices.index(current) + offset) % len(choices) if current in choices else 0]


class TitleBar(Horizontal):
    """One row with a left-aligned and a right-aligned text."""

    _right_width = 0

    def compose(self) -> ComposeResult:
        self._left_text = Text()
        self._right_text = Text(classes="right")
        yield from (self._left_text, self._right_text)

    def show_title(self, left_spans: Sequence[Span], right_spans: Sequence[Span] = ()) -> None:
        """Display `left_spans` and `right_spans`. If both do not fit, the left text is truncated."""
        width = measure_width(right_spans)
        if not self._right_width - _SHRINK_HYSTERESIS <= width <= self._right_width:
            self._right_width = self._right_text.styles.width = width
        self._left_text.show_lines(left_spans)
        self._right_text.show_lines(right_spans)


class LabelButton(Button, can_focus=False):
    """A button that submits a positive label if `is_right`, and otherwise a negative one."""

    def __init__(self, is_right: bool) -> None:
        caption, css_class = ("✓ right", "good") if is_right else ("✗ wrong", "bad")
        super().__init__(caption, action=f"screen.submit_label({is_right})", compact=True, classes=css_class)
        self.active_effect_duration = 0  # A button ignores clicks during its active effect.


class LabelBar(Horizontal):
    """One row with a prompt and the two label buttons."""

    def compose(self) -> ComposeResult:
        self._prompt_text = Text()
        yield from (self._prompt_text, LabelButton(True), LabelButton(False))

    def show_prompt(self, prompt: Sequence[Span], has_buttons: bool = True) -> None:
        """Display `prompt`, and hide the buttons unless `has_buttons`."""
        self.set_class(not has_buttons, "-no-buttons")
        self._prompt_text.show_lines(prompt)
