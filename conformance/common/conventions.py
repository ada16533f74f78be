"""Common checks of Python's and Gymnasium's conventions, most of them made through probes."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from flightspec.conformance.common.api import raised_nothing
from flightspec.conformance.core.findings import HELD, Checks, Finding, require
from flightspec.conformance.core.script import Step
from flightspec.conformance.core.trace import Frame, Trace, Unreadable

checks: Checks[Any] = Checks()
ENOUGH_RESETS = 300  # to tell a leak from a cache that is still filling


@checks.trace("api.global-generators")
def global_generators(trace: Trace) -> Iterator[Finding]:
    looks = [event for event in trace.probes("global_generators") if isinstance(event.value, dict)]
    for later in looks[1:]:
        moved = " and ".join(k for k, v in looks[0].value.items() if later.value.get(k) != v)
        yield require(not moved, later, f"playing seeded or drew from the global {moved}")


@checks.trace("api.gymnasium-env")
def inherits_gymnasium_env(trace: Trace) -> Iterator[Finding]:
    for event in trace.probes("bases"):
        inherits = isinstance(event.value, list) and "gymnasium.core.Env" in event.value
        yield require(inherits, event, f"its classes are {event.value}")


@checks.trace("api.check-env")
def passes_check_env(trace: Trace) -> Iterator[Finding]:
    if any(finding.violation for finding in inherits_gymnasium_env(trace)):
        raise Unreadable("api.gymnasium-env")
    for event in trace.probes("check_env"):
        yield raised_nothing(event, who="check_env")


@checks.trace("api.reset-options")
def takes_options(trace: Trace) -> Iterator[Finding]:
    for event in trace.probes("reset_with_options"):
        yield raised_nothing(event, who="reset(seed=1, options=None)")


@checks.trace("api.action-untouched")
def action_untouched(trace: Trace) -> Iterator[Finding]:
    for event in trace.events:
        if isinstance(event.call, Step) and event.call.is_array and "value" in event.reply:
            changed = event.reply.get("action_changed")
            yield require(not changed, event, "step() wrote into the array that held its action")


@checks.trace("api.space-seeding")
def space_can_be_seeded(trace: Trace) -> Iterator[Finding]:
    for event in trace.probes("sample_twice"):
        yield raised_nothing(event, who="seeding and sampling action_space").uncounted()
        match event.value:
            case [first, second]:
                message = f"after action_space.seed(1) it sampled {first}, and then {second}"
                yield require(first == second, event, message)


@checks.trace("info.stable-types")
def stable_types(trace: Trace) -> Iterator[Finding]:
    frames = [frame for episode in trace.episodes for frame in episode.frames]
    yield Finding(len(frames) - len(trace.episodes))
    for key in trace.model.spec.info_schema["properties"]:
        types = {type(frame.info.get(key)) for frame in frames}
        if len(types) < 2 and np.ndarray not in types:
            continue
        first: dict[str, Frame] = {_kind(frame.info.get(key)): frame for frame in frames[::-1]}
        if "i" in first and "f" in first:
            whole, real = (np.asarray(first[kind].info[key]).tolist() for kind in "if")
            message = (
                f"info[{key!r}] is the int {whole} on one step, and the float {real} on another"
            )
            later = max(first["i"].event, first["f"].event, key=lambda event: event.index)
            yield require(False, later, message)


def _kind(value: Any) -> str:
    """NumPy's letter for the kind of a number or an array."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind
    return "i" if type(value) is int else "f" if type(value) is float else ""


@checks.trace("api.closes-twice")
def closes_twice(trace: Trace) -> Iterator[Finding]:
    for first, second in pairwise(trace.probes("close")):
        if first.error is None:
            yield raised_nothing(second, who="the second close()")


@checks.trace("api.pickles")
def pickles(trace: Trace) -> Iterator[Finding]:
    return (
        raised_nothing(event, who="pickle.dumps(env)") for event in trace.probes("plain_pickle")
    )


@checks.trace("api.steady-memory")
def steady_memory(trace: Trace) -> Iterator[Finding]:
    """Caches fill and then stop, so it must grow between every two looks."""
    looks = [event for event in trace.probes("allocated_blocks") if type(event.value) is int]
    if len(looks) > 2 and len(trace.episodes) >= ENOUGH_RESETS:
        starts = [episode.frames[0].event.index for episode in trace.episodes]
        growth = min(
            (b.value - a.value) / max(sum(a.index < start < b.index for start in starts), 1)
            for a, b in pairwise(looks)
        )
        message = f"every reset left about {growth:.0f} more blocks of memory in use"
        yield require(growth < 0.9, looks[-1], message)


@checks.trace("api.render-keeps-generator")
def render_keeps_generator(trace: Trace) -> Iterator[Finding]:
    for event in trace.probes("generator_around_render"):
        match event.value:
            case [before, after]:
                yield (
                    HELD
                    if before == after
                    else require(False, event, "render() drew from np_random")
                )
