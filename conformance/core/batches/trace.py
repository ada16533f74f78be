"""What the lanes of a batch saw, as frames that are the same in every autoreset mode."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from flightspec.conformance.core.batches.probes.lanes import LaneResult
from flightspec.conformance.core.batches.script import BatchScript
from flightspec.conformance.core.compared import Compared, Output
from flightspec.conformance.core.comparer import Mismatch
from flightspec.conformance.core.differences import show_apart
from flightspec.conformance.core.evidence import name_actions
from flightspec.conformance.core.findings import Finding, Place, Violation
from flightspec.conformance.core.trace import Event, Frame
from flightspec.spec.support.words import counted

MOST_LANES_SHOWN = 4


class BatchCall(NamedTuple):
    """One reset or step of the whole batch. Its event's `step` counts the moves made so far."""

    event: Event
    lanes: list[LaneResult]
    reset_mask: list[bool] | None = None

    @property
    def returned(self) -> dict[str, Any]:
        returned: dict[str, Any] = self.event.value
        return returned

    def start_of(self, lane: int) -> Frame:
        """What a lane shows after this call, as the first frame of an episode."""
        seen = self.lanes[lane]
        info, has_info = seen.info or {}, seen.info is not None
        return Frame(
            self.event, None, seen.mask, seen.observation, info, has_info=has_info, lane=lane
        )


@dataclass
class BatchTrace:
    """A batch's script as far as it was played, with the frames of each lane."""

    script: BatchScript
    opened: Event
    """The call that built the batch."""
    lanes: list[list[Frame]] = field(default_factory=list)
    calls: list[BatchCall] = field(default_factory=list)

    @property
    def facts(self) -> dict[str, Any]:
        """What the worker said of the batch."""
        facts: dict[str, Any] = self.opened.value
        return facts

    @property
    def first_end(self) -> int | None:
        """The move at which some lane first ended."""
        return min((f.event.step for frames in self.lanes for f in frames if f.ended), default=None)

    @cached_property
    def episodes(self) -> list[list[list[Frame]]]:
        """Each lane's frames, by episode. Ask once the script has been played."""
        lanes: list[list[list[Frame]]] = [[] for _ in self.lanes]
        for frame in chain(*self.lanes):
            if frame.action is None:
                lanes[frame.lane].append([])
            lanes[frame.lane][-1].append(frame)
        return lanes

    def call_of(self, frame: Frame) -> BatchCall:
        """The call that gave a frame. No other event comes between a batch's calls."""
        return self.calls[frame.event.index - self.calls[0].event.index]

    def autoresets(self) -> Iterator[tuple[Frame, Frame]]:
        """The last frame of each episode that the batch restarted by itself, and the next."""
        for frames in self.lanes:
            for index, frame in enumerate(frames):
                if frame.autoreset:
                    yield frames[index - 1], frame

    def require(self, rule: str, problem: str | None, at: Frame | Event | None = None) -> Finding:
        """The rule held, unless there is a `problem` in a lane's frame, a call or the start."""
        if not problem:
            return held(rule)
        event, lane = (at.event, at.lane) if isinstance(at, Frame) else (at or self.opened, None)
        place, shown = self.place(event.step, lane), Compared(Output.of(at or event))
        return Finding(1, Violation(event, problem, place=place, compared=shown), rule=rule)

    def agrees(self, rule: str, found: Mismatch | None, other: str, whose: str = "") -> Finding:
        """The rule held, unless a frame differs from that which was seen as `other` says."""
        if found is None or (frame := found.frame) is None:
            return held(rule)
        difference, whose = found.difference, whose or _name_frame(frame, shows_ending(found))
        now, then = show_apart(difference.actual, difference.expected)
        message = f"{whose} {difference.field} is {now}, but {then} {other}"
        place = self.place(frame.event.step, frame.lane)
        return Finding(1, replace(Violation.of_mismatch(found, message), place=place), rule=rule)

    def place(self, moves: int, lane: int | None = None) -> Place:
        """Describe the batch after some moves, with the actions of `lane` among those shown."""
        script = self.script
        step = sum(move.kind == "step" for move in script.moves[:moves])
        seed = f"seeds {script.seed}" if isinstance(script.seed, list) else f"seed {script.seed}"
        when = f"step {step}" if step else "at reset"
        words = ", ".join([counted(script.num_envs, "lane"), script.mode, seed, when])
        shown = sorted([*dict.fromkeys([lane or 0, *range(script.num_envs)])][:MOST_LANES_SHOWN])
        named = [f"lane {each}: {self._name_moves(moves, each)}" for each in shown if step]
        seed_of_lane = script.seed_of(lane or 0)
        return Place(script.to_script(), words, script.config, seed_of_lane, step, "; ".join(named))

    def _name_moves(self, moves: int, lane: int) -> str:
        episodes: list[list[object]] = [[]]
        for kind, values in self.script.moves[:moves]:
            if kind == "step":
                episodes[-1].append(values[lane])
            elif values[lane]:
                episodes.append([])
        named = []
        for actions in episodes:
            named += ["reset", name_actions(actions, self.opened.trace.model)]
        return ", ".join(filter(None, named[1:]))


def _name_frame(frame: Frame, is_ending: bool) -> str:
    whose = f"lane {frame.lane}'s"
    if frame.action is None:
        return f"after its {'autoreset' if frame.autoreset else 'reset'}, {whose}"
    return f"{whose} last" if is_ending else whose


def held(rule: str, count: int = 1) -> Finding:
    """The finding that a rule held `count` times."""
    return Finding(count, rule=rule)


def prefixed(finding: Finding, lead: str, **changes: Any) -> Finding:
    """A broken rule's finding, with `lead` before its message and any other changes."""
    assert finding.violation is not None
    message = f"{lead} {finding.violation.message}"
    return replace(finding, violation=replace(finding.violation, message=message, **changes))


def shows_ending(found: Mismatch) -> bool:
    """Whether the difference is in the observation or info with which an episode ends."""
    of_view = found.part == "observation" or found.part.startswith("info.")
    return of_view and found.frame is not None and found.frame.ended
