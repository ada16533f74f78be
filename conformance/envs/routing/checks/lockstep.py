"""Trips that use an optional feature, compared step by step with the reference."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from flightspec.conformance.core.findings import Checks, Finding, cached_on_argument
from flightspec.conformance.core.trace import Frame, Trace, Unreadable
from flightspec.conformance.envs.routing.checks.mask import same_ids
from flightspec.conformance.envs.routing.checks.observation import same_features
from flightspec.conformance.envs.routing.checks.reward import same_reward, terms_of
from flightspec.conformance.envs.routing.checks.scenario import start_state
from flightspec.conformance.envs.routing.journey import Journey, journeys, revealed_row, same
from flightspec.reference.routing import Reward, Trip, bookable, describe, reward, start, step

checks: Checks[Journey] = Checks()

# For a trip's last feature, the rule that each aspect of a step answers to.
RULES = {
    "networks": {
        "start": "scenario.network",
        "row": "scenario.network-rows",
        "place": "dynamics.network-legs",
        "missed departure": "dynamics.missed-departure",
        "invalid outcome": "dynamics.invalid-outcome",
        "elapsed diversion": "dynamics.elapsed-diversion",
        "untimed diversion": "dynamics.untimed-diversion",
        "bookable": "mask.network-slots",
        "ending": "termination.network-endings",
        "leg": "info.network-leg",
        "observation": "observation.network",
        "reward": "reward.network",
    },
    "routes": {
        "start": "scenario.route",
        "bookable": "mask.route",
        "ending": "termination.route",
        "other": "surface.route",
    },
    "prebooked": {
        "bookable": "mask.prebooked",
        "ending": "termination.missed-connection",
        "booked": "info.booked",
        "other": "surface.prebooked",
    },
    "rebooking": {
        "cancellation": "dynamics.rebooking",
        "bookable": "mask.rebooking",
        "ending": "termination.rebooking",
        "other": "surface.rebooking",
    },
}
_OF_ROWS = {"missed_departure", "invalid_outcome", "unresolved_diversion"}  # the row alone decides
Aspects = Iterator[tuple[str, Finding]]


@cached_on_argument
def _findings(trace: Trace) -> dict[str, list[Finding]]:
    found = defaultdict(list)
    for journey in journeys(trace):
        if journey.features:
            rules = RULES[journey.features[-1]]
            for aspect, finding in _compare(journey):
                found[rules.get(aspect) or rules["other"]].append(finding)
    return found


def _compare(journey: Journey) -> Aspects:
    """It stops at the first difference in the state, which explains any later one."""
    frames, seed = journey.frames, journey.episode.seed
    trip = start(journey.request, int(frames[0].info["world"]) if seed is None else seed)
    for frame in frames:
        trip = trip if frame.action is None else step(trip, frame.action)
        for aspect, finding in _state(frame, trip):
            yield aspect, finding
            if finding.violation:
                return
        yield from _reports(frame, trip)


def _state(frame: Frame, trip: Trip) -> Aspects:
    info, event, leg = frame.info, frame.event, trip.leg
    subject = f"{leg.flight.id}, row {leg.row.id}" if leg else ""
    if frame.action is None:
        yield "start", same(info, start_state(trip.request), "", event)
    else:
        row, situation = revealed_row(frame), _situation(trip, info["reason"])
        yield "row", same(row and row._asdict(), leg and leg.row._asdict(), "outcome", event)
        if situation not in ("place", "cancellation") and {info["reason"], trip.reason} & _OF_ROWS:
            yield situation, same(info["reason"], trip.reason, "reason", event, subject)
        place = {"airport": trip.airport, "clock": trip.clock, "attempts": trip.attempts}
        yield situation, same(info, place, "", event, subject)
        ending = {"reason": trip.reason, "terminated": trip.finished, "truncated": False}
        flags = {"terminated": frame.terminated, "truncated": frame.truncated}
        yield "ending", same({"reason": info["reason"], **flags}, ending, "", event, subject)
    yield "start", same(info["world"], trip.world, "world", event)
    shown, due = info["bookable"], [flight.schedule for flight in bookable(trip)]
    yield "bookable", same_ids([f["id"] for f in shown], [f["id"] for f in due], event)
    yield "bookable", same(shown, due, "bookable", event)


def _situation(trip: Trip, claimed: str) -> str:
    """The aspect that a step's airport and clock come under. Odd rows have rules of their own."""
    if trip.leg is None:
        return "place"
    row = trip.leg.row
    if row.cancelled:
        return "place" if trip.request.rebook_delay is None else "cancellation"
    reasons = (trip.reason, claimed)
    undelayed = row.diverted and row.div_delay is None and row.dep_delay is not None
    if "missed_departure" in reasons and not (undelayed and "invalid_outcome" in reasons):
        return "missed departure"
    if undelayed and row.div_elapsed is not None:
        return "invalid outcome" if trip.reason == "invalid_outcome" else "elapsed diversion"
    if undelayed and not row.reached:
        return "untimed diversion"
    return "invalid outcome" if "invalid_outcome" in reasons else "place"


def _reports(frame: Frame, trip: Trip) -> Aspects:
    """What is derived from the state. Garbage here is the common rules' to report."""
    due, event = describe(trip), frame.event
    if trip.leg:
        yield "leg", same(frame.info["leg"], due["leg"], "leg", event, f"row {trip.leg.row.id}")
    if "booked" in due:
        yield (
            "booked",
            same_ids(frame.info.get("booked", ["missing"]), due["booked"], event, "booked"),
        )
    with suppress(Unreadable):
        yield "observation", same_features(frame, trip)
    with suppress(Unreadable):
        terms = reward(trip)
        for name, actual, term in zip(Reward._fields, terms_of(frame), terms, strict=True):
            yield "reward", same_reward(actual, term, f"reward_terms.{name}", event)
        yield "reward", same_reward(frame.reward, terms.total, "the reward", event)


def in_lockstep(rule: str, trace: Trace) -> list[Finding]:
    return _findings(trace).get(rule, [])


for _rules in RULES.values():
    for _rule in _rules.values():
        checks.trace(_rule)(partial(in_lockstep, _rule))
