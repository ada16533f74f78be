"""What the lanes of a batch saw, in one form for every autoreset mode, and what checks report."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.compare import MISSING, Difference, first_difference, show_apart
from flightspec.conformance.rules.vector.probes.lanes import LaneResult
from flightspec.conformance.rules.vector.trial import Trial
from flightspec.spec import Tolerance


class LaneFrame(NamedTuple):
    """An episode's start, or one of its steps. A same-step autoreset gives one of each."""

    kind: Literal["reset", "autoreset", "step"]
    move: int
    """How many of the trial's moves had been made."""
    observation: Any
    info: dict[str, Any] | None
    """None if the batch does not show it."""
    mask: Any
    action: Any = None
    reward: Any = None
    terminated: bool = False
    truncated: bool = False

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated


class BatchCall(NamedTuple):
    """One reset or step of the whole batch."""

    move: int
    returned: dict[str, Any]
    lanes: list[LaneResult]
    reset_mask: list[bool] | None = None


@dataclass
class BatchRun:
    """A trial as it was played. `facts` are what the worker said of the batch."""

    trial: Trial
    facts: dict[str, Any]
    lanes: list[list[LaneFrame]]
    calls: list[BatchCall] = field(default_factory=list)

    @property
    def first_end(self) -> int | None:
        """The move at which some lane first ended."""
        return min((f.move for frames in self.lanes for f in frames if f.ended), default=None)

    def autoresets(self) -> Iterator[tuple[int, LaneFrame, LaneFrame]]:
        """The lane, the last frame of an episode, and the first that the batch gave by itself."""
        for lane, frames in enumerate(self.lanes):
            for index, frame in enumerate(frames):
                if frame.kind == "autoreset":
                    yield lane, frames[index - 1], frame


def episodes_of(frames: Sequence[LaneFrame]) -> list[list[LaneFrame]]:
    episodes: list[list[LaneFrame]] = []
    for frame in frames:
        if frame.kind != "step":
            episodes.append([])
        episodes[-1].append(frame)
    return episodes


@dataclass(frozen=True)
class Outcome:
    """A rule held `count` times or, if there is a `message`, was broken at a trial's `move`."""

    rule: str
    message: str = ""
    move: int = 0
    lane: int | None = None
    difference: Difference | None = None
    error: WorkerError | None = None
    count: int = 1
    trial: Trial | None = None
    """The one that shows it, if that is not the one being checked."""


def differs(rule: str, lane: int, frame: LaneFrame, found: Difference, other: str) -> Outcome:
    """`other` says where the expected value was seen."""
    now, then = show_apart(found.actual, found.expected)
    when = {"autoreset": "after its autoreset, ", "reset": "after its reset, "}.get(frame.kind, "")
    last = "last " * (frame.ended and found.field.startswith(("observation", "info")))
    message = f"{when}lane {lane}'s {last}{found.field} is {now}, but {then} {other}"
    return Outcome(rule, message, frame.move, lane, found)


@dataclass(frozen=True)
class LaneComparer:
    """Compares lanes' frames. Of their infos, it reads only `keys`."""

    tolerance: Tolerance
    keys: Collection[str]

    def outputs(self, mine: LaneFrame, twin: LaneFrame) -> Difference | None:
        names = ["observation"]
        if mine.kind == twin.kind == "step":
            names = ["terminated", "truncated", "observation", "reward"]
        names += ["mask"] * (mine.mask is not None and twin.mask is not None)
        for name in names:
            pair = getattr(mine, name), getattr(twin, name)
            if found := first_difference(*pair, name, self.tolerance):
                return found
        return None

    def infos(self, mine: LaneFrame, twin: LaneFrame) -> Difference | None:
        if mine.info is None or twin.info is None:
            return None
        for key in self.keys:
            ours, theirs = mine.info.get(key, MISSING), twin.info.get(key, MISSING)
            if type(ours) is int and type(theirs) is float:
                ours = float(ours)
            if found := first_difference(ours, theirs, f"info[{key!r}]", self.tolerance):
                return found
        return None

    def frames(self, mine: LaneFrame, twin: LaneFrame) -> Difference | None:
        return self.outputs(mine, twin) or self.infos(mine, twin)

    def lanes(
        self, mine: Sequence[LaneFrame], twin: Sequence[LaneFrame]
    ) -> tuple[LaneFrame, Difference] | None:
        """The first frame that differs, as far as both lanes go and make the same moves."""
        for ours, theirs in zip(mine, twin, strict=False):
            if (ours.kind == "step") != (theirs.kind == "step"):
                break
            if found := self.frames(ours, theirs):
                return ours, found
        return None
