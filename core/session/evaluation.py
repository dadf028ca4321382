"""Evaluates an agent with no learning and no teacher, and trains its untaught twin as a baseline."""

import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from core.domains.game import WON, Game
from core.domains.registry import make_game
from core.domains.signature import compute_signature, require_same_game, restore_action_names
from core.session.rollout import make_frozen_copy
from core.session.session import Session
from core.training.episodes import ProgressCallback
from core.training.runner import make_bit_generator


class Evaluation(NamedTuple):
    """Means over the episodes of an evaluation."""

    mean_return: float
    win_rate: float | None
    """None for a game that defines no win."""
    mean_steps: float


def evaluate(
    session: Session,
    episodes: int = 100,
    seed: int = 0,
    game: str | Path | Game | None = None,
    watch: ProgressCallback | None = None,
) -> Evaluation:
    """Run a frozen copy of the agent of `session`, which samples its own π, exploration included.

    Args:
        episodes: The number of episodes.
        seed: The seed of their random stream.
        game: The board to play, which the agent is transferred to if necessary. The default is the session's.
        watch: A progress callback, as in `Session.train`.

    Returns:
        The mean return, win rate and episode length. `session` is unchanged.
    """
    game = session.game if game is None else make_game(game)
    if game is not session.game and game.is_same_board(session.game):  # Its name may have been registered again.
        signature = compute_signature(session.game)
        game = restore_action_names(game, signature)
        require_same_game(game, signature)
    frozen_session = make_frozen_copy(session, game)
    frozen_session.runner.rng.bit_generator.state = make_bit_generator(seed, 0).state
    records = frozen_session.train(episodes, watch)
    # A sequential sum rounds identically on every machine.
    mean_return = float(records.returns.cumsum()[-1] / episodes)
    win_rate = float((records.endings == WON).mean()) if game.has_wins else None
    return Evaluation(mean_return, win_rate, float(records.steps.mean()))


def make_untaught_twin(session: Session) -> Session:
    """Return a new session with the game, agent and seed of `session`, and no teacher."""
    teaching = replace(session.teaching, teacher="none")
    twin = Session(session.game, session.agent, teaching, session.seed, is_existing_agent=True)
    if session.runner.is_rule_inference_enabled:
        twin.runner.enable_rule_inference()  # The two then share one compiled loop.
    return twin


def advance_twin(twin: Session, episode_count: int, timeout: float) -> bool:
    """Train `twin` for up to `timeout` seconds, until it has `episode_count` episodes. Return whether it has."""
    deadline = time.perf_counter() + timeout
    while twin.curve.episode_count < episode_count and time.perf_counter() < deadline:
        twin.run_steps(500 if twin.runner.is_compiled else 2, episode_count - twin.curve.episode_count)
    return twin.curve.episode_count >= episode_count
