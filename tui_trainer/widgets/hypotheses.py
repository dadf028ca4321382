"""Displays the agent's hypotheses about the teacher's rule, which the interface calls wishes."""

import textwrap
from collections.abc import Sequence

from textual.geometry import Size

from core.interactive.views import Hypothesis, find_open_hypothesis
from tui_trainer.terminal.styling import Span, TerminalCapabilities, measure_width
from tui_trainer.widgets.footer import build_key_spans
from tui_trainer.widgets.formatting import format_confidence
from tui_trainer.widgets.panel import Line, Panel, format_bar

NO_HYPOTHESIS_TEXT = "I don't know what you want yet."
_CONFIDENCE_COLUMN_WIDTH = 10
_SEPARATOR = "  ", ""


def build_hypothesis_line(hypotheses: Sequence[Hypothesis], width: int) -> list[Span]:
    """Return the open one of `hypotheses` with the keys that answer it, or else the most probable one.

    The result is the longest variant that fits `width` columns, or the shortest if none does.
    """
    open_hypothesis = find_open_hypothesis(hypotheses)
    hypothesis = open_hypothesis or hypotheses[0]
    body = [(hypothesis.text, "bold feedback"), (f": {format_confidence(hypothesis.chance)}", "bold")]
    if open_hypothesis:
        body += [_SEPARATOR, *build_key_spans("g", "yes", "screen.answer_hypothesis(True)")]
        body += [_SEPARATOR, *build_key_spans("b", "no", "screen.answer_hypothesis(False)")]
    list_hint = []
    if len(hypotheses) > 1:
        list_hint = [_SEPARATOR, *build_key_spans("w", f"{len(hypotheses) - 1} more", "screen.toggle_panel('wishes')")]
    prefixes = ("I think you want me to " if open_hypothesis else "You want me to ", "Wish: ", "")
    variants = [[(prefix, ""), *body, *suffix] for suffix in (list_hint, []) for prefix in prefixes]
    return next((variant for variant in variants if measure_width(variant) <= width), variants[-1])


class HypothesisPanel(Panel[tuple[Hypothesis, ...]]):
    """Lists hypotheses with their posterior probabilities."""

    EXPORT_NAME = "wishes"

    def format_heading(self, view: tuple[Hypothesis, ...]) -> str:
        return "Wishes  I think you want me to"

    def draw_lines(self, view: tuple[Hypothesis, ...], size: Size, capabilities: TerminalCapabilities) -> list[Line]:
        lines: list[Line] = []
        for hypothesis in view:
            first_line, *other_lines = textwrap.wrap(hypothesis.text, max(size.width - _CONFIDENCE_COLUMN_WIDTH, 1))
            confidence = f"{format_confidence(hypothesis.chance):>3} {format_bar(hypothesis.chance, 5)} "
            lines.append([(confidence, "feedback"), (first_line, "bold")])
            lines += [[(" " * _CONFIDENCE_COLUMN_WIDTH + line, "bold")] for line in other_lines]
        return lines or [[(NO_HYPOTHESIS_TEXT, "quiet")]]
