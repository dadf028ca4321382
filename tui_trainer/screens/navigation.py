"""The interface through which one screen opens another without importing it."""

from collections.abc import Callable
from typing import Protocol

from textual.screen import Screen

from core.interactive.live_session import LiveSession
from core.missions.schema import Mission
from tui_trainer.screens.app_state import AppState
lazy from core.interactive.arena import Arena
lazy from core.interactive.race import Race
lazy from core.missions.exam import ExamRun


class Router[ScreenT](Protocol):
    """Screen factories, implemented by the module `tui_trainer.router`.

    `ScreenT` is `base.BaseScreen`. It is a type parameter because `base` imports this module.
    """

    def create_campaign_screen(self, previous_mission_name: str = "") -> ScreenT:
        """Create the mission list, and select the first unpassed mission after `previous_mission_name`."""

    def create_home_screen(self) -> ScreenT:
        """Create the free-play menu."""

    def create_browser_screen(self) -> ScreenT:
        """Create the list of saves."""

    def create_arena_menu_screen(self) -> ScreenT:
        """Create the menu that selects an arena's agents and teacher."""

    def create_arena_screen(self, arena: Arena) -> ScreenT:
        """Create the screen that runs `arena`."""

    def create_race_screen(self, race: Race) -> ScreenT:
        """Create the screen on which the user plays `race`."""

    def create_teach_screen(self, live_session: LiveSession, pace_after_tutorial: str | None = None) -> ScreenT:
        """Create the free-play screen for `live_session`, with the tutorial if `pace_after_tutorial` is given."""

    def create_session_screen(self, app_state: AppState) -> ScreenT:
        """Create the study, mission or free-play screen for the session that is open in `app_state`."""

    def start_mission(self, mission: Mission, app_state: AppState) -> Callable[[], ScreenT]:
        """Start `mission` in `app_state` now, which may raise `TrainerError`, and return its screen's factory."""

    def create_exam_screen(self, exam_run: ExamRun, resume_teaching: Callable[[ExamRun], object] | None) -> ScreenT:
        """Create the screen that plays `exam_run`. `resume_teaching` is None if no more teaching is allowed."""

    def create_review_screen(self, live_session: LiveSession) -> ScreenT:
        """Create the screen that replays and relabels the earlier steps of `live_session`."""

    def create_history_screen(self, live_session: LiveSession) -> ScreenT:
        """Create the list of the checkpoints of `live_session`."""

    def create_report_screen(self, live_session: LiveSession) -> ScreenT:
        """Create the report card of `live_session`."""

    def create_settings_screen(self, parent_screen: ScreenT, live_session: LiveSession) -> ScreenT:
        """Create the modal settings of `live_session`, which keep `parent_screen` running."""

    def create_help_screen(
        self, parent_screen: ScreenT, live_session: LiveSession | None = None, topic: str = ""
    ) -> Screen[None]:
        """Create the help for `parent_screen`. With a `live_session` it also explains the panels, from `topic`."""

    def create_prompt_screen(self, question: str, max_length: int) -> Screen[str | None]:
        """Create a modal that asks `question` for at most `max_length` characters. Cancelling it gives None."""
