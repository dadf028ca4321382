"""A learning curve whose size, and cost to plot, are bounded however long the training."""

from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.domains.game import WON
from core.jit import Floats, Ints
from core.jit.arrays import allocate_mapped_zeros, view_as_opaque
from core.teachers.base import TEACHER_ROLES
from core.training.episodes import EpisodeRecords

CURVE_POINT_DTYPE = np.dtype(
    [
        ("episode", "<i8"),  # Counted from 1.
        ("return", "<f8"),
        ("total_return", "<f8"),  # Over all episodes up to and including this one.
        ("total_wins", "<i8"),
        ("steps", "<i4"),
        ("labels", "<i4"),
        ("ending", "i1"),
        ("teacher", "i1"),  # An index into `TEACHER_ROLES`.
    ]
)
CurvePoints = NDArray[np.void]

MAX_POINTS = 1 << 20
_PREFIX_LENGTH = 1 << 16
"""The number of initial episodes that are never downsampled."""
_MAX_DOWNSAMPLED_POINTS = 1 << 16
_SAMPLES_PER_BIN = 8
_MIN_WINDOW = 5
_TOTAL_COLUMNS = ["episode", "total_return", "total_wins"]


class LearningCurve:
    """One point for each episode, up to `MAX_POINTS`. Beyond that, episodes after the first 65,536 are downsampled.

    Each point has running totals, so the mean between any two is exact even then. Points are never modified in place,
    so another thread may read `points`.

    Args:
        points: The `points` of an earlier curve, to continue from.
        totals: That curve's `totals`.
    """

    def __init__(self, points: CurvePoints | None = None, totals: tuple[int, float, int] = (0, 0.0, 0)) -> None:
        self.episode_count, self.total_return, self.win_count = totals
        self._buffer = np.zeros(0, CURVE_POINT_DTYPE) if points is None else points
        self._length = len(self._buffer)
        self._stride = 1 << max(self.episode_count - _PREFIX_LENGTH, 0).bit_length()
        """The number of episodes for each point after the prefix. It is a power of two."""
        if self._length > _PREFIX_LENGTH:
            self._stride = max(int(self._buffer[_PREFIX_LENGTH]["episode"]) - _PREFIX_LENGTH, 1)

    @property
    def points(self) -> CurvePoints:
        """A view of the points, in order of episode."""
        return self._buffer[: self._length]

    @property
    def totals(self) -> tuple[int, float, int]:
        """The episode count, total return and win count."""
        return self.episode_count, self.total_return, self.win_count

    def preview_episodes(self, records: EpisodeRecords, teacher_role: str) -> LearningCurve:
        """Return this curve as `append_episodes` would extend it. The two share a buffer, so read it immediately."""
        preview = copy(self)
        preview.append_episodes(records, teacher_role)
        return preview

    def append_episodes(self, records: EpisodeRecords, teacher_role: str) -> None:
        """Append the episodes in `records` with `teacher_role`. One that a person did not label has the role `none`."""
        if not len(records):
            return
        points = np.empty(len(records), CURVE_POINT_DTYPE)
        points["episode"] = np.arange(self.episode_count + 1, self.episode_count + 1 + len(points))
        points["return"], points["ending"] = records["returns"], records["endings"]
        points["steps"], points["labels"] = records["steps"], records["labels"]
        is_untaught = (points["labels"] == 0) & (teacher_role == "you")
        points["teacher"] = np.where(is_untaught, TEACHER_ROLES.index("none"), TEACHER_ROLES.index(teacher_role))
        write_running_totals(points, self.total_return, self.win_count)
        stride = max(_compute_stride(self.episode_count + len(points)), self._stride)
        if (stride_ratio := stride // self._stride) > 1:
            old_points = self.points
            self._buffer, self._length = allocate_mapped_zeros(CURVE_POINT_DTYPE, MAX_POINTS + 1), 0
            self._append_points(old_points[:_PREFIX_LENGTH])
            self._append_points(old_points[_PREFIX_LENGTH + stride_ratio - 1 :: stride_ratio])
        self.episode_count, self.total_return, self.win_count = points[-1][_TOTAL_COLUMNS].item()
        self._append_points(_downsample_points(points, stride) if stride > 1 else points)
        self._stride = stride

    def get_recent_means(self, window: int = 100) -> tuple[float, float] | None:
        """Return the mean return and win rate of the last `window` episodes, or None if there are no episodes.

        On a downsampled curve, the window extends back to the nearest point.
        """
        if not self.episode_count:
            return None
        index = int(self.find_point_index(self.episode_count - window))
        start_episode, start_return, start_wins = self.points[index][_TOTAL_COLUMNS].item() if index >= 0 else (0, 0, 0)
        episode_count = self.episode_count - start_episode
        return (self.total_return - start_return) / episode_count, (self.win_count - start_wins) / episode_count

    def summarize_recent(self, has_wins: bool) -> tuple[float | None, float | None]:
        """Return `get_recent_means()`, or two Nones before the first episode. The win rate needs `has_wins`."""
        mean_return, win_rate = self.get_recent_means() or (None, None)
        return mean_return, win_rate if has_wins else None

    def find_point_index(self, episodes: Ints | int) -> Ints:
        """Return the index of the last point at or before each of `episodes`, or -1, in an array of the same shape."""
        downsampled_count = np.maximum(episodes - _PREFIX_LENGTH, 0) // self._stride
        return np.asarray(np.maximum(np.minimum(episodes, _PREFIX_LENGTH) + downsampled_count - 1, -1))

    def is_valid(self) -> bool:
        """Return whether the points are in strictly increasing order, and their number matches `episode_count`."""
        is_increasing = bool((np.diff(self.points["episode"]) > 0).all())
        return is_increasing and self._length == int(self.find_point_index(self.episode_count)) + 1

    def _append_points(self, points: CurvePoints) -> None:
        length = self._length + len(points)
        if length > len(self._buffer):
            buffer = allocate_mapped_zeros(CURVE_POINT_DTYPE, MAX_POINTS + 1)
            view_as_opaque(buffer)[: self._length] = view_as_opaque(self.points)
            self._buffer = buffer
        view_as_opaque(self._buffer)[self._length : length] = view_as_opaque(points)
        self._length = length


class CurveBins(NamedTuple):
    """A curve divided into bins of consecutive episodes. Each field has one element for each bin."""

    last_episodes: Floats
    means: Floats
    """The exact mean return."""
    moving_means: Floats
    """The mean return over the last tenth of the episodes up to the bin's end, and over at least five."""
    min_returns: Floats
    max_returns: Floats
    """With `min_returns`, the range of the returns of up to eight evenly spaced episodes in the bin."""
    teacher_roles: Ints
    """The role in the bin's last episode, as an index into `TEACHER_ROLES`."""


def bin_curve(curve: LearningCurve, max_bins: int, logarithmic: bool = False) -> CurveBins:
    """Return `curve` in at most `max_bins` bins, of equal or `logarithmic` widths, at a cost independent of length."""
    points = curve.points
    bin_count = min(max_bins, len(points))
    last_episode = int(points["episode"][-1]) if bin_count else 0
    if logarithmic and bin_count:
        edges = np.geomspace(1, last_episode, bin_count)
    else:
        edges = np.arange(1, bin_count + 1) * last_episode / max(bin_count, 1)
    end_indices = np.unique(curve.find_point_index(edges.round().astype(np.int64)))
    previous_end_indices = np.concatenate([[-1], end_indices])[:-1]
    last_episodes = points["episode"][end_indices]

    def compute_means(start_indices: Ints) -> Floats:
        """Return the mean return after each of `start_indices`, which may be -1, up to the end of its bin."""
        start_returns = np.where(start_indices < 0, 0.0, points["total_return"][start_indices])
        start_episodes = np.where(start_indices < 0, 0, points["episode"][start_indices])
        return np.asarray((points["total_return"][end_indices] - start_returns) / (last_episodes - start_episodes))

    window_starts = curve.find_point_index(last_episodes - np.maximum(last_episodes // 10, _MIN_WINDOW))
    bin_lengths = end_indices - previous_end_indices
    sample_offsets = (bin_lengths[:, None] * np.arange(_SAMPLES_PER_BIN)) // _SAMPLES_PER_BIN
    sampled_returns = points["return"][end_indices[:, None] - sample_offsets]
    return CurveBins(
        last_episodes=last_episodes.astype(float),
        means=compute_means(previous_end_indices),
        moving_means=compute_means(np.minimum(window_starts, end_indices - 1)),
        min_returns=sampled_returns.min(axis=1),
        max_returns=sampled_returns.max(axis=1),
        teacher_roles=points["teacher"][end_indices],
    )


def write_running_totals(points: CurvePoints, total_return: float = 0.0, total_wins: int = 0) -> None:
    """Fill the running totals of `points`, continuing from `total_return` and `total_wins`.

    The sum is sequential from `total_return`, so it rounds identically however the episodes are batched.
    """
    points["total_return"] = np.concatenate([[total_return], points["return"]]).cumsum()[1:]
    points["total_wins"] = total_wins + (points["ending"] == WON).cumsum()


def _compute_stride(episode_count: int) -> int:
    if episode_count <= MAX_POINTS:
        return 1
    return 1 << ((episode_count - _PREFIX_LENGTH - 1) // _MAX_DOWNSAMPLED_POINTS).bit_length()


def _downsample_points(points: CurvePoints, stride: int) -> CurvePoints:
    """Return those of `points` that are in the prefix, or a multiple of `stride`, a power of two, after it."""
    offsets = points["episode"] - _PREFIX_LENGTH
    is_kept = (offsets <= 0) | ((offsets & (stride - 1)) == 0)
    return np.compress(is_kept, view_as_opaque(points)).view(CURVE_POINT_DTYPE)
