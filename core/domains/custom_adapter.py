"""Adapts a `CustomGame` to the `Game` interface, whose dynamics work on arrays and a sampler."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.domains.custom import CustomGame, Outcome, StateTuple, validate_action_count
from core.domains.custom_validation import PurityChecker
from core.domains.game import PLAYING, Game, Piece, Scene
from core.domains.sampler import Sampler, sample_bernoulli
from core.grid.geometry import Cell
from core.jit import Floats, Ints, State, has
from core.rules.predicate_vocabulary import PredicateVocabulary, format_action_predicates
from core.utils.errors import TrainerError

_MAX_PREDICATE_PAIRS = 300
_PROBED_STATE_COUNT = 40
_MAX_REPEAT_COUNT = 1000


def _sample_choice[ChoiceT: (tuple[float, StateTuple], Outcome)](
    choices: Sequence[ChoiceT], sampler: Sampler
) -> ChoiceT:
    """Draw one of `choices`, each of which has its probability as its first element."""
    support = [choice for choice in choices if choice[0] > 0]
    remaining_probability = sum(choice[0] for choice in support)
    if abs(remaining_probability - 1.0) > 1e-6:
        raise TrainerError(f"the chances of a game's outcomes must add up to 1, not {remaining_probability:g}")
    for choice in support[:-1]:
        if sample_bernoulli(sampler, choice[0] / remaining_probability):
            return choice
        remaining_probability -= choice[0]
    return support[-1]


@dataclass
class CustomDynamics:
    """Implements `Dynamics` and `PredicateSource` by calling the methods of `source`. It cannot be compiled."""

    source: CustomGame

    def write_start_state(self, state: State, sampler: Sampler) -> None:
        state[:] = _sample_choice(self._list_starts(), sampler)[1]

    def get_legal_actions(self, state: State) -> int:
        state_tuple = tuple(state.tolist())
        legal_actions = sum(1 << action for action in set(self._list_legal_actions(state_tuple)))
        if not 0 < legal_actions < 1 << len(self.source.actions):
            raise TrainerError(
                f"legal({state_tuple}) must return one or more actions in [0, {len(self.source.actions)})"
            )
        return legal_actions

    def apply_action(self, state: State, action: int, sampler: Sampler) -> tuple[float, int]:
        outcome = _sample_choice(self._list_outcomes(tuple(state.tolist()), int(action)), sampler)
        state[:] = outcome.state
        return float(outcome.reward), outcome.ending

    def compute_potential(self, state: State) -> float:
        return float(self._call_source("potential", self.source.potential, tuple(state.tolist())))

    def write_features(self, state: State, features: Floats) -> None:
        state_tuple = tuple(state.tolist())
        for action in self._list_legal_actions(state_tuple):
            features[action] = self._call_source("describe", self.source.describe, state_tuple, action)

    def write_predicates(self, state: State, predicate_masks: Ints) -> None:
        """Fill `predicate_masks` for `state`.

        The order is the legal actions, one mask per action, one mask per word, and 0 or 1 per circumstance.
        """
        source, state_tuple = self.source, tuple(state.tolist())
        legal_actions = self.get_legal_actions(state)
        actions = set(self._list_legal_actions(state_tuple))
        action_masks = [legal_actions & 1 << action for action in range(len(source.actions))]
        word_masks = [
            sum(1 << action for action in actions if self._call_source(text, predicate, state_tuple, action))
            for text, predicate in source.words.items()
        ]
        circumstance_values = [
            bool(self._call_source(text, predicate, state_tuple)) for text, predicate in source.circumstances.items()
        ]
        predicate_masks[:] = [legal_actions, *action_masks, *word_masks, *circumstance_values]

    def _call_source[ResultT](self, name: str, method: Callable[..., ResultT], *arguments: Any) -> ResultT:
        return method(*arguments)

    def _list_starts(self) -> Sequence[tuple[float, StateTuple]]:
        return self._call_source("starts", self.source.starts)

    def _list_legal_actions(self, state: StateTuple) -> Sequence[int]:
        return self._call_source("legal", self.source.legal, state)

    def _list_outcomes(self, state: StateTuple, action: int) -> Sequence[Outcome]:
        return self._call_source("outcomes", self.source.outcomes, state, action)


@dataclass
class _CheckedDynamics(CustomDynamics):
    """Routes every call of a user's code through `checker`."""

    checker: PurityChecker

    def verify_purity(self) -> None:
        """Call every method on the first states in breadth-first order, and raise TrainerError if one is impure."""
        source = self.source
        action_count = len(source.actions)
        mask_count = 1 + action_count + len(source.words) + len(source.circumstances)
        queue = [tuple(map(int, start)) for probability, start in self._list_starts() if probability > 0]
        del queue[_PROBED_STATE_COUNT:]
        for state_tuple in queue:
            state = np.array(state_tuple, np.int32)
            self.compute_potential(state)
            if source.features:
                self.write_features(state, np.zeros((action_count, len(source.features))))
            self.write_predicates(state, np.zeros(mask_count, np.int64))
            for action in range(action_count):
                if not has(self.get_legal_actions(state), action):
                    continue
                for outcome in self._list_outcomes(state_tuple, action):
                    next_state = tuple(map(int, outcome.state))
                    is_expandable = outcome.chance > 0 and outcome.ending == PLAYING
                    if is_expandable and len(queue) < _PROBED_STATE_COUNT and next_state not in queue:
                        queue.append(next_state)
        attributes = getattr(source, "__dict__", {}).values()
        self.checker.repeat_recorded_calls(attributes, min(int(source.step_cap), _MAX_REPEAT_COUNT))

    def _call_source[ResultT](self, name: str, method: Callable[..., ResultT], *arguments: Any) -> ResultT:
        return self.checker.call_method(name, method, *arguments)


@dataclass(eq=False, kw_only=True)
class _AdaptedGame(Game):
    source: CustomGame
    dynamics: CustomDynamics
    known_states: Container[StateTuple] | None

    def are_valid_states(self, states: State) -> bool:
        if not super().are_valid_states(states):
            return False
        return self.known_states is None or all(tuple(state) in self.known_states for state in states.tolist())

    def build_scene(self, state: State) -> Scene:
        rows, player_cell = self.source.draw(tuple(state.tolist()))
        width = max(map(len, rows))
        padded_rows = [[*row, *["floor"] * (width - len(row))] for row in rows]
        return Scene(padded_rows, Piece("walker", player_cell))

    def make_vocabulary(self) -> PredicateVocabulary:
        predicates = [*format_action_predicates(self.actions), *self.source.words]
        circumstances = list(self.source.circumstances)
        pair_count = len(predicates) * (1 + len(circumstances))
        if len(set(predicates)) < len(predicates) or pair_count > _MAX_PREDICATE_PAIRS:
            raise TrainerError(
                f"{self.name}'s actions and words must all differ, and make at most {_MAX_PREDICATE_PAIRS} pairs"
                " with its circumstances"
            )
        return PredicateVocabulary(predicates, circumstances, self.dynamics)

    def relocate_player(self, state: State, cell: Cell) -> State | None:
        relocated_state = self.source.with_player_at(tuple(state.tolist()), cell)
        return None if relocated_state is None else np.array(relocated_state, np.int32)


def adapt_custom_game(name: str, source: CustomGame) -> Game:
    """Return `source` as the game `name`. Raise TrainerError if it has too many actions or an impure method."""
    validate_action_count(name, len(source.actions))
    dynamics = _CheckedDynamics(source, PurityChecker(name))
    dynamics.verify_purity()
    return build_adapted_game(name, dynamics)


def build_adapted_game(
    name: str, dynamics: CustomDynamics, layout: str = "", known_states: Container[StateTuple] | None = None
) -> Game:
    """Return the game `name` with `dynamics` and `layout`, without validating its source.

    If `known_states` is not None, only the states in it are valid.
    """
    source = dynamics.source
    return _AdaptedGame(
        name=name,
        kind=name,
        layout=layout,
        dynamics=dynamics,
        actions=tuple(source.actions),
        features=tuple(source.features),
        bounds=np.full(len(source.starts()[0][1]), 2**31, np.int64),
        discount=float(source.discount),
        step_cap=int(source.step_cap),
        highest_value=float(source.highest_value),
        lowest_value=float(source.lowest_value),
        max_outcome_count=source.most_outcomes,
        compilable=False,
        has_potential=getattr(source.potential, "__func__", None) is not CustomGame.potential,
        known_states=known_states,
        source=source,
    )
