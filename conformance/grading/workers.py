"""Where submissions are graded: this machine's cores or a Dask cluster, behind one interface."""

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from flightspec.conformance.core.background import ProcessPool, count_cores
from flightspec.spec import InputError

CONNECT_SECONDS = 15
RESTART_SECONDS = 30
WORKERS_GONE = "The workers are gone. What was graded is saved, and the same command resumes."


@contextmanager
def open_workers(
    jobs: int | None, scheduler: str | None
) -> Iterator[tuple[Executor, Callable[[], int]]]:
    """An executor, and a function that says how many submissions to give it at a time.

    That function raises `InputError` once a cluster has been left without workers.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {jobs}.")
    if scheduler is None:
        width, scratch = jobs or count_cores(), tempfile.mkdtemp(prefix="flightspec-")
        Path(scratch).chmod(0o711)  # a submission may run as another user
        with ProcessPool(width, scratch) as pool:
            yield pool, lambda: width
    else:
        with _connect(scheduler) as client:
            yield client.get_executor(pure=False), partial(_cluster_width, client, jobs)


def _cluster_width(client: Any, jobs: int | None) -> int:
    """Asked afresh, since workers come and go. A restarting one is waited for."""
    try:
        if not (threads := sum(client.nthreads().values())):
            client.wait_for_workers(1, timeout=RESTART_SECONDS)
    except Exception:  # Dask has many for a scheduler that has gone
        raise InputError(WORKERS_GONE) from None
    return jobs or 2 * max(threads, 1)


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install ".[cluster]" in a clone.') from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        client.close()
        raise InputError(f"The Dask scheduler at {scheduler} has no workers.") from None
    return client
