"""What to run: a Python name, or any program that speaks the protocol."""

import ast
import os
import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import list2cmdline
from typing import Any, ClassVar, NamedTuple

from flightspec.conformance.core.candidates import worker
from flightspec.conformance.core.candidates.process import Process, coverage_environ
from flightspec.spec import InputError

CALL_SECONDS = 10.0
STARTUP_FACTOR = 3  # importing may load PyTorch
WINDOWS = os.name == "nt"


def require_name(name: object) -> str:
    if not isinstance(name, str):
        raise InputError(
            "Your code runs in a process of its own, so give its name, such as 'mypkg:MyClass' "
            f"or 'file.py:MyClass', and not {name!r:.80}."
        )
    return name


def shell_line(words: list[str]) -> str:
    """A command as this system's shell takes it."""
    return " ".join(map(_windows_word, words)) if WINDOWS else shlex.join(words)


def _windows_word(word: str) -> str:
    """Quote what PowerShell or cmd would read as its own, such as `(1,3)`."""
    text = list2cmdline([word])
    if text.startswith('"') or re.fullmatch(r"[\w./\\:=+-]+", word):
        return text
    return '"' + re.sub(r"(\\+)$", r"\1\1", text) + '"'


def require_timeout(seconds: float | None) -> None:
    if seconds is not None and not seconds > 0:
        raise InputError(f"The timeout must be more than 0 seconds, not {seconds}.")


@dataclass(frozen=True)
class Candidate:
    """An implementation to be run in a process of its own."""

    target: str | None = None
    """`pkg.Class`, `pkg:Class`, `path/file.py:Class`, a factory, or `module:GymId-v0`."""
    command: str | None = None
    """Instead of a target: the command line of a program that speaks the protocol."""
    folder: Path | None = None
    """Where it runs, and the first place on its import path. By default, the current folder."""
    path: tuple[Path, ...] = ()
    """More folders for its import path."""
    timeout: float = CALL_SECONDS
    """Seconds that one call may take. Starting up may take three times as long."""
    arguments: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Constructor arguments that every instance gets: Python literals."""
    python: str | None = None
    """The interpreter that runs a target, if not ours. It needs NumPy, and not flightspec."""
    path_first: bool = False
    """Whether `path` comes before `folder`, to reach another release of the same code."""
    is_confined: ClassVar[bool] = False
    """Whether it is other people's code, which is trusted with nothing."""

    def __post_init__(self) -> None:
        if (self.target is None) == (self.command is None):
            raise InputError("Name either an implementation or a command, and not both.")
        if not require_name(self.command if self.target is None else self.target).strip():
            raise InputError("The implementation's name is empty. Write it as mypkg.MyEnv.")
        require_timeout(self.timeout)
        for name, value in self.arguments.items():
            try:
                ast.literal_eval(repr(value))
            except (ValueError, SyntaxError):
                advice = "Write a factory that passes it, and name that."
                raise InputError(
                    f"The argument {name}={value!r:.60} is no literal. {advice}"
                ) from None

    @property
    def name(self) -> str:
        return self.target or self.command or ""

    def argv(self) -> list[str]:
        if self.command is None:
            return [self.python or sys.executable, "-P", str(worker.MAIN)]
        try:  # on Windows a backslash parts folders, and escapes nothing
            return shlex.split(self.command.replace("\\", "\\\\") if WINDOWS else self.command)
        except ValueError as error:
            raise InputError(f"Cannot read the command {self.command!r}: {error}.") from None

    def environ(self) -> Mapping[str, str]:
        """One thread, which starts faster, and no windows, unless the user has set otherwise."""
        headless = {"MPLBACKEND": "Agg", "SDL_VIDEODRIVER": "dummy"}
        ours = {"OPENBLAS_NUM_THREADS": "1", "PYTHONIOENCODING": "utf-8", **headless}
        return {**ours, **os.environ, **coverage_environ()}

    def launch(self, number: int) -> Process:
        return Process(self, number)

    def prelude(self) -> list[str]:
        """Python sources that the worker runs before the probes and the candidate."""
        return []

    def import_path(self) -> list[str]:
        home = self.folder or Path.cwd()
        folders = (*self.path, home) if self.path_first else (home, *self.path)
        return [str(Path(folder).resolve()) for folder in folders]


def as_candidate(
    impl: str | Candidate | None, command: str | None = None, timeout: float | None = None
) -> Candidate | None:
    """The candidate that a caller's arguments name, if they name one."""
    require_timeout(timeout)
    if isinstance(impl, Candidate):
        return impl
    if impl is None and command is None:
        return None
    return Candidate(impl, command, timeout=timeout or CALL_SECONDS)


class CodeName(NamedTuple):
    module: str
    """A dotted module or the path of a `.py` file. Empty if the name has no such part."""
    attribute: str

    @property
    def package(self) -> str:
        """The top-level package, or a file's path without its ending."""
        return self.module.partition(".")[0]

    @property
    def is_gymnasium_id(self) -> bool:
        return bool(re.search(r"-v\d+$", self.attribute))


def parse_code_name(text: str) -> CodeName:
    """Split a name at its last colon or, if it has none, at its last dot. An id may stand alone."""
    if ":" not in text and CodeName("", text).is_gymnasium_id:
        return CodeName("", text)
    module, _, attribute = text.rpartition(":" if ":" in text else ".")
    return CodeName(module, attribute)
