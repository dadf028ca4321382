"""A sweep's tables and figures agree with independent sessions, on any executor."""

import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from core import Session, Teaching, TrainerError, compare, sweep
from core.experiments.cluster import open_dask_executor
from core.experiments.sweep.figures import draw_figures
from devtools.commands import ROOT
from tui_trainer.cli import app

SMALL_SWEEP = {"games": "frogger", "agents": "bql+advise", "seeds": 4, "episodes": 20}
REQUIRED_TOML = 'games = "frogger"\nagents = "bql+advise"\n'


def test_runs_csv_row_is_reproducible_as_a_session(tmp_path):
    sweep(**SMALL_SWEEP | {"seeds": [9, 2]}, teachers=["oracle", "none"], parameters={"L": 0.5, "C": 0.8}, out=tmp_path)
    rows = list(csv.DictReader((tmp_path / "runs.csv").read_text().splitlines()))
    assert [(row["teacher"], row["likelihood"], row["seed"]) for row in rows] == [
        (*teaching, seed) for teaching in [("oracle", "0.5"), ("none", "")] for seed in "29"
    ]
    for row in rows:
        teaching = Teaching(row["full_teacher"], float(row["likelihood"] or 1), float(row["consistency"] or 1))
        records = Session(row["game"], row["full_agent"], teaching, int(row["seed"])).train(int(row["episodes"]))
        expected = records.returns.mean(), records.returns[18:].mean(), records.labels.sum(), records.steps.sum()
        assert [float(row[column]) for column in ("mean_return", "final_return", "labels", "steps")] == pytest.approx(
            expected
        )


def test_summary_and_curves_are_means_of_the_runs():
    result = sweep(**SMALL_SWEEP | {"episodes": 100})
    returns = np.array(
        [Session("frogger", "bql+advise", Teaching("oracle"), seed).train(100).returns for seed in range(4)]
    )
    [row] = result.summary
    assert row["mean_return_low"] < row["mean_return"]
    assert row["mean_return"] == pytest.approx(returns.mean())
    assert [point["return"] for point in result.curves] == pytest.approx(returns.reshape(4, 25, 4).mean(axis=(0, 2)))
    assert sweep(**SMALL_SWEEP | {"seeds": 1}).summary[0]["mean_return_low"] is None


def test_sweep_output_escapes_a_game_name(tmp_path):
    (tmp_path / r"=$\x$.lay").write_text((ROOT / "core/domains/frogger/boards/frogger.lay").read_text())
    result = sweep(**SMALL_SWEEP | {"games": tmp_path / r"=$\x$.lay"}, out=tmp_path / "out")
    assert (tmp_path / "out/summary.csv").read_text().splitlines()[1].startswith(r"'=$\x$,bql+advise,oracle")
    name, figure = next(figures := draw_figures(result))
    figure.draw_without_rendering()
    figures.close()
    [[low, _], [high, _]] = figure.axes[0].collections[0].get_segments()[0]
    assert (name, low, high) == (
        "returns-01",
        result.summary[0]["mean_return_low"],
        result.summary[0]["mean_return_high"],
    )


def test_sweep_command_gives_the_same_numbers_on_dask(tmp_path):
    dask = pytest.importorskip("distributed")
    (tmp_path / "small.toml").write_text(REQUIRED_TOML + "seeds = 4\nepisodes = 20")
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with dask.LocalCluster(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster:
        arguments = ["sweep", str(tmp_path / "small.toml"), "--json", "--dask", cluster.scheduler_address]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert cluster.scheduler.n_tasks == 4
        with (
            pytest.raises(TrainerError, match="lost its scheduler"),
            open_dask_executor(arguments[-1], None) as executor,
        ):
            study = compare("frogger", ["bql+advise"], episodes=20, runs=4, executor=executor)
            executor._client.close()  # As it does by itself when the scheduler has gone.
            executor.submit(int)
    assert study.rows == compare("frogger", ["bql+advise"], episodes=20, runs=4).rows
    assert json.loads(result.stdout)["rows"] == sweep(**SMALL_SWEEP).summary
    assert "4 of 4 runs: 100%" in result.stderr
    assert (tmp_path / "small-results/runs.csv").exists()
