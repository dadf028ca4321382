"""Parsing and formatting of agent names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import TrainerError
from core.agents.spec import parse_agent

NAME_TOKENS = ["BQL", "q", "+", ":", "=", ",", " ", "advise", "potential", "c_hat", "1", "0.5", "e9", "\x1b"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("advise", "no learner"),
        ("bql+q", "bql and q are both learners"),
        ("apprentice+advise", "wish-advise and advise are both feedback methods"),
        ("apprentice+potential", "no initial values"),
        ("rmax+reward-shaping", "stationary rewards"),
        ("bql+advice", "did you mean advise"),
        ("q:epsilon=2", "between"),
        ("q:epsilon=nan", "between"),
        ("q:r_h=1", "unknown setting"),
        ("rmax:m=2.5", "whole number"),
    ],
)
def test_parse_agent_rejects_invalid_name_with_reason(name, message):
    with pytest.raises(TrainerError, match=message):
        parse_agent(name)


@pytest.mark.slow
@given(st.lists(st.sampled_from(NAME_TOKENS)).map("".join) | st.text())
def test_parse_agent_round_trips_or_raises_printable_error(name):
    try:
        spec = parse_agent(name)
    except TrainerError as error:
        assert str(error).isprintable()
    else:
        assert parse_agent(str(spec)) == spec
