"""The interface of a game: its dynamics, its scenes and its metadata."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from core.domains.sampler import Sampler, make_sampler
from core.grid.geometry import RIGHT, Cell
from core.jit import Floats, Ints, State
from core.rules.vocabulary import Vocabulary
from core.utils.errors import TrainerError, require_in_range

PLAYING, WON, LOST, CUT_OFF, TERMINATED = range(5)
"""The episode statuses. CUT_OFF is truncation. TERMINATED is a terminal state that is neither a win nor a loss."""
EPISODE_STATUS_NAMES = ("playing", "won", "lost", "cut off", "ended")


class Dynamics(Protocol):
    """A game's MDP, as kernels over a state that is a vector of non-negative integers."""

    def write_start_state(self, state: State, sampler: Sampler) -> None:
        """Overwrite `state` with a start state drawn from `sampler`."""

    def get_legal_actions(self, state: State) -> int:
        """Return the actions that are legal in `state`, as a bit mask."""

    def apply_action(self, state: State, action: int, sampler: Sampler) -> tuple[float, int]:
        """Advance `state` in place by `action`, drawing from `sampler`. Return the reward and the episode status."""

    def compute_potential(self, state: State) -> float:
        """Return Φ(`state`), an upper bound on the state's optimal value."""

    def write_features(self, state: State, features: Floats) -> None:
        """Fill in the row of `features`, which is zeroed and of shape (actions, features), for each legal action."""


class Piece(NamedTuple):
    """A movable object on the board."""

    kind: str
    """The name of its `PieceArt`."""
    cell: Cell
    facing: int = RIGHT


class Scene(NamedTuple):
    """The drawable form of one state. A tile or piece of an unknown kind is drawn as its first character."""

    tiles: Sequence[Sequence[str]]
    """The name of each cell's `TileArt`, by row and column."""
    player: Piece
    others: tuple[Piece, ...] = ()
    fences: frozenset[tuple[Cell, int]] = frozenset()
    """The walls between cells, each as a cell and its DOWN or RIGHT side."""
    text: tuple[str, ...] = ()
    """Lines that replace the tiles. They may contain ANSI colour sequences."""


class ActionHistory(NamedTuple):
    """The seed and the actions of an episode so far, which determine the full state of a `LiveGame`."""

    uniform_sample: float
    """Seeds the episode."""
    actions: bytes = b""
    """One byte for each step."""

    def append_action(self, action: int) -> ActionHistory:
        """Return a copy of this history that is extended by `action`."""
        return ActionHistory(self.uniform_sample, self.actions + bytes([action]))


@dataclass(eq=False, kw_only=True)
class Game(ABC):
    """One game on one board. It holds no episode's state, so sessions and threads share it."""

    name: str
    kind: str
    """The name of a built-in game's family, such as "pacman". For any other game it equals `name`."""
    layout: str
    """The text that rebuilds this game. A save stores it."""
    dynamics: Dynamics
    actions: tuple[str, ...]
    """The name of each action."""
    default_actions: tuple[str, ...] = ()
    """A tabular environment's action names without `metadata["action_names"]`, for a save that stores no names."""
    features: tuple[str, ...] = ()
    """The name of each feature, phrased as what an action does: "stepping next to a ghost"."""
    bounds: Ints
    """The exclusive upper bound of each element of a state. The lower bound is 0."""
    discount: float = 0.99
    step_cap: int = 200
    """The number of steps after which an episode is truncated."""
    highest_value: float
    lowest_value: float
    max_outcome_count: int
    """The expected maximum number of outcomes of one state-action pair."""
    compilable: bool = True
    """Whether numba can compile `dynamics`."""
    has_potential: bool = True
    """If false, Φ is `highest_value` in every state."""
    has_wins: bool = True
    """Whether the game defines a win. If not, no win rate is reported."""
    supports_lamps: bool = False
    """Whether the layout's `lamps` setting defines the potential, as a lamp mission requires."""
    tie_cost: float = 0.0
    """The reward with which the oracle penalises an optimal action other than the one it prefers."""
    setting_defaults: Mapping[str, float] = field(default_factory=dict)
    """Game-specific defaults of agent settings, keyed "PART.SETTING", such as "bql.theta"."""
    cache: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    """The results of the functions that `cache_per_game` decorates."""

    @abstractmethod
    def build_scene(self, state: State) -> Scene:
        """Return the scene that shows `state`."""

    def build_scene_from_history(self, action_history: ActionHistory | None, state: State) -> Scene:
        """Return the scene of `state`, with any hidden state that replaying `action_history` recovers."""
        return self.build_scene(state)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The clauses from which rules for this game are composed."""
        return self.make_vocabulary()

    @abstractmethod
    def make_vocabulary(self) -> Vocabulary:
        """Return a new vocabulary. Callers use the cached `vocabulary` instead."""

    def relocate_player(self, state: State, cell: Cell) -> State | None:
        """Return a copy of `state` with the player at `cell`, or None if that is not a non-terminal state."""
        return None

    def remove_adversaries(self) -> Game:
        """Return the game without the randomly moving pieces that make it too large to plan in, or else itself."""
        return self

    def estimate_collision_risks(self, scene: Scene, avoided_cells: frozenset[Cell]) -> list[float]:
        """Return, for each action in `scene`, the probability of meeting a piece that `remove_adversaries` removes.

        The player is assumed to continue along the safest path that does not enter `avoided_cells`.
        """
        return [0.0] * len(self.actions)

    def are_valid_states(self, states: State) -> bool:
        """Return whether `dynamics` can safely run on every row of `states`, which may come from a file."""
        return bool(((states >= 0) & (states < self.bounds)).all())

    def normalize_episode_status(self, episode_status: int) -> int:
        """Return `episode_status` as it is reported. Saves from 0.2.0 hold WON and LOST even if `has_wins` is false."""
        return TERMINATED if episode_status in (WON, LOST) and not self.has_wins else episode_status

    def validate_state(self, state: ArrayLike) -> State:
        """Return a caller's `state` as an array, or raise TrainerError if it is not a state of this game."""
        try:
            array = np.asarray(state)
        except ValueError:  # A ragged sequence.
            array = np.zeros(())
        if array.shape != self.bounds.shape or array.dtype.kind not in "iu":
            expected = f"a sequence of {len(self.bounds)} integer{'s' * (len(self.bounds) != 1)}, such as move.state"
            raise TrainerError(f"state must be {expected}, not {' '.join(repr(state).split())[:60]}")
        for index in np.flatnonzero((array < 0) | (array >= self.bounds)).tolist():
            require_in_range(f"state[{index}]", array[index], 0, int(self.bounds[index]) - 1)
        array = array.astype(np.int32, copy=False)
        if not self.are_valid_states(array[None]):
            raise TrainerError(f"state {array.tolist()} is not possible in {self.name}")
        return array

    def is_same_board(self, other: Game) -> bool:
        """Return whether `other` has the same kind and layout, whatever its name."""
        return (self.kind, self.layout) == (other.kind, other.layout)

    def sample_start_state(self, uniform_sample: float = 0.0) -> State:
        """Return, as a new array, the start state that `uniform_sample` selects."""
        state = np.zeros(len(self.bounds), np.int32)
        self.dynamics.write_start_state(state, make_sampler(uniform_sample))
        return state

    def sample_next_state(self, state: State, action: int, uniform_sample: float) -> State:
        """Return, as a new array, the successor of `state` under `action` that `uniform_sample` selects."""
        next_state = state.copy()
        self.dynamics.apply_action(next_state, action, make_sampler(uniform_sample))
        return next_state


def cache_per_game[ResultT](function: Callable[[Game], ResultT]) -> Callable[[Game], ResultT]:
    """Decorate `function` to store its result in the game's `cache`, so that both have the same lifetime."""

    @wraps(function)
    def get_cached_result(game: Game) -> ResultT:
        if function not in game.cache:
            game.cache[function] = function(game)
        result: ResultT = game.cache[function]
        return result

    return get_cached_result


def compute_step_cap(cell_count: int) -> int:
    """Return the step cap of a board: five steps for each of `cell_count` cells, and at least the paper's 200."""
    return max(200, 5 * cell_count)
