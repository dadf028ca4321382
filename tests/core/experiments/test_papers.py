"""The papers' experiments reproduce their findings."""

import numpy as np
import pytest

from core import reproduce
from core.experiments.papers import build_experiments
from core.experiments.study import collect_trials


def test_experiments_default_to_the_published_run_counts():
    counts = {study.name: sum(trial.runs for trial in collect_trials([study])) for study in build_experiments("all")}
    assert (counts["table1"], counts["fig4"], counts["rmax"]) == (17_000, 800, 480)


@pytest.mark.slow
def test_table1_advise_scores_match_the_paper():
    [study] = reproduce("table1", runs=300, seed=11)
    errors = [abs(row["score"] - row["paper"]) for row in study.rows if row["agent"] == "bql+advise"]
    assert len(study.rows) == 32
    assert len(errors) == 8
    assert max(errors) < 0.15


def test_fig3_large_r_h_helps_a_consistent_teacher_and_hurts_a_noisy_one():
    [study] = reproduce("fig3", runs=60)
    mean_returns = {
        (row["consistency"], row["r_h"]): row["mean_return"] for row in study.rows if row["game"] == "pacman"
    }
    assert mean_returns[0.8, 1000] > mean_returns[0.8, None] + 30
    assert mean_returns[0.55, 1000] < mean_returns[0.55, None] - 100


@pytest.mark.slow
def test_fig5_underestimating_c_wastes_labels_and_overestimating_is_harmless():
    [study] = reproduce("fig5", runs=300)
    baseline, underestimate, exact, overestimate = np.reshape([row["mean_return"] for row in study.rows], (2, 4)).T
    assert (abs(underestimate - baseline) < 15).all()
    assert (exact > baseline + 25).all()
    assert (overestimate > exact - 10).all()
