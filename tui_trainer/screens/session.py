"""The base class of the screens that display a live session."""

from textual import events
from textual.app import ComposeResult

from core.interactive.live_session import LiveSession
from core.interactive.views import SessionView
from core.session.types import LabelEffect
from tui_trainer.screens.base import HEIGHT_BREAKPOINTS, BaseScreen
from tui_trainer.terminal.styling import Span
from tui_trainer.widgets import status
from tui_trainer.widgets.controls import LabelBar, TitleBar
from tui_trainer.widgets.dashboard import TOPICS, Dashboard
from tui_trainer.widgets.formatting import build_title_spans
from tui_trainer.widgets.text import Text


class SessionScreen(BaseScreen):
    """Shows the dashboard and the status lines of `live_session`, with the CSS `classes`. A subclass binds the keys."""

    VERTICAL_BREAKPOINTS = HEIGHT_BREAKPOINTS

    def __init__(self, live_session: LiveSession, classes: str | None = None) -> None:
        super().__init__(classes)
        self.live_session = live_session
        self.dashboard = Dashboard(live_session)
        self._title_bar = TitleBar()
        self._label_bar = LabelBar()
        self._counter_line = Text(id="counters")
        self._feedback_line = Text(id="feedback-line")
        self._explanation_line = Text(id="explanation-line")

    def compose(self) -> ComposeResult:
        yield from (self._title_bar, self.dashboard, self._counter_line, self._feedback_line)
        yield from (self.notice_line, self._label_bar, self._explanation_line, self.footer)

    def update_widgets(self) -> None:
        view = self.live_session.presenter.build_view()
        self._title_bar.show_title(*build_title_spans(view, self.app.size.width))
        self.dashboard.show_view(view)
        self._counter_line.show_lines(self._format_counter_line(view))
        self._feedback_line.show_lines(self._format_feedback_line(view))
        self._label_bar.show_prompt(status.build_prompt_line(view), has_buttons=view.pace != "turbo")
        self._explanation_line.show_lines(self._format_explanation_line(view))
        super().update_widgets()

    def _format_counter_line(self, view: SessionView) -> list[Span]:
        return status.build_counter_line(view, self.dashboard.topic == "counters")

    def _format_explanation_line(self, view: SessionView) -> list[Span]:
        return status.build_reason_line(view)

    def _format_feedback_line(self, view: SessionView) -> list[Span]:
        """Return a save error, or else the overlay's legend, or else what the agent has learned from labels."""
        if view.save_problem:
            return [(f"NOT SAVED: {view.save_problem}", "bold bad")]
        if overlay_name := self.dashboard.overlay.name:
            return [(f"Map of {overlay_name} ", "bold teal"), (self.dashboard.overlay.legend, "")]
        return status.build_taught_line(view, self.live_session.presenter.agent_traits, self.app.size.width)

    def _show_pending_effect(self) -> None:
        if effect := self.live_session.controller.pop_effect():
            self.notice = self._format_effect_line(effect)

    def _format_effect_line(self, effect: LabelEffect) -> list[Span]:
        return status.build_effect_line(self.live_session, effect)

    def advance_time(self, is_link_congested: bool) -> tuple[float | None, bool]:
        controller = self.live_session.controller
        delay, has_session_changed = controller.run_tick(is_link_congested)
        self._show_pending_effect()
        has_dashboard_work, has_dashboard_changed = self.dashboard.run_time_slice()
        # In turbo only the controller requests frames, which limits their rate.
        has_changed = has_session_changed or (has_dashboard_changed and controller.pacer.pace != "turbo")
        return 0.0 if has_dashboard_work else delay, has_changed

    def run_idle_work(self) -> bool:
        if self.dashboard.overlay.has_pending_cells:
            return True
        controller = self.live_session.controller
        is_idle = bool(self.dashboard.size) and not controller.pacer.is_running
        return is_idle and controller.background.precompute_posterior(controller.pacer.transition.state)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        self.live_session.controller.refresh_display()

    def action_toggle_panel(self, panel_id: str) -> None:
        self.dashboard.toggle_panel(panel_id)

    def action_cycle_zoom(self) -> None:
        self.dashboard.cycle_zoom()

    def action_cycle_topic(self, offset: int) -> None:
        self.dashboard.cycle_topic(offset)
        self._show_topic_hint()

    def on_click(self, event: events.Click) -> None:
        if event.widget and event.widget.id in TOPICS:
            self.dashboard.set_topic(event.widget.id)
            self._show_topic_hint()
            self.app.run_tick(redraw=True)

    def _show_topic_hint(self) -> None:
        topic = self.dashboard.topic
        self.set_notice(f"Press ? to have {TOPICS[topic]} explained; tab picks the next." if topic else "", "accent")

    def action_cycle_overlay(self) -> None:
        self.dashboard.cycle_overlay()
        self.notice = ()

    async def action_toggle_twin(self) -> None:
        is_visible = await self.dashboard.toggle_twin()
        self.set_notice("The twin is the same agent with the same seed, but nobody teaches it." if is_visible else "")

    async def action_open_help(self) -> None:
        await self.app.push_screen(self.app.router.create_help_screen(self, self.live_session, self.dashboard.topic))
