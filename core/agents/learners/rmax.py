"""R-max (Brafman and Tennenholtz 2002), and its shaped form (Asmuth, Littman and Zinkov 2008).

A state-action pair with fewer than m samples is unknown, and has the value Φ(s), which for plain R-max is vmax. The
known pairs are planned on the counted model each time a pair becomes known, and again as the counts grow. Planning is
incremental: it starts at the states whose counts have changed, and propagates only through those whose values change.

On a large board a small change can reach nearly every state, so planning has a budget of backups. The next plan resumes
one that the budget truncated, and until then the states that the agent visits are backed up on each step.
"""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from core.agents.base import Learner, Task, scratch_for, setting
from core.agents.learners.backup_queue import BackupQueue
from core.agents.learners.counted_model import CountedModel
from core.agents.sampling import add_uniform_mass, find_greedy_actions, find_max_value
from core.jit import Floats, has, kernel
from core.jit.situation import TRANSIENT_ROW_COUNT, Situation
from core.utils.saved_keys import SavedAs


class Tuning(NamedTuple):
    """The schedule, budget and tolerances of R-max's planning. `benchmarks/rmax.py` measures their effect."""

    drift_threshold: float = 0.5
    """A plan is due once the logarithms of the known pairs' sample counts have grown by this much in total."""
    delay_per_backup: float = 4.0
    """A due plan is delayed by this many steps for each backup of the previous plan."""
    max_delay_fraction: float = 0.25
    """That delay is at most this fraction of all steps so far."""
    backups_per_step: float = 32.0
    """Each step adds this many backups to the budget."""
    extra_backups: float = 8e6
    """Plans may overdraw the budget by this many backups, which covers small boards in full."""
    cached_row_count: float = 1000.0
    max_backup_cost: float = 16.0
    """In a large table a backup is memory-bound, so it costs 1 per `cached_row_count` rows, up to this."""
    value_tolerance: float = 2.5e-7
    """A smaller change in a state's value, relative to the value scale, is not propagated."""
    tie_tolerance: float = 1e-6
    """Actions within this distance of the maximum, relative to the value scale, are all greedy."""
    max_scale_ratio: float = 100.0
    """The value scale is the game's bound, but at most this many times the value being compared."""
    min_scale_fraction: float = 1e-6
    """The value scale is at least this fraction of the game's bound."""


TUNED = Tuning()

DRIFT, _NEXT_PLAN_STEP, STEP_COUNT, ROW_COUNT, PLANNED_M, PLANNED_VMAX = range(6)
"""The elements of `schedule`: the drift since the last plan, the earliest step for a plan that drift triggers, the
steps and rows so far, and the m and vmax of the last plan."""
_SPENT_BACKUPS, IS_TRUNCATED = range(2)
"""The elements of `budget`: the backups that were spent or expired unused, and 1 if the last plan was truncated."""


@kernel
def rmax_backup(
    model: CountedModel,
    row: int,
    m: int,
    state_values: Floats,
    discount: float,
    vmin: float,
    q: Floats,
    self_loop_weights: Floats,
) -> float:
    """Return V(s) = max(`vmin`, max_a Q(s,a)) for the state at `row`, given its successors' `state_values`.

        Q(s,a) = Φ(s)                                if the pair has fewer than `m` samples,
                 R̂(s,a) + γ·Σ_s′ T̂(s,a,s′)·V(s′)     otherwise.

    Args:
        q: Shape (actions,). It holds Φ(s) for the unknown actions, and receives Q for the known ones.
        self_loop_weights: Shape (actions,). It receives each action's γ·T̂(s,a,s).
    """
    # Without discounting or the bound vmin, the values of a model with no terminal transition would diverge.
    value = vmin
    for action in range(len(q)):
        self_loop_weights[action] = 0.0
        if model.sample_counts[row, action] >= m:
            q[action], self_loop_weights[action] = model.compute_q_terms(row, action, state_values, discount)
        if self_loop_weights[action] < 1.0:
            value = max(value, q[action] / (1.0 - self_loop_weights[action]))  # Solves V = q + weight·V.
    for action in range(len(q)):
        q[action] += self_loop_weights[action] * value
    return value


@kernel
def _compute_value_scale(bound: float, value: float) -> float:
    """Return the scale of tolerances near `value`. A loose `bound` alone would hide all changes and tie all actions."""
    return min(abs(bound), max(TUNED.max_scale_ratio * abs(value), TUNED.min_scale_fraction * abs(bound)))


class _State(NamedTuple):
    model: Annotated[CountedModel, SavedAs("model")]
    q: Annotated[Floats, SavedAs("q")]
    """Shape (rows, actions): Q as of each state's last backup, with -inf for illegal actions."""
    state_values: Annotated[Floats, SavedAs("value")]
    """V, of shape (rows,)."""
    unknown_values: Annotated[Floats, SavedAs("hope")]
    """Shape (rows,): Q of an unknown action, which is Φ(s) if `is_shaped`, and otherwise `vmax`."""
    queue: Annotated[BackupQueue, SavedAs("agenda")]
    schedule: Annotated[Floats, SavedAs("schedule")]
    budget: Annotated[Floats, SavedAs("allowance")]
    m: int
    is_frozen: bool
    """Whether a pair's counts stop at `m` samples."""
    extra_backups: float
    discount: float
    vmax: float
    vmin: float
    is_shaped: bool
    scratch: Floats


class RMax(_State, Learner):
    """R-max: plans on a model, and hopes for the best of every move it hardly knows."""

    compilable = supports_potential = has_model = True

    @dataclass(frozen=True)
    class Settings:
        m: int = setting(5, "the tries after which a move is known", 1, 1_000_000)
        model: str = setting("growing", "whether a known move's counts go on", choices=("growing", "frozen"))
        plans: str = setting("bounded", "whether a long plan may be finished later", choices=("bounded", "whole"))
        vmax: float | None = setting(None, "the value of the unknown; default: the game's highest", -1e9, 1e9)

    @classmethod
    def build(cls, task: Task, settings: Settings) -> Self:
        vmax = float(task.highest_value if settings.vmax is None else settings.vmax)
        return cls(
            model=CountedModel.create_empty(task),
            q=np.zeros((task.rows, task.actions)),
            state_values=np.zeros(task.rows),
            unknown_values=np.zeros(task.rows),
            queue=BackupQueue.create_empty(task.rows),
            schedule=np.array([0.0, 0.0, 0.0, 0.0, settings.m, vmax]),
            budget=np.zeros(2),
            m=settings.m,
            is_frozen=settings.model == "frozen",
            extra_backups=TUNED.extra_backups if settings.plans == "bounded" else math.inf,
            discount=task.discount,
            vmax=vmax,
            vmin=task.lowest_value,
            is_shaped=task.shaped,
            scratch=scratch_for(task),
        )

    def meet(self, situation: Situation) -> None:
        self.model.reset_row(situation.row)
        self.queue.reset_row(situation.row)
        unknown_value = situation.potential if self.is_shaped else self.vmax
        self.state_values[situation.row] = self.unknown_values[situation.row] = unknown_value
        for action in range(self.q.shape[1]):
            self.q[situation.row, action] = unknown_value if has(situation.legal, action) else -math.inf

    def learn(
        self, situation: Situation, action: int, reward: float, next_situation: Situation, terminal: bool
    ) -> None:
        schedule, row, next_row = self.schedule, situation.row, next_situation.row
        sample_count = self.model.sample_counts[row, action] + 1
        schedule[ROW_COUNT] = max(schedule[ROW_COUNT], max(row, next_row) + 1.0)
        schedule[STEP_COUNT] += 1.0
        has_new_settings = schedule[PLANNED_M] != self.m or schedule[PLANNED_VMAX] != self.vmax
        if has_new_settings:
            self.apply_settings()
        is_counted = row >= TRANSIENT_ROW_COUNT and not (self.is_frozen and sample_count > self.m)
        if is_counted:
            bootstrap_value = self.discount * self.state_values[next_row]
            self.model.record_transition(row, action, reward, next_row, terminal, bootstrap_value)
            if sample_count >= self.m:
                self.queue.push_row(row)
                schedule[DRIFT] += 1.0 / sample_count
        is_newly_known = is_counted and sample_count == self.m
        is_plan_due = schedule[DRIFT] >= TUNED.drift_threshold and schedule[STEP_COUNT] >= schedule[_NEXT_PLAN_STEP]
        if has_new_settings or is_newly_known or is_plan_due:
            self.run_planning()
        if self.budget[IS_TRUNCATED]:
            self.back_up_state(row)
            self.back_up_state(next_row)

    def apply_settings(self) -> None:
        """Reset the unknown pairs' values and queue every state, because a new `m` or `vmax` can change any value."""
        self.schedule[PLANNED_M] = self.m
        self.schedule[PLANNED_VMAX] = self.vmax
        for row in range(TRANSIENT_ROW_COUNT, int(self.schedule[ROW_COUNT])):
            if not self.is_shaped:
                self.unknown_values[row] = self.vmax
            for action in range(self.q.shape[1]):
                if self.q[row, action] > -math.inf and self.model.sample_counts[row, action] < self.m:
                    self.q[row, action] = self.unknown_values[row]
            self.queue.push_row(row)

    def run_planning(self) -> None:
        """Back up queued states until the queue or the budget is exhausted, and schedule the next plan."""
        schedule = self.schedule
        step_count = schedule[STEP_COUNT]
        backup_cost = min(max(schedule[ROW_COUNT] / TUNED.cached_row_count, 1.0), TUNED.max_backup_cost)
        spent_backups = max(self.budget[_SPENT_BACKUPS], TUNED.backups_per_step * step_count)
        max_backups = (TUNED.backups_per_step * step_count + self.extra_backups - spent_backups) / backup_cost
        backup_count = 0
        while backup_count < max_backups and not self.queue.is_empty():
            self.back_up_state(self.queue.pop_row())
            backup_count += 1
        self.budget[_SPENT_BACKUPS] = spent_backups + backup_cost * backup_count
        self.budget[IS_TRUNCATED] = 0.0 if self.queue.is_empty() else 1.0
        # A truncated plan is due again after the usual delay, even if no count grows.
        schedule[DRIFT] = self.budget[IS_TRUNCATED] * TUNED.drift_threshold
        delay = min(TUNED.delay_per_backup * backup_count, TUNED.max_delay_fraction * step_count)
        schedule[_NEXT_PLAN_STEP] = step_count + delay

    def back_up_state(self, row: int) -> None:
        """Recompute Q and V at `row`. If V changes by more than the tolerance, store it and queue the predecessors."""
        new_value = rmax_backup(
            self.model, row, self.m, self.state_values, self.discount, self.vmin, self.q[row], self.scratch[1]
        )
        tolerance = TUNED.value_tolerance * _compute_value_scale(self.vmin or self.vmax, new_value)
        if abs(new_value - self.state_values[row]) > tolerance:
            self.state_values[row] = new_value
            self.queue.push_predecessors(self.model, row, self.m)

    def estimate(self, situation: Situation, action: int) -> tuple[float, float]:
        return self.q[situation.row, action], 0.0

    def policy(self, situation: Situation, bias: Floats, out: Floats) -> None:
        for action in range(len(out)):
            out[action] = self.q[situation.row, action] + bias[action]
        tolerance = TUNED.tie_tolerance * _compute_value_scale(self.vmin, find_max_value(out, situation.legal))
        greedy_actions = find_greedy_actions(out, situation.legal, tolerance)
        out[:] = 0.0
        add_uniform_mass(greedy_actions, 1.0, out)

    def get_unknown_actions(self, situation: Situation) -> int:
        return situation.legal & self.model.get_unknown_actions(situation.row, self.m)

    def needs_capacity(self) -> bool:
        return self.model.needs_capacity()

    def get_used_lengths(self) -> dict[str, int]:
        return {"model.links": self.model.count_used_links()}

    def is_valid(self, row_count: int) -> bool:
        is_schedule_valid = bool(0 <= self.schedule[ROW_COUNT] <= row_count)
        return is_schedule_valid and self.model.is_valid(row_count) and self.queue.is_valid(row_count)
