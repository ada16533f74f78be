"""Run a candidate's process: calls in, replies out, with a deadline and a limit on output."""

import contextlib
import copy
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

import psutil

from flightspec.conformance.core.candidates import worker
from flightspec.conformance.core.candidates.errors import ErrorKind, WorkerError
from flightspec.conformance.core.candidates.values import decode, encode
from flightspec.conformance.core.candidates.worker.host import COVERAGE_SETTINGS
from flightspec.conformance.core.candidates.worker.messages import is_candidates
from flightspec.spec import InputError

MARK = "FLIGHTSPEC_PROCESS"
MAX_OUTPUT_BYTES = 256 * 2**20
MAX_REPLY_BYTES = 64 * 2**20
KEPT_OUTPUT_BYTES = 16_000
ONE_LINE_A_REPLY = "Write one line for each action of a step, and do not gather them in a list."
Message = dict[str, Any]
_FRAME = re.compile(r'^  File "(?!<frozen )(.*)", line (\d{1,9}).*', re.MULTILINE)


class Program(Protocol):
    """What a process is started from."""

    @property
    def name(self) -> str: ...
    @property
    def folder(self) -> Path | None: ...
    @property
    def timeout(self) -> float: ...
    def argv(self) -> list[str]: ...
    def environ(self) -> Mapping[str, str]: ...


class Process:
    """One process of a candidate's. Its number is its `PYTHONHASHSEED`."""

    def __init__(self, candidate: Program, number: int = 1) -> None:
        self.candidate = candidate
        environ = candidate.environ()
        self._is_measured = str(worker.MAIN) in candidate.argv() and any(
            map(environ.get, COVERAGE_SETTINGS)
        )
        self._mark, self._older = uuid.uuid4().hex, set(psutil.pids())
        try:
            self._child = subprocess.Popen(
                candidate.argv(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=candidate.folder,
                env={**environ, "PYTHONHASHSEED": str(number), MARK: self._mark},
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(f"Cannot run {candidate.name!r}: {error.strerror}.") from None
        self._output, self._output_size = b"", 0
        self.reply_size = 0
        """The bytes of the latest reply."""
        self._deadline: float | None = None
        self._allowed = candidate.timeout
        self._stopped_for: WorkerError | None = None
        self._closed = threading.Event()
        self._drainer = threading.Thread(target=self._drain_output, daemon=True)
        self._drainer.start()
        threading.Thread(target=self._keep_watch, daemon=True).start()

    def send(self, call: Message, seconds: float | None = None) -> None:
        """Write a call without waiting for its reply."""
        assert self._child.stdin is not None
        self._allow(seconds)
        with contextlib.suppress(OSError):  # a dead process is explained when we read
            self._child.stdin.write(encode(call).encode() + b"\n")
            self._child.stdin.flush()
        self._deadline = None

    def receive(self, seconds: float | None = None) -> Message:
        assert self._child.stdout is not None
        self._allow(seconds)
        line = self._child.stdout.readline(MAX_REPLY_BYTES)
        self._deadline, self.reply_size = None, len(line)
        if not line:
            raise self._explain_silence()
        try:
            return _read_reply(line)
        except WorkerError:
            self.close()
            raise

    def ask(self, call: Message, seconds: float | None = None) -> Iterator[Message]:
        """The replies to one call: one for each action of a step, until one says `halt`.

        The explorer's replies go on for as long as they say `more`.
        """
        self.send(call)
        for _ in call.get("actions", [None]):
            reply = self.receive(seconds)
            yield reply
            while call["op"] == "explore" and reply.get("more"):
                yield (reply := self.receive(seconds))
            if reply.get("halt"):
                return

    def close(self) -> None:
        """End the process and any children that it started."""
        if self._closed.is_set():
            return
        self._closed.set()
        if self._is_measured:  # the worker saves its coverage when its input ends
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                assert self._child.stdin is not None
                self._child.stdin.close()
                self._child.wait(self.candidate.timeout)
        self._kill()
        self._child.wait()
        self._drainer.join(timeout=1)
        for pipe in (self._child.stdin, self._child.stdout):
            with contextlib.suppress(OSError):
                assert pipe is not None
                pipe.close()

    def _allow(self, seconds: float | None) -> None:
        self._allowed = seconds or self.candidate.timeout
        self._deadline = time.monotonic() + self._allowed

    def _kill(self) -> None:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                kill_descendants(self._child.pid)  # behind a .bat, they hold the pipe open
                self._child.kill()
            else:
                os.killpg(self._child.pid, signal.SIGKILL)
        # A child that has left the process group is known by the mark that it inherited.
        for pid in set(psutil.pids()) - self._older:
            with contextlib.suppress(psutil.Error, OSError):
                if (stray := psutil.Process(pid)).environ().get(MARK) == self._mark:
                    stray.kill()

    def _drain_output(self) -> None:
        assert self._child.stderr is not None
        with self._child.stderr as pipe:
            while chunk := os.read(pipe.fileno(), 2**16):
                self._output = (self._output + chunk)[-KEPT_OUTPUT_BYTES:]
                self._output_size += len(chunk)

    def _keep_watch(self) -> None:
        while not self._closed.wait(0.05):
            self._stopped_for = self._limit_passed()
            if self._stopped_for or self._child.poll() is not None:
                self._ask_for_traceback()
                self._kill()  # its children too, which may be holding the pipe open
                return

    def _limit_passed(self) -> WorkerError | None:
        deadline = self._deadline
        if self._output_size > MAX_OUTPUT_BYTES:
            message = f"flooded its output: it printed more than {MAX_OUTPUT_BYTES // 2**20} MiB"
            return WorkerError(ErrorKind.TOO_MUCH_OUTPUT, message)
        if deadline is not None and time.monotonic() > deadline:
            printed = self._output_size // 2**20
            flood = f", and printed {printed} MiB" if printed else ""
            return WorkerError(
                ErrorKind.TIMED_OUT, f"hung: it gave no answer in {self._allowed:g} s{flood}"
            )
        return None

    def _ask_for_traceback(self) -> None:
        """The Python worker answers SIGABRT by printing where it is."""
        if sys.platform != "win32":
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                self._abort()
                self._child.wait(timeout=1)

    def _abort(self) -> None:
        self._child.send_signal(signal.SIGABRT)

    def _exit_status(self) -> int:
        """Negative for death by a signal."""
        return self._child.returncode

    def _explain_silence(self) -> WorkerError:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(timeout=1)
        self.close()
        code, error = self._exit_status(), self._stopped_for
        if error is None and code < 0:
            error = WorkerError(ErrorKind.CRASHED, f"crashed: {signal.strsignal(-code)}")
        error = error or WorkerError(ErrorKind.EXITED, f"exited with status {code}")
        error.details, error.frames = _last_output(self._output)
        return error


def _read_reply(line: bytes) -> Message:
    """Parse a line. If it is no reply, raise a `WorkerError` that says what it is."""
    try:
        reply: Message = decode(line.decode())
    except (json.JSONDecodeError, UnicodeDecodeError):
        if len(line) >= MAX_REPLY_BYTES:
            raise _bad_line(line, f"a reply of over {MAX_REPLY_BYTES // 2**20} MiB") from None
        cure = "Write each reply on one line. Print anything else to stderr."
        raise _bad_line(line, "a line that is not JSON", cure) from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as e:
        cure = "A typed array has a `dtype` as NumPy names it, a `shape`, and `data` that fits it."
        raise _bad_line(line, f"a value that cannot be read ({e!r:.100})", cure) from None
    match reply:
        case [{"value": _} | {"error": _} | [_, _, _, _, _], *_]:
            raise _bad_line(line, "its replies as one list", ONE_LINE_A_REPLY)
        case {"value": _} | {"error": {"message": str()}}:
            return reply
        case {"error": _}:
            cure = 'Write {"error": {"type": "...", "message": "..."}}.'
            raise _bad_line(line, "an error without a message", cure)
    cure = 'Write {"value": ...}, with null for no value. Print anything else to stderr.'
    raise _bad_line(line, "a line with neither a value nor an error", cure)


def _bad_line(line: bytes, what: str, cure: str = "") -> WorkerError:
    start = line[:100].decode(errors="replace").strip()
    return WorkerError(ErrorKind.BAD_MESSAGE, f"sent {what}: {start!r}", cure)


def coverage_environ() -> dict[str, str]:
    """The variable by which the coverage.py that measures us, if any, measures a subprocess too."""
    running = "coverage" in sys.modules and sys.modules["coverage"].Coverage.current()
    if not running or not hasattr(running.config, "serialize"):  # before its version 7.10
        return {}
    config = copy.copy(running.config)
    config.parallel = True  # a data file for each process
    return {COVERAGE_SETTINGS[0]: config.serialize()}


def kill_descendants(pid: int | None = None) -> None:
    """Kill every descendant of the process `pid`, by default this one."""
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()


def _last_output(output: bytes) -> tuple[str, tuple[tuple[str, int], ...]]:
    """The candidate's frames in faulthandler's report, or else the end of what it printed."""
    printed, fatal, report = output.decode(errors="replace").rpartition("Fatal Python error")
    frames = _FRAME.finditer(report if fatal else "")
    if own := [frame for frame in frames if is_candidates(frame[1])][:20][::-1]:
        text = "\n".join(["Traceback (most recent call last):", *(frame[0] for frame in own)])
        return text, tuple((frame[1], int(frame[2])) for frame in own)
    return "\n".join(line[:200] for line in (printed if fatal else report).splitlines()[-15:]), ()
