"""The environment's attributes and its module's constants."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from flightspec.conformance.common.api import raised_nothing
from flightspec.conformance.core.candidates.transition import watched
from flightspec.conformance.core.differences import first_difference
from flightspec.conformance.core.findings import Finding, require, unless
from flightspec.conformance.core.script import Get
from flightspec.conformance.core.trace import Episode, Event, Trace
from flightspec.conformance.envs.flight4d.checks.registry import checks
from flightspec.conformance.envs.flight4d.checks.scenario import n_range_of
from flightspec.conformance.envs.flight4d.probes import ABSENT, STATE_COLUMNS
from flightspec.conformance.envs.flight4d.rounding import FLOAT32, SLOT_SLACK
from flightspec.conformance.envs.flight4d.table import STATE
from flightspec.reference.flight4d import constants
from flightspec.reference.flight4d.constants import SPEC
from flightspec.spec import Tolerance

SURFACE: dict[str, list[str]] = {
    name: entry["names"] for name, entry in SPEC.file("surface.toml").items()
}
ATTRIBUTES = SURFACE["attributes"] + SURFACE["original_attributes"]
_IN_INFO = {key: key for key in ("n", "m", "collided")} | {
    "n_clearances": "clearances",
    "n_invalids": "invalids",
}
PHYSICAL = [name for name, entry in SPEC.file("constants.toml").items() if entry.get("attribute")]


def answers(trace: Trace, probe: str) -> Iterator[tuple[Event, Episode, list[Any]]]:
    """Each run of a probe after a reset, with its arguments."""
    for event in trace.probes(probe):
        if event.episode and isinstance(event.call, Get):
            yield event, event.episode, list(event.call.args)


def reports(event: Event, expected: Any, what: str = "") -> Finding:
    """Require that a probe raised nothing, and that its answer holds all that is expected."""
    if event.error:
        return raised_nothing(event, who=f"using {what or 'it'}")
    return unless(first_difference(event.value, expected, "", tolerance_for(event)), event)


def tolerance_for(event: Event) -> Tolerance:
    """The tolerance for a probe's answer, which may hold positions."""
    single = event.trace.model.precision == "float32"
    return Tolerance(SLOT_SLACK, FLOAT32.relative) if single else STATE


@checks.trace("surface.state")
def state(trace: Trace) -> Iterator[Finding]:
    """Judge the state as the candidate showed it, whatever has been filled in since."""
    for episode in trace.episodes:
        shape = (episode.config["n_flights"], len(STATE_COLUMNS))
        for event in (frame.event for frame in episode.frames):
            shown = watched(event.reply, "state")
            if not isinstance(shown, np.ndarray) or shown.shape != shape:
                if isinstance(reply := event.reply.get("state"), dict):
                    yield raised_nothing(event, reply.get("error"), "reading the state")
                found = len(shown) if getattr(shown, "ndim", 0) else "no"
                yield require(False, event, f"it has {found} aircraft, expected {shape[0]}")
                return
            if event.step == 0 and ABSENT in shown[0].tolist():
                absent = np.compress(shown[0] == ABSENT, STATE_COLUMNS)
                yield require(False, event, f"it has no {' and no '.join(absent)}")
                return
    for event in trace.probes("own_names"):
        names = event.value if isinstance(event.value, dict) else {}
        wrong = [
            f"{name} is named {own}" if own else f"it has no {name}"
            for name, own in names.items()
            if own != name
        ]
        yield require(not wrong, event, ", and ".join(wrong))


def _attribute_values(event: Event, episode: Episode) -> dict[str, Any]:
    """What each attribute should be, by the configuration and by the candidate's own info."""
    frame, n_actions = episode.frames[event.step], episode.instance.n_actions
    n_lo, n_hi = n_range_of(episode)
    return {
        **episode.config,
        **{name: frame.info[key] for name, key in _IN_INFO.items() if key in frame.info},
        **{"n_actions": n_actions, "n_lo": n_lo, "n_hi": n_hi, "step_idx": event.step},
        "mask_offset": episode.observations.shape[1] - n_actions,
    }


def expect_attributes(trace: Trace, group: str) -> Iterator[Finding]:
    for event, episode, _ in answers(trace, "attributes"):
        values = _attribute_values(event, episode)
        due = {name: values[name] for name in SURFACE[group] if name in values}
        yield reports(event, due, "an attribute")


@checks.trace("surface.attributes")
def attributes(trace: Trace) -> Iterator[Finding]:
    return expect_attributes(trace, "attributes")


@checks.trace("surface.constants")
def physical_constants(trace: Trace) -> Iterator[Finding]:
    for event, _, _ in answers(trace, "constants"):
        yield reports(event, {name: SPEC.constants[name] for name in PHYSICAL}, "a constant")


@checks.trace("surface.module-constants")
def module_constants(trace: Trace) -> Iterator[Finding]:
    for event in trace.probes("module_constants"):
        yield reports(event, {name: getattr(constants, name) for name in SURFACE["module"]})


@checks.trace("surface.argument-order")
def argument_order(trace: Trace) -> Iterator[Finding]:
    """Judge the first class that names every argument, as a subclass may add its own."""
    published = list(SPEC.parameters)
    for event in trace.probes("signatures"):
        whole = [names for names in event.value or () if set(names) >= set(published)]
        for names in whole[:1]:
            order = [name for name in names if name in published]
            yield unless(first_difference(order, published, "argument"), event)
