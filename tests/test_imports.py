"""Rules of the import graph that the import-linter contracts cannot express."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def find_cycle(graph):
    """Return the modules of one import cycle in `graph`, or an empty list."""
    try:
        TopologicalSorter({name: graph.find_modules_directly_imported_by(name) for name in graph.modules}).prepare()
    except CycleError as error:
        return error.args[1]
    return []


@pytest.mark.parametrize("package", ["core", "tui_trainer"])
def test_package_has_no_module_cycle(package):
    assert find_cycle(grimp.build_graph(package, cache_dir=None)) == []


@pytest.mark.parametrize(
    "statement",
    [
        "lazy import cyclic.child",
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import cyclic.child",
        "def load_child():\n    import cyclic.child",
    ],
    ids=["lazy", "type-only", "in a function"],
)
def test_find_cycle_counts_deferred_imports(statement, tmp_path, monkeypatch):
    (package := tmp_path / "cyclic").mkdir()
    (package / "__init__.py").write_text(f"{statement}\n")
    (package / "child.py").write_text("import cyclic\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert set(find_cycle(grimp.build_graph("cyclic", cache_dir=None))) == {"cyclic", "cyclic.child"}
