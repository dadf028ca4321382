"""Learners and feedback methods that subclass `CustomLearner` or `CustomFeedback`."""

import numpy as np
import pytest

from core import (
    CustomFeedback,
    CustomLearner,
    Person,
    Session,
    Teaching,
    TrainerError,
    add_feedback,
    add_learner,
    compare,
    merge,
    table,
)
from tests.core.agents.fixtures import NO_TEACHER
from tests.helpers import assert_sessions_equal, build_components, compute_policies, make_situation

pytestmark = pytest.mark.usefixtures("plug_ins")


class LinearLearner(CustomLearner):
    weights = table("feature")
    update_count = table(1, start=5)

    def values(self, state):
        return state.features[state.moves] @ self.weights

    def learn(self, state, move, reward, after):
        self.weights += 0.01 * reward * state.features[move]
        self.update_count += 1


class VotingFeedback(CustomFeedback):
    votes = table("state", "move", start=1)

    def hear(self, state, move, label):
        self.votes[state, move] += label

    def weights(self, state):
        return self.votes[state, state.moves].clip(0)


@pytest.mark.parametrize(("teacher", "episode_count", "scored_count"), [("oracle", 30, 30), ("none", 300, 200)])
def test_documented_components_learn_documented_game(teacher, episode_count, scored_count):
    session = Session("ladder", "counting+grudge", Teaching(teacher, 1, 1))
    assert session.train(episode_count).returns[-scored_count:].mean() > 3


@pytest.mark.parametrize("agent", ["counting+grudge", "softmax-q+last-word"])
def test_compare_matches_session_for_custom_components(agent):
    teaching = Teaching("oracle")
    [result] = compare("river", [agent], episodes=20, runs=3, seed=5, teaching=teaching).results.values()
    assert result.run_means[0] == pytest.approx(Session("river", agent, teaching, seed=5).train(20).returns.mean())


def test_custom_learner_receives_setting_and_potential_shaped_reward():
    learner, _ = build_components("counting+potential:rate=0.25")
    learner.learn(make_situation(2), 0, 1.0, make_situation(3, potential=20.0), False)
    learner.learn(make_situation(3), 1, 1.0, make_situation(3), True)
    assert learner.estimate(make_situation(2), 0)[0] == 0.25 * (1 + 0.5 * 20 - 7)
    assert learner.estimate(make_situation(3), 1)[0] == 0.25 * (1 - 7)


def test_action_biasing_adds_to_custom_learner_values():
    learner, feedback = build_components("counting+action-biasing:r_h=100")
    feedback.hear(make_situation(2), 0, 1, 1.0, 0)
    _, _, combined = compute_policies(learner, feedback, make_situation(2))
    assert combined == pytest.approx(np.array([np.e, 1]) / (np.e + 1))


@pytest.mark.slow
def test_tables_persist_through_setting_change_and_growth():
    control, reconfigured = (Session("pacman-medium", "counting", NO_TEACHER) for _ in range(2))
    control.run_steps(2500)
    reconfigured.run_steps(500)
    reconfigured.set("rate", 0.5)
    reconfigured.run_steps(2000)
    assert_sessions_equal(control, reconfigured)
    assert control.runner.row_count > 1024
    assert (control.runner.get_arrays()["learner.visits"] - 1).sum() == 2499


def test_feature_tables_transfer_to_another_board():
    add_learner("linear", LinearLearner)
    session = Session("pacman", "linear", NO_TEACHER)
    session.run_steps(51)
    source_arrays = session.runner.get_arrays()
    transferred_arrays = session.moved_to("pacman-small").runner.get_arrays()
    assert source_arrays["learner.weights"].any()
    assert transferred_arrays["learner.weights"].tolist() == source_arrays["learner.weights"].tolist()
    assert source_arrays["learner.update_count"].tolist() == [55]


def test_custom_feedback_supports_relabelling_merging_and_all_zero_weights():
    add_feedback("votes", VotingFeedback)
    session = Session("ladder", "q+votes")
    person, transition = Person(session), session.propose()
    person.judge(True)
    assert person.relabel(transition, False).after == pytest.approx(0)
    merged = merge({"a": session}, "q+votes")
    assert merged.policies(transition.state).feedback[transition.action] == pytest.approx(0)
    assert session.propose(again=True).action != transition.action
    assert person.judge(False).after == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"values": lambda self, state: [0.0] * 9}, "Bad.values must return a finite number for each of the 2 actions"),
        ({"chances": lambda self, state, values: [-1, 2]}, r"non-negative .* not \[-1.0, 2.0\]"),
        ({"chances": lambda self, state, values: [np.nan, 2]}, r"finite.* not \[nan, 2.0\]"),
        ({"chances": lambda self, state, values: [0, 0]}, "at least one positive number"),
        ({"learn": lambda self, *_: setattr(self, "count", 1)}, "cannot set self.count: declare all learned state"),
        ({"scratchpad": table(1)}, "Bad.scratchpad would not be saved"),
        ({"learn": CustomLearner.learn}, "must define learn"),
    ],
)
def test_invalid_custom_learner_raises_error_that_names_cause(members, message):
    with pytest.raises(TrainerError, match=message):
        add_learner("bad", type("Bad", (LinearLearner,), members))
        Session("ladder", "bad").run_steps(3)


@pytest.mark.parametrize(("axes", "start"), [((), 0), (("move", "state"), 0), (("row",), 0), ((0,), 0), ((1,), np.inf)])
def test_table_rejects_invalid_axes_or_start(axes, start):
    with pytest.raises(TrainerError, match="invalid table"):
        table(*axes, start=start)


@pytest.mark.parametrize(("name", "message"), [("bql", "name='bql' is built in"), ("My Q", "name='My Q' must start")])
def test_add_learner_rejects_reserved_or_malformed_name(name, message):
    with pytest.raises(TrainerError, match=message):
        add_learner(name, LinearLearner)
