"""Captures and restores the mutable state of an environment and its wrappers: the attributes that change."""

import pickle
import random
from collections.abc import Hashable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Env, Space

from core.domains.gymnasium.branching import NotEnumerableError, SymbolicUniform
from core.utils.errors import TrainerError

type AttributeValues = tuple[Hashable, ...]
"""The frozen value of each of `AttributeTracker.attributes`."""

_ABSENT = object()
_STORED_SAMPLE = object()
"""Replaces a SymbolicUniform kept in an attribute. A later step that computes with it raises, which forces sampling."""
_SCALAR_TYPES = (int, float, str, np.number, np.bool_, type(None))
_UNINSPECTED_TYPES = (*_SCALAR_TYPES, Env, Space, np.random.Generator, np.random.RandomState, random.Random)
"""Values of these types are not checked for changes in place."""
_MAX_SMALL_VALUE_BYTES = 2000


class Attribute(NamedTuple):
    """Identifies an instance attribute of one layer of a wrapped environment."""

    layer_index: int
    name: str


class NewAttributeError(Exception):
    """Another attribute is now tracked, so the values that were read earlier are incomplete."""


def freeze_value(value: Any) -> Hashable:
    """Return `value` itself if it is a scalar, and otherwise its pickle."""
    return value if value is _ABSENT or isinstance(value, _SCALAR_TYPES) else pickle.dumps(value)


class AttributeTracker:
    """Reads and writes the attributes of `layers`. An attribute is tracked once it is first observed to change."""

    def __init__(self, layers: list[Any]) -> None:
        self.layers = layers
        self.attributes: list[Attribute] = []
        self.initial_values: AttributeValues = ()
        self._namespaces = [vars(layer) for layer in layers]
        self._initial_namespaces = [dict(namespace) for namespace in self._namespaces]
        self._initial_pickles: dict[Attribute, bytes] = {}
        for layer_index, namespace in enumerate(self._initial_namespaces):
            for name, value in namespace.items():
                if not isinstance(value, _UNINSPECTED_TYPES):
                    with suppress(Exception):  # Such as a local function, which has no contents to change.
                        self._initial_pickles[Attribute(layer_index, name)] = pickle.dumps(value)
        self._small_attributes = [
            attribute for attribute, data in self._initial_pickles.items() if len(data) < _MAX_SMALL_VALUE_BYTES
        ]

    def format_attribute(self, attribute: Attribute) -> str:
        """Return `attribute` as "Class.name", for messages."""
        return f"{type(self.layers[attribute.layer_index]).__name__}.{attribute.name}"

    def write_values(self, values: AttributeValues) -> None:
        """Set the tracked attributes to `values`."""
        for (layer_index, name), value in zip(self.attributes, values, strict=True):
            if value is _ABSENT:
                self._namespaces[layer_index].pop(name, None)
            else:
                self._namespaces[layer_index][name] = pickle.loads(value) if isinstance(value, bytes) else value

    def read_values(self) -> AttributeValues:
        """Return the values of the tracked attributes, or raise NewAttributeError if another one has changed."""
        self._detect_changes(self._small_attributes)
        return tuple(self._freeze_attribute(attribute, self._namespaces) for attribute in self.attributes)

    def detect_large_changes(self) -> None:
        """Raise NewAttributeError if any untracked attribute has changed, whatever its size.

        `read_values` skips the contents of large values, such as a transition table, which are slow to compare.
        """
        self._detect_changes(list(self._initial_pickles))

    def _detect_changes(self, inspected_attributes: list[Attribute]) -> None:
        """Track every attribute that was rebound, and each of `inspected_attributes` that was mutated in place."""
        initial_namespaces, initial_pickles = self._initial_namespaces, self._initial_pickles
        rebound = [
            Attribute(layer_index, name)
            for layer_index, (namespace, initial) in enumerate(zip(self._namespaces, initial_namespaces, strict=True))
            for name, value in namespace.items()
            if initial.get(name, _ABSENT) is not value
        ]
        mutated = [
            attribute
            for attribute in inspected_attributes
            if pickle.dumps(initial_namespaces[attribute.layer_index][attribute.name]) != initial_pickles[attribute]
        ]
        untracked = [attribute for attribute in dict.fromkeys(rebound + mutated) if attribute not in self.attributes]
        for attribute in untracked:
            initial_value = initial_pickles.get(attribute) or self._freeze_attribute(attribute, initial_namespaces)
            self.attributes.append(attribute)
            self.initial_values += (initial_value,)
        if untracked:
            raise NewAttributeError

    def _freeze_attribute(self, attribute: Attribute, namespaces: list[dict[str, Any]]) -> Hashable:
        value = namespaces[attribute.layer_index].get(attribute.name, _ABSENT)
        if value is _STORED_SAMPLE or isinstance(value, SymbolicUniform):
            return _STORED_SAMPLE
        try:
            return freeze_value(value)
        except NotEnumerableError:
            raise
        except Exception:
            name = self.format_attribute(attribute)
            raise TrainerError(f"it keeps state in {name}, which cannot be copied") from None
