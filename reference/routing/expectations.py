"""What a policy earns on average over all outcomes, computed exactly and not sampled."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from flightspec.reference.routing.network import ROW_DEFAULTS, Flight, Pool, Row
from flightspec.reference.routing.request import Request
from flightspec.reference.routing.trip import Trip, bookable, reward, start, step, take

Probabilities = Callable[[Trip], Mapping[int, float]]
# An empty planning pool knows nothing of its flight, which then counts as `invalid_outcome`.
_UNKNOWN = Row("unknown", **ROW_DEFAULTS)._replace(dep_delay=None)


@dataclass(frozen=True)
class Expectation:
    on_time: float
    arrived: float
    reward: float
    reasons: dict[str, float]


def expectation(
    request: Request, probabilities: Probabilities, *, planning: bool = False
) -> Expectation:
    """Average over the pools that worlds draw from, or with `planning` those that policies see.

    `probabilities` gives each slot's chance, as a policy's method of that name does. It may depend
    on the airport, the clock and the attempts used, but not on the world or the way there.
    """
    on_time = total = 0.0
    reasons: dict[str, float] = defaultdict(float)
    for trip, chance in _endings(request, probabilities, planning):
        on_time += chance * trip.on_time
        total += chance * reward(trip).total
        reasons[trip.reason] += chance
    return Expectation(on_time, reasons.get("arrived", 0.0), total, dict(reasons))


class _Merged:
    """Trips with their chances. Trips with one key have one future, so one stands for them all."""

    def __init__(self) -> None:
        self.entries: dict[object, tuple[Trip, float]] = {}

    def add(self, key: object, trip: Trip, chance: float) -> None:
        first, so_far = self.entries.get(key, (trip, 0.0))
        self.entries[key] = first, so_far + chance


def _endings(
    request: Request, probabilities: Probabilities, planning: bool
) -> Iterator[tuple[Trip, float]]:
    """Carry the distribution of trips forward, one attempt at a time."""
    distinct_rows, dep_delays = cache(_distinct_rows), cache(_dep_delays)
    standing = [(start(request, 0), 1.0)]
    while standing:
        boarding: dict[Flight, _Merged] = defaultdict(_Merged)
        for trip, chance in standing:
            flights = bookable(trip)
            for slot, share in probabilities(trip).items():
                if share and not 0 <= slot < len(flights):
                    yield step(trip, slot), chance * share
                elif share:
                    flight = flights[slot]
                    delays = dep_delays(_pool(flight, planning))
                    missed_rows = bisect_left(delays, trip.clock - flight.depart)
                    boarding[flight].add((missed_rows, trip.booked), trip, chance * share)
        landed = _Merged()
        for flight, passengers in boarding.items():
            for trip, chance in passengers.entries.values():
                for row, share in distinct_rows(_pool(flight, planning)):
                    after = take(trip, flight, row)
                    key = after.reason, after.airport, after.clock, after.booked
                    landed.add(key, after, chance * share)
        yield from (entry for entry in landed.entries.values() if entry[0].finished)
        standing = [entry for entry in landed.entries.values() if not entry[0].finished]


def _pool(flight: Flight, planning: bool) -> Pool:
    return flight.planning_pool if planning else flight.pool


def _dep_delays(pool: Pool) -> list[int]:
    return sorted(row.dep_delay for row in pool.rows if row.dep_delay is not None)


def _distinct_rows(pool: Pool) -> list[tuple[Row, float]]:
    """One row for each set that differs only in its ids, with the set's share of the pool."""
    all_rows = pool.rows or (_UNKNOWN,)
    alike: dict[Row, list[Row]] = defaultdict(list)
    for row in all_rows:
        alike[row._replace(id="")].append(row)
    return [(rows[0], len(rows) / len(all_rows)) for rows in alike.values()]
