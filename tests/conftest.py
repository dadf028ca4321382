"""The Hypothesis profile and the fixtures for all tests."""

import pytest
from hypothesis import settings

from core import Saves

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def saves(tmp_path, monkeypatch):
    """An empty save directory, which is also the default for the test and its subprocesses."""
    monkeypatch.setenv("TUI_TRAINER_SAVES", str(tmp_path / "saves"))
    return Saves()
