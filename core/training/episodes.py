"""The record that the training loop writes for each finished episode."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.jit import kernel

MAX_EPISODES = 10_000_000

EPISODE_DTYPE = np.dtype([("returns", "f8"), ("steps", "i8"), ("labels", "i8"), ("endings", "i8")], align=True)
"""An episode's return, step count, label count and status (WON, LOST, CUT_OFF or TERMINATED)."""

EpisodeRecords = NDArray[np.void]
"""A structured array of `EPISODE_DTYPE`."""

ProgressCallback = Callable[[int], None]
"""Called with the number of newly finished episodes. It may raise to cancel the work."""


def allocate_episode_records(*shape: int) -> EpisodeRecords:
    """Return zeroed episode records of the given `shape`, for the loop to fill."""
    return np.zeros(shape, EPISODE_DTYPE)


@kernel
def write_episode_record(
    out: Any, episode_return: float, step_count: int, label_count: int, episode_status: int
) -> None:
    """Write one episode's fields to `out`, a record of `EPISODE_DTYPE`."""
    out["returns"] = episode_return
    out["steps"] = step_count
    out["labels"] = label_count
    out["endings"] = episode_status
