"""Plug-in teachers. `nag` is the example in docs/python.md."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from core import CustomTeacher, Person, Session, Teaching, TrainerError, add_teacher, compare, make_game, solve, table
from core.experiments.trial import play_batch
from core.jit.situation import ORACLE_ID
from core.training.teacher_factory import TeacherFactory
from tests.helpers import assert_sessions_equal
from tui_trainer.cli import app

pytestmark = pytest.mark.usefixtures("plug_ins")


class InvalidResultTeacher(CustomTeacher):
    needs_values = True

    def judge(self, state, move, best, values, rng):
        return -1


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_judge_receives_best_actions_values_and_features():
    calls, visit_counts = [], []

    class RecordingTeacher(CustomTeacher):
        uses_features = True
        visits = table("state", start=5)

        def judge(self, state, move, best, values, rng):
            self.visits[state] += 1
            calls.append((state, best, values))
            visit_counts.append(self.visits[state])
            return values[move] == values.max()

    add_teacher("recording", RecordingTeacher)
    Session("frogger", "q", Teaching("recording")).run_steps(30)
    solution = solve(make_game("frogger"))
    assert len(calls) == 30
    assert visit_counts[0] == 6
    for observation, best_actions, values in calls:
        table_row = solution.table.state_index.find_row(np.array(observation.numbers, np.int32))
        assert sum(1 << action for action in best_actions) == solution.optimal[table_row]
        assert values[best_actions] == pytest.approx(solution.values[table_row])
        assert np.flatnonzero(np.isfinite(values)).tolist() == observation.moves
        assert (observation.features == solution.table.features[table_row]).all()


def test_likelihood_and_consistency_apply_after_judge():
    def count_labels(likelihood, consistency):
        """Return the numbers of right labels, of wrong labels, and of distinct suboptimal pairs that `judge` saw."""
        session = Session("frogger", "q", Teaching("nag:patience=1,praise=0", likelihood, consistency))
        session.run_steps(200)
        totals = session.runner.loop_state.get_teacher_totals()[ORACLE_ID]
        pair_count = np.count_nonzero(session.snapshot().arrays["teacher.nag.scolded"])
        return totals.right_count, totals.wrong_count, pair_count

    right_count, wrong_count, pair_count = count_labels(1, 1)
    assert pair_count > 10
    assert (right_count, wrong_count) == (0, pair_count)
    assert count_labels(1, 0) == (pair_count, 0, pair_count)
    assert count_labels(0, 1) == (0, 0, pair_count)


def test_teacher_tables_are_restored_by_undo_and_reload(saves):
    original, expected = (Session("frogger", "q+isabl", Teaching("nag:patience=1")) for _ in range(2))
    for session in (original, expected):
        session.run_steps(40)
    person = Person(original)
    person.judge(right=True)
    original.run_steps(20)
    saves.save(original, "a")
    reloaded = saves.load("a")
    Person(reloaded).undo()
    person.undo()
    for session in (reloaded, original, expected):
        session.run_steps(40)
    assert_sessions_equal(reloaded, expected)
    assert_sessions_equal(original, expected)


def test_undo_crosses_switch_to_custom_teacher_and_back(saves):
    person = Person(session := Session("frogger", "q+advise"))
    session.step()
    person.judge(right=True)
    session.teach_with(teacher="nag")
    session.train(2)
    session.step()
    person.judge(right=False)
    session.teach_with(teacher="you")
    assert not session.runner.is_compiled
    saves.save(session, "a")
    person = Person(saves.load("a"))
    person.undo()
    assert person.session.counters().labels["oracle"] > 0
    person.undo()
    assert person.session.counters().labels == {"you": 0, "oracle": 0}


def test_teacher_tables_are_reset_between_runs_of_study():
    [(trial, result)] = compare("frogger", ["q+advise"], episodes=3, runs=2, teaching=Teaching("nag")).results.items()
    assert result.labels.sum() > 0
    assert play_batch(trial, range(2)).sums.tolist() == result.sums.tolist()


def test_invalid_judge_result_is_rejected():
    add_teacher("invalid", InvalidResultTeacher)
    with pytest.raises(TrainerError, match="judge must give True, False or None, not -1"):
        Session("frogger", "q", Teaching("invalid")).step()


def test_needs_values_rejects_unsolved_game():
    add_teacher("invalid", InvalidResultTeacher)
    with pytest.raises(TrainerError, match="needs every move's value"):
        TeacherFactory(make_game("pacman-full"), None).prepare_teacher(Teaching("invalid"), uses_table=False)


@pytest.mark.parametrize(
    ("name", "teacher_class", "message"),
    [
        ("oracle", InvalidResultTeacher, "cannot name"),
        ("abstract", CustomTeacher, "must define judge"),
        ("unrelated", dict, "subclass of CustomTeacher"),
    ],
)
def test_add_teacher_rejects_invalid_name_or_class(name, teacher_class, message):
    with pytest.raises(TrainerError, match=message):
        add_teacher(name, teacher_class)


def test_cli_lists_and_trains_with_plugin_teacher(tmp_path):
    plugin_path = tmp_path / "constant.py"
    plugin_path.write_text(
        "import core\n"
        "class ConstantTeacher(core.CustomTeacher):\n"
        "    rate = core.setting(0.5, 'an unused setting')\n"
        "    def judge(self, *arguments): return True\n"
        "core.add_teacher('constant', ConstantTeacher)\n"
    )
    listing = json.loads(run_command("list", "--json", "--plugin", plugin_path).stdout)
    assert listing["teacher"][-1]["teacher"] == "constant"
    assert listing["settings"][-1]["of"] == "constant"
    options = "--agent", "q+advise", "--teacher", "constant:rate=1", "--episodes", 1, "--json", "--plugin", plugin_path
    result = json.loads(run_command("train", "frogger", *options).stdout)
    assert result["teacher"] == "constant:rate=1"
    assert result["labels"] == [result["steps"]]
