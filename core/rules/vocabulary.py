"""What a game tells an agent about the things that a teacher might want. No word says that it is wanted."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

from core.jit import Ints, State

MAX_CLAUSES = 3
NO_CLAUSE = -1
"""A wish is a row of MAX_CLAUSES clause numbers, filled up with this. With no clause it is to play well."""
ACTIVE_RULE_COUNT = 8
ALLOWED_SHIFT, RISKY_SHIFT = 10, 20
ACTION_BITS = (1 << ALLOWED_SHIFT) - 1
"""A wish's verdict on a state is three sets of moves in one number:
`best | allowed << ALLOWED_SHIFT | risky << RISKY_SHIFT`.

`allowed` moves keep the wish and are as safe as any that do. `best` are those of them that begin its
shortest way, or none where it has no way to offer. `risky` moves would be allowed by someone less careful.
"""


class Clause(NamedTuple):
    text: str
    """Completes "You want me to ...". Saves know a clause by it."""
    prior: float
    """A board's clauses add up to 1."""
    representative: int
    """The number of the first clause that comes to much the same. Such clauses make one guess."""


class Hypothesis(NamedTuple):
    """Something that the agent takes its teacher to want."""

    text: str
    """Completes "You want me to ..."."""
    chance: float
    cells: tuple[tuple[int, int], ...] = ()
    """The place on the board that it speaks of, if any."""


class RuleEvaluator(Protocol):
    """A kernel that follows a few wishes while the agent plays."""

    def write_verdicts(self, state: State, verdicts: Ints) -> None:
        """Write the verdict of each wish that it was last aimed at."""


class Vocabulary(Hashable, Protocol):
    @property
    def clauses(self) -> Sequence[Clause]: ...

    @property
    def plans_paths(self) -> bool:
        """Whether verdicts name best moves. If not, playing well cannot be told from anything else."""

    @property
    def verdict_cost(self) -> int:
        """About what one verdict costs, in cells searched."""

    def get_clause_cells(self, clause: int) -> tuple[tuple[int, int], ...]:
        """The place that a clause speaks of, if any."""

    def compute_verdicts(self, states: State, rules: Ints) -> Ints:
        """For each state, each wish's verdict."""

    def make_evaluator(self) -> RuleEvaluator:
        """A new follower, which is aimed at nothing yet."""

    def set_rules(self, evaluator: RuleEvaluator, rules: Ints) -> None:
        """Have `evaluator` follow these wishes, of which there are ACTIVE_RULE_COUNT."""
