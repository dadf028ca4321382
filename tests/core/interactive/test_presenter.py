"""Views are immutable, and building one starts no work."""

import time

import pytest

from core import Session, game_from_text
from core.interactive.background_worker import BackgroundWorker
from core.interactive.controller import SessionController
from core.interactive.live_session import LiveSession
from core.storage.autosave import Autosave

TIMEOUT_SECONDS = 120


def test_solver_is_started_by_run_tick_and_not_by_building_views(saves):
    session = Session(game_from_text("%P . %\n\n"), "q")
    worker = BackgroundWorker(lambda: None)
    controller = SessionController(session, worker=worker)
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with saves.create_handle("a") as handle:
        presenter = LiveSession(controller, Autosave(session, handle)).presenter
        while not session.curve.episode_count:
            assert time.monotonic() < deadline
            controller.skip_label()
        assert presenter.build_view().curve.optimal_return is None
        assert presenter.build_report_card().optimum is None
        assert not worker.is_busy
        assert not session.game.cache
        controller.run_tick()
        while worker.is_busy:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        assert presenter.build_view().curve.optimal_return == 508


@pytest.mark.slow
def test_view_is_unchanged_by_later_steps(saves):
    session = Session("frogger", seed=1)
    controller = SessionController(session)
    with saves.create_handle("a") as handle:
        presenter = LiveSession(controller, Autosave(session, handle)).presenter
        for _ in range(30):
            controller.submit_label(True)
        view = presenter.build_view()
        expected_repr = repr(view)
        expected_means = view.curve.compute_bins(20, False).means.tolist()
        for _ in range(30):
            controller.submit_label(False)
        assert repr(view) == expected_repr
        assert view.curve.compute_bins(20, False).means.tolist() == expected_means
        assert repr(presenter.build_view()) != expected_repr
