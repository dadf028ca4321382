"""The read-only review of another user's session."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from core.interactive.live_session import LiveSession
from tui_trainer.screens.keys import get_binding_action, make_binding
from tui_trainer.screens.review import ReviewScreen
from tui_trainer.widgets.policies import PolicyPanel

_EDITING_ACTIONS = ("submit_label", "undo_label")
_OMITTED_ACTIONS = (*_EDITING_ACTIONS, "go_back", "app.quit")


class ReplayScreen(ReviewScreen, inherit_bindings=False):
    """Reviews `live_session` from its first transition, with every action that would change it disabled."""

    TITLE = "replay"
    ABOUT = ("This is the save as it was when the replay began. Nothing here changes it.",)
    TEACHER_PRONOUN = "They"
    TEACHER_POSSESSIVE = "their"
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            binding
            for binding in ReviewScreen.BINDINGS
            if isinstance(binding, Binding) and get_binding_action(binding) not in _OMITTED_ACTIONS
        ),
        make_binding("q escape", "app.quit", "quit", "quit"),
    ]

    def __init__(self, live_session: LiveSession) -> None:
        super().__init__(live_session)
        self._review.seek_index(0)
        self.set_notice(f"{live_session.name}, read only. ] goes to the next label.", "quiet")

    def on_mount(self) -> None:
        self.query_one(PolicyPanel).change_row = None  # Its placeholder text asks for a label.

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Disable editing, which the hidden label buttons could otherwise still trigger."""
        return action not in _EDITING_ACTIONS
