"""Other people's code: a private copy of its files, limits on what it uses, and a sandbox."""

import contextlib
import os
import signal
import site
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

import psutil

from flightspec.conformance.core.archives import unpack
from flightspec.conformance.core.candidates import sandbox, usage, worker
from flightspec.conformance.core.candidates.candidate import CALL_SECONDS, Candidate
from flightspec.conformance.core.candidates.client import WorkerClient
from flightspec.conformance.core.candidates.errors import ErrorKind, WorkerError
from flightspec.conformance.core.candidates.process import Process, kill_descendants
from flightspec.spec import NAMES, ROOT, InputError

PRELUDE = Path(__file__).with_name("prelude.py")
OUR_FOLDERS = tuple(ROOT.with_name(name) for name in ("spec", "reference", "conformance"))
INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT")
OPEN_TO_ALL = (Path("/tmp"), Path("/var/tmp"), Path("/dev/shm"))
WEIGHING_SECONDS = 0.5
LEAST_MEMORY_MIB = 128  # Python with NumPy and Gymnasium fits in this
MAX_DISK_MIB = 1024
MAX_NEW_FILES = 10_000
MAX_PROCESSES = 256
SHELL_SIGNAL_BASE = 128
Sandbox = Literal["auto", "require", "off"]
NO_SANDBOX = (
    "Nothing was run, since other people's code needs a sandbox, and none works here. {why}\n"
    'If you trust the code, add --sandbox off (in Python, sandbox="off"). It can then reach the '
    "network, and read and change every file that you can."
)


@dataclass(frozen=True)
class Confinement:
    """What untrusted code may use and see."""

    call_seconds: float = CALL_SECONDS
    total_seconds: float = 600.0
    memory_mib: int = 2048
    """The memory of one process and its children, and of the files that they write to memory."""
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


@dataclass
class PrivateCopy:
    """A scratch folder with copies of one submission and of the course's code.

    Fill `files`, and then ask for candidates. They share the folder and the limit on total time.
    """

    home: Path
    confinement: Confinement
    course: tuple[Path, ...] = ()
    started: float = field(default_factory=time.monotonic)
    given: usage.FileSizes | None = None
    """The files that were there before any code ran. None until a candidate is asked for."""

    @property
    def files(self) -> Path:
        return self.home / "submission"

    def add_course(self, zips: Sequence[bytes]) -> None:
        """Unpack the course's folders, for the import path."""
        self.course = tuple(self.home / f"course-{number}" for number in range(len(zips)))
        for data, folder in zip(zips, self.course, strict=True):
            unpack(data, folder)

    def candidate(
        self, target: str, folder: Path, path: Sequence[Path] = (), hidden: Sequence[str] = ()
    ) -> "Confined":
        """Confine the class `target` in `folder`. It can import none of the `hidden` modules."""
        if self.given is None:
            if self.confinement.user:
                for file in (self.home, *self.home.rglob("*")):
                    os.chown(file, *self.confinement.user)
                self.home.chmod(0o711)  # the sandbox enters it as a root without privileges
            self.given = self.measure_files()
        path, seconds = (*path, *self.course), self.confinement.call_seconds
        return Confined(target, None, folder, path, seconds, copy=self, hidden=tuple(hidden))

    def measure_files(self) -> usage.FileSizes:
        """Measure the files that may be the code's doing, but for those in a sandbox's memory."""
        if self.confinement.user and not self.confinement.sandboxed:
            return usage.files_under([self.home, *OPEN_TO_ALL], self.confinement.user[0])
        return usage.files_under([self.home])


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="flightspec-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def confine(limits: Confinement, mode: Sandbox) -> Confinement:
    """Put `limits` in the sandbox, or raise `InputError` if none works here and `mode` needs one.

    Under `auto`, running as another user will do instead, as in an autograder's container.
    """
    require_mode(mode)
    if mode != "off":
        sandboxed = replace(limits, sandboxed=True)
        if sandbox.bubblewrap() is None:
            why = sandbox.how_to_get_bubblewrap()
        elif problem := setup_problem(sandboxed):
            why = f"With bubblewrap, {problem.rstrip('.')}."
        else:
            return sandboxed
        if mode == "require" or limits.user is None or limits.user[0] == 0:
            raise InputError(NO_SANDBOX.format(why=why))
    bare = replace(limits, sandboxed=False)
    if problem := setup_problem(bare):
        raise InputError(f"No submission could run here: {problem}")
    return bare


def require_mode(mode: object) -> None:
    if mode not in get_args(Sandbox):
        raise InputError(f"--sandbox is auto, require or off, not {mode!r:.60}.")


def setup_problem(confinement: Confinement, trial: str = "") -> str | None:
    """Say why even faultless code could not run under this confinement here, if it could not.

    `trial` is more Python source that must run.
    """
    patient = replace(confinement, total_seconds=Confinement.total_seconds)
    patient = replace(patient, call_seconds=max(patient.call_seconds, CALL_SECONDS))
    with scratch_folder() as home:
        (home / "trial.py").write_text(f"from gymnasium import Env\n{trial}", encoding="utf-8")
        try:
            canary = PrivateCopy(home, patient).candidate("trial:Env", home)
            with WorkerClient(canary, NAMES[0]) as client:
                client.start()
        except WorkerError as breakdown:
            last_words = breakdown.details.strip().rpartition("\n")[2]
            return sandbox.with_remedy(f"a trial process {breakdown.message}. {last_words}".strip())
        except InputError as error:
            return f"a trial process did not start. {error}"
    return None


@dataclass(frozen=True, kw_only=True)
class Confined(Candidate):
    """A Python candidate whose files are all in a private copy."""

    copy: PrivateCopy = field(hash=False)
    hidden: tuple[str, ...] = ()
    """The installed modules and packages that it may neither import nor read."""
    stand_ins: tuple[str, ...] = ()
    """Modules that are not installed, and that it may import so long as it does not use them."""
    is_confined = True

    def argv(self) -> list[str]:
        limits = self.copy.confinement
        if not limits.sandboxed:
            return super().argv()
        others = [name for name in self.hidden if name != "flightspec"]
        modules = [file for name in others for file in sandbox.module_files(name)]
        private = [path.resolve() for path in (*OUR_FOLDERS, *limits.hidden, *modules)]
        shown = [worker.MAIN.parent] if "flightspec" in self.hidden else list(OUR_FOLDERS)
        for package in sandbox.editable_packages():
            if not any(map(package.resolve().is_relative_to, private)):
                shown.append(package)
        # Any of these may lie among the system's files, as a container's /usr/src/app does.
        hidden = [Path.home(), Path.cwd(), Path(tempfile.gettempdir()), ROOT.parent, *private]
        front = sandbox.sandbox_argv(self.copy.home, shown, hidden, limits.user is not None)
        return [*front, *super().argv()]

    def environ(self) -> Mapping[str, str]:
        added = [str(p) for p in sandbox.library_folders() if str(p) not in site.getsitepackages()]
        return {
            **{name: os.environ[name] for name in INHERITED if name in os.environ},
            **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(self.copy.home)),
            **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
            "PYTHONPATH": os.pathsep.join(added),
            **{"USER": "student", "PYTHONUTF8": "1", "MPLBACKEND": "Agg"},
            "PYTHONNOUSERSITE": "1",  # or what it leaves in its home runs before the prelude
        }

    def launch(self, number: int) -> Process:
        return ConfinedProcess(self, number)

    def prelude(self) -> list[str]:
        home, limits = str(self.copy.home), self.copy.confinement
        arguments = (home, limits.memory_mib * 2**20, self.hidden, limits.sandboxed, limits.user)
        source = f"{PRELUDE.read_text(encoding='utf-8')}\nconfine{arguments!r}"
        source += f"\nsys.meta_path.append(StandIns({self.stand_ins!r}))"
        return [f"exec(compile({source!r}, '<probes>', 'exec'), {{}})"]  # apart from probes' names


class ConfinedProcess(Process):
    """A worker that is ended when it, with its children, passes a limit."""

    def __init__(self, candidate: Confined, number: int) -> None:
        self._copy, self._limits = candidate.copy, candidate.copy.confinement
        self._weighed = time.monotonic()
        self._sandbox_pid: int | None = None
        self._in_sandbox = usage.SandboxUsage()
        super().__init__(candidate, number)

    def _limit_passed(self) -> WorkerError | None:
        now, limits = time.monotonic(), self._limits
        if now - self._copy.started > limits.total_seconds:
            message = f"ran past the limit of {limits.total_seconds:g} s in all"
            return WorkerError(ErrorKind.OUT_OF_TIME, message)
        before, self._in_sandbox = self._in_sandbox, self._measure_sandbox()
        if self._in_sandbox != before or now - self._weighed > WEIGHING_SECONDS:
            self._weighed = now
            if error := self._overuse():
                return error
        return super()._limit_passed()

    def _measure_sandbox(self) -> usage.SandboxUsage:
        # bubblewrap's second process starts a third only once the sandbox is complete.
        if self._limits.sandboxed and not self._sandbox_pid and len(family := self._family()) > 2:
            self._sandbox_pid = family[1].pid
        return usage.sandbox_usage(self._sandbox_pid) if self._sandbox_pid else usage.SandboxUsage()

    def _overuse(self) -> WorkerError | None:
        """Find the limit on processes, files or memory that has been passed, if one has."""
        family, in_sandbox, given = self._family(), self._in_sandbox, self._copy.given or {}
        if max(len(family), in_sandbox.processes) > MAX_PROCESSES:
            message = f"ran more than {MAX_PROCESSES} processes at once"
            return WorkerError(ErrorKind.TOO_MANY_PROCESSES, message)
        try:
            files = self._copy.measure_files() | usage.nameless_files(family)
        except OSError as error:
            message = f"made a folder whose size cannot be measured: {error.strerror}"
            return WorkerError(ErrorKind.TOO_MANY_FILES, message)
        in_memory, on_disk = in_sandbox.file_bytes, 0
        for (device, inode), size in files.items():
            written = max(0, size - given.get((device, inode), 0))
            if device in usage.memory_devices():
                in_memory += written
            elif device not in in_sandbox.devices:
                on_disk += written
        if usage.uses_more_memory(self._limits.memory_mib * 2**20, family, in_memory):
            message = f"used more than {self._limits.memory_mib} MiB of memory"
            if in_memory >= 2**20:
                message += ", counting the files that it wrote to memory"
            return WorkerError(ErrorKind.OUT_OF_MEMORY, message)
        new_files = len(files) - len(given) + in_sandbox.files
        if on_disk > MAX_DISK_MIB * 2**20 or new_files > MAX_NEW_FILES:
            message = f"wrote more than {MAX_DISK_MIB} MiB or {MAX_NEW_FILES:,} files"
            return WorkerError(ErrorKind.TOO_MANY_FILES, message)
        return None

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
        """End even a child that has shed its mark. The sandbox does so by itself."""
        if not self._limits.sandboxed and self._child.returncode is None:
            kill_descendants(self._child.pid)
        super()._kill()
