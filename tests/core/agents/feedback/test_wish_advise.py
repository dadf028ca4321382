"""Wish-advise infers a simulated teacher's rule, reports it, and reports nothing without evidence."""

import random

import numpy as np
import pytest

from core import Person, Session, Teaching, TrainerError, game_from_text, load_plugin, merge, recording_of
from core.agents.rule_inference.evidence import CAPACITY
from devtools import lessons
from devtools.commands import ROOT
from tests.helpers import assert_sessions_equal, play_episodes
from tests.simulated_teachers import TEACHERS

LEFT_GOAL = TEACHERS["left goal"]
LEFT_GOAL_CLAUSE = "take the leftmost goal"
MAX_ITERATIONS = 10_000


def list_hypothesis_texts(session):
    return [hypothesis.text for hypothesis in session.guesses()]


def teach_by_veto(session, is_approved, press_count):
    """Label `press_count` proposed transitions by `is_approved`, execute the approved ones, and return `session`."""
    person = Person(session)
    for _ in range(press_count):
        is_right = is_approved(session.propose())
        person.judge(is_right)
        if is_right:
            session.step()
        else:
            session.propose(again=True)
    return session


def make_approver(teacher):
    return lambda transition: transition.action in teacher.get_approved_actions(transition.state)


def make_random_approver(seed):
    rng = random.Random(seed)
    return lambda transition: rng.random() < 0.5


def teach_rule(teacher, press_count):
    return teach_by_veto(Session(game_from_text(teacher.board)), make_approver(teacher), press_count)


def measure_mean_compliance(teacher, press_count):
    sessions = (lessons.teach_by_veto(teacher, press_count, seed) for seed in range(2))
    return np.mean([lessons.measure_compliance_rate(session, teacher, 5) for session in sessions])


def step_until_cell(session, cell):
    """Return the next transition from `cell`."""
    for _ in range(MAX_ITERATIONS):
        transition = session.step()
        if transition.state[:2].tolist() == cell:
            return transition
    pytest.fail(f"cell={cell} was not visited in {MAX_ITERATIONS} steps")


def precompute_all_verdicts(session):
    if session.runner.is_rule_inference_enabled:
        for _ in range(MAX_ITERATIONS):
            if not session.runner.feedback.precompute_verdicts(session.propose().state):
                return
        pytest.fail(f"precompute_verdicts did not finish in {MAX_ITERATIONS} calls")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("teacher_name", "press_count"),
    [("both capsules", 40), ("right-hand road", 40), ("farther goal", 40), ("left goal + enter from the right", 80)],
)
def test_taught_agent_complies_with_rule_and_untaught_agent_does_not(teacher_name, press_count):
    assert measure_mean_compliance(TEACHERS[teacher_name], press_count) >= 0.8
    assert measure_mean_compliance(TEACHERS[teacher_name], 0) <= 0.4


@pytest.mark.slow
def test_hypotheses_follow_change_of_rule():
    first_teacher, second_teacher = TEACHERS["no close calls"], TEACHERS["right-hand road"]
    session = teach_rule(first_teacher, 100)
    assert list_hypothesis_texts(session)[0] == "keep 2 cells clear in front of cars"
    teach_by_veto(session, make_approver(second_teacher), 100)
    assert list_hypothesis_texts(session)[0] == "cross in the right 3 columns"
    assert not any("cars" in text for text in list_hypothesis_texts(session))
    assert lessons.measure_compliance_rate(session, second_teacher) >= 0.9
    assert session.runner.feedback.evidence.count_labels() < CAPACITY


@pytest.mark.slow
def test_inferred_rule_persists_through_uninformative_labels():
    session = teach_rule(LEFT_GOAL, 40)
    person, is_approved = Person(session), make_approver(LEFT_GOAL)
    for _ in range(300):
        person.judge(is_approved(step_until_cell(session, [1, 0])))
    assert list_hypothesis_texts(session)[0] == LEFT_GOAL_CLAUSE


@pytest.mark.slow
@pytest.mark.parametrize("game", ["pacman", "frogger", "maze-4x6"])
def test_no_hypothesis_is_reported_without_labels_or_after_random_labels(game):
    assert play_episodes(Session(game), 3).guesses() == []
    for seed in range(3):
        assert teach_by_veto(Session(game, seed=seed), make_random_approver(seed), 60).guesses() == []


@pytest.mark.slow
def test_policy_outside_vocabulary_is_learned_per_state():
    board = TEACHERS["farther goal"].board
    teacher_policy = {cell: random.Random(cell).randrange(4) for cell in range(24)}

    def is_approved(transition):
        return transition.action == teacher_policy[transition.state[0]]

    def measure_agreement(session):
        return np.mean([is_approved(session.step()) for _ in range(100)])

    taught = teach_by_veto(Session(game_from_text(board)), is_approved, 150)
    untaught = teach_by_veto(Session(game_from_text(board)), is_approved, 0)
    assert measure_agreement(taught) > 0.8
    assert measure_agreement(untaught) < 0.5
    assert taught.guesses() == []


def test_answer_confirms_or_rejects_hypothesis_and_can_be_undone():
    session = teach_rule(LEFT_GOAL, 25)
    person, before = Person(session), Session.from_snapshot(session.snapshot())
    hypothesis = session.guesses()[0]
    assert hypothesis.chance < 0.99
    person.answer(hypothesis.text, True)
    assert session.guesses()[0].text == hypothesis.text
    assert session.guesses()[0].chance > 0.99
    person.undo()
    assert_sessions_equal(session, before)
    person.answer(hypothesis.text, False)
    assert hypothesis.text not in list_hypothesis_texts(session)
    with pytest.raises(TrainerError, match="unknown guess 'fly'"):
        person.answer("fly", True)


@pytest.mark.slow
@pytest.mark.parametrize("teacher_name", ["one-way bottom row", "left goal", "farther goal"])
def test_loaded_compiled_session_matches_interpreted_session(teacher_name, saves):
    teacher = TEACHERS[teacher_name]
    session = lessons.teach_by_veto(teacher, 20, 0)
    saves.save(session, "a")
    resumed = saves.load("a")
    resumed.runner.compile_loop()
    assert session.guesses() != []
    assert resumed.guesses() == session.guesses()
    for continued in (session, resumed):
        play_episodes(teach_by_veto(continued, make_approver(teacher), 5), 3)
    assert_sessions_equal(session, resumed)


@pytest.mark.slow
def test_inferred_rule_persists_through_transfer_merge_and_replay():
    session = teach_rule(LEFT_GOAL, 80)
    noisy = teach_by_veto(Session(session.game), make_random_approver(0), 40)
    replayed = play_episodes(Session(session.game, teaching=Teaching("none"), recording=recording_of(session)), 200)
    assert list_hypothesis_texts(session.moved_to("frogger-6x6"))[0] == LEFT_GOAL_CLAUSE
    assert list_hypothesis_texts(merge({"ana": session, "ben": noisy}))[0] == LEFT_GOAL_CLAUSE
    assert list_hypothesis_texts(replayed)[0] == LEFT_GOAL_CLAUSE


@pytest.mark.slow
def test_precompute_verdicts_changes_no_result():
    teacher = TEACHERS["top row first"]
    # The trailing blank lines make two distinct games, which share no verdict cache.
    control, precomputed = (Session(game_from_text(teacher.board + "\n" * line_count)) for line_count in (2, 3))
    for _ in range(30):
        precompute_all_verdicts(precomputed)
        for session in (control, precomputed):
            teach_by_veto(session, make_approver(teacher), 1).propose()
    assert_sessions_equal(control, precomputed)


@pytest.mark.slow
def test_confirmed_rule_persists_through_oracle_training():
    session = lessons.teach_by_veto(LEFT_GOAL, 40, 0)
    Person(session).answer(LEFT_GOAL_CLAUSE, True)
    session.teach_with(teacher="oracle")
    session.train(300)
    assert lessons.measure_compliance_rate(session, LEFT_GOAL) >= 0.9


@pytest.mark.slow
def test_rule_is_inferred_from_plugin_game_predicates():
    load_plugin(ROOT / "docs/examples/river.py")

    def is_approved(transition):
        return (transition.state[0] + transition.action) % 2 == 0 or transition.state[0] == 5

    def teach_and_train(press_count):
        session = teach_by_veto(Session("river"), is_approved, press_count)
        session.teach_with(teacher="none")
        session.train(20)
        return session

    def count_even_landings(session):
        return sum(session.step().after[0] in (2, 4) for _ in range(50))

    taught = teach_and_train(60)
    assert count_even_landings(taught) == 0
    assert list_hypothesis_texts(taught) == ["always land on an odd stone"]
    assert count_even_landings(teach_and_train(0)) > 0


def test_should_request_label_only_where_rules_disagree_or_forbid():
    session = Session(game_from_text("GWWWG\n.....\n....."))
    person = Person(session)
    up, down, left, stay = 0, 1, 2, 4
    # These labels show optimal play near the left goal, but not whether it is preferred or merely the nearest.
    labels = {(1, 0, up): True, (1, 1, left): True, (2, 0, up): True, (1, 2, up): False, (2, 1, stay): False}
    labels |= {(1, 3, up): False, (2, 2, stay): False, (1, 3, down): False, (2, 3, stay): False, (1, 4, down): False}
    for (row, column, action), is_right in labels.items():
        session.move_to_state(np.array([row, column], np.int32), action)
        person.judge(is_right)

    def requests_label(row, column, action):
        situation = session.runner.peek_situation(np.array([row, column], np.int32))
        return session.runner.feedback.should_request_label(situation, action, 0.0, 0.5, 12)

    assert requests_label(1, 4, up)
    assert not requests_label(1, 0, up)
    assert requests_label(1, 1, up), "every rule forbids a hop into the water"
    session.runner.apply_answer(LEFT_GOAL_CLAUSE, 1)
    assert not requests_label(1, 4, up)


@pytest.mark.parametrize("seed", [8, 46, 88])
def test_first_negative_label_after_oracle_training_lowers_probability(seed):
    """With these seeds the label activates the rule posterior, which must not count the oracle's labels again."""
    session = Session("pacman", "apprentice", Teaching("oracle", 0.5), seed=seed)
    session.run_steps(40)
    session.teach_with(teacher="you")
    effect = Person(session).judge(right=False)
    assert effect.after < effect.before
