"""What a mission or a study forbids in a live session, and the errors that report a refused request."""

from dataclasses import dataclass
from enum import StrEnum

from core.utils.errors import TrainerError


class Refusal(StrEnum):
    """Why a request cannot be served now. An interface may add which of its controls would help."""

    TURBO_IS_RUNNING = "turbo is too fast for that"
    TURBO_IS_FORBIDDEN = "a mission has no turbo"
    TEACHER_IS_FIXED = "a mission sets who teaches; free play lets you choose"
    AGENT_IS_FIXED = "a mission sets the agent; free play lets you change it"
    ORACLE_IS_NOT_READY = "the oracle is still working the game out"
    NO_HYPOTHESIS = "it has no guess for you to answer"
    NO_PRESS_LEFT = "no press is left"
    NO_EPISODE_LEFT = "that was the last episode"
    NO_EXAM_LEFT = "no exam is left"
    NO_PRESS_SINCE_EXAM = "teach it something before the next exam"
    LABEL_IS_RETRACTED = "first judge this move again"
    STATE_WAS_NOT_SEEN = "it had moved on; now show it a move"


class RefusedError(TrainerError):
    """A valid request that the session's current state or restrictions rule out."""

    def __init__(self, reason: Refusal) -> None:
        super().__init__(reason.value)
        self.reason = reason


@dataclass(frozen=True)
class Restrictions:
    """The limits on a live session. The defaults are those of free play."""

    max_presses: int | None = None
    max_episodes: int | None = None
    allows_turbo: bool = True
    allows_settings: bool = True
    """Whether the teacher and the agent's settings may be changed."""
    fixed_pace: str = ""
    """The only pace allowed; empty if any is."""
    shows_policies: bool = True
    """Whether views may reveal the agent's probabilities, hypotheses and explanations outside the policy panel."""
    shows_optimum: bool = True
    """Whether the game is solved for its optimal return, even if no simulated teacher needs the solution."""
    prompts_beside_oracle: bool = False
    """Whether the person is prompted for a label while a simulated teacher labels too."""


UNRESTRICTED = Restrictions()
