"""The interface through which the training loop samples a game.

`DynamicsSimulator` runs the game's dynamics, and `TableSimulator` reads its transition table. Both assign rows to
states in order of first visit, and map a uniform sample to the same outcome, so a run gives the same result with either
and can switch between them at any step. `LiveSimulator` steps an environment that has no model.
"""

from typing import Protocol

from core.jit import State
from core.jit.situation import Situation


class Simulator(Protocol):
    """Samples transitions, and maps states to rows of the agent's tables. All methods but `get_states` are kernels."""

    def count_rows(self) -> int:
        """Return the number of rows in use, including the transient ones."""

    def write_state(self, row: int, out: State) -> None:
        """Write the state of `row` to `out`."""

    def start_episode(self, uniform_sample: float) -> tuple[int, bool]:
        """Return the row of the start state that `uniform_sample` selects, and whether that row is newly assigned."""

    def take_step(self, row: int, action: int, uniform_sample: float) -> tuple[float, int, int, bool]:
        """Take `action` in the state of `row`, with the outcome that `uniform_sample`, in [0, 1), selects.

        Returns:
            The reward, the episode status, the next row, and whether that row is newly assigned. On a terminal step
            the next row is `row` itself, except in a `LiveSimulator`.
        """

    def get_situation(self, row: int) -> Situation:
        """Return the situation of `row`. Its arrays are views, which later calls may overwrite."""

    def get_states(self) -> State:
        """Return the state of each row in use, with shape (rows, state size)."""

    def find_row(self, state: State) -> int:
        """Return the row of `state`, or `ABSENT`."""

    def add_state(self, state: State) -> int:
        """Assign the next free row to `state`, which must have none, and return it."""
