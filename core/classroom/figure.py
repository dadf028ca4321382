"""Plots a class's learning curves: one panel per mission or game, one line per save, one colour per condition."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
lazy from matplotlib import style
lazy from matplotlib.lines import Line2D
lazy from matplotlib.ticker import MaxNLocator

from core.classroom.report import Report, ReportRow
from core.utils.errors import TrainerError, translate_os_errors
from core.utils.text import escape_unprintable
lazy from core.experiments import figure_style

_FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
_MAX_LEGEND_PARTICIPANTS = 10


def write_figure(report: Report, path: Path) -> None:
    """Plot the curves of `report` in a new file at `path`, whose suffix gives the format. It never replaces a file.

    A small class with no conditions has one colour per participant.
    """
    if path.suffix.lower() not in _FIGURE_SUFFIXES:
        raise TrainerError(f"a figure's name ends in {', '.join(_FIGURE_SUFFIXES)}")
    if find_spec("matplotlib") is None:
        raise TrainerError('a figure needs matplotlib: pip install "tui-trainer[figures]"')
    series = [(row, curve) for row, curve in zip(report.rows, report.curves, strict=True) if curve]
    if not series:
        raise TrainerError("no save has finished an episode, so there is no curve to draw")
    rows = [row for row, _ in series]
    panel_titles = sorted(set(map(_get_panel_title, rows)))
    is_small_class = len({row["participant"] for row in rows}) <= _MAX_LEGEND_PARTICIPANTS
    has_conditions = any(row["condition"] for row in rows)
    group_column = "participant" if is_small_class and not has_conditions else "condition"
    groups = sorted({row[group_column] or "" for row in rows})
    colours = {group: f"C{index}" for index, group in enumerate(groups)}
    with style.context("tableau-colorblind10"), figure_style.open_slide(13) as figure:
        figure.supxlabel("episode")
        figure.supylabel("return")
        for title in panel_titles:
            axes = figure_style.add_panel(figure, len(panel_titles), escape_unprintable(title))
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
            for row, curve in series:
                if _get_panel_title(row) == title:
                    episodes = np.arange(1, len(curve) + 1) * row["episodes"] / len(curve)
                    colour = colours[row[group_column] or ""]
                    axes.plot(episodes, curve, color=colour, marker=".", alpha=0.9 if is_small_class else 0.4)
            axes.set_xlim(left=0)
        if any(groups):
            lines = [Line2D([], [], color=colour) for colour in colours.values()]
            names = [escape_unprintable(group) or "none" for group in groups]
            figure_style.add_legend(figure, lines, names, title=group_column)
        with translate_os_errors(f"cannot write {path}"), path.open("xb") as file:
            figure_style.save_figure(figure, file, path.suffix.lower()[1:])


def _get_panel_title(row: ReportRow) -> str:
    return str(row["mission"] or row["game"])
