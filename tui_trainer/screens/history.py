"""The screen that lists a session's checkpoints."""

from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical

from core.interactive.live_session import LiveSession
from core.interactive.timeline import PRESENT_ID
from core.interactive.views import TimelineView
from core.session.checkpoints import MAX_NAME_LENGTH
from core.session.types import Checkpoint
from core.utils.errors import TrainerError
from core.utils.text import escape_unprintable
from tui_trainer.screens.base import BaseScreen
from tui_trainer.screens.keys import BACK_BINDING, HELP_AND_QUIT_BINDINGS, make_binding
from tui_trainer.terminal.styling import Span
from tui_trainer.widgets.board import BoardPanel
from tui_trainer.widgets.controls import MenuList, TitleBar
from tui_trainer.widgets.curves import TimelinePanel
from tui_trainer.widgets.formatting import describe_checkpoint, format_age, format_confidence, format_count
from tui_trainer.widgets.panel import build_border_title
from tui_trainer.widgets.policies import PolicyPanel, reserve_action_rows
from tui_trainer.widgets.text import Text

_MAX_INDENT_DEPTH = 4


class HistoryScreen(BaseScreen):
    """Previews a checkpoint of `live_session`, and restores it, branches a new save from it, or adds a new one."""

    TITLE = "history"
    ABOUT = ("A point is made before turbo and the oracle. Going back keeps what came after, as a branch.",)
    BINDINGS: ClassVar[list[BindingType]] = [
        make_binding("enter", "restore_checkpoint", "go back to this point", "go back"),
        make_binding("up left k", "move_highlight(-1)", "the point before"),
        make_binding("down right j", "move_highlight(1)", "the next point"),
        make_binding("b", "branch_save", "branch: a new save from here", "branch"),
        make_binding("m", "add_checkpoint", "mark and name the present", "mark"),
        BACK_BINDING,
        make_binding("h", "go_back", ""),
        *HELP_AND_QUIT_BINDINGS,
    ]

    def __init__(self, live_session: LiveSession) -> None:
        super().__init__()
        self._live_session = live_session
        self._timeline = live_session.open_timeline()

    def compose(self) -> ComposeResult:
        self._checkpoint_list = MenuList(classes="titled")
        action_count = len(self._live_session.presenter.action_names)
        board = BoardPanel(id="board")
        board.view = self._timeline.build_view(PRESENT_ID).board
        yield TitleBar()
        with Horizontal(id="main"):
            yield board
            with Vertical(id="side"):
                yield self._checkpoint_list
                yield reserve_action_rows(PolicyPanel(id="policies", classes="titled"), action_count)
        yield TimelinePanel(classes="titled")
        yield Text(id="summary")
        yield from self.compose_footer()

    def on_mount(self) -> None:
        self._reload_checkpoints()

    def _reload_checkpoints(self) -> None:
        entries = self._timeline.list_rows()
        transliterate = self.app.capabilities.transliterate_symbols
        self._checkpoints = [checkpoint for _, checkpoint in entries]
        self._checkpoint_list.set_options(escape_unprintable(transliterate(_format_entry(*entry))) for entry in entries)
        self._checkpoint_list.border_title = build_border_title(f"Points  {len(entries) - 1}")  # Less the present.
        self._highlight_checkpoint(PRESENT_ID)

    def _highlight_checkpoint(self, checkpoint_id: int) -> None:
        self._checkpoint_list.highlighted = [checkpoint.id for checkpoint in self._checkpoints].index(checkpoint_id)

    @property
    def _selected_checkpoint(self) -> Checkpoint:
        return self._checkpoints[self._checkpoint_list.highlighted or 0]

    def update_widgets(self) -> None:
        checkpoint = self._selected_checkpoint
        try:
            view = self._timeline.build_view(checkpoint.id)
        except TrainerError as error:
            view = self._timeline.build_view(PRESENT_ID)
            self.show_error(error)
        age_text = "" if checkpoint.id == PRESENT_ID else f", {format_age(checkpoint.time)}"
        title = [("History", "bold accent"), (f"  {self._live_session.name}", "")]
        self.query_one(TitleBar).show_title(title, [(f"{view.agent}{age_text}", "")])
        self.query_one(BoardPanel).show_view(view.board)
        self.query_one(PolicyPanel).show_view(view.policies)
        self.query_one(TimelinePanel).show_view(view)
        self.query_one("#summary", Text).show_lines(_format_summary(view))
        super().update_widgets()

    def action_move_highlight(self, offset: int) -> None:
        self._checkpoint_list.move_highlight(offset)
        self.notice = ()

    @on(TimelinePanel.Selected)
    def select_checkpoint(self, message: TimelinePanel.Selected) -> None:
        """Highlight the checkpoint that `message` reports was clicked on the timeline."""
        self._highlight_checkpoint(message.checkpoint_id)

    async def action_add_checkpoint(self) -> None:
        await self.prompt_for_text("A name for this moment:", MAX_NAME_LENGTH, self._add_checkpoint)

    def _add_checkpoint(self, name: str) -> str:
        checkpoint = self._live_session.add_checkpoint(name)
        self._reload_checkpoints()
        return f"Marked as point {checkpoint.id}."

    async def action_restore_checkpoint(self) -> None:
        checkpoint_id = self._selected_checkpoint.id
        if checkpoint_id == PRESENT_ID:
            await self.action_go_back()
            return
        self.app.app_state.restore_checkpoint(checkpoint_id)
        await self._open_session_screen(f"Back at point {checkpoint_id}. What came after is still there: h.")

    async def action_branch_save(self) -> None:
        app_state, source_name = self.app.app_state, self._live_session.name
        app_state.check_save_quota()
        session = self._live_session.copy_session(self._selected_checkpoint.id)
        branch = app_state.attach_session(session, app_state.saves.create_numbered_handle(source_name))
        branch.autosave.mark_dirty()
        await self._open_session_screen(f"This is a new save, {branch.name}. {source_name} is as you left it.")

    async def _open_session_screen(self, notice: str) -> None:
        screen = self.app.router.create_session_screen(self.app.app_state)
        screen.set_notice(notice, "good")
        await self.close_and_switch(screen)


def _format_entry(depth: int, checkpoint: Checkpoint) -> str:
    indent = "  " * min(depth, _MAX_INDENT_DEPTH)
    marker = "►" if checkpoint.id == PRESENT_ID else checkpoint.id
    title = f"{indent}{marker:>2} {describe_checkpoint(checkpoint)}"
    return f"{title:24} {format_count(checkpoint.labels, 'label')}"


def _format_summary(view: TimelineView) -> list[Span]:
    counters = view.counters
    win_rate_text = "" if counters.win_rate is None else f", {counters.win_rate:.0%} won lately"
    spans = [(f"{format_count(counters.episodes, 'game')}{win_rate_text}", "bold")]
    if view.hypotheses:
        hypothesis = view.hypotheses[0]
        spans.append((f"  wish: {hypothesis.text} ({format_confidence(hypothesis.chance)})", "feedback"))
    return spans
