"""Small games with delayed rewards, which test exploration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from core import LOST, WON, CustomGame, Outcome

Position = tuple[int, ...]


@dataclass(kw_only=True)
class LinearGame(CustomGame):
    """A sequence of `length` positions, starting at position 0.

    `feature_kind` is "none", "useless" (the parity of the position), or "partial" (it indicates the forward action,
    in the first half only).
    """

    length: int
    highest_value: float
    lowest_value: float = 0.0
    step_cap: int = 1000
    discount: float = 0.99
    feature_kind: str = "none"
    actions: tuple[str, ...] = ("a", "b")

    def __post_init__(self) -> None:
        self.features = () if self.feature_kind == "none" else ("looking hopeful",)

    def starts(self) -> Sequence[tuple[float, Position]]:
        return [(1.0, (0,))]

    def get_forward_action(self, position: int) -> int:
        """Return the action that advances from `position` towards the largest reward."""
        return 0

    def describe(self, state: Position, action: int) -> Sequence[float]:
        if self.feature_kind == "partial":
            return [float(action == self.get_forward_action(state[0]) and state[0] < self.length // 2)]
        return [float(state[0] % 2)]

    def draw(self, state: Position) -> tuple[Sequence[Sequence[str]], tuple[int, int]]:
        return [["bank"] * (2 * self.length)], (0, state[0])


@dataclass(kw_only=True)
class Chain(LinearGame):
    """The chain of Dearden, Friedman and Russell (1998).

    Advancing yields `goal_reward` only at the last position; returning to the start yields `distractor_reward`.
    The two actions are swapped with `slip_probability`, and every step adds `step_reward`.
    """

    slip_probability: float = 0.2
    distractor_reward: float = 2.0
    goal_reward: float = 10.0
    step_reward: float = 0.0

    def outcomes(self, state: Position, action: int) -> Sequence[Outcome]:
        position = state[0] + 1
        advance_probability = self.slip_probability if action else 1.0 - self.slip_probability
        return [
            Outcome(
                advance_probability,
                (min(position, self.length - 1),),
                self.step_reward + self.goal_reward * (position == self.length),
            ),
            Outcome(1.0 - advance_probability, (0,), self.step_reward + self.distractor_reward),
        ]


@dataclass(kw_only=True)
class Loop(LinearGame):
    """The loop task of the same paper. Any actions complete the first loop, for 1; only b the second, for 2."""

    reward_scale: float = 1.0

    def get_forward_action(self, position: int) -> int:
        return 1

    def outcomes(self, state: Position, action: int) -> Sequence[Outcome]:
        position = state[0]
        loop_index, remainder = divmod(position, self.length - 1)
        if loop_index and not remainder:
            return [Outcome(1.0, (0,), loop_index * self.reward_scale)]
        if not position:
            return [Outcome(1.0, (self.length if action else 1,), 0.0)]
        return [Outcome(1.0, (0 if loop_index and not action else position + 1,), 0.0)]


@dataclass(kw_only=True)
class Lock(LinearGame):
    """A combination lock: one action in each position advances at `step_cost`, or stalls with `stall_probability`.

    Any other action yields `distractor_reward`, and ends the episode or returns to the start.
    """

    goal_reward: float
    distractor_reward: float = 0.0
    step_cost: float = 0.0
    stall_probability: float = 0.0
    is_distractor_terminal: bool = True

    def get_forward_action(self, position: int) -> int:
        return (position * position + position // 2 + 1) % len(self.actions)

    def outcomes(self, state: Position, action: int) -> Sequence[Outcome]:
        if action != self.get_forward_action(state[0]):
            return [
                Outcome(
                    1.0,
                    (0,),
                    self.distractor_reward,
                    self.is_distractor_terminal * (WON if self.distractor_reward > 0 else LOST),
                )
            ]
        is_last = state[0] + 1 == self.length
        advance = Outcome(
            1.0 - self.stall_probability,
            (state[0] + 1,),
            self.goal_reward if is_last else -self.step_cost,
            WON * is_last,
        )
        return [advance, Outcome(self.stall_probability, state, -self.step_cost)]


@dataclass(kw_only=True)
class Lottery(Lock):
    """A lock whose last forward action yields `goal_reward` with `win_probability`, and otherwise 0."""

    win_probability: float

    def outcomes(self, state: Position, action: int) -> Sequence[Outcome]:
        if state[0] + 1 < self.length or action != self.get_forward_action(state[0]):
            return super().outcomes(state, action)
        return [
            Outcome(self.win_probability, state, self.goal_reward, WON),
            Outcome(1.0 - self.win_probability, state, 0.0, LOST),
        ]


@dataclass(kw_only=True)
class Tree(LinearGame):
    """Binary trees with too many states to enumerate. In each state, a feature indicates the action that yields 1."""

    root_count: int = 1

    def starts(self) -> Sequence[tuple[float, Position]]:
        return [(1.0 / self.root_count, (0, root)) for root in range(self.root_count)]

    def describe(self, state: Position, action: int) -> Sequence[float]:
        return [float(action == state[1].bit_count() % 2)]

    def outcomes(self, state: Position, action: int) -> Sequence[Outcome]:
        [reward] = self.describe(state, action)
        depth = state[0] + 1
        return [Outcome(1.0, (depth, 2 * state[1] + action), reward, WON * (depth == self.length))]


_THREE_ACTIONS = ("a", "b", "c")
TUNING_GAMES: dict[str, Callable[[], CustomGame]] = {
    "chain": lambda: Chain(length=5, highest_value=1000),
    "loop": lambda: Loop(length=5, highest_value=200),
    "chain-10": lambda: Chain(length=10, slip_probability=0.1, highest_value=1000),
    "chain-loose": lambda: Chain(length=5, highest_value=1e6, lowest_value=-1e6),
    "chain-of-costs": lambda: Chain(length=5, step_reward=-10, highest_value=0, lowest_value=-1000),
    "loop-12-useless": lambda: Loop(length=12, highest_value=200, feature_kind="useless"),
    "lure-8": lambda: Lock(
        length=8, goal_reward=100, distractor_reward=1, step_cost=0.1, highest_value=100, lowest_value=-10
    ),
    "lottery-3": lambda: Lottery(length=3, win_probability=0.2, goal_reward=50, distractor_reward=1, highest_value=50),
    "lock-20-partial": lambda: Lock(
        length=20, goal_reward=1, is_distractor_terminal=False, highest_value=1, step_cap=100, feature_kind="partial"
    ),
}
HELD_OUT_GAMES: dict[str, Callable[[], CustomGame]] = {
    "chain-20-tiny": lambda: Chain(
        length=20, slip_probability=0.02, distractor_reward=0.001, goal_reward=0.01, highest_value=1
    ),
    "chain-8-useless": lambda: Chain(length=8, goal_reward=30, highest_value=5000, feature_kind="useless"),
    "loop-25-huge": lambda: Loop(length=25, reward_scale=1e4, highest_value=2e6),
    "loop-8-partial": lambda: Loop(length=8, highest_value=200, step_cap=200, feature_kind="partial"),
    "lure-6-sticky": lambda: Lock(
        length=6, goal_reward=50, distractor_reward=5, stall_probability=0.3, highest_value=50, actions=_THREE_ACTIONS
    ),
    "lure-10-useless": lambda: Lock(
        length=10, goal_reward=20, distractor_reward=1, highest_value=20, feature_kind="useless"
    ),
    "lottery-5": lambda: Lottery(
        length=5, win_probability=0.3, goal_reward=10, distractor_reward=0.5, highest_value=10, feature_kind="useless"
    ),
    "lure-5-loose": lambda: Lock(
        length=5, goal_reward=10, distractor_reward=1, highest_value=1e4, lowest_value=-1e4, discount=1.0
    ),
    "lock-15-tolls": lambda: Lock(
        length=15,
        goal_reward=0,
        distractor_reward=-1,
        step_cost=1,
        is_distractor_terminal=False,
        highest_value=0,
        lowest_value=-100,
        actions=_THREE_ACTIONS,
    ),
}
