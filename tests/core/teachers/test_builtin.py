"""The built-in simulated teachers. Only the last test compiles the loop."""

import math
from unittest.mock import patch

import numpy as np
import pytest

from core import LOST, WON, CustomGame, Outcome, Person, Session, Teaching, TrainerError, add_game, make_game
from core.domains import registry
from core.experiments.single_run import make_session_trial
from core.experiments.trial import play_batch
from core.jit.situation import TRANSIENT_ROW_COUNT
from core.teachers.rule_teacher import make_rule_policy
from core.teachers.values import compute_error_probabilities, compute_myopic_actions
from core.training.episodes import allocate_episode_records
from core.training.teacher_factory import TeacherFactory
from tests.helpers import assert_sessions_equal

TEACHERS = ("oracle", "noisy", "myopic", "one-sided", "tiring:fades=both", "late:delay=3", "wish")
WAIT, GRAB, QUIT = range(3)


class DelayedRewardGame(CustomGame):
    """`grab` ends the episode with reward 1, and `quit` with -8. A second `wait` ends it with reward 10."""

    actions = ("wait", "grab", "quit")
    highest_value, lowest_value, discount = 10.0, -8.0, 1.0

    def starts(self):
        return [(1.0, (0,))]

    def outcomes(self, state, action):
        if action == WAIT:
            return [Outcome(1.0, state, 10.0, WON) if state[0] else Outcome(1.0, (1,), 0.0)]
        return [Outcome(1.0, state, 1.0 if action == GRAB else -8.0, LOST)]

    def draw(self, state):
        return [["floor", "floor"]], (0, state[0])


@pytest.fixture
def game():
    with patch.dict(registry._CUSTOM_GAME_FACTORIES):
        add_game("delayed-reward", DelayedRewardGame)
        yield make_game("delayed-reward")


def sample_labels(game, teacher, actions, likelihood=1.0, consistency=1.0):
    """Return the label of `teacher` on each of `actions`, all taken in the start state."""
    runner = Session(game, "q", Teaching(teacher, likelihood, consistency)).runner
    runner.prepare_teacher()
    row = runner.register_state(game.sample_start_state())
    arguments = runner.loop_arguments
    return np.array(
        [arguments.teacher.sample_label(arguments.simulator, row, action, runner.rng)[0] for action in actions]
    )


def test_noisy_teacher_error_rate_follows_value_gap(game):
    # The gaps are 9 and 18 in both states, so the median is 13.5.
    expected_rates = [1 / (1 + math.exp(1.5 * gap / 13.5)) for gap in (9, 9, 18)]
    assert compute_error_probabilities(game, 1.5)[0] == pytest.approx(expected_rates)
    labels = sample_labels(game, "noisy:beta=1.5", [WAIT, GRAB, QUIT] * 2000).reshape(-1, 3)
    assert (labels != [1, -1, -1]).mean(axis=0) == pytest.approx(expected_rates, abs=0.03)


def test_myopic_teacher_maximises_return_within_horizon(game):
    assert compute_myopic_actions(game, 1).tolist() == [1 << GRAB, 1 << WAIT]
    assert sample_labels(game, "myopic:horizon=1", [WAIT, GRAB]).tolist() == [-1, 1]
    assert sample_labels(game, "myopic:horizon=2", [WAIT, GRAB]).tolist() == [1, -1]


def test_one_sided_teacher_withholds_other_sign(game):
    assert sample_labels(game, "one-sided", [WAIT, GRAB]).tolist() == [1, 0]
    assert sample_labels(game, "one-sided:says=wrong", [WAIT, GRAB]).tolist() == [0, -1]


def test_tiring_teacher_decays_with_its_half_life(game):
    mean_decay = np.array([0.5, 0.25]) / math.log(2)  # The mean of 2^-t over the first half-life, and over the second.
    likelihood_labels, consistency_labels = (
        sample_labels(game, f"tiring:half_life=2000,fades={rate}", [WAIT] * 4000).reshape(2, -1)
        for rate in ("likelihood", "consistency")
    )
    assert likelihood_labels.min() == 0
    assert likelihood_labels.mean(axis=1) == pytest.approx(mean_decay, abs=0.03)
    assert consistency_labels.all()
    assert (consistency_labels > 0).mean(axis=1) == pytest.approx(0.5 + mean_decay / 2, abs=0.03)


def test_late_teacher_delivers_labels_after_delay(game):
    actions = [WAIT, GRAB, GRAB, WAIT, WAIT]
    assert sample_labels(game, "late:delay=2,share=1", actions).tolist() == [0, 0, 1, -1, -1]
    assert sample_labels(game, "late:share=0", actions).tolist() == [1, -1, -1, 1, 1]


@pytest.mark.parametrize("teacher", TEACHERS)
def test_zero_consistency_inverts_labels(game, teacher):
    consistent_mean = sample_labels(game, teacher, [WAIT] * 100, consistency=1).mean()
    inverted_mean = sample_labels(game, teacher, [WAIT] * 100, consistency=0).mean()
    assert abs(consistent_mean - inverted_mean) > 0.9


@pytest.mark.parametrize("teacher", TEACHERS)
def test_zero_likelihood_gives_no_labels(game, teacher):
    assert not sample_labels(game, teacher, [WAIT] * 100, likelihood=0).any()


@pytest.mark.parametrize("clause", ["take the leftmost goal", "take the rightmost goal"])
def test_apprentice_infers_clause_of_rule_teacher(clause):
    session = Session("frogger", "apprentice", Teaching(f"wish:clause={clause}", consistency=1))
    session.run_steps(30)
    assert session.guesses()[0].text == clause
    assert session.counters().labels == {"you": 0, "oracle": 30}


def test_tabulated_rule_policy_matches_evaluated_one():
    game = make_game("frogger")
    runner = Session(game, "q", Teaching("oracle")).runner
    runner.run_steps(60, allocate_episode_records(60))
    simulator, rows = runner.loop_arguments.simulator, range(TRANSIENT_ROW_COUNT, runner.row_count)
    tabulated, evaluated = (make_rule_policy(game, "", uses_table) for uses_table in (True, False))
    assert type(tabulated) is not type(evaluated)
    expected_masks = [evaluated.get_best_actions(simulator, row) for row in rows]
    assert len(set(expected_masks)) > 2
    assert [tabulated.get_best_actions(simulator, row) for row in rows] == expected_masks


def test_rule_teacher_rejects_unknown_clause():
    with pytest.raises(TrainerError, match="did you mean take the leftmost goal"):
        Session("frogger", "q", Teaching("wish:clause=take the left goal"))


@pytest.mark.parametrize("teacher", ["noisy", "myopic"])
def test_teacher_that_needs_values_rejects_unsolved_game(teacher):
    with pytest.raises(TrainerError, match="needs every move's value"):
        TeacherFactory(make_game("pacman-full"), None).prepare_teacher(Teaching(teacher), uses_table=False)


@pytest.mark.parametrize("teacher", ["tiring:half_life=20", "late:delay=5"])
def test_teacher_memory_is_restored_by_undo_and_reload(teacher, saves):
    original, expected = (Session("frogger", "q+advise", Teaching(teacher)) for _ in range(2))
    for session in (original, expected):
        session.run_steps(30)
    person = Person(original)
    person.judge(right=True)
    original.run_steps(7)
    person.undo()
    saves.save(original, "a")
    reloaded = saves.load("a")
    for session in (reloaded, expected):
        session.teach_with(consistency=0.8)
        session.run_steps(30)
    assert_sessions_equal(reloaded, expected)
    assert reloaded.snapshot().arrays[f"teacher.{reloaded.teaching.name}.memory"][0] == 60
    assert set(reloaded.curve.points["teacher"].tolist()) == {1}


def test_relabel_keeps_rule_teacher_labels():
    person = Person(session := Session("frogger", "feature-q+feature-advise"))
    transition = session.step()
    person.judge(right=True)
    session.teach_with(teacher="wish")
    session.run_steps(20)
    session.teach_with(teacher="you")
    person.relabel(transition, right=False)
    assert session.snapshot().arrays["feedback.pairs"][..., 1].sum() == 21


def test_teachers_share_one_compiled_loop_that_matches_interpreter():
    loop_functions = set()
    for teacher in TEACHERS:
        interpreted, compiled = (Session("frogger", "q+isabl", Teaching(teacher, 0.8)) for _ in range(2))
        compiled.runner.compile_loop()
        interpreted.run_steps(150)
        compiled.run_steps(150)
        assert compiled.runner.is_compiled
        assert_sessions_equal(interpreted, compiled)
        loop_functions.add(compiled.runner._loop_function)
        trial = make_session_trial(compiled, 5, 3)
        assert play_batch(trial, range(3)).run_means[2] == play_batch(trial, range(2, 3)).run_means[0]
    assert len(loop_functions) == 1
