"""Digests the code and constants that numba would embed in a kernel's machine code, from the objects in memory.

Source files are never read, since they may have been edited after they were imported.
"""

import hashlib
import sys
from contextlib import suppress
from dataclasses import Field
from enum import Enum
from functools import cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from core.jit.lazy_globals import find_global_names, resolve_global

_LITERAL_TYPES = (bool, int, float, complex, str, bytes, slice, range, type(None))
_VERSIONED_PACKAGES = ("numba", "numpy")
"""These are identified by their versions, so their code is not traversed."""
_UNSET = object()


class Bindings:
    """The values of globals and attributes, and the contents of arrays, at the time that a fingerprint read them."""

    def __init__(self) -> None:
        self.globals: dict[tuple[int, str], tuple[dict[str, Any], str, Any]] = {}
        self.attributes: dict[tuple[int, str], tuple[Any, str, Any]] = {}
        self.arrays: dict[int, tuple[Any, bytes]] = {}

    def is_current(self) -> bool:
        """Return whether every recorded name still refers to the same object, and every array is unchanged."""
        return not (
            [name for scope, name, value in self.globals.values() if scope.get(name, _UNSET) is not value]
            or [name for owner, name, value in self.attributes.values() if getattr(owner, name, _UNSET) is not value]
            or any(array.tobytes() != content for array, content in self.arrays.values())
        )


def compute_fingerprint(roots: tuple[Any, ...], bindings: Bindings) -> str:
    """Return a digest of `roots` and all the code and constants reachable from them. It is the same in every process.

    Every value that is read is recorded in `bindings`.
    """
    visitor = _KernelVisitor(bindings)
    visitor.visit_value(roots)
    visitor.visit_referenced_methods()
    return hashlib.sha256(repr(visitor.tokens).encode()).hexdigest()[:20]


def is_versioned(function: FunctionType) -> bool:
    """Return whether `function` belongs to a package that a fingerprint identifies by its version."""
    return function.__globals__.get("__name__", "").partition(".")[0] in _VERSIONED_PACKAGES


class _KernelVisitor:
    """Traverses an object graph, and appends a process-independent description of each value to `tokens`."""

    def __init__(self, bindings: Bindings) -> None:
        self.bindings = bindings
        self.tokens: list[Any] = [np.__version__]
        self._referenced_names: set[str] = set()
        self._unvisited_methods: dict[type, set[str]] = {}
        self._visit_indices: dict[FunctionType | type, int] = {}

    def visit_referenced_methods(self) -> None:
        """Visit each component method whose name any visited code uses, since a call's receiver type is unknown."""
        while pending := [
            (cls, name)
            for cls, names in self._unvisited_methods.items()
            for name in sorted(names & self._referenced_names)
        ]:
            for cls, name in pending:
                self._unvisited_methods[cls].remove(name)
                self.visit_value((cls, name, self.read_attribute(cls, name)))

    def read_attribute(self, owner: Any, name: str) -> Any:
        """Return the attribute `name` of `owner`, and record it in the bindings."""
        value = getattr(owner, name, _UNSET)
        self.bindings.attributes[id(owner), name] = owner, name, value
        return value

    def visit_value(self, value: Any, names: tuple[str, ...] = (), open_modules: tuple[ModuleType, ...] = ()) -> None:
        """Append the tokens of `value`.

        `names` are the attributes that the referring code may read from a module. `open_modules` are being
        visited already, which stops the recursion at an import cycle.
        """
        if type(value) in _LITERAL_TYPES:
            self.tokens.append(value)
        elif isinstance(value, tuple):
            self.tokens.append(len(value))
            for item in (type(value), *value):
                self.visit_value(item, names, open_modules)
        elif isinstance(value, np.ndarray | np.generic):
            content = value.tobytes()
            self.bindings.arrays[id(value)] = value, content
            self.tokens.append((type(value).__name__, value.dtype, value.shape, hashlib.sha256(content).digest()))
        elif isinstance(value, ModuleType):
            self.tokens.append(value.__name__)
            if value.__name__.partition(".")[0] not in _VERSIONED_PACKAGES and value not in open_modules:
                for name in names:
                    if hasattr(value, name):
                        self.visit_value((name, self.read_attribute(value, name)), names, (*open_modules, value))
        elif isinstance(value, FunctionType | type):
            is_new = value not in self._visit_indices
            self.tokens.append(self._visit_indices.setdefault(value, len(self._visit_indices)))
            if is_new:
                self.tokens.append((value.__module__, value.__qualname__))
                if isinstance(value, type):
                    self.visit_class(value)
                else:
                    self.visit_function(value)
        elif isinstance(value, CodeType):
            self.tokens.append(_summarize_code(value).digest)
        elif isinstance(value, Enum):
            self.visit_value((type(value), value.name))
        elif isinstance(value, np.dtype) or type(value).__module__.startswith("numba.core.types"):
            self.tokens.append(str(value))
        else:
            # A built-in function, or one that a decorator such as `numba.njit` has wrapped.
            details = (getattr(value, name, None) for name in ("__name__", "__wrapped__"))
            options = sorted(map(repr, getattr(value, "targetoptions", {}).items()))
            self.visit_value((type(value), *details, *options))

    def visit_class(self, cls: type) -> None:
        if issubclass(cls, Enum):
            self.visit_value(tuple((name, member.value) for name, member in cls.__members__.items()))
        elif issubclass(cls, tuple) and cls is not tuple:
            self._unvisited_methods[cls] = {
                name for name in dir(cls) if isinstance(getattr(cls, name, None), FunctionType)
            }
            self.tokens.append(getattr(cls, "_fields", ()))
            self.visit_value(getattr(cls.__new__, "__defaults__", None))

    def visit_function(self, function: FunctionType) -> None:
        if is_versioned(function):
            return
        digest, names, global_names = _summarize_code(self.read_attribute(function, "__code__"))
        self.tokens.append(digest)
        self._referenced_names.update(names)
        self.visit_value(self.read_attribute(function, "__defaults__"), names)
        self.visit_value(tuple((self.read_attribute(function, "__kwdefaults__") or {}).items()), names)
        for cell in function.__closure__ or ():
            self.visit_value(self.read_attribute(cell, "cell_contents"), names)
        for name in global_names:
            with suppress(ImportError):  # It matters only if this function is compiled, which reports it.
                resolve_global(function.__globals__, name)
            value = function.__globals__.get(name, _UNSET)
            self.bindings.globals[id(function.__globals__), name] = function.__globals__, name, value
            self.visit_value(None if value is _UNSET else (value,), names)


def fingerprint_class(root: type) -> str:
    """Return a digest of the class `root`, compiled or not, that is the same in every process.

    It covers methods, attributes, and the globals and closure variables that the methods read. Code is traversed in
    `__main__` and in the user's packages that define `root` or its bases; other code counts only by its name.
    """
    visitor = _ClassVisitor({_get_package(base) for base in root.__mro__} - {"core", *sys.stdlib_module_names})
    visitor.visit_value(root)
    return hashlib.sha256(repr(visitor.tokens).encode()).hexdigest()


def _get_package(value: FunctionType | type) -> str:
    """Return the top-level package of `value`. Code that `exec` defined with no module counts as `__main__`."""
    return "__main__" if value.__module__ in (None, "builtins") else value.__module__.partition(".")[0]


class _ClassVisitor(_KernelVisitor):
    """Also visits what only interpreted code can use: containers, instances, descriptors and any class's members."""

    def __init__(self, packages: set[str]) -> None:
        super().__init__(Bindings())
        self._packages = packages | {"__main__"}
        self._ancestor_ids: set[int] = set()

    def read_attribute(self, owner: Any, name: str) -> Any:
        with suppress(ValueError):  # A closure cell that is still empty.
            return super().read_attribute(owner, name)
        return None

    def visit_value(self, value: Any, names: tuple[str, ...] = (), open_modules: tuple[ModuleType, ...] = ()) -> None:
        super().visit_value(value, names, open_modules)
        if id(value) not in self._ancestor_ids:  # A container may hold itself.
            self._ancestor_ids.add(id(value))
            for child in self._list_children(value):
                self.visit_value(child, names, open_modules)
            self._ancestor_ids.remove(id(value))

    def visit_class(self, cls: type) -> None:
        if _get_package(cls) in self._packages:
            self.visit_value(cls.__bases__)
            for name, member in list(vars(cls).items()):
                # Dunder data, such as `__firstlineno__` and annotations, does not affect behaviour.
                if not name.startswith("__") or (isinstance(member, FunctionType) and "annotate" not in name):
                    self.visit_value((name, member))

    def visit_function(self, function: FunctionType) -> None:
        if _get_package(function) in self._packages:
            super().visit_function(function)

    def _list_children(self, value: Any) -> list[Any]:
        match value:
            case dict():
                return list(value.items())
            case list():
                return value
            case set() | frozenset():
                return sorted(value, key=repr)
            case MethodType():
                return [value.__func__, value.__self__]
            case partial():
                return [value.func, value.args, value.keywords]
            case property():
                return [value.fget]
            case Field():
                return [value.default]
            case None | type() | FunctionType() | ModuleType() | Enum():
                return []
        if not isinstance(value, SimpleNamespace) and _get_package(type(value)) not in self._packages:
            return []
        slots = getattr(type(value), "__slots__", ())
        return [getattr(value, "__dict__", None), *(getattr(value, slot, None) for slot in slots)]


class _CodeSummary(NamedTuple):
    digest: bytes
    """It does not depend on line numbers."""
    names: tuple[str, ...]
    """Every global and attribute name that the code or its nested functions use."""
    global_names: tuple[str, ...]


@cache
def _summarize_code(code: CodeType) -> _CodeSummary:
    digest = hashlib.sha256()
    names = list(code.co_names)
    signature = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames, code.co_freevars
    digest.update(repr((signature, code.co_names, code.co_code, code.co_exceptiontable)).encode())
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            constant, nested_names, _ = _summarize_code(constant)
            names += nested_names
        digest.update(repr([sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant]).encode())
    return _CodeSummary(digest.digest(), tuple(dict.fromkeys(names)), tuple(dict.fromkeys(find_global_names(code))))
