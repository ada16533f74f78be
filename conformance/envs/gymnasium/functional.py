"""The rules of functional environments: they are pure, and `jit` and `vmap` agree with eager."""

from collections.abc import Iterator
from typing import Any

from flightspec.conformance.common.api import raised_nothing
from flightspec.conformance.common.plays import SEEDS, wander
from flightspec.conformance.core.differences import EXACT, first_difference, show_apart
from flightspec.conformance.core.findings import HELD, Checks, Finding, require
from flightspec.conformance.core.session import Session, play
from flightspec.conformance.core.trace import Event, Trace
from flightspec.spec import Tolerance
from flightspec.spec.rules import MUTABLE_STATE

PROBE = "transformations"
STICKINESS = (0, 0.9, 0, 0.9)
checks: Checks[Any] = Checks()


@play("api.pure", "api.jit", "api.vmap", weight=5)
def transform_calls(session: Session) -> None:
    """Have a reset, the first step, some later ones and the last made again in each way."""
    if MUTABLE_STATE not in session.lacks:
        return
    for stickiness in STICKINESS:
        with session.script() as run:
            env = run.make()
            env.reset(session.rng.randrange(SEEDS))
            env.get(PROBE)
            for steps in (1, 1, 3, 10, 30, session.model.step_limit(env.config)):
                if wander(env, session.rng, steps, stickiness):
                    env.get(PROBE)


@checks.trace("api.pure")
def pure(trace: Trace) -> Iterator[Finding]:
    for event in _answered(trace):
        function, changed = event.value["function"], event.value["changed"]
        yield require(not changed, event, f"{function}() changed {' and '.join(changed)}")
        yield _agrees(event, "again", "called again", "the first time", EXACT).uncounted()


@checks.trace("api.jit")
def jit_agrees(trace: Trace) -> Iterator[Finding]:
    for event in trace.probes(PROBE):
        yield raised_nothing(event, who="without jit, it").caused_by("eager").uncounted()
    for event in _answered(trace):
        yield _agrees(event, "jit", "under jit", "eagerly", _rounding(trace))


@checks.trace("api.vmap")
def vmap_agrees(trace: Trace) -> Iterator[Finding]:
    for event in _answered(trace):
        yield _agrees(event, "vmap", "under vmap", "eagerly", _rounding(trace))


def _answered(trace: Trace) -> Iterator[Event]:
    return (event for event in trace.probes(PROBE) if event.error is None)


def _rounding(trace: Trace) -> Tolerance:
    return trace.model.spec.tolerances["compiled"]


def _agrees(event: Event, way: str, how: str, usual: str, tolerance: Tolerance) -> Finding:
    """Require that a call, made in one `way`, raised nothing and gave the first eager outputs."""
    reply, who = event.value[way], f"{how}, {event.value['function']}()"
    if "error" in reply:
        return raised_nothing(event, reply["error"], who).caused_by("raised")
    found = first_difference(reply["value"], event.value["eager"], "", tolerance, both_ways=True)
    if found is None:
        return HELD
    actual, expected = show_apart(found.actual, found.expected)
    return require(False, event, f"{who} gave {actual} as {found.field}, and {expected} {usual}")
