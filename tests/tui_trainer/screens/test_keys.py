"""The key bindings of every screen."""

import importlib
import pkgutil

import pytest

from tui_trainer import screens
from tui_trainer.screens.base import BaseScreen
from tui_trainer.screens.keys import get_binding_action

# Half of an 80-column help screen, less the column of keys.
MAX_TOOLTIP_LENGTH = 80 // 2 - len("  space ")


def list_class_tree(base):
    return [base, *(descendant for child in base.__subclasses__() for descendant in list_class_tree(child))]


@pytest.fixture(scope="module")
def screen_classes():
    for module in pkgutil.walk_packages(screens.__path__, f"{screens.__name__}."):
        importlib.import_module(module.name)
    return list_class_tree(BaseScreen)


def test_tooltips_fit_minimum_terminal_width(screen_classes):
    tooltips = {binding.tooltip for screen_class in screen_classes for binding in screen_class.BINDINGS}
    assert len(tooltips) > 50
    assert [tooltip for tooltip in tooltips if len(tooltip) > MAX_TOOLTIP_LENGTH] == []


def test_every_binding_has_action_method(screen_classes):
    missing_methods = [
        (screen_class.__name__, binding.action)
        for screen_class in screen_classes
        for binding in screen_class.BINDINGS
        if binding.action != "app.quit" and not hasattr(screen_class, f"action_{get_binding_action(binding)}")
    ]
    assert missing_methods == []
