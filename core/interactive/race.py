"""A race: a person plays one episode manually, and then an agent plays one with the same seed."""

from core.domains.game import Game
from core.domains.registry import make_game
from core.interactive.controller import get_action_index
from core.session.rollout import Rollout, make_frozen_copy, make_manual_runner
from core.session.session import Session
from core.utils.errors import TrainerError


class Race:
    """The person's rollout of `game` with `seed`, and the `opponent` session to compare it with, if there is one."""

    def __init__(self, game: str | Game, seed: int, opponent: Session | None = None, opponent_name: str = "") -> None:
        self.game, self.seed = make_game(game), seed
        self._opponent, self.opponent_name = opponent, opponent_name
        self.player_rollout = Rollout(make_manual_runner(self.game), seed)

    def make_rematch(self) -> Race:
        """Return a race against the same opponent, with the next seed."""
        return Race(self.game, self.seed + 1, self._opponent, self.opponent_name)

    def take_action(self, action_name: str) -> None:
        """Execute `action_name` in the person's rollout."""
        self.player_rollout.take_step(get_action_index(self.game, action_name))

    def start_opponent_rollout(self) -> Rollout:
        """Return a new rollout of the opponent with the person's seed, with no step taken."""
        if self._opponent is None:
            raise TrainerError("you have no agent on this board to race yet; teach one first")
        return Rollout(make_frozen_copy(self._opponent).runner, self.seed)
