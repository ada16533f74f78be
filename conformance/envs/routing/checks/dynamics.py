"""Checks of where a revealed row leaves the passenger."""

from collections.abc import Iterator

from flightspec.conformance.core.findings import Checks, Finding, require
from flightspec.conformance.envs.routing.journey import Journey, Move, same
from flightspec.reference.routing import Trip
from flightspec.reference.routing.views import describe_leg

checks: Checks[Journey] = Checks()


def _outcome(move: Move) -> str:
    """Which of the page's cases a move is. It leaves `other` to the original."""
    leg = move.due and move.due.leg
    if leg is None:
        return "other"
    if leg.row.cancelled:
        return "cancelled"
    if leg.row.diverted and not leg.row.reached:
        return "unresolved"
    if leg.arrival is None or leg.arrival >= move.before.trip.request.horizon:
        return "other"
    return "rerouted" if leg.row.diverted else "landed"


def _fields_are_due(
    journey: Journey, outcomes: tuple[str, ...], fields: tuple[str, ...]
) -> Iterator[Finding]:
    for move in journey.moves:
        if move.due and _outcome(move) in outcomes:
            actual, due = _pick(move.after.trip, fields), _pick(move.due, fields)
            yield same(actual, due, "", move.event, _subject(move))


def _pick(trip: Trip, fields: tuple[str, ...]) -> dict[str, object]:
    return {name: getattr(trip, name) for name in fields}


def _subject(move: Move) -> str:
    return f"row {move.row.id:.60}" if move.row else "an empty slot"


@checks.episode("dynamics.chosen-flight")
def takes_the_chosen_flight(journey: Journey) -> Iterator[Finding]:
    for move in journey.moves:
        if move.flight:
            leg = move.after.frame.info["leg"]
            yield same(leg and leg["flight"], move.flight.id, "leg.flight", move.event)
            yield require(move.row, move.event, f"taking {move.flight.id} revealed no outcome")


@checks.episode("dynamics.attempts")
def uses_an_attempt(journey: Journey) -> Iterator[Finding]:
    for move in journey.moves:
        if move.flight:
            due = move.before.trip.attempts + 1
            yield same(move.after.trip.attempts, due, "attempts", move.event, _subject(move))


@checks.episode("dynamics.landing")
def landing(journey: Journey) -> Iterator[Finding]:
    return _fields_are_due(journey, ("landed",), ("airport", "clock"))


@checks.episode("dynamics.resolved-diversion")
def resolved_diversion(journey: Journey) -> Iterator[Finding]:
    return _fields_are_due(journey, ("rerouted",), ("airport", "clock"))


@checks.episode("dynamics.cancellation")
def cancellation(journey: Journey) -> Iterator[Finding]:
    return _fields_are_due(journey, ("cancelled",), ("airport",))


@checks.episode("dynamics.unresolved-diversion")
def unresolved_diversion(journey: Journey) -> Iterator[Finding]:
    return _fields_are_due(journey, ("unresolved",), ("airport",))


@checks.episode("dynamics.clock-forward")
def clock_runs_forward(journey: Journey) -> Iterator[Finding]:
    for move in journey.moves:
        if move.due:
            was, now = move.before.trip.clock, move.after.trip.clock
            yield require(now >= was, move.event, f"the clock went from {was} back to {now}")


@checks.episode("dynamics.final-state")
def final_state(journey: Journey) -> Iterator[Finding]:
    outcomes = ("cancelled", "unresolved", "other")
    return _fields_are_due(journey, outcomes, ("airport", "clock", "attempts"))


@checks.episode("info.leg")
def leg_is_recorded(journey: Journey) -> Iterator[Finding]:
    for move in journey.moves:
        if move.due and move.due.leg:
            shown, due = move.after.frame.info["leg"], describe_leg(move.due.leg)
            yield same(shown, due, "leg", move.event, _subject(move))
