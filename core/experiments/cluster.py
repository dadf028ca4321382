"""Opens a Dask cluster as a `concurrent.futures` executor."""

import logging
import os
import signal
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

lazy import distributed
lazy from distributed.comm.addressing import get_address_host_port

from core.experiments.executor import resolve_worker_count
from core.utils.errors import TrainerError

_LOCAL_ADDRESS = "local"
_CONNECT_TIMEOUT_SECONDS = 10


@contextmanager
def open_dask_executor(address: str, jobs: int | None) -> Iterator[Executor]:
    """Yield an executor on the scheduler at `address`; or, for "local", on `jobs` new processes bound to loopback.

    Raises:
        TrainerError: Dask is not installed, the scheduler is unreachable, or the cluster fails while it is in use.
    """
    if find_spec("distributed") is None:
        raise TrainerError('a cluster needs Dask; install the "dask" extra')
    if address != _LOCAL_ADDRESS and jobs is not None:
        raise TrainerError(f"--jobs {jobs} cannot be used with --dask {address}, which has its own workers")
    with ExitStack() as stack:
        cluster = address
        if address == _LOCAL_ADDRESS:
            # A worker imports Dask before `core.utils.eager_imports`, so it must not inherit PYTHON_LAZY_IMPORTS=all.
            os.environ.pop("PYTHON_LAZY_IMPORTS", None)
            local_cluster = distributed.LocalCluster(
                n_workers=resolve_worker_count(jobs),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                # With no dashboard, the scheduler would still bind port 8787 for its other HTTP routes.
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
            )
            cluster = stack.enter_context(local_cluster)
        try:
            if address != _LOCAL_ADDRESS:
                # Validate the address first: a client with a malformed one hangs when it is garbage-collected.
                get_address_host_port(address)
            client = stack.enter_context(
                distributed.Client(cluster, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
            )
        except (OSError, ValueError, NotImplementedError) as error:
            raise TrainerError(f"cannot reach a Dask scheduler at {address}: {' '.join(str(error).split())}") from None
        if address == _LOCAL_ADDRESS:
            client.run(_ignore_interrupts)
        try:
            # Dask would otherwise hash each task's arguments, and reuse the result of an equal task.
            yield client.get_executor(pure=False)
        except distributed.KilledWorker, CancelledError, distributed.client.ClosedClientError:
            raise TrainerError("the cluster lost its scheduler or its workers; run this again to resume") from None


def _ignore_interrupts() -> None:
    """SIGINT reaches the workers too, and each would print a traceback. Closing the cluster stops them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
