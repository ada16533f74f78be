"""Run one call of our own in another Python process, while this one carries on.

A fork has everything imported already, but is safe only on Linux and without other threads.
Elsewhere a new Python starts. `multiprocessing` would then run the caller's script again.
"""

import gc
import io
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import IO, Generic, NoReturn, Self, TypeVar, cast

import psutil

from flightspec.conformance.core.candidates.process import coverage_environ, kill_descendants
from flightspec.spec import InputError

T = TypeVar("T")
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import main; main()"


def count_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class BackgroundCall(Generic[T]):
    """A picklable call, running in a subprocess. Leaving the `with` block abandons it."""

    def __init__(self, call: Callable[[], T]) -> None:
        self._input, self._output = pickle.dumps(call), b""
        can_fork = sys.platform == "linux" and psutil.Process().num_threads() == 1
        self._calls, self._replies, self._wait = _fork() if can_fork else _spawn()
        self._reader = threading.Thread(target=self._exchange, daemon=True)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(OSError):
            self._calls.close()
        self._reader.join()
        self._replies.close()
        self._wait()

    def done(self) -> bool:
        return not self._reader.is_alive()

    def result(self) -> T:
        """Wait for the call, and return or raise what it did."""
        self._reader.join()
        try:
            value, error = pickle.loads(self._output)
        except (EOFError, pickle.UnpicklingError):
            ended = f"ended with status {self._wait()} before its work was done"
            raise InputError(f"A process of flightspec's {ended}. Was it out of memory?") from None
        if error is not None:
            raise error
        return cast(T, value)

    def _exchange(self) -> None:
        with suppress(OSError, ValueError):
            self._calls.write(self._input)
            self._calls.flush()
        self._output = self._replies.read()


_Helper = tuple[IO[bytes], IO[bytes], Callable[[], int]]
"""The pipes to and from a process, and a function that waits for its exit status."""


def _spawn() -> _Helper:
    command, pipe = [sys.executable, "-c", _START, *map(str, sys.path)], subprocess.PIPE
    environ = {**os.environ, **coverage_environ()}
    helper = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environ
    )
    assert helper.stdin is not None
    assert helper.stdout is not None
    return helper.stdin, helper.stdout, helper.wait


def _fork() -> _Helper:
    (its_calls, calls), (replies, its_replies) = os.pipe(), os.pipe()
    if (pid := os.fork()) == 0:
        try:
            gc.freeze()  # the caller's garbage is the caller's to finalise
            os.close(calls)
            os.close(replies)
            sys.stdout = sys.stderr = io.StringIO()  # a plug-in may print
            _serve(its_calls, its_replies)
        finally:
            os._exit(1)
    os.close(its_calls)
    os.close(its_replies)
    wait = cache(lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    return os.fdopen(calls, "wb"), os.fdopen(replies, "rb"), wait


def main() -> NoReturn:
    """Serve one call on stdin and stdout, in a new Python."""
    replies = os.dup(1)
    os.dup2(2, 1)  # a plug-in may print
    _serve(0, replies)


def _serve(calls: int, replies: int) -> NoReturn:
    """Run the call that arrives on one pipe, and send its value or its exception to the other."""
    try:
        call = pickle.load(os.fdopen(calls, "rb", closefd=False))
        threading.Thread(target=_end_with_caller, args=[calls], daemon=True).start()
        reply = pickle.dumps((call(), None))
    except Exception as error:
        if not isinstance(error, InputError):  # a pickle loses its traceback
            error.add_note(f"In a background process:\n{traceback.format_exc()}")
        reply = pickle.dumps((None, error))
    with os.fdopen(replies, "wb") as pipe:
        pipe.write(reply)
    os._exit(0)


def _end_with_caller(calls: int) -> None:
    """The pipe closes however the caller ends, even by a kill."""
    os.read(calls, 1)
    kill_descendants()
    os._exit(0)
