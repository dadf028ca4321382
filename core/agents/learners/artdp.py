"""Adaptive real-time dynamic programming (Barto, Bradtke and Singh 1995)."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from core.agents.base import Learner, Task, scratch_for, setting
from core.agents.learners.counted_model import CountedModel
from core.agents.sampling import apply_softmax, find_max_value
from core.jit import Floats, kernel
from core.jit.situation import TRANSIENT_ROW_COUNT, Situation
from core.utils.saved_keys import SavedAs


@kernel
def artdp_backup(
    model: CountedModel, row: int, action: int, untried_value: float, state_values: Floats, discount: float
) -> float:
    """Return Q(s,a) = R̂(s,a) + γ·Σ_s′ T̂(s,a,s′)·V(s′), or `untried_value` if `model` has no sample of the pair.

    `state_values` is V. The caller then sets V(s) ← max_a Q(s,a).
    """
    if model.sample_counts[row, action] <= 0:
        return untried_value
    q_offset, self_loop_weight = model.compute_q_terms(row, action, state_values, discount)
    return float(q_offset + self_loop_weight * state_values[row])


@kernel
def artdp_cooling(temperature: float, min_temperature: float, cooling: float) -> float:
    """Return the next step's T = T_min + β·(T - T_min), for π_R(a) ∝ exp(Q(s,a) / T). `cooling` is β."""
    return min_temperature + cooling * (temperature - min_temperature)


class _State(NamedTuple):
    model: Annotated[CountedModel, SavedAs("model")]
    state_values: Annotated[Floats, SavedAs("value")]
    """V, of shape (rows,)."""
    untried_values: Annotated[Floats, SavedAs("hope")]
    """Shape (rows,): Q of an untried action, which is Φ(s) if `is_shaped`, and otherwise 0."""
    temperature: Annotated[Floats, SavedAs("temperature")]
    """One element: the current Boltzmann temperature."""
    min_temperature: float
    cooling: float
    discount: float
    is_shaped: bool
    scratch: Floats


class Artdp(_State, Learner):
    """ARTDP: plans one state at a time on a model, and explores less as it cools."""

    compilable = supports_potential = has_model = True

    @dataclass(frozen=True)
    class Settings:
        t_max: float = setting(100.0, "the starting Boltzmann temperature", 1e-9, 1e9)
        t_min: float = setting(0.01, "the final temperature", 1e-9, 1e9)
        cooling: float = setting(0.996, "the share of the gap between them that is left after a move")

    @classmethod
    def build(cls, task: Task, settings: Settings) -> Self:
        return cls(
            model=CountedModel.create_empty(task),
            state_values=np.zeros(task.rows),
            untried_values=np.zeros(task.rows),
            temperature=np.array([settings.t_max]),
            min_temperature=settings.t_min,
            cooling=settings.cooling,
            discount=task.discount,
            is_shaped=task.shaped,
            scratch=scratch_for(task),
        )

    def meet(self, situation: Situation) -> None:
        self.model.reset_row(situation.row)
        initial_value = situation.potential if self.is_shaped else 0.0
        self.state_values[situation.row] = self.untried_values[situation.row] = initial_value

    def learn(
        self, situation: Situation, action: int, reward: float, next_situation: Situation, terminal: bool
    ) -> None:
        if situation.row >= TRANSIENT_ROW_COUNT:
            bootstrap_value = self.discount * self.state_values[next_situation.row]
            self.model.record_transition(situation.row, action, reward, next_situation.row, terminal, bootstrap_value)
        for candidate_action in range(self.scratch.shape[1]):
            self.scratch[1, candidate_action] = self.estimate(situation, candidate_action)[0]
        self.state_values[situation.row] = find_max_value(self.scratch[1], situation.legal)
        self.temperature[0] = artdp_cooling(self.temperature[0], self.min_temperature, self.cooling)

    def estimate(self, situation: Situation, action: int) -> tuple[float, float]:
        untried_value = self.untried_values[situation.row]
        return artdp_backup(self.model, situation.row, action, untried_value, self.state_values, self.discount), 0.0

    def policy(self, situation: Situation, bias: Floats, out: Floats) -> None:
        for action in range(len(out)):
            out[action] = (self.estimate(situation, action)[0] + bias[action]) / self.temperature[0]
        apply_softmax(out, situation.legal)

    def get_unknown_actions(self, situation: Situation) -> int:
        return situation.legal & self.model.get_unknown_actions(situation.row, 1)

    def needs_capacity(self) -> bool:
        return self.model.needs_capacity()

    def get_used_lengths(self) -> dict[str, int]:
        return {"model.links": self.model.count_used_links()}

    def is_valid(self, row_count: int) -> bool:
        return self.model.is_valid(row_count) and bool(self.temperature[0] > 0)
