"""The teaching screen of a mission."""

from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from core.interactive.live_session import LiveSession
from core.interactive.views import SessionView
from core.missions.attempt import Attempt
from core.missions.exam import ExamRun
from tui_trainer.screens.base import BaseScreen
from tui_trainer.screens.keys import LABEL_BINDINGS, make_binding
from tui_trainer.screens.teach import TeachScreen
from tui_trainer.terminal.styling import CLICK_PREFIX, Span
from tui_trainer.widgets.missions import BriefingPanel, build_attempt_line, build_goal_line, build_goal_marks
from tui_trainer.widgets.text import Text

_TWIN_STEPS_PER_SLICE = 5
_FREE_PLAY_ACTIONS = ("toggle_turbo", "switch_teacher", "open_settings")
_EXAM_BINDING_INDEX = len(LABEL_BINDINGS) + 1
"""The footer lists the exam key after the label keys and the skip key."""
_EXAM_BUTTON = " Enter: sit the exam ", f"bold reverse good{CLICK_PREFIX}screen.start_exam"


class MissionScreen(TeachScreen, inherit_bindings=False):
    """Adds the goal, the budget and the exam of `attempt` to the teaching screen of `live_session`."""

    TITLE = "mission"
    ABOUT = ("Space is free. A game's mark: ✓ kept the goal alone, ~ with your help, ✗ not.",)
    BINDINGS: ClassVar[list[BindingType]] = [
        *TeachScreen.BINDINGS[:_EXAM_BINDING_INDEX],
        make_binding("enter", "start_exam", "sit the exam", "exam"),
        *TeachScreen.BINDINGS[_EXAM_BINDING_INDEX:],
    ]

    def __init__(self, live_session: LiveSession, attempt: Attempt) -> None:
        super().__init__(live_session)
        self._attempt = attempt
        self._mission = attempt.mission

    def compose(self) -> ComposeResult:
        title_bar, *other_widgets = super().compose()
        self._goal_line = Text()
        self._briefing = BriefingPanel(id="briefing", classes="titled")
        self.dashboard.extra_panels = [self._briefing]
        self.dashboard.build_default_marks = partial(build_goal_marks, self._mission)
        yield from (title_bar, self._goal_line, *other_widgets)

    def update_widgets(self) -> None:
        self._attempt_view = self._attempt.build_view()
        self._goal_line.show_lines(build_goal_line(self._mission))
        self._briefing.show_view((self._mission.title, self._mission.briefing))
        super().update_widgets()

    def _format_counter_line(self, view: SessionView) -> list[Span]:
        """Return the budget, then the recent outcomes or, with a second teacher, each one's estimated consistency."""
        line = build_attempt_line(self._mission, self._attempt_view)
        if view.teaching.teacher == "you" or len(view.consistencies) < 2:
            return line
        budget_spans = line[: len(line) - len(self._attempt_view.recent_outcomes)]
        return [*budget_spans, (f"Ĉ you {view.consistencies[0]:.0%}, heckler {view.consistencies[1]:.0%}", "teal")]

    def _format_explanation_line(self, view: SessionView) -> list[Span]:
        """Return advice on the attempt if there is any, and otherwise the explanation of the action."""
        attempt_view = self._attempt_view
        if not attempt_view.remaining_exam_count:
            return [("No exam is left. Esc, and start the mission again.", "bold")]
        if attempt_view.press_count >= self._mission.presses:
            return [("No press is left. ", "bold"), _EXAM_BUTTON]
        if attempt_view.episode_count >= self._mission.episodes:
            return [("No game is left. ", "bold"), _EXAM_BUTTON]
        if attempt_view.violation not in ("", "lost", "ran out of moves"):
            return [(f"It {attempt_view.violation}. That would fail an exam.", "bold bad")]
        if (streak := attempt_view.unaided_streak) and attempt_view.can_run_exam:
            streak_text = f"the last {streak} games" if streak > 1 else "the last game"
            return [(f"It kept the goal by itself in {streak_text}. ", "good"), _EXAM_BUTTON]
        return super()._format_explanation_line(view)

    def run_idle_work(self) -> bool:
        """Also train the twin once there is no other work, so that an exam need not wait for it."""
        if super().run_idle_work():
            return True
        is_laid_out = bool(self.dashboard.size)
        return is_laid_out and not self._attempt.advance_twin(self.live_session.twin, _TWIN_STEPS_PER_SLICE)

    def _create_menu_screen(self) -> BaseScreen:
        return self.app.router.create_campaign_screen()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in _FREE_PLAY_ACTIONS and bool(super().check_action(action, parameters))

    async def action_start_exam(self) -> None:
        self._attempt.require_exam_allowed()
        is_untaught = self._attempt.can_continue and not self._attempt.build_view().press_count
        question = "Teach it first, with y and n; or Enter again to spend an exam."
        if is_untaught and not self.request_confirmation(question):
            return
        exam_run = self._attempt.run_exam(self.live_session.twin)
        resume_teaching = self._resume_teaching if self._attempt.can_continue else None
        await self.app.push_screen(self.app.router.create_exam_screen(exam_run, resume_teaching))

    def _resume_teaching(self, exam_run: ExamRun) -> None:
        if self._attempt.resume_at_failure(exam_run):
            self.set_notice("This is where the exam went wrong. Put it right.", "bold accent")
