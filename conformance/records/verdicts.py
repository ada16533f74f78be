"""What verification says about one record, and about all of them."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from flightspec.conformance.core.differences import MISSING, Difference, show
from flightspec.conformance.episodes.recorder import actions_of
from flightspec.conformance.episodes.task import Json, Record, Task
from flightspec.conformance.records.expect import Coverage
from flightspec.spec import InputError

Status = Literal["verified", "rejected", "unreadable"]


@dataclass
class RecordVerdict:
    """What verification found of one record."""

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
    repeat: bool = False
    """Whether an earlier verified record has the same configuration, world and actions."""
    configuration: int | None = None
    """The place of its task among the summary's `configurations`, if it is known."""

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
            "configuration": self.configuration,
            "repeat": self.repeat,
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
class Tally:
    """Running totals of verdicts. A repeat is among the `verified`, and adds nothing to a mean."""

    verified: int = 0
    rejected: int = 0
    unreadable: int = 0
    unfinished: int = 0
    repeats: int = 0
    total_earned: float | None = 0.0

    def add(self, verdict: RecordVerdict) -> None:
        setattr(self, verdict.status, getattr(self, verdict.status) + 1)
        if verdict.repeat:
            self.repeats += 1
            return
        self.unfinished += verdict.finished is False
        total, earned = self.total_earned, verdict.earned
        self.total_earned = None if total is None or earned is None else total + earned

    @property
    def episodes(self) -> int:
        """How many different episodes are verified."""
        return self.verified - self.repeats

    @property
    def mean_earned(self) -> float | None:
        count = self.episodes + self.rejected + self.unreadable
        return self.total_earned / count if count and self.total_earned is not None else None

    def to_json(self) -> Json:
        names = ("verified", "rejected", "unreadable", "unfinished", "repeats", "episodes")
        return {name: getattr(self, name) for name in (*names, "mean_earned")}


@dataclass(kw_only=True)
class Configuration(Tally):
    """The totals for the records of one task."""

    task: Task
    place: int
    _starts: set[int] = field(default_factory=set, repr=False)
    _episodes: set[int] = field(default_factory=set, repr=False)

    def add(self, verdict: RecordVerdict) -> None:
        """Count a verdict, and mark on it which configuration it is of, and whether it repeats."""
        verdict.configuration = self.place
        if verdict.status == "verified" and (record := verdict.record):
            start = self._start_of(record)
            episode = _fingerprint([start, actions_of(record)])
            verdict.repeat = episode in self._episodes
            self._episodes.add(episode)
            self._starts.add(start)
        super().add(verdict)

    def _start_of(self, record: Record) -> int:
        """A fingerprint of the record's scenario if that decides the episode, or else its start."""
        try:
            return _fingerprint(["reset", self.task.reset_into(record["scenario"])])
        except InputError:
            return _fingerprint(record["start"])

    @property
    def different_starts(self) -> int:
        """How many starts were played: fewer than `episodes`, if one was played twice."""
        return len(self._starts)

    def to_json(self) -> Json:
        task = self.task
        return {
            "spec": task.spec.name,
            "config": task.config,
            "not_default": task.not_default,
            **super().to_json(),
            "different_starts": self.different_starts,
        }


def _fingerprint(value: Any) -> int:
    text = json.dumps(value, sort_keys=True)
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


@dataclass
class Summary(Tally):
    """The totals for all records, and for those of each configuration."""

    coverage: Coverage | None = None
    starts: Counter[str] = field(default_factory=Counter)
    first_unverified: str = ""
    """The file and line of the first record that is rejected or unreadable."""
    _by_task: dict[int, Configuration] = field(default_factory=dict, init=False, repr=False)
    _kinds: set[type[Task] | None] = field(default_factory=set, init=False, repr=False)

    def add(self, verdict: RecordVerdict) -> None:
        if task := verdict.task:
            first = Configuration(task=task, place=len(self._by_task))
            key = _fingerprint([task.spec.name, task.config])
            self._by_task.setdefault(key, first).add(verdict)
        if verdict.status == "verified":
            self.starts[str(verdict.start)] += 1
        elif not self.first_unverified:
            self.first_unverified = f"{verdict.file}:{verdict.line}"
        self._kinds.add(verdict.kind)
        super().add(verdict)

    @property
    def configurations(self) -> list[Configuration]:
        """In the order in which they were met."""
        return list(self._by_task.values())

    @property
    def mean_earned(self) -> float | None:
        """The mean over the expected seeds, or else over all records if they are of one task."""
        if self.coverage:
            return self.coverage.mean_earned
        return super().mean_earned if len(self._kinds) == 1 and len(self._by_task) <= 1 else None

    @property
    def exit_code(self) -> int:
        if self.rejected or self.unreadable:
            return 1 if self.rejected else 2
        return int(bool(self.coverage and len(self.coverage.earned) < len(self.coverage.seeds)))

    def to_json(self) -> Json:
        return {
            **super().to_json(),
            "starts": dict(self.starts),
            "configurations": [each.to_json() for each in self.configurations],
            "expect": self.coverage and self.coverage.to_json(),
            "exit_code": self.exit_code,
        }


@dataclass(frozen=True)
class Verification:
    verdicts: list[RecordVerdict]
    summary: Summary
    impl: str | None = None
