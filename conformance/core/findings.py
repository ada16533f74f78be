"""What checks report, and where they are registered."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from typing import Any, Generic, NamedTuple, TypeVar

from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.compared import Compared, with_twin, with_value
from flightspec.conformance.core.comparer import Mismatch
from flightspec.conformance.core.differences import EXACT, Difference, first_difference
from flightspec.conformance.core.discrepancies import Discrepancy
from flightspec.conformance.core.script import Script
from flightspec.conformance.core.trace import Episode, Event, Frame, Trace
from flightspec.spec import Tolerance
from flightspec.spec.support.words import counted

View = TypeVar("View")
Check = TypeVar("Check")
Result = TypeVar("Result")


class Place(NamedTuple):
    """Where a violation happened, and how it was reached."""

    script: Script
    words: str
    """Such as `seed 7, step 11`."""
    kwargs: dict[str, Any]
    """The constructor's arguments."""
    seed: int | None = None
    step: int | None = None
    actions: str = ""
    frames: Sequence[Frame] = ()
    """The episode, as far as the violation."""
    earlier: str = ""


@dataclass(frozen=True)
class Violation:
    """One place where a rule was broken."""

    event: Event
    message: str
    subject: str = ""
    """Whom it concerns, in words, such as `agent 2`."""
    expected: Any = None
    actual: Any = None
    details: str = ""
    """The candidate's traceback, or an explanation that is too long for the message."""
    times: int = 1
    """How many violations it stands for, when it is the first that one look found."""
    focus: tuple[int, ...] = ()
    """The numbers of those whom it concerns, for a drawing to mark."""
    error: WorkerError | None = None
    """The exception or breakdown that it reports, if any."""
    place: Place | None = None
    """Given where the event's own episode does not tell it, as in a batch."""
    discrepancy: Discrepancy | None = None
    """For a whole sample: how its distribution, side B, differs from the one that was due."""
    cause: str = ""
    """The key of the one among its rule's `hints` that fits."""
    compared: Compared | None = None
    """Which outputs show it, if a reproducer needs more than its event to assert the rule."""

    @classmethod
    def of(cls, event: Event, difference: Difference, subject: str = "") -> "Violation":
        return cls(event, str(difference), subject, difference.expected, difference.actual)

    @classmethod
    def of_mismatch(cls, found: Mismatch, message: str) -> "Violation":
        """A frame differs from its twin."""
        violation = cls.of(found.event, found.difference)
        return replace(violation, message=message, compared=with_twin(found))

    @classmethod
    def of_discrepancy(
        cls, trace: Trace, found: Discrepancy, due: str, effects: Sequence[Discrepancy] = ()
    ) -> "Violation":
        """A trace's episodes are not distributed as in `due`. `effects` follow from that."""
        details = [f"That is {found.b}, and a gap of {found.gap_words}."]
        details += [f"{e.group.capitalize()}, {e.sentence(due)}." for e in effects]
        seeds = counted(len({episode.seed for episode in trace.episodes}), "seed")
        place = Place(trace.script, f"over {seeds}", trace.episodes[-1].instance.kwargs)
        facts: dict[str, Any] = {"details": "\n".join(details), "place": place}
        return cls(trace.events[-1], found.sentence(due), discrepancy=found, **facts)

    @classmethod
    def of_error(cls, event: Event, who: str, error: WorkerError) -> "Violation":
        """`who` begins the sentence that the error's message ends."""
        return cls(event, f"{who} {error.message}", details=error.details, error=error)


@dataclass(frozen=True, slots=True)
class Finding:
    """How often a rule's situation arose, and the first time that it was broken, if any."""

    count: int = 1
    violation: Violation | None = None
    question: str = ""
    """Without a reading, it names one main part of the rule, whose situations are counted apart."""
    reading: str = ""
    rule: str = ""
    """The rule's name, in a finding of a check that judges several."""
    note: str = ""
    """A limit of this evidence, which the report gives if the rule passes."""

    def under(self, reading: str, question: str = "") -> "Finding":
        """This finding assumes one reading of the page.

        A rule holds if, for each question, some reading is never breached in the whole run.
        """
        return Finding(self.count, self.violation, question, reading, self.rule)

    def caused_by(self, cause: str) -> "Finding":
        """Any violation gets the hint that its rule has for this cause."""
        if self.violation is None:
            return self
        return replace(self, violation=replace(self.violation, cause=cause))

    def uncounted(self) -> "Finding":
        """This finding can break the rule, but is no evidence that it holds."""
        return Finding(0, self.violation, self.question, self.reading, self.rule)


HELD = Finding()


class BatchStopped(Exception):
    """A batch is unfit for more checks, for the reason that its `findings` give."""

    def __init__(self, *findings: Finding) -> None:
        self.findings = findings


def _event_of(where: Frame | Event) -> Event:
    return where.event if isinstance(where, Frame) else where


def require(holds: Any, where: Frame | Event, message: str, details: str = "") -> Finding:
    """The rule held if `holds` is true. If not, it was broken `where`, as `message` says."""
    return HELD if holds else Finding(1, Violation(_event_of(where), message, details=details))


def unless(difference: Difference | None, event: Event, subject: str = "") -> Finding:
    """The rule held, unless the comparator found a difference."""
    if difference is None:
        return HELD
    violation = Violation.of(event, difference, subject)
    return Finding(1, replace(violation, compared=with_value(event, difference)))


def expect(
    where: Frame | Event, what: str, actual: Any, expected: Any, tolerance: Tolerance = EXACT
) -> Finding:
    """The rule held `where` if `actual` equals `expected`. `what` names the value."""
    return unless(first_difference(actual, expected, what, tolerance), _event_of(where))


def cached_on_argument(compute: Callable[[View], Result]) -> Callable[[View], Result]:
    """Compute once for each trace or view, for several checks to read. It is freed with that."""
    key = f"{compute.__module__}.{compute.__qualname__}"

    @wraps(compute)
    def cached(subject: View) -> Result:
        kept: dict[str, Result] = vars(subject)
        if key not in kept:
            kept[key] = compute(subject)
        return kept[key]

    return cached


TraceCheck = Callable[[Trace], Iterable[Finding]]
BatchCheck = Callable[[Any], Iterable[Finding]]
"""Takes a `PlayedBatch`. Its findings name their rules, as one variation can show several."""


def episodes_of(traces: Sequence[Trace]) -> list[Episode]:
    return [episode for trace in traces for episode in trace.episodes]


def _register(checks: dict[str, Check], rule: str, check: Check) -> Check:
    if checks.setdefault(rule, check) is not check:
        raise ValueError(f"{rule} has a check already, and a second would never run")
    return check


@dataclass
class Checks(Generic[View]):
    """Checks by rule name. A check yields findings, or raises `Unreadable`."""

    of_episodes: dict[str, Callable[[View], Iterable[Finding]]] = field(default_factory=dict)
    of_traces: dict[str, TraceCheck] = field(default_factory=dict)
    views: Callable[[Sequence[Trace]], Iterable[Any]] = episodes_of
    """Turns some traces into what the checks of episodes read. By default, each `Episode`."""
    of_batches: dict[BatchCheck, tuple[str, ...]] = field(default_factory=dict)
    """Each check of a vector environment's batches, with the rules that it judges."""

    def episode(
        self, rule: str
    ) -> Callable[[Callable[[View], Iterable[Finding]]], Callable[[View], Iterable[Finding]]]:
        """Register a check of episodes, as `views` presents them."""
        return partial(_register, self.of_episodes, rule)

    def trace(self, rule: str) -> Callable[[TraceCheck], TraceCheck]:
        """Register a check of each whole trace."""
        return partial(_register, self.of_traces, rule)

    def batch(self, *rules: str) -> Callable[[BatchCheck], BatchCheck]:
        """Register a check of each batch."""

        def register(check: BatchCheck) -> BatchCheck:
            self.of_batches[check] = rules
            return check

        return register

    @property
    def names(self) -> set[str]:
        return {*self.of_episodes, *self.of_traces}

    def __or__(self, other: "Checks[View]") -> "Checks[View]":
        views = self.views if other.views is episodes_of else other.views
        episodes, traces = self.of_episodes | other.of_episodes, self.of_traces | other.of_traces
        return Checks(episodes, traces, views, self.of_batches | other.of_batches)
