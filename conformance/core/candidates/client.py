"""The one client of the worker protocol."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from flightspec.conformance.core.candidates.candidate import (
    STARTUP_FACTOR,
    Candidate,
    parse_code_name,
)
from flightspec.conformance.core.candidates.errors import ErrorKind, WorkerError
from flightspec.conformance.core.candidates.process import ONE_LINE_A_REPLY, Message, Process

PROTOCOL = 1
MAX_BREAKDOWNS = 3
Replies = Iterator[Message]


class WorkerClient:
    """Sends calls to a candidate, in a new process whenever the last one is gone.

    Each call yields the candidate's replies, an exception among them. If the process breaks down,
    it raises `WorkerError`, and every object in that process is lost. Use it as a context manager.
    """

    def __init__(self, candidate: Candidate, spec: str, probes: Sequence[Path | str] = ()) -> None:
        """`probes` are the files or source that a Python worker loads, for `probe` to run."""
        self.candidate = candidate
        self.lacks: set[str] = set() if candidate.target else {"python"}
        self.breakdowns = 0
        self._start: Message = {"op": "start", "protocol": PROTOCOL, "spec": spec}
        if candidate.target:
            sources = candidate.prelude()
            sources += [p.read_text(encoding="utf-8") if isinstance(p, Path) else p for p in probes]
            path = candidate.import_path()
            self._start |= {"target": _target(candidate.target), "path": path, "probes": sources}
            self._start["arguments"] = repr(dict(candidate.arguments))  # JSON has no tuples
        self._process: Process | None = None
        self._spares: list[Process] = []
        self._launched = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop_process()
        for spare in self._spares:
            spare.close()

    def announce(self, spec: str) -> None:
        """Name another spec to the processes that are started from now on."""
        self._start["spec"] = spec

    def make(self, on: str, kwargs: Message, target: str | None = None) -> Replies:
        """Build the object named `on`: from the candidate's class, or from another `target`."""
        other = {"target": _target(target)} if target else {}
        kwargs = kwargs if self.candidate.target else {**kwargs, **self.candidate.arguments}
        seconds = self.candidate.timeout * STARTUP_FACTOR  # it may load a model or compile a kernel
        return self._ask({"op": "make", "on": on, "kwargs": kwargs, **other}, seconds)

    def reset(
        self, on: str, seed: int | None, options: Message | None = None, watch: Sequence[str] = ()
    ) -> Replies:
        """`watch` asks for the `mask` or the `state` that follows."""
        given = {} if options is None else {"options": options}
        return self._ask({"op": "reset", "on": on, "seed": seed, **given, "watch": watch})

    def step(
        self, on: str, actions: Sequence[Any], watch: Sequence[str] = (), cast: bool = False
    ) -> Replies:
        """A reply for each action, as far as the episode's end.

        With `cast`, a Python worker gives each action the types of its space's own samples.
        """
        how = {"cast": True} if cast and self.candidate.target else {}
        return self._ask({"op": "step", "on": on, "actions": actions, "watch": watch, **how})

    def call(self, on: str, method: str, args: Sequence[Any] = ()) -> Replies:
        return self._ask({"op": "call", "on": on, "method": method, "args": args})

    def probe(self, on: str, name: str, args: Sequence[Any] = ()) -> Replies:
        seconds = self.candidate.timeout * STARTUP_FACTOR  # it may import or compile
        return self._ask({"op": "get", "on": on, "probe": name, "args": args}, seconds)

    def explore(self, on: str, sources: Message, request: Message) -> Replies:
        """Have a Python worker run the explorer, whose modules are `sources`, by name."""
        call = {"op": "explore", "on": on, "sources": sources, "request": request}
        return self._ask(call)

    @property
    def reply_size(self) -> int:
        """The bytes of the latest reply."""
        return self._process.reply_size if self._process else 0

    def warm_up(self, count: int = 1) -> None:
        """Let the next `count` processes load the candidate while we do something else."""
        while len(self._spares) < count:
            self._launched += 1
            self._spares.append(self.candidate.launch(self._launched))
            self._spares[-1].send(self._start, self.candidate.timeout * STARTUP_FACTOR)

    def start(self) -> Process:
        """The running process. Raises `WorkerError` if the candidate does not load."""
        if self._process is None:
            self.warm_up()
            process = self._spares.pop(0)
            try:
                self._read_start(process.receive(self.candidate.timeout * STARTUP_FACTOR))
            except BaseException as error:
                process.close()
                if isinstance(error, WorkerError):
                    error.loading = True
                raise
            self._process = process
        return self._process

    def stop_process(self) -> None:
        """End the running process, so that the next call gets a fresh one."""
        if self._process is not None:
            self._process.close()
            self._process = None

    def _ask(self, call: Message, seconds: float | None = None) -> Replies:
        try:
            replies = self.start().ask(call, seconds)
            from_program = self.candidate.command and call["op"] == "step"
            yield from map(_single_step, replies) if from_program else replies
        except WorkerError:
            self.breakdowns += 1
            self.stop_process()
            raise

    def _read_start(self, reply: Message) -> None:
        match reply:
            case {"error": dict(error)}:
                raise WorkerError.from_reply(error)
            case {"value": {"protocol": protocol, "lacks": list(lacks)}} if protocol == PROTOCOL:
                self.lacks.update(map(str, lacks))
            case _:
                wanted = f'{{"value": {{"protocol": {PROTOCOL}, "lacks": []}}}}'
                raise WorkerError(ErrorKind.BAD_MESSAGE, f"did not answer `start` with {wanted}")


def _single_step(reply: Message) -> Message:
    """Refuse a program's reply that holds a list of steps, as no more replies would come."""
    match reply.get("value"):
        case [{"value": _} | {"error": _} | [_, _, bool(), bool(), _], *_]:
            message = "sent its steps as one list, in a single reply"
            raise WorkerError(ErrorKind.BAD_MESSAGE, message, ONE_LINE_A_REPLY)
    return reply


def _target(text: str) -> Message:
    name = parse_code_name(text)
    return {"text": text, **name._asdict(), "registered": name.is_gymnasium_id}
