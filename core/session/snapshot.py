"""The complete state of a session, with the earlier states that it can restore. A save is a serialised snapshot."""

from collections.abc import Callable
from typing import Any, NamedTuple

from core.agents.spec import AgentSpec
from core.domains.game import Game
from core.jit import State
from core.jit.arrays import Arrays
from core.session.label_log import AnswerEntry
from core.session.learning_curve import CurvePoints
from core.session.records import Entries
from core.session.types import Answer, Checkpoint, LabelEffect
from core.teachers.base import Teaching
from core.training.loop_state import LoopState


class LazySnapshot:
    """An earlier snapshot, which may be stored in serialised form until it is needed.

    Args:
        step_count: The snapshot's step count, which is available without deserialising it.
        source: The snapshot, or a function that deserialises it.
    """

    def __init__(self, step_count: int, source: Snapshot | Callable[[], Snapshot]) -> None:
        self.step_count = step_count
        self.source = source
        self.packed: Any = None
        """The serialised form, which `core.storage` caches here."""

    def get_snapshot(self) -> Snapshot:
        """Return the snapshot, deserialising it if necessary."""
        return source if isinstance(source := self.source, Snapshot) else source()


class Press(NamedTuple):
    """One entry of the undo stack."""

    snapshot_before: LazySnapshot
    result: LabelEffect | Answer


class SessionHistory(NamedTuple):
    """A session's checkpoint tree, undo stack and replay origin."""

    checkpoints: tuple[tuple[Checkpoint, LazySnapshot], ...] = ()
    """The checkpoint with id n is at index n - 1, and a parent precedes its children."""
    parent_id: int = 0
    """The id of the checkpoint that the current state descends from, or 0."""
    has_new_presses: bool = False
    """Whether there has been a press or an undo since that checkpoint."""
    presses: tuple[Press, ...] = ()
    """The undo stack, oldest first."""
    replay_origin: LazySnapshot | None = None
    """A snapshot that predates the presses dropped from the undo stack. Relabelling one of them replays from here."""


class Snapshot(NamedTuple):
    """An immutable copy of a `Session`. The fields correspond to its attributes."""

    game: Game
    agent: AgentSpec
    teaching: Teaching
    seed: int
    teacher_names: tuple[str, ...]
    states: State
    """The result of `Runner.get_states`."""
    arrays: Arrays
    """The result of `Runner.get_arrays`."""
    rng_state: dict[str, Any]
    curve_points: CurvePoints
    curve_totals: tuple[int, float, int]
    labels: Entries
    answers: tuple[AnswerEntry, ...]
    transitions: Entries
    pace: str
    metadata: dict[str, Any]
    undo_history: SessionHistory

    @property
    def copied_bytes(self) -> int:
        """The size of the arrays that are copies. The logs and the curve are views of the session's."""
        return self.states.nbytes + sum(array.nbytes for array in self.arrays.values())

    @property
    def step_count(self) -> int:
        """See `LoopState.step_count`."""
        return LoopState.from_saved_arrays(self.arrays).step_count

    @property
    def tick(self) -> int:
        """See `LoopState.tick`."""
        return LoopState.from_saved_arrays(self.arrays).tick

    def without_logs(self) -> Snapshot:
        """Return a copy with no curve points, transitions or undo history, for `Session.rewind_to_snapshot`."""
        return self._replace(
            curve_points=self.curve_points[:0].copy(),
            transitions=self.transitions[:0].copy(),
            undo_history=SessionHistory(),
        )
