"""The screen that plays an exam back and shows its result."""

import time
from collections.abc import Callable
from typing import ClassVar, Literal

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.geometry import clamp

from core.interactive.view_builders import build_rollout_view
from core.interactive.views import BoardView
from core.missions.attempt import FAILURE, UNAIDED_SUCCESS
from core.missions.exam import EvaluationEpisode, Exam, ExamRun
from core.missions.schema import Mission
from core.utils.errors import TrainerError
from tui_trainer.screens.base import HEIGHT_BREAKPOINTS, BaseScreen, get_delay, is_due
from tui_trainer.screens.keys import HELP_AND_QUIT_BINDINGS, make_binding
from tui_trainer.terminal.styling import Span
from tui_trainer.widgets.board import BoardPanel
from tui_trainer.widgets.comparison import BoardPair
from tui_trainer.widgets.controls import TitleBar
from tui_trainer.widgets.formatting import format_count
from tui_trainer.widgets.missions import OUTCOME_MARKS, BriefingPanel, build_goal_line
from tui_trainer.widgets.policies import PolicyPanel, reserve_action_rows
from tui_trainer.widgets.stars import StarsPanel
from tui_trainer.widgets.text import Text

type _Phase = Literal["running", "passed", "untaught", "failed"]
"""The phase is "untaught" if the exam met the goal but earns no stars, because nothing was taught."""

_TARGET_EPISODE_SECONDS = 1.0
_MIN_STEP_SECONDS = 0.04
_MAX_STEP_SECONDS = 0.11
_EPISODE_PAUSE_SECONDS = 0.4
_FAILURE_STEP_COUNT = 4
"""How many of the failed episode's last steps are replayed."""
_FAILURE_STEP_SECONDS = 0.45


class ExamScreen(BaseScreen):
    """Plays the agent's exam beside its untaught twin's; then shows the stars, or replays the failure.

    Args:
        exam_run: The exam of the agent and of its twin.
        resume_teaching: Prepares the screen under this one for more teaching; None if no more is allowed.
    """

    TITLE = "exam"
    VERTICAL_BREAKPOINTS = HEIGHT_BREAKPOINTS
    ABOUT = ("The exam's games are new, and it learns nothing from them. Its twin had as many games, and no press.",)
    BINDINGS: ClassVar[list[BindingType]] = [
        make_binding("enter space escape", "show_result", "skip to the result", "skip"),
        make_binding("enter", "start_next_mission", "on to the next mission", "next mission"),
        make_binding("enter", "open_campaign", "back to the missions", "missions"),
        make_binding("enter", "resume_teaching", "go on teaching", "go on teaching"),
        make_binding("enter", "retry_mission", "", "start again"),
        make_binding("space", "replay_failure", "replay where it went wrong", "replay"),
        make_binding("escape", "go_back", "back to the lesson", "back"),
        make_binding("r", "restart_mission", "start this mission again", "again"),
        *HELP_AND_QUIT_BINDINGS,
    ]

    def __init__(self, exam_run: ExamRun, resume_teaching: Callable[[ExamRun], object] | None) -> None:
        super().__init__()
        self.exam_run = exam_run
        self._agent_exam, self._twin_exam = exam_run.exams
        self._mission = exam_run.mission
        self._resume_teaching = resume_teaching
        self._next_mission_name = self.app.app_state.find_next_mission(self._mission.name)
        self._phase: _Phase = "running"
        self._is_new_best = False
        self._episode_index = 0
        self._step_count = 0
        """The playback position in the episode. In a failure's replay, one past the end executes the last action."""
        self._next_step_time: float | None = time.monotonic() + _EPISODE_PAUSE_SECONDS

    def compose(self) -> ComposeResult:
        board = BoardPanel(is_animated=True, id="board")
        board.view = build_rollout_view(self._agent_exam.get_episode(0).rollout, 0)
        yield from (TitleBar(), Text(id="goal"), BoardPair("Your agent", "Its untaught twin"))
        with Horizontal(id="main"):
            yield board
            with Vertical(id="side"):
                yield reserve_action_rows(PolicyPanel(id="policies", classes="titled"), len(self.exam_run.game.actions))
                yield BriefingPanel(id="violation", classes="titled")
        yield from (StarsPanel(), Text(id="result"), BriefingPanel(id="moral"))
        yield from self.compose_footer()

    def on_mount(self) -> None:
        """Record the result before the playback, so that quitting during it loses no stars."""
        try:
            self._is_new_best = self.app.app_state.progress.record_result(self._mission, self.exam_run.result)
            self.report_progress_problem()
        except TrainerError as error:
            self.show_error(error)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_finished, is_passed = self._phase != "running", self._phase == "passed"
        has_next_mission, can_resume = self._next_mission_name is not None, self._resume_teaching is not None
        is_enabled = {
            "show_result": not is_finished,
            "start_next_mission": is_passed and has_next_mission,
            "open_campaign": is_passed and not has_next_mission,
            "resume_teaching": is_finished and not is_passed and can_resume,
            "retry_mission": is_finished and not is_passed and not can_resume,
            "replay_failure": self._phase == "failed",
            "go_back": is_finished,
            "restart_mission": is_finished,
        }
        return is_enabled.get(action, True)

    @property
    def _failed_episode(self) -> EvaluationEpisode:
        assert self.exam_run.failed_episode
        return self.exam_run.failed_episode

    def _count_agent_steps(self, episode_index: int) -> int:
        return len(self._agent_exam.get_episode(episode_index).rollout.transitions)

    def advance_time(self, is_link_congested: bool) -> tuple[float | None, bool]:
        is_step_due = is_due(self._next_step_time)
        if is_step_due:
            if self._phase == "running":
                self._advance_exam()
            else:
                self._advance_failure_replay()
        return get_delay(self._next_step_time), is_step_due

    def _advance_exam(self) -> None:
        """Play one step. An episode's playback ends with the agent's last step, even if the twin has more."""
        episode_length = self._count_agent_steps(self._episode_index)
        if self._step_count >= episode_length:
            self._episode_index += 1
            self._step_count = 0
        else:
            self._step_count += 1
        if self._step_count == episode_length:
            delay = _EPISODE_PAUSE_SECONDS
        else:
            delay = clamp(_TARGET_EPISODE_SECONDS / episode_length, _MIN_STEP_SECONDS, _MAX_STEP_SECONDS)
        self._next_step_time = time.monotonic() + delay
        if self._episode_index == self._mission.exam.episode_count:
            self.action_show_result()

    def _advance_failure_replay(self) -> None:
        self._step_count += 1
        is_finished = self._step_count > len(self._failed_episode.rollout.transitions)
        self._next_step_time = None if is_finished else time.monotonic() + _FAILURE_STEP_SECONDS

    def update_widgets(self) -> None:
        self._update_title()
        self.query_one("#goal", Text).show_lines(build_goal_line(self._mission))
        if self._phase == "failed":
            self._show_failure()
        else:
            self.query_one(BoardPair).show_boards(*map(self._build_captioned_board, self.exam_run.exams))
        if self._phase != "running":
            self.query_one("#result", Text).show_lines(self._format_result())
        if self._phase == "passed":
            self.query_one(StarsPanel).show_view(self.exam_run.result.stars)
            self.query_one("#moral", BriefingPanel).show_view(("", self._mission.moral))
        super().update_widgets()

    def _update_title(self) -> None:
        mission, config = self._mission, self._mission.exam
        progress_text = (
            f"game {self._episode_index + 1} of {config.episode_count}; " if self._phase == "running" else ""
        )
        best_text = "New best!  " if self._is_new_best and self._phase == "passed" else ""
        number_text = "" if mission.lamps else f" {self.exam_run.number} of {mission.exams}"
        self.query_one(TitleBar).show_title(
            [(f"Exam{number_text}", "bold accent"), (f"  {mission.title}", "")],
            [(best_text, "bold accent"), (f"{progress_text}{config.min_success_count} to pass", "")],
        )

    def _build_captioned_board(self, exam: Exam) -> tuple[BoardView, list[Span]]:
        """Return the board of `exam` at the playback position, and a caption with each finished episode's outcome."""
        episode_count = self._mission.exam.episode_count
        episode_index = min(self._episode_index, episode_count - 1)
        is_episode_over = self._phase != "running" or self._step_count >= self._count_agent_steps(episode_index)
        finished_episodes = [exam.get_episode(index) for index in range(episode_index + is_episode_over)]
        caption: list[Span] = []
        for episode in finished_episodes:
            caption += [OUTCOME_MARKS[FAILURE if episode.violation else UNAIDED_SUCCESS], (" ", "")]
        success_count = sum(not episode.violation for episode in finished_episodes)
        caption += [("· " * (episode_count - len(finished_episodes)), "quiet"), (f" {success_count}", "bold")]
        rollout = exam.get_episode(episode_index).rollout
        return build_rollout_view(rollout, None if is_episode_over else self._step_count), caption

    def _show_failure(self) -> None:
        transitions, violation = self._failed_episode.rollout.transitions, self._failed_episode.violation
        transition = transitions[min(self._step_count, len(transitions)) - 1]
        is_executed = self._step_count > len(transitions)
        board, policies = self.exam_run.build_transition_views(transition, is_executed=is_executed)
        self.query_one("#board", BoardPanel).show_view(board)
        self.query_one(PolicyPanel).show_view(policies)
        if not is_executed:
            explanation = "Watch its last moves…"
        elif len(transitions) >= self._mission.exam.max_steps:
            explanation = f"It {violation}: there are {len(transitions)} to a game."
        else:
            probability = next(option.combined for option in policies.options if option.action == transition.action)
            probability_text = (
                "" if self.app.app_state.hides_panels else f", as it would {probability:.0%} of the time,"
            )
            explanation = f"It chose “{board.action_name}” here{probability_text} and {violation}."
        self.query_one("#violation", BriefingPanel).show_view(("Where it went wrong", explanation))

    def _format_result(self) -> list[Span]:
        result, mission = self.exam_run.result, self._mission
        counts_text = (
            f"  {self._agent_exam.success_count} of {mission.exam.episode_count} kept the goal;"
            f" untaught, {self._twin_exam.success_count}."
        )
        if self._phase == "untaught":
            return [("No stars without teaching.", "bold bad"), (counts_text, "")]
        if not result.passed:
            return [("Not yet.", "bold bad"), (counts_text, "")]
        if mission.lamps:
            cost_text = format_count(result.presses, "lamp")
        else:
            cost_text = "1 press" if result.presses == 1 else f"{result.presses} presses"
        return [("Passed", "bold good"), (f" with {cost_text} (par {mission.par}).{counts_text}", "")]

    def action_show_result(self) -> None:
        if not self._agent_exam.is_passed:
            self._phase = "failed"
        else:
            self._phase = "passed" if self.exam_run.result.passed else "untaught"
        self._episode_index = self._mission.exam.episode_count
        self._next_step_time = None
        self.add_class(f"-{self._phase}")
        if self._phase == "failed":
            self.action_replay_failure()

    def action_replay_failure(self) -> None:
        self._step_count = max(len(self._failed_episode.rollout.transitions) - _FAILURE_STEP_COUNT, 0) + 1
        self._next_step_time = time.monotonic() + 2 * _FAILURE_STEP_SECONDS

    async def action_resume_teaching(self) -> None:
        assert self._resume_teaching
        self._resume_teaching(self.exam_run)
        await self.app.pop_screen()

    async def action_start_next_mission(self) -> None:
        assert self._next_mission_name
        await self._start_mission(self.app.app_state.get_mission(self._next_mission_name))

    async def action_open_campaign(self) -> None:
        self.app.app_state.close_session()
        await self.close_and_switch(self.app.router.create_campaign_screen(self._mission.name))

    async def action_restart_mission(self) -> None:
        await self._start_mission(self._mission)

    async def action_retry_mission(self) -> None:
        """Restart the mission. This is a separate action because Enter does so only when teaching cannot resume."""
        await self.action_restart_mission()

    async def _start_mission(self, mission: Mission) -> None:
        create_screen = self.app.router.start_mission(mission, self.app.app_state)
        await self.close_and_switch(create_screen())
