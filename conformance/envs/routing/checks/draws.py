"""Checks that worlds draw their rows fairly, and that no observation tells of the rows to come."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations

from flightspec.conformance.core.differences import first_difference, show_apart
from flightspec.conformance.core.distributions import Quantity, unevenness
from flightspec.conformance.core.findings import (
    HELD,
    Checks,
    Finding,
    Violation,
    cached_on_argument,
    require,
)
from flightspec.conformance.core.trace import Frame, Trace
from flightspec.conformance.envs.routing.journey import Journey, Move, counts_if, journeys, same
from flightspec.conformance.envs.routing.plays.lab import SURVEY
from flightspec.reference.routing.network import Flight, Row

checks: Checks[Journey] = Checks()
FALSE_ALARM = 1e-8  # a trace, and a run has a handful that are large enough to be judged
ENOUGH_WORLDS = 200
ENOUGH_SHARED_WORLDS = 30
IN_STEP = 0.8  # the share of worlds with one gap between two flights' rows; a fair hash has 0.1
CHOSEN_SEEDS = 3  # for each row of a pool, the most worlds that a play picks for what they draw


def draws(moves: Iterable[Move]) -> Iterator[tuple[Move, Flight, Row]]:
    """The moves that named the row which they revealed."""
    for move in moves:
        if move.flight and move.row and not move.after.lacks("outcome.id"):
            yield move, move.flight, move.row


def named_draws(journey: Journey) -> Iterator[tuple[Move, Flight, Row]]:
    for move in journey.moves:
        move.after.need("outcome.id")
    return draws(journey.moves)


def is_from_the_pool(move: Move, flight: Flight, row: Row) -> Finding:
    if row in flight.pool.rows:
        return HELD
    if named := [other for other in flight.pool.rows if other.id == row.id]:
        return same(row._asdict(), named[0]._asdict(), "outcome", move.event, row.id)
    pool = f"{flight.pool.rows[0].id} to {flight.pool.rows[-1].id}"
    return require(
        False, move.event, f"it revealed {row.id!r:.60}, but {flight.id}'s rows are {pool}"
    )


@checks.episode("dynamics.whole-row")
def whole_row(journey: Journey) -> Iterator[Finding]:
    for move in journey.moves:
        move.after.need("outcome")
    for move, flight, row in draws(journey.moves):
        disrupted = row.cancelled or row.diverted or row.arr_delay
        yield counts_if(disrupted, is_from_the_pool(move, flight, row))


class SeenRows:
    """The first row that each flight revealed under each seed, within one trace."""

    def __init__(self) -> None:
        self._first: dict[tuple[int, int | None, str], tuple[str, Journey]] = {}

    def compare(self, journey: Journey, move: Move, flight: Flight, row: Row) -> Finding:
        """It is evidence only if the two trips came to the flight in different ways."""
        seed = journey.episode.seed
        key = id(journey.request.network), seed, flight.id
        earlier, other = self._first.setdefault(key, (row.id, journey))
        if seed is None or row.id == earlier:
            return counts_if(seed is not None and _came_differently(journey, other), HELD)
        message = f"under seed {seed}, {flight.id} revealed {row.id!r:.60}, "
        return require(False, move.event, f"{message}but {earlier!r:.60} on an earlier trip")


def _came_differently(one: Journey, other: Journey) -> bool:
    if one is other:
        return False
    return one.request != other.request or one.episode.actions != other.episode.actions


@checks.trace("dynamics.paired-worlds")
def paired_worlds(trace: Trace) -> Iterator[Finding]:
    seen = SeenRows()
    for journey in journeys(trace):
        for draw in named_draws(journey):
            yield seen.compare(journey, *draw)


@cached_on_argument
def surveyed_places(trace: Trace) -> dict[int | None, dict[Flight, int]]:
    """For each world of a survey, the place in its pool of the row that each flight drew.

    Other plays choose their seeds for the rows that they draw, so they are no fair sample.
    """
    places: dict[int | None, dict[Flight, int]] = defaultdict(dict)
    for journey in journeys(trace):
        if journey.episode.instance.made.call.on.startswith(SURVEY):
            for _, flight, row in named_draws(journey):
                ids = [other.id for other in flight.pool.rows]
                if row.id in ids:
                    places[journey.episode.seed].setdefault(flight, ids.index(row.id))
    return places


@checks.trace("dynamics.keyed-by-flight")
def keyed_by_flight(trace: Trace) -> Iterator[Finding]:
    gaps: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    for world in surveyed_places(trace).values():
        for one, other in combinations(sorted(world, key=lambda flight: flight.id), 2):
            gaps[one.id, other.id][(world[other] - world[one]) % len(one.pool.rows)] += 1
    for (first, second), counts in gaps.items():
        if counts.total() >= ENOUGH_SHARED_WORLDS:
            [(gap, times)] = counts.most_common(1)
            drew = f"the row number of {first} plus {gap}" if gap else f"the row number of {first}"
            message = f"in {times} of {counts.total()} worlds, {second} drew {drew}"
            yield require(times < IN_STEP * counts.total(), trace.events[-1], message)


@checks.trace("dynamics.even-rows")
def even_rows(trace: Trace) -> Iterator[Finding]:
    """One draw a world, so that the sample is independent under any fair hash."""
    yield from rows_never_drawn([j for j in journeys(trace) if j.moves])
    samples: dict[str, list[tuple[Flight, int]]] = defaultdict(list)
    for world in surveyed_places(trace).values():
        samples["the first flight taken"].append(next(iter(world.items())))
        for flight, place in world.items():
            samples[flight.id].append((flight, place))
    for name, sample in samples.items():
        if len(sample) >= ENOUGH_WORLDS:
            rows, drawn = range(len(sample[0][0].pool.rows)), [place for _, place in sample]
            quantity = Quantity(f"the row number of {name}")
            found = unevenness(quantity, drawn, rows, FALSE_ALARM / len(samples))
            uneven = Violation.of_discrepancy(trace, found, "an even draw") if found else None
            yield Finding(1, uneven)


def rows_never_drawn(trips: Iterable[Journey]) -> Iterator[Finding]:
    """A violation for a row that did not come up in more worlds than chance can explain."""
    drawn: dict[tuple[int, str], dict[int | None, str]] = defaultdict(dict)
    last: dict[tuple[int, str], tuple[Move, Flight]] = {}
    for journey in trips:
        for move, flight, row in draws(journey.all_moves):
            key = id(journey.request.network), flight.id
            drawn[key][journey.episode.seed], last[key] = row.id, (move, flight)
    for key, (move, flight) in last.items():
        rows, worlds = flight.pool.rows, drawn[key]
        fair = max(len(worlds) - CHOSEN_SEEDS * len(rows), 0)
        if len(rows) * (1 - 1 / len(rows)) ** fair < FALSE_ALARM / 10:
            for row in (row for row in rows if row.id not in worlds.values()):
                message = f"{flight.id} revealed {row.id!r} in none of {len(worlds)} worlds"
                yield require(False, move.event, message)


@checks.trace("observation.no-peeking")
def no_peeking(trace: Trace) -> Iterator[Finding]:
    """The first trip to reach each history stands for all the others."""
    first: dict[object, tuple[Frame, str]] = {}
    for journey in journeys(trace):
        seed = journey.episode.seed
        history: tuple[object, ...] = (journey.episode.instance,)
        for stop in journey.all_stops:
            leg, outcome = stop.info.get("leg") or {}, stop.info.get("outcome") or {}
            if stop.event.reset_itself or (stop.event.step and stop.lacks("outcome.id")):
                break
            history += (stop.frame.action, leg.get("flight"), *outcome.values(), *stop.offered)
            world = f"in world {stop.trip.world}" if seed is None else f"under seed {seed}"
            twin, other_world = first.setdefault(history, (stop.frame, world))
            if other_world != world:
                yield _looks_the_same(stop.frame, twin, other_world)


def _looks_the_same(frame: Frame, twin: Frame, where: str) -> Finding:
    difference = first_difference(frame.observation, twin.observation, "observation")
    if difference is None:
        return HELD
    now, then = show_apart(difference.actual, difference.expected)
    message = f"{difference.field} is {now}, but {then} {where}"
    return Finding(1, replace(Violation.of(frame.event, difference), message=message))
