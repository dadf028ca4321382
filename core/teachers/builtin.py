"""The settings classes of the built-in simulated teachers.

Users see the first line of each class's docstring, and each setting's name and description. Saves store the names.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

from core.agents.base import setting
from core.jit.situation import NEGATIVE_LABEL, POSITIVE_LABEL
from core.teachers.noise import MAX_DELAY, TeacherNoise


@dataclass(frozen=True)
class TeacherSettings:
    """A simulated teacher that knows the best moves: the paper's oracle."""

    needs_values: ClassVar[bool] = False
    """Whether the teacher requires a game that is solved exactly."""

    def make_noise(self) -> TeacherNoise:
        """Return the noise model that these settings specify."""
        return TeacherNoise()


@dataclass(frozen=True)
class NoisySettings(TeacherSettings):
    """A simulated teacher that errs more when moves are nearly as good."""

    needs_values = True
    beta: float = setting(2.0, "β: it errs with chance 1/(1 + exp(β·gap/median gap))", 0, 1e6)

    def make_noise(self) -> TeacherNoise:
        return TeacherNoise(uses_error_model=True)


@dataclass(frozen=True)
class MyopicSettings(TeacherSettings):
    """A simulated teacher that sees only a few moves ahead."""

    needs_values = True
    horizon: int = setting(3, "how many moves' rewards it counts", 1, 1000)


@dataclass(frozen=True)
class OneSidedSettings(TeacherSettings):
    """A simulated teacher that only praises, or only scolds."""

    says: str = setting("right", "the one label that it gives: right or wrong", choices=("right", "wrong"))

    def make_noise(self) -> TeacherNoise:
        return TeacherNoise(withheld_label=NEGATIVE_LABEL if self.says == "right" else POSITIVE_LABEL)


@dataclass(frozen=True)
class TiringSettings(TeacherSettings):
    """A simulated teacher that falls silent, or grows careless."""

    half_life: float = setting(300.0, "the moves in which what fades is halved", 1, 1e12)
    fades: str = setting(
        "likelihood", "likelihood (to 0), consistency (to 0.5) or both", choices=("likelihood", "consistency", "both")
    )

    def make_noise(self) -> TeacherNoise:
        decay_rate = math.log(2.0) / self.half_life
        return TeacherNoise(
            likelihood_decay=decay_rate * (self.fades != "consistency"),
            consistency_decay=decay_rate * (self.fades != "likelihood"),
        )


@dataclass(frozen=True)
class LateSettings(TeacherSettings):
    """A simulated teacher whose presses may land on a later move."""

    delay: int = setting(1, "by how many moves a late press misses", 1, MAX_DELAY)
    share: float = setting(0.5, "the chance that a press is late")

    def make_noise(self) -> TeacherNoise:
        return TeacherNoise(delay=self.delay, delay_probability=self.share)


@dataclass(frozen=True)
class RuleTeacherSettings(TeacherSettings):
    """A simulated teacher that wants the game played its own way."""

    clause: str = setting("", "its wish, in the apprentice's words; default: a likely one that changes the play")
