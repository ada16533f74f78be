"""Run calls of our own in other Python processes, while this one carries on.

A fork has everything imported already, but is safe only on Linux and without other threads.
Elsewhere a new Python starts. `multiprocessing` would then run the caller's script again.
"""

import gc
import io
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from queue import SimpleQueue
from typing import IO, Any, NamedTuple, NoReturn, TypeVar

import psutil

from flightspec.conformance.core.candidates.process import coverage_environ, kill_descendants
from flightspec.spec import InputError

T = TypeVar("T")
_START = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import main; main()"


class ProcessLost(InputError):
    """A process of the pool ended in the middle of a call."""


def count_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class ProcessPool(ThreadPoolExecutor):
    """Runs picklable calls in up to `width` processes, each of which a thread waits for.

    A process that dies costs only its own call. Leaving the `with` block abandons the calls, and
    no process outlives the caller. Nor does the folder `scratch`, for their temporary files.
    """

    def __init__(self, width: int, scratch: str = "") -> None:
        super().__init__(max(width, 1))
        can_fork = sys.platform == "linux" and psutil.Process().num_threads() == 1
        forks = min(width, count_cores()) if can_fork else 0  # now, before the first thread
        self._helpers = [_fork(scratch) for _ in range(forks)]
        self._idle = self._helpers.copy()
        self._scratch, self._lock, self._is_open = scratch, threading.Lock(), True

    def submit(self, call: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return super().submit(self._run, partial(call, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        with self._lock:
            self._is_open = False
        for helper in self._helpers:
            with suppress(OSError):
                helper.calls.close()
        super().shutdown(cancel_futures=True)
        for helper in self._helpers:
            helper.replies.close()
            helper.wait()
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _run(self, call: Callable[[], Any]) -> Any:
        """Have a process make the call, and return or raise what it did."""
        request, helper = pickle.dumps(call), self._take_helper()
        with suppress(OSError, ValueError):  # it has ended, as reading will show
            _send(request, helper.calls)
        try:
            reply = pickle.load(helper.replies)
        except (EOFError, pickle.UnpicklingError):
            ended = f"ended with status {helper.wait()} before its work was done"
            raise ProcessLost(f"A process of flightspec's {ended}. Was it out of memory?") from None
        self._idle.append(helper)
        value, error = pickle.loads(reply)
        if error is not None:
            raise error
        return value

    def _take_helper(self) -> "_Helper":
        with self._lock:
            if not self._is_open:
                raise CancelledError
            if self._idle:
                return self._idle.pop()
            self._helpers.append(_spawn(self._scratch))
            return self._helpers[-1]


class _Helper(NamedTuple):
    """The pipes to and from a process, and a function that waits for its exit status."""

    calls: IO[bytes]
    replies: IO[bytes]
    wait: Callable[[], int]


def _send(message: bytes, pipe: IO[bytes]) -> None:
    """Write a message inside another pickle, so that one which does not load spoils no other."""
    pickle.dump(message, pipe)
    pipe.flush()


def _spawn(scratch: str) -> _Helper:
    command, pipe = [sys.executable, "-c", _START, scratch, *map(str, sys.path)], subprocess.PIPE
    environ = {**os.environ, **coverage_environ()}
    helper = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environ
    )
    assert helper.stdin is not None
    assert helper.stdout is not None
    return _Helper(helper.stdin, helper.stdout, helper.wait)


def _fork(scratch: str) -> _Helper:
    (its_calls, calls), (replies, its_replies) = os.pipe(), os.pipe()
    if (pid := os.fork()) == 0:
        try:
            gc.freeze()  # the caller's garbage is the caller's to finalise
            os.close(calls)
            os.close(replies)
            sys.stdout = sys.stderr = io.StringIO()  # a plug-in may print
            _serve(its_calls, its_replies, scratch)
        finally:
            os._exit(1)
    os.close(its_calls)
    os.close(its_replies)
    wait = cache(lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    return _Helper(os.fdopen(calls, "wb"), os.fdopen(replies, "rb"), wait)


def main() -> NoReturn:
    """Serve calls on stdin and stdout, in a new Python."""
    calls, replies = os.dup(0), os.dup(1)
    os.dup2(2, 1)  # a plug-in may print
    _serve(calls, replies, sys.argv[1])


def _serve(calls: int, replies: int, scratch: str) -> NoReturn:
    """Make each call that arrives on one pipe, and send its value or its exception to the other."""
    tempfile.tempdir = scratch or tempfile.tempdir
    requests, pipe = SimpleQueue[bytes](), os.fdopen(replies, "wb")
    threading.Thread(target=_listen, args=[calls, requests, scratch], daemon=True).start()
    while True:
        try:
            reply = pickle.dumps((pickle.loads(requests.get())(), None))
        except Exception as error:
            if not isinstance(error, InputError):  # a pickle loses its traceback
                error.add_note(f"In a background process:\n{traceback.format_exc()}")
            reply = pickle.dumps((None, error))
        with suppress(BrokenPipeError):  # the caller has gone, and `_listen` is clearing up
            _send(reply, pipe)


def _listen(calls: int, requests: SimpleQueue[bytes], scratch: str) -> NoReturn:
    """Pass on the requests until the pipe closes, as it does even if the caller is killed."""
    pipe = os.fdopen(calls, "rb")
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            requests.put(pickle.load(pipe))
    kill_descendants()
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)
