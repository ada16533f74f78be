"""Checks of when and why a trip ends."""

from collections.abc import Iterator
from functools import partial

from flightspec.conformance.core.findings import Checks, Finding, cached_on_argument, require
from flightspec.conformance.core.trace import Trace, Unreadable
from flightspec.conformance.envs.routing.journey import Journey, Move, counts_if, same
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
    """A lone `done` is held to the reason too, but says nothing of truncation."""
    for stop in journey.stops[1:]:
        stop.need("reason")
        frame, finished, subject = stop.frame, stop.trip.finished, f"reason {stop.trip.reason}"
        ends = same(frame.terminated, finished, "terminated", frame.event, subject)
        yield counts_if(finished and not frame.merged_flags, ends)
        if not finished:
            yield counts_if(False, same(frame.truncated, False, "truncated", frame.event, subject))
        if frame.merged_flags and finished:
            raise Unreadable("api.step-returns")


@checks.episode("termination.never-truncated")
def never_truncated(journey: Journey) -> Iterator[Finding]:
    for stop in journey.stops[1:]:
        if stop.frame.merged_flags:
            raise Unreadable("api.step-returns")
        at_a_limit = stop.trip.reason in ("horizon", "max_attempts")
        yield counts_if(at_a_limit, same(stop.frame.truncated, False, "truncated", stop.event))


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
    move.after.need("reason")
    return same(move.after.trip.reason, reason, "reason", move.event, move.subject)


@cached_on_argument
def _endings(journey: Journey) -> list[tuple[str, Move, Trip]]:
    """Each move with the rule that judges its reason, and the state that was due."""
    for move in journey.moves:
        if move.flight and not move.row:
            move.after.need("outcome")
    return [
        (_rule_for(m.due.reason, m.after.trip.reason), m, m.due) for m in journey.moves if m.due
    ]


def gives_a_fair_reason(rule: str, journey: Journey) -> Iterator[Finding]:
    """Where the page allows several reasons, giving one of them shows none in particular."""
    for its_rule, move, due in _endings(journey):
        if its_rule != rule:
            continue
        if others := _other_readings(due):
            question = _situation(due, others)
            for reason in (due.reason, *others):
                finding = _reason_is(reason, move).uncounted()
                yield finding.under(f"it is {reason} when {question}", question)
        else:
            yield _reason_is(due.reason, move)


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
    for _, move, due in _endings(journey):
        if _other_readings(due):
            yield counts_if(due.leg, _reason_is(due.reason, move))
