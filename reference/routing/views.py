"""What the environment shows of a trip: its mask, observation and info."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flightspec.reference.routing.network import Flight
from flightspec.reference.routing.request import Request
from flightspec.reference.routing.state import Leg, Trip, reward
from flightspec.reference.routing.trip import bookable
from flightspec.spec import load

_SPEC = load("routing")
OBSERVATION: dict[str, Any] = _SPEC.file("spaces.toml")["observation"]
TRIP_FEATURES: tuple[str, ...] = tuple(OBSERVATION["trip"])
SLOT_FEATURES: tuple[str, ...] = tuple(OBSERVATION["slot"])
_DAY_SHARE = _SPEC.formulas["day_share"].on_numbers


def action_mask(trip: Trip) -> NDArray[np.bool_]:
    """True for each slot that holds a flight for `trip`. It can be all false."""
    return np.arange(trip.request.network.slots) < len(bookable(trip))


def observation_size(slots: int) -> int:
    """The length of an observation on a network with this many `slots`."""
    return len(TRIP_FEATURES) + slots * len(SLOT_FEATURES) + slots


def observe(trip: Trip) -> NDArray[np.float32]:
    """The observation of `trip`: its features, each slot's, then the mask. It hides the world."""
    return _observation(trip._replace(world=0, leg=None)).copy()


@lru_cache(maxsize=1024)
def _observation(trip: Trip) -> NDArray[np.float32]:
    slots, flights = trip.request.network.slots, bookable(trip)
    features = _trip_features(trip)
    values = [features[name] for name in TRIP_FEATURES]
    for flight in flights:
        features = _slot_features(trip, flight)
        values += [features[name] for name in SLOT_FEATURES]
    observation = np.zeros(observation_size(slots), dtype=OBSERVATION["dtype"])
    observation[: len(values)] = values
    observation[-slots:][: len(flights)] = 1
    return observation


def _trip_features(trip: Trip) -> dict[str, float]:
    request = trip.request
    airports = list(request.network.airports)
    return {
        "airport": airports.index(trip.airport) / len(airports),
        "elapsed": _day_share(trip.clock - request.ready, request),
        "time_to_deadline": _day_share(request.deadline - trip.clock, request),
        "attempts": trip.attempts / request.max_attempts,
    }


def _slot_features(trip: Trip, flight: Flight) -> dict[str, float]:
    request, pool = trip.request, flight.planning_pool
    return {
        "to_destination": flight.dest == request.destination,
        "time_to_departure": _day_share(flight.depart - trip.clock, request),
        "time_to_arrival": _day_share(flight.arrive - trip.clock, request),
        "slack": _day_share(request.deadline - flight.arrive, request),
        "cancellation_rate": pool.cancellation_rate,
        "diversion_rate": pool.diversion_rate,
        "mean_delay": _day_share(pool.mean_delay, request),
    }


def _day_share(minutes: float, request: Request) -> float:
    return float(_DAY_SHARE(minutes, request.ready, request.horizon))


def describe(trip: Trip) -> dict[str, Any]:
    """The `info` for `trip`, as plain JSON that shares nothing with it."""
    info = {
        "reason": trip.reason,
        "airport": trip.airport,
        "clock": trip.clock,
        "attempts": trip.attempts,
        "world": trip.world,
        "bookable": [flight.schedule for flight in bookable(trip)],
        "leg": trip.leg and describe_leg(trip.leg),
        "outcome": trip.leg and trip.leg.row._asdict(),
        "reward_terms": reward(trip)._asdict(),
    }
    if trip.request.itinerary:
        info["booked"] = [flight.id for flight in trip.booked]
    return info


def describe_leg(leg: Leg) -> dict[str, Any]:
    """A `leg` as an `info` shows it."""
    times = {"departure": leg.departure, "arrival": leg.arrival}
    return {"flight": leg.flight.id, **times, "resolved_airport": leg.resolved_airport}


def trip_from_info(request: Request, info: Mapping[str, Any]) -> Trip:
    """The trip on `request` that an implementation's `info` describes, for a policy to read."""
    booked = tuple(request.network.flights[id_] for id_ in info.get("booked", ()))
    world, clock, attempts = (int(info[name]) for name in ("world", "clock", "attempts"))
    return Trip(request, world, info["airport"], clock, attempts, booked, info["reason"])
