"""Digests that detect whether a Gymnasium ID denotes the same environment as it did in an earlier process."""

import inspect
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from core.domains.gymnasium.wrappers import list_layers
from core.utils import plugins
from core.utils.digests import compute_digest

_MAX_DEPTH = 5


def compute_environment_digest(env: Any, episodes: object) -> str:
    """Return a digest of the sampled `episodes`, and of the entry point and attributes of a newly made `env`."""
    layers, spec = list_layers(env), env.unwrapped.spec
    parameters = [spec.entry_point, spec.kwargs, *map(type, layers), *map(vars, layers)]
    return compute_digest(repr(([_describe_value(value, _MAX_DEPTH) for value in parameters], episodes)).encode())


def _describe_value(value: Any, depth: int) -> object:
    """Return plain data whose repr is the same in every process. Other objects are described by their type alone."""
    if isinstance(value, int | float | str | bytes | np.generic | None):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.shape, compute_digest(value.tobytes())
    if isinstance(value, type):
        return value.__qualname__
    children: list[Any] = []
    if isinstance(value, dict):
        children = list(value.items())
    elif isinstance(value, list | tuple):
        children = list(value)
    elif isinstance(value, set | frozenset):
        return sorted(repr(_describe_value(child, depth - 1)) for child in value)
    elif isinstance(value, partial):
        children = [value.func, value.args, value.keywords]
    elif inspect.isfunction(value):
        code, variables = value.__code__, inspect.getclosurevars(value)
        children = [code.co_code, code.co_consts, value.__defaults__, variables.nonlocals, variables.globals]
    return type(value).__qualname__, [_describe_value(child, depth - 1) for child in children if depth > 0]


def compute_identity(env: Any, fingerprint: str) -> str:
    """Return a digest of the source of `env` and its `fingerprint`, or "" if some code has no source file."""
    spec = env.unwrapped.spec
    definitions = [base for layer in list_layers(env) for base in type(layer).__mro__ if base is not object]
    if callable(spec.entry_point):
        definitions.append(spec.entry_point)
    try:
        files = dict.fromkeys([*map(inspect.getfile, definitions), *plugins.loaded_plugin_paths])
        file_digests = [compute_digest(Path(file).read_bytes()) for file in files]
    except OSError, TypeError:
        return ""
    return compute_digest(
        repr((file_digests, spec.kwargs, fingerprint, gymnasium.__version__, np.__version__)).encode()
    )
