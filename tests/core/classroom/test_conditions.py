"""Reading a study design, and applying a condition to a mission."""

import pytest

from core import TrainerError, load_mission
from core.classroom.conditions import Condition, parse_mission_with_condition, read_design


@pytest.mark.parametrize("name", ["two-wishes", "heckler", "bad-habit"])
def test_condition_overrides_only_a_missions_agent_and_pace(name):
    original = load_mission(name)
    overridden = parse_mission_with_condition(Condition("x", "bql+advise", "ask"), name, original.text)
    assert (original.agent.name, original.pace) != ("bql+advise", "ask")
    assert overridden.agent.name == "bql+advise"
    assert overridden.pace == "ask"
    for field in "title", "briefing", "goal", "teaching", "habit", "par":
        assert getattr(overridden, field) == getattr(original, field)
    assert overridden.game.is_same_board(original.game)


def test_read_design_names_the_line_of_an_invalid_value(tmp_path):
    (tmp_path / "study.toml").write_text('[[condition]]\nname = "a"\n\n[[condition]]\nname = "b"\npanels = false\n')
    with pytest.raises(TrainerError, match="line 6: panels must be"):
        read_design(tmp_path / "study.toml")
