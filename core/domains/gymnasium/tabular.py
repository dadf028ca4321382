"""Adapts an environment that has a transition table to a game whose outcomes are enumerated."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

from core.domains.custom import CustomGame, Outcome, StateTuple, compute_value_bounds, validate_action_count
from core.domains.custom_adapter import CustomDynamics, build_adapted_game
from core.domains.game import CUT_OFF, LOST, PLAYING, TERMINATED, WON, Game
from core.domains.gymnasium.attributes import NewAttributeError
from core.domains.gymnasium.exploration import LAST_ACTION_ATTRIBUTE, Exploration
from core.domains.gymnasium.factory import extract_layout, make_env, translate_environment_errors
from core.domains.gymnasium.profiles import Drawing, EnvironmentProfile, get_profile_class
from core.domains.gymnasium.published_table import ResultTable, list_results, read_verified_table
from core.domains.gymnasium.state_encoding import encode_states
from core.domains.gymnasium.stepper import RESET, EnvSnapshot, Stepper, StepResult
from core.domains.gymnasium.wrappers import get_action_names
from core.domains.sampler import Sampler, sample_integer
from core.grid.geometry import Cell
from core.jit import State
from core.utils.errors import TrainerError

_SEED_COUNT = 2**31
_REWARD_NODE: StateTuple = ()
"""In the search for distances, the target of every positive reward that ends an episode."""


def build_tabular_game(name: str, env: Any, layout: str) -> Game:
    """Return the game `name` ("gym:ID") by exploring `env`, a new environment that was made with `layout`.

    Its dynamics are exact if the outcomes of `env` can be enumerated, and are otherwise sampled.
    """
    exploration = _explore_environment(env, name.removeprefix("gym:"), layout)
    source = _TabularGame(exploration)
    dynamics = CustomDynamics(source) if source.is_enumerated else _SampledDynamics(source, name)
    game = build_adapted_game(name, dynamics, extract_layout(exploration.stepper.env), set(source.states.values()))
    game.has_wins = source.has_wins
    game.default_actions = source.default_actions
    return game


def _explore_environment(env: Any, env_id: str, layout: str) -> Exploration:
    validate_action_count("it", env.action_space.n)
    try:
        return Exploration(Stepper(env, is_exact=True))
    except TrainerError:
        raise
    except Exception:  # Its randomness is not enumerable, or it has a bug, which sampling will raise again.
        return Exploration(Stepper(make_env(env_id, layout), is_exact=False))


class _TabularGame(CustomGame):
    """The MDP of `exploration`, taken from the environment's published table if that agrees with it."""

    def __init__(self, exploration: Exploration) -> None:
        self.exploration = exploration
        self.step_cap = exploration.step_cap
        stepper = exploration.stepper
        published_table = read_verified_table(exploration)
        self.is_enumerated = stepper.is_exact or published_table is not None
        """If false, `outcomes` are only samples, which serve for the value bounds and the potential."""
        table = published_table or _tabulate_exploration(exploration)
        action_results = list(chain.from_iterable(table.transitions.values()))
        results = [result for _, result in chain.from_iterable(action_results)]
        self.states: dict[EnvSnapshot, StateTuple]
        if published_table:
            snapshots = *table.transitions, *(result.snapshot for result in results)
            self.states = {snapshot: (snapshot.inner_state or 0,) for snapshot in snapshots}
        else:
            self.states = encode_states(exploration)

        profile_class = get_profile_class(stepper.env.unwrapped)
        has_profile = profile_class is not EnvironmentProfile
        self._inner_states = {
            state: snapshot.inner_state if has_profile and snapshot.inner_state is not None else state[0]
            for snapshot, state in self.states.items()
        }
        self._profile = profile_class(stepper.env.unwrapped, max(self._inner_states.values()) + 1)
        action_count = stepper.env.action_space.n
        has_profile_names = len(profile_class.actions) == action_count and _are_actions_unchanged(exploration)
        self.default_actions = profile_class.actions if has_profile_names else tuple(map(str, range(action_count)))
        self.actions = get_action_names(stepper.tracker.layers) or self.default_actions

        # A published table has no `info`, so its terminal steps are matched to the explored ones by observation.
        self._success_by_observation = {
            result.snapshot.observation: result.is_success
            for result in exploration.iterate_results()
            if result.is_success is not None
        }
        self.has_wins = (bool(self._success_by_observation) or has_profile) and not stepper.has_truncated_success

        self._starts = [(probability, self.states[result.snapshot]) for probability, result in table.starts]
        self._outcomes = {
            self.states[snapshot]: [[self.make_outcome(*pair) for pair in pairs] for pairs in pairs_by_action]
            for snapshot, pairs_by_action in reversed(table.transitions.items())
        }
        self._nonterminal_states = {self._inner_states[state]: state for state in self._outcomes}
        self.most_outcomes = max(map(len, action_results))

        terminal_rewards = [result.reward for result in results if result.terminated]
        nonterminal_rewards = [result.reward for result in results if not result.terminated]
        self._max_terminal_reward = max([*terminal_rewards, 0])
        self.highest_value, self.lowest_value = compute_value_bounds(
            terminal_rewards, nonterminal_rewards, self.discount
        )
        self._reward_distances = self._compute_reward_distances()

    def make_outcome(self, probability: float, result: StepResult) -> Outcome:
        """Return `result` as an `Outcome` with `probability`."""
        episode_status = CUT_OFF if result.truncated else PLAYING
        if result.terminated:
            episode_status = (WON if self._is_win(result) else LOST) if self.has_wins else TERMINATED
        return Outcome(probability, self.states[result.snapshot], result.reward, episode_status)

    def starts(self) -> Sequence[tuple[float, StateTuple]]:
        return self._starts

    def outcomes(self, state: StateTuple, action: int) -> Sequence[Outcome]:
        return self._outcomes[state][action]

    def potential(self, state: StateTuple) -> float:
        """Return `highest_value`, with its terminal reward discounted by the minimum delay from `state`."""
        delay = self._reward_distances.get(state, self.step_cap) - 1
        return float(self.highest_value - self._max_terminal_reward + self._max_terminal_reward * self.discount**delay)

    def draw(self, state: StateTuple) -> Drawing:
        return self._profile.draw_state(self._inner_states[state])

    def with_player_at(self, state: StateTuple, cell: Cell) -> StateTuple | None:
        inner_state = self._profile.relocate_player(self._inner_states[state], cell)
        if inner_state is None:
            return None
        return state if inner_state == self._inner_states[state] else self._nonterminal_states.get(inner_state)

    def _is_win(self, result: StepResult) -> bool:
        if result.is_success is not None:
            return result.is_success
        is_goal = self._profile.is_goal(self._inner_states[self.states[result.snapshot]])
        return self._success_by_observation.get(result.snapshot.observation, is_goal)

    def _compute_reward_distances(self) -> dict[StateTuple, int]:
        """Return the minimum number of steps to a positive final reward, from each state that can reach one."""
        predecessors: dict[StateTuple, set[StateTuple]] = {}
        for state, outcomes_by_action in self._outcomes.items():
            for _, next_state, reward, episode_status in chain.from_iterable(outcomes_by_action):
                if episode_status == PLAYING or reward > 0:
                    target = next_state if episode_status == PLAYING else _REWARD_NODE
                    predecessors.setdefault(target, set()).add(state)
        distances = {_REWARD_NODE: 0}
        queue = list(distances)
        for state in queue:
            for predecessor in predecessors.get(state, set()) - distances.keys():
                distances[predecessor] = distances[state] + 1
                queue.append(predecessor)
        return distances


def _tabulate_exploration(exploration: Exploration) -> ResultTable:
    transitions = {
        snapshot: list(map(list_results, distributions)) for snapshot, distributions in exploration.transitions.items()
    }
    return ResultTable(list_results(exploration.starts), transitions)


def _are_actions_unchanged(exploration: Exploration) -> bool:
    """Return whether each action usually reaches the unwrapped environment unchanged, so that its name there holds."""
    stepper = exploration.stepper
    start_snapshot = next(iter(exploration.starts)).snapshot
    attribute_names = [attribute.name for attribute in stepper.tracker.attributes]
    if LAST_ACTION_ATTRIBUTE not in attribute_names:
        return True
    index = attribute_names.index(LAST_ACTION_ATTRIBUTE)
    with stepper.external_generators.isolate_state(0):
        for action in range(stepper.env.action_space.n):
            pairs = stepper.compute_distribution(start_snapshot, action).items()
            if sum(probability for result, probability in pairs if result.snapshot.values[index] == action) < 0.5:
                return False
    return True


@dataclass
class _SampledDynamics(CustomDynamics):
    """Calls the environment's `step` for every transition, with its generators seeded from the sampler."""

    source: _TabularGame
    name: str

    def __post_init__(self) -> None:
        self._snapshots = {self.source.states[snapshot]: snapshot for snapshot in self.source.exploration.transitions}

    def write_start_state(self, state: State, sampler: Sampler) -> None:
        state[:] = self._sample_outcome(self.source.exploration.initial_snapshot, RESET, sampler).state

    def apply_action(self, state: State, action: int, sampler: Sampler) -> tuple[float, int]:
        outcome = self._sample_outcome(self._snapshots[tuple(state.tolist())], int(action), sampler)
        state[:] = outcome.state
        return outcome.reward, outcome.ending

    def _sample_outcome(self, snapshot: EnvSnapshot, action: int, sampler: Sampler) -> Outcome:
        exploration = self.source.exploration
        with translate_environment_errors(self.name):
            with suppress(NewAttributeError):
                seed = sample_integer(sampler, _SEED_COUNT)
                result = exploration.reduce_result(exploration.stepper.sample_result(snapshot, action, seed))
                if result.snapshot in self.source.states:
                    return self.source.make_outcome(1.0, result)
            raise TrainerError("it reached a state too rare to find by sampling; draw its randomness from np_random")
