"""Checks of what an implementation must refuse."""

from collections.abc import Iterator
from itertools import dropwhile
from typing import Any

from flightspec.conformance.core.findings import Checks, Finding, require
from flightspec.conformance.core.script import Get, Invoke
from flightspec.conformance.core.trace import Event, Trace
from flightspec.conformance.envs.routing.arguments import is_valid
from flightspec.conformance.envs.routing.journey import Journey, counts_if

checks: Checks[Journey] = Checks()


def _steps_by_call(trace: Trace) -> Iterator[tuple[Event, Any, bool]]:
    """Each `step` sent as a plain call, with its slot and whether the trip had ended."""
    for event in trace.invocations("step"):
        if event.episode and isinstance(event.call, Invoke) and event.call.args:
            yield event, event.call.args[0], event.episode.frames[event.step].ended


@checks.trace("api.bad-slot")
def bad_slot(trace: Trace) -> Iterator[Finding]:
    """An error is a refusal only from a `step` that takes other slots."""
    steps = any(len(episode.frames) > 1 for episode in trace.episodes)
    for event, slot, _ in _steps_by_call(trace):
        if event.episode and slot not in range(event.episode.instance.n_actions):
            yield counts_if(steps, require(event.error, event, f"step({slot}) raised no error"))


@checks.trace("api.step-after-end")
def step_after_end(trace: Trace) -> Iterator[Finding]:
    for event, slot, ended in _steps_by_call(trace):
        if ended:
            yield require(event.error, event, f"step({slot}) after the end raised no error")


@checks.trace("surface.limits")
def refuses_bad_arguments(trace: Trace) -> Iterator[Finding]:
    """Only once a second instance has been built, so that an error is known to be a refusal."""
    events = dropwhile(lambda event: event.error, trace.probes("construct"))
    for event in events:
        if isinstance(event.call, Get) and event.call.args and not is_valid(event.call.args[0]):
            given = dict(event.call.args[0])
            if "network" in given:
                given["network"] = {"limits": given["network"].get("limits")}
            yield require(event.error, event, f"the constructor accepted {given}")
