"""Parsing of teacher strings."""

import pickle

import pytest

from core import Teaching, TrainerError


def test_teaching_stores_canonical_teacher_string():
    assert Teaching("Late: share=0.50, delay=2").teacher == "late:delay=2,share=0.5"


def test_simulated_teacher_has_oracle_role():
    assert Teaching("late:delay=2").role == "oracle"


def test_teaching_is_equal_across_spellings_and_pickling():
    teaching = Teaching("Late: share=0.50, delay=2")
    assert {teaching, pickle.loads(pickle.dumps(teaching))} == {Teaching("late:delay=2,share=.5")}


def test_clause_setting_may_contain_comma():
    assert Teaching("wish:clause=keep off row 5, columns 2 to 5").settings.clause == "keep off row 5, columns 2 to 5"


@pytest.mark.parametrize(("teacher", "expected"), [("you", False), ("none", False), ("oracle", True)])
def test_is_simulated_excludes_you_and_none(teacher, expected):
    assert Teaching(teacher).is_simulated == expected


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        ("nosy", "did you mean noisy"),
        ("noisy:bet=2", "did you mean beta"),
        ("noisy:beta=-1", "between"),
        ("noisy:beta=nan", "between"),
        ("noisy:2", "name=value"),
        ("late:delay=1.5", "whole"),
        ("one-sided:says=maybe", "right, wrong"),
        ("you:beta=1", "unknown setting"),
    ],
)
def test_teaching_rejects_invalid_name_or_setting(teacher, message):
    with pytest.raises(TrainerError, match=message):
        Teaching(teacher)
