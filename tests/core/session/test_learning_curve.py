"""A learning curve that is long enough to be downsampled."""

import numpy as np
import pytest

from core.session.learning_curve import LearningCurve, bin_curve
from core.training.episodes import allocate_episode_records


@pytest.fixture(scope="module")
def records():
    records = allocate_episode_records(2_200_000)
    records["returns"] = np.arange(len(records)) % 7
    return records


@pytest.fixture(scope="module")
def curve(records):
    curve = LearningCurve()
    curve.append_episodes(records, "oracle")
    return curve


def test_append_episodes_gives_same_points_for_any_batching(records, curve):
    batched_curve = LearningCurve()
    for batch in np.array_split(records, 97):
        batched_curve.append_episodes(batch, "oracle")
    assert batched_curve.points.tobytes() == curve.points.tobytes()


def test_downsampled_curve_has_bounded_length(curve):
    assert len(curve.points) <= 2**17


def test_downsampled_curve_is_valid(curve):
    assert curve.is_valid()


def test_bin_curve_gives_exact_means_after_downsampling(records, curve):
    bins = bin_curve(curve, 10)
    start, end = map(int, bins.last_episodes[2:4])
    assert bins.means[3] == pytest.approx(records["returns"][start:end].mean(), rel=1e-12)
