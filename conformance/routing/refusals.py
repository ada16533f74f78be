"""What must be refused, and which optional arguments a candidate takes at all."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path
from typing import Any

from flightspec.conformance.checks.api import raised_nothing
from flightspec.conformance.checks.environment import Config
from flightspec.conformance.checks.findings import Checks, Finding, require
from flightspec.conformance.checks.script import Get, Invoke, Make
from flightspec.conformance.checks.stage import Stage
from flightspec.conformance.checks.trace import Event, Trace
from flightspec.conformance.routing.arguments import (
    FEATURES,
    LAB_NUMBERS,
    SPEC,
    features_of,
    is_valid,
)
from flightspec.conformance.routing.journey import Journey
from flightspec.reference.routing import load_network

checks: Checks[Journey] = Checks()
PROBES = Path(__file__).with_name("probes.py")


def overstep(stage: Stage) -> None:
    """Slots outside the space, and steps after each kind of ending."""
    with stage.script() as take:
        for config, slots in [
            ({}, (2, 0, 7)),
            ({"profile": "storm"}, (2, 3)),
            ({"buffer": 600}, (0,)),
        ]:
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
    yield from ({"scenario": "north-south"}, {"profile": "mixed"}, {"layovers": 2})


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


@checks.trace("api.optional-arguments")
def takes_optional_arguments(trace: Trace) -> Iterator[Finding]:
    for event in trace.events:
        if isinstance(event.call, Make) and features_of(event.call.kwargs) and not event.breakdown:
            yield raised_nothing(event)


def find_lacks(stage: Stage) -> set[str]:
    """The features that are declared missing, or whose arguments the constructor does not know."""
    samples: dict[str, Config] = {
        "networks": {"network": load_network("crossroads").data()},
        "routes": {"origin": "DEN", "destination": "SFO", "ready": 10},
        "prebooked": {"itinerary": ["F3"]},
        "rebooking": {"rebook_delay": 10},
    }
    lacks = {
        feature
        for feature, arguments in samples.items()
        if {feature, "arguments"} & stage.lacks or _is_unknown(stage, arguments)
    }
    stage.refused.update(name for feature in lacks for name in FEATURES[feature])
    return lacks


def _is_unknown(stage: Stage, arguments: Config) -> bool:
    """An error that names the argument is a refusal. Any other is a mistake, for the rules."""
    event = stage.run([Make("env", arguments)], judged=False).events[0]
    if not isinstance(event.error, dict):
        return False
    kind, message = event.error.get("type"), str(event.error.get("message"))
    named = any(re.search(rf"\b{name}\b", message) for name in arguments)
    return kind == "NotImplementedError" or (named and kind not in _SLIPS)


# What a feature's own code raises when it goes wrong, in words that may include an argument's name.
_SLIPS = ("AttributeError", "NameError", "UnboundLocalError")
