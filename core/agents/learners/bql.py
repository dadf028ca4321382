"""Bayesian Q-learning (Dearden, Friedman and Russell 1998), by moment updating and Q-value sampling.

Each state-action pair has a normal-gamma posterior ⟨μ, λ, α, β⟩, with `lam` for λ. The `reading` setting selects one
of two updates of β: Dearden's ("textbook"), or that of Griffith et al. (2013) ("paper").
"""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from core.agents.base import Learner, Task, scratch_for, setting
from core.agents.learners.student_t import DOF, LOCATION, SCALE, compute_argmax_probabilities
from core.agents.learners.value_sampling import ALPHA, BETA, LAMBDA, MU, T_SCALE, sample_argmax, sample_product
from core.agents.sampling import find_top_two
from core.jit import Floats, Rng, kernel, prefetch_rows
from core.jit.situation import Situation
from core.utils.saved_keys import SavedAs

_PRIOR_LAMBDA = 0.01
_PRIORS = {"paper": (1000.0, 0.00001), "textbook": (2.0, 200.0)}
"""The prior (α, β) of each reading. Both give a Q-value's marginal a scale of 100."""

NormalGamma = tuple[float, float, float, float]
"""⟨μ, λ, α, β⟩."""


@kernel
def compute_second_moment(mu: float, lam: float, alpha: float, beta: float) -> float:
    """Return E[R²] = (λ + 1)/λ · β/(α - 1) + μ², for a return R with the posterior ⟨μ, λ, α, β⟩."""
    return (lam + 1.0) * beta / (lam * (alpha - 1.0)) + mu * mu


@kernel
def compute_target_moments(reward: float, discount: float, mean: float, second_moment: float) -> tuple[float, float]:
    """Return M1 = r + γ·E[R] and M2 = r² + 2γr·E[R] + γ²·E[R²].

    `mean` is E[R] and `second_moment` is E[R²], for the return R of the greedy next action.
    """
    m1 = reward + discount * mean
    m2 = reward * reward + 2.0 * discount * reward * mean + discount * discount * second_moment
    return m1, m2


@kernel
def dearden_update(mu: float, lam: float, alpha: float, beta: float, m1: float, m2: float) -> NormalGamma:
    """Return the posterior after a target with the moments `m1` and `m2`.

    μ ← (λμ + M1)/(λ + 1),  λ ← λ + 1,  α ← α + ½,  β ← β + (M2 - M1²)/2 + λ(M1 - μ)²/(2(λ + 1)).
    """
    beta += max(m2 - m1 * m1, 0.0) / 2.0 + lam * (m1 - mu) * (m1 - mu) / (2.0 * (lam + 1.0))
    return (lam * mu + m1) / (lam + 1.0), lam + 1.0, alpha + 0.5, beta


@kernel
def compute_dearden_scale(lam: float, alpha: float, beta: float) -> float:
    """Return √(β/(λα)), the scale of a Q-value's marginal μ + scale·t(2α), where β is the gamma's rate."""
    return math.sqrt(beta / (lam * alpha))


@kernel
def griffith_update(
    mu: float, lam: float, alpha: float, beta: float, m1: float, m2: float, theta: float
) -> NormalGamma:
    """Return μ, λ and α as in `dearden_update`, and β = θ²·M2.

    The paper names `theta` but gives no update rule, so this one is an interpretation.
    """
    mu, lam, alpha, _ = dearden_update(mu, lam, alpha, beta, m1, m2)
    if m2 > 0.0:  # A return of exactly 0 would make the scale infinite.
        beta = min(max(theta * theta * m2, 1e-30), 1e30)
    return mu, lam, alpha, beta


@kernel
def compute_griffith_scale(lam: float, alpha: float, beta: float) -> float:
    """Return 1/√(λαβ), the marginal's scale in the authors' code, which takes β as the gamma's scale parameter."""
    return math.sqrt(1.0 / (lam * alpha * beta))


class _State(NamedTuple):
    posterior: Annotated[Floats, SavedAs("belief")]
    """Shape (rows, actions, 5): ⟨μ, λ, α, β⟩, and the scale of the Q-value's marginal."""
    discount: float
    is_textbook: bool
    theta: float
    prior_alpha: float
    prior_beta: float
    is_shaped: bool
    scratch: Floats


class BayesianQ(_State, Learner):
    """Bayesian Q-learning: π_R is the chance that a move's value is the highest."""

    compilable = supports_potential = True

    @dataclass(frozen=True)
    class Settings:
        reading: str = setting("paper", "whose update of β", choices=("paper", "textbook"))
        theta: float | None = setting(None, "θ; the paper's is 0.0001 for Frogger, else 0.5", 1e-9, 1e3)
        prior_alpha: float | None = setting(None, "1000, or 2 for the textbook learner", 2, 1e9)
        prior_beta: float | None = setting(None, "0.00001, or 200 for the textbook learner", 1e-12, 1e12)

    @classmethod
    def build(cls, task: Task, settings: Settings) -> Self:
        default_alpha, default_beta = _PRIORS[settings.reading]
        return cls(
            posterior=np.zeros((task.rows, task.actions, 5)),
            discount=task.discount,
            is_textbook=settings.reading == "textbook",
            theta=settings.theta or task.setting_defaults.get("bql.theta", 0.5),
            prior_alpha=settings.prior_alpha or default_alpha,
            prior_beta=settings.prior_beta or default_beta,
            is_shaped=task.shaped,
            scratch=scratch_for(task, 5),
        )

    def meet(self, situation: Situation) -> None:
        for action in range(self.posterior.shape[1]):
            prior_mean = situation.potential if self.is_shaped else 0.0
            parameters = self.posterior[situation.row, action]
            self.write_parameters(parameters, prior_mean, _PRIOR_LAMBDA, self.prior_alpha, self.prior_beta)

    def prefetch_row(self, row: int) -> None:
        prefetch_rows(self.posterior, row, 1)

    def write_parameters(self, out: Floats, mu: float, lam: float, alpha: float, beta: float) -> None:
        """Write ⟨μ, λ, α, β⟩ and the marginal's scale to `out`, which is one pair's entry of `posterior`."""
        out[MU], out[LAMBDA], out[ALPHA], out[BETA] = mu, lam, alpha, beta
        out[T_SCALE] = (
            compute_dearden_scale(lam, alpha, beta) if self.is_textbook else compute_griffith_scale(lam, alpha, beta)
        )

    def learn(
        self, situation: Situation, action: int, reward: float, next_situation: Situation, terminal: bool
    ) -> None:
        mean = second_moment = 0.0
        if not terminal:
            next_action, mean, _ = find_top_two(self.posterior[next_situation.row, :, MU], next_situation.legal)
            next_parameters = self.posterior[next_situation.row, next_action]
            second_moment = compute_second_moment(
                mean, next_parameters[LAMBDA], next_parameters[ALPHA], next_parameters[BETA]
            )
        m1, m2 = compute_target_moments(reward, self.discount, mean, second_moment)
        parameters = self.posterior[situation.row, action]
        mu, lam, alpha, beta = parameters[MU], parameters[LAMBDA], parameters[ALPHA], parameters[BETA]
        if self.is_textbook:
            mu, lam, alpha, beta = dearden_update(mu, lam, alpha, beta, m1, m2)
        else:
            mu, lam, alpha, beta = griffith_update(mu, lam, alpha, beta, m1, m2, self.theta)
        self.write_parameters(parameters, mu, lam, alpha, beta)

    def sample_action(self, situation: Situation, bias: Floats, rng: Rng) -> int:
        return sample_argmax(self.posterior[situation.row], situation.legal, bias, -math.inf, self.scratch, rng)

    def sample_shaped_action(self, situation: Situation, zero_bias: Floats, log_feedback: Floats, rng: Rng) -> int:
        posterior = self.posterior[situation.row]
        return sample_product(posterior, situation.legal, zero_bias, log_feedback, self.scratch, rng)

    def policy(self, situation: Situation, bias: Floats, out: Floats) -> None:
        for action in range(len(out)):
            parameters = self.posterior[situation.row, action]
            self.scratch[LOCATION, action] = parameters[MU] + bias[action]
            self.scratch[SCALE, action] = parameters[T_SCALE]
            self.scratch[DOF, action] = 2.0 * parameters[ALPHA]
        compute_argmax_probabilities(self.scratch, situation.legal, out)

    def estimate(self, situation: Situation, action: int) -> tuple[float, float]:
        return self.posterior[situation.row, action, MU], self.posterior[situation.row, action, T_SCALE]

    def is_valid(self, row_count: int) -> bool:
        posterior = self.posterior[:row_count]
        return bool((posterior[..., LAMBDA:] > 0).all() and (posterior[..., ALPHA] >= 2).all())
