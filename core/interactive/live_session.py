"""A session that is open in an interface: its controller, presenter, twin and autosave, and its occasional requests."""

from collections.abc import Callable
from functools import partial

from core.interactive.controller import SessionController
from core.interactive.presenter import Presenter
from core.interactive.race import Race
from core.interactive.restrictions import Refusal, RefusedError
from core.interactive.review import Review
from core.interactive.timeline import PRESENT_ID, Timeline
from core.interactive.twin import Twin
from core.session.evaluation import make_untaught_twin
from core.session.label_log import ScreenContext
from core.session.session import Session
from core.session.types import Checkpoint
from core.storage.autosave import Autosave


class LiveSession:
    """All that an interface holds. Presses go straight to `controller`, and views come from `presenter`."""

    def __init__(
        self, controller: SessionController, autosave: Autosave, make_twin: Callable[[], Session] | None = None
    ) -> None:
        """`autosave` is pointed at the controller's session. `make_twin` defaults to `make_untaught_twin`."""
        self.controller, self.autosave, self._session = controller, autosave, controller.session
        self.twin = Twin(controller, make_twin or partial(make_untaught_twin, controller.session))
        self.presenter = Presenter(controller, self.twin, autosave)
        self.name, self.path = autosave.handle.name, autosave.handle.path
        autosave.session, controller.on_change = controller.session, autosave.mark_dirty

    def set_screen_context(self, panels: str, hypothesis: str, pace: str = "") -> None:
        """Set the visible `panels` and `hypothesis`, which are logged with later labels. `pace` overrides the pacer."""
        pacer, condition = self.controller.pacer, self._session.metadata.get("condition")
        pace = pace or pacer.pace
        speed = pacer.speed if pace in ("play", "ask") else None
        self.controller.person.screen_context = ScreenContext(pace, speed, panels, hypothesis or None, condition)

    def update_teaching(self, **changes: float | str) -> None:
        """Apply `changes` to the session's `Teaching`, with a checkpoint before a simulated teacher takes over."""
        if not self.controller.restrictions.allows_settings:
            raise RefusedError(Refusal.TEACHER_IS_FIXED)
        if changes.get("teacher", "you") not in ("you", "none", self._session.teaching.teacher):
            self.controller.checkpoint_teaching("before the oracle")
        self._session.teach_with(**changes)
        self.autosave.mark_dirty()

    def set_consistency(self, c_hat: float) -> None:
        """Set `c_hat`, the consistency that the agent assumes of its teachers."""
        if not self.controller.restrictions.allows_settings:
            raise RefusedError(Refusal.AGENT_IS_FIXED)
        self._session.set("c_hat", c_hat)
        self.autosave.mark_dirty()

    def add_checkpoint(self, name: str) -> Checkpoint:
        """Add a checkpoint of the current state, called `name`, and return it."""
        self.autosave.mark_dirty(is_press=True)
        return self._session.mark(name)

    def copy_session(self, checkpoint_id: int = PRESENT_ID) -> Session:
        """Return a new session as this one was at `checkpoint_id`, or as it is now."""
        session = self._session
        return Session.from_snapshot(session.snapshot()) if checkpoint_id == PRESENT_ID else session.at(checkpoint_id)

    def open_review(self) -> Review:
        """Return a review of the logged transitions, in which they can be relabelled."""
        return Review(self.controller, self._get_optimal_return())

    def open_timeline(self) -> Timeline:
        """Return the checkpoints, with a preview of each."""
        return Timeline(self._session, self._get_optimal_return())

    def start_race(self, seed: int) -> Race:
        """Return a race between the person and this agent, with `seed`."""
        return Race(self._session.game, seed, self._session, self.name)

    def _get_optimal_return(self) -> float | None:
        return self.controller.background.worker.get_optimal_return(self._session)
