"""Where submissions are graded: this machine's cores or a Dask cluster, behind one interface."""

import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection as Pipe
from pathlib import Path
from typing import Any, TypeVar

from flightspec.conformance.core.background import count_cores
from flightspec.conformance.core.candidates.process import kill_descendants
from flightspec.spec import InputError

T = TypeVar("T")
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
        width = jobs or count_cores()
        with Cores(width) as cores:
            yield cores, lambda: width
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


class Cores(Executor):
    """A process pool that outlives the death of a worker, and does not outlive the grader."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._scratch = tempfile.mkdtemp(prefix="flightspec-")
        Path(self._scratch).chmod(0o711)
        self._their_end, self._lifeline = multiprocessing.Pipe(duplex=False)
        self._pool = self._new_pool()

    def _new_pool(self) -> ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(self._width, context, _serve, (self._their_end, self._scratch))

    def submit(self, call: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        try:
            with _interrupts_held():
                return self._pool.submit(call, *args, **kwargs)
        except BrokenExecutor:
            self._pool = self._new_pool()
            return self.submit(call, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._lifeline.close()
        self._pool.shutdown(wait)
        self._their_end.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C while a worker is started, which inherits the block and so never hears it."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    heard: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, frame: heard.append(number))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
        if heard:
            signal.raise_signal(signal.SIGINT)


def _serve(lifeline: Pipe, scratch: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us through the lifeline
    tempfile.tempdir = scratch
    threading.Thread(target=_end_with_grader, args=(lifeline, scratch), daemon=True).start()


def _end_with_grader(lifeline: Pipe, scratch: str) -> None:
    """The pipe closes however the grader ends, even by a kill."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    kill_descendants()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)
