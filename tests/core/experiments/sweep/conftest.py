import pytest

from core.experiments.sweep import runner


@pytest.fixture(autouse=True)
def disable_figures(monkeypatch):
    """Hide matplotlib from the sweep, since drawing takes longer than the runs."""
    monkeypatch.setattr(runner, "find_spec", lambda name: None)
