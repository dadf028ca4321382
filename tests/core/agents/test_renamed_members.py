"""Plug-ins that use the member names of release 0.2.0."""

from typing import NamedTuple

import pytest

from core import Feedback, Learner, TrainerError, add_feedback, add_learner
from core.agents.registry import FEEDBACK
from core.agents.renamed_members import FEEDBACK_NAMES, LEARNER_NAMES

pytestmark = pytest.mark.usefixtures("plug_ins")


@pytest.mark.parametrize(
    ("base", "register", "member", "message"),
    [
        (Learner, add_learner, {"draw": lambda *arguments: 0}, "rename draw to sample_action"),
        (Learner, add_learner, {"takes_potential": True}, "rename takes_potential to supports_potential"),
        (Feedback, add_feedback, {"bonus": lambda *arguments: 1.0}, "rename bonus to get_reward_bonus"),
    ],
)
def test_registration_rejects_override_with_former_name(base, register, member, message):
    with pytest.raises(TrainerError, match=message):
        register("old", type("Old", (base,), member))


def test_registration_accepts_field_with_former_name():
    class State(NamedTuple):
        bonus: float

    add_feedback("fields", component_class := type("Fields", (State, Feedback), {}))
    assert FEEDBACK["fields"] is component_class


@pytest.mark.parametrize(("base", "new_names"), [(Learner, LEARNER_NAMES), (Feedback, FEEDBACK_NAMES)])
def test_every_suggested_name_is_a_member_of_its_base(base, new_names):
    assert set(new_names.values()) <= set(dir(base))
