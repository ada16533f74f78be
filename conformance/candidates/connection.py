"""A long-lived line to a candidate, which starts a new process whenever the last one is gone."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from types import TracebackType

from flightspec.conformance.candidates.candidate import STARTUP_FACTOR, Candidate
from flightspec.conformance.candidates.process import Breakdown, Message, Process

PROTOCOL = 1


class Connection:
    """The one way in which foreign code is run. Use it as a context manager."""

    def __init__(self, candidate: Candidate, spec: str, probes: Sequence[Path] = ()) -> None:
        self.candidate = candidate
        self.lacks: set[str] = set() if candidate.command is None else {"python"}
        self._greeting: Message = {"op": "start", "protocol": PROTOCOL, "spec": spec}
        if candidate.command is None:
            sources = candidate.prelude() + [path.read_text(encoding="utf-8") for path in probes]
            path = candidate.import_path()
            self._greeting |= {"target": candidate.target, "path": path, "probes": sources}
        self._process: Process | None = None
        self._spares: list[Process] = []
        self._launched = 0

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, kind: type | None, error: object, traceback: TracebackType | None) -> None:
        self.hang_up()
        for spare in self._spares:
            spare.close()

    def ask(self, call: Message, seconds: float | None = None) -> Iterator[Message]:
        """The call's replies. Raises `Breakdown`, after which every instance is lost."""
        try:
            yield from self.start().ask(call, seconds)
        except Breakdown:
            self.hang_up()
            raise

    def warm_up(self, count: int = 1) -> None:
        """Let the next processes load the candidate while we do something else."""
        while len(self._spares) < count:
            self._launched += 1
            self._spares.append(self.candidate.launch(self._launched))
            self._spares[-1].send(self._greeting, self.candidate.timeout * STARTUP_FACTOR)

    def start(self) -> Process:
        """The running process. A candidate that does not load raises `Breakdown("unloadable")`."""
        if self._process is None:
            self.warm_up()
            process = self._spares.pop(0)
            try:
                self._read_greeting(process.receive(self.candidate.timeout * STARTUP_FACTOR))
            except BaseException:
                process.close()
                raise
            self._process = process
        return self._process

    def hang_up(self) -> None:
        """End the running process, so that the next call gets a fresh one."""
        if self._process is not None:
            self._process.close()
            self._process = None

    def _read_greeting(self, reply: Message) -> None:
        match reply:
            case {"error": dict(error)}:
                details = str(error.get("traceback", "")) if error.get("frames") else ""
                if error.get("type") == "SyntaxError":
                    details = str(error.get("traceback", ""))
                raise Breakdown("unloadable", describe_error(error), details)
            case {"value": {"protocol": protocol, "lacks": list(lacks)}} if protocol == PROTOCOL:
                self.lacks.update(map(str, lacks))
            case _:
                wanted = f'{{"value": {{"protocol": {PROTOCOL}, "lacks": []}}}}'
                raise Breakdown("garbled", f"did not answer `start` with {wanted}")


def describe_error(error: Message) -> str:
    """An error reply as the end of a sentence about the candidate."""
    if error.get("type") == "SystemExit":
        return f"called exit({error.get('message', '')})"
    return f"raised {error.get('type', 'an error')}: {error.get('message', '')}"
