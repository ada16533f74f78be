"""Read what `--expect` asks for, and hold records to that configuration and those seeds."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from flightspec.conformance.core.candidates.values import plain
from flightspec.conformance.core.differences import Difference, show_apart
from flightspec.conformance.episodes.claim import ReplayMismatch, require_same
from flightspec.conformance.episodes.starts import KINDS, seed_range
from flightspec.conformance.episodes.task import FilePath, Json, Record, Task
from flightspec.conformance.plugins.choice import task_kind
from flightspec.conformance.records.reading import read_one
from flightspec.spec import InputError, schema
from flightspec.spec.support.validation import schema_problem

Expect = FilePath | Mapping[str, Any]


class Coverage:
    """Which of the expected seeds have a true record so far."""

    def __init__(self, task: Task, seeds: Sequence[int], trusted: Any) -> None:
        self.task, self.trusted = task, trusted
        self.seeds = dict.fromkeys(seeds).keys()
        self._returns: dict[int, float | None] = {}
        self._repeated: set[int] = set()

    def admit_task(self, task: Task) -> None:
        try:
            require_same(task.spec.name, self.task.spec.name, "spec.name")
            require_same(task.config, self.task.config, "config")
        except ReplayMismatch as untrue:
            found = untrue.difference
            claimed, wanted = show_apart(found.actual, found.expected)
            message = f"{found.field} is {claimed}, but it is expected to be {wanted}"
            raise ReplayMismatch(found, message=message) from None

    def admit(self, record: Record) -> None:
        """Count a true record, or raise `ReplayMismatch` if it is not one that was asked for."""
        [(kind, seed)] = record["start"].items()
        if kind != "seed":
            message = f"it starts from {KINDS[kind]}, and only seeded starts are expected"
            raise ReplayMismatch(Difference("start", kind, "seed"), message=message)
        if seed not in self.seeds:
            message = f"seed {seed} is not among the expected seeds"
            raise ReplayMismatch(
                Difference("start.seed", seed, "an expected seed"), message=message
            )
        if seed in self._returns:
            self._repeated.add(seed)
            message = f"seed {seed} is repeated, and only its first record counts"
            raise ReplayMismatch(Difference("start.seed", seed, "a new seed"), message=message)
        result = record["result"]
        self._returns[seed] = result["return"] if result["finished"] else None

    @property
    def earned(self) -> list[float]:
        """The return of each expected seed that has a finished record."""
        return [value for value in self._returns.values() if value is not None]

    @property
    def gaps(self) -> dict[str, list[int]]:
        return {
            "missing": [seed for seed in self.seeds if seed not in self._returns],
            "unfinished": [seed for seed, earned in self._returns.items() if earned is None],
            "repeated": sorted(self._repeated),
        }

    @property
    def mean_earned(self) -> float | None:
        earned = self.earned
        if forfeited := len(self.seeds) - len(earned):
            if self.task.forfeit is None:
                return None
            earned.append(forfeited * self.task.forfeit)
        return math.fsum(earned) / len(self.seeds)

    def to_json(self) -> Json:
        return {"seeds": len(self.seeds), **self.gaps}


def read_expectation(expect: Expect, trusted: Mapping[type[Task], Any]) -> Coverage:
    """Read an expectation. `trusted` has what `load_trusted` gave, for each kind of task."""
    if isinstance(expect, Mapping):
        data, label, folder = plain(dict(expect)), "expect", Path()
        if problem := schema_problem(data, schema("expect")):
            raise InputError(f"expect: {problem}.")
    else:
        path = Path(expect)
        data, label, folder = read_one(path, schema("expect")), str(expect), path.parent
    try:
        kind = task_kind(data["spec"])
        task, own = kind.of_expectation(data.get("config", {}), trusted[kind], folder)
        _refuse_nulls(data.get("config", {}), task)
        seeds = data["seeds"]
        return Coverage(task, seed_range(**seeds) if isinstance(seeds, dict) else seeds, own)
    except InputError as error:
        raise InputError(f"{label}: {error}") from None


def _refuse_nulls(config: Json, task: Task) -> None:
    """Refuse a null where there is a default, since it would pass for a value nobody chose."""
    for name in (name for name, value in config.items() if value is None):
        if (default := task.config.get(name, task.spec.defaults.get(name))) is not None:
            raise InputError(
                f"config.{name} is null. Give it a value, or leave it out to expect {default!r}."
            )
