"""Checks of when and why a trip ends."""

from collections.abc import Iterator
from functools import partial

from flightspec.conformance.core.findings import HELD, Checks, Finding, require
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.envs.routing.journey import Journey, Move, same
from flightspec.reference.routing import Trip, bookable

checks: Checks[Journey] = Checks()

RULE_OF_REASON = {
    "arrived": "termination.arrived",
    "cancelled": "termination.cancelled",
    "unresolved_diversion": "termination.diverted",
    "horizon": "termination.out-of-time",
    "max_attempts": "termination.out-of-attempts",
    "no_candidates": "termination.stranded",
    "invalid_action": "termination.invalid-action",
    "in_progress": "termination.goes-on",
}


@checks.trace("termination.bounded")
def ends_in_time(trace: Trace) -> Iterator[Finding]:
    for episode in trace.episodes:
        limit = episode.config["max_attempts"]
        for frame in episode.frames[limit : limit + 1]:
            message = f"the trip goes on after {limit} steps, with max_attempts={limit}"
            yield require(frame.ended, frame.event, message)


@checks.episode("termination.flags")
def flags_follow_the_reason(journey: Journey) -> Iterator[Finding]:
    for frame, trip, _ in journey.stops[1:]:
        subject = f"reason {trip.reason}"
        yield same(frame.terminated, trip.finished, "terminated", frame.event, subject)
        if not trip.finished:
            yield same(frame.truncated, False, "truncated", frame.event, subject)


@checks.episode("termination.never-truncated")
def never_truncated(journey: Journey) -> Iterator[Finding]:
    for stop in journey.stops[1:]:
        yield same(stop.frame.truncated, False, "truncated", stop.event)


def _other_readings(due: Trip) -> list[str]:
    """The reasons besides the original's that the page allows, as it gives them no order."""
    horizon, leg = due.request.horizon, due.leg
    if leg is None:
        return ["invalid_action"] if due.reason == "no_candidates" else []
    if leg.arrival is None:
        return []
    if due.reason in ("arrived", "unresolved_diversion"):
        return ["horizon"] if leg.arrival >= horizon else []
    if leg.arrival > horizon:
        return []
    onward = bookable(due._replace(reason="in_progress"))
    applies = {
        "max_attempts": due.attempts >= due.request.max_attempts,
        "no_candidates": all(flight.depart == horizon for flight in onward),
    }
    return [reason for reason, holds in applies.items() if holds and reason != due.reason]


def _rule_for(due: str, claimed: str) -> str:
    """A trip that ends too soon breaks the rule of the reason that it gives."""
    reason = claimed if due == "in_progress" else due
    return RULE_OF_REASON.get(reason, RULE_OF_REASON["in_progress"])


def _reason_is(reason: str, move: Move) -> Finding:
    trip = move.after.trip
    if trip.reason == reason:
        return HELD
    subject = f"row {move.row.id:.60}" if move.row else "an empty slot"
    return same(trip.reason, reason, "reason", move.event, subject)


def gives_a_fair_reason(rule: str, journey: Journey) -> Iterator[Finding]:
    for move in journey.moves:
        if move.due is None:
            continue
        due = move.due.reason
        if _rule_for(due, move.after.trip.reason) != rule:
            continue
        if others := _other_readings(move.due):
            question = _situation(move.due, others)
            for reason in (due, *others):
                yield _reason_is(reason, move).under(f"it is {reason} when {question}", question)
        else:
            yield _reason_is(due, move)


def _situation(due: Trip, others: list[str]) -> str:
    """A time exactly on the horizon is a question apart from the order of the reasons."""
    horizon = due.request.horizon
    onward = bookable(due._replace(reason="in_progress")) if due.leg else []
    on_horizon = (due.leg and due.leg.arrival == horizon) or any(
        f.depart == horizon for f in onward
    )
    return f"{' and '.join((due.reason, *others))} apply{' on the horizon' if on_horizon else ''}"


for _rule in RULE_OF_REASON.values():
    checks.episode(_rule)(partial(gives_a_fair_reason, _rule))


@checks.episode("termination.precedence")
def first_reason_wins(journey: Journey) -> Iterator[Finding]:
    for move in journey.moves:
        if move.due and _other_readings(move.due):
            yield _reason_is(move.due.reason, move)
