"""`compare` and `run_studies`."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from scipy import stats

from core import compare
from core.experiments.papers import build_experiments
from core.experiments.study import run_studies


@pytest.mark.slow
def test_compare_results_are_independent_of_the_workers():
    def compute_sums(**worker_options):
        study = compare("maze-4x6", ["bql+advise"], [0.3, 1], episodes=40, runs=21, **worker_options)
        return [result.sums.tobytes() for result in study.results.values()]

    expected = compute_sums(jobs=1)
    assert compute_sums(jobs=3) == expected
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert compute_sums(executor=pool) == expected


@pytest.mark.parametrize("runs", [2, 5, 40])
def test_compare_intervals_match_scipy_student_t(runs):
    study = compare("frogger", ["bql+advise"], episodes=50, runs=runs)
    [result] = study.results.values()
    [row] = study.rows
    interval = stats.t.interval(0.95, runs - 1, result.run_means.mean(), stats.sem(result.run_means))
    assert (row["low_95"], row["high_95"]) == pytest.approx(interval, abs=0.05)
    assert len(set(result.run_means)) > 1


def test_run_studies_keeps_finished_cells_after_an_interrupt():
    [study] = build_experiments("fig5", run_count=8)

    def interrupt_after_first_cell(_):
        if study.results:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_studies([study], jobs=1, on_progress=interrupt_after_first_cell)
    assert 0 < len(study.rows) < 8
