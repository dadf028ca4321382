"""The planner that feature-q uses if features are inadequate: optimistic value iteration on a counted model.

Each action's optimism decays geometrically with its samples, so a bound on the game's values that is a thousand times
too high costs only about a dozen more samples of each action.
"""

import math
from typing import Annotated, NamedTuple, Self

import numpy as np

from core.agents.base import Task
from core.agents.learners.backup_queue import BackupQueue
from core.agents.learners.counted_model import CountedModel
from core.agents.sampling import find_greedy_actions, find_max_value, normalise_weights
from core.jit import Floats, Ints, has, kernel
from core.jit.situation import TRANSIENT_ROW_COUNT, Situation
from core.utils.saved_keys import SavedAs


class Tuning(NamedTuple):
    """The hyperparameters of the planner. `python -m benchmarks.learners` measures their effect."""

    max_discount: float = 0.999
    """Without discounting, a cycle with zero reward would keep its initial optimistic value forever."""
    optimism_decay: float = 0.6
    """The factor by which each sample multiplies an action's optimism."""
    max_backups_per_step: int = 16
    """It is independent of the size of the board."""
    value_tolerance: float = 1e-6
    """A smaller relative change in a state's value is not propagated."""
    tie_tolerance: float = 1e-9
    """Actions whose values are within this relative distance of the maximum are all greedy."""
    non_greedy_weight: float = 1e-4
    """π_R of a non-greedy action, relative to a greedy one. It ensures that a label can always change π."""


TUNED = Tuning()

_MAX_OPTIMISTIC_SAMPLES = 200
"""From this many samples on, an action's optimism is exactly 0."""
_PER_STATE_KEYS = (
    "model.samples",
    "model.earned",
    "model.first_out",
    "model.first_in",
    "agenda.after",
    "value",
    "legal",
)


@kernel
def optimistic_model_backup(
    q_offset: float, self_loop_weight: float, vmax: float, decay: float, sample_count: int
) -> tuple[float, float]:
    """Return Q(s,a) = (1 - h)·(R̂(s,a) + γ·Σ_s′ T̂(s,a,s′)·V(s′)) + h·`vmax`, where h = `decay`^`sample_count`.

    The bracket is given, and Q is returned, as the two terms of `q_offset` + `self_loop_weight`·V(s).
    """
    optimism = math.exp(math.log(decay) * sample_count) if sample_count < _MAX_OPTIMISTIC_SAMPLES else 0.0
    return (1.0 - optimism) * q_offset + optimism * vmax, (1.0 - optimism) * self_loop_weight


class Planner(NamedTuple):
    """Maintains optimistic state values on a counted model, with a bounded number of backups per step."""

    model: Annotated[CountedModel, SavedAs("model")]
    queue: Annotated[BackupQueue, SavedAs("agenda")]
    state_values: Annotated[Floats, SavedAs("value")]
    """V, of shape (rows,)."""
    legal_actions: Annotated[Ints, SavedAs("legal")]
    """Shape (rows,): each state's action mask, or 0 until the planner has visited the state."""
    used_row_count: Annotated[Ints, SavedAs("extent")]
    """One element: the highest visited row, plus 1."""
    vmax: float
    discount: float

    @classmethod
    def create_empty(cls, task: Task, discount: float | None) -> Self:
        """Not a kernel. Return a planner with no samples. If `discount` is None, it uses that of `task`, capped."""
        return cls(
            model=CountedModel.create_empty(task),
            queue=BackupQueue.create_empty(task.rows),
            state_values=np.zeros(task.rows),
            legal_actions=np.zeros(task.rows, np.int64),
            used_row_count=np.zeros(1, np.int64),
            vmax=max(float(task.highest_value), 0.0),
            discount=discount or min(task.discount, TUNED.max_discount),
        )

    def reset_row(self, row: int) -> None:
        """Initialise `row`, which is new, as unvisited."""
        self.model.reset_row(row)
        self.queue.reset_row(row)
        self.state_values[row] = 0.0
        self.legal_actions[row] = 0

    def get_used_lengths(self) -> dict[str, int]:
        """Not a kernel. Return each array's used length, by save key, so that an unused planner saves no rows."""
        lengths = dict.fromkeys(_PER_STATE_KEYS, int(self.used_row_count[0]))
        return lengths | {"model.links": self.model.count_used_links()}

    def count_visits(self, row: int) -> int:
        """Return the number of samples of all actions in `row`."""
        visit_count = 0
        for action in range(self.model.sample_counts.shape[1]):
            visit_count += self.model.sample_counts[row, action]
        return visit_count

    def register_state(self, situation: Situation) -> None:
        """On the first visit to `situation`, record its legal actions and set its value to `vmax`."""
        if not self.legal_actions[situation.row]:
            self.state_values[situation.row] = self.vmax
            self.legal_actions[situation.row] = situation.legal
            self.used_row_count[0] = max(self.used_row_count[0], situation.row + 1)

    def update_plan(
        self, situation: Situation, action: int, reward: float, next_situation: Situation, terminal: bool
    ) -> None:
        """Record a transition, and back up `situation` and then queued states, up to `max_backups_per_step` in all."""
        if situation.row < TRANSIENT_ROW_COUNT:
            return
        self.register_state(situation)
        self.register_state(next_situation)
        row = situation.row
        self.model.record_transition(row, action, reward, next_situation.row, terminal, self.discount * self.vmax)
        for remaining_backups in range(TUNED.max_backups_per_step, 0, -1):
            self.back_up_state(row)
            if remaining_backups == 1 or self.queue.is_empty():
                break
            row = self.queue.pop_row()

    def compute_q_terms(self, row: int, action: int) -> tuple[float, float]:
        """Return the optimistic Q(`row`, `action`) as the two terms of q_offset + self_loop_weight·V(s)."""
        sample_count = self.model.sample_counts[row, action]
        if sample_count == 0:
            return self.vmax, 0.0
        q_offset, self_loop_weight = self.model.compute_q_terms(row, action, self.state_values, self.discount)
        return optimistic_model_backup(q_offset, self_loop_weight, self.vmax, TUNED.optimism_decay, sample_count)

    def back_up_state(self, row: int) -> None:
        """Recompute V(`row`). If it changes by more than the tolerance, store it and queue the row's predecessors."""
        new_value = -math.inf
        for action in range(self.model.sample_counts.shape[1]):
            if has(self.legal_actions[row], action):
                q_offset, self_loop_weight = self.compute_q_terms(row, action)
                new_value = max(new_value, q_offset / (1.0 - self_loop_weight))
        if abs(new_value - self.state_values[row]) > TUNED.value_tolerance * abs(new_value):
            self.state_values[row] = new_value
            self.queue.push_predecessors(self.model, row, 1)

    def compute_q(self, row: int, action: int) -> float:
        """Return the optimistic Q(`row`, `action`)."""
        q_offset, self_loop_weight = self.compute_q_terms(row, action)
        return float(q_offset + self_loop_weight * self.state_values[row])

    def write_policy(self, situation: Situation, bias: Floats, out: Floats) -> None:
        """Write to `out` the policy that is greedy on Q + `bias`, except for `non_greedy_weight`."""
        for action in range(len(out)):
            out[action] = self.compute_q(situation.row, action) + bias[action]
        tolerance = TUNED.tie_tolerance * abs(find_max_value(out, situation.legal))
        greedy_actions = find_greedy_actions(out, situation.legal, tolerance)
        for action in range(len(out)):
            non_greedy_weight = TUNED.non_greedy_weight if has(situation.legal, action) else 0.0
            out[action] = 1.0 if has(greedy_actions, action) else non_greedy_weight
        normalise_weights(out)

    def is_valid(self, row_count: int) -> bool:
        """Not a kernel. Return whether arrays loaded from a file, with `row_count` rows in use, are safe to use."""
        return bool(
            0 <= self.used_row_count[0] <= row_count
            and np.isfinite(self.state_values[:row_count]).all()
            and self.model.is_valid(row_count)
            and self.queue.is_valid(row_count)
        )
