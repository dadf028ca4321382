"""A feedback method of your own: tui-trainer play pacman --agent bql+last-word --plugin docs/examples/last_word.py"""

from typing import NamedTuple

import numpy as np

from core import Feedback, add_feedback, scratch_for


class State(NamedTuple):
    latest: np.ndarray
    scratch: np.ndarray


class LastWord(State, Feedback):
    """Believes only the latest label on each move."""

    @classmethod
    def build(cls, task, settings):
        return cls(np.zeros((task.rows, task.actions)), scratch_for(task))

    def meet(self, at):
        self.latest[at.row] = 0.0

    def hear(self, at, action, sign, credit, teacher):
        self.latest[at.row, action] = sign * max(credit, 0.0)

    def preferences(self, at, out):
        out[:] = 3.0 * self.latest[at.row]


add_feedback("last-word", LastWord)
