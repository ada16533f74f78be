"""Checks of where a revealed row leaves the passenger."""

from collections.abc import Iterator

from flightspec.conformance.core.findings import Checks, Finding, cached_on_argument, require
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.envs.routing.journey import (
    Journey,
    Move,
    counts_if,
    journeys,
    parts,
    same,
)
from flightspec.reference.routing.views import describe_leg

checks: Checks[Journey] = Checks()


def _outcome(move: Move) -> str:
    """Which of the page's cases a move is. It leaves `empty` and `overnight` to the original."""
    leg = move.due and move.due.leg
    if leg is None:
        return "empty"
    if leg.row.cancelled:
        return "cancelled"
    if leg.row.diverted and not leg.row.reached:
        return "unresolved"
    if leg.arrival is None or leg.arrival >= move.before.trip.request.horizon:
        return "overnight"
    return "rerouted" if leg.row.diverted else "late" if leg.row.arr_delay else "punctual"


@cached_on_argument
def _outcomes(journey: Journey) -> list[tuple[str, Move]]:
    for move in journey.moves:
        if move.flight and not move.row:
            move.after.need("outcome")
    return [(_outcome(move), move) for move in journey.moves if move.due]


def _is_due(move: Move, *fields: str) -> Finding:
    move.after.need(*fields)
    actual, due = (
        {name: getattr(trip, name) for name in fields} for trip in (move.after.trip, move.due)
    )
    return same(actual, due, "", move.event, move.subject)


@checks.episode("dynamics.chosen-flight")
def takes_the_chosen_flight(journey: Journey) -> Iterator[Finding]:
    for move in journey.moves:
        if move.flight:
            move.before.need("bookable.id")
            move.after.need("leg.flight")
            leg = move.after.info["leg"]
            taken = same(leg and leg["flight"], move.flight.id, "leg.flight", move.event)
            yield counts_if(move.after.frame.action, taken)
            revealed = move.after.info.get("outcome", {}) is not None
            message = f"taking {move.flight.id} revealed no outcome"
            yield counts_if(False, require(revealed, move.event, message))


@checks.episode("dynamics.attempts")
def uses_an_attempt(journey: Journey) -> Iterator[Finding]:
    for move in journey.moves:
        if move.flight:
            move.after.need("attempts")
            due = move.before.trip.attempts + 1
            used = same(move.after.trip.attempts, due, "attempts", move.event, move.subject)
            yield counts_if(due > 1 or not move.after.trip.arrived, used)


@checks.episode("dynamics.landing")
def landing(journey: Journey) -> Iterator[Finding]:
    for outcome, move in _outcomes(journey):
        if outcome in ("late", "punctual"):
            yield counts_if(outcome == "late", _is_due(move, "airport", "clock"))


@checks.episode("dynamics.resolved-diversion")
def resolved_diversion(journey: Journey) -> Iterator[Finding]:
    for outcome, move in _outcomes(journey):
        if outcome == "rerouted":
            yield _is_due(move, "airport", "clock")


@cached_on_argument
def _anyone_moves(trace: Trace) -> bool:
    moves = (move for journey in journeys(trace) for move in journey.moves)
    return any(move.after.trip.airport != move.before.trip.airport for move in moves)


def _stays_put(journey: Journey, situation: str) -> Iterator[Finding]:
    """It is no merit in a candidate that does not see the disruption, or that moves nobody."""
    for outcome, move in _outcomes(journey):
        if outcome == situation:
            noticed = move.due and move.due.reason == move.after.trip.reason
            yield counts_if(noticed and _anyone_moves(move.event.trace), _is_due(move, "airport"))


@checks.episode("dynamics.cancellation")
def cancellation(journey: Journey) -> Iterator[Finding]:
    return _stays_put(journey, "cancelled")


@checks.episode("dynamics.unresolved-diversion")
def unresolved_diversion(journey: Journey) -> Iterator[Finding]:
    return _stays_put(journey, "unresolved")


@checks.episode("dynamics.clock-forward")
def clock_runs_forward(journey: Journey) -> Iterator[Finding]:
    for _, move in _outcomes(journey):
        move.after.need("clock")
        was, now = move.before.trip.clock, move.after.trip.clock
        forward = require(now >= was, move.event, f"the clock went from {was} back to {now}")
        yield counts_if(was or now, forward)


@checks.episode("dynamics.final-state")
def final_state(journey: Journey) -> Iterator[Finding]:
    endings = ("cancelled", "unresolved", "overnight", "empty")
    for outcome, move in _outcomes(journey):
        if outcome in endings:
            finding = _is_due(move, "airport", "clock", "attempts")
            yield from parts(finding, **{ending: ending == outcome for ending in endings})


@checks.episode("info.leg")
def leg_is_recorded(journey: Journey) -> Iterator[Finding]:
    disruptions = ("cancelled", "unresolved", "rerouted", "late")
    for outcome, move in _outcomes(journey):
        if move.due and move.due.leg:
            move.after.need("leg", "outcome.id")
            shown, due = move.after.info["leg"], describe_leg(move.due.leg)
            finding = same(shown, due, "leg", move.event, move.subject)
            if finding.violation or outcome in disruptions:
                yield from parts(finding, **{name: name == outcome for name in disruptions})
