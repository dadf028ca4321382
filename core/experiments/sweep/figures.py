"""Draws a sweep's figures. A page has one game, a panel per teaching, and a series per agent."""

from collections.abc import Iterator
from itertools import islice
from textwrap import fill
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from core.experiments import figure_style
from core.experiments.statistics import Estimates, compute_bin_centers
from core.experiments.sweep.results import MEASURES, Sweep, compute_curve_edges
from core.experiments.trial import Trial
from core.teachers.base import Teaching
from core.utils.text import escape_unprintable

_MAX_PAGES = 20
_PANELS_PER_PAGE = 12
_AGENTS_PER_PAGE = 12
_PAGE_WIDTH_CHARACTERS = 110


class _Series(NamedTuple):
    cell: Trial
    estimates: Estimates


type _Panel = list[_Series]


def draw_figures(sweep: Sweep) -> Iterator[tuple[str, Figure]]:
    """Yield each figure of `sweep` with a file stem, which contains no user text. Save it before taking the next."""
    run_count = len(sweep.plan.seeds)
    subtitle = f"{run_count:,} runs, with 95% bootstrap intervals" if run_count > 1 else "one run"
    for page_number, panels in enumerate(islice(_paginate_panels(sweep), _MAX_PAGES), 1):
        for prefix, draw_page in ("returns", _draw_returns), ("curves", _draw_curves):
            with figure_style.open_slide(11, f"{panels[0][0].cell.game}: {subtitle}") as figure:
                _add_panels(figure, panels)
                draw_page(figure, panels)
                yield f"{prefix}-{page_number:02}", figure


def _paginate_panels(sweep: Sweep) -> Iterator[list[_Panel]]:
    panels_by_game: dict[str, dict[Teaching, _Panel]] = {}
    for cell, estimates in zip(sweep.plan.cells, sweep.estimates, strict=True):
        panels_by_game.setdefault(cell.game, {}).setdefault(cell.teaching, []).append(_Series(cell, estimates))
    for panels_by_teaching in panels_by_game.values():
        panels = list(panels_by_teaching.values())
        for panel_start in range(0, len(panels), _PANELS_PER_PAGE):
            page = panels[panel_start : panel_start + _PANELS_PER_PAGE]
            for agent_start in range(0, len(panels[0]), _AGENTS_PER_PAGE):
                yield [panel[agent_start : agent_start + _AGENTS_PER_PAGE] for panel in page]


def _add_panels(figure: Figure, panels: list[_Panel]) -> None:
    _, column_count = figure_style.compute_panel_grid(len(panels))
    for index, panel in enumerate(panels):
        shared_axes: Axes | None = figure.axes[0] if index else None
        title = _format_title(panel[0].cell.teaching, _PAGE_WIDTH_CHARACTERS // column_count)
        axes = figure_style.add_panel(figure, len(panels), title, sharex=shared_axes, sharey=shared_axes)
        axes.tick_params(labelleft=index % column_count == 0)


def _format_title(teaching: Teaching, width: int) -> str:
    name = teaching.teacher if teaching.is_simulated else "no teacher"
    title = fill(escape_unprintable(name if teaching.reward else f"{name}, no reward"), width)
    if not teaching.is_simulated:
        return title
    suffix = ", any best move" if teaching.accepts_any else ""
    return f"{title}\nL={teaching.likelihood:g}, C={teaching.consistency:g}{suffix}"


def _draw_returns(figure: Figure, panels: list[_Panel]) -> None:
    column = MEASURES.index("mean_return")
    figure.supxlabel(f"mean return over {panels[0][0].cell.episodes:,} episodes")
    for axes, panel in zip(figure.axes, panels, strict=True):
        means, lower_bounds, upper_bounds = np.array([series.estimates for series in panel])[:, :, column].T
        positions = -np.arange(len(panel))
        colours = [figure_style.get_series_colour(index) for index in range(len(panel))]
        axes.hlines(positions, lower_bounds, upper_bounds, colors=colours, linewidth=2)
        axes.scatter(means, positions, c=colours, s=20, zorder=3)
        axes.set_yticks(positions, [escape_unprintable(str(series.cell.agent)) for series in panel])
        axes.set_ylim(0.5 - len(panel), 0.5)
        axes.grid(alpha=0.25)


def _draw_curves(figure: Figure, panels: list[_Panel]) -> None:
    figure.supxlabel("episode")
    figure.supylabel("return")
    for axes, panel in zip(figure.axes, panels, strict=True):
        for index, (cell, estimates) in enumerate(panel):
            episodes = compute_bin_centers(compute_curve_edges(cell))
            means, lower_bounds, upper_bounds = (values[len(MEASURES) :] for values in estimates)
            figure_style.add_curve(axes, index, str(cell.agent), episodes, means, (lower_bounds, upper_bounds))
    figure_style.add_legend(figure, *figure.axes[0].get_legend_handles_labels())
