"""The learning-curve chart."""

import numpy as np

from tui_trainer.terminal.styling import TerminalCapabilities
from tui_trainer.widgets.chart import Y_AXIS_WIDTH, EpisodeAxis, Series, draw_chart


def test_chart_band_shades_rows_within_margin_up_to_line_end():
    # The invisible series sets the y range, so that each of the ten rows spans 10, from 100 down to 0.
    range_series = Series(np.array([20.0, 20.0]), np.array([0.0, 100.0]), "quiet", is_connected=False)
    band_series = Series(np.array([0.0, 10.0]), np.array([55.0, 55.0]), "accent", margins=np.array([21.0, 21.0]))
    rows = [
        "".join(text for text, _ in row)
        for row in draw_chart(
            Y_AXIS_WIDTH + 20, 12, TerminalCapabilities(), [range_series, band_series], None, EpisodeAxis(20)
        )
    ]
    assert [row.count("░") for row in rows[:10]] == [0, 0, 10, 10, 0, 10, 10, 0, 0, 0]
