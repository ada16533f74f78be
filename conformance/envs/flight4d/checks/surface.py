"""The environment's attributes and its module's constants."""

from collections.abc import Iterator
from typing import Any

from flightspec.conformance.core.compare import first_difference
from flightspec.conformance.core.findings import Finding, require, unless
from flightspec.conformance.core.script import Get
from flightspec.conformance.core.trace import Episode, Event, Trace
from flightspec.conformance.envs.flight4d.batch import STATE, EpisodeBatch, readable_state
from flightspec.conformance.envs.flight4d.checks.registry import checks
from flightspec.conformance.envs.flight4d.checks.scenario import n_range_of
from flightspec.conformance.rules.api import raised_nothing
from flightspec.reference.flight4d import constants
from flightspec.reference.flight4d.constants import SPEC

SURFACE: dict[str, list[str]] = {
    name: entry["names"] for name, entry in SPEC.file("surface.toml").items()
}
ATTRIBUTES = SURFACE["attributes"] + SURFACE["original_attributes"]
PHYSICAL = [name for name, entry in SPEC.file("constants.toml").items() if entry.get("attribute")]


def answers(trace: Trace, probe: str) -> Iterator[tuple[Event, Episode, list[Any]]]:
    """Each run of a probe after a reset, with its arguments."""
    for event in trace.probes(probe):
        if event.episode and isinstance(event.call, Get):
            yield event, event.episode, list(event.call.args)


def reports(event: Event, expected: Any, what: str = "") -> Finding:
    """The probe raised nothing, and its answer holds everything that is expected."""
    if event.error:
        return raised_nothing(event, who=f"using {what or 'it'}")
    return unless(first_difference(event.value, expected, "", STATE), event)


@checks.episode("surface.state")
def state(batch: EpisodeBatch) -> Iterator[Finding]:
    yield Finding(len(batch.frames))
    for frame in batch.frames:
        if not readable_state(frame, batch.n_flights):
            reply = frame.event.reply.get("state")
            if isinstance(reply, dict):
                yield raised_nothing(frame.event, reply.get("error"), "reading the state")
            found = len(frame.state) if getattr(frame.state, "ndim", 0) else "no"
            yield require(
                False, frame.event, f"it has {found} aircraft, expected {batch.n_flights}"
            )
            return


def _attribute_values(event: Event, episode: Episode) -> dict[str, Any]:
    """What each attribute should be, by the configuration and by the candidate's own info."""
    frame, n_actions = episode.frames[event.step], episode.instance.n_actions
    n_lo, n_hi = n_range_of(episode)
    return {
        **episode.config,
        **{key: frame.info.get(key) for key in ("n", "m", "collided")},
        **{"n_clearances": frame.info.get("clearances"), "n_invalids": frame.info.get("invalids")},
        **{"n_actions": n_actions, "n_lo": n_lo, "n_hi": n_hi, "step_idx": event.step},
        "mask_offset": episode.observations.shape[1] - n_actions,
    }


def _attributes(trace: Trace, group: str) -> Iterator[Finding]:
    for event, episode, _ in answers(trace, "attributes"):
        values = _attribute_values(event, episode)
        yield reports(event, {name: values[name] for name in SURFACE[group]}, "an attribute")


@checks.trace("surface.attributes")
def attributes(trace: Trace) -> Iterator[Finding]:
    return _attributes(trace, "attributes")


@checks.trace("surface.original-attributes")
def original_attributes(trace: Trace) -> Iterator[Finding]:
    return _attributes(trace, "original_attributes")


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
    """A subclass may add arguments of its own, so look at the first class that names them all."""
    published = list(SPEC.parameters)
    for event in trace.probes("signatures"):
        whole = [names for names in event.value or () if set(names) >= set(published)]
        for names in whole[:1]:
            order = [name for name in names if name in published]
            yield unless(first_difference(order, published, "argument"), event)
