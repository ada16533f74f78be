"""What verification says about one record, and about all of them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from flightspec.conformance.core.compare import MISSING, Difference, show
from flightspec.conformance.episodes.task import Json, Record, Task
from flightspec.conformance.records.expect import Coverage

Status = Literal["verified", "rejected", "unreadable"]


@dataclass
class RecordVerdict:
    """What verification found of one record. It was released under the name `Verdict`."""

    file: str
    line: int
    status: Status = "unreadable"
    message: str = ""
    step: int | None = None
    """Where the record first differs. Steps count from 1, and the reset is 0."""
    difference: Difference | None = None
    """Its `actual` is what the record claims, and its `expected` what the replay gave."""
    kind: type[Task] | None = field(default=None, repr=False)
    stamp: Json | None = field(default=None, repr=False)
    start: str | None = None
    seed: int | None = None
    task: Task | None = field(default=None, repr=False)
    record: Record | None = field(default=None, repr=False)
    """The true record, as far as the replay went."""
    values: tuple[str, str] | None = field(default=None, repr=False)
    """The claimed and the replayed value as text, where it is one value that is in dispute."""

    @property
    def finished(self) -> bool | None:
        if self.status != "verified" or self.record is None:
            return None
        return bool(self.record["result"]["finished"])

    @property
    def earned(self) -> float | None:
        """The replay's return for a verified, finished episode; otherwise the forfeit."""
        if self.finished and self.record:
            return float(self.record["result"]["return"])
        return self.kind.forfeit if self.kind else None

    @property
    def disputed_step(self) -> int | None:
        """The step to look at: the one that differs, or the last if only the result does."""
        if self.step is None and self.values and self.record:
            return len(self.record["steps"])
        return self.step

    def to_json(self) -> Json:
        difference = self.difference
        return {
            "file": self.file,
            "line": self.line,
            "status": self.status,
            "spec": self.kind and self.kind.spec.name,
            "made_under": self.stamp,
            "start": self.start,
            "seed": self.seed,
            "finished": self.finished,
            "earned": self.earned,
            "message": self.message,
            "step": self.step,
            "field": difference and difference.field,
            "claimed": difference and _brief(difference.actual),
            "true": difference and _brief(difference.expected),
        }


def _brief(value: Any) -> Any:
    """A value for a report: a number or a flag as it is, and anything that may be huge as text."""
    if value is None or value is MISSING:
        return None
    is_small = isinstance(value, int | float) and abs(value) < 1e300
    return value if is_small or (isinstance(value, str) and len(value) < 200) else show(value)


@dataclass
class Summary:
    """Running totals, which take the same memory for any number of records."""

    coverage: Coverage | None = None
    verified: int = 0
    rejected: int = 0
    unreadable: int = 0
    unfinished: int = 0
    starts: Counter[str] = field(default_factory=Counter)
    _total: float | None = field(default=0.0, init=False)
    _kinds: set[type[Task] | None] = field(default_factory=set, init=False)

    def add(self, verdict: RecordVerdict) -> None:
        setattr(self, verdict.status, getattr(self, verdict.status) + 1)
        if verdict.status == "verified":
            self.starts[str(verdict.start)] += 1
            self.unfinished += not verdict.finished
        earned = verdict.earned
        self._total = None if self._total is None or earned is None else self._total + earned
        self._kinds.add(verdict.kind)

    @property
    def mean_earned(self) -> float | None:
        """Over the expected seeds, or else over all records if they are of one environment."""
        if self.coverage:
            return self.coverage.mean_earned
        if self._total is None or len(self._kinds) != 1:
            return None
        return self._total / (self.verified + self.rejected + self.unreadable)

    @property
    def exit_code(self) -> int:
        if self.rejected or self.unreadable:
            return 1 if self.rejected else 2
        return int(bool(self.coverage and (self.coverage.missing or self.coverage.unfinished)))

    def to_json(self) -> Json:
        counts = ("verified", "rejected", "unreadable", "unfinished")
        return {
            **{name: getattr(self, name) for name in counts},
            "starts": dict(self.starts),
            "mean_earned": self.mean_earned,
            "expect": self.coverage and self.coverage.to_json(),
            "exit_code": self.exit_code,
        }


@dataclass(frozen=True)
class Verification:
    verdicts: list[RecordVerdict]
    summary: Summary
    impl: str | None = None
