"""What checks report, and where they are registered."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, TypeVar

from flightspec.conformance.checks.compare import Difference
from flightspec.conformance.checks.trace import Event, Trace

View = TypeVar("View")
Check = TypeVar("Check")


@dataclass(frozen=True)
class Breach:
    """One place where a rule was broken."""

    event: Event
    message: str
    subject: str = ""
    """Whom it concerns, such as `aircraft 2`."""
    expected: Any = None
    actual: Any = None
    details: str = ""
    """The candidate's traceback, or an explanation that is too long for the message."""
    times: int = 1
    """How many breaches it stands for, when it is the first that one look found."""

    @classmethod
    def of(cls, event: Event, difference: Difference, subject: str = "") -> "Breach":
        return cls(event, str(difference), subject, difference.expected, difference.actual)


@dataclass(frozen=True, slots=True)
class Finding:
    """How often a rule's situation arose, and the first time that it was broken, if any."""

    count: int = 1
    breach: Breach | None = None
    question: str = ""
    reading: str = ""

    def under(self, reading: str, question: str = "") -> "Finding":
        """This finding assumes one reading of the page.

        A rule holds if, for each question, some reading is never breached in the whole run.
        """
        return replace(self, reading=reading, question=question)


HELD = Finding()


def require(holds: Any, event: Event, message: str, details: str = "") -> Finding:
    return HELD if holds else Finding(1, Breach(event, message, details=details))


def unless(difference: Difference | None, event: Event, subject: str = "") -> Finding:
    """The rule held, unless the comparator found a difference."""
    return Finding(1, Breach.of(event, difference, subject)) if difference else HELD


TraceCheck = Callable[[Trace], Iterable[Finding]]


def _register(checks: dict[str, Check], rule: str, check: Check) -> Check:
    if checks.setdefault(rule, check) is not check:
        raise ValueError(f"{rule} has a check already, and a second would never run")
    return check


@dataclass
class Checks(Generic[View]):
    """Checks by rule name. A check yields findings, or raises `Unreadable`."""

    of_episodes: dict[str, Callable[[View], Iterable[Finding]]] = field(default_factory=dict)
    of_traces: dict[str, TraceCheck] = field(default_factory=dict)

    def episode(
        self, rule: str
    ) -> Callable[[Callable[[View], Iterable[Finding]]], Callable[[View], Iterable[Finding]]]:
        """Register a check of episodes, as the environment's `views` present them."""
        return partial(_register, self.of_episodes, rule)

    def trace(self, rule: str) -> Callable[[TraceCheck], TraceCheck]:
        """Register a check of each whole trace."""
        return partial(_register, self.of_traces, rule)

    def __or__(self, other: "Checks[View]") -> "Checks[View]":
        return Checks(self.of_episodes | other.of_episodes, self.of_traces | other.of_traces)
