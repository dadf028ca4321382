"""Runs a teaching protocol for every teacher of a group and every seed, in parallel."""

from importlib import import_module
from typing import NamedTuple

from core.agents.rule_inference import hyperparameters
from devtools.lessons import measure_compliance_rate


class TrialResult(NamedTuple):
    """The result of teaching with one teacher and one seed."""

    teacher_name: str
    compliance_rate: float
    """The fraction of the subsequent untaught episodes that were won within the teacher's rules."""
    hypotheses: list
    label_count: int
    step_count: int


def load_teachers(group):
    """Return the teachers of `group`, such as "tuning.PAIRS", by name. They hold lambdas, and cannot be pickled."""
    module_name, attribute = group.split(".")
    return getattr(import_module(f"benchmarks.wishes.{module_name}"), attribute)


def _run_trial(group, teacher_name, protocol, press_budget, seed, agent, parameters):
    hyperparameters.TUNED = parameters
    teacher = load_teachers(group)[teacher_name]
    session = protocol(teacher, press_budget, seed, agent)
    hypotheses, label_count, step_count = session.guesses(), len(session.label_log.entries), session.steps
    session.runner.compile_loop()
    return TrialResult(teacher_name, measure_compliance_rate(session, teacher), hypotheses, label_count, step_count)


def run_trials(pool, group, protocol, press_budget, seeds, agent="apprentice", parameters=hyperparameters.TUNED):
    """Return a `TrialResult` for each teacher of `group` and each of `seeds`, computed in the process pool `pool`.

    `protocol` is a function of `devtools.lessons`, which receives `press_budget` and `agent`. `parameters` are the
    hyperparameters of rule inference.
    """
    jobs = [
        (group, name, protocol, press_budget, seed, agent, parameters)
        for name in load_teachers(group)
        for seed in seeds
    ]
    return list(pool.map(_run_trial, *zip(*jobs, strict=True), chunksize=len(seeds)))


def compute_mean_compliance(results):
    """Return the mean compliance rate of the list `results`."""
    return sum(result.compliance_rate for result in results) / len(results)
