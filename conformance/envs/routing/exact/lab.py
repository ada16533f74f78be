"""Checks of what the original does on the lab's networks, where its page is silent."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from flightspec.conformance.core.findings import Checks, Finding, require
from flightspec.conformance.core.trace import Event, Trace, Unreadable
from flightspec.conformance.envs.routing.checks.mask import (
    at_or_after_the_horizon,
    offered_if,
    offering,
)
from flightspec.conformance.envs.routing.checks.outcomes import (
    is_due,
    judged_endings,
    other_readings,
    outcomes,
    reason_is,
)
from flightspec.conformance.envs.routing.checks.scenario import is_in_world
from flightspec.conformance.envs.routing.journey import Journey, counts_if, journeys, same
from flightspec.reference.routing import bookable
from flightspec.reference.routing.state import WORLDS
from flightspec.reference.routing.views import describe_leg

checks: Checks[Journey] = Checks()


def parts(finding: Finding, **arose: bool) -> list[Finding]:
    """A finding for a rule with several main situations, each of which must arise somewhere."""
    if finding.violation:
        return [finding]
    return [_part(name, seen) for name, seen in arose.items()]


@cache
def _part(name: str, arose: bool) -> Finding:
    return Finding(int(arose), question=name)


@checks.trace("scenario.unseeded-world")
def unseeded_world(trace: Trace) -> Iterator[Finding]:
    """With no seed ever given, all that can be said is that worlds do not repeat."""
    never_seeded: set[int] = set()
    for journey in journeys(trace):
        if journey.episode.seed is None and journey.stops:
            (first, *later), stop = journey.episode.lineage, journey.stops[0]
            stop.need("world")
            if first.seed is None:
                message = f"world {stop.trip.world} came up twice, though no seed was ever given"
                new = require(stop.trip.world not in never_seeded, stop.event, message)
                yield counts_if(False, new)
                never_seeded.add(stop.trip.world)
            else:
                worlds = np.random.default_rng(first.seed).integers(WORLDS, size=len(later))
                yield is_in_world(stop, int(worlds[-1]))


@checks.episode("dynamics.final-state")
def final_state(journey: Journey) -> Iterator[Finding]:
    endings = ("cancelled", "unresolved", "overnight", "empty")
    for outcome, move in outcomes(journey):
        if outcome in endings:
            finding = is_due(move, "airport", "clock", "attempts")
            yield from parts(finding, **{ending: ending == outcome for ending in endings})


@checks.episode("info.leg")
def leg_is_recorded(journey: Journey) -> Iterator[Finding]:
    disruptions = ("cancelled", "unresolved", "rerouted", "late")
    for outcome, move in outcomes(journey):
        if move.due and move.due.leg:
            move.after.need("leg", "outcome.id")
            shown, due = move.after.info["leg"], describe_leg(move.due.leg)
            finding = same(shown, due, "leg", move.event, move.subject)
            if finding.violation or outcome in disruptions:
                yield from parts(finding, **{name: name == outcome for name in disruptions})


@checks.episode("termination.precedence")
def first_reason_wins(journey: Journey) -> Iterator[Finding]:
    for _, move, due in judged_endings(journey):
        if other_readings(due):
            yield counts_if(due.leg, reason_is(due.reason, move))


@checks.episode("mask.on-the-horizon")
def on_the_horizon(journey: Journey) -> Iterator[Finding]:
    for stop, flight in at_or_after_the_horizon(journey):
        if flight.depart == journey.request.horizon:
            yield offered_if(True, stop, flight)


@checks.episode("mask.order")
def published_order(journey: Journey) -> Iterator[Finding]:
    for stop in offering(journey):
        if len(stop.offered) > 1:
            ordered = [id_ for id_ in journey.request.network.flights if id_ in stop.offered]
            yield same_ids(stop.offered, ordered, stop.event)


@checks.episode("mask.empty-at-end")
def empty_at_the_end(journey: Journey) -> Iterator[Finding]:
    for stop in journey.stops:
        if stop.trip.finished:
            stop.need("bookable.id")
            at_an_airport = stop.trip.airport in journey.request.network.airports
            onward = at_an_airport and bookable(stop.trip._replace(reason="in_progress"))
            main = onward and journey.stops[0].offered
            yield counts_if(main, same_ids(stop.offered, [], stop.event))


def same_ids(actual: list[str], due: list[str], event: Event, field: str = "bookable") -> Finding:
    """Lists of flights are short, and say more when shown whole."""
    return same(", ".join(actual) or "empty", ", ".join(due) or "empty", field, event)


@checks.episode("termination.never-truncated")
def never_truncated(journey: Journey) -> Iterator[Finding]:
    for stop in journey.stops[1:]:
        if stop.frame.merged_flags:
            raise Unreadable("api.step-returns")
        at_a_limit = stop.trip.reason in ("horizon", "max_attempts")
        yield counts_if(at_a_limit, same(stop.frame.truncated, False, "truncated", stop.event))
