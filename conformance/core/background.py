"""Run one call of our own in another Python process, while this one carries on.

`multiprocessing` would either fork the caller's threads or run the caller's script again.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, Self, TypeVar

from flightspec.conformance.core.candidates.process import kill_descendants

T = TypeVar("T")
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def count_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class BackgroundCall(Generic[T]):
    """A picklable call, running in a subprocess. Leaving the `with` block abandons it."""

    def __init__(self, call: Callable[[], T]) -> None:
        command, pipe = [sys.executable, "-c", _START, *map(str, sys.path)], subprocess.PIPE
        self._call, self._output = call, b""
        self._helper = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._reader = threading.Thread(target=self._exchange, daemon=True)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        assert self._helper.stdin is not None
        with suppress(OSError):
            self._helper.stdin.close()
        self._reader.join()
        self._helper.__exit__(None, None, None)

    def done(self) -> bool:
        return not self._reader.is_alive()

    def result(self) -> T:
        self._reader.join()
        try:
            value: T = pickle.loads(self._output)
        except (EOFError, pickle.UnpicklingError):
            return self._call()  # whatever stopped it there either passes, or is raised here
        return value

    def _exchange(self) -> None:
        assert self._helper.stdin is not None
        assert self._helper.stdout is not None
        with suppress(OSError, ValueError):
            pickle.dump(self._call, self._helper.stdin)
            self._helper.stdin.flush()
        self._output = self._helper.stdout.read()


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
