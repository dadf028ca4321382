"""Resolves lazy imports (PEP 810) in a function's globals, as the interpreter does on first use.

numba and the fingerprint read `__globals__` as a dict, and would see only the unresolved placeholders.
"""

import dis
from collections.abc import Iterator
from types import CodeType, LazyImportType
from typing import Any


def resolve_global(namespace: dict[str, Any], name: str) -> None:
    """Replace `namespace[name]` with the imported object, if it is an unresolved lazy import."""
    if isinstance(value := namespace.get(name), LazyImportType):
        namespace[name] = value.resolve()


def find_global_names(code: CodeType) -> Iterator[str]:
    """Yield the name of each global that `code` reads, including those read by its nested functions."""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from find_global_names(constant)
