"""The errors that user input can cause. Their messages are shown to the user, with no traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from core.utils.text import escape_unprintable


class TrainerError(Exception):
    """Invalid input or a refused request. The message is one line that names the cause."""


class TooLargeError(TrainerError):
    """The game has too many states to enumerate."""


def make_unknown_name_error(category: str, name: str, valid_names: Iterable[str]) -> TrainerError:
    """Return an error for a `name` of `category`, which suggests the closest of `valid_names` or else lists them."""
    choices = list(valid_names)
    close_matches = get_close_matches(name, choices, n=1)
    hint = f"did you mean {close_matches[0]}?" if close_matches else f"choose from: {', '.join(choices) or 'none'}"
    return TrainerError(f"unknown {category} '{escape_unprintable(name[:80])}'; {hint}")


def require_in_range(name: str, value: float, low: float, high: float) -> None:
    """Raise a `TrainerError` about the parameter `name` unless `value` is in [`low`, `high`]. NaN is out of range."""
    if not low <= value <= high:
        raise TrainerError(f"{name} must be between {low:,} and {high:,}, not {value}")


@contextmanager
def translate_os_errors(prefix: str) -> Iterator[None]:
    """Re-raise an `OSError` as a `TrainerError` whose message is `prefix` followed by the system's reason."""
    try:
        yield
    except OSError as error:
        raise TrainerError(f"{prefix}: {error.strerror or error}") from None
