"""Splits trials into batches of runs, and executes the batches on threads or on any executor."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from queue import SimpleQueue
from typing import NamedTuple

from core.experiments.trial import Result, RunnerFactory, Trial, play_batch
from core.training.episodes import ProgressCallback
from core.training.runner import Runner
from core.utils.errors import require_in_range

MAX_JOBS = 1024
_BATCHES_PER_TRIAL = 8
_MAX_BATCH_EPISODES = 30_000
_MAX_PENDING_BYTES = 200_000_000
_RESULT_BYTES_PER_EPISODE = 40


class Batch[RunsT: Sequence[int]](NamedTuple):
    """One task for a worker."""

    trial: Trial
    runs: RunsT
    """What identifies each run: its index in a study, or its seed in a sweep."""


class _RunnerCache(threading.local):
    """Keeps each thread's latest `Runner`, since constructing one can cost as much as playing a batch."""

    _trial: Trial | None = None
    _runner: Runner

    def get_runner(self, trial: Trial) -> Runner:
        # An interpreted plug-in may keep state that `Runner.reset_run` does not reset.
        if self._trial is not trial or not self._runner.is_compiled:
            self._runner = trial.create_prepared_runner()
            self._trial = trial
        return self._runner


def resolve_worker_count(jobs: int | None) -> int:
    """Return `jobs` after validating it, or the number of available cores if it is None."""
    if jobs is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    require_in_range("jobs", jobs, 1, MAX_JOBS)
    return jobs


def split_batches[RunsT: (range, list[int])](trial: Trial, runs: RunsT) -> list[Batch[RunsT]]:
    """Split `runs` of `trial` into batches, independently of the worker count, so that sums always round the same."""
    batch_size = max(min(math.ceil(len(runs) / _BATCHES_PER_TRIAL), _MAX_BATCH_EPISODES // trial.episodes), 1)
    return [Batch(trial, runs[start : start + batch_size]) for start in range(0, len(runs), batch_size)]


def run_trials(
    trials: Sequence[Trial],
    jobs: int | None = None,
    executor: Executor | None = None,
    on_progress: ProgressCallback | None = None,
) -> Iterator[Result]:
    """Yield the result of each of `trials`, in order, as soon as it is complete. The rest is as in `run_batches`."""
    batches = [batch for trial in trials for batch in split_batches(trial, range(trial.runs))]
    max_pending = _MAX_PENDING_BYTES // _RESULT_BYTES_PER_EPISODE // max(trial.episodes for trial in trials)
    total: Result | None = None
    with closing(run_batches(play_batch, batches, jobs, executor, on_progress, max_pending, in_order=True)) as results:
        for _, result in results:
            total = total.concatenate_runs(result) if total else result
            if total.runs == total.trial.runs:
                yield total
                total = None


def run_batches[RunsT: Sequence[int], OutputT](
    task: Callable[[Trial, RunsT, ProgressCallback | None, RunnerFactory], OutputT],
    batches: Sequence[Batch[RunsT]],
    jobs: int | None,
    executor: Executor | None,
    on_progress: ProgressCallback | None,
    max_pending: int,
    in_order: bool,
) -> Generator[tuple[Batch[RunsT], OutputT]]:
    """Yield each of `batches` with its output. Closing the generator cancels the remaining batches.

    Args:
        task: Called on a worker as `play_batch` is. It must be picklable if there is an `executor`.
        jobs: The thread count if there is no `executor`; by default one per core. Compiled code releases the GIL.
        on_progress: Receives each count of new episodes. With an `executor`, it is called once per finished batch.
        max_pending: The maximum number of batches submitted but not yet yielded, raised to the thread count.
        in_order: Whether to yield in the order of `batches`, or else in order of completion.
    """
    thread_count = resolve_worker_count(jobs)
    cancelled = threading.Event()
    queued = deque(enumerate(batches))
    pending: dict[int, Future[OutputT]] = {}
    completed: SimpleQueue[int] = SimpleQueue()

    def report_progress(episode_count: int) -> None:
        if cancelled.is_set():
            raise CancelledError
        if on_progress:
            on_progress(episode_count)

    def cancel_pending() -> None:
        cancelled.set()
        for future in pending.values():
            future.cancel()

    # An executor may run tasks in other processes, which can share neither a callback nor a runner.
    on_worker_progress = None if executor else report_progress
    get_runner = Trial.create_prepared_runner if executor else _RunnerCache().get_runner
    with ExitStack() as stack:
        if executor is None:
            for trial in dict.fromkeys(batch.trial for batch in batches):
                trial.create_prepared_runner()  # Solve and compile once, before any thread starts.
        pool = executor or stack.enter_context(ThreadPoolExecutor(thread_count))
        stack.callback(cancel_pending)
        for yield_count in range(len(batches)):
            while queued and len(pending) < max(max_pending, thread_count):
                index, batch = queued.popleft()
                pending[index] = pool.submit(task, batch.trial, batch.runs, on_worker_progress, get_runner)
                pending[index].add_done_callback(partial(lambda index, _: completed.put(index), index))
            index = yield_count if in_order else completed.get()
            batch = batches[index]
            yield batch, pending.pop(index).result()
            if executor:
                report_progress(len(batch.runs) * batch.trial.episodes)
