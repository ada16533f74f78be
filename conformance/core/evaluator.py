"""Feed traces to the checks, and tally how each rule has fared under each reading of the page."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from flightspec.conformance.core.evidence import describe
from flightspec.conformance.core.findings import HELD, BatchStopped, Checks, Finding
from flightspec.conformance.core.trace import Trace, Unreadable
from flightspec.conformance.core.verdicts import Evidence

BATCH_CALLS = 1500  # episodes are checked many at a time, as NumPy's cost is by the call


@dataclass
class Reading:
    """How a rule has fared under one reading."""

    count: int = 0
    violations: int = 0
    first: Evidence | None = None


@dataclass
class Tally:
    """One rule's record. Most rules have one question with one reading, both named ""."""

    questions: dict[str, dict[str, Reading]] = field(default_factory=dict)
    unreadable: set[str] = field(default_factory=set)
    """The rules to blame for the traces that this one could not read."""
    read: int = 0
    """How many traces and views gave it evidence."""
    unread: int = 0
    """How many it could not read."""
    note: str = ""

    @property
    def count(self) -> int:
        return sum(max(r.count for r in readings.values()) for readings in self.questions.values())

    @property
    def has_unseen_part(self) -> bool:
        """Whether a part of the rule, named as a question with no readings, never arose."""
        parts = (readings for question, readings in self.questions.items() if question)
        return any(list(readings) == [""] and not readings[""].count for readings in parts)

    @property
    def is_partial(self) -> bool:
        """Whether most traces could not be read, or a part of the rule never arose."""
        return self.unread > self.read or self.has_unseen_part

    def add(self, finding: Finding, times: int = 1) -> None:
        """Count a finding. One that holds may stand for several `times` that it was made."""
        reading = self._reading(finding.question, finding.reading)
        reading.count += finding.count * times
        self.note = finding.note or self.note
        if finding.violation is not None:
            reading.violations += finding.violation.times
            reading.first = reading.first or describe(finding.violation)

    def extend(self, later: "Tally") -> None:
        self.unreadable |= later.unreadable
        self.note = later.note or self.note
        self.read, self.unread = self.read + later.read, self.unread + later.unread
        for question, readings in later.questions.items():
            for name, more in readings.items():
                reading = self._reading(question, name)
                reading.count += more.count
                reading.violations += more.violations
                reading.first = reading.first or more.first

    def failure(self) -> Evidence | None:
        """The first question to which no reading is left, shown by the reading that fits best."""
        for readings in self.questions.values():
            if all(reading.first for reading in readings.values()):
                return _best_fit(readings)
        return None

    def _reading(self, question: str, name: str) -> Reading:
        readings = self.questions.setdefault(question, {})
        return readings.get(name) or readings.setdefault(name, Reading())


def _best_fit(readings: dict[str, Reading]) -> Evidence:
    """The evidence of the least broken reading. Its script breaks all, so a rerun fails too."""
    others = {name: reading.first for name, reading in readings.items() if reading.first}
    best_name = min(readings, key=lambda name: readings[name].violations)
    best = others.pop(best_name)
    if not others:
        return best
    script = best.script
    for other in others.values():
        if other.script[: len(script)] == script:
            script = other.script
        elif other.script != script[: len(other.script)]:
            script = script + other.script
    lines = [
        f"The page allows several readings. This is under the one that fits best: {best_name}."
    ]
    lines += [f"If {name}, then elsewhere {other.message}." for name, other in others.items()]
    return replace(best, details="\n".join(lines), script=script, compared=None)


class RuleEvaluator:
    """Runs some checks on each trace that it is given, and keeps a tally for each rule."""

    def __init__(self, checks: Checks[Any], rules: Collection[str] | None = None) -> None:
        """`rules` names those to judge, if not all."""
        self.checks, self._rules = checks, rules
        self._tallies: dict[str, Tally] = defaultdict(Tally)
        self._waiting: list[Trace] = []
        self._of_traces = [item for item in checks.of_traces.items() if _wanted(item[0], rules)]
        self._of_episodes = [item for item in checks.of_episodes.items() if _wanted(item[0], rules)]

    def judge(self, trace: Trace, only: Collection[str] | None = None) -> None:
        """`only` names the few checks of traces that are worth running on this one."""
        if only is not None:
            self._run([item for item in self._of_traces if item[0] in only], [trace])
            return
        self._run(self._of_traces, [trace])
        self._waiting.append(trace)
        if sum(len(waiting.events) for waiting in self._waiting) >= BATCH_CALLS:
            self._judge_waiting()

    def judge_batch(
        self, play: Callable[[], Any], only: Collection[str] | None = None, earliest: bool = False
    ) -> None:
        """Run the checks of batches on the one that `play` gives, until one of them stops it.

        With `earliest`, the evidence is the violation after the fewest steps, and not the first.
        """
        findings: list[Finding] = []
        try:
            batch = play()
            for check, rules in self.checks.of_batches.items():
                if any(_wanted(rule, only or self._rules) for rule in rules):
                    findings += check(batch)
        except BatchStopped as stopped:
            findings += stopped.findings
        self.enter(sorted(findings, key=_step_of) if earliest else findings)

    def enter(self, findings: Iterable[Finding]) -> None:
        """Count findings that name their own rules."""
        for finding in findings:
            self._tallies[finding.rule].add(finding)

    def tallies(self) -> dict[str, Tally]:
        """By rule name, over every trace so far."""
        self._judge_waiting()
        return self._tallies

    def _judge_waiting(self) -> None:
        traces, self._waiting = self._waiting, []
        if self._of_episodes:
            self._run(self._of_episodes, self.checks.views(traces))

    def _run(
        self, checks: list[tuple[str, Callable[[Any], Iterable[Finding]]]], subjects: Iterable[Any]
    ) -> None:
        subjects = list(subjects)
        with np.errstate(all="ignore"):  # a candidate's NaN is a finding, not a warning
            for rule, check in checks if subjects else ():
                _enter(check, subjects, self._tallies[rule])


def _enter(check: Callable[[Any], Iterable[Finding]], subjects: list[Any], tally: Tally) -> None:
    held = 0
    for subject in subjects:
        before, counted = held, 0
        try:
            for finding in check(subject):
                if finding is HELD:
                    held += 1
                else:
                    counted += finding.count
                    tally.add(finding)
        except Unreadable as unreadable:
            if unreadable.rule:
                tally.unreadable.add(unreadable.rule)
                tally.unread += 1
        tally.read += bool(held > before or counted)
    if held:
        tally.add(HELD, times=held)


def _step_of(finding: Finding) -> int:
    place = finding.violation.place if finding.violation else None
    return (place.step or 0) if place else 0


def _wanted(rule: str, rules: Collection[str] | None) -> bool:
    return rules is None or rule in rules
