"""Pins every key in a save. These strings are the file format: they do not follow a renamed field."""

import json
import zipfile

import numpy as np
import pytest

from core import Person, Session
from core.agents.registry import FEEDBACK, LEARNERS
from core.jit.arrays import iter_saved_arrays
from core.session.types import Answer
from core.utils.saved_keys import encode_record, get_saved_keys
from tests.helpers import build_components


def add_prefix(prefix, keys):
    return " ".join(f"{prefix}.{key}" for key in keys.split())


MODEL_KEYS = add_prefix("model", "samples earned first_out first_in links newest")
QUEUE_KEYS = "agenda.after agenda.ends"
FEATURE_ADVISE_KEYS = "pairs overrides mean covariance belief c_hat taste"
LEARNER_KEYS = {
    "feature-q": "fit traces covariance surprise largest_reward pairs probation.record "
    + add_prefix("planner", f"{MODEL_KEYS} {QUEUE_KEYS} value legal extent"),
    "bql": "belief",
    "q": "q",
    "rmax": f"{MODEL_KEYS} q value hope {QUEUE_KEYS} schedule allowance",
    "artdp": f"{MODEL_KEYS} value hope temperature",
}
FEEDBACK_KEYS = {
    "wish-advise": add_prefix("general", FEATURE_ADVISE_KEYS)
    + " evidence.states evidence.codes evidence.amounts evidence.counts wishes chances c_hat exceptions",
    "feature-advise": FEATURE_ADVISE_KEYS,
    "advise": "delta",
    "action-biasing": "pairs clock",
    "control-sharing": "pairs clock",
    "reward-shaping": "pairs clock",
    "tamer": "expected",
    "coach": "theta trace_rows trace trace_head",
    "isabl": "counts legal explained silences labels mu sweep",
}
COMMON_ENTRIES = "states curve curve_sample labels moves ledger.cursor ledger.amounts ledger.tally ledger.totals"
HEADER_KEYS = (
    "format saved episodes steps mean_return win_rate preview version game layout game_marks agent teaching pace notes"
    " seed labels_by_teacher replies random closed_episodes total_return total_wins"
)
LABEL_COLUMNS = "time delay credit step episode row teacher action sign kind reward feedback combined tick press sight"
TRANSITION_COLUMNS = "step episode luck payoff paid row next_row action ending verdict reward feedback combined"
AGENTS = [*((learner, "advise") for learner in LEARNER_KEYS), *(("q", feedback) for feedback in FEEDBACK_KEYS)]


def list_undeclared_fields(component):
    """Return the fields of `component`, at any depth, that would be saved under their Python names."""
    undeclared_fields = []
    for field, value in component._asdict().items():
        is_nested = hasattr(value, "_fields") and any(iter_saved_arrays("", value))
        if field not in get_saved_keys(type(component)):
            undeclared_fields += [field] * (is_nested or (isinstance(value, np.ndarray) and field != "scratch"))
        elif is_nested and get_saved_keys(type(component))[field]:
            undeclared_fields += list_undeclared_fields(value)
    return undeclared_fields


def test_pinned_keys_cover_every_built_in_component():
    assert LEARNERS.keys() == LEARNER_KEYS.keys()
    assert FEEDBACK.keys() == FEEDBACK_KEYS.keys()


@pytest.mark.parametrize(("learner", "feedback"), sorted(set(AGENTS)))
def test_save_has_exactly_the_pinned_entries_and_header_keys(learner, feedback, saves):
    with zipfile.ZipFile(saves.save(Session("frogger", f"{learner}+{feedback}"), "a")) as archive:
        entries = {name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")}
        header = json.loads(archive.read("header.json"))
    agent_entries = f"{add_prefix('learner', LEARNER_KEYS[learner])} {add_prefix('feedback', FEEDBACK_KEYS[feedback])}"
    assert entries == set(f"{COMMON_ENTRIES} {agent_entries}".split())
    assert " ".join(header) == HEADER_KEYS
    assert " ".join(header["teaching"]) == "teacher likelihood consistency accepts_any reward"


def test_save_has_exactly_the_pinned_history_keys_and_log_columns(saves):
    session = Session("frogger")
    session.step()
    Person(session).judge(True)
    session.mark("first")
    with zipfile.ZipFile(path := saves.save(session, "a")) as archive, np.load(path) as arrays:
        history = json.loads(archive.read("history.json"))
        assert " ".join(arrays["labels"].dtype.names) == LABEL_COLUMNS
        assert " ".join(arrays["moves"].dtype.names) == TRANSITION_COLUMNS
    assert " ".join(history) == "points parent taught undo opening"
    assert " ".join(history["points"][0]) == "id parent reason name time episodes labels steps"
    assert list(map(" ".join, history["undo"])) == ["steps teacher move sign before after shares"]
    assert encode_record(Answer("text", True)) == {"guess": "text", "right": True}


@pytest.mark.parametrize(("learner_name", "feedback_name"), sorted(set(AGENTS)))
def test_built_in_components_declare_every_key_and_refer_only_to_declared_ones(learner_name, feedback_name):
    learner, feedback = build_components(f"{learner_name}+{feedback_name}")
    assert list_undeclared_fields(learner) + list_undeclared_fields(feedback) == []
    assert learner.get_used_lengths().keys() <= {*LEARNER_KEYS[learner_name].split()}
    assert feedback.teacher_axes.keys() <= {*FEEDBACK_KEYS[feedback_name].split()}
    for component in learner, feedback:
        assert {*component.board_specific_keys} <= {*get_saved_keys(type(component)).values()}
