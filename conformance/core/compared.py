"""Which values a violation compared, as data from which a reproducer is written."""

from typing import Any, NamedTuple

from flightspec.conformance.core.assertions import Invariant
from flightspec.conformance.core.candidates.values import Opaque
from flightspec.conformance.core.comparer import Mismatch, exactly
from flightspec.conformance.core.differences import EXACT, Difference, first_difference
from flightspec.conformance.core.digests import is_digested
from flightspec.conformance.core.script import Script
from flightspec.conformance.core.trace import Event, Frame, frame_of
from flightspec.spec import Tolerance


class Output(NamedTuple):
    """What one call returned, named by the calls that lead to it."""

    calls: Script
    """They end with that call."""
    action_space: dict[str, Any]
    """As the worker described it."""
    lane: int | None = None
    """Whose share is meant, if the call was a batch's."""
    ended: bool = False
    """Whether it is the end of that lane's episode, and not the start of the next."""

    @classmethod
    def of(cls, where: Event | Frame) -> "Output":
        event = where.event if isinstance(where, Frame) else where
        made = event.trace.made
        calls = event.trace.script[: event.index + 1]
        space = made[-1].space("action_space") if made else {}
        if isinstance(where, Frame) and frame_of(event) is not where:
            return cls(calls, space, where.lane, where.ended)
        return cls(calls, space)


class Compared(NamedTuple):
    """Where a violation shows, and what that was held against, as far as a check has said."""

    shown: Output
    other: Output | None = None
    """Its twin; or, for an invariant, the call before."""
    path: tuple[Any, ...] = ()
    """The part that differs, such as `("reward",)` or `("info", "score")`."""
    expected: Any = None
    """What the part should be. With a twin, that is the twin's value."""
    tolerance: Tolerance = EXACT
    invariant: Invariant | None = None


def with_twin(found: Mismatch) -> Compared:
    """Two frames differ. If only a probe saw it, an output that differs too takes its place."""
    mine, twin = found.frame, found.twin
    if mine is None or twin is None:
        return Compared(Output.of(mine or found.event))
    if found.part == "state":
        outputs = exactly(mine.event.trace).without("state").frames(mine, twin)
        return with_twin(outputs) if outputs else Compared(Output.of(mine))
    path: tuple[str, ...] = tuple(found.part.split(".", 1))
    if found.part == "mask" and "action_mask" in mine.info:
        path = "info", "action_mask"
    value = twin.info.get(path[1], "missing") if path[1:] else getattr(twin, path[0])
    if is_digested(twin.event) and path[0] in ("observation", "info"):
        value = Opaque("digest")
    return Compared(Output.of(mine), Output.of(twin), path, value, found.difference.tolerance)


def with_value(event: Event, difference: Difference) -> Compared | None:
    """A value is not the one expected. None unless the value is plainly a part of the frame."""
    if (frame := frame_of(event)) is None:
        return None
    parts: dict[str, tuple[Any, ...]] = {n: (n,) for n in ("reward", "terminated", "truncated")}
    for key in frame.info:
        parts |= dict.fromkeys([key, f"info.{key}", f"info[{key!r}]"], ("info", key))
    if (path := parts.get(difference.field.removeprefix("the "))) is None:
        return None
    value = frame.info[path[1]] if path[1:] else getattr(frame, path[0])
    if first_difference(value, difference.actual):
        return None
    return Compared(Output.of(frame), None, path, difference.expected, difference.tolerance)
