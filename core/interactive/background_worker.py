"""Solves games and compiles agents on a background thread and in subprocesses, so that the interface never blocks."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from queue import SimpleQueue
from subprocess import Popen
from threading import Thread
from weakref import WeakKeyDictionary

from core.domains.game import Game
from core.experiments.precompile import COMPILE_STAGE, SOLVE_STAGE, run_stage, start_stage_process
from core.jit.compiler import run_if_cached
from core.mdp.solver import solve
from core.mdp.transition_table import try_tabulate_game
from core.session.session import Session
from core.teachers.approximate_oracles import get_approximate_oracle_name
from core.training.runner import Runner

_SPECULATIVE_NICENESS = 10
_SHARED_HOST_NICENESS = 19


class BackgroundWorker:
    """Runs each job on a temporary `Runner`. That fills the caches, so the session's runner then switches at once.

    A job is a stage, `SOLVE_STAGE` or `COMPILE_STAGE`, for one session. Sessions that need the same result share it.
    """

    def __init__(self, on_change: Callable[[], object], is_shared_host: bool = False) -> None:
        """`on_change` is called on the worker's thread whenever a compilation starts or a job ends."""
        self.is_shared_host = is_shared_host
        """Whether other users share the machine, in which case no speculative work is done."""
        self.is_compiling = False
        self._on_change = on_change
        self._jobs: SimpleQueue[tuple[Hashable, str, Session]] = SimpleQueue()
        # The keys are weak, so that a closed game's transition table and solution are freed.
        self._job_statuses: WeakKeyDictionary[Game, dict[Hashable, bool | Exception]] = WeakKeyDictionary()
        """By game and job key: False while pending, True when done, or the exception that the job raised."""
        self._optima: WeakKeyDictionary[Game, tuple[float, float | None]] = WeakKeyDictionary()
        self._thread: Thread | None = None
        self._compiler_process: Popen[bytes] | None = None
        self._speculative_process: Popen[bytes] | None = None
        self._speculative_key: Hashable = None

    @property
    def is_busy(self) -> bool:
        """Whether any job is pending."""
        return any(False in statuses.values() for statuses in self._job_statuses.values())

    def request_stage(self, session: Session, stage: str) -> bool:
        """Queue `stage` for `session` if it is new, and return whether it is done. Re-raises the job's exception."""
        statuses = self._job_statuses.setdefault(session.game, {})
        key = _make_job_key(session, stage)
        if key not in statuses:
            statuses[key] = False
            self._jobs.put((key, stage, session))
            if self._thread is None:
                self._thread = Thread(target=self._process_jobs, name="background-worker", daemon=True)
                self._thread.start()
        if isinstance(status := statuses[key], Exception):
            raise status
        return status

    def is_ready(self, session: Session, stage: str) -> bool:
        """Return whether `stage` has succeeded for `session`, without requesting it."""
        return self._job_statuses.get(session.game, {}).get(_make_job_key(session, stage)) is True

    def use_compiled_loop(self, session: Session, should_request: bool = True) -> bool:
        """Switch `session` to the compiled loop if that is ready, and otherwise request it if `should_request`.

        Returns whether `session` now has the fastest loop that it can have.
        """
        if session.runner.is_compiled:
            return True
        is_ready = (self.request_stage if should_request else self.is_ready)(session, COMPILE_STAGE)
        if is_ready:
            session.runner.compile_loop()
        return is_ready

    def get_optimum(self, session: Session) -> tuple[float, float | None] | None:
        """Return the optimal return and win rate of the game of `session`; None unless it has been solved exactly."""
        return self._optima.get(session.game)

    def get_optimal_return(self, session: Session) -> float | None:
        """As `get_optimum`, for the return alone."""
        return optimum[0] if (optimum := self.get_optimum(session)) else None

    def get_approximate_oracle_kind(self, session: Session) -> str:
        """Return the kind of approximate oracle for `session`, or "" unless its game is known to need one."""
        is_unsolvable = session.runner.live_adapter or (
            self.is_ready(session, SOLVE_STAGE) and not self.get_optimum(session)
        )
        return get_approximate_oracle_name(session.game) if is_unsolvable else ""

    def precompile_loop(self, session: Session) -> None:
        """Speculatively compile the loop of `session` in a subprocess. This process loads nothing until turbo."""
        if self.is_shared_host or not session.runner.is_compilable or session.runner.is_compiled:
            return
        key = (session.game.name, _make_job_key(session, COMPILE_STAGE))
        if key != self._speculative_key:
            _kill_process(self._speculative_process)
            with suppress(OSError):
                self._speculative_process = start_stage_process(COMPILE_STAGE, session.runner, _SPECULATIVE_NICENESS)
                self._speculative_key = key

    def kill_compilers(self) -> None:
        """Kill the compiler subprocesses, and wait for them to exit."""
        _kill_process(self._speculative_process)
        _kill_process(self._compiler_process)

    def _process_jobs(self) -> None:
        while True:
            self._run_job(*self._jobs.get())
            self.is_compiling = False
            self._on_change()

    def _run_job(self, key: Hashable, stage: str, session: Session) -> None:
        statuses = self._job_statuses[session.game]
        try:
            runner = Runner(session.game, session.agent, session.teaching)
            if session.runner.is_rule_inference_enabled:
                runner.enable_rule_inference()
            self._run_stage(stage, runner)
            if stage == SOLVE_STAGE and try_tabulate_game(runner.game):
                solution = solve(runner.game)
                self._optima[runner.game] = solution.optimal_return, solution.win_rate
            statuses[key] = True
        except Exception as error:
            statuses[key] = error

    def _run_stage(self, stage: str, runner: Runner) -> None:
        """Run `stage` from the compilation cache, which a subprocess fills first if necessary."""
        if run_if_cached(lambda: run_stage(stage, runner)):
            return
        self.is_compiling = True
        self._on_change()
        # If the subprocess fails, or cannot write the cache, this thread compiles instead.
        with suppress(OSError):
            niceness = _SHARED_HOST_NICENESS if self.is_shared_host else 0
            self._compiler_process = start_stage_process(stage, runner, niceness)
            self._compiler_process.wait()
        run_stage(stage, runner)


class NullWorker(BackgroundWorker):
    """Runs no job and never makes a session wait, so that a seed always gives the same sequence of events."""

    def __init__(self) -> None:
        super().__init__(lambda: None)

    def request_stage(self, session: Session, stage: str) -> bool:
        return True

    def is_ready(self, session: Session, stage: str) -> bool:
        return True

    def use_compiled_loop(self, session: Session, should_request: bool = True) -> bool:
        return False


def _kill_process(process: Popen[bytes] | None) -> None:
    if process:
        process.kill()
        process.wait()


def _make_job_key(session: Session, stage: str) -> Hashable:
    """Return a key that is equal for sessions of one game for which `stage` has the same result."""
    runner = session.runner
    if stage == COMPILE_STAGE:
        return stage, (session.agent.component_classes, runner.is_rule_inference_enabled, runner.teacher_signature)
    # Training an approximate oracle would slow the interface, so it is deferred until a simulated teacher is selected.
    return stage, bool(runner.live_adapter) and session.teaching.is_simulated
