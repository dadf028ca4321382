"""The commands that do not open the app, run through `main`."""

import json
import signal
import sys

import pandas as pd
import pytest

from core import Person, Session
from devtools import lessons
from devtools.commands import COMMAND, run_command
from devtools.terminal import Terminal
from tests.simulated_teachers import TEACHERS
from tests.tui_trainer.cli.polling import wait_until
from tui_trainer.cli import main

ADVISE_OPTION = "--agent", "bql+advise"


@pytest.fixture
def run_cli(monkeypatch, capsys):
    """Return a function that runs a command, and returns its error text, parsed JSON or output text."""

    def run_main(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["tui-trainer", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        stdout, stderr = capsys.readouterr()
        assert exit_info.value.code == status, stderr
        if status:
            return stderr
        return json.loads(stdout) if "--json" in arguments else stdout

    return run_main


def test_train_reports_the_same_means_for_any_job_count(run_cli):
    one_job, three_jobs = (
        run_cli("train", "frogger", *ADVISE_OPTION, "--episodes", 30, "--runs", 9, "--jobs", jobs, "--json")
        for jobs in (1, 3)
    )
    assert one_job["returns"] == three_jobs["returns"]
    assert len(one_job["returns"]) == 30
    assert sum(one_job["labels"]) * 9 == pytest.approx(one_job["steps"])
    assert one_job["seconds"] > 0


def test_train_in_two_parts_equals_one_training(run_cli):
    uninterrupted = run_cli("train", "pacman", *ADVISE_OPTION, "--episodes", 200, "--seed", 3, "--json")
    first = run_cli("train", "pacman", *ADVISE_OPTION, "--episodes", 50, "--seed", 3, "--save", "a", "--json")
    second = run_cli("train", "--load", "a", "--episodes", 150, "--save", "a", "--json")
    assert first["returns"] + second["returns"] == uninterrupted["returns"]
    summary = run_cli("saves", "show", "a", "--json")
    assert (summary["episodes"], summary["steps"], summary["labels"]) == (
        200,
        uninterrupted["steps"],
        uninterrupted["steps"],
    )
    assert summary["teachers"]["oracle"]["consistency"] == pytest.approx(0.9, abs=0.03)
    assert run_cli("evaluate", "a", "--json")["win_rate"] > 0.9
    assert "bql+advise" in run_cli("saves", "list")
    assert "Deleted" in run_cli("saves", "delete", "a", "--yes")
    assert run_cli("saves", "list", "--json")["saves"] == []


@pytest.mark.slow
def test_saves_show_lists_the_hypotheses(run_cli, saves):
    saves.save(lessons.teach_by_veto(TEACHERS["both capsules"], 40, 0), "taught")
    saves.save(Session(), "untaught")
    [hypothesis, *_] = run_cli("saves", "show", "taught", "--json")["wishes"]
    assert hypothesis.keys() == {"text", "chance"}
    assert hypothesis["text"] == "eat the capsules first"
    assert f"I think you want me to eat the capsules first: {hypothesis['chance']:.0%}" in run_cli(
        "saves", "show", "taught"
    )
    assert run_cli("saves", "show", "untaught", "--json")["wishes"] == []


def test_list_describes_a_game_dependent_default(run_cli):
    [row] = (
        row for row in run_cli("list", "--json")["settings"] if (row["of"], row["setting"]) == ("reward-shaping", "r_h")
    )
    assert "Frogger: 1" in row["about"]
    assert "r_h=1" in str(Session("frogger", "bql+reward-shaping").agent)


def test_solve_reports_states_optimal_return_and_admissibility(run_cli):
    assert (
        run_cli("solve", "pacman", "--json").items()
        >= {"states": 755, "optimal_return": 504, "admissible": True}.items()
    )


def test_compare_writes_tables_settings_and_figures(run_cli, tmp_path):
    arguments = (
        "compare",
        "frogger",
        *ADVISE_OPTION,
        "--agent",
        "bql+action-biasing",
        "--set",
        "r_h=7",
        "--consistency",
        "0.6,1",
        "--runs",
        5,
    )
    text = run_cli(*arguments, "--out", tmp_path / "out")
    assert "frogger, L=1, C=0.6" in text
    assert "low 95" in text
    rows = pd.read_csv(tmp_path / "out/compare.csv")
    assert rows["agent"].tolist() == ["bql+advise", "bql+action-biasing:r_h=7"] * 2
    assert pd.read_csv(tmp_path / "out/compare-curves.csv")["return"][:300].mean() == pytest.approx(
        rows["mean_return"][0]
    )
    assert (
        json.loads((tmp_path / "out/compare-settings.json").read_text())["trials"][0]["agent"] == "bql+advise:c_hat=0.6"
    )
    assert (tmp_path / "out/compare.png").read_bytes()[1:4] == b"PNG"
    assert "already" in run_cli(*arguments, "--out", tmp_path / "out", status=2)


@pytest.mark.slow
def test_reproduce_reports_published_values_beside_results(run_cli):
    rows = run_cli("reproduce", "rmax", "--runs", 2, "--json")["rows"]
    assert [row["paper"] for row in rows if row["agent"] == "rmax+potential"] == [59, 1355]
    totals = {row["agent"]: row["total_reward"] for row in rows if row["game"] == "maze-15x15"}
    assert totals["q"] == pytest.approx(-1625, abs=100)
    assert totals["rmax"] > totals["q"]


def test_saves_export_merge_and_replay_keep_the_labels(run_cli, saves, tmp_path):
    for name, is_right in ("=ana", True), ("[b]en\x1b", False):
        (session := Session("pacman")).step()
        Person(session).judge(is_right)
        saves.save(session, name)
    assert "[b]en\\x1b" in run_cli("saves", "list")
    assert len(run_cli("saves", "merge", *saves.names(), "--save", "both", "--json")["teachers"]) == 2
    run_cli("saves", "export", "both", "--out", tmp_path / "labels.jsonl")
    assert pd.read_json(tmp_path / "labels.jsonl", lines=True)["verdict"].tolist() == ["wrong", "right"]
    assert sum(run_cli("train", "pacman", *ADVISE_OPTION, "--teacher", "replay:=ana", "--json")["labels"]) == 1
    assert "not on frogger" in run_cli("train", "frogger", "--teacher", "replay:=ana", status=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train pacmen", "did you mean pacman"),
        ("train pacman --likelihood 2", "likelihood must be between"),
        ("train pacman --consistency nan", "consistency must be between"),
        ("train pacman --episodes 0 --save a", "episodes must be between"),
        ("train pacman --episodes many", "--episodes"),
        ("train pacman --jobs 0", "jobs must be between"),
        ("train pacman --seed -1", "seed must be between"),
        ("train pacman --teacher you", "use play"),
        ("train pacman --set r_h=1", "unknown setting"),
        ("train --load ghost", "no save"),
        ("train", "name a GAME"),
        ("compare pacman", "name the agents"),
        ("reproduce table2", "did you mean table1"),
        ("solve pacman --plugin nowhere.py", "not a Python file"),
        ("resume", "no saves"),
        ("frobnicate", "frobnicate"),
    ],
)
def test_invalid_input_exits_2_with_one_line_and_changes_nothing(run_cli, saves, arguments, cause):
    error = run_cli(*arguments.split(), status=2)
    assert cause in error
    assert error.count("\n") == 1
    assert not saves.names()


def test_cli_provides_help_version_and_completion():
    assert "Examples:" in run_command("--help").stdout
    assert run_command("--version").stdout.startswith("tui-trainer 0.")
    environment = {
        "_TUI_TRAINER_COMPLETE": "complete_bash",
        "COMP_WORDS": "tui-trainer play frogger-",
        "COMP_CWORD": "2",
    }
    assert "frogger-6x6" in run_command(env=environment).stdout.split()


@pytest.mark.slow
def test_compare_writes_finished_cells_after_sigint(tmp_path):
    cells = "--likelihood", "0.1,0.2,0.3,0.4,0.5", "--consistency", "0.6,0.7,0.8,0.9"
    study = "compare", "frogger", *ADVISE_OPTION, *cells, "--runs", 300, "--jobs", 1
    with Terminal(COMMAND, *study, "--out", tmp_path / "out") as terminal:

        def is_partly_done():
            assert terminal.process.poll() is None
            return any(f" {percent}%" in terminal.text for percent in range(12, 90))

        wait_until(is_partly_done, timeout=120, sleep=terminal.read)
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.wait_for_exit(60) == 130
    assert 0 < len(pd.read_csv(tmp_path / "out/compare.csv")) < 20
