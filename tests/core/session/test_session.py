"""Stepping, training and querying a `Session`."""

import pytest

from core import Person, Session, Teaching, TrainerError, compare, curve_table
from tests.helpers import AGENT_FAMILIES, assert_sessions_equal

ORACLE = Teaching("oracle", 0.6, 0.8)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "agent"),
    [
        *(("frogger", agent) for agent in AGENT_FAMILIES),
        ("pacman", "apprentice"),
        ("maze-4x6", "rmax+potential+advise"),
        ("pacman-medium", "apprentice"),
    ],
)
def test_seed_gives_same_run_stepped_compiled_and_in_study(game, agent):
    episode_count = 2 if game == "pacman-medium" else 12
    stepped, compiled = Session(game, agent, ORACLE, seed=5), Session(game, agent, ORACLE, seed=5)
    while not (stepped.step().ending and stepped.curve.episode_count == episode_count - 1):
        stepped.options(stepped.move.state)
    stepped.run_steps(0, 1)
    stepped.apply_pending_update()
    returns = compiled.train(episode_count).returns
    compiled.apply_pending_update()
    assert compiled.runner.is_compiled
    assert not stepped.runner.is_compiled
    assert_sessions_equal(stepped, compiled)
    [result] = compare(game, [agent], episodes=episode_count, runs=1, seed=5, teaching=ORACLE).results.values()
    assert result.returns.tolist() == returns.tolist()


def test_run_steps_result_is_not_overwritten_by_next_call():
    session = Session("frogger", "bql", Teaching("none"))
    records = session.run_steps(60)
    expected_records = records.tolist()
    next_records = session.run_steps(60)
    assert next_records[: len(records)].tolist() != expected_records
    assert records.tolist() == expected_records


def test_episode_is_counted_once_as_soon_as_it_ends(saves):
    session = Session("frogger", "bql+advise")
    while not session.step().ending:
        assert session.counters().episodes == 0
    saves.save(session, "a")
    assert session.counters().episodes == 1
    assert saves.read_summary("a").episodes == 1
    assert len(curve_table(session)["return"]) == 1
    session.train(5)
    assert session.counters().episodes == 6


def test_curve_attributes_only_labelled_episodes_to_person():
    person = Person(session := Session("frogger", "bql+advise"))
    session.step()
    person.judge(True)
    while session.counters().episodes < 3:
        session.step()
    assert curve_table(session)["teacher"] == ["you", "none", "none"]


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ([9999], r"state\[0\] must be between 0 and 23, not 9999"),
        ([-1], r"state\[0\] must be between 0 and 23, not -1"),
        (314, "state must be a sequence of 1 integer, such as move.state, not 314"),
        ([1, 2], "state must be a sequence of 1 integer"),
        ([1.5], "state must be a sequence of 1 integer"),
        ([[1], 2], "state must be a sequence of 1 integer"),
        ("a", "state must be a sequence of 1 integer"),
    ],
)
@pytest.mark.parametrize("query", [Session.policies, Session.options])
def test_query_rejects_invalid_state(query, state, message):
    with pytest.raises(TrainerError, match=message):
        query(Session("maze-4x6", "q"), state)


def test_policies_accepts_state_as_list():
    session = Session("pacman", "q")
    state = session.step().state
    assert session.policies(state.tolist()).combined.tolist() == session.policies(state).combined.tolist()
