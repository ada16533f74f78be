"""The exact value of each bookable flight to a passenger who chooses best from then on.

This is `trip.take` worked backwards. For an airport and a number of attempts used, a table gives
the best value by the clock. It is built when first needed, and keeps only the minutes at which
the value changes.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flightspec.reference.routing.network import Flight, Pool
from flightspec.reference.routing.request import Request
from flightspec.reference.routing.state import Trip
from flightspec.reference.routing.trip import bookable
from flightspec.spec import InputError, load

Floats = NDArray[np.float64]
Minutes = NDArray[np.int64]
Booked = tuple[Flight, ...]
Goal = Literal["on_time", "reward"]

_FORMULAS = load("routing").formulas
PLANNING_STEPS = 400_000_000
# A step is the work of one row. A flight has a fixed cost besides, and each minute at which it may
# leave early enough to be missed can add an entry to a table.
_STEPS_PER_FLIGHT, _STEPS_PER_EARLY_MINUTE = 1000, 40


class OverBudgetError(InputError):
    """An exact plan or expectation is refused because it would take too much work."""

    def __init__(self, work: str, network: str, budget: int) -> None:
        super().__init__(work, network, budget)
        self.work, self.network, self.budget = work, network, budget

    def __str__(self) -> str:
        return (
            f"{self.work} on {self.network!r} is over its budget of {self.budget:,} steps. "
            "Lower max_attempts, bring ready and the horizon closer, or use a smaller network."
        )


def chances(trip: Trip) -> list[float]:
    """For each bookable flight, the chance of being on time by taking it and then choosing best.

    `trip` is where the passenger stands. The chances are those of the planning pools. Raises
    `OverBudgetError` on a network that is too large to plan on.
    """
    return planner_for(trip.request, "on_time", True).values(trip, bookable(trip))


def expected_rewards(trip: Trip, *, planning: bool = False) -> list[float]:
    """For each bookable flight, the expected reward of taking it and then choosing best.

    `trip` is where the passenger stands. The average is over the pools that worlds draw from, or
    with `planning` over the planning pools. Raises `OverBudgetError` as `chances` does.
    """
    return planner_for(trip.request, "reward", planning).values(trip, bookable(trip))


class _Table(NamedTuple):
    """A step function of the clock: `values[i]` holds from the minute `starts[i]` on."""

    starts: Minutes
    values: Floats

    def at(self, clocks: Minutes) -> Floats:
        return self.values[self.starts.searchsorted(clocks, side="right") - 1]


class _FlightValue(NamedTuple):
    """A flight's value is `values[n]` once the clock has passed `n` of its early departures."""

    early_departures: list[int]
    values: list[float]


class Planner:
    """Backward induction for one request, one goal and one kind of pool."""

    def __init__(self, request: Request, goal: Goal, planning: bool) -> None:
        self.request, self.planning = request, planning
        self.last = request.deadline if goal == "on_time" else request.horizon
        self.clocks = np.arange(request.ready, self.last + 1)
        payoff = np.ones(len(self.clocks)) if goal == "on_time" else _rewards(request, self.clocks)
        self.arrived = self._compressed(payoff)
        self.hopeless = self._compressed(np.zeros(1))
        routes = {(flight.origin, flight.dest) for flight in request.network.flights.values()}
        self.legs_to = fewest_legs(request.origin, routes)
        self.legs_from = fewest_legs(request.destination, ((b, a) for a, b in routes))
        self.tables: dict[tuple[str, int, Booked], _Table] = {}
        self.asked: dict[tuple[int, Booked], dict[str, _FlightValue]] = defaultdict(dict)
        self.delays: dict[str, Floats] = {}
        if self._steps() > PLANNING_STEPS:
            name = request.network.name
            raise OverBudgetError("Exact planning", name, PLANNING_STEPS)

    def values(self, trip: Trip, flights: Iterable[Flight]) -> list[float]:
        """The value of taking each of `flights`, which must be bookable on `trip`."""
        booked, clock, values = trip.booked[1:], trip.clock, []
        known = self.asked[trip.attempts, booked]
        for flight in flights:
            if flight.id not in known:
                known[flight.id] = self._value_of(flight, trip.attempts, booked)
            early_departures, by_missed = known[flight.id]
            values.append(by_missed[bisect_left(early_departures, clock)])
        return values

    def _steps(self) -> int:
        """An upper bound on the work of building every table that a trip can need."""
        request, steps = self.request, 0
        if request.itinerary and request.rebook_delay is None:
            return 0
        by_pool: dict[str, int] = {}
        for flight in request.network.flights.values():
            here, pool = flight.origin, self._pool(flight)
            if here in self.legs_to and here in self.legs_from and self._in_hours(flight):
                if pool.name not in by_pool:
                    delays = self._delays(pool)[0]
                    early = len(np.unique(delays[delays < -request.buffer]))
                    by_pool[pool.name] = len(pool.rows) + _STEPS_PER_EARLY_MINUTE * early
                tables = request.max_attempts - self.legs_to[here] - self.legs_from[here] + 1
                steps += max(tables, 0) * (_STEPS_PER_FLIGHT + by_pool[pool.name])
        return steps

    def _value_of(self, flight: Flight, attempts: int, booked: Booked) -> _FlightValue:
        rebooked = self._value_of_rebooking(flight, attempts)
        onward = self._table(flight.dest, attempts + 1, booked)
        if onward is self.hopeless:
            return _FlightValue([], [rebooked])
        departure, arrival = self._landings(flight)
        from_row_on = np.zeros(len(arrival) + 1)
        from_row_on[:-1] = onward.at(arrival)[::-1].cumsum()[::-1]
        # Only a row that leaves more than the buffer early can be missed.
        missable = int(departure.searchsorted(flight.depart - self.request.buffer))
        early, first_rows = [], []
        if missable:
            found = np.unique(departure[:missable], return_index=True)
            early, first_rows = (column.tolist() for column in found)
        landed = from_row_on[[*first_rows, missable]] / max(len(self._pool(flight).rows), 1)
        return _FlightValue(early, (landed + rebooked).tolist())

    def _value_of_rebooking(self, flight: Flight, attempts: int) -> float:
        delay, rate = self.request.rebook_delay, self._pool(flight).cancellation_rate
        if delay is None or not rate or flight.depart + delay > self.last:
            return 0.0
        onward = self._table(flight.origin, attempts + 1, ())
        return rate * float(onward.at(np.array([flight.depart + delay]))[0])

    def _table(self, airport: str, attempts: int, booked: Booked) -> _Table:
        """The best value for a passenger who stands in an airport."""
        if airport == self.request.destination:
            return self.arrived
        if self.legs_from.get(airport, np.inf) > self.request.max_attempts - attempts:
            return self.hopeless
        key = airport, attempts, booked
        if key not in self.tables:
            self.tables[key] = self._tabulate(airport, attempts, booked)
        return self.tables[key]

    def _tabulate(self, airport: str, attempts: int, booked: Booked) -> _Table:
        request, best = self.request, np.zeros(len(self.clocks))
        board = booked[:1] or request.network.departures[airport]
        slots, lead = request.network.slots, request.ready + request.buffer
        for place, flight in enumerate(board):
            # A flight has a slot once the one `slots` places ahead of it is out of reach.
            opens = max(0, board[place - slots].depart - lead + 1) if place >= slots else 0
            closes = min(flight.depart - lead + 1, request.horizon - request.ready, len(best))
            if opens < closes and self._in_hours(flight):
                early, values = self._value_of(flight, attempts, booked[1:])
                missed = np.searchsorted(early, self.clocks[opens:closes]) if early else 0
                if values[0]:
                    np.maximum(best[opens:closes], np.array(values)[missed], out=best[opens:closes])
        return self._compressed(best) if best.any() else self.hopeless

    def _compressed(self, by_minute: Floats) -> _Table:
        changes = np.flatnonzero(np.append(True, by_minute[1:] != by_minute[:-1]))
        return _Table(changes + self.request.ready, by_minute[changes])

    def _in_hours(self, flight: Flight) -> bool:
        return self.request.ready + self.request.buffer <= flight.depart <= self.request.horizon

    def _pool(self, flight: Flight) -> Pool:
        return flight.planning_pool if self.planning else flight.pool

    def _landings(self, flight: Flight) -> tuple[Minutes, Minutes]:
        """The departure and arrival of each row that lands in time to count, by departure."""
        dep_delay, arr_delay, elapsed = self._delays(self._pool(flight))
        departure = flight.depart + dep_delay
        arrival = np.where(np.isnan(arr_delay), departure + elapsed, flight.arrive + arr_delay)
        useful = (self.request.ready <= departure) & (departure < arrival) & (arrival <= self.last)
        return departure[useful].astype(np.int64), arrival[useful].astype(np.int64)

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
def planner_for(request: Request, goal: Goal, planning: bool) -> Planner:
    """The shared planner that maximises `goal` on `request`; `planning` selects the pools."""
    return Planner(request, goal, planning)


def _rewards(request: Request, clocks: Minutes) -> Floats:
    """The reward for arriving at each of these minutes."""
    rewards: Floats = (
        _FORMULAS["deadline_term"].on_arrays(clocks, request.deadline)
        + _FORMULAS["arrival_term"].on_arrays()
        + _FORMULAS["earliness_term"].on_arrays(clocks, request.ready, request.horizon)
    )
    return rewards


def fewest_legs(airport: str, routes: Iterable[tuple[str, str]]) -> dict[str, int]:
    """The fewest routes that lead from an airport to each one that it can reach."""
    onward = defaultdict(list)
    for origin, dest in routes:
        onward[origin].append(dest)
    legs, queue = {airport: 0}, [airport]
    for here in queue:
        for there in onward[here]:
            if there not in legs:
                legs[there] = legs[here] + 1
                queue.append(there)
    return legs
