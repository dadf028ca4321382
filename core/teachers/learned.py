"""Learns a teacher policy for a live game, which has no model, from observations alone.

It first plans on an empirical model. If that policy's return is significantly below the model's prediction, the game is
partially observable, so it also trains Sarsa(λ) policies and keeps the one with the highest return. It does the same if
the planned policy is no better than random actions, and refuses to teach if the best policy is no better either.
"""

import random
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from core.domains.game import PLAYING, Game, cache_per_game
from core.domains.live_game import LiveGame
from core.jit import Floats, Ints, State
from core.mdp.dynamics_simulator import DynamicsSimulator
from core.mdp.state_index import ABSENT, StateIndex, build_state_index
from core.teachers.model_based import ModelBasedLearner, PolicyTable
from core.teachers.sarsa import SarsaLearner
from core.utils.errors import TrainerError
lazy from core.teachers.policy_cache import CachedPolicy, load_policy, store_policy

on_learn: ContextVar[Callable[[str], None] | None] = ContextVar("on_learn", default=None)
"""A callback that receives a game's name before its policy is learned, which takes seconds."""

_MIN_EPISODES = 20
_SELECTION_EPISODES, _SELECTION_STEPS = 300, 3000
_EVALUATION_EPISODES, _EVALUATION_STEPS = 5000, 15_000
_STANDARD_ERRORS, _MIN_RELATIVE_GAIN = 3.0, 1e-3
"""A gain is significant if it exceeds this many standard errors plus this fraction of the largest reward."""
_SARSA_RESTARTS = 4
_EPSILON_SCHEDULE = (0.5, 0.3, 0.2, 0.1, 0.05)


class LearnedPolicy(NamedTuple):
    """A `TeacherPolicy` that looks up each observation's best actions."""

    state_index: StateIndex
    best_actions: Ints
    """A bit mask for each row of `state_index`."""
    all_actions: int
    """The bit mask for an observation that was not seen during learning."""

    def get_best_actions(self, simulator: DynamicsSimulator, row: int) -> int:
        return self.find_best_actions(simulator.state_index.states[row])

    def find_best_actions(self, state: State) -> int:
        """Return the best actions in `state`, as a bit mask."""
        row = self.state_index.find_row(state)
        return self.all_actions if row == ABSENT else int(self.best_actions[row])


class _LearnedTeacher(NamedTuple):
    policy: LearnedPolicy
    mean_return: float


class _Rollouts(NamedTuple):
    """Each field has one entry for each episode."""

    first_observations: list[bytes]
    discounted_returns: Floats
    returns: Floats


def get_learned_policy(game: LiveGame) -> LearnedPolicy:
    """Return the learned policy of `game`; or, before `learn_policy` has run, one that approves every action."""
    teacher: _LearnedTeacher | None = game.cache.get(_load_or_learn_teacher)
    return teacher.policy if teacher else _build_learned_policy(game, {})


def get_teacher_return(game: Game) -> float | None:
    """Return the learned teacher's mean undiscounted return on held-out seeds, or None if `game` has none yet."""
    teacher: _LearnedTeacher | None = game.cache.get(_load_or_learn_teacher)
    return teacher.mean_return if teacher else None


def load_teacher_return(game: LiveGame) -> float | None:
    """Return the mean return of the teacher of `game` in the disk cache, or None if there is none. It never learns."""
    return cached.mean_return if (cached := load_policy(game)) else None


def learn_policy(game: Game) -> LearnedPolicy:
    """Return the teacher policy of the live `game`, from memory, from the disk cache, or by learning it.

    Raises:
        TrainerError: If no learned policy is better than uniformly random actions.
    """
    return cache_per_game(_load_or_learn_teacher)(game).policy


def _load_or_learn_teacher(game: Game) -> _LearnedTeacher:
    assert isinstance(game, LiveGame)
    # No digest covers the data that an environment reads, so a cached policy must also reproduce its returns exactly.
    cached = load_policy(game)
    if cached is None or _run_selection_episodes(game, cached.policy).discounted_returns.tolist() != cached.returns:
        if callback := on_learn.get():
            callback(game.name)
        policy, selection_returns = _select_policy(game)
        mean_return = float(_run_evaluation_episodes(game, policy).returns.mean())
        cached = CachedPolicy(policy, selection_returns.tolist(), mean_return)
        store_policy(game, cached)
    return _LearnedTeacher(_build_learned_policy(game, cached.policy), cached.mean_return)


def _select_policy(game: LiveGame) -> tuple[PolicyTable, Floats]:
    """Return the best policy found, and its discounted returns on the selection episodes."""
    learner = ModelBasedLearner(game)
    best_policy = planned_policy = learner.learn_policy()
    scale = learner.reward_scale
    first_observations, best_returns, _ = _run_selection_episodes(game, planned_policy)
    baseline = _run_evaluation_episodes(game, {})

    def beats_baseline(policy: PolicyTable, standard_errors: float) -> bool:
        returns = _run_evaluation_episodes(game, policy).discounted_returns
        return _is_significantly_greater(returns, baseline.discounted_returns, scale, standard_errors)

    predicted_returns = np.array([learner.predict_return(observation) for observation in first_observations])
    plan_beats_baseline = beats_baseline(planned_policy, _STANDARD_ERRORS)
    if not plan_beats_baseline or _is_significantly_greater(predicted_returns, best_returns, scale):
        for sarsa_policy in _generate_sarsa_policies(game, learner.step_count):
            candidate = planned_policy | sarsa_policy
            returns = _run_selection_episodes(game, candidate).discounted_returns
            if _is_significantly_greater(returns, best_returns, scale):
                best_policy, best_returns = candidate, returns
    is_validated = plan_beats_baseline and best_policy is planned_policy
    # This threshold is lower, since a correct policy's advantage may be small relative to the noise.
    if not (is_validated or beats_baseline(best_policy, standard_errors=1.0)):
        raise TrainerError(
            f"the learned teacher does no better than random actions, so it cannot teach {game.name}"
            f" (their mean return is {baseline.returns.mean():.4g}); use the teacher none, or teach it yourself"
        )
    return best_policy, best_returns


def _generate_sarsa_policies(game: LiveGame, step_count: int) -> Iterator[PolicyTable]:
    """Yield the greedy policy after each stage of the ε schedule, for several restarts of `step_count` steps each."""
    for seed in range(_SARSA_RESTARTS):
        learner = SarsaLearner(game, seed)
        for epsilon in _EPSILON_SCHEDULE:
            learner.run_steps(step_count // len(_EPSILON_SCHEDULE), epsilon)
            yield learner.get_greedy_policy()


def _run_selection_episodes(game: LiveGame, policy: PolicyTable) -> _Rollouts:
    return _run_episodes(game, policy, "trial", _SELECTION_EPISODES, _SELECTION_STEPS)


def _run_evaluation_episodes(game: LiveGame, policy: PolicyTable) -> _Rollouts:
    """Use more episodes than selection does, and other seeds, so that selection does not bias the result."""
    return _run_episodes(game, policy, "evaluation", _EVALUATION_EPISODES, _EVALUATION_STEPS)


def _run_episodes(
    game: LiveGame, policy: PolicyTable, seed_prefix: str, max_episodes: int, step_budget: int
) -> _Rollouts:
    """Run `policy` until `max_episodes` or `step_budget` is reached, but for at least `_MIN_EPISODES`.

    Every policy gets the same seeds for a given `seed_prefix`. In an unseen observation it acts uniformly at random.
    """
    environment, step_count = game.make_environment(), 0
    first_observations: list[bytes] = []
    discounted_returns: list[float] = []
    returns: list[float] = []
    while len(returns) < (max_episodes if step_count < step_budget else _MIN_EPISODES):
        rng = random.Random(f"{seed_prefix} {len(returns)}")
        environment.reset_episode(rng.random())
        first_observations.append(environment.observation.tobytes())
        discounted_returns.append(0.0)
        returns.append(0.0)
        for episode_step in range(game.step_cap):
            actions = policy.get(environment.observation.tobytes()) or range(len(game.actions))
            episode_status = environment.step(actions[int(rng.random() * len(actions))])
            step_count += 1
            discounted_returns[-1] += game.discount**episode_step * environment.reward[0]
            returns[-1] += environment.reward[0]
            if episode_status != PLAYING:
                break
    return _Rollouts(first_observations, np.array(discounted_returns), np.array(returns))


def _is_significantly_greater(
    first: Floats, second: Floats, reward_scale: float, standard_errors: float = _STANDARD_ERRORS
) -> bool:
    """Return whether the mean of `first` exceeds that of `second`, by a paired test on their common episodes."""
    gains = first[: len(second)] - second[: len(first)]
    threshold = standard_errors * gains.std(ddof=1) / np.sqrt(len(gains)) + _MIN_RELATIVE_GAIN * reward_scale
    return bool(gains.mean() > threshold)


def _build_learned_policy(game: Game, policy: PolicyTable) -> LearnedPolicy:
    states = np.frombuffer(b"".join(policy), np.int32).reshape(len(policy), len(game.bounds))
    best_actions = np.array([sum(1 << action for action in actions) for actions in policy.values()], np.int64)
    return LearnedPolicy(build_state_index(states, len(states)), best_actions, (1 << len(game.actions)) - 1)
