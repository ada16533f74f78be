"""An untrusted candidate: limits on time and memory, a clean environment, and a sandbox."""

import contextlib
import os
import signal
import site
import sys
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from flightspec.conformance.core.candidates.candidate import CALL_SECONDS, Candidate
from flightspec.conformance.core.candidates.editable import editable_packages
from flightspec.conformance.core.candidates.errors import ErrorKind, WorkerError
from flightspec.conformance.core.candidates.process import WORKER, Process
from flightspec.conformance.core.candidates.sandbox import library_folders, sandbox_argv
from flightspec.spec import ROOT, InputError

PRELUDE = Path(__file__).with_name("prelude.py")
OUR_FOLDERS = tuple(ROOT.with_name(name) for name in ("spec", "reference", "conformance"))
INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT")
MARK = "FLIGHTSPEC_PROCESS"
WEIGHING_SECONDS = 0.5
LEAST_MEMORY_MIB = 128  # Python with NumPy and Gymnasium fits in this
SHELL_SIGNAL_BASE = 128


@dataclass(frozen=True)
class Confinement:
    """What untrusted code may use and see."""

    call_seconds: float = CALL_SECONDS
    total_seconds: float = 600.0
    memory_mib: int = 2048
    """Resident memory of one process and its children, with pages that they share counted once."""
    sandboxed: bool = False
    hidden: tuple[Path, ...] = ()
    """Paths that the sandbox covers even if they lie among the system's or Python's files."""
    user: tuple[int, int] | None = None
    """The user and group ids to run as, which only root can ask for."""

    def __post_init__(self) -> None:
        if not (self.call_seconds > 0 and self.total_seconds > 0):
            raise InputError("A time limit must be more than 0 seconds.")
        if self.memory_mib < LEAST_MEMORY_MIB:
            raise InputError(f"The memory limit must be at least {LEAST_MEMORY_MIB} MiB.")

    def __getstate__(self) -> dict[str, Any]:
        """Paths travel as text, since a Windows path does not unpickle on a Linux worker."""
        return vars(self) | {"hidden": tuple(map(str, self.hidden))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, hidden=tuple(map(Path, state["hidden"])))


@dataclass(frozen=True, kw_only=True)
class Confined(Candidate):
    """A Python candidate whose files are all under `home`, the one place where it can write."""

    confinement: Confinement
    home: Path
    hide_flightspec: bool = False
    started: float = field(default_factory=time.monotonic)
    """When its total time began to run."""

    def argv(self) -> list[str]:
        if not self.confinement.sandboxed:
            return super().argv()
        hidden = [Path.home(), ROOT.parent, *OUR_FOLDERS, *self.confinement.hidden]
        shown = [WORKER] if self.hide_flightspec else OUR_FOLDERS
        private = [path.resolve() for path in (*OUR_FOLDERS, *self.confinement.hidden)]
        packages = [p for p in editable_packages() if not any(map(p.is_relative_to, private))]
        changes_user = self.confinement.user is not None
        sandbox = sandbox_argv(self.home, [*shown, *packages], hidden, changes_user)
        return [*sandbox, *super().argv()]

    def environ(self) -> Mapping[str, str]:
        added = [str(p) for p in library_folders() if str(p) not in site.getsitepackages()]
        return {
            **{name: os.environ[name] for name in INHERITED if name in os.environ},
            **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(self.home)),
            **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
            "PYTHONPATH": os.pathsep.join(added),
            **{"USER": "student", "PYTHONUTF8": "1", "MPLBACKEND": "Agg"},
        }

    def launch(self, number: int) -> Process:
        return ConfinedProcess(self, number)

    def prelude(self) -> list[str]:
        limits = self.confinement
        arguments = (str(self.home), limits.memory_mib * 2**20, self.hide_flightspec, limits.user)
        return [f"{PRELUDE.read_text(encoding='utf-8')}\nconfine{arguments!r}"]


class ConfinedProcess(Process):
    candidate: Confined

    def __init__(self, candidate: Confined, number: int) -> None:
        self._limits = candidate.confinement
        self._mark = uuid.uuid4().hex
        self._weighed = time.monotonic()
        super().__init__(candidate, number)

    def _environ(self) -> Mapping[str, str]:
        return {**super()._environ(), MARK: self._mark}

    def _limit_passed(self) -> WorkerError | None:
        now, limits = time.monotonic(), self._limits
        if now - self.candidate.started > limits.total_seconds:
            message = f"ran past the limit of {limits.total_seconds:g} s in all"
            return WorkerError(ErrorKind.OUT_OF_TIME, message)
        if now - self._weighed > WEIGHING_SECONDS:
            self._weighed = now
            if _uses_more_than(limits.memory_mib * 2**20, self._family()):
                message = f"used more than {limits.memory_mib} MiB of memory"
                return WorkerError(ErrorKind.OUT_OF_MEMORY, message)
        return super()._limit_passed()

    def _family(self) -> list[psutil.Process]:
        """The process and its descendants, parents first."""
        with contextlib.suppress(psutil.Error):
            if self._child.returncode is None:
                head = psutil.Process(self._child.pid)
                return [head, *head.children(recursive=True)]
        return []

    def _abort(self) -> None:
        with contextlib.suppress(psutil.Error, StopIteration):
            next(p for p in self._family() if p.name() != "bwrap").send_signal(signal.SIGABRT)

    def _exit_status(self) -> int:
        status = super()._exit_status()
        signalled = self._limits.sandboxed and status - SHELL_SIGNAL_BASE in signal.valid_signals()
        return SHELL_SIGNAL_BASE - status if signalled else status

    def _kill(self) -> None:
        """A child may have left the process group. The sandbox ends even those by itself."""
        strays = [] if self._limits.sandboxed else [*self._family()[1:], *self._marked()]
        super()._kill()
        for process in strays:
            with contextlib.suppress(psutil.Error):
                process.kill()

    def _marked(self) -> list[psutil.Process]:
        """Orphans are known by the mark that they inherited."""
        found = []
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                if (process := psutil.Process(pid)).environ().get(MARK) == self._mark:
                    found.append(process)
        return found


def _uses_more_than(limit: int, family: list[psutil.Process]) -> bool:
    """The sum of resident sizes is quick to take, and only ever too high."""
    if sum(map(_resident_bytes, family)) <= limit:
        return False
    sizes = [_own_and_shared_bytes(process) for process in family]
    return sum(own for own, _ in sizes) + max(shared for _, shared in sizes) > limit


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0


def _own_and_shared_bytes(process: psutil.Process) -> tuple[int, int]:
    """Linux divides each shared page among its users, so there all of it is a process's own."""
    try:
        memory = process.memory_full_info()
    except psutil.Error:
        return _resident_bytes(process), 0
    share = getattr(memory, "pss", None)
    return (memory.uss, memory.rss - memory.uss) if share is None else (share, 0)
