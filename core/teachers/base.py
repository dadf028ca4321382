"""The interface through which the training loop calls a teacher, and `Teaching`, which configures one."""

from dataclasses import dataclass
from typing import Annotated, Protocol

from core.jit import Rng
from core.jit.situation import ORACLE_ID, PERSON_ID
from core.mdp.simulator import Simulator
from core.teachers.builtin import RuleTeacherSettings, TeacherSettings
from core.teachers.registry import parse_teacher
from core.utils.errors import require_in_range
from core.utils.saved_keys import SavedAs

TEACHER_ROLES = ("you", "oracle", "none")
"""A learning curve stores each episode's role as an index into this, so the order is fixed."""


class Teacher(Protocol):
    """A source of simulated labels, which the training loop calls after every step."""

    @property
    def teacher_index(self) -> int:
        """The teacher whose totals count these labels."""

    @property
    def attributed_teacher(self) -> int:
        """The teacher index that the feedback method receives with these labels."""

    def sample_label(self, simulator: Simulator, row: int, action: int, rng: Rng) -> tuple[int, bool, float]:
        """Sample a label for `action` in the state that has `row` in `simulator`.

        Returns:
            The label (+1, -1, or 0 for none), whether it contradicts the teacher's policy, and an adjustment that is
            added to the learner's reward.
        """


@dataclass(frozen=True)
class Teaching:
    """The teacher of a session, and the parameters that apply while it is a simulated one.

    Raises:
        TrainerError: If `teacher` is invalid, or `likelihood` or `consistency` is outside [0, 1].
    """

    teacher: Annotated[str, SavedAs("teacher")] = "you"
    """`you`, `none`, or a simulated teacher as NAME[:SETTING=VALUE,...]. It is stored in canonical form."""
    likelihood: Annotated[float, SavedAs("likelihood")] = 1.0
    """L, the probability that a simulated teacher labels a step."""
    consistency: Annotated[float, SavedAs("consistency")] = 0.9
    """C, the probability that its label agrees with its policy."""
    accepts_any: Annotated[bool, SavedAs("accepts_any")] = False
    """Whether the oracle approves every optimal action. The paper's approves one, and the others cost 10."""
    reward: Annotated[bool, SavedAs("reward")] = True
    """Whether the learner receives the game's reward."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "teacher", parse_teacher(str(self.teacher))[0])
        require_in_range("likelihood", self.likelihood, 0, 1)
        require_in_range("consistency", self.consistency, 0, 1)

    @property
    def name(self) -> str:
        """`teacher` without its settings."""
        return self.teacher.partition(":")[0]

    @property
    def is_simulated(self) -> bool:
        """Whether `teacher` is neither `you` nor `none`."""
        return self.teacher not in ("you", "none")

    @property
    def role(self) -> str:
        """One of `TEACHER_ROLES`. Every simulated teacher has the role `oracle`."""
        return "oracle" if self.is_simulated else self.teacher

    @property
    def settings(self) -> TeacherSettings | None:
        """The parsed settings of the teacher, or None if it is not simulated."""
        return parse_teacher(self.teacher)[1]

    @property
    def attributed_teacher(self) -> int:
        """The teacher index that the feedback method receives.

        Rules are inferred only from people's labels, so the rule teacher's are attributed to the person.
        """
        return ORACLE_ID if self.is_simulated and not isinstance(self.settings, RuleTeacherSettings) else PERSON_ID
