"""The base class of a user's game, which lists the outcomes of each action in ordinary Python."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from core.grid.geometry import Cell
from core.utils.errors import TrainerError

StateTuple = tuple[int, ...]
MAX_ACTIONS = 9


class Outcome(NamedTuple):
    """One possible result of an action."""

    chance: float
    """Its probability. The probabilities of an action's outcomes sum to 1."""
    state: StateTuple
    """The next state."""
    reward: float
    ending: int = 0
    """The episode status: PLAYING, WON or LOST."""


class CustomGame(ABC):
    """Subclass this and pass it to `core.add_game`. A state is a tuple of non-negative integers.

    Each method must be a pure function of its arguments.
    """

    actions: tuple[str, ...]
    """The name of each action. The interface treats "up", "down", "left" and "right" as directions."""
    highest_value: float
    lowest_value: float
    features: tuple[str, ...] = ()
    """The name of each value that `describe` returns."""
    words: Mapping[str, Callable[[StateTuple, int], bool]] = MappingProxyType({})
    """Predicates of (state, action) that a rule can require or forbid, by their text, such as "land on moss"."""
    circumstances: Mapping[str, Callable[[StateTuple], bool]] = MappingProxyType({})
    """Predicates of the state that a rule can be conditioned on, by their text, such as "the bank is near"."""
    discount = 0.99
    step_cap = 200
    """The number of steps after which an episode is truncated."""
    most_outcomes = 8
    """The expected maximum length of the result of `outcomes`."""

    @abstractmethod
    def starts(self) -> Sequence[tuple[float, StateTuple]]:
        """Return the start distribution, as (probability, state) pairs."""

    @abstractmethod
    def outcomes(self, state: StateTuple, action: int) -> Sequence[Outcome]:
        """Return every possible result of taking `action` in `state`."""

    @abstractmethod
    def draw(self, state: StateTuple) -> tuple[Sequence[Sequence[str]], Cell]:
        """Return the rows of tiles (characters, or names such as "wall") that show `state`, and the player's cell."""

    def legal(self, state: StateTuple) -> Sequence[int]:
        """Return the actions that are legal in `state`. By default, all are."""
        return range(len(self.actions))

    def potential(self, state: StateTuple) -> float:
        """Return Φ(`state`), an upper bound on the state's optimal value."""
        return self.highest_value

    def describe(self, state: StateTuple, action: int) -> Sequence[float]:
        """Return the value of each of `features` for `action` in `state`, scaled to about [0, 1]."""
        return ()

    def with_player_at(self, state: StateTuple, cell: Cell) -> StateTuple | None:
        """Return `state` with the player moved to `cell`, or None if there is no such state. Map overlays use it."""
        return None


def validate_action_count(name: str, action_count: int) -> None:
    """Raise a TrainerError about the game `name` unless `action_count` is in [1, MAX_ACTIONS]."""
    if not 0 < action_count <= MAX_ACTIONS:
        raise TrainerError(f"{name} has {action_count} actions; a game may have 1 to {MAX_ACTIONS}")


def compute_value_bounds(
    terminal_rewards: Sequence[float], nonterminal_rewards: Sequence[float], discount: float
) -> tuple[float, float]:
    """Return the upper and lower bounds of a state's value.

    Each bound is one of `terminal_rewards` plus the `discount`ed sum of one of `nonterminal_rewards` repeated for ever.
    """
    upper_bound = max([*terminal_rewards, 0]) + max([*nonterminal_rewards, 0]) / (1 - discount)
    lower_bound = min([*terminal_rewards, 0]) + min([*nonterminal_rewards, 0]) / (1 - discount)
    return upper_bound, lower_bound
