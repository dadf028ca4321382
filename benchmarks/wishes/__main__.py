"""The compliance rate of a taught agent, compared with the same agent untaught. Every teacher is simulated.

python -m benchmarks.wishes [SECTION ...] [--set held_out|tuning] [--seeds N] [--each]
"""

import argparse
import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import pairwise

import numpy as np

from benchmarks.wishes.measure import compute_mean_compliance, load_teachers, run_trials
from benchmarks.wishes.truth import find_true_hypotheses
from core import Person, Session
from devtools.lessons import (
    measure_teacher_compliance_rate,
    teach_by_veto,
    teach_on_request,
    teach_with_noise,
    teach_with_objections,
)

AGENT_WITHOUT_RULES = "feature-q+feature-advise"


@cache
def collect_results(group_name, protocol, press_budget, agent="apprentice"):
    """Return the results of `run_trials` for `group_name`, "WISHES" or "PAIRS", of the selected set."""
    return run_trials(POOL, f"{ARGS.set}.{group_name}", protocol, press_budget, range(ARGS.seeds), agent)


def _measure_teacher(group, name):
    return measure_teacher_compliance_rate(load_teachers(group)[name], 1, 40)


def report_compliance(group_name, protocol, press_budget):
    """Print the compliance rate on `group_name` after `press_budget` presses of `protocol`, with three baselines."""
    group = f"{ARGS.set}.{group_name}"
    teacher_rate = np.mean(list(POOL.map(partial(_measure_teacher, group), load_teachers(group))))
    results = collect_results(group_name, protocol, press_budget)
    untaught_rate = compute_mean_compliance(collect_results(group_name, teach_by_veto, 0))
    ablation_rate = compute_mean_compliance(collect_results(group_name, protocol, press_budget, AGENT_WITHOUT_RULES))
    standard_error = np.std([result.compliance_rate for result in results]) / np.sqrt(len(results))
    print(
        f"{press_budget} presses: {compute_mean_compliance(results):.0%} ± {standard_error:.0%};"
        f" untaught {untaught_rate:.0%}; {AGENT_WITHOUT_RULES} {ablation_rate:.0%};"
        f" the teacher itself {teacher_rate:.0%}"
    )
    if ARGS.each:
        for name in load_teachers(group):
            rate = compute_mean_compliance([result for result in results if result.teacher_name == name])
            print(f"  {rate:4.0%}  {name}")


def report_paces():
    """Print the compliance rate by protocol and budget. Veto pace costs a key per step, and ask pace one per label."""
    for protocol in (teach_by_veto, teach_on_request, teach_with_objections):
        for press_budget in (10, 15, 20, 30):
            results = collect_results("WISHES", protocol, press_budget)
            label_count = np.mean([result.label_count for result in results])
            step_count = np.mean([result.step_count for result in results])
            rate = compute_mean_compliance(results)
            print(
                f"{protocol.__name__:27} {label_count:4.1f} labels in {step_count:4.0f} moves: {rate:.0%}", flush=True
            )


def _find_ground_truth(group, name):
    return find_true_hypotheses(load_teachers(group)[name])


def report_calibration():
    """Print the fraction of hypotheses that are true, in bins of their posterior probability."""
    group = f"{ARGS.set}.WISHES"
    names = list(load_teachers(group))
    true_texts = dict(zip(names, POOL.map(partial(_find_ground_truth, group), names), strict=True))
    predictions = np.array(
        [
            (hypothesis.chance, hypothesis.text in true_texts[result.teacher_name])
            for protocol, press_budget in ((teach_by_veto, 20), (teach_by_veto, 40), (teach_with_noise, 80))
            for result in collect_results("WISHES", protocol, press_budget)
            for hypothesis in result.hypotheses
        ]
    )
    for low, high in pairwise((0.3, 0.5, 0.7, 1.001)):
        probabilities, is_true = predictions[(predictions[:, 0] >= low) & (predictions[:, 0] < high)].T
        print(f"{len(is_true):4} guesses of {probabilities.mean():.0%} on average: {is_true.mean():.0%} true")


def _teach_random_labels(game, seed):
    """Return whether the agent reports a hypothesis after each of 80 uniformly random labels."""
    session, rng = Session(game, seed=seed), random.Random(seed)
    person, has_hypothesis = Person(session), []
    for _ in range(80):
        session.step()
        person.judge(rng.random() < 0.5)
        has_hypothesis.append(bool(session.guesses()))
    return has_hypothesis


def report_false_positives():
    """Print how often uniformly random labels produce a hypothesis."""
    for game in ("pacman", "pacman-medium", "frogger", "frogger-highway", "maze-4x6"):
        has_hypothesis = np.array(list(POOL.map(partial(_teach_random_labels, game), range(10 * ARGS.seeds))))
        overall_rate, final_rate = has_hypothesis.mean(), has_hypothesis[:, -1].mean()
        print(f"{game:16} a guess after {overall_rate:.1%} of tosses; after the 80th, {final_rate:.0%}")


SECTIONS = {
    "single": partial(report_compliance, "WISHES", teach_by_veto, 40),
    "pairs": partial(report_compliance, "PAIRS", teach_by_veto, 80),
    "sloppy": partial(report_compliance, "WISHES", teach_with_noise, 80),
    "paces": report_paces,
    "calibration": report_calibration,
    "coins": report_false_positives,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--set", default="held_out", choices=("held_out", "tuning"))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--each", action="store_true", help="also print each teacher's compliance rate")
    ARGS = parser.parse_args()
    # Other start methods cannot import the functions of a package's __main__.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as POOL:
        for section in ARGS.sections or SECTIONS:
            print(f"\n{section}", flush=True)
            SECTIONS[section]()
