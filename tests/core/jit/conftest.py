import numba
import pytest


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """Use `tmp_path` as the disk cache of machine code."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
