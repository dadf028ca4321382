"""The training package is the only one that touches the loop's arrays, and a label has one path to an agent."""

import ast
from pathlib import Path

import core

ENGINE_DIRECTORY = Path(core.__file__).parent


def find_attribute_users(names, excluded_package):
    """Return the engine modules outside `excluded_package` that access an attribute with one of these `names`."""
    paths = (path.relative_to(ENGINE_DIRECTORY) for path in ENGINE_DIRECTORY.rglob("*.py"))
    return {
        path.as_posix()
        for path in paths
        if path.parts[0] != excluded_package
        for node in ast.walk(ast.parse((ENGINE_DIRECTORY / path).read_text()))
        if isinstance(node, ast.Attribute) and node.attr in names
    }


def test_loop_arguments_are_private_to_training():
    assert "training/labels.py" in find_attribute_users({"loop_arguments"}, excluded_package="agents")
    assert find_attribute_users({"loop_arguments"}, excluded_package="training") == set()


def test_only_the_loop_module_gives_labels_to_a_feedback_method():
    label_methods = {"hear", "hear_in_context", "record_demonstration"}
    assert find_attribute_users(label_methods, excluded_package="agents") == {"training/loop.py"}
