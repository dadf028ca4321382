"""Continues the training of one session, and reports it as the result of a trial."""

import time
from contextlib import suppress

from core.experiments.precompile import COMPILE_STAGE, start_stage_process
from core.experiments.trial import Result, Trial, aggregate_episodes
from core.jit.compiler import run_if_cached
from core.session.session import Session
from core.training.episodes import ProgressCallback
from core.training.runner import Runner

_MIN_SAMPLE_SECONDS = 0.3
"""How long the interpreted loop runs before its speed is extrapolated."""
_TABLE_COMPILE_SECONDS, _DYNAMICS_COMPILE_SECONDS = 4.0, 7.0
"""The approximate duration of a compile. For a game that is too large for a table, it includes the dynamics."""


def make_session_trial(session: Session, episode_count: int, run_count: int) -> Trial:
    """Return a trial of `run_count` runs of `episode_count` episodes, with the configuration of `session`."""
    game, recording = session.game, session.runner.recording
    return Trial(
        game.name, game.layout, session.agent, session.teaching, episode_count, run_count, session.seed, recording
    )


def train_session(session: Session, trial: Trial, on_progress: ProgressCallback | None) -> tuple[Result, float]:
    """Train `session` for the episodes of `trial`. Return the result, and the seconds excluding solving and compiling.

    If its machine code is not cached, training starts interpreted, which gives the same results, and compiles only if
    that is projected to finish sooner. Otherwise a process that outlives this one compiles it for the next command.
    """
    runner = session.runner
    runner.switch_to_table()
    if trial.teaching.is_simulated:
        runner.prepare_teacher()
    if trial.plugins:  # A plug-in that cannot be compiled must be reported, however short the training.
        runner.compile_loop()
    is_cached = run_if_cached(runner.compile_loop)
    threshold_seconds = _get_compile_threshold(runner)
    prior_label_count = runner.loop_state.get_step().episode_label_count
    finished_count = 0
    start_time = time.perf_counter()

    def compile_if_faster(episode_count: int) -> None:
        nonlocal finished_count, start_time
        finished_count += episode_count
        elapsed = time.perf_counter() - start_time
        remaining_seconds = elapsed / (finished_count + 1) * (trial.episodes - finished_count)
        if not runner.is_compiled and elapsed > _MIN_SAMPLE_SECONDS and remaining_seconds > threshold_seconds:
            runner.compile_loop()
            start_time = time.perf_counter() - elapsed
        if on_progress:
            on_progress(episode_count)

    records = session.run_episodes(trial.episodes, on_progress if is_cached else compile_if_faster)
    seconds = time.perf_counter() - start_time
    if not is_cached and not runner.is_compiled:
        with suppress(OSError):
            start_stage_process(COMPILE_STAGE, runner)  # At normal priority, since the next command may wait for it.
    return aggregate_episodes(trial, records[None], runner, prior_label_count), seconds


def _get_compile_threshold(runner: Runner) -> float:
    """Return the projected seconds of interpreted training above which `runner` should compile."""
    learner_class = runner.agent.component_classes[0]
    if learner_class.has_model:  # Its cost per step grows with its model, so an early projection is too low.
        return 0.0
    return _TABLE_COMPILE_SECONDS if runner.uses_table else _DYNAMICS_COMPILE_SECONDS
