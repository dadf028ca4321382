"""Runs one function in several checkouts alternately, so that a change in the machine's load affects all alike.

The function's module must import `core` lazily, and the function may use only the names in docs/python.md.
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

lazy import core


def _select_checkout(checkout):
    sys.path.insert(0, str(checkout))
    if Path(core.__file__).parent.parent != checkout:
        raise FileNotFoundError(f"checkout={checkout} does not contain the package core")


@contextmanager
def start_workers(checkouts):
    """Yield a list with one worker process for each path in `checkouts`, which imports `core` from that path."""
    context = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        yield [
            stack.enter_context(ProcessPoolExecutor(1, context, _select_checkout, (path.resolve(),)))
            for path in checkouts
        ]


def run_alternately(workers, function, argument_tuples):
    """Call `function` with each of `argument_tuples` in each worker in turn. Return each worker's results."""
    rounds = [[worker.submit(function, *arguments).result() for worker in workers] for arguments in argument_tuples]
    return list(zip(*rounds, strict=True))
