"""Checks of the observation's contents."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flightspec.conformance.core.compare import Difference, agree, first_difference, show_apart
from flightspec.conformance.core.findings import HELD, Checks, Finding, Violation, unless
from flightspec.conformance.core.trace import Frame, Trace, Unreadable
from flightspec.conformance.envs.routing.arguments import SPEC, features_of
from flightspec.conformance.envs.routing.journey import Journey, journeys, revealed_row
from flightspec.reference.routing import Trip, observe
from flightspec.reference.routing.views import (
    OBSERVATION,
    SLOT_FEATURES,
    TRIP_FEATURES,
    observation_size,
)

checks: Checks[Journey] = Checks()
TOLERANCE = SPEC.tolerances["observation"]


@checks.trace("observation.no-peeking")
def no_peeking(trace: Trace) -> Iterator[Finding]:
    """The first trip to reach each history stands for all the others."""
    first: dict[object, Frame] = {}
    for journey in journeys(trace):
        history: tuple[object, ...] = (journey.episode.instance,)
        for frame in journey.frames:
            leg, flights = frame.info["leg"], [shown["id"] for shown in frame.info["bookable"]]
            history += (frame.action, leg and leg["flight"], revealed_row(frame), *flights)
            twin = first.setdefault(history, frame)
            if twin.info["world"] != frame.info["world"]:
                yield _looks_the_same(frame, twin)


def _looks_the_same(frame: Frame, twin: Frame) -> Finding:
    difference = first_difference(frame.observation, twin.observation, "observation")
    if difference is None:
        return HELD
    now, then = show_apart(difference.actual, difference.expected)
    message = f"{difference.field} is {now}, but {then} in world {twin.info['world']}"
    return Finding(1, replace(Violation.of(frame.event, difference), message=message))


@checks.trace("observation.layout")
def published_layout(trace: Trace) -> Iterator[Finding]:
    for instance in trace.made:
        if not features_of(instance.config):
            space, size = (
                instance.space("observation_space"),
                observation_size(instance.n_actions),
            )
            due: dict[str, Any] = {"shape": [size]}
            for end in ("low", "high"):
                bound = OBSERVATION[end]
                due[end] = (
                    np.full(size, bound, np.float32) if np.ndim(space.get(end, bound)) else bound
                )
            yield unless(first_difference(space, due, "observation_space"), instance.made)


@lru_cache(maxsize=4096)
def _observed(trip: Trip) -> NDArray[np.float32]:
    return observe(trip)


def same_features(frame: Frame, trip: Trip, part: slice = slice(None)) -> Finding:
    """Compare part of an observation with the reference's view of the trip."""
    seen, due = frame.observation, _observed(trip._replace(world=0, leg=None))
    if not isinstance(seen, np.ndarray):
        raise Unreadable("observation.in-space")
    if seen.shape != due.shape:
        return unless(Difference("the observation's shape", seen.shape, due.shape), frame.event)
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


def _part_is_published(journey: Journey, part: slice) -> Iterator[Finding]:
    airports = journey.request.network.airports
    return (
        same_features(s.frame, s.trip, part) for s in journey.stops if s.trip.airport in airports
    )


@checks.episode("observation.trip")
def trip_features(journey: Journey) -> Iterator[Finding]:
    return _part_is_published(journey, slice(len(TRIP_FEATURES)))


@checks.episode("observation.slots")
def slot_features(journey: Journey) -> Iterator[Finding]:
    return _part_is_published(journey, slice(len(TRIP_FEATURES), -journey.request.network.slots))
