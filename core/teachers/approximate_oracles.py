"""Teacher policies for games that have no exact solution."""

from typing import NamedTuple

from core.domains.family import ApproximateOracle
from core.domains.game import Game
from core.domains.live_game import LiveGame
from core.domains.registry import make_approximate_oracle
from core.mdp.dynamics_simulator import DynamicsSimulator
from core.teachers.learned import get_learned_policy, learn_policy
from core.teachers.oracle import TeacherPolicy


class SearchPolicy(NamedTuple):
    """Adapts a game's approximate oracle, which takes a state, to `TeacherPolicy`, which takes a state's row."""

    oracle: ApproximateOracle

    def get_best_actions(self, simulator: DynamicsSimulator, row: int) -> int:
        return self.oracle.find_good_actions(simulator.state_index.states[row])


def make_approximate_policy(game: Game) -> TeacherPolicy | None:
    """Return the teacher policy of a `game` that is live or too large to solve, or None if it has none.

    This is fast, and its result always has the same type for one game. A live game's policy is a placeholder until
    `prepare_approximate_oracle` has run, so call this again after that.
    """
    if isinstance(game, LiveGame):
        return get_learned_policy(game)
    oracle = make_approximate_oracle(game)
    return None if oracle is None else SearchPolicy(oracle)


def prepare_approximate_oracle(game: Game) -> None:
    """Learn the teacher policy of `game` if it is live. The first call for a game takes seconds."""
    if isinstance(game, LiveGame):
        learn_policy(game)


def get_approximate_oracle_name(game: Game) -> str:
    """Return the display name of the approximate oracle of `game`, as in "search teacher"."""
    return "learned" if isinstance(game, LiveGame) else "search"
