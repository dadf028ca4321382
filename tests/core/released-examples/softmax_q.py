"""A learner of your own: tui-trainer train frogger --agent softmax-q+advise --plugin docs/examples/softmax_q.py"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core import Learner, add_learner, has, scratch_for, setting


class State(NamedTuple):
    q: np.ndarray
    discount: float
    temperature: float
    scratch: np.ndarray


class SoftmaxQ(State, Learner):
    """Q-learning that explores by a softmax of its values."""

    compilable = True  # Leave this out to write any Python at all, and run interpreted.

    @dataclass(frozen=True)
    class Settings:
        temperature: float = setting(10.0, "how freely it explores", 0.001, 1000)

    @classmethod
    def build(cls, task, settings):
        return cls(np.zeros((task.rows, task.actions)), task.discount, settings.temperature, scratch_for(task))

    def meet(self, at):
        self.q[at.row] = 0.0

    def best(self, at, bias):
        top = -math.inf
        for action in range(len(bias)):
            if has(at.legal, action):
                top = max(top, self.q[at.row, action] + bias[action])
        return top

    def policy(self, at, bias, out):
        top, total = self.best(at, bias), 0.0
        for action in range(len(out)):
            gap = self.q[at.row, action] + bias[action] - top
            out[action] = math.exp(gap / self.temperature) if has(at.legal, action) else 0.0
            total += out[action]
        for action in range(len(out)):
            out[action] /= total

    def learn(self, here, action, reward, there, terminal):
        no_bias = self.scratch[1]
        target = reward if terminal else reward + self.discount * self.best(there, no_bias)
        self.q[here.row, action] += 0.5 * (target - self.q[here.row, action])

    def estimate(self, at, action):
        return self.q[at.row, action], 0.0


add_learner("softmax-q", SoftmaxQ)
