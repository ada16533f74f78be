"""What an implementation must refuse."""

from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path
from typing import Any

from flightspec.conformance.checks.environment import Config
from flightspec.conformance.checks.findings import Checks, Finding, require
from flightspec.conformance.checks.script import Get, Invoke
from flightspec.conformance.checks.stage import Stage
from flightspec.conformance.checks.trace import Event, Trace
from flightspec.conformance.routing.arguments import (
    LAB_NUMBERS,
    SPEC,
    is_valid,
)
from flightspec.conformance.routing.features import NONSENSE
from flightspec.conformance.routing.journey import Journey

checks: Checks[Journey] = Checks()
PROBES = Path(__file__).with_name("probes.py")


def overstep(stage: Stage) -> None:
    """Slots outside the space, and steps after each kind of ending."""
    settings: list[tuple[Config, list[int]]] = [
        ({}, [2, 0, 7]),
        ({"profile": "storm"}, [2, 3]),
        ({"buffer": 600}, [0]),
    ]
    with stage.script() as take:
        for config, slots in settings:
            env = take.make(**config)
            for slot in (-1, -5, env.instance.n_actions, 1000):
                env.reset(stage.rng.randrange(1000))
                env.call("step", slot)
            for slot in slots * 4:
                env.reset(stage.rng.randrange(1000))
                if env.step(slot).ended:
                    env.call("step", stage.rng.choice((0, slot)))


def _steps_by_call(trace: Trace) -> Iterator[tuple[Event, Any, bool]]:
    """Each `step` sent as a plain call, with its slot and whether the trip had ended."""
    for event in trace.invocations("step"):
        if event.episode and isinstance(event.call, Invoke) and event.call.args:
            yield event, event.call.args[0], event.episode.frames[event.step].ended


@checks.trace("api.bad-slot")
def bad_slot(trace: Trace) -> Iterator[Finding]:
    for event, slot, _ in _steps_by_call(trace):
        if event.episode and slot not in range(event.episode.instance.n_actions):
            yield require(event.error, event, f"step({slot}) raised no error")


@checks.trace("api.step-after-end")
def step_after_end(trace: Trace) -> Iterator[Finding]:
    for event, slot, ended in _steps_by_call(trace):
        if ended:
            yield require(event.error, event, f"step({slot}) after the end raised no error")


def _beyond_the_limits() -> Iterator[Config]:
    roomy = {"deadline": 1, "horizon": SPEC.parameters["horizon"].maximum}
    for name in LAB_NUMBERS:
        limits = SPEC.parameters[name]
        for value in (limits.minimum - 1, limits.maximum + 1, limits.default + 0.5):
            yield roomy | {name: value}
    yield {"deadline": 501, "horizon": 500}
    yield from (
        {"scenario": "north-south"},
        {"profile": "mixed"},
        {"rebook_delay": 0},
        {NONSENSE: 2},
    )


def exceed_limits(stage: Stage) -> None:
    with stage.script() as take:
        env = take.make()
        for arguments in ({}, *_beyond_the_limits()):
            env.get("construct", arguments)


@checks.trace("surface.limits")
def refuses_bad_arguments(trace: Trace) -> Iterator[Finding]:
    """Only once a second instance has been built, so that an error is known to be a refusal."""
    events = dropwhile(lambda event: event.error, trace.probes("construct"))
    for event in events:
        if isinstance(event.call, Get) and event.call.args and not is_valid(event.call.args[0]):
            yield require(event.error, event, f"the constructor accepted {event.call.args[0]}")
