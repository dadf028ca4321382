"""The modal menu for the oracle's likelihood L and consistency C, the agent's estimate Ĉ, and the speed of play."""

from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.geometry import clamp
from textual.screen import ModalScreen

from core.interactive.live_session import LiveSession
from tui_trainer.screens.base import BaseScreen
from tui_trainer.screens.keys import BACK_BINDING, HELP_AND_QUIT_BINDINGS, make_binding
from tui_trainer.screens.menu import MenuItem, MenuScreen, make_menu_bindings
from tui_trainer.widgets.controls import MenuList
from tui_trainer.widgets.panel import build_border_title

_PROBABILITY_INCREMENT = 0.05


def _adjust_probability(probability: float, offset: int) -> float:
    return clamp(round(probability + offset * _PROBABILITY_INCREMENT, 2), 0.0, 1.0)


class SettingsScreen(MenuScreen, ModalScreen[None], inherit_bindings=False):
    """Changes the settings of `live_session` while `parent_screen` keeps running under it."""

    TITLE = "settings"
    BINDINGS: ClassVar[list[BindingType]] = [
        *make_menu_bindings("done"),
        BACK_BINDING,
        make_binding("e", "go_back", ""),
        *HELP_AND_QUIT_BINDINGS,
    ]

    def __init__(self, parent_screen: BaseScreen, live_session: LiveSession) -> None:
        super().__init__()
        self._parent_screen = parent_screen
        self._live_session = live_session

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog", classes="titled") as dialog:
            dialog.border_title = build_border_title("Settings")
            yield MenuList()
            yield from self.compose_footer()

    def build_items(self) -> list[MenuItem]:
        presenter, pacer = self._live_session.presenter, self._live_session.controller.pacer
        view = presenter.build_view()
        likelihood, consistency = f"{view.teaching.likelihood:.2f}", f"{view.teaching.consistency:.2f}"
        if presenter.agent_traits.has_consistency_setting:
            estimate = f"{view.consistencies[0]:.2f}"
            adjust_estimate = partial(self._adjust_estimate, view.consistencies[0])
        else:
            estimate = "this agent works it out" if view.consistencies else "this agent has none"
            adjust_estimate = None
        close = self.action_go_back
        return [
            MenuItem("speaks L", likelihood, "likelihood: how often the oracle speaks", close, self._adjust_likelihood),
            MenuItem(
                "right C", consistency, "consistency: how often the oracle is right", close, self._adjust_consistency
            ),
            MenuItem("trust Ĉ", estimate, "how often the agent takes a label to be right", close, adjust_estimate),
            MenuItem("speed", f"{view.speed:g}", "moves a second at play and ask pace", close, pacer.change_speed),
        ]

    def _adjust_likelihood(self, offset: int) -> None:
        likelihood = self._live_session.presenter.teaching.likelihood
        self._live_session.update_teaching(likelihood=_adjust_probability(likelihood, offset))

    def _adjust_consistency(self, offset: int) -> None:
        consistency = self._live_session.presenter.teaching.consistency
        self._live_session.update_teaching(consistency=_adjust_probability(consistency, offset))

    def _adjust_estimate(self, estimated_consistency: float, offset: int) -> None:
        self._live_session.set_consistency(_adjust_probability(estimated_consistency, offset))

    def advance_time(self, is_link_congested: bool) -> tuple[float | None, bool]:
        """Advance the parent screen, unless the user is the teacher outside turbo: no label can be submitted here."""
        is_user_teaching = self._live_session.presenter.teaching.teacher == "you"
        if is_user_teaching and self._live_session.controller.pacer.pace != "turbo":
            return None, False
        return self._parent_screen.advance_time(is_link_congested)

    def update_widgets(self) -> None:
        self._parent_screen.update_widgets()
        super().update_widgets()
