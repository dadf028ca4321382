"""The screen that replays earlier transitions and relabels them."""

import time
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

from core.interactive.live_session import LiveSession
from core.interactive.views import ReviewView
from core.session.types import PolicyChange
from tui_trainer.screens.base import BaseScreen, get_delay, is_due
from tui_trainer.screens.keys import BACK_BINDING, HELP_AND_QUIT_BINDINGS, LABEL_BINDINGS, make_binding
from tui_trainer.terminal.styling import Span
from tui_trainer.widgets.board import BoardPanel
from tui_trainer.widgets.controls import LabelBar, TitleBar
from tui_trainer.widgets.curves import CurvePanel
from tui_trainer.widgets.formatting import describe_action
from tui_trainer.widgets.policies import PolicyPanel, reserve_change_rows
from tui_trainer.widgets.status import build_effect_line
from tui_trainer.widgets.transition_strip import COLUMNS_PER_TRANSITION, TransitionStrip
from tui_trainer.widgets.visible_panels import describe_visible_panels

_STEP_SECONDS = 0.4
_LABEL_TEXTS = {1: ("said right.", "good"), -1: ("said wrong.", "bad"), 0: ("gave no label.", "quiet")}
"""The text and style for each sign of a transition's net label."""


class ReviewScreen(BaseScreen):
    """Steps through the transition log of `live_session`, and adds or changes the label of any transition."""

    TITLE = "review"
    TEACHER_PRONOUN = "You"
    TEACHER_POSSESSIVE = "your"
    ABOUT = ("Review holds the latest moves shown, and every game that you labelled; not turbo's.",)
    BINDINGS: ClassVar[list[BindingType]] = [
        *LABEL_BINDINGS,
        make_binding("left", "seek_transition(-1)", "the move before", "earlier"),
        make_binding("right space", "seek_transition(1)", "the next move", "later"),
        make_binding("up", "seek_episode(-1)", "the end of the game before"),
        make_binding("down", "seek_episode(1)", "the start of the next game"),
        make_binding("left_square_bracket", "seek_label(-1)", "the labelled move before"),
        make_binding("right_square_bracket", "seek_label(1)", "the next labelled move"),
        make_binding("p", "toggle_playback", "replay this game, or pause", "replay"),
        make_binding("v", "toggle_current_policies", "the chances then, or now"),
        make_binding("u", "undo_label", "undo a label given here"),
        BACK_BINDING,
        make_binding("r", "go_back", ""),
        *HELP_AND_QUIT_BINDINGS,
    ]

    def __init__(self, live_session: LiveSession) -> None:
        super().__init__()
        self._live_session = live_session
        self._review = live_session.open_review()
        self._next_step_time: float | None = None
        """None while the playback is paused."""
        self._policy_change: PolicyChange | None = None
        """The effect of the last label submitted on this screen."""

    def compose(self) -> ComposeResult:
        action_count = len(self._live_session.presenter.action_names)
        board = BoardPanel(is_animated=True, id="board")
        board.view = self._review.build_view(1).board
        yield TitleBar()
        with Horizontal(id="main"):
            yield board
            with Vertical(id="side"):
                yield reserve_change_rows(PolicyPanel(id="policies", classes="titled"), action_count)
                yield CurvePanel(id="curve", classes="titled")
        yield TransitionStrip()
        yield LabelBar()
        yield from self.compose_footer()

    def update_widgets(self) -> None:
        page_size = max(self.app.size.width // COLUMNS_PER_TRANSITION, 1)
        view = self._review.build_view(page_size)
        policies_text = f"chances as they {'are now' if view.shows_current_policies else 'were then'}  "
        self.query_one(TitleBar).show_title(
            [("Review", "bold accent"), (f"  game {view.episode:,}", "")],
            [(policies_text, "teal"), (f"move {view.transition_index + 1} of {view.transition_count}", "")],
        )
        self.query_one(BoardPanel).show_view(view.board.attach_probabilities(view.policies.options))
        self.query_one(PolicyPanel).show_view(view.policies._replace(change=self._policy_change))
        self.query_one(CurvePanel).show_view(view.curve)
        self.query_one(TransitionStrip).show_view(view)
        self.query_one(LabelBar).show_prompt(self._describe_transition(view))
        super().update_widgets()

    def _describe_transition(self, view: ReviewView) -> list[Span]:
        net_label = view.net_labels[view.transition_index - view.page_start]
        label_text, style = _LABEL_TEXTS[(net_label > 0) - (net_label < 0)]
        if 0 < abs(net_label) < 0.99:
            label_text += f" ({abs(net_label):.0%} of a press)"
        veto_text = ""
        if view.vetoed_action_names:
            veto_text = f" after {self.TEACHER_POSSESSIVE} no to {', '.join(view.vetoed_action_names)}"
        label_span = f" {self.TEACHER_PRONOUN} {label_text}", style
        return [*describe_action(view.board), (veto_text, ""), (".", ""), label_span]

    def get_footer_label(self, binding: Binding) -> str:
        if binding.action == "toggle_playback" and self._next_step_time is not None:
            return "pause"
        return super().get_footer_label(binding)

    def advance_time(self, is_link_congested: bool) -> tuple[float | None, bool]:
        is_step_due = is_due(self._next_step_time)
        if is_step_due:
            self._review.seek_relative(1)
            self._schedule_step()
        return get_delay(self._next_step_time), is_step_due

    def _schedule_step(self) -> None:
        self._next_step_time = None if self._review.is_at_episode_end else time.monotonic() + _STEP_SECONDS

    def _pause_playback(self) -> None:
        self._next_step_time = None
        self.notice = ()

    def action_toggle_playback(self) -> None:
        """Pause, or play to the end of the episode: from its start, if its last transition is selected."""
        if self._next_step_time is not None:
            self._pause_playback()
            return
        if self._review.is_at_episode_end:
            self._review.seek_episode_start()
        self._schedule_step()
        self.notice = ()

    def action_toggle_current_policies(self) -> None:
        self._review.shows_current_policies = not self._review.shows_current_policies

    def action_seek_label(self, direction: int) -> None:
        self._pause_playback()
        self._review.seek_label(direction)

    def action_seek_transition(self, offset: int) -> None:
        self._pause_playback()
        self._review.seek_relative(offset)

    def action_seek_episode(self, direction: int) -> None:
        self._pause_playback()
        self._review.seek_adjacent_episode(direction)

    @on(TransitionStrip.Selected)
    def select_transition(self, message: TransitionStrip.Selected) -> None:
        """Seek to the transition that `message` reports was clicked on the strip."""
        self._pause_playback()
        self._review.seek_index(message.transition_index)
        self.app.run_tick(redraw=True)

    def action_submit_label(self, is_right: bool) -> None:
        self._pause_playback()
        self._live_session.set_screen_context(*describe_visible_panels(self), "review")
        self.notice = build_effect_line(self._live_session, self._review.relabel_transition(is_right))
        self._policy_change = self._live_session.presenter.build_view().policies.change

    def action_undo_label(self) -> None:
        self._pause_playback()
        self._review.undo_label()
        self._policy_change = None
        self.set_notice("Took that label back.")
