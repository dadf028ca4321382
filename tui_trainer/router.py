"""Constructs every screen that can be navigated to, importing its module on first use.

This module implements `screens.navigation.Router`, which documents the functions that screens call.
"""

from collections.abc import Callable
from functools import partial

from textual.screen import Screen

from core.classroom.guest import Guest
from core.interactive.live_session import LiveSession
from core.missions.schema import Mission
from core.utils.errors import require_in_range
from tui_trainer.screens.app_state import AppState
from tui_trainer.screens.base import BaseScreen
lazy from core.interactive.arena import Arena
lazy from core.interactive.race import Race
lazy from core.missions.exam import ExamRun
lazy from tui_trainer.screens.arena import ArenaScreen
lazy from tui_trainer.screens.arena_menu import ArenaMenuScreen
lazy from tui_trainer.screens.browser import BrowserScreen
lazy from tui_trainer.screens.classroom.consent import ConsentScreen
lazy from tui_trainer.screens.classroom.replay import ReplayScreen
lazy from tui_trainer.screens.classroom.study import StudyScreen
lazy from tui_trainer.screens.help import HelpScreen
lazy from tui_trainer.screens.history import HistoryScreen
lazy from tui_trainer.screens.home import HomeScreen
lazy from tui_trainer.screens.missions.campaign import CampaignScreen
lazy from tui_trainer.screens.missions.exam import ExamScreen
lazy from tui_trainer.screens.missions.lamps import LampScreen
lazy from tui_trainer.screens.missions.teaching import MissionScreen
lazy from tui_trainer.screens.prompt import PromptScreen
lazy from tui_trainer.screens.race import RaceScreen
lazy from tui_trainer.screens.report_card import ReportScreen
lazy from tui_trainer.screens.review import ReviewScreen
lazy from tui_trainer.screens.settings import SettingsScreen
lazy from tui_trainer.screens.teach import TeachScreen


def create_campaign_screen(previous_mission_name: str = "") -> BaseScreen:
    return CampaignScreen(previous_mission_name)


def create_home_screen() -> BaseScreen:
    return HomeScreen()


def create_browser_screen() -> BaseScreen:
    return BrowserScreen()


def create_arena_menu_screen() -> BaseScreen:
    return ArenaMenuScreen()


def create_arena_screen(arena: Arena) -> BaseScreen:
    return ArenaScreen(arena)


def create_race_screen(race: Race) -> BaseScreen:
    return RaceScreen(race)


def create_teach_screen(live_session: LiveSession, pace_after_tutorial: str | None = None) -> BaseScreen:
    return TeachScreen(live_session, pace_after_tutorial)


def create_session_screen(app_state: AppState) -> BaseScreen:
    live_session, attempt = app_state.live_session, app_state.attempt
    assert live_session
    if attempt is None:
        return TeachScreen(live_session)
    return (StudyScreen if app_state.condition else MissionScreen)(live_session, attempt)


def start_mission(mission: Mission, app_state: AppState) -> Callable[[], BaseScreen]:
    if not mission.lamps:
        app_state.start_mission(mission)
        return partial(create_session_screen, app_state)
    seed = app_state.choose_seed()
    require_in_range("seed", seed, 0, 2**62)
    app_state.close_session()
    return partial(LampScreen, mission, seed)


def create_exam_screen(exam_run: ExamRun, resume_teaching: Callable[[ExamRun], object] | None) -> BaseScreen:
    return ExamScreen(exam_run, resume_teaching)


def create_review_screen(live_session: LiveSession) -> BaseScreen:
    return ReviewScreen(live_session)


def create_history_screen(live_session: LiveSession) -> BaseScreen:
    return HistoryScreen(live_session)


def create_report_screen(live_session: LiveSession) -> BaseScreen:
    return ReportScreen(live_session)


def create_settings_screen(parent_screen: BaseScreen, live_session: LiveSession) -> BaseScreen:
    return SettingsScreen(parent_screen, live_session)


def create_help_screen(
    parent_screen: BaseScreen, live_session: LiveSession | None = None, topic: str = ""
) -> Screen[None]:
    return HelpScreen(parent_screen, live_session, topic)


def create_prompt_screen(question: str, max_length: int) -> Screen[str | None]:
    return PromptScreen(question, max_length)


def create_replay_screen(live_session: LiveSession) -> BaseScreen:
    """Create the read-only review of `live_session`."""
    return ReplayScreen(live_session)


def create_guest_screen(guest: Guest) -> BaseScreen:
    """Create the consent screen if `guest` has yet to consent, and otherwise the mission list."""
    return ConsentScreen(guest) if guest.is_consent_required else CampaignScreen()
