"""The screen that shows a session's report card."""

import time
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from core.interactive.live_session import LiveSession
from core.interactive.turbo import TURBO_FRAME_SECONDS
from tui_trainer.screens.base import BaseScreen
from tui_trainer.screens.keys import BACK_BINDING, HELP_AND_QUIT_BINDINGS, make_binding
from tui_trainer.widgets.curves import ComparisonCurvesPanel
from tui_trainer.widgets.formatting import build_report_rows
from tui_trainer.widgets.panel import build_border_title
from tui_trainer.widgets.text import Text

_SERIES_MARKERS = {"Your agent": ("1 ", "bold reward"), "Untaught twin": ("2 ", "bold accent")}
"""The marker that ties a line of the report, by its title, to a learning curve."""
_NO_MARKER = ("  ", "")


class ReportScreen(BaseScreen):
    """Shows the report card of `live_session`, and trains its untaught twin to the same episode count to compare."""

    TITLE = "report card"
    ABOUT = ("The twin is the same agent with the same seed and as many games, untaught.",)
    BINDINGS: ClassVar[list[BindingType]] = [
        BACK_BINDING,
        make_binding("c enter", "go_back", ""),
        *HELP_AND_QUIT_BINDINGS,
    ]

    def __init__(self, live_session: LiveSession) -> None:
        super().__init__()
        self._live_session = live_session
        self._next_frame_time = 0.0

    def compose(self) -> ComposeResult:
        card = Text(id="card", classes="titled")
        card.border_title = build_border_title("Report card")
        yield card
        yield ComparisonCurvesPanel(classes="titled")
        yield from self.compose_footer()

    def advance_time(self, is_link_congested: bool) -> tuple[float | None, bool]:
        self._live_session.controller.background.start_solver()
        twin = self._live_session.twin
        previous_step_count = twin.step_count
        is_twin_behind = twin.synchronize_episodes(in_lockstep=False)
        has_changed = twin.step_count != previous_step_count
        is_frame_due = has_changed and (not is_twin_behind or time.monotonic() > self._next_frame_time)
        if is_frame_due:
            self._next_frame_time = time.monotonic() + TURBO_FRAME_SECONDS
        return 0.0 if is_twin_behind else None, is_frame_due

    def update_widgets(self) -> None:
        card = self._live_session.presenter.build_report_card()
        # A labelled session counts as saved even if its first write is still pending.
        is_saved = any(card.counters.labels.values()) or self._live_session.path.exists()
        save_location = self.app.app_state.describe_save_location(self._live_session) if is_saved else ""
        lines = [
            [_SERIES_MARKERS.get(title, _NO_MARKER), (f"{title:15}", "bold"), (text, "")]
            for title, text in build_report_rows(card, save_location)
        ]
        self.query_one("#card", Text).show_lines(*lines)
        self.query_one(ComparisonCurvesPanel).show_view(tuple(entrant.curve for entrant in card.entrants))
        super().update_widgets()
