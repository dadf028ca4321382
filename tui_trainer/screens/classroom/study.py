"""The teaching screen of a mission under a study's condition."""

from core.interactive.live_session import LiveSession
from core.interactive.views import SessionView
from core.missions.attempt import Attempt
from core.session.types import LabelEffect
from tui_trainer.screens.base import BaseScreen
from tui_trainer.screens.missions.teaching import MissionScreen
from tui_trainer.terminal.styling import Span
from tui_trainer.widgets.status import build_reason_line

# These are allow-lists, so that a new Textual action is disabled in a study until it is added to one.
_BASE_ACTIONS = frozenset(
    {
        "submit_label",
        "skip_label",
        "submit_action",
        "submit_extra_action",
        "undo_press",
        "start_exam",
        "save_session",
        "open_help",
        "go_back",
        "app.quit",
    }
)
_PANEL_ACTIONS = {"answer_hypothesis", "toggle_panel", "cycle_overlay", "cycle_topic"}
_PACE_ACTIONS = {"toggle_play", "cycle_pace", "change_speed"}
_PANEL_AND_PACE_ACTIONS = {"open_review"}


class StudyScreen(MissionScreen, inherit_bindings=False):
    """A `MissionScreen` that enables only the keys, and shows only the lines, that the session's restrictions allow."""

    BINDINGS = MissionScreen.BINDINGS

    def __init__(self, live_session: LiveSession, attempt: Attempt) -> None:
        restrictions = live_session.controller.restrictions
        self._shows_policies = restrictions.shows_policies
        self._allowed_actions = _BASE_ACTIONS
        if restrictions.shows_policies:
            self._allowed_actions |= _PANEL_ACTIONS
        if not restrictions.fixed_pace:
            self._allowed_actions |= _PACE_ACTIONS
        if restrictions.shows_policies and not restrictions.fixed_pace:
            self._allowed_actions |= _PANEL_AND_PACE_ACTIONS
        super().__init__(live_session, attempt)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action in self._allowed_actions and super().check_action(action, parameters)

    def _format_feedback_line(self, view: SessionView) -> list[Span]:
        return super()._format_feedback_line(view) if self._shows_policies or view.save_problem else []

    def _format_explanation_line(self, view: SessionView) -> list[Span]:
        line = super()._format_explanation_line(view)
        return line if self._shows_policies or line != build_reason_line(view) else []

    def _format_effect_line(self, effect: LabelEffect) -> list[Span]:
        line = super()._format_effect_line(effect)
        return line if self._shows_policies else line[:3]  # The later spans give the action's probabilities.

    async def action_open_help(self) -> None:
        """Omit the pages that explain the panels if those are hidden."""
        await (super().action_open_help() if self._shows_policies else BaseScreen.action_open_help(self))

    async def action_go_back(self) -> None:
        """Reset the layout or close the session. The inherited action would first stop a fixed play pace."""
        if not self.dashboard.reset_layout():
            await self._leave_session()
