"""What the learner sees of a flight: the timetable and the planning pool, never the world."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from flightspec.reference.routing.network import Flight
from flightspec.reference.routing.request import Request
from flightspec.reference.routing.state import Trip
from flightspec.reference.routing.trip import bookable
from flightspec.spec import load, schema

Floats = NDArray[np.float64]

FEATURES: tuple[str, ...] = tuple(schema("weights")["properties"]["weights"]["properties"])
_SCALES = load("routing").file("learner.toml")["features"]
_DAY_SHARE = load("routing").formulas["day_share"].on_numbers


def features(trip: Trip) -> Floats:
    """A row of `FEATURES` for each flight bookable on `trip`. An empty slot has no row."""
    timetable, legs_after = _timetable(trip.request), trip.request.max_attempts - trip.attempts - 1
    rows = [timetable.features(flight, legs_after) for flight in bookable(trip)]
    return np.array(rows).reshape(-1, len(FEATURES))


class _Timetable:
    """The features of a request's flights, each worked out once.

    Times count from `ready` and not from the clock, since a shift that all flights share changes
    no choice.
    """

    def __init__(self, request: Request) -> None:
        self.request = request
        self.latest_landings = _latest_landings(request)
        self.known: dict[tuple[str, int], Floats] = {}

    def features(self, flight: Flight, legs_after: int) -> Floats:
        key = flight.id, legs_after
        if key not in self.known:
            named = self._named(flight, legs_after)
            self.known[key] = np.array([named[name] for name in FEATURES], dtype=np.float64)
        return self.known[key]

    def _named(self, flight: Flight, legs_after: int) -> dict[str, float]:
        request, pool = self.request, flight.planning_pool
        spare = self.latest_landings[legs_after].get(flight.dest, -math.inf) - flight.arrive
        minutes = {
            "time_to_departure": flight.depart - request.ready,
            "time_to_arrival": flight.arrive - request.ready,
            "duration": flight.arrive - flight.depart,
            "slack": request.deadline - flight.arrive,
            "mean_delay": pool.mean_delay,
        }
        return {
            **{name: _DAY_SHARE(m, request.ready, request.horizon) for name, m in minutes.items()},
            "to_destination": flight.dest == request.destination,
            "cancellation_rate": pool.cancellation_rate,
            "diversion_rate": pool.diversion_rate,
            "pool_size": _saturating(len(pool.rows), _SCALES["roomy_pool"]),
            "connects": spare >= 0,
            "spare_time": _saturating(spare, _SCALES["roomy_spare"]),
        }


def _saturating(amount: float, plenty: float) -> float:
    return math.log1p(min(max(amount, 0), plenty)) / math.log1p(plenty)


def _latest_landings(request: Request) -> list[dict[str, float]]:
    """By legs still allowed: the last minute to reach each airport and be on time, on schedule."""
    latest: list[dict[str, float]] = [{request.destination: request.deadline}]
    for _ in range(request.max_attempts - 1):
        onward, here = latest[-1], dict(latest[-1])
        for flight in request.network.flights.values():
            if flight.arrive <= onward.get(flight.dest, -math.inf):
                in_time = flight.depart - request.buffer
                here[flight.origin] = max(in_time, here.get(flight.origin, in_time))
        latest.append(here)
    return latest


_timetable = lru_cache(maxsize=4)(_Timetable)
