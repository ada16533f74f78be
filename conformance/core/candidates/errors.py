"""What went wrong in foreign code, as data."""

from dataclasses import astuple, dataclass
from enum import Enum
from typing import Any, Self


class ErrorKind(Enum):
    """Each value says what happened in words that owe nothing to the foreign code."""

    RAISED = "raised"
    TIMED_OUT = "hung"
    OUT_OF_TIME = "ran past the limit on total time"
    OUT_OF_MEMORY = "used more than the limit on memory"
    TOO_MANY_FILES = "wrote more than the limit on files"
    TOO_MANY_PROCESSES = "ran more than the limit on processes"
    TOO_MUCH_OUTPUT = "flooded its output"
    CRASHED = "crashed"
    EXITED = "exited"
    BAD_MESSAGE = "wrote into the grader's own channel"
    BAD_RESULT = "returned the wrong things"


@dataclass(eq=False)
class WorkerError(Exception):
    """A call that gave no usable value. The process lives on only after RAISED and BAD_RESULT."""

    kind: ErrorKind
    message: str
    """The end of a sentence about the code, such as `raised KeyError: 'n'`."""
    details: str = ""
    """Its traceback, or the last of what it printed."""
    frames: tuple[tuple[str, int], ...] = ()
    """The file and line of each of its own frames, the innermost last."""
    exception: str = ""
    """The name of the exception's class."""
    missing_module: str = ""
    """The module that an import did not find."""
    loading: bool = False
    """Whether it happened while the code was being imported."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), astuple(self)

    @property
    def died(self) -> bool:
        """Whether the process ended by itself, so that a new one is worth a try."""
        return self.kind in (ErrorKind.CRASHED, ErrorKind.EXITED)

    @classmethod
    def from_reply(cls, error: dict[str, Any]) -> Self:
        """Read the `error` of a reply, which may hold anything."""
        name, text = str(error.get("type", "an error")), error.get("message", "")
        message = f"called exit({text})" if name == "SystemExit" else f"raised {name}: {text}"
        frames = error.get("frames")
        places = tuple(
            (frame[0], frame[1])
            for frame in (frames if isinstance(frames, list) else ())
            if isinstance(frame, list) and [type(part) for part in frame] == [str, int]
        )
        details = "" if frames == [] else str(error.get("traceback", ""))[-8000:]
        return cls(ErrorKind.RAISED, message, details, places, name, str(error.get("module", "")))
