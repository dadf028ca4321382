"""An arena's runs, and the per-round totals from which their means and confidence bands are computed."""

import math
from functools import partial

import numpy as np

from core.experiments.statistics import compute_t_critical_value
from core.interactive.turbo import Turbo
from core.interactive.views import ConfidenceBand, RunsView
from core.jit import Floats
from core.session.learning_curve import LearningCurve
from core.session.session import Session
from core.teachers.base import Teaching

_MIN_WINDOW_EPISODES = 5
_MAX_CURVE_EPISODES = 4096
_SLICE_FRACTION = 0.25


class ArenaRun:
    """One seeded run of one agent. Its learning curve is discarded periodically, and only the totals are retained."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._turbo = Turbo()
        self._discarded_totals = np.zeros(3)

    @property
    def episode_count(self) -> int:
        """The finished episodes, including one whose last update is still pending."""
        return self._recorded_episode_count + len(self.session.runner.loop_state.get_pending_episode())

    @property
    def totals(self) -> Floats:
        """The episode count, total return and win count, with shape (3,)."""
        return self._discarded_totals + self.session.current_curve.totals

    @property
    def _recorded_episode_count(self) -> int:
        return int(self._discarded_totals[0]) + self.session.curve.episode_count

    def set_teaching(self, teaching: Teaching) -> None:
        """Use `teaching` from the next step on."""
        if self.session.teaching != teaching:
            self.session.runner.set_teaching(teaching)

    def run_slice(self, target_episode_count: int, is_compiled: bool) -> None:
        """Train for a fraction of a turbo slice, stopping early at `target_episode_count`."""
        max_episodes = target_episode_count - self._recorded_episode_count
        self._turbo.run_slice(self.session, is_compiled, max_episodes, _SLICE_FRACTION)
        # Only `RunTotals` is plotted, and the curve of a long run would take 40 MB.
        if self.session.curve.episode_count > _MAX_CURVE_EPISODES:
            self._discarded_totals = self._discarded_totals + self.session.curve.totals
            self.session.curve = LearningCurve()


class RunTotals:
    """An append-only log of `ArenaRun.totals` for each run of one agent, at the end of each round."""

    def __init__(self, run_count: int) -> None:
        self._buffer = np.zeros((64, run_count, 3))
        """Shape (capacity, runs, 3). Entry 0 is all zeros, for the time before the first round."""
        self._length = 1

    def append_round(self, runs: list[ArenaRun]) -> None:
        """Record the current totals of `runs`, which have all just finished a round."""
        if self._length == len(self._buffer):
            self._buffer = np.concatenate([self._buffer, np.zeros_like(self._buffer)])
        self._buffer[self._length] = [run.totals for run in runs]
        self._length += 1

    def build_view(self, optimal_return: float | None, teacher_changes: tuple[tuple[int, str], ...]) -> RunsView:
        """Return the statistics of the rounds so far, with `optimal_return` and `teacher_changes` passed through."""
        totals = self._buffer[: self._length]
        episode_count = int(totals[-1, 0, 0])
        mean_returns, win_rates = totals[-1, :, 1:].T / max(episode_count, 1)
        return RunsView(
            run_count=len(mean_returns),
            episode_count=episode_count,
            mean_return=float(mean_returns.mean()),
            margin=float(_compute_margins(mean_returns)),
            win_rate=float(win_rates.mean()),
            optimal_return=optimal_return,
            teacher_changes=teacher_changes,
            compute_band=partial(_compute_band, totals),
        )


def _compute_margins(returns: Floats) -> Floats:
    """Return the half-width of Student's 95% interval for the mean over the last axis of `returns`; 0 for one run."""
    run_count = returns.shape[-1]
    standard_deviation = returns.std(axis=-1, ddof=min(run_count - 1, 1))
    return np.asarray(standard_deviation * compute_t_critical_value(max(run_count - 1, 1)) / math.sqrt(run_count))


def _compute_band(totals: Floats, max_points: int, is_logarithmic: bool) -> ConfidenceBand:
    """Return the band of the moving mean return, from `totals` of shape (rounds + 1, runs, 3).

    Each window covers the last tenth of the episodes so far, and at least `_MIN_WINDOW_EPISODES`, in whole rounds.
    """
    episode_counts, total_returns = totals[:, 0, 0], totals[:, :, 1]
    point_count = max_points if episode_counts[-1] else 0
    sample_episodes = (np.geomspace if is_logarithmic else np.linspace)(1, max(episode_counts[-1], 1), point_count)
    end_indices = np.unique(np.searchsorted(episode_counts, sample_episodes.round()))
    end_episodes = episode_counts[end_indices]
    start_episodes = end_episodes - np.maximum(end_episodes // 10, _MIN_WINDOW_EPISODES)
    start_indices = np.maximum(np.searchsorted(episode_counts, start_episodes, "right") - 1, 0)
    window_lengths = end_episodes - episode_counts[start_indices]
    moving_means = (total_returns[end_indices] - total_returns[start_indices]) / window_lengths[:, None]
    return ConfidenceBand(end_episodes, moving_means.mean(axis=1), _compute_margins(moving_means))
