"""The policy of the `wish` teacher, whose rule is one clause of the game's vocabulary."""

from typing import NamedTuple

import numpy as np

from core.domains.game import PLAYING, Game, cache_per_game
from core.domains.sampler import make_sampler
from core.jit import Ints, State, get_nth_action, kernel
from core.mdp.dynamics_simulator import copy_dynamics
from core.mdp.simulator import Simulator
from core.mdp.tabulated_predicates import tabulate_vocabulary
from core.mdp.transition_table import get_transition_table
from core.rules.vocabulary import ACTION_BITS, ACTIVE_RULE_COUNT, ALLOWED_SHIFT, MAX_CLAUSES, NO_CLAUSE, RuleEvaluator
from core.teachers.oracle import TabulatedPolicy, TeacherPolicy
from core.utils.errors import TrainerError, make_unknown_name_error

_MAX_TABULATED_STATES = 5000
"""Up to this many states, the rule is evaluated for all at once, and the teacher shares the oracle's compiled loop."""
_MAX_CANDIDATE_CLAUSES, _MAX_PATH_STEPS = 32, 60


@kernel
def _get_approved_actions[VerdictT: (int, Ints)](verdict: VerdictT) -> VerdictT:
    """Return the bit mask of the best actions in `verdict`, or of its allowed actions if it has no best ones.

    A verdict packs the best actions in its lowest bits, and the allowed ones from bit `ALLOWED_SHIFT`. This has no
    branch, so that it also applies elementwise to an array.
    """
    shift = ALLOWED_SHIFT * ((verdict & ACTION_BITS) == 0)
    actions: VerdictT = (verdict >> shift) & ACTION_BITS
    return actions


class RulePolicy(NamedTuple):
    """A `TeacherPolicy` that evaluates its rule at each call. `state` and `verdicts` are scratch."""

    evaluator: RuleEvaluator
    state: State
    verdicts: Ints

    def get_best_actions(self, simulator: Simulator, row: int) -> int:
        simulator.write_state(row, self.state)
        self.evaluator.write_verdicts(self.state, self.verdicts)
        return int(_get_approved_actions(self.verdicts[0]))


def make_rule_policy(game: Game, clause_text: str, uses_table: bool) -> TeacherPolicy:
    """Return the policy that follows one clause of the vocabulary of `game`.

    Args:
        clause_text: The clause, in lower case; or "" for the game's default.
        uses_table: Whether the policy will be called with a `TableSimulator`.

    Raises:
        TrainerError: If the game has no clauses, or none with that text.
    """
    clause_texts = [clause.text.lower() for clause in game.vocabulary.clauses]
    if not clause_texts:
        raise TrainerError(f"{game.name} has no words for a teacher's wish")
    if clause_text and clause_text not in clause_texts:
        raise make_unknown_name_error(f"wish on {game.name}", clause_text, clause_texts)
    clause = clause_texts.index(clause_text) if clause_text else _choose_default_clause(game)
    if uses_table and len(states := get_transition_table(game).state_index.states) <= _MAX_TABULATED_STATES:
        if clause not in (policies := _get_tabulated_policies(game)):
            verdicts = game.vocabulary.compute_verdicts(states, _make_rules([clause]))
            policies[clause] = TabulatedPolicy(_get_approved_actions(verdicts[:, 0]))
        return policies[clause]
    vocabulary = tabulate_vocabulary(game) if uses_table else game.vocabulary
    evaluator = vocabulary.make_evaluator()
    vocabulary.set_rules(evaluator, _make_rules([clause] * ACTIVE_RULE_COUNT))
    return RulePolicy(evaluator, game.sample_start_state(), np.zeros(ACTIVE_RULE_COUNT, np.int64))


@cache_per_game
def _choose_default_clause(game: Game) -> int:
    """Return the index of the likeliest clause that changes the play.

    It follows the unconstrained policy from the start. The clause must have a best action in every state on that path,
    and should share none with the unconstrained policy in at least one.
    """
    vocabulary, dynamics, state = game.vocabulary, copy_dynamics(game), game.sample_start_state()
    if not vocabulary.plans_paths:
        return 0
    path_states, unconstrained_actions = [], []
    for uniform_sample in np.random.default_rng(0).random(_MAX_PATH_STEPS):
        verdict = int(vocabulary.compute_verdicts(state[None], _make_rules([NO_CLAUSE]))[0, 0])
        action_mask = _get_approved_actions(verdict)
        path_states.append(state.copy())
        unconstrained_actions.append(action_mask)
        action = get_nth_action(action_mask or dynamics.get_legal_actions(state), 0)
        _, episode_status = dynamics.apply_action(state, action, make_sampler(uniform_sample))
        if episode_status != PLAYING:
            break
    clauses = list(range(min(len(vocabulary.clauses), _MAX_CANDIDATE_CLAUSES)))
    # Shape (path states, clauses).
    best_actions = vocabulary.compute_verdicts(np.array(path_states), _make_rules(clauses)) & ACTION_BITS
    is_satisfiable = best_actions.all(axis=0)
    changes_play = ((best_actions & np.array(unconstrained_actions)[:, None]) == 0).any(axis=0)
    return int((is_satisfiable * (1 + changes_play)).argmax())


@cache_per_game
def _get_tabulated_policies(game: Game) -> dict[int, TabulatedPolicy]:
    """Return the mutable cache of the tabulated policies of `game`, by clause index."""
    return {}


def _make_rules(clauses: list[int]) -> Ints:
    """Return a one-clause rule for each of `clauses`, with shape (len(clauses), MAX_CLAUSES)."""
    rules = np.full((len(clauses), MAX_CLAUSES), NO_CLAUSE, np.int64)
    rules[:, 0] = clauses
    return rules
