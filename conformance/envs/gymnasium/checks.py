"""The checks that this spec has beyond the common ones."""

from collections.abc import Iterator
from typing import Any

from flightspec.conformance.common.determinism import differs, pairs_with_one_start
from flightspec.conformance.core.candidates.transition import watched
from flightspec.conformance.core.comparer import Comparer, in_step
from flightspec.conformance.core.findings import HELD, Checks, Finding, require
from flightspec.conformance.core.trace import Episode, Trace, Unreadable

SPACE = "gymnasium.spaces.space.Space"
WHOLE_INFO = Comparer(["info"], info_keys=None, symmetric=True)
checks: Checks[Any] = Checks()


@checks.trace("api.spaces")
def has_spaces(trace: Trace) -> Iterator[Finding]:
    for event in trace.probes("space_classes"):
        for name, classes in event.value.items() if isinstance(event.value, dict) else ():
            found = "missing" if classes[0] == "builtins.NoneType" else f"a {classes[0]}"
            yield require(SPACE in classes, event, f"{name} is {found}")
    for instance in trace.made:
        kind = instance.space("action_space").get("type")
        message = f"no action can be drawn from an action_space of type {kind}"
        drawable = instance.action_space.own_sample or instance.action_space.space is not None
        yield require(drawable, instance.made, message)


@checks.trace("observation.in-space")
def observations_are_contained(trace: Trace) -> Iterator[Finding]:
    for episode in trace.episodes:
        for frame in episode.frames:
            if "value" not in frame.event.reply.get("state", {"value": None}):
                raise Unreadable("api.spaces")
            match watched(frame.event.reply, "state"):
                case {"path": path, "value": value, "space": space}:
                    yield require(False, frame.event, f"{path} is {value}, which is not in {space}")
                    return
            yield HELD


@checks.trace("info.deterministic")
def same_infos(trace: Trace) -> Iterator[Finding]:
    return (_compare_infos(first, second) for first, second in pairs_with_one_start(trace))


def _compare_infos(first: Episode, second: Episode) -> Finding:
    """Compare the whole infos, as far as all else is the same, since other rules report that."""
    for mine, twin in in_step(second.frames, first.frames):
        if found := WHOLE_INFO.frames(mine, twin):
            if Comparer().frames(mine, twin):
                break
            return differs(found, "after the same seed and actions")
    return HELD
