"""Checks that a candidate takes the arguments of the features that it has."""

from collections.abc import Iterator
from functools import partial

from flightspec.conformance.core.findings import HELD, Checks, Finding
from flightspec.conformance.core.script import Make
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.envs.routing.arguments import FEATURES, features_of
from flightspec.conformance.envs.routing.journey import Journey, counts_if, journeys
from flightspec.conformance.rules.api import raised_nothing
from flightspec.reference.routing import Trip, bookable, start

checks: Checks[Journey] = Checks()


def takes_its_arguments(feature: str, trace: Trace) -> Iterator[Finding]:
    """A constructor that accepts an argument and drops it has not been seen to take it."""
    for event in trace.events:
        if isinstance(event.call, Make) and features_of(event.call.kwargs)[-1:] == [feature]:
            yield counts_if(False, raised_nothing(event))
    for journey in journeys(trace):
        if journey.features[-1:] == [feature] and _took_effect(feature, journey):
            yield HELD


def _took_effect(feature: str, journey: Journey) -> bool:
    if feature == "rebooking":
        moves = journey.all_moves
        return any(m.row and m.row.cancelled and not m.after.frame.ended for m in moves)
    due, request = start(journey.request, 0), journey.request
    usual = Trip(
        request, 0, request.network.request["origin"], request.network.request.get("ready", 0)
    )
    telling = feature == "networks" or bookable(due) != bookable(usual)
    return telling and journey.all_stops[0].offered == [flight.id for flight in bookable(due)]


for _feature in FEATURES:
    checks.trace(f"api.takes-{_feature}")(partial(takes_its_arguments, _feature))
