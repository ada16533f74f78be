"""Lookahead's exact chances of arriving by the deadline, under the planning pools.

This is `trip.take` worked backwards over arrays: for an airport and a number of attempts used,
one table holds the best chance from every minute of the day. Tables are built when first needed.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flightspec.reference.routing.network import Flight, Pool
from flightspec.reference.routing.request import Request
from flightspec.reference.routing.trip import Trip, bookable

Floats = NDArray[np.float64]
Minutes = NDArray[np.int64]
Booked = tuple[Flight, ...]


def chances(trip: Trip) -> list[float]:
    """For each bookable flight, the chance of being on time by taking it and then choosing best."""
    planner, clock = _planner(trip.request), np.array([trip.clock])
    return [
        planner.chance_by(flight, trip.attempts, trip.booked[1:], clock).item()
        for flight in bookable(trip)
    ]


class _Landings(NamedTuple):
    """The rows of one flight that land at its destination by the deadline, by departure."""

    departure: Minutes
    arrival: Minutes


class _Planner:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.clocks = np.arange(request.ready, request.deadline + 1)
        self.tables: dict[tuple[str, int, Booked], Floats] = {}
        self.landings: dict[str, _Landings] = {}
        self.delays: dict[str, Floats] = {}

    def chance_by(self, flight: Flight, attempts: int, booked: Booked, clocks: Minutes) -> Floats:
        """The chance through one flight from each clock, which matters if it may leave early."""
        request, pool = self.request, flight.planning_pool
        departure, arrival = self._landings(flight)
        from_row_on = np.zeros(len(arrival) + 1)
        if len(arrival):
            onward = self._best_from(flight.dest, attempts + 1, booked)[arrival - request.ready]
            from_row_on[:-1] = onward[::-1].cumsum()[::-1]
        landed = from_row_on[departure.searchsorted(clocks)] / max(len(pool.rows), 1)
        return landed + self._by_rebooking(flight, attempts)

    def _by_rebooking(self, flight: Flight, attempts: int) -> float:
        request = self.request
        if request.rebook_delay is None or flight.depart + request.rebook_delay > request.deadline:
            return 0.0
        notice = flight.depart + request.rebook_delay - request.ready
        onward = float(self._best_from(flight.origin, attempts + 1, ())[notice])
        return flight.planning_pool.cancellation_rate * onward

    def _best_from(self, airport: str, attempts: int, booked: Booked) -> Floats:
        """The best chance for a passenger who stands in an airport, by minute from `ready`."""
        key = airport, attempts, booked
        if key not in self.tables:
            self.tables[key] = self._tabulate(airport, attempts, booked)
        return self.tables[key]

    def _tabulate(self, airport: str, attempts: int, booked: Booked) -> Floats:
        request = self.request
        best = np.full(len(self.clocks), float(airport == request.destination))
        if airport == request.destination or attempts >= request.max_attempts:
            return best
        board = booked[:1] or request.network.departures[airport]
        slots, lead = request.network.slots, request.ready + request.buffer
        for place, flight in enumerate(board):
            # A flight has a slot once the one `slots` places ahead of it is out of reach.
            opens = max(0, board[place - slots].depart - lead + 1) if place >= slots else 0
            closes = min(flight.depart - lead + 1, request.horizon - request.ready, len(best))
            if opens < closes and flight.depart <= request.horizon:
                chance = self.chance_by(flight, attempts, booked[1:], self.clocks[opens:closes])
                np.maximum(best[opens:closes], chance, out=best[opens:closes])
        return best

    def _landings(self, flight: Flight) -> _Landings:
        if flight.id not in self.landings:
            dep_delay, arr_delay, elapsed = self._delays(flight.planning_pool)
            departure = flight.depart + dep_delay
            arrival = np.where(np.isnan(arr_delay), departure + elapsed, flight.arrive + arr_delay)
            useful = (self.request.ready <= departure) & (departure < arrival)
            useful &= arrival <= self.request.deadline
            times = departure[useful].astype(np.int64), arrival[useful].astype(np.int64)
            self.landings[flight.id] = _Landings(*times)
        return self.landings[flight.id]

    def _delays(self, pool: Pool) -> Floats:
        """Three columns for the rows that reach the destination. NaN stands for a missing time."""
        if pool.name not in self.delays:
            rows = [
                (row.dep_delay, row.div_delay, row.div_elapsed)
                if row.diverted
                else (row.dep_delay, row.arr_delay, None)
                for row in pool.rows
                if not row.cancelled and (row.reached or not row.diverted)
            ]
            table = np.array(rows, dtype=np.float64).reshape(-1, 3)
            self.delays[pool.name] = table[table[:, 0].argsort(kind="stable")].T
        return self.delays[pool.name]


@lru_cache(maxsize=4)
def _planner(request: Request) -> _Planner:
    return _Planner(request)
