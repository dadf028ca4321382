"""The two slow stages of preparing a runner, and a subprocess that runs one to populate the disk cache."""

import os
import pickle
import sys
from subprocess import DEVNULL, Popen
from tempfile import TemporaryFile

from core.experiments.trial import Trial
from core.mdp.solver import solve
from core.mdp.transition_table import try_tabulate_game
from core.teachers.approximate_oracles import prepare_approximate_oracle
from core.training.runner import Runner

SOLVE_STAGE, COMPILE_STAGE = "solved", "compiled"


def run_stage(stage: str, runner: Runner) -> None:
    """Run `stage` for `runner`: compile its loop, or solve its game.

    For a game that is too large to solve, `SOLVE_STAGE` prepares the approximate oracle if the teacher is simulated.
    """
    if stage == COMPILE_STAGE:
        runner.compile_loop()
    elif try_tabulate_game(runner.game):
        solve(runner.game)
    elif runner.teaching.is_simulated:
        prepare_approximate_oracle(runner.game)


def start_stage_process(stage: str, runner: Runner, niceness: int = 0) -> Popen[bytes]:
    """Start and return a process, with at least `niceness`, that runs `stage` on a new runner configured as `runner`.

    A compile retains 100 MB and holds the GIL, so it runs there, and this process then loads the cached machine code.
    """
    game = runner.game
    trial = Trial(game.name, game.layout, runner.agent, runner.teaching, episodes=1, runs=1, recording=runner.recording)
    with TemporaryFile() as request_file:  # A write to a pipe could block until the child reads.
        pickle.dump((stage, trial, runner.is_rule_inference_enabled), request_file)
        request_file.seek(0)
        process = Popen([sys.executable, "-P", "-m", __name__], stdin=request_file, stdout=DEVNULL, stderr=DEVNULL)
    if niceness and hasattr(os, "setpriority"):
        os.setpriority(os.PRIO_PROCESS, process.pid, max(niceness, os.nice(0)))
    return process


def _serve_request() -> None:
    """Run the stage that `start_stage_process` wrote to this process's standard input."""
    stage, trial, is_rule_inference_enabled = pickle.load(sys.stdin.buffer)
    runner: Runner = trial.create_runner()
    if is_rule_inference_enabled:
        runner.enable_rule_inference()
    run_stage(stage, runner)


if __name__ == "__main__":
    _serve_request()
