"""Panels that plot learning curves: one agent's in detail, or several agents' together."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from textual import events
from textual.geometry import Size
from textual.message import Message

from core.interactive.views import CurveView, RunsView, TimelineView
from tui_trainer.terminal.styling import Span, TerminalCapabilities
from tui_trainer.widgets.chart import SERIES_MARKERS, SERIES_STYLES, Y_AXIS_WIDTH, EpisodeAxis, Series, draw_chart
from tui_trainer.widgets.panel import Line, Panel

_TEACHER_AXIS_STYLES = (("you", "=", "feedback"), ("oracle", "~", "teal"), ("alone", "─", "quiet"))
"""The caption, fill character and style of the x axis under a bin, indexed by the bin's teacher role."""
_NO_EPISODE = -1
"""The teacher role of an x axis column beyond the last episode."""

type ComparedCurves = tuple[CurveView | RunsView, ...]


class CurvePanel(Panel[CurveView]):
    """Plots one agent's episode returns and their moving mean. The x axis shows who taught each episode."""

    EXPORT_NAME = "curve"

    def format_heading(self, view: CurveView) -> str:
        return "Score  of each game, and the average"

    def draw_lines(self, view: CurveView, size: Size, capabilities: TerminalCapabilities) -> list[Line]:
        return _draw_learning_curve(view, size, capabilities)


class TimelinePanel(Panel[TimelineView]):
    """Plots a learning curve above a row of checkpoint markers. A click selects the nearest checkpoint."""

    @dataclass
    class Selected(Message):
        """Posted when a click selects the checkpoint `checkpoint_id`."""

        checkpoint_id: int

    def format_heading(self, view: TimelineView) -> str:
        return "Score  with the points on the way"

    def draw_lines(self, view: TimelineView, size: Size, capabilities: TerminalCapabilities) -> list[Line]:
        markers: list[Span] = [(" ", "")] * size.width
        for checkpoint_id, column in _compute_checkpoint_columns(view, size.width).items():
            if checkpoint_id == view.checkpoint_id:
                markers[column] = "▲", "bold accent"
            elif markers[column][0] == " ":
                markers[column] = "●", "teal"
        return [*_draw_learning_curve(view.curve, Size(size.width, size.height - 1), capabilities), markers]

    def on_click(self, event: events.Click) -> None:
        if self.view:
            columns = _compute_checkpoint_columns(self.view, self.size.width)
            nearest_id = min(columns, key=lambda checkpoint_id: abs(columns[checkpoint_id] - event.x))
            self.post_message(self.Selected(nearest_id))


def _compute_checkpoint_columns(view: TimelineView, width: int) -> dict[int, int]:
    """Return each checkpoint's column by its id. One that would collide is shifted right, up to the last column."""
    axis = EpisodeAxis.fit_episodes(view.curve.episode_count)
    positions = axis.normalize_episodes(np.array([max(checkpoint.episodes, 1) for checkpoint in view.lineage], float))
    columns = {}
    column = Y_AXIS_WIDTH - 1
    for checkpoint, position in zip(view.lineage, positions.tolist(), strict=True):
        offset = int(position * (width - Y_AXIS_WIDTH) - 0.5) if checkpoint.episodes else 0
        columns[checkpoint.id] = column = min(max(Y_AXIS_WIDTH + offset, column + 1), width - 1)
    return columns


def _draw_learning_curve(view: CurveView, size: Size, capabilities: TerminalCapabilities) -> list[Line]:
    plot_width = max(size.width - Y_AXIS_WIDTH, 1)
    axis = EpisodeAxis.fit_episodes(view.episode_count)
    bins = view.compute_bins(2 * plot_width, axis.is_logarithmic)
    extreme_returns = np.concatenate([bins.min_returns, bins.max_returns])
    all_series = [
        Series(np.tile(bins.last_episodes, 2), extreme_returns, "quiet", ".", is_connected=False),
        Series(bins.last_episodes, bins.moving_means, "accent"),
    ]
    column_centres = (np.arange(plot_width) + 0.5) / plot_width
    bin_indices = np.searchsorted(axis.normalize_episodes(bins.last_episodes), column_centres)
    teacher_roles = np.append(bins.teacher_roles, _NO_EPISODE)[bin_indices].tolist()
    axis_line = [_build_teacher_span(role, len(list(columns))) for role, columns in groupby(teacher_roles)]
    lines: list[Line] = [*draw_chart(*size, capabilities, all_series, view.optimal_return, axis, axis_line)]
    if not view.episode_count and len(lines) > 4:
        lines[size.height // 2 - 1] = [("│".rjust(Y_AXIS_WIDTH) + "  drawn as games end", "quiet")]
    return lines


def _build_teacher_span(teacher_role: int, width: int) -> Span:
    """Return `width` columns of the x axis, captioned with `teacher_role`, or its initial if that does not fit."""
    if teacher_role < 0:
        return "─" * width, "quiet"
    caption, fill_character, style = _TEACHER_AXIS_STYLES[teacher_role]
    return (caption if len(caption) <= width else caption[0]).center(width, fill_character), style


class ComparisonCurvesPanel(Panel[ComparedCurves]):
    """Plots each agent's moving mean return. An agent with several runs also has a 95% confidence band."""

    EXPORT_NAME = "rivalcurves"

    def format_heading(self, view: ComparedCurves) -> str:
        run_count = view[0].run_count if isinstance(view[0], RunsView) else 1
        return f"Score  mean of {run_count} runs, 95% bands" if run_count > 1 else "Score  average of the latest games"

    def draw_lines(self, view: ComparedCurves, size: Size, capabilities: TerminalCapabilities) -> list[Line]:
        axis = EpisodeAxis.fit_episodes(max(curve.episode_count for curve in view))
        all_series = [_build_series(curve, index, size.width, axis) for index, curve in enumerate(view)]
        axis_line = []
        if isinstance(view[0], RunsView):
            axis_line = _draw_teacher_changes(view[0], size.width - Y_AXIS_WIDTH, axis)
        return [*draw_chart(*size, capabilities, all_series, view[0].optimal_return, axis, axis_line)]


def _build_series(curve: CurveView | RunsView, index: int, max_points: int, axis: EpisodeAxis) -> Series:
    style, marker = SERIES_STYLES[index], SERIES_MARKERS[index]
    if isinstance(curve, RunsView):
        band = curve.compute_band(max_points, axis.is_logarithmic)
        return Series(band.end_episodes, band.means, style, marker, tag=marker, margins=band.margins)
    bins = curve.compute_bins(max_points, axis.is_logarithmic)
    return Series(bins.last_episodes, bins.moving_means, style, marker, tag=marker)


def _draw_teacher_changes(runs: RunsView, width: int, axis: EpisodeAxis) -> list[Span]:
    """Return an x axis line of `width` columns, with a letter at each episode in which a teacher setting changed."""
    positions = axis.normalize_episodes(np.array([episode for episode, _ in runs.teacher_changes], float)).tolist()
    letters = {
        min(int(position * width), width - 1): letter
        for position, (_, letter) in zip(positions, runs.teacher_changes, strict=True)
    }
    return [(letters[column], "bold teal") if column in letters else ("─", "quiet") for column in range(width)]


class PreviewPanel(Panel[tuple[int, tuple[float, ...]]]):
    """Plots a save's learning curve. Its view is the episode count and the mean returns of equal intervals."""

    def draw_lines(
        self, view: tuple[int, tuple[float, ...]], size: Size, capabilities: TerminalCapabilities
    ) -> list[Line]:
        episode_count, means = view
        if not means or episode_count <= 0:
            return []
        series = Series(np.arange(1, len(means) + 1) * episode_count / len(means), np.array(means), "accent")
        return [*draw_chart(*size, capabilities, [series], None, EpisodeAxis(episode_count))]
