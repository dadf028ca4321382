"""The screen of a lamp mission, in which the user shapes an R-max agent's potential function."""

import time
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.geometry import clamp

from core.grid.geometry import DIRECTIONS, OFFSETS, Cell
from core.missions.exam import ExamRun
from core.missions.lamps import LampEditor, LampTrial
from core.missions.schema import Mission
from core.utils.errors import TrainerError
from tui_trainer.screens.base import BaseScreen, get_delay, is_due
from tui_trainer.screens.keys import HELP_AND_QUIT_BINDINGS, make_binding
from tui_trainer.widgets.board import BoardPanel
from tui_trainer.widgets.comparison import BoardPair
from tui_trainer.widgets.controls import TitleBar
from tui_trainer.widgets.missions import BriefingPanel, build_budget_spans, build_goal_line
from tui_trainer.widgets.text import Text

_FRAME_SECONDS = 0.05
_STEPS_PER_FRAME = 4
_HIGHLIGHT_POTENTIAL = 0.6
"""A cell's number is highlighted above this potential, where a lamp's is 1."""
_LEGEND = (
    "A number is that cell's hope Φ in quarters: 4 at a lamp, and one less for each step away, through walls too. "
    "It explores where hope is highest, and stops once a way that it knows is worth more."
)


class LampScreen(BaseScreen):
    """Edits the lamps of `mission`; then trains an agent with them beside a twin with none, both from `seed`."""

    TITLE = "lamps"
    ABOUT = ("R-max takes a move that it has hardly tried to be worth Φ. With no lamp, Φ is 4 everywhere.",)
    BINDINGS: ClassVar[list[BindingType]] = [
        make_binding("space", "toggle_lamp", "place a lamp here, or pick it up", "lamp"),
        *(
            make_binding(name, f"move_cursor({direction})", f"the cursor {name}", "move" if name == "up" else "")
            for direction, name in enumerate(DIRECTIONS)
        ),
        make_binding("u", "remove_last_lamp", "pick up the last lamp", "undo"),
        make_binding("enter", "start_trial", "send a new agent in, to its exam", "send it in"),
        make_binding("enter space", "finish_trial", "", "skip"),
        make_binding("escape", "go_back", "back to the missions", "back"),
        *HELP_AND_QUIT_BINDINGS,
    ]

    def __init__(self, mission: Mission, seed: int) -> None:
        super().__init__()
        self._mission = mission
        self._editor = LampEditor(mission, seed)
        self._cursor: Cell = self._editor.board.scene.player.cell
        self._trial: LampTrial | None = None
        """None while the lamps are being edited."""
        self._next_frame_time = 0.0

    def compose(self) -> ComposeResult:
        self._board = BoardPanel(id="board")
        self._board.view = self._editor.board
        yield from (TitleBar(), Text(id="goal"), BoardPair("With your lamps", "Its twin, with none"))
        with Horizontal(id="main"):
            yield self._board
            with Vertical(id="side"):
                yield BriefingPanel(id="briefing", classes="titled")
                yield BriefingPanel(id="legend", classes="titled")
        yield Text(id="budget")
        yield from self.compose_footer()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_editing = self._trial is None
        if action in ("toggle_lamp", "move_cursor", "remove_last_lamp", "start_trial"):
            return is_editing
        return action != "finish_trial" or not is_editing

    def update_widgets(self) -> None:
        mission, editor = self._mission, self._editor
        self.query_one(TitleBar).show_title([(mission.title, "bold accent"), (f"  {mission.agent.name}", "")])
        self.query_one("#goal", Text).show_lines(build_goal_line(mission))
        self.query_one("#budget", Text).show_lines(build_budget_spans(mission, len(editor.lamp_cells), "lamps"))
        if self._trial:
            self._show_trial(self._trial)
        else:
            self._board.show_view(editor.board._replace(hypothesis_cells=frozenset([self._cursor])))
            self._board.set_marks(self._build_editor_marks())
            self.query_one("#briefing", BriefingPanel).show_view((mission.title, mission.briefing))
            self.query_one("#legend", BriefingPanel).show_view(("Hope  the potential Φ", _LEGEND))
        super().update_widgets()

    def _build_editor_marks(self) -> dict[Cell, tuple[str, str]]:
        """Return the text and colour of each marked cell: its potential in quarters, a lamp, or the cursor."""
        tiles, lamp_cells = self._editor.board.scene.tiles, self._editor.lamp_cells
        marks = {}
        for row, potentials in enumerate(self._editor.compute_potentials()):
            for column, potential in enumerate(potentials):
                if potential > 0 and tiles[row][column] == "path":
                    color = "yellow" if potential > _HIGHLIGHT_POTENTIAL and lamp_cells else "paint"
                    marks[row, column] = str(round(4 * potential)), color
        marks |= dict.fromkeys(lamp_cells, ("★", "yellow"))
        cursor_text, _ = marks.get(self._cursor, (" ", ""))
        marks[self._cursor] = f"[{cursor_text}]", "white"
        return marks

    def _show_trial(self, trial: LampTrial) -> None:
        board_pair = self.query_one(BoardPair)
        captioned_boards = []
        for panel, view in zip(board_pair.boards, trial.build_views(), strict=True):
            tiles = view.board.scene.tiles
            path_cells = [(row, column) for row, column in view.visited_cells if tiles[row][column] == "path"]
            panel.set_marks(dict.fromkeys(path_cells, ("·", "yellow")))
            caption = (
                f"{view.episode_count} of {self._mission.episodes} games, {view.win_count} won;"
                f" {len(view.visited_cells)} cells tried"
            )
            captioned_boards.append((view.board, [(caption, "")]))
        board_pair.show_boards(*captioned_boards)

    def advance_time(self, is_link_congested: bool) -> tuple[float | None, bool]:
        if self._trial is None:
            return None, False
        is_frame_due = is_due(self._next_frame_time)
        if is_frame_due:
            self._next_frame_time = time.monotonic() + _FRAME_SECONDS
            is_finished = self._trial.run_steps(_STEPS_PER_FRAME)
            if is_finished:
                self.app.call_later(self.app.run_command, "finish_trial", self)
                return None, True
        return get_delay(self._next_frame_time), is_frame_due

    def action_move_cursor(self, direction: int) -> None:
        tiles = self._editor.board.scene.tiles
        row, column = self._cursor
        row_offset, column_offset = OFFSETS[direction]
        self._cursor = clamp(row + row_offset, 0, len(tiles) - 1), clamp(column + column_offset, 0, len(tiles[0]) - 1)
        self.notice = ()

    def action_toggle_lamp(self) -> None:
        self.notice = ()
        self._editor.toggle_lamp(self._cursor)

    def action_remove_last_lamp(self) -> None:
        if not self._editor.lamp_cells:
            raise TrainerError("there is no lamp to pick up")
        self._editor.toggle_lamp(self._editor.lamp_cells[-1])

    def action_start_trial(self) -> None:
        self.app.app_state.check_save_quota()
        question = "Place a lamp first, with space; or Enter again to go without."
        if self._editor.lamp_cells or self.request_confirmation(question):
            self._set_trial(self._editor.start_trial())

    def _set_trial(self, trial: LampTrial | None) -> None:
        self._trial = trial
        self.notice = ()
        self.set_class(trial is not None, "-exploring")

    async def action_finish_trial(self) -> None:
        """Run the rest of the trial, save its session, and open its exam."""
        if trial := self._trial:
            exam_run = trial.run_exam()
            self._set_trial(None)
            self.app.app_state.save_lamp_session(trial)
            await self.app.push_screen(self.app.router.create_exam_screen(exam_run, self._resume_editing))

    def _resume_editing(self, exam_run: ExamRun) -> None:
        self.set_notice("Move some lamps, and send a new agent in.")

    async def action_go_back(self) -> None:
        """Cancel the trial if one is running, and otherwise return to the mission list."""
        if self._trial:
            self._set_trial(None)
        else:
            await self.app.switch_screen(self.app.router.create_campaign_screen(self._mission.name))
