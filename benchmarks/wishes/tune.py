"""The search behind core/agents/rule_inference/hyperparameters.py. It uses only the tuning set.

python -m benchmarks.wishes.tune [CONSTANT ...] [--seeds N]

It varies one hyperparameter at a time, with press budgets too small to identify the rule with certainty, and accepts
a value that gains more than two standard errors. It prints the result, and changes no file.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import chain

import numpy as np

from benchmarks.wishes.measure import run_trials
from core.agents.rule_inference.hyperparameters import TUNED
from devtools.lessons import teach_by_veto, teach_on_request, teach_with_noise, teach_with_objections

# Each condition is (teacher group, protocol, press budget).
LABEL_CONDITIONS = (
    ("tuning.WISHES", teach_by_veto, 16),
    ("tuning.WISHES", teach_with_noise, 32),
    ("tuning.PAIRS", teach_by_veto, 40),
)
QUERY_CONDITIONS = (("tuning.WISHES", teach_on_request, 12), ("tuning.WISHES", teach_with_objections, 12))
CANDIDATES = {
    "firmness": (LABEL_CONDITIONS, [1.0, 4.0, 8.0, 14.0]),
    "wordless": (LABEL_CONDITIONS, [0.6, 0.8]),
    "plain": (LABEL_CONDITIONS, [0.15, 0.25]),
    "further": (LABEL_CONDITIONS, [0.1, 0.2, 0.35]),
    "exception": (LABEL_CONDITIONS, [0.015, 0.03]),
    "disputed": (LABEL_CONDITIONS, [0.2, 0.4]),
    "detour": (LABEL_CONDITIONS, [0.25, 0.5]),
    "eager": (QUERY_CONDITIONS, [0.25, 0.4, 0.6]),
    "patience": (QUERY_CONDITIONS, [0.8, 0.9, 0.97]),
    "doubt": (QUERY_CONDITIONS, [0.02, 0.05]),
    "unsure": (QUERY_CONDITIONS, [0.25, 0.6]),
}
FIRST_SEED = 1000


def search_hyperparameters(names, seeds):
    """Return the hyperparameters after one pass of coordinate search over `names`, evaluated on `seeds`."""
    best_parameters = TUNED

    @cache
    def measure_compliance_rates(parameters, conditions):
        results = (run_trials(pool, *condition, seeds, parameters=parameters) for condition in conditions)
        return np.array([result.compliance_rate for result in chain.from_iterable(results)])

    with ProcessPoolExecutor() as pool:
        for name in names:
            conditions, values = CANDIDATES[name]
            for value in values:
                candidate = best_parameters._replace(**{name: value})
                rates = measure_compliance_rates(candidate, conditions)
                gains = rates - measure_compliance_rates(best_parameters, conditions)
                standard_error = gains.std() / np.sqrt(len(gains))
                print(f"{name}={value}: {rates.mean():.3f} ({gains.mean():+.3f} ± {standard_error:.3f})", flush=True)
                if gains.mean() > 2 * standard_error:
                    best_parameters = candidate
    return best_parameters


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("constants", nargs="*", help=", ".join(CANDIDATES))
    parser.add_argument("--seeds", type=int, default=6)
    arguments = parser.parse_args()
    print(search_hyperparameters(arguments.constants or CANDIDATES, range(FIRST_SEED, FIRST_SEED + arguments.seeds)))
