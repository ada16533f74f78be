"""A trip, as a pure function over immutable states. To rewind, keep an earlier state."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from operator import attrgetter

from flightspec.reference.routing.network import ROW_DEFAULTS, Flight, Row
from flightspec.reference.routing.request import Request
from flightspec.reference.routing.state import Leg, Trip, start
from flightspec.reference.routing.worlds import drawn_row
from flightspec.spec import InputError

_DEPART = attrgetter("depart")


def bookable(trip: Trip) -> list[Flight]:
    """The flights that `trip` can take next, in slot order. A finished trip has none."""
    if trip.finished:
        return []
    request = trip.request
    board = trip.booked[:1] or request.network.departures[trip.airport]
    first = bisect_left(board, trip.clock + request.buffer, key=_DEPART)
    end = bisect_right(board, request.horizon, key=_DEPART)
    return list(board[first : min(first + request.network.slots, end)])


def step(trip: Trip, slot: int) -> Trip:
    """The state after `trip` takes the flight in `slot`, with the outcome that its world holds.

    A slot that holds no flight ends the trip.
    """
    if trip.finished:
        raise InputError(f"The trip has ended ({trip.reason}), so it cannot take another step.")
    if not 0 <= slot < trip.request.network.slots:
        raise InputError(f"A slot is from 0 to {trip.request.network.slots - 1}, not {slot}.")
    flights = bookable(trip)
    if not flights:
        return trip._replace(reason="no_candidates", leg=None)
    if slot >= len(flights):
        return trip._replace(reason="invalid_action", leg=None)
    return take(trip, flights[slot], drawn_row(trip.world, flights[slot]))


def take(trip: Trip, flight: Flight, row: Row) -> Trip:
    """The state after `trip` takes `flight` and it turns out as `row` says, whatever the world.

    The endings are tested in their order of precedence.
    """
    horizon = trip.request.horizon
    leg = fly(flight, row, trip.request.network.untimed_diversion)
    trip = trip._replace(attempts=trip.attempts + 1, booked=trip.booked[1:], leg=leg)
    if row.cancelled:
        return _after_cancellation(trip, flight)
    if leg.departure is None:
        return trip._replace(reason="invalid_outcome", clock=flight.depart)
    if leg.departure < trip.clock:
        return trip._replace(reason="missed_departure")
    if leg.arrival is None:
        return trip._replace(reason="unresolved_diversion", clock=min(leg.departure, horizon))
    if leg.arrival <= leg.departure:
        return trip._replace(reason="invalid_outcome", clock=min(leg.departure, horizon))
    if row.diverted and not row.reached:
        return trip._replace(reason="unresolved_diversion", clock=min(leg.arrival, horizon))
    if leg.arrival > horizon:
        return trip._replace(reason="horizon", clock=horizon)
    return _carry_on(trip._replace(airport=flight.dest, clock=leg.arrival))


def fly(flight: Flight, row: Row, untimed_diversion: str) -> Leg:
    """The actual times of `flight` under `row`, and where the aircraft ended.

    The leg has no times if the row lacks one, except that an unresolved diversion keeps its
    departure where the network's `untimed_diversion` is `unresolved_diversion`.
    """
    if row.cancelled:
        return Leg(flight, row, None, None, flight.origin)
    if row.dep_delay is None:
        return Leg(flight, row, None, None, None)
    departure = flight.depart + row.dep_delay
    arrival = _arrival(flight, row, departure)
    unresolved = row.diverted and not row.reached
    if arrival is None and not (unresolved and untimed_diversion == "unresolved_diversion"):
        return Leg(flight, row, None, None, None)
    return Leg(flight, row, departure, arrival, row.div_airport if unresolved else flight.dest)


def _arrival(flight: Flight, row: Row, departure: int) -> int | None:
    delay = row.div_delay if row.diverted else row.arr_delay
    if delay is not None:
        return flight.arrive + delay
    if row.diverted and row.div_elapsed is not None:
        return departure + row.div_elapsed
    return None


def _after_cancellation(trip: Trip, flight: Flight) -> Trip:
    """End the trip or, with rebooking, drop the itinerary and go on after the rebooking delay."""
    request = trip.request
    if request.rebook_delay is None:
        return trip._replace(reason="cancelled", clock=flight.depart)
    notice = min(flight.depart + request.rebook_delay, request.horizon)
    return _carry_on(trip._replace(clock=notice, booked=()))


def _carry_on(trip: Trip) -> Trip:
    """The passenger stands in an airport: end the trip if it cannot or need not go on."""
    request = trip.request
    if trip.airport == request.destination:
        return trip._replace(reason="arrived")
    if trip.clock == request.horizon:
        return trip._replace(reason="horizon")
    if trip.attempts >= request.max_attempts:
        return trip._replace(reason="max_attempts")
    if trip.booked and trip.clock + request.buffer > trip.booked[0].depart:
        return trip._replace(reason="missed_connection")
    return trip if bookable(trip) else trip._replace(reason="no_candidates")


def play(trip: Trip, choose: Callable[[Trip], int]) -> tuple[list[Trip], list[int]]:
    """Finish `trip`, taking the slot that `choose` (a policy's method) gives for each state.

    Returns every state from this one on, and the slots between them.
    """
    states, slots = [trip], []
    while not states[-1].finished:
        slots.append(choose(states[-1]))
        states.append(step(states[-1], slots[-1]))
    return states, slots


def replay(trip: Trip, slots: Iterable[int]) -> list[Trip]:
    """`trip`, and the state after each of `slots` is taken in turn."""
    states = [trip]
    for slot in slots:
        states.append(step(states[-1], slot))
    return states


def plan_itinerary(request: Request, choose: Callable[[Trip], int]) -> list[str]:
    """The ids of the flights that a policy takes on `request` if all run on schedule.

    `choose` is the policy's method of that name. Pass the result as `itinerary`.
    """
    trip, ids = start(request, 0), []
    while (flights := bookable(trip)) and (slot := choose(trip)) < len(flights):
        ids.append(flights[slot].id)
        trip = take(trip, flights[slot], Row("on schedule", **ROW_DEFAULTS))
    if not trip.arrived:
        raise InputError(
            f"On schedule, that policy does not get from {trip.airport} to {request.destination}."
        )
    return ids
