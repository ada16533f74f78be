"""Feed traces to the checks, and keep each rule's tally."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from flightspec.conformance.checks import api, spaces, twins
from flightspec.conformance.checks.environment import Environment
from flightspec.conformance.checks.findings import HELD, Breach, Finding
from flightspec.conformance.checks.script import Script
from flightspec.conformance.checks.trace import Trace, Unreadable

COMMON_CHECKS = api.checks | spaces.checks | twins.checks


@dataclass
class Reading:
    """How one reading of the page has fared."""

    count: int = 0
    breaches: int = 0
    first: Breach | None = None
    script: Script = field(default_factory=list)
    """The calls up to the first breach."""


@dataclass(frozen=True)
class Failure:
    breach: Breach
    script: Script


@dataclass
class Tally:
    """One rule's record. Most rules have one question with one reading, both named ""."""

    questions: dict[str, dict[str, Reading]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(Reading))
    )
    unreadable: set[str] = field(default_factory=set)
    """The rules to blame for the traces that this one could not read."""

    @property
    def count(self) -> int:
        return sum(max(r.count for r in readings.values()) for readings in self.questions.values())

    def add(self, finding: Finding, trace: Trace | None) -> None:
        reading = self.questions[finding.question][finding.reading]
        reading.count += finding.count
        if finding.breach is not None:
            reading.breaches += 1
            if reading.first is None:
                reading.first = finding.breach
                reading.script = trace.script[: finding.breach.event.index + 1] if trace else []

    def failure(self) -> Failure | None:
        """The first question to which no reading is left, shown by the reading that fits best."""
        for readings in self.questions.values():
            if all(reading.first for reading in readings.values()):
                return _failure(readings)
        return None


def _failure(readings: dict[str, Reading]) -> Failure:
    name, best = min(readings.items(), key=lambda item: item[1].breaches)
    assert best.first is not None
    if len(readings) == 1:
        return Failure(best.first, best.script)
    script = list(best.script)
    for other in readings.values():
        if other.script != script[: len(other.script)]:
            script += other.script
    lines = [f"The page allows several readings. This is under the one that fits best: {name}."]
    lines += [
        f"If {other}, then elsewhere {reading.first.message}."
        for other, reading in readings.items()
        if other != name and reading.first
    ]
    details = "\n".join(lines)
    return Failure(replace(best.first, details=details), script)


class Ledger:
    """The tallies of the rules named, or of all."""

    def __init__(self, environment: Environment, rules: Collection[str] | None = None) -> None:
        checks = COMMON_CHECKS | environment.checks
        self.environment = environment
        self.tallies: dict[str, Tally] = defaultdict(Tally)
        self.finished_episodes = 0
        self._of_traces = [item for item in checks.of_traces.items() if _wanted(item[0], rules)]
        self._of_episodes = [item for item in checks.of_episodes.items() if _wanted(item[0], rules)]

    def judge(self, trace: Trace) -> None:
        with np.errstate(all="ignore"):  # a candidate's NaN is a finding, not a warning
            for rule, check in self._of_traces:
                self._run(rule, check, trace, trace)
            self.finished_episodes += sum(episode.frames[-1].ended for episode in trace.episodes)
            for view in self.environment.views(trace):
                for rule, episode_check in self._of_episodes:
                    self._run(rule, episode_check, view, trace)

    def _run(
        self, rule: str, check: Callable[[Any], Iterable[Finding]], subject: Any, trace: Trace
    ) -> None:
        tally, held = self.tallies[rule], 0
        try:
            for finding in check(subject):
                if finding is HELD:
                    held += 1
                else:
                    tally.add(finding, trace)
        except Unreadable as unreadable:
            if unreadable.rule:
                tally.unreadable.add(unreadable.rule)
        if held:
            tally.add(Finding(held), trace)


def _wanted(rule: str, rules: Collection[str] | None) -> bool:
    return rules is None or rule in rules
