"""Screens reach each other only through the router, which imports them on first use."""

import importlib
import pkgutil
import subprocess
import sys

from textual.screen import Screen

from tui_trainer import screens
from tui_trainer.screens.base import BaseScreen


def find_navigation_imports(module):
    """Return the names of the screens that `module` imports and does not subclass."""
    values = [getattr(module, name) for name in dir(module)]  # `getattr` resolves lazy imports.
    classes = {value for value in values if isinstance(value, type) and issubclass(value, Screen)}
    allowed = {base for screen in classes if screen.__module__ == module.__name__ for base in screen.__mro__}
    return [screen.__name__ for screen in classes - allowed - {BaseScreen, Screen}]


def test_screen_imports_another_screen_only_to_subclass_it():
    names = [module.name for module in pkgutil.walk_packages(screens.__path__, f"{screens.__name__}.")]
    imports = {name: find_navigation_imports(importlib.import_module(name)) for name in names}
    assert {name: found for name, found in imports.items() if found} == {}


def test_router_import_loads_no_concrete_screen():
    script = (
        "import tui_trainer.router\n"
        "from tui_trainer.terminal.textual_private.app import LinkedScreen\n"
        "from tui_trainer.screens.base import BaseScreen\n"
        "print([*BaseScreen.__subclasses__(), *set(LinkedScreen.__subclasses__()) - {BaseScreen}])"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, timeout=60)
    assert result.stdout.strip() == "[]"
