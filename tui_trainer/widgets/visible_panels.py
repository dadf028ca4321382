"""Reports which panels and which hypothesis are visible, so that they can be recorded with a label."""

from textual.screen import Screen

from core.interactive.views import find_open_hypothesis
from tui_trainer.widgets.dashboard import Dashboard
from tui_trainer.widgets.hypotheses import HypothesisPanel
from tui_trainer.widgets.panel import Panel


def describe_visible_panels(screen: Screen[None]) -> tuple[str, str]:
    """Return the export names of the visible panels of `screen`, space-separated, and the visible hypothesis or ""."""
    widgets = screen.walk_children()
    panels = [widget for widget in widgets if isinstance(widget, Panel)]
    names = [panel.EXPORT_NAME for panel in panels if panel.EXPORT_NAME and panel.region]
    overlay_name = next((widget.overlay.name for widget in widgets if isinstance(widget, Dashboard)), "")
    if overlay_name:
        names.append(f"map:{'-'.join(overlay_name.split())}")
    hypotheses = next((panel.view for panel in panels if isinstance(panel, HypothesisPanel)), None)
    hypothesis_text = ""
    # An overlay's legend replaces the hypothesis line, which leaves only the panel to show a hypothesis.
    if hypotheses and (not overlay_name or HypothesisPanel.EXPORT_NAME in names):
        hypothesis_text = (find_open_hypothesis(hypotheses) or hypotheses[0]).text
    return " ".join(dict.fromkeys(names)), hypothesis_text
