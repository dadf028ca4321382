"""Reports an unexpected exception in three lines, with its traceback in a log that only the user can read."""

import sys
from contextlib import suppress
lazy import platform
lazy import tempfile
lazy import traceback

from core.utils.errors import TrainerError
from core.utils.text import escape_unprintable
from tui_trainer import __version__

CRASH_EXIT_STATUS = 1
_MAX_SUMMARY_LENGTH = 200
_DEFAULT_OUTCOME = "This is a bug in tui-trainer, a plug-in or an environment."


def report_crash(error: BaseException, outcome: str | None = None) -> None:
    """Print `error`, `outcome` (what happened to the user's work) and the log's path to standard error."""
    summary = " ".join("".join(traceback.format_exception_only(error)).split())[:_MAX_SUMMARY_LENGTH]
    cause = str(error) if isinstance(error, TrainerError) else f"unexpected {summary}"
    lines = [f"error: {cause}", outcome or _DEFAULT_OUTCOME]
    details = "".join(traceback.format_exception(error))
    try:
        lines.append(f"The traceback is in {_write_log(details)}")
    except OSError as log_error:
        lines += [f"No log could be written ({log_error.strerror}).", *details.splitlines()]
    with suppress(OSError):  # The terminal may have hung up.
        print(*map(escape_unprintable, lines), sep="\n", file=sys.stderr, flush=True)


def _write_log(details: str) -> str:
    """Write `details` to a new file and return its path. It is private, since `tempfile` creates it with mode 600."""
    with tempfile.NamedTemporaryFile(
        "w", errors="backslashreplace", prefix="tui-trainer-", suffix=".log", delete=False
    ) as log:
        log.write(f"tui-trainer {__version__}, Python {platform.python_version()}, {platform.platform()}\n")
        log.write(f"arguments: {sys.argv[1:]}\n\n{details}")
    return log.name
