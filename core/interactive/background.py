"""Decides when one live session is worth solving, compiling or precomputing for."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from core.agents.feedback.wish_advise import WishAdvise
from core.experiments.precompile import SOLVE_STAGE
from core.interactive.background_worker import BackgroundWorker
from core.interactive.restrictions import Restrictions
from core.jit import State
from core.session.session import Session

SLOW_STEP_SECONDS = 0.004
"""An interpreted step that takes longer than this causes the loop to be compiled."""


class BackgroundScheduler:
    """Requests work for `session` from the application's `BackgroundWorker`. None of it changes a result."""

    def __init__(self, session: Session, worker: BackgroundWorker, restrictions: Restrictions) -> None:
        self._session, self.worker, self._restrictions = session, worker, restrictions
        self._has_slow_steps = False

    @property
    def is_waiting_for_oracle(self) -> bool:
        """Whether the teacher is simulated, and the game is not solved yet."""
        return self._session.teaching.is_simulated and not self.worker.is_ready(self._session, SOLVE_STAGE)

    def start_solver(self) -> None:
        """Start solving the game, unless that is done or nothing would use the solution."""
        if self._restrictions.shows_optimum or self._session.teaching.is_simulated:
            self.worker.request_stage(self._session, SOLVE_STAGE)

    def start_compiler(self) -> None:
        """Start compiling what turbo will need, if turbo is allowed."""
        if self._restrictions.allows_turbo:
            self.worker.precompile_loop(self._session)

    def precompute_posterior(self, state: State) -> bool:
        """Do a slice of the work that a label in `state` will need. Returns whether any remains."""
        feedback = self._session.runner.feedback
        return isinstance(feedback, WishAdvise) and feedback.precompute_verdicts(state)

    def use_compiled_loop(self) -> None:
        """Switch to the compiled loop if it is ready, and request it if interpreted steps have been slow."""
        self.worker.use_compiled_loop(self._session, should_request=self._has_slow_steps)

    @contextmanager
    def time_step(self) -> Iterator[None]:
        """Time the step that the body takes, since a slow agent is worth compiling even outside turbo."""
        self.use_compiled_loop()
        start_time = time.perf_counter()
        yield
        if time.perf_counter() - start_time > SLOW_STEP_SECONDS and not self.worker.is_shared_host:
            self._has_slow_steps = True
