"""The checks that this spec has beyond the common ones."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from flightspec.conformance.common.determinism import differs, pairs_with_one_start
from flightspec.conformance.core.candidates.transition import watched
from flightspec.conformance.core.candidates.values import kind_of
from flightspec.conformance.core.comparer import Comparer, exactly, in_step
from flightspec.conformance.core.differences import LAST_BITS, show
from flightspec.conformance.core.findings import HELD, Checks, Finding, require
from flightspec.conformance.core.trace import Episode, Frame, Instance, Trace, Unreadable

SPACE = "gymnasium.spaces.space.Space"
WHOLE_INFO = Comparer(["info"], info_keys=None, tolerance=LAST_BITS, symmetric=True)
TO_THE_BIT = Comparer(info_keys=None)
FEWEST_EQUAL_REWARDS = 100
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
                case {"path": path, "value": value, "space": space, "cause": cause}:
                    message = f"{path} is {value}, which is not in {space}"
                    yield require(False, frame.event, message).caused_by(cause)
                    return
            yield HELD


@checks.trace("info.deterministic")
def same_infos(trace: Trace) -> Iterator[Finding]:
    return (_compare_infos(first, second) for first, second in pairs_with_one_start(trace))


def _compare_infos(first: Episode, second: Episode) -> Finding:
    """Compare the whole infos, as far as all else is the same, since other rules report that."""
    for mine, twin in in_step(second.frames, first.frames):
        if found := WHOLE_INFO.frames(mine, twin):
            if exactly(mine.event.trace).frames(mine, twin):
                break
            return differs(found, "after the same seed and actions")
    return HELD


@checks.trace("api.last-bits")
def same_to_the_last_bit(trace: Trace) -> Iterator[Finding]:
    """Twins may first differ by rounding alone. Other rules report any larger difference."""
    roughly = replace(TO_THE_BIT, tolerance=LAST_BITS)
    for first, second in pairs_with_one_start(trace):
        found = TO_THE_BIT.episodes(second.frames, first.frames)
        if found and found.frame:
            if not roughly.frames(found.frame, first.frames[found.event.step]):
                yield differs(found, "after the same seed and actions")
        else:
            yield HELD


def _steps_of(instance: Instance) -> Iterator[Frame]:
    return (frame for episode in instance.episodes for frame in episode.frames[1:])


@checks.trace("reward.shape")
def rewards_keep_their_shape(trace: Trace) -> Iterator[Finding]:
    for instance in trace.made:
        space = instance.space("reward_space")
        shape, source = None, "but its reward_space has"
        if space.get("binding") and space.get("shape") is not None:
            shape = tuple(space["shape"])
        for frame in _steps_of(instance):
            its_shape = getattr(frame.reward, "shape", ())
            if shape is None:
                shape, source = its_shape, "but an earlier one had"
            if its_shape != shape:
                message = f"the reward is {kind_of(frame.reward)}, {source} shape {shape}"
                yield require(False, frame.event, message)
                return
            yield _within_bounds(frame, space) if space.get("binding") else HELD


def _within_bounds(frame: Frame, space: dict[str, Any]) -> Finding:
    if space["type"] != "Box":
        return HELD
    low, high = np.asarray(space["low"]), np.asarray(space["high"])
    reward = np.asarray(frame.reward, low.dtype if low.dtype.kind == "f" else float)
    if not ((reward < low) | (reward > high)).any():
        return HELD
    message = f"the reward is {show(frame.reward)}, outside its reward_space"
    finding = require(False, frame.event, f"{message} from {show(low)} to {show(high)}")
    return finding.caused_by("bounds")


@checks.trace("reward.scalar")
def rewards_are_numbers(trace: Trace) -> Iterator[Finding]:
    for instance in trace.made:
        several = next((f for f in _steps_of(instance) if getattr(f.reward, "ndim", 0)), None)
        if several is None or instance.space("reward_space"):
            yield HELD
            continue
        message = f"the reward is {kind_of(several.event.value[1])}, not one number"
        agents = instance.space("action_space").get("spaces", ())
        if several.reward.shape == (len(agents),):
            message += ": one for each part of the action, as if for each of several agents"
            yield require(False, several.event, message).caused_by("agents")
        else:
            yield require(False, several.event, message)


@checks.trace("reward.varies")
def rewards_vary(trace: Trace) -> Iterator[Finding]:
    """One trace in which returns can differ is enough, so it holds under a reading of its own."""
    steps = [frame for instance in trace.made for frame in _steps_of(instance)]
    if not steps:
        return
    first = steps[0].reward
    differ = not all(np.array_equal(frame.reward, first) for frame in steps)
    if differ or (np.any(first) and _lengths_differ(trace)):
        yield HELD.under("it varies")
    elif len(steps) >= FEWEST_EQUAL_REWARDS:
        message = (
            f"every reward that was seen is {show(first)}, so no policy did better than another"
        )
        yield require(False, steps[-1].event, message).under("it never varies")


def _lengths_differ(trace: Trace) -> bool:
    """Whether an episode ended sooner than another might, as CartPole's do."""
    limits = (instance.time_limit or 0 for instance in trace.made)
    longest = max(*limits, *(len(episode.frames) - 1 for episode in trace.episodes))
    return any(e.frames[-1].ended and len(e.frames) - 1 < longest for e in trace.episodes)
