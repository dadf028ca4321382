"""The state that the training loop keeps between calls: the current step, and the label totals."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from core.domains.game import PLAYING
from core.jit import Ints
from core.jit.arrays import Arrays
from core.jit.situation import PERSON_ID
from core.training.episodes import EpisodeRecords, allocate_episode_records, write_episode_record

NONE = -1
"""The value of a row or an action that is not set."""
_Records = NDArray[Any]


class Step(NamedTuple):
    """A copy of the loop's current step: the fields of `LoopState.position`, and then of `LoopState.outcome`."""

    row: int
    """The current state, in which any pending action was taken; `NONE` between episodes."""
    action: int
    """The pending action, which has been taken but not learned from, so that a person can label it; or `NONE`."""
    next_row: int
    episode_status: int
    simulated_label: int
    """The simulated teacher's label on the latest action, or 0."""
    intended_action: int
    """The action that the next step takes instead of sampling the policy, or `NONE`."""
    episode_step_count: int
    episode_label_count: int
    step_count: int
    """The steps taken in all episodes."""
    reward: float
    reward_adjustment: float
    """The amount that the teacher adds to the learner's reward, but not to the return."""
    uniform_sample: float
    """The sample that selected the latest action's outcome."""
    episode_return: float


class TeacherTotals(NamedTuple):
    """One teacher's counts over a whole run."""

    right_count: int
    wrong_count: int
    observed_step_count: int
    error_count: int
    """The number of a simulated teacher's labels that contradict its own policy."""


def _make_record_dtype(scalar_type: type, *names: str) -> np.dtype[np.void]:
    return np.dtype([(name, scalar_type) for name in names], align=True)


# Saves store these records as plain arrays of numbers, so the order of their fields is fixed.
_POSITION_DTYPE = _make_record_dtype(
    np.int64,
    "row",
    "action",
    "next_row",
    "episode_status",
    "simulated_label",
    "intended_action",
    "episode_step_count",
    "episode_label_count",
    "step_count",
)
_OUTCOME_DTYPE = _make_record_dtype(np.float64, "reward", "reward_adjustment", "uniform_sample", "episode_return")
_CREDITS_DTYPE = _make_record_dtype(np.float64, "right_credit", "wrong_credit")
_TOTALS_DTYPE = _make_record_dtype(np.int64, "right_count", "wrong_count", "observed_step_count", "error_count")
_SAVED_DTYPES = {
    "ledger.cursor": _POSITION_DTYPE,
    "ledger.amounts": _OUTCOME_DTYPE,
    "ledger.tally": _CREDITS_DTYPE,
    "ledger.totals": _TOTALS_DTYPE,
}


class LoopState(NamedTuple):
    """The loop's own state, as structured arrays. Code outside `core.training` uses its methods, never its arrays."""

    position: _Records
    """Shape (1,): the integer fields of `Step`."""
    outcome: _Records
    """Shape (1,): the float fields of `Step`."""
    label_credits: _Records
    """Shape (rows, actions): the total credit of right labels and of wrong labels, from all teachers."""
    teacher_totals: _Records
    """Shape (teachers,): the fields of `TeacherTotals`."""

    @classmethod
    def allocate_arrays(cls, capacity: int, action_count: int, teacher_count: int) -> Self:
        """Return the state before the first episode, with `capacity` rows."""
        loop_state = cls(
            np.zeros(1, _POSITION_DTYPE),
            np.zeros(1, _OUTCOME_DTYPE),
            np.zeros((capacity, action_count), _CREDITS_DTYPE),
            np.zeros(teacher_count, _TOTALS_DTYPE),
        )
        loop_state.abandon_episode()
        return loop_state

    @classmethod
    def from_saved_arrays(cls, arrays: Arrays) -> Self:
        """Return a view of the loop state in a snapshot's `arrays`. This is the inverse of `get_saved_arrays`."""
        position, outcome, credits, totals = (arrays[name].view(dtype) for name, dtype in _SAVED_DTYPES.items())
        return cls(position, outcome, credits[..., 0], totals[..., 0])

    def get_saved_arrays(self) -> Arrays:
        """Return unstructured views of the arrays, keyed by the names that saves use."""
        arrays = self.position, self.outcome, self.label_credits[..., None], self.teacher_totals[..., None]
        return {name: array.view(array.dtype[0]) for name, array in zip(_SAVED_DTYPES, arrays, strict=True)}

    @property
    def step_count(self) -> int:
        """The steps taken in all episodes."""
        return int(self.position[0]["step_count"])

    @property
    def tick(self) -> int:
        """The number of steps taken plus the number learned from."""
        return 2 * self.step_count - int(self.position[0]["action"] != NONE)

    def get_step(self) -> Step:
        """Return the current state, the pending or intended action, and the episode's totals."""
        return Step(*self.position[0].item(), *self.outcome[0].item())

    def set_intended_action(self, action: int) -> None:
        """Make the next step take `action` instead of sampling the policy."""
        self.position[0]["intended_action"] = action

    def get_pending_episode(self) -> EpisodeRecords:
        """Return an array with the record of the episode that the pending step ended, or an empty one."""
        position, records = self.position[0], allocate_episode_records(1)
        totals = position[["episode_step_count", "episode_label_count", "episode_status"]].item()
        write_episode_record(records[0], self.outcome[0]["episode_return"], *totals)
        has_ended = position["action"] != NONE and position["episode_status"] != PLAYING
        return records[: int(has_ended)]

    def abandon_episode(self) -> None:
        """Discard the current episode and any pending or intended action, without recording or learning from them."""
        position = self.position[0]
        position["row"] = position["action"] = position["intended_action"] = NONE
        position["episode_step_count"] = position["episode_label_count"] = 0
        self.outcome[0]["episode_return"] = 0.0

    def add_label_credit(self, row: int, action: int, sign: int, credit: float) -> None:
        """Add `credit` to the right or wrong labels, as `sign` says, of `action` in `row`. This is a kernel."""
        credits = self.label_credits[row, action]
        credits["right_credit"] += credit if sign > 0 else 0.0
        credits["wrong_credit"] += 0.0 if sign > 0 else credit

    def get_label_credits(self, row: int) -> list[tuple[float, float]]:
        """Return the right and the wrong credit of each action in `row`, summed over teachers."""
        credits: list[tuple[float, float]] = self.label_credits[row].tolist()
        return credits

    def count_person_labels(self, sign: int, count: int, is_current_episode: bool) -> None:
        """Add `count`, which may be negative, to the person's total for `sign`, and perhaps to the episode's total."""
        self.teacher_totals[PERSON_ID]["right_count" if sign > 0 else "wrong_count"] += count
        self.position[0]["episode_label_count"] += count * is_current_episode

    @property
    def label_counts(self) -> Ints:
        """Each teacher's number of labels."""
        return np.asarray(self.teacher_totals["right_count"] + self.teacher_totals["wrong_count"])

    def get_teacher_totals(self) -> list[TeacherTotals]:
        """Return each teacher's totals, in order of teacher index."""
        return [TeacherTotals(*totals) for totals in self.teacher_totals.tolist()]

    def add_teacher_totals(self, teacher: int, totals: TeacherTotals) -> None:
        """Add `totals`, from another run, to those of `teacher`."""
        for field, count in totals._asdict().items():
            self.teacher_totals[teacher][field] += count

    @property
    def has_simulated_person_labels(self) -> bool:
        """Whether a simulated teacher's labels are attributed to the person, so that the label log lacks some."""
        return bool(self.teacher_totals[PERSON_ID]["error_count"])

    def mark_simulated_labels(self) -> None:
        """Set `has_simulated_person_labels`. The save format stores it in the person's unused error count."""
        self.teacher_totals[PERSON_ID]["error_count"] = 1
