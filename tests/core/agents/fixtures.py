"""Test data that several of the agents' test files share."""

import numpy as np

from core import Teaching
from core.agents.learners.counted_model import ACTION, SOURCE, SUCCESSOR, TRANSITION_COUNT, CountedModel
from tests.helpers import build_components, make_situation

NO_TEACHER = Teaching("none")

# In state 0, action 0 has four samples, each with a reward of 1: two self-loops, and two transitions to state 1.
# Action 1 has one sample, which is terminal with a reward of 2. Action 2 has none.
SMALL_MODEL = CountedModel(
    sample_counts=np.array([[4, 1, 0]]),
    reward_sums=np.array([[4.0, 2.0, 0.0]]),
    first_out=np.array([[1, 0, 0]]),
    first_in=np.array([0, 2]),
    links=np.array([[0, 0, 0, 0, 0, 0], [0, 2, 2, 0, 0, 0], [1, 2, 0, 0, 0, 0]]),
    last_link=np.array([2]),
)
SMALL_MODEL_VALUES = np.array([6.0, 8.0])


def build_labelled_agent(agent, labels, action_count=3):
    """Return the learner, the feedback method and the situation at row 2, after the (action, sign) `labels` there."""
    learner, feedback = build_components(agent, action_count)
    situation = make_situation(2, action_count)
    for action, sign in labels:
        feedback.hear(situation, action, sign, 1.0, 0)
    return learner, feedback, situation


def count_transitions(session):
    """Return the counts in the learner's model, by (row, action, next_row)."""
    model = session.runner.learner.model
    links = model.links[1 : model.count_used_links(), [SOURCE, ACTION, SUCCESSOR, TRANSITION_COUNT]].tolist()
    return {tuple(transition): count for *transition, count in links}
