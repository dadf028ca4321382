"""The arena's scheduling, and its statistics against independently trained sessions."""

import time

import numpy as np
import pytest
from scipy import stats

from core import Session, Teaching, TrainerError
from core.interactive.arena import Arena
from core.interactive.background_worker import BackgroundWorker

AGENTS = ["bql+advise", "bql+advise:c_hat=0.6"]
SEED = 7
TIMEOUT_SECONDS = 120


def make_arena(run_count=4, teacher="oracle"):
    return Arena("frogger", AGENTS, Teaching(teacher), SEED, BackgroundWorker(lambda: None), run_count)


def tick_until(arena, predicate):
    """Return the first view of `arena` that satisfies `predicate`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not predicate(arena.build_view()):
        assert time.monotonic() < deadline
        if arena.run_tick()[0] is None:
            time.sleep(0.005)
    return arena.build_view()


def tick_until_idle(arena):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while arena.run_tick()[0] is not None:
        assert time.monotonic() < deadline


def finish_episodes(arena, episode_count):
    for _ in range(episode_count):
        target = arena.build_view().episode_count + 1
        arena.request_episode()
        tick_until(arena, lambda view, target=target: view.episode_count == target)


def test_band_matches_student_interval_of_independent_runs(monkeypatch):
    monkeypatch.setattr("core.interactive.arena_runs._MAX_CURVE_EPISODES", 16)
    arena = make_arena()
    arena.toggle_pace("turbo")
    view = tick_until(arena, lambda view: view.episode_count >= 100)
    for agent, entrant in zip(AGENTS, view.entrants, strict=True):
        sessions = [Session("frogger", agent, Teaching("oracle"), SEED + index) for index in range(4)]
        expected_returns = np.array([session.train(100).returns for session in sessions])
        band = entrant.runs.compute_band(100, False)
        assert band.end_episodes.tolist() == list(range(1, 101))
        for mean, margin, returns in (
            (entrant.runs.mean_return, entrant.runs.margin, expected_returns),
            (band.means[99], band.margins[99], expected_returns[:, 90:]),
            (band.means[19], band.margins[19], expected_returns[:, 15:20]),
        ):
            expected_interval = stats.t.interval(0.95, 3, returns.mean(), stats.sem(returns.mean(axis=1)))
            assert (mean - margin, mean + margin) == pytest.approx(expected_interval, abs=0.2)


def test_request_step_takes_one_step_and_pauses():
    arena = make_arena()
    for step_count in 1, 2:
        arena.request_step()
        tick_until(arena, lambda view, step_count=step_count: view.entrants[0].label_count >= step_count)
        tick_until_idle(arena)
        assert arena.build_view().entrants[0].label_count == step_count
        assert arena.build_view().pace == "paused"
        assert arena.run_tick() == (None, False)


def test_request_step_completes_interrupted_turbo_round(monkeypatch):
    arena = make_arena(run_count=2)
    arena.toggle_pace("turbo")
    episode_count = tick_until(arena, lambda view: view.episode_count >= 400).episode_count
    with monkeypatch.context() as patch:
        patch.setattr("core.interactive.arena._SLICE_SECONDS", -1.0)
        arena.run_tick()
    for _ in range(40):
        arena.request_step()
    view = tick_until(arena, lambda view: view.episode_count > episode_count + 3)
    assert view.episode_count == episode_count + 4


def test_adjust_teacher_applies_to_every_run_and_survives_restart():
    arena = make_arena(run_count=3)
    finish_episodes(arena, 3)
    arena.adjust_teacher("likelihood", -12)
    arena.adjust_teacher("consistency", -4)
    finish_episodes(arena, 5)
    expected_mean_returns = []
    for seed in range(SEED, SEED + 3):
        session = Session("frogger", AGENTS[0], Teaching("oracle"), seed)
        session.train(3)
        session.teach_with(likelihood=0.4, consistency=0.7)
        session.train(5)
        expected_mean_returns.append(session.curve.total_return / 8)
    runs = arena.build_view().entrants[0].runs
    assert runs.mean_return == pytest.approx(np.mean(expected_mean_returns))
    assert runs.teacher_changes == ((4, "C"),)
    arena.restart_runs()
    assert arena.build_view().episode_count == 0
    assert arena.build_view().teaching == Teaching("oracle", 0.4, 0.7)


def test_arena_rejects_run_count_out_of_range():
    with pytest.raises(TrainerError, match="runs must be between 1 and 30"):
        make_arena(run_count=0)


def test_adjust_teacher_rejects_arena_without_teacher():
    with pytest.raises(TrainerError, match="no teacher"):
        make_arena(teacher="none").adjust_teacher("likelihood", 1)
