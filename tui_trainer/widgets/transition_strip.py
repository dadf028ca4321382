"""The review screen's row of past transitions."""

from dataclasses import dataclass

from textual import events
from textual.geometry import Size
from textual.message import Message

from core.interactive.views import ReviewView
from tui_trainer.terminal.styling import Span, TerminalCapabilities
from tui_trainer.widgets.panel import Line, Panel

_SIGN_MARKS = {1: ("y", "good"), -1: ("n", "bad"), 0: ("·", "quiet")}
COLUMNS_PER_TRANSITION = 2


class TransitionStrip(Panel[ReviewView]):
    """Shows the sign of each transition's net label, the episode boundaries, and a cursor below the selection."""

    EXPORT_NAME = "movestrip"

    @dataclass
    class Selected(Message):
        """Posted when a click selects the transition at `transition_index`."""

        transition_index: int

    def draw_lines(self, view: ReviewView, size: Size, capabilities: TerminalCapabilities) -> list[Line]:
        marks: list[Span] = []
        for net_label, is_episode_end in zip(view.net_labels, view.episode_ends, strict=True):
            sign = (net_label > 0) - (net_label < 0)
            marks += [_SIGN_MARKS[sign], ("│" if is_episode_end else " ", "")]
        cursor_column = COLUMNS_PER_TRANSITION * (view.transition_index - view.page_start)
        return [marks, [(" " * cursor_column + "▲", "bold accent")]]

    def on_click(self, event: events.Click) -> None:
        if self.view and (offset := event.x // COLUMNS_PER_TRANSITION) < len(self.view.net_labels):
            self.post_message(self.Selected(self.view.page_start + offset))
