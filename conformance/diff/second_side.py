"""Play each of A's scripts on B, and shrink the earliest difference."""

import time
from collections import Counter
from dataclasses import replace

from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.evidence import describe
from flightspec.conformance.core.findings import Violation
from flightspec.conformance.core.script import Script
from flightspec.conformance.core.session import Adapter, Session
from flightspec.conformance.core.shrink import SHRINK_SECONDS, shrink
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.diff.compare import Comparer, Mismatch
from flightspec.conformance.diff.result import DiffResult
from flightspec.conformance.diff.sides import failure_of, stopping_for
from flightspec.spec import InputError


class SecondSide:
    """B's side of a diff. It counts the episodes that differ, and keeps the earliest difference."""

    def __init__(self, session: Session, comparer: Comparer, leader_name: str) -> None:
        self.session, self.comparer, self.leader_name = session, comparer, leader_name
        session.adapter = Adapter()  # its scripts are A's, to the letter
        self.episodes = self.steps = 0
        self.differing: Counter[str] = Counter()
        self.earliest: tuple[Mismatch, Trace] | None = None
        self.failed: Trace | None = None

    def follow(self, trace: Trace) -> None:
        if self.earliest and self.earliest[0].part == "spaces":
            return
        theirs = self._play(trace.script)
        for episode, found in zip(
            trace.episodes, self.comparer.episodes(trace, theirs), strict=False
        ):
            if found.part != "spaces" if found else self.comparer.covers(episode):
                self.episodes += 1
                self.steps += found.event.step if found else len(episode.frames) - 1
                self.differing.update([found.part] if found else [])
            if found and (self.earliest is None or _rank(found) < _rank(self.earliest[0])):
                self.earliest = found, theirs
        if any(event.error for event in trace.events[-1:]):
            self.failed = trace

    def conclude(self, result: DiffResult, leader: Session | None) -> DiffResult:
        """`leader` is A's session, on which the script can be shrunk."""
        result = replace(
            result,
            episodes=self.episodes,
            steps=self.steps,
            differing=dict(self.differing.most_common()),
        )
        if self.earliest is None:
            if not self.steps:
                failure = self.failed and failure_of(self.failed, self.leader_name)
                raise InputError(
                    f"Neither side took a step, so nothing was compared. {failure or ''}".strip()
                )
            return result
        notes = self._shrink(leader) if leader else []
        found, theirs = self.earliest
        violation = Violation.of(found.event, found.difference)
        if found.part == "errors":
            violation = replace(
                violation, details=_traceback(found.event.trace) or _traceback(theirs)
            )
        evidence = describe(replace(violation, message=f"{found.difference.field} differs"))
        return replace(
            result, difference=found.difference, evidence=evidence, notes=(*result.notes, *notes)
        )

    def _shrink(self, leader: Session) -> list[str]:
        assert self.earliest is not None
        first = self.earliest[0]
        leader.adapter = Adapter()

        def fails(script: Script) -> Script | None:
            with stopping_for(leader):
                ours = leader.run(script, judged=False)
            theirs = self._play(ours.script)
            found = next(filter(None, self.comparer.episodes(ours, theirs)), None)
            if found is None:
                return None
            self.earliest = found, theirs
            return ours.script[: found.event.index + 1]

        script = first.event.trace.script[: first.event.index + 1]
        with stopping_for(leader):
            again = leader.run(script, judged=False)
        if any(self.comparer.episodes(again, _first_part(first))):
            return ["A differs from itself on this script. Check it with `--spec gymnasium`."]
        shrink(leader, script, fails, deadline=time.monotonic() + SHRINK_SECONDS)
        return []

    def _play(self, script: Script) -> Trace:
        with stopping_for(self.session):
            return self.session.run(script, judged=False)


def _first_part(found: Mismatch) -> Trace:
    """A's trace, as far as the difference."""
    part = Trace(found.event.trace.model)
    for event in found.event.trace.events[: found.event.index + 1]:
        if event.breakdown is None:
            part.record(event.call, event.reply)
    return part


def _rank(found: Mismatch) -> tuple[bool, bool, int]:
    """Spaces come first, then seeded episodes, then early steps."""
    episode = found.event.episode
    return found.part != "spaces", episode is not None and episode.seed is None, found.event.step


def _traceback(trace: Trace) -> str:
    errors = (
        e.breakdown or (e.error and WorkerError.from_reply(e.error)) for e in trace.events[::-1]
    )
    return next((f"{error.message}\n{error.details}".strip() for error in errors if error), "")
