"""The untaught twin of a live session: the same agent, game and seed, with no person teaching it."""

from collections.abc import Callable
from functools import cached_property

from core.interactive.background import SLOW_STEP_SECONDS
from core.interactive.controller import SessionController
from core.session.evaluation import advance_twin
from core.session.session import Session

_MIN_EPISODES_TO_COMPILE = 20


class Twin:
    """Keeps an untaught session at the same episode count as the one that `controller` teaches."""

    def __init__(self, controller: SessionController, make_session: Callable[[], Session]) -> None:
        """`make_session` returns the untaught session, and is not called until that is needed."""
        self._controller, self._make_session = controller, make_session
        self._last_transition = controller.pacer.transition

    @cached_property
    def session(self) -> Session:
        """The untaught session."""
        return self._make_session()

    @property
    def step_count(self) -> int:
        """The steps that the untaught session has taken."""
        return self.session.steps

    def reset(self) -> None:
        """Discard the untaught session, so that it starts again."""
        vars(self).pop("session", None)

    def synchronize_episodes(self, timeout: float = SLOW_STEP_SECONDS, in_lockstep: bool = True) -> bool:
        """Play as many episodes as the taught session has, for at most `timeout` seconds.

        Args:
            in_lockstep: Whether it then also takes one step for each transition displayed.

        Returns:
            Whether it is still behind.
        """
        twin, taught = self.session, self._controller.session
        displayed_transition = self._controller.pacer.transition
        episode_count = (taught.curve if in_lockstep else taught.current_curve).episode_count
        is_far_behind = episode_count - twin.curve.episode_count > _MIN_EPISODES_TO_COMPILE
        self._controller.background.worker.use_compiled_loop(twin, should_request=is_far_behind)
        if not advance_twin(twin, episode_count, timeout):
            return True
        has_advanced = displayed_transition is not self._last_transition
        self._last_transition = displayed_transition
        if in_lockstep and (twin.move is None or (has_advanced and not twin.move.ending)):
            twin.step()
        return False
