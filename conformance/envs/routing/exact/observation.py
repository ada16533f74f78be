"""Checks of the observation's contents, against the reference's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from flightspec.conformance.core.candidates.values import kind_of
from flightspec.conformance.core.differences import Difference, agree, first_difference
from flightspec.conformance.core.findings import HELD, Checks, Finding, require, unless
from flightspec.conformance.core.trace import Frame, Trace, Unreadable
from flightspec.conformance.envs.routing.arguments import SPEC, features_of
from flightspec.conformance.envs.routing.journey import Journey, Stop, counts_if
from flightspec.reference.routing import Trip, observe
from flightspec.reference.routing.views import (
    OBSERVATION,
    SLOT_FEATURES,
    TRIP_FEATURES,
    observation_size,
)

checks: Checks[Journey] = Checks()
TOLERANCE = SPEC.tolerances["observation"]


@checks.trace("observation.layout")
def published_layout(trace: Trace) -> Iterator[Finding]:
    for instance in trace.made:
        if not features_of(instance.config):
            if not (space := instance.space("observation_space")).get("shape"):
                raise Unreadable("observation.space")
            size = observation_size(instance.n_actions)
            due: dict[str, Any] = {"shape": [size]}
            for end in ("low", "high"):
                bound = OBSERVATION[end]
                due[end] = (
                    np.full(size, bound, np.float32) if np.ndim(space.get(end, bound)) else bound
                )
            yield unless(first_difference(space, due, "observation_space"), instance.made)


@checks.episode("observation.length")
def published_length(journey: Journey) -> Iterator[Finding]:
    for stop in _with_its_own_view(journey):
        yield _has_its_length(stop.frame, journey.request.network.slots)


def _with_its_own_view(journey: Journey) -> Iterator[Stop]:
    return (stop for stop in journey.stops if not stop.event.reset_itself)


def _has_its_length(frame: Frame, slots: int) -> Finding:
    seen, size = frame.observation, observation_size(slots)
    if isinstance(seen, np.ndarray) and seen.shape == (size,):
        return HELD
    return require(False, frame.event, f"it is {kind_of(seen)}, expected one row of {size} values")


def same_features(frame: Frame, trip: Trip, part: slice = slice(None)) -> Finding:
    """Compare part of an observation with the reference's view of the trip."""
    if (length := _has_its_length(frame, trip.request.network.slots)).violation:
        return length
    seen, due = frame.observation, observe(trip)
    if seen.tobytes() == due.tobytes():
        return HELD
    for index in np.arange(len(due))[part][~agree(seen[part], due[part], TOLERANCE)].tolist():
        field = f"observation[{index}] ({_feature_name(index, trip.request.network.slots)})"
        difference = Difference(field, seen[index].item(), due[index].item(), TOLERANCE)
        return unless(difference, frame.event)
    return HELD


def _feature_name(index: int, slots: int) -> str:
    of_slots = [f"slot {slot}'s {name}" for slot in range(slots) for name in SLOT_FEATURES]
    return [*TRIP_FEATURES, *of_slots, *["the mask"] * slots][index]


def _observed_stops(journey: Journey) -> Iterator[Stop]:
    for stop in _with_its_own_view(journey):
        if _has_its_length(stop.frame, journey.request.network.slots).violation:
            raise Unreadable("observation.length")
        if stop.trip.airport in journey.request.network.airports:
            yield stop


@checks.episode("observation.trip")
def trip_features(journey: Journey) -> Iterator[Finding]:
    for stop in _observed_stops(journey):
        finding = same_features(stop.frame, stop.trip, slice(len(TRIP_FEATURES)))
        yield counts_if(stop.trip.clock, finding)


@checks.episode("observation.slots")
def slot_features(journey: Journey) -> Iterator[Finding]:
    of_slots = slice(len(TRIP_FEATURES), -journey.request.network.slots)
    for stop in _observed_stops(journey):
        yield counts_if(stop.offered, same_features(stop.frame, stop.trip, of_slots))
