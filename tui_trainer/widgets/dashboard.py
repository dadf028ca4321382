"""The container for the board and the panels beside it. The stylesheet selects the visible ones by its CSS classes."""

from collections.abc import Callable
from typing import Any

from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.widget import Widget

from core.domains.game import Scene
from core.interactive.live_session import LiveSession
from core.interactive.views import SessionView
from core.utils.errors import TrainerError
from tui_trainer.widgets.board import BoardPanel, CellMarks
from tui_trainer.widgets.comparison import ComparisonBoards, ComparisonResults
from tui_trainer.widgets.controls import cycle_choice
from tui_trainer.widgets.curves import CurvePanel
from tui_trainer.widgets.feature_preferences import FeaturePreferencePanel
from tui_trainer.widgets.hypotheses import HypothesisPanel
from tui_trainer.widgets.overlay import Overlay
from tui_trainer.widgets.panel import Panel
from tui_trainer.widgets.policies import PolicyPanel, ValuePanel, reserve_action_rows, reserve_change_rows

TOPICS = {
    "policies": "its choice",
    "board": "the board",
    "curve": "the score chart",
    "counters": "the counters",
    "values": "the values",
    "wishes": "the wishes",
    "habits": "the habits",
}
"""The title of each help topic, by the id of the widget that it explains."""


def list_topics(live_session: LiveSession) -> list[str]:
    """Return the keys of `TOPICS` that apply to the agent of `live_session`."""
    traits = live_session.presenter.agent_traits
    is_applicable = {"wishes": traits.infers_rules, "habits": traits.uses_features}
    return [topic for topic in TOPICS if is_applicable.get(topic, True)]


class Dashboard(Container):
    """Shows `live_session` in the default layout, with one panel zoomed, or beside its untaught twin."""

    def __init__(self, live_session: LiveSession) -> None:
        traits = live_session.presenter.agent_traits
        action_count = len(live_session.presenter.action_names)
        trait_classes = {"-has-habits": traits.uses_features, "-has-wishes": traits.infers_rules}
        super().__init__(classes=" ".join(name for name, is_set in trait_classes.items() if is_set))
        self._live_session = live_session
        self.overlay = Overlay(live_session)
        self._zoom_cycle = ["", "board", "policies", "curve", "values", *(["habits"] if traits.uses_features else [])]
        self._zoomed_id = ""
        """The id of the panel that fills the dashboard, or ""."""
        self._swapped_id = ""
        """The id of the panel that replaces the curve, or ""."""
        self._twin_widgets: tuple[ComparisonBoards, ComparisonResults] | None = None
        self._is_twin_visible = False
        self._board_panel = BoardPanel(id="board")
        self._policy_panel = reserve_change_rows(PolicyPanel(id="policies", classes="titled"), action_count)
        self._value_panel = reserve_action_rows(ValuePanel(id="values", classes="titled"), action_count)
        self._hypothesis_panel = HypothesisPanel(id="wishes", classes="titled")
        self._preference_panel = FeaturePreferencePanel(id="habits", classes="titled")
        self._curve_panel = CurvePanel(id="curve", classes="titled")
        self._side_panels: list[Panel[Any]] = [
            self._policy_panel,
            self._value_panel,
            self._hypothesis_panel,
            self._preference_panel,
            self._curve_panel,
        ]
        self._panels_by_id = {str(panel.id): panel for panel in [self._board_panel, *self._side_panels]}
        self.extra_panels: list[Widget] = []
        """A screen's additional panels, which go below the others. Set this before the dashboard is mounted."""
        self.build_default_marks: Callable[[Scene], CellMarks] = lambda scene: {}
        """Returns the marks to draw on the board while no overlay is selected."""
        self.topic = ""
        """The focused help topic: a key of `TOPICS`, or "" for none."""

    def compose(self) -> ComposeResult:
        yield Horizontal(self._board_panel, Vertical(*self._side_panels, *self.extra_panels, id="side"), id="main")

    def show_view(self, view: SessionView) -> None:
        """Pass each part of `view` to its panel, and update the twin comparison if it is visible."""
        self._show_board(view)
        self._policy_panel.show_view(view.policies._replace(is_turbo=view.pace == "turbo"))
        self._value_panel.show_view(view.policies)
        self._hypothesis_panel.show_view(view.hypotheses)
        self._preference_panel.show_view(view.feature_preferences)
        self._curve_panel.show_view(view.curve)
        if self._twin_widgets and self._is_twin_visible:
            entrants = self._live_session.presenter.build_twin_comparison()
            for widget in self._twin_widgets:
                widget.show_entrants(entrants)

    def _show_board(self, view: SessionView) -> None:
        board = self._board_panel
        if board.view is None:  # The board's width depends on its first view.
            board.refresh(layout=True)
        board.is_animated = view.pace != "turbo"
        has_arrows = view.pace != "turbo" and not self.overlay.name
        board.show_view(view.board if has_arrows else view.board._replace(action_probabilities=()))
        if self.overlay.name:
            self.overlay.request_update((view.board, view.counters, board.size), board.list_visible_cells, view.board)
            board.set_marks(self.overlay.build_marks(board.cell_width))
        else:
            board.set_marks(self.build_default_marks(view.board.scene))

    def run_time_slice(self) -> tuple[bool, bool]:
        """Train the visible twin and evaluate the overlay, for one time slice each.

        Returns:
            Whether the twin still has episodes to run, and whether the dashboard should be redrawn.
        """
        is_twin_behind = needs_redraw = False
        if self._is_twin_visible:
            twin = self._live_session.twin
            previous_step_count = twin.step_count
            is_twin_behind = twin.synchronize_episodes()
            needs_redraw = not is_twin_behind and twin.step_count != previous_step_count
        if self.overlay.has_pending_cells:
            needs_redraw |= self.overlay.run_time_slice()
        return is_twin_behind, needs_redraw

    def set_topic(self, topic: str) -> None:
        """Focus the help `topic`, and highlight its panel."""
        self.topic = topic
        for panel_id, panel in self._panels_by_id.items():
            panel.set_class(panel_id == topic, "-topic")

    def cycle_topic(self, offset: int) -> None:
        """Move the focus by `offset` in the cycle: no topic, each visible panel, the counters."""
        topics = ["", *(panel_id for panel_id, panel in self._panels_by_id.items() if panel.region), "counters"]
        self.set_topic(cycle_choice(topics, self.topic if self.topic in topics else "", offset))

    def toggle_panel(self, panel_id: str) -> None:
        """Toggle the panel `panel_id`, "values" or "wishes", as a replacement for the curve.

        On a tall screen, where it is already visible, and outside the default layout, toggle its zoom instead.

        Raises:
            TrainerError: If `panel_id` is "wishes" and the agent does not infer rules.
        """
        if panel_id == "wishes" and not self._live_session.presenter.agent_traits.infers_rules:
            raise TrainerError("this agent does not guess at wishes; the apprentice does")
        if self.screen.has_class("-tall") or self._zoomed_id or self._is_twin_visible:
            self._zoomed_id = "" if self._zoomed_id == panel_id else panel_id
        else:
            self._swapped_id = "" if self._swapped_id == panel_id else panel_id
        self._apply_layout_classes()

    def cycle_zoom(self) -> None:
        """Zoom the next panel, or none after the last."""
        self._zoomed_id = cycle_choice(self._zoom_cycle, self._zoomed_id)
        self._apply_layout_classes()

    def cycle_overlay(self) -> None:
        """Select the next overlay, and make the board visible."""
        self._is_twin_visible = False
        if self._zoomed_id:
            self._zoomed_id = "board"
        self.overlay.select_next()
        self._apply_layout_classes()

    async def toggle_twin(self) -> bool:
        """Show or hide the twin comparison, which is mounted on first use, and return whether it is now visible."""
        if self._twin_widgets is None:
            self._twin_widgets = boards, results = ComparisonBoards(["yours", "untaught"]), ComparisonResults()
            await self.query_one("#main").mount(boards, before=self._board_panel)
            await self.mount(results)
        self._is_twin_visible = not self._is_twin_visible
        self._zoomed_id = ""
        self._apply_layout_classes()
        return self._is_twin_visible

    def reset_layout(self) -> bool:
        """Restore the default layout with no overlay or topic, and return whether that changed anything."""
        if not (self._zoomed_id or self._swapped_id or self.overlay.name or self._is_twin_visible or self.topic):
            return False
        self._zoomed_id = self._swapped_id = ""
        self._is_twin_visible = False
        self.overlay = Overlay(self._live_session)
        self._apply_layout_classes()
        return True

    def _apply_layout_classes(self) -> None:
        self.set_topic(self._zoomed_id)
        if self._zoomed_id:
            layout_classes = ["-zoom", f"-zoom-{self._zoomed_id}"]
        else:
            layout_classes = ["-twin" if self._is_twin_visible else f"-swap-{self._swapped_id}"]
        self.set_classes([*(name for name in self.classes if name.startswith("-has-")), *layout_classes])
