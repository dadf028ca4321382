"""A sweep's arguments and TOML file expand to the expected cells, or to an error that names the line."""

import pytest

from core import TrainerError
from core.agents.registry import FEEDBACK
from core.experiments.sweep.plan import make_plan, read_plan
from core.experiments.sweep.results import describe_cells
from devtools.commands import ROOT

REQUIRED_TOML = 'games = "frogger"\nagents = "bql+advise"\n'


def test_make_plan_applies_a_parameter_only_where_it_exists():
    agents = ["bql+advise", "bql+action-biasing", "bql+action-biasing:r_h=7"]
    plan = make_plan("frogger", agents, ["oracle", "None"], {"r_h": [1, 2.0, 2], "likelihood": [0.1, 1]})
    assert [(str(cell.agent), cell.teaching.teacher, cell.teaching.likelihood) for cell in plan.cells] == [
        (agent, *teaching)
        for teaching in [("oracle", 0.1), ("oracle", 1), ("none", 1)]
        for agent in ["bql+advise", *(f"bql+action-biasing:r_h={r_h}" for r_h in (1, 2, 7))]
    ]


def test_make_plan_applies_a_teacher_setting_only_to_that_teacher():
    teachers = ["late:share=0.2", "late:delay=3", "wish:clause=never go left", "none"]
    plan = make_plan("frogger", "q", teachers, {"delay": [1, 2]})
    expected = ["late:delay=1,share=0.2", "late:delay=2,share=0.2", *teachers[1:]]
    assert [cell.teaching.teacher for cell in plan.cells] == expected
    assert [row["teacher.delay"] for row in describe_cells(plan)] == [1, 2, 3, None, None]


def test_make_plan_expands_a_wildcard_to_every_feedback_method(plug_ins):
    def list_methods(agents):
        return [cell.agent.feedback for cell in make_plan("frogger", agents).cells]

    assert list_methods("bql+*") == list(FEEDBACK)
    assert list_methods("*") == list(FEEDBACK)
    assert "grudge" in FEEDBACK
    assert set(FEEDBACK) - set(list_methods("rmax+*")) == {"reward-shaping"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('agents = "q"', "line 1: games is missing"),
        (REQUIRED_TOML + "seed = 3", "line 3: unknown key 'seed'; did you mean seeds"),
        (REQUIRED_TOML + "seeds = [1, -1]", "line 3: a seed must be between"),
        (REQUIRED_TOML + "episodes = true", "line 3: episodes must be a whole number"),
        (REQUIRED_TOML + "teachers = []", "line 3: teachers must have 1 to"),
        (REQUIRED_TOML + 'teachers = "you"', "line 3: teachers cannot include 'you'"),
        (REQUIRED_TOML + 'teachers = "orakle"', "line 3: unknown teacher"),
        (REQUIRED_TOML + "parameters = 3", "line 3: parameters must give"),
        (REQUIRED_TOML + "[parameters]\nC = 1\nL = [0.5, nan]", "line 5: likelihood must be a number between"),
        (REQUIRED_TOML + "[parameters]\nL = 1\nlikelihood = 1", "line 5: likelihood is given twice"),
        (REQUIRED_TOML + "[parameters]\nc_hat = true", "line 4: c_hat must be a number"),
        (REQUIRED_TOML + 'teachers = "late"\n[parameters]\ndelay = [1, 0]', "line 5: delay must be between"),
        (REQUIRED_TOML + "[parameters]\nr_h = 1", "line 4: unknown parameter"),
        (REQUIRED_TOML + "[parameters]\nseeds = 1", "line 4: .* move it above"),
        (REQUIRED_TOML + 'teachers = "none"\n[parameters]\nL = 1', "line 5: likelihood would change nothing"),
        (REQUIRED_TOML + f"seeds = 10000\n[parameters]\nL = {[k / 20 for k in range(21)]}", "has 21 and 210,000"),
        (REQUIRED_TOML + f"[parameters]\ntheta = {[*range(999)]}\nc_hat = {[*range(999)]}", "has 998,001 and"),
        ('agents = "q"\ngames = "gym:this:Lake-v0"', "line 2: a sweep file imports no module"),
        ('agents = "q"\ngames = [3]', "line 2: a game is given by its name"),
    ],
    ids=lambda text: text[-25:],
)
def test_read_plan_reports_an_error_with_its_line(tmp_path, text, message):
    (tmp_path / "sweep.toml").write_text(text)
    with pytest.raises(TrainerError, match=message):
        read_plan(tmp_path / "sweep.toml")


def test_read_plan_of_the_benchmark_covers_every_method_on_both_games():
    cells = read_plan(ROOT / "benchmarks/teachers.toml").cells
    assert {cell.game for cell in cells} == {"pacman", "frogger"}
    assert {cell.agent.feedback for cell in cells} >= set(FEEDBACK)
    assert len({cell.teaching.teacher for cell in cells} - {"none"}) >= 7
