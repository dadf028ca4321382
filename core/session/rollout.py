"""Episodes without learning, for exams, races and a person's own play. They run on the training loop."""

from dataclasses import replace

import numpy as np

from core.agents.spec import parse_agent
from core.domains.game import PLAYING, Game
from core.jit import State, has
from core.session.session import Session, read_transition
from core.session.snapshot import SessionHistory
from core.session.types import Transition
from core.teachers.base import Teaching
from core.training.episodes import allocate_episode_records
from core.training.runner import Runner
from core.utils.errors import TrainerError

_SPAWN_KEY = 2**32
"""Larger than any training run's index, so that a rollout never shares a run's random stream."""


def make_frozen_copy(session: Session, game: Game | None = None) -> Session:
    """Return a copy of `session` that has no teacher, does not learn, and is between episodes.

    Args:
        game: The board to play, which the agent is transferred to if necessary. The default is the session's.
    """
    game = game or session.game
    if game.is_same_board(session.game):
        teaching = replace(session.teaching, teacher="none")
        snapshot = session.snapshot()._replace(game=game, teaching=teaching, undo_history=SessionHistory())
        frozen_session = Session.from_snapshot(snapshot)
    else:
        frozen_session = session.moved_to(game)
    frozen_session.runner.disable_learning()
    return frozen_session


def make_manual_runner(game: Game) -> Runner:
    """Return a runner on `game` that does not learn, for rollouts in which the caller chooses every action."""
    runner = Runner(game, parse_agent("q"), Teaching("none"))
    runner.disable_learning()
    return runner


class Rollout:
    """One episode without learning.

    The environment and the policy have separate random streams. So two rollouts with the same `seed` and `index`
    start in the same state, and get the same uniform sample at each step, whatever their agents.

    Args:
        runner: Its learning is disabled and its generator replaced. It supports one rollout at a time.
        max_steps: The length at which the episode is truncated. The default is the game's step limit.
    """

    def __init__(self, runner: Runner, seed: int, index: int = 0, max_steps: int | None = None) -> None:
        environment_seed, policy_seed = np.random.SeedSequence(seed, spawn_key=(_SPAWN_KEY, index)).spawn(2)
        runner.rng = np.random.Generator(np.random.SFC64(environment_seed))
        self._policy_rng = np.random.Generator(np.random.SFC64(policy_seed))
        self._runner = runner
        self._episode_records = allocate_episode_records(1)
        runner.disable_learning(max_steps)
        runner.run_steps(0, self._episode_records)
        self.game = runner.game
        self.state: State = runner.get_state(runner.loop_state.get_step().row)
        action_history = runner.live_adapter.action_history if runner.live_adapter else None
        self.first_scene = self.game.build_scene_from_history(action_history, self.state)
        self.transitions: list[Transition] = []

    @property
    def episode_status(self) -> int:
        """`PLAYING`, or how the episode ended."""
        return self.transitions[-1].ending if self.transitions else PLAYING

    def get_return(self, step_count: int | None = None) -> float:
        """Return the total reward of the first `step_count` steps, or of all."""
        return sum(transition.reward for transition in self.transitions[:step_count])

    def take_step(self, action: int | None = None) -> Transition:
        """Take `action`, or else one sampled from the agent's π, and return the transition.

        Raises:
            TrainerError: If `action` is illegal.
        """
        runner = self._runner
        if action is not None and not has(self.game.dynamics.get_legal_actions(self.state), action):
            raise TrainerError(f"{self.game.actions[action]} is not possible here")
        runner.run_steps(0, self._episode_records)
        runner.loop_state.set_intended_action(runner.sample_action(self._policy_rng) if action is None else action)
        runner.run_steps(1, self._episode_records, keep_pending=True)
        transition = read_transition(runner, len(self.transitions) + 1, episode=1)
        assert transition.after is not None
        self.state = transition.after
        self.transitions.append(transition)
        return transition
