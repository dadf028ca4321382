"""A sweep reuses exactly the stored runs that its current code would produce."""

import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, nullcontext

import numpy as np
import pytest

from core import (
    CustomFeedback,
    CustomLearner,
    CustomTeacher,
    TrainerError,
    add_feedback,
    add_learner,
    add_teacher,
    load_plugin,
    sweep,
    table,
)
from core.experiments.sweep import store
from core.experiments.sweep.plan import make_plan
from core.experiments.sweep.store import open_store

SMALL_SWEEP = {"games": "frogger", "agents": "bql+advise", "seeds": 4, "episodes": 20}
NEVER = 10**9
GRID = {"games": "frogger", "seeds": 6, "episodes": 3, "jobs": 1}


def test_sweep_resumes_after_an_interrupt_and_after_an_axis_grows(tmp_path):
    @contextmanager
    def interrupt_halfway(title, total_episodes):
        counts = []

        def count_and_interrupt(episode_count):
            counts.append(episode_count)
            if sum(counts) > total_episodes // 2:
                raise KeyboardInterrupt

        yield count_and_interrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(**SMALL_SWEEP, out=tmp_path, jobs=1, progress=interrupt_halfway)
    assert sweep(**SMALL_SWEEP, out=tmp_path).reused == 2
    larger = SMALL_SWEEP | {"seeds": 6, "parameters": {"likelihood": [0.5, 1]}}
    resumed = sweep(**larger, out=tmp_path, jobs=3)
    assert resumed.reused == 4
    assert resumed.runs == sweep(**larger, jobs=1).runs
    assert sweep(**SMALL_SWEEP | {"episodes": 21}, out=tmp_path).reused == 0


def test_store_loses_only_the_open_transaction_after_sigkill(tmp_path):
    original = sweep(**SMALL_SWEEP, out=tmp_path)
    # A small cache makes the uncommitted pages spill to the write-ahead log.
    script = """import os, sqlite3
database = sqlite3.connect("runs.sqlite")
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE runs SET numbers = zeroblob(500000)")
os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, timeout=60).returncode == -9
    assert (tmp_path / "runs.sqlite-wal").stat().st_size > 500_000
    resumed = sweep(**SMALL_SWEEP, out=tmp_path)
    assert resumed.reused == 4
    assert resumed.runs == original.runs


def test_store_discards_a_cell_whose_sample_run_differs(tmp_path):
    original = sweep(**SMALL_SWEEP, out=tmp_path)
    with closing(sqlite3.connect(tmp_path / "runs.sqlite")) as database, database:
        database.execute("UPDATE runs SET numbers = zeroblob(length(numbers))")
    resumed = sweep(**SMALL_SWEEP, out=tmp_path)
    assert resumed.reused == 0
    assert resumed.runs == original.runs


def test_store_is_not_reused_after_a_plugin_edit(tmp_path, plug_ins):
    def run_sweep():
        return sweep(**SMALL_SWEEP, out=tmp_path / "out")

    (path := tmp_path / "mine.py").write_text("RATE = 1")
    load_plugin(path)
    assert [run_sweep().reused, run_sweep().reused] == [0, 4]
    path.write_text("RATE = 2")
    with pytest.raises(TrainerError, match="changed since it was loaded"):
        run_sweep()
    del store._loaded_plugin_digests[str(path)]  # As in a new process.
    assert run_sweep().reused == 0


def test_store_rejects_a_locked_corrupt_or_foreign_directory(tmp_path):
    (tmp_path / "runs.csv").write_text("mine")
    for directory, open_context, message in (
        (tmp_path, nullcontext, "not a sweep's"),
        (tmp_path / "a", open_store, "running"),
    ):
        with open_context(directory), pytest.raises(TrainerError, match=message):
            sweep(**SMALL_SWEEP, out=directory)
    (tmp_path / "runs.sqlite").write_text("Not a database. " * 20)
    with pytest.raises(TrainerError, match="damaged"):
        sweep(**SMALL_SWEEP, out=tmp_path)
    assert (tmp_path / "runs.csv").read_text() == "mine"


def test_provenance_rejects_a_worker_with_other_code():
    provenance = store.Provenance.from_cells(make_plan(**SMALL_SWEEP).cells)
    provenance.require_local_match()
    for other in provenance._replace(engine="0"), provenance._replace(plugins={__file__: "0"}):
        with pytest.raises(TrainerError, match="a worker"):
            other.require_local_match()


def register_learner(switch_step):
    class Switching(CustomLearner):
        step_count = table(1)

        def values(self, state):
            return np.arange(len(state.moves)) * float(self.step_count[0] > switch_step)

        def learn(self, state, move, reward, after):
            self.step_count += 1

    add_learner("switching", Switching)
    return {"agents": "switching"}


def register_feedback(switch_step):
    class Switching(CustomFeedback):
        step_count = table(1)

        def weights(self, state):
            return 100.0 ** (np.arange(len(state.moves)) * (self.step_count[0] > switch_step))

        def hear(self, state, move, label):
            self.step_count += 1

    add_feedback("switching", Switching)
    return {"agents": "q+switching"}


def register_teacher(switch_step):
    class Switching(CustomTeacher):
        step_count = table(1)

        def judge(self, state, move, best, values, rng):
            self.step_count += 1
            return True if self.step_count[0] > switch_step else None

    add_teacher("switching", Switching)
    return {"agents": "q+advise", "teachers": "switching"}


REGISTRATIONS = pytest.mark.parametrize("register", [register_learner, register_feedback, register_teacher])


@pytest.mark.slow
@REGISTRATIONS
@pytest.mark.usefixtures("plug_ins")
def test_sweep_replays_runs_of_a_component_registered_again_with_other_behaviour(tmp_path, register):
    """The change starts after the first seed's last step, so replaying that seed cannot detect it."""
    agent_arguments = register(NEVER)
    shortest = min(sweep(**GRID, **agent_arguments).runs, key=lambda row: row["steps"])
    stored = sweep(**GRID | {"seeds": range(shortest["seed"], shortest["seed"] + 6)}, **agent_arguments, out=tmp_path)
    arguments = GRID | agent_arguments | {"seeds": stored.plan.seeds}
    register(shortest["steps"])
    expected = sweep(**arguments).runs
    assert expected[0] == stored.runs[0]
    assert expected != stored.runs
    assert sweep(**arguments, out=tmp_path).runs == expected


@REGISTRATIONS
@pytest.mark.usefixtures("plug_ins")
def test_sweep_reuses_runs_of_a_component_registered_again_unchanged(tmp_path, register):
    sweep(**GRID, **register(NEVER), out=tmp_path)
    assert sweep(**GRID, **register(NEVER), out=tmp_path).reused == GRID["seeds"]
