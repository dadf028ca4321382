"""The public API that `core` exports."""

from inspect import ismodule

import core


def test_all_lists_exactly_the_importable_public_names():
    public_names = {name for name in dir(core) if not name.startswith("_") and not ismodule(getattr(core, name))}
    assert public_names - {"install_import_filter"} == set(core.__all__)
