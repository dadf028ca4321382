"""A custom game's predicates, evaluated for every state of its transition table so that compiled code can read them."""

from typing import NamedTuple

import numpy as np

from core.domains.game import Game, cache_per_game
from core.jit import Ints, State
from core.mdp.state_index import StateIndex
from core.mdp.transition_table import get_transition_table
from core.rules.predicate_vocabulary import PredicateVocabulary
from core.rules.vocabulary import Vocabulary


class TabulatedPredicates(NamedTuple):
    """A predicate source that looks up precomputed values."""

    state_index: StateIndex
    masks: Ints
    """Shape (states, masks): what the game's own predicate source writes for each state."""

    def write_predicates(self, state: State, predicate_masks: Ints) -> None:
        """Copy the masks of `state` to `predicate_masks`."""
        state_masks = self.masks[self.state_index.find_row(state)]
        for index in range(len(predicate_masks)):
            predicate_masks[index] = state_masks[index]


@cache_per_game
def tabulate_vocabulary(game: Game) -> Vocabulary:
    """Return the vocabulary of `game`, with its predicates tabulated if it is a `PredicateVocabulary`."""
    if not isinstance(vocabulary := game.vocabulary, PredicateVocabulary):
        return vocabulary
    state_index = get_transition_table(game).state_index
    masks = np.zeros((len(state_index.states), vocabulary.mask_count), np.int64)
    for state, state_masks in zip(state_index.states, masks, strict=True):
        vocabulary.predicate_source.write_predicates(state, state_masks)
    return vocabulary.replace_predicate_source(TabulatedPredicates(state_index, masks))
