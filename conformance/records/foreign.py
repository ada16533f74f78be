"""One object of a user's, an environment or a policy, living in its own process."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from flightspec.conformance.candidates import Breakdown, Candidate, Connection
from flightspec.conformance.candidates.connection import describe_error
from flightspec.conformance.records.task import Json
from flightspec.spec import InputError

MAX_BREAKDOWNS = 3


class ForeignFailure(InputError):
    """The user's code raised, hung, crashed or returned nonsense. Any traceback follows."""


class Unloadable(InputError):
    """The user's code could not even be started."""


class Foreign:
    def __init__(self, candidate: Candidate, spec: str, probes: Sequence[Path]) -> None:
        self.name = candidate.name
        self._made: Json | None = None
        self._breakdowns = 0
        self._stack = ExitStack()
        self._connection = self._stack.enter_context(Connection(candidate, spec, probes))
        try:
            self._connection.start()
        except Breakdown as breakdown:
            message = f"Cannot load {self.name}: it {breakdown.message}\n{breakdown.details}"
            raise Unloadable(message.strip()) from None
        except InputError as error:
            raise Unloadable(str(error)) from None
        self.lacks = self._connection.lacks

    def close(self) -> None:
        self._stack.close()

    def make(self, arguments: Json) -> None:
        """Build the object, unless the one that is alive was built with these arguments."""
        if self._made is not arguments:
            self._made = None
            self.value({"op": "make", "kwargs": arguments})
            self._made = arguments

    def probe(self, name: str, *args: Any) -> Any:
        return self.value({"op": "get", "probe": name, "args": args})

    def value(self, call: Json) -> Any:
        return next(self.replies(call))["value"]

    def replies(self, call: Json) -> Iterator[Json]:
        """A call's good replies, then any failure. All are read first, so one may stop early."""
        if self._breakdowns >= MAX_BREAKDOWNS:
            raise ForeignFailure(f"{self.name} was given up after {MAX_BREAKDOWNS} breakdowns")
        replies, failure = [], None
        try:
            for reply in self._connection.ask(call | {"on": "it"}):
                if "value" in reply:
                    replies.append(reply)
                else:
                    error = reply["error"]
                    details = error.get("traceback", "") if error.get("frames") else ""
                    failure = f"{describe_error(error)}\n{details}"
        except Breakdown as breakdown:
            self._made = None
            self._breakdowns += 1
            failure = f"{breakdown.message}\n{breakdown.details}"
        yield from replies
        if failure:
            raise ForeignFailure(f"{self.name} {failure}".strip())
