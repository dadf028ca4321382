"""Classifies an episode's last step. Gymnasium defines no win, and rewards do not imply one."""

from collections.abc import Callable, Mapping
from typing import Any

from core.domains.game import CUT_OFF, LOST, TERMINATED, WON

SUCCESS_KEY = "is_success"

type StatusClassifier = Callable[[float, bool, Mapping[str, Any]], int]
"""Maps the `reward`, `terminated` and `info` of an episode's last step to the episode status."""


def classify_without_wins(reward: float, terminated: bool, info: Mapping[str, Any]) -> int:
    """Return TERMINATED if `terminated`, and otherwise CUT_OFF."""
    return TERMINATED if terminated else CUT_OFF


def classify_by_success(reward: float, terminated: bool, info: Mapping[str, Any]) -> int:
    """Return WON if `info` reports success. Otherwise return LOST if `terminated`, and CUT_OFF if not."""
    return WON if info.get(SUCCESS_KEY) else LOST if terminated else CUT_OFF


def classify_blackjack(reward: float, terminated: bool, info: Mapping[str, Any]) -> int:
    """Return WON or LOST by the sign of `reward`. A draw is neither."""
    return WON if reward > 0 else LOST if reward < 0 else classify_without_wins(reward, terminated, info)
