"""Round trips through a save's file, and the errors for an invalid one."""

import io
import json
import re
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core import CustomGame, Outcome, Person, Session, Teaching, TrainerError, add_game
from core.storage.format import write_save
from core.training.episodes import allocate_episode_records
from tests.core.storage.sessions import add_labels, save_and_load
from tests.helpers import (
    AGENT_FAMILIES,
    assert_sessions_equal,
    expect_result_or_trainer_error,
    play_episodes,
    register_example_plugins,
)


def make_trained_session(agent="apprentice", game="frogger"):
    """Return a session with four episodes under the oracle, and then three labels from a person."""
    session = play_episodes(Session(game, agent, Teaching("oracle", 0.7, 0.8), seed=9), 4)
    person = Person(session)
    for is_right in (True, False, True):
        session.step()
        person.judge(is_right)
    return session


def encode_save(session):
    write_save(session.snapshot(), file := io.BytesIO())
    return file.getvalue()


def edit_entry(content, name, transform):
    """Return the zip `content` with `transform` applied to the bytes of its entry `name`."""
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(file := io.BytesIO(), "w") as destination:
        for entry in source.namelist():
            destination.writestr(entry, transform(source.read(entry)) if entry == name else source.read(entry))
    return file.getvalue()


def edit_json(content, name, **values):
    return edit_entry(content, name, lambda entry: json.dumps(json.loads(entry) | values))


def edit_array(content, name, transform):
    def transform_entry(entry):
        np.save(file := io.BytesIO(), transform(np.load(io.BytesIO(entry))))
        return file.getvalue()

    return edit_entry(content, f"{name}.npy", transform_entry)


def set_element(content, name, index, value, column=None):
    def assign_value(array):
        (array if column is None else array[column])[index] = value
        return array

    return edit_array(content, name, assign_value)


def load_bytes(saves, content):
    saves.directory.mkdir(exist_ok=True)
    saves.resolve_path("x").write_bytes(content)
    return saves.load("x")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "game"), [*((agent, "frogger") for agent in AGENT_FAMILIES), ("bql+advise", "pacman-small")]
)
def test_loaded_session_continues_identically_to_the_original(agent, game, saves):
    session = make_trained_session(agent, game)
    saves.save(session, "a")
    loaded = saves.load("a")
    assert loaded.label_log.entries.tobytes() == session.label_log.entries.tobytes()
    assert_sessions_equal(play_episodes(loaded, 3), play_episodes(session, 3))


def test_long_curve_round_trips_in_a_small_file(saves):
    session = Session("frogger", "q")
    episodes = allocate_episode_records(1_000_000)
    episodes["steps"] = np.random.default_rng(0).geometric(0.4, len(episodes))
    episodes["returns"], episodes["endings"] = 500.1 - episodes["steps"], 1
    for _ in range(2):
        session.curve.append_episodes(episodes, "none")
        assert_sessions_equal(save_and_load(session, saves), session)
        assert saves.resolve_path(saves.get_latest_name()).stat().st_size < 2_500_000


@pytest.mark.parametrize(
    ("agent", "entry"), [("apprentice", "feedback.general.taste"), ("feature-q+feature-advise", "feedback.taste")]
)
def test_write_save_stores_values_under_the_released_entry_names(agent, entry):
    session = make_trained_session(agent)
    entries = np.load(io.BytesIO(encode_save(session)))
    assert entries[entry].any()
    assert entries["ledger.cursor"][8] == session.steps
    assert entries["ledger.totals"][0, :2].tolist() == [2, 1]


@pytest.fixture(scope="module")
def valid_content():
    return encode_save(make_trained_session())


def declare_huge_shape(entry):
    header = {"descr": "<i4", "fortran_order": False, "shape": (10**12, 4)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue() + entry[128:]


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda content: content[: len(content) // 2], "invalid save: the file is damaged or truncated"),
        (lambda content: b"", "not a tui-trainer save"),
        (lambda content: b"hello", "not a tui-trainer save"),
        (lambda content: edit_entry(content, "header.json", lambda _: b"{}"), "not a tui-trainer save"),
        (lambda content: edit_json(content, "header.json", version=4), "newer tui-trainer (format 4)"),
        (lambda content: edit_json(content, "header.json", version=0), "invalid save: version=0 must be one of"),
        (lambda content: edit_json(content, "header.json", saved=-1), "invalid save: saved=-1.0 must be in [0, "),
        (lambda content: edit_json(content, "history.json", parent=7), "invalid save: parent=7 must be in [0, 1)"),
        (
            lambda content: edit_entry(content, "states.npy", declare_huge_shape),
            "but shape=(1000000000000, 4) needs 16000000000000",
        ),
        (
            lambda content: edit_entry(content, "states.npy", lambda entry: entry[:-1] + b"\x7f"),
            "invalid save: states has a row that is not a state of game=frogger",
        ),
        (
            lambda content: edit_array(content, "ledger.totals", lambda array: array[:1]),
            "invalid save: ledger.totals.shape=(1, 4) must be (2, 4)",
        ),
        (
            lambda content: edit_array(content, "states", lambda array: array.astype(np.int64)),
            "invalid save: states.dtype=int64 must be int32",
        ),
        (lambda content: set_element(content, "ledger.tally", 2, np.nan), "invalid save: ledger.tally contains nan"),
        (
            lambda content: set_element(content, "labels", 1, 9, "teacher"),
            "invalid save: labels[1].teacher=9 must be in [0, 2)",
        ),
        (
            lambda content: set_element(content, "moves", 1, 0, "step"),
            "invalid save: moves[1].step=0 must be positive and increasing",
        ),
    ],
)
def test_load_names_the_invalid_value(corrupt, message, valid_content, saves):
    with pytest.raises(TrainerError, match=re.escape(message)):
        load_bytes(saves, corrupt(valid_content))


def test_load_names_an_out_of_range_row_and_its_bounds(valid_content, saves):
    row_count = len(np.load(io.BytesIO(valid_content))["states"])
    with pytest.raises(TrainerError, match=re.escape(f"invalid save: row=812 must be in [-1, {row_count})")):
        load_bytes(saves, set_element(valid_content, "ledger.cursor", 0, 812))


@pytest.fixture(scope="module")
def sample_contents():
    agents = "apprentice", "rmax+potential+advise", "artdp+coach", "bql+advise"
    return [encode_save(make_trained_session(agent)) for agent in agents]


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.integers(0, 3), st.integers(0, 99), st.floats(0, 1), st.binary(min_size=1, max_size=2))
def test_load_returns_a_session_or_raises_trainer_error_for_any_edit(
    sample_contents, saves, sample_index, entry_index, relative_offset, replacement
):
    def overwrite_bytes(entry):
        offset = int(relative_offset * (len(entry) - len(replacement)))
        return entry[:offset] + replacement + entry[offset + len(replacement) :]

    content = sample_contents[sample_index]
    names = zipfile.ZipFile(io.BytesIO(content)).namelist()
    with expect_result_or_trainer_error(), np.errstate(all="ignore"):
        session = load_bytes(saves, edit_entry(content, names[entry_index % len(names)], overwrite_bytes))
        assert session.move.state.shape == (4,)


def register_corridor(actions=("on", "back"), displacements=(1, -1), reward_scale=1.0):
    class Corridor(CustomGame):
        highest_value, lowest_value = 100.0, -100.0

        def starts(self):
            return [(1.0, (0,))]

        def outcomes(self, state, action):
            return [Outcome(1.0, ((state[0] + displacements[action]) % 5,), reward_scale * state[0])]

        def draw(self, state):
            return [["floor"] * 5], (0, state[0])

    Corridor.actions = actions
    add_game("corridor", Corridor)


@pytest.mark.parametrize(
    "changes",
    [
        {"actions": ("back", "on")},
        {"displacements": (-1, 1)},
        {"actions": ("on", "back", "x"), "displacements": (1, -1, 0)},
    ],
)
def test_load_rejects_a_plugin_game_that_changed_in_anything_but_rewards(changes, saves):
    with register_example_plugins():
        register_corridor()
        saves.save(add_labels(Session("corridor", "q+advise"), 3), "a")
        register_corridor(reward_scale=2.0)
        assert saves.load("a").steps == 3
        register_corridor(**changes)
        with pytest.raises(TrainerError, match="the game corridor has changed"):
            saves.load("a")
