"""B's side of a diff: play each of A's scripts, and find the earliest difference."""

from collections import Counter
from dataclasses import replace

from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.compared import with_twin
from flightspec.conformance.core.comparer import Comparer, Mismatch
from flightspec.conformance.core.differences import Difference
from flightspec.conformance.core.evidence import describe
from flightspec.conformance.core.findings import Checks, Violation
from flightspec.conformance.core.reach import Reach
from flightspec.conformance.core.script import Script, Step
from flightspec.conformance.core.session import (
    Adapter,
    Session,
)
from flightspec.conformance.core.shrink import Replayer, shrink, shrink_budget
from flightspec.conformance.core.spaces import ActionSpace
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.core.verdicts import Evidence
from flightspec.conformance.diff.result import DiffResult
from flightspec.conformance.diff.sides import failure_message, stopping_for
from flightspec.spec import InputError


class Follower(Replayer):
    """B's side of a diff. It counts the episodes that differ, and keeps the earliest difference."""

    def __init__(
        self, session: Session, leader: Session | None, comparer: Comparer, unseeded: bool
    ) -> None:
        """`leader` is A's session, unless its outputs were saved.

        With `unseeded`, episodes that follow from Gymnasium's generator are compared too.
        """
        super().__init__(leader or session, Checks())
        self.follower, self.leader = session, leader
        self.comparer, self.unseeded = comparer, unseeded
        self.episodes = self.steps = self.explored = 0
        self.reach = leader.reach if leader else Reach()
        self.differing: Counter[str] = Counter()
        self.earliest: tuple[Mismatch, Trace] | None = None
        """The difference, in A's trace, and B's trace."""
        self.last_error: WorkerError | None = None
        self.spaces: dict[str, Difference] = {}
        self.accepted: ActionSpace | None = None
        """B's action space, once it has turned out to differ from A's."""

    def follow(self, trace: Trace, explored: bool = False) -> None:
        """Play one of A's scripts on B, and compare the two. The search found an `explored` one."""
        if self.accepted:
            trace = _as_far_as_accepted(trace, self.accepted)
        theirs = _play(self.follower, trace.script)
        if not self.spaces and self._compare_spaces(trace, theirs):
            self.follow(trace, explored)
            return
        if not self.leader:
            self.reach.add(trace)
        for episode, found in self.comparer.traces(trace, theirs, self.unseeded):
            if episode:
                self.episodes += not explored
                self.explored += explored
                self.steps += found.event.step if found else len(episode.frames) - 1
                self.differing.update([found.part] if found else [])
            if found and (self.earliest is None or _rank(found) < _rank(self.earliest[0])):
                self.earliest = found, theirs
        if trace.events and trace.events[-1].error:
            self.last_error = trace.events[-1].failure

    def _compare_spaces(self, ours: Trace, theirs: Trace) -> bool:
        """Whether the spaces differ. If so, from now on compare only what they leave comparable."""
        for mine, twin in zip(ours.made, theirs.made, strict=False):
            if spaces := self.comparer.spaces(mine, twin):
                self.spaces = spaces
                if "action_space" in spaces:
                    self.comparer, self.unseeded = self.comparer.without("mask"), False
                    self.accepted = twin.action_space
                observed = (each.space("observation_space") for each in (mine, twin))
                shapes = [(space.get("type"), space.get("shape")) for space in observed]
                if "observation_space" in spaces and shapes[0] != shapes[1]:
                    self.comparer = self.comparer.without("observation")
                return True
        return False

    def follow_script(self, script: Script) -> None:
        with stopping_for(self.session):
            trace = self.session.run(script)
        self.follow(trace)

    def failure(self, rule: str, script: Script) -> Evidence | None:
        """Play a script on both sides. Any difference becomes the earliest."""
        ours = _play(self.session, script)
        theirs = _play(self.follower, ours.script)
        if found := self._first_difference(ours, theirs):
            self.earliest = found, theirs
            return _describe(found, theirs)
        return None

    def conclude(self, result: DiffResult) -> DiffResult:
        """Complete a result, with the earliest difference shrunk if A can be played."""
        counts = dict(self.differing.most_common())
        result = replace(result, episodes=self.episodes, explored=self.explored, steps=self.steps)
        spaces = tuple(self.spaces.values())
        result = replace(result, differing=counts, spaces=spaces, reach=self.reach)
        if self.earliest is None:
            if not (self.steps or self.spaces):
                why = f" {failure_message(result.a, self.last_error)}" if self.last_error else ""
                raise InputError(f"Neither side took a step, so nothing was compared.{why}")
            return result
        evidence = _describe(*self.earliest)
        if self.leader:
            again = _play(self.leader, evidence.script)
            if self._first_difference(again, _first_part(self.earliest[0])):
                note = "A differs from itself on this script. Check it with `--spec gymnasium`."
                result = replace(result, notes=(*result.notes, note))
            else:
                evidence = shrink(self, "", evidence, shrink_budget(self.leader, 2))
        return replace(result, difference=self.earliest[0].difference, evidence=evidence)

    def _first_difference(self, ours: Trace, theirs: Trace) -> Mismatch | None:
        compared = self.comparer.traces(ours, theirs, self.unseeded)
        return next((found for _, found in compared if found), None)


def _describe(found: Mismatch, theirs: Trace) -> Evidence:
    violation, details = Violation.of(found.event, found.difference), ""
    if found.frame and found.twin:  # a reproducer plays B, and may have only A's value
        violation = replace(
            violation, compared=with_twin(found._replace(frame=found.twin, twin=found.frame))
        )
    if found.part == "errors":
        details = _traceback(found.event.trace) or _traceback(theirs)
    message = f"{found.difference.field} differs"
    return describe(replace(violation, message=message, details=details))


def _first_part(found: Mismatch) -> Trace:
    """A's trace, as far as the difference."""
    part = Trace(found.event.trace.model)
    for event in found.event.trace.events[: found.event.index + 1]:
        if event.breakdown is None:
            part.record(event.call, event.reply)
    return part


def _rank(found: Mismatch) -> tuple[bool, int]:
    """Order differences: those of seeded episodes come first, and then early steps."""
    episode = found.event.episode
    return episode is not None and episode.seed is None, found.event.step


def _traceback(trace: Trace) -> str:
    error = next(filter(None, (event.failure for event in reversed(trace.events))), None)
    return failure_message("", error) if error else ""


def _play(session: Session, script: Script) -> Trace:
    """Play a script to the letter."""
    with stopping_for(session):
        return replace(session, adapter=Adapter()).run(script, judged=False)


def _as_far_as_accepted(trace: Trace, accepted: ActionSpace) -> Trace:
    """A trace whose episodes stop before the first action that another space does not hold."""
    kept, stopped = Trace(trace.model), set()
    for event in trace.events:
        if isinstance(event.call, Step) and not accepted.holds(event.call.action):
            stopped.add(event.episode)
        if not (event.breakdown or (isinstance(event.call, Step) and event.episode in stopped)):
            kept.record(event.call, event.reply)
    return kept
