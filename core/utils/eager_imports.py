"""Exempts from PYTHON_LAZY_IMPORTS=all the libraries that depend on the side effects of their own imports."""

import sys

_EAGER_PACKAGES = frozenset({"dask", "distributed", "llvmlite", "matplotlib", "mpl_toolkits", "numba", "tlz", "toolz"})


def install_import_filter() -> None:
    """Install the exemption if all imports are lazy. An existing filter still applies to the other packages."""
    if sys.get_lazy_imports() != "all":
        return
    previous_filter = sys.get_lazy_imports_filter()

    def is_lazy(importer: str | None, name: str, fromlist: tuple[str, ...] | None) -> bool:
        if (importer or "").partition(".")[0] in _EAGER_PACKAGES:
            return False
        return previous_filter is None or previous_filter(importer, name, fromlist)

    sys.set_lazy_imports_filter(is_lazy)
