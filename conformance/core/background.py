"""Run one call of our own in another Python process, while this one carries on.

`multiprocessing` would either fork the caller's threads or run the caller's script again.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from flightspec.conformance.core.candidates.process import kill_descendants

T = TypeVar("T")
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def count_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def run_in_subprocess(call: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Start a picklable `call`, and yield a function that waits for its result.

    Leaving the block abandons the call.
    """
    command, pipe = [sys.executable, "-c", _START, *map(str, sys.path)], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as helper:
        assert helper.stdin is not None
        with suppress(OSError):
            pickle.dump(call, helper.stdin)
            helper.stdin.flush()

        def result() -> T:
            assert helper.stdout is not None
            try:
                value: T = pickle.load(helper.stdout)
            except (EOFError, pickle.UnpicklingError):
                return call()  # whatever stopped it there either passes, or is raised here
            return value

        yield result


def serve() -> None:
    try:
        call = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_end_with_caller, daemon=True).start()
        sys.stdout.buffer.write(pickle.dumps(call()))
        sys.stdout.buffer.flush()
    finally:
        os._exit(0)


def _end_with_caller() -> None:
    """The pipe closes however the caller ends, even by a kill."""
    os.read(sys.stdin.fileno(), 1)
    kill_descendants()
    os._exit(0)
