"""Saves of format 1, and of format 2 from before R-max had a backup budget. The fixtures never change."""

import json

import numpy as np
import pytest

from core import Saves
from tests.core.storage.sessions import FIXTURE_DIRECTORY, copy_session, save_and_load
from tests.helpers import AGENT_FAMILIES, assert_sessions_equal, play_episodes

V1_DIRECTORY = FIXTURE_DIRECTORY / "version-1"
V2_DIRECTORY = FIXTURE_DIRECTORY / "version-2"
V1_EXPECTED = json.loads((V1_DIRECTORY / "expected.json").read_text())
V1_EXPECTED_LEARNERS = json.loads((V1_DIRECTORY / "expected-learners.json").read_text())
V2_EXPECTED = json.loads((V2_DIRECTORY / "expected.json").read_text())


@pytest.mark.parametrize("agent", AGENT_FAMILIES)
def test_v1_save_loads_its_released_values_and_continues(agent):
    session, expected = Saves(V1_DIRECTORY).load(agent), V1_EXPECTED[agent]
    assert session.curve.points["return"].tolist() == expected["returns"]
    assert session.counters().labels == expected["labels"]
    assert session.label_log.entries["sign"].tolist() == [1, -1, 1]
    assert np.array(session.policies()) == pytest.approx(np.array(expected["policies"]), abs=1e-6)
    new_returns = play_episodes(session, 6).curve.points["return"][len(expected["returns"]) :].tolist()
    assert len(new_returns) >= 6
    if "bql" not in agent:  # bql samples the same π, but consumes random numbers differently from that release.
        assert new_returns[-6:] == expected["next_returns"]


def test_v1_apprentice_keeps_its_components_when_saved_again(saves):
    migrated = Saves(V1_DIRECTORY).load("apprentice")
    reloaded = save_and_load(migrated, saves)
    assert reloaded.agent.name == "feature-q+feature-advise"
    assert_sessions_equal(reloaded, migrated)


@pytest.mark.parametrize("agent", AGENT_FAMILIES)
def test_v1_save_gets_a_checkpoint_before_training(agent, saves):
    migrated = Saves(V1_DIRECTORY).load(agent)
    trained = play_episodes(copy_session(migrated), 1)
    assert_sessions_equal(save_and_load(trained, saves).at(1), migrated)


@pytest.mark.parametrize("name", V1_EXPECTED_LEARNERS)
def test_v1_learner_loads_its_released_policies_and_values_and_continues(name, saves):
    session, expected = Saves(V1_DIRECTORY).load(name), V1_EXPECTED_LEARNERS[name]
    states = session.runner.get_states()[2:22]
    for state, policy, values in zip(states, expected["policies"], expected["values"], strict=True):
        assert session.policies(state).reward == pytest.approx(policy, abs=1e-7)
        assert [option.value for option in session.options(state)] == pytest.approx(values, abs=1e-5)
    session.run_steps(30)
    assert_sessions_equal(save_and_load(session, saves), session)


def test_v1_rmax_replans_to_the_value_iteration_solution_at_its_next_update():
    stored, session = np.load(V1_DIRECTORY / "rmax-maze.agent"), Saves(V1_DIRECTORY).load("rmax-maze")
    runner, transition = session.runner, session.move
    assert runner.learner.q[2 : runner.row_count].tolist() == stored["learner.q"][2:].tolist()

    # Build a dense model from the file's counts and the pending transition.
    row = runner.register_state(transition.state)
    next_row = 0 if transition.ending else runner.register_state(transition.after)
    sample_counts, reward_sums = stored["learner.model.samples"], stored["learner.model.earned"]
    successors = stored["learner.model.successor"]
    rows, actions, _ = np.indices(successors.shape)
    transition_counts = np.zeros((*sample_counts.shape, len(sample_counts)))
    np.add.at(transition_counts, (rows, actions, successors), stored["learner.model.arrivals"])
    sample_counts[row, transition.action] += 1
    reward_sums[row, transition.action] += transition.reward
    transition_counts[row, transition.action, next_row] += not transition.ending

    expected_q = stored["learner.q"]
    for _ in range(3000):
        return_sums = reward_sums + transition_counts[..., 2:] @ expected_q[2:].max(axis=1)
        expected_q = np.where(sample_counts >= 5, return_sums / np.maximum(sample_counts, 1), expected_q)
    assert np.abs(expected_q[2:] - stored["learner.q"][2:]).max() > 0.01
    session.apply_pending_update()
    assert session.runner.learner.q[2 : len(expected_q)] == pytest.approx(expected_q[2:], abs=1e-4)


@pytest.mark.parametrize("name", V2_EXPECTED)
def test_v2_rmax_without_a_budget_entry_has_the_same_policies_and_actions(name):
    assert "learner.allowance" not in np.load(V2_DIRECTORY / f"{name}.agent")
    session, expected = Saves(V2_DIRECTORY).load(name), V2_EXPECTED[name]
    for state, policy in zip(session.runner.get_states()[2:22], expected["policies"], strict=True):
        assert session.policies(state).reward == pytest.approx(policy)
    assert [session.step().action for _ in expected["actions"]] == expected["actions"]
