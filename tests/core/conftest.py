import pytest

from tests.helpers import register_example_plugins


@pytest.fixture
def plug_ins():
    with register_example_plugins():
        yield
