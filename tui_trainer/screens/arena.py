"""The screen on which several agents learn side by side."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from core.interactive.arena import Arena
from tui_trainer.screens.base import BaseScreen
from tui_trainer.screens.keys import BACK_BINDING, HELP_AND_QUIT_BINDINGS, SPEED_BINDINGS, make_binding
from tui_trainer.terminal.styling import Span
from tui_trainer.widgets.comparison import ComparisonBoards, ComparisonResults
from tui_trainer.widgets.controls import TitleBar, cycle_choice
from tui_trainer.widgets.formatting import describe_teacher, format_compact

_ZOOM_CLASSES = ("-whole", "-boards", "-curves", "-ranking")
_SPEED_HINTS = {"[ ]": "speed", "g": "one game"}
_TEACHER_HINTS = {"↑↓": "how often it speaks", "←→": "how often it is right"}


def _format_hints(hints: dict[str, str]) -> list[Span]:
    return [span for keys, text in hints.items() for span in [(keys, "bold accent"), (f" {text}  ", "quiet")]]


class ArenaScreen(BaseScreen):
    """Runs `arena`, and shows each entrant's board, learning curve and rank."""

    TITLE = "arena"
    ABOUT = (
        "All agents play the same game at once; one that ends it early waits.",
        "A board shows one run. Scores are means over all runs, with 95% intervals.",
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        make_binding("p space", "toggle_pace('play')", "play on, or pause", "play"),
        make_binding("s", "run_step", "step: one move, then pause", "step"),
        make_binding("g", "finish_episode", "finish this game, then pause"),
        make_binding("t", "toggle_pace('turbo')", "turbo: go fast, or stop", "turbo"),
        *SPEED_BINDINGS,
        make_binding("up", "adjust_teacher('likelihood', 1)", "the teacher speaks more (L)"),
        make_binding("down", "adjust_teacher('likelihood', -1)", "the teacher speaks less"),
        make_binding("right", "adjust_teacher('consistency', 1)", "it is right more often (C)"),
        make_binding("left", "adjust_teacher('consistency', -1)", "it is right less often"),
        make_binding("r", "restart_runs", "start again, with this L and C", "again"),
        make_binding("z", "cycle_zoom", "zoom in on each panel in turn", "zoom"),
        BACK_BINDING,
        *HELP_AND_QUIT_BINDINGS,
    ]

    def __init__(self, arena: Arena) -> None:
        super().__init__()
        self.arena = arena
        self._zoom_class = _ZOOM_CLASSES[0]
        self._displayed_pace = ""

    def compose(self) -> ComposeResult:
        yield TitleBar()
        yield ComparisonBoards([entrant.name for entrant in self.arena.build_view().entrants])
        yield ComparisonResults()
        yield from self.compose_footer()

    def advance_time(self, is_link_congested: bool) -> tuple[float | None, bool]:
        return self.arena.run_tick()

    def update_widgets(self) -> None:
        view = self.arena.build_view()
        self._displayed_pace = view.pace
        if view.is_compiling and view.pace != "paused":
            pace_text = "compiling…"
        else:
            pace_text = f"play {view.speed:g}/s" if view.pace == "play" else view.pace
        self.query_one(TitleBar).show_title(
            [("Arena", "bold accent"), (f"  {view.game}  game {format_compact(view.episode_count + 1)}", "")],
            [describe_teacher(view.teaching, view.approximate_oracle_kind), (f"  {pace_text}", "bold")],
        )
        self.query_one(ComparisonBoards).show_entrants(view.entrants)
        self.query_one(ComparisonResults).show_entrants(view.entrants)
        if not self.notice:
            has_teacher = view.teaching.teacher != "none"
            self.notice = _format_hints(_TEACHER_HINTS | _SPEED_HINTS if has_teacher else _SPEED_HINTS)
        super().update_widgets()

    def get_footer_label(self, binding: Binding) -> str:
        """Label the key of the current pace "pause"."""
        if binding.action == f"toggle_pace('{self._displayed_pace}')":
            return "pause"
        return super().get_footer_label(binding)

    def action_toggle_pace(self, pace: str) -> None:
        self.arena.toggle_pace(pace)

    def action_run_step(self) -> None:
        self.arena.request_step()
        self.arena.run_tick()  # Now, so that the frame sent for this key shows the step.

    def action_finish_episode(self) -> None:
        self.arena.request_episode()

    def action_adjust_teacher(self, parameter_name: str, offset: int) -> None:
        self.arena.adjust_teacher(parameter_name, offset)

    def action_restart_runs(self) -> None:
        self.arena.restart_runs()

    def action_change_speed(self, offset: int) -> None:
        self.arena.change_speed(offset)

    def action_cycle_zoom(self) -> None:
        self.remove_class(self._zoom_class, update=False)
        self._zoom_class = cycle_choice(_ZOOM_CLASSES, self._zoom_class, 1)
        self.add_class(self._zoom_class)
