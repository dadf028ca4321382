"""An agent's observation of one state, and the constants that agents share with teachers and the training loop."""

from typing import NamedTuple

from core.jit import Floats, State

TRANSIENT_ROW_COUNT = 2
"""The first rows of every table alternate in holding states that are visited but not stored."""

PERSON_ID, ORACLE_ID = 0, 1
"""The teacher IDs of the player and the simulated teacher. Further people have higher IDs."""
NO_TEACHER_ID = -1

POSITIVE_LABEL, NEGATIVE_LABEL = 1, -1


class Situation(NamedTuple):
    """All that an agent observes of one state."""

    row: int
    """The state's index in the agent's tables. Rows are assigned in order of first visit."""
    legal: int
    """The legal actions, as a bit mask."""
    potential: float
    """The shaping potential Φ(s)."""
    features: Floats
    """Shape (actions, features). It has no columns unless the agent uses features."""
    state: State
    """The game's state vector, on which the predicates of its vocabulary are evaluated."""
