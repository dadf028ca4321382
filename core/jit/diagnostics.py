"""Reduces numba's report of a failed compile to one line that names the plug-in component and the cause."""

import re
from collections.abc import Callable

from core.utils.errors import TrainerError

_ANSI_STYLE = re.compile(r"\x1b\[[0-9;]*m")
_ALLOCATION = re.compile(
    r"NRT required|requires? NRT|NRT is (not enabled|disabled)|Only accept returning of array", re.I
)
_NUMBA_CAUSE = re.compile(
    r"Untyped global name '\w+'|Unknown attribute '\w+'|Cannot unify .+? for '\w+|Use of unsupported opcode \(\w+\)"
    r"|No implementation of function Function\(.+?\)|Use of unsupported NumPy function '[\w.]+'"
)
_GENERATOR_CAUSE = re.compile(r"The compiled form is rng\..+")
"""Matches the typing errors of `core.jit.distributions`."""
_MAX_CAUSE_LENGTH = 160


def explain_compile_error(
    classes: tuple[type, ...], failures: list[tuple[Callable[..., object], Exception]], error: Exception
) -> TrainerError | None:
    """Return a one-line error for the user, or None if no plug-in is involved, which makes it a bug in the engine.

    Args:
        classes: The classes of the components that were being compiled.
        failures: The result of `calls.pop_failures`. The first that is a plug-in's method is the one reported.
        error: The exception that ended the compile. It is reported if no such method failed.
    """
    plugin_classes = [cls for cls in classes if cls.__module__.partition(".")[0] not in ("core", "builtins")]
    if not plugin_classes:
        return None
    failed_methods = (
        (f"{cls.__name__}.{function.__name__}", cause)
        for function, cause in failures
        for cls in plugin_classes
        if getattr(cls, function.__name__, None) is function
    )
    class_names = " or ".join(dict.fromkeys(cls.__name__ for cls in plugin_classes))
    name, cause = next(failed_methods, (class_names, error))
    return TrainerError(f"{name} cannot be compiled: {_summarize_cause(cause)}; change that, or set compilable = False")


def _summarize_cause(error: Exception) -> str:
    text = _ANSI_STYLE.sub("", str(error))
    if match := _GENERATOR_CAUSE.search(text):
        return match[0][:_MAX_CAUSE_LENGTH]
    if _ALLOCATION.search(text):
        return "it allocates an array, as `out[:] = row` and `a + b` do, where it must loop over the elements"
    if match := _NUMBA_CAUSE.search(text):
        return match[0][:_MAX_CAUSE_LENGTH]
    lines = (line.strip() for line in text.splitlines() if line.strip() and not line.startswith("Failed in "))
    return next(lines, type(error).__name__)[:_MAX_CAUSE_LENGTH]
