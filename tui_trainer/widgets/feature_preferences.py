"""Displays an agent's feature preferences, which the interface calls habits."""

from collections.abc import Sequence

from textual.geometry import Size

from core.interactive.views import FeaturePreference
from tui_trainer.terminal.styling import Span, TerminalCapabilities, measure_width
from tui_trainer.widgets.panel import Line, Panel, format_bar

_SOURCE_STYLES = {"taught": "feedback", "learned": "reward"}


class FeaturePreferencePanel(Panel[tuple[FeaturePreference, ...]]):
    """Lists feature preferences with their strengths. In its view, the taught ones precede the learned ones."""

    EXPORT_NAME = "habits"

    def format_heading(self, view: tuple[FeaturePreference, ...]) -> str:
        return "Habits  taught by y/n, learned from score"

    def draw_lines(
        self, view: tuple[FeaturePreference, ...], size: Size, capabilities: TerminalCapabilities
    ) -> list[Line]:
        taught_count = sum(preference.source == "taught" for preference in view)
        taught, learned = view[:taught_count], view[taught_count:]
        # Each source gets half of the rows, and any that the other does not need.
        max_taught_rows = max(size.height // 2, size.height - len(learned))
        lines: list[Line] = [
            [
                (f"{preference.source:8}{format_bar(preference.strength, 5)} ", _SOURCE_STYLES[preference.source]),
                (preference.words, ""),
            ]
            for preference in taught[:max_taught_rows] + learned
        ]
        return lines or [[("nothing yet", "quiet")]]


def build_preference_line(preferences: Sequence[FeaturePreference], width: int) -> list[Span]:
    """Return one line with the taught `preferences` that fit in `width` columns, or no spans if there are none."""
    spans: list[Span] = [("Taught", "bold feedback")]
    for preference in preferences:
        entry = [(f" {format_bar(preference.strength, 3)}", "feedback"), (f" {preference.words}", "")]
        if preference.source == "taught" and measure_width(spans + entry) <= width:
            spans += entry
    return spans if len(spans) > 1 else []
