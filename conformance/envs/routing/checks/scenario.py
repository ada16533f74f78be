"""Checks of how a trip starts, and of the rows that worlds draw."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from flightspec.conformance.core.findings import HELD, Checks, Finding, require
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.envs.routing.journey import Journey, Move, journeys, same
from flightspec.conformance.envs.routing.plays.lab import SURVEY
from flightspec.reference.routing import Flight, Request, Row, drawn_row
from flightspec.reference.routing.worlds import WORLDS

checks: Checks[Journey] = Checks()
FALSE_ALARM = 1e-8  # a trace, and a run has a handful that are large enough to be judged
ENOUGH_WORLDS = 200
ENOUGH_SHARED_WORLDS = 30


@checks.episode("scenario.start")
def starts_at_the_origin(journey: Journey) -> Iterator[Finding]:
    for stop in journey.stops[:1]:
        fresh = start_state(journey.request)
        yield same({name: stop.frame.info[name] for name in fresh}, fresh, "", stop.event)


def start_state(request: Request) -> dict[str, Any]:
    nothing_yet = {"attempts": 0, "reason": "in_progress", "leg": None, "outcome": None}
    return {"airport": request.origin, "clock": request.ready, **nothing_yet}


@checks.episode("scenario.world")
def seed_names_the_world(journey: Journey) -> Iterator[Finding]:
    seed = journey.episode.seed
    for stop in journey.stops:
        world = journey.stops[0].trip.world if seed is None else seed
        yield same(stop.trip.world, world % WORLDS, "world", stop.event)


@checks.trace("scenario.unseeded-world")
def unseeded_world(trace: Trace) -> Iterator[Finding]:
    """With no seed ever given, all that can be said is that worlds do not repeat."""
    never_seeded: set[int] = set()
    for journey in journeys(trace):
        if journey.episode.seed is None and journey.stops:
            first, *later = journey.episode.lineage
            world, event = journey.stops[0].trip.world, journey.stops[0].event
            if first.seed is None:
                message = f"world {world} came up twice, though no seed was ever given"
                yield require(world not in never_seeded, event, message)
                never_seeded.add(world)
            else:
                generator = np.random.default_rng(first.seed)
                worlds = [int(generator.integers(WORLDS)) for _ in later]
                yield same(world, worlds[-1], "world", event)


@checks.episode("scenario.schedule")
def keeps_the_schedule(journey: Journey) -> Iterator[Finding]:
    flights = journey.request.network.flights
    for stop in journey.stops:
        for shown in stop.frame.info["bookable"]:
            if flight := flights.get(shown["id"]):
                yield same(shown, flight.schedule, flight.id, stop.event)
            else:
                yield require(False, stop.event, f"the network has no flight {shown['id']!r:.60}")


def _draws(journey: Journey) -> Iterator[tuple[Move, Flight, Row]]:
    return ((move, move.flight, move.row) for move in journey.moves if move.flight and move.row)


@checks.episode("dynamics.whole-row")
def whole_row(journey: Journey) -> Iterator[Finding]:
    for move, flight, row in _draws(journey):
        if row in flight.pool.rows:
            yield HELD
        elif named := [other for other in flight.pool.rows if other.id == row.id]:
            yield same(row._asdict(), named[0]._asdict(), "outcome", move.event, row.id)
        else:
            pool = f"{flight.pool.rows[0].id} to {flight.pool.rows[-1].id}"
            message = f"it revealed {row.id!r:.60}, but {flight.id}'s rows are {pool}"
            yield require(False, move.event, message)


@checks.episode("scenario.hash")
def published_hash(journey: Journey) -> Iterator[Finding]:
    for move, flight, row in _draws(journey):
        drawn = drawn_row(move.before.trip.world, flight)
        yield same(row.id, drawn.id, "outcome.id", move.event, flight.id)


@checks.trace("dynamics.paired-worlds")
def paired_worlds(trace: Trace) -> Iterator[Finding]:
    earlier: dict[tuple[str, int, str], str] = {}
    for journey in journeys(trace):
        for move, flight, row in _draws(journey):
            world = move.before.trip.world
            key = journey.request.network.name, world, flight.id
            if key in earlier:
                message = f"in world {world}, {flight.id} revealed {row.id!r:.60}, "
                message += f"but {earlier[key]!r:.60} on an earlier trip"
                yield require(row.id == earlier[key], move.event, message)
            earlier.setdefault(key, row.id)


def _first_legs(trace: Trace) -> dict[int, dict[str, tuple[int, Move]]]:
    """By world and flight, the place in its pool of the row that a trip's first leg revealed."""
    places: dict[int, dict[str, tuple[int, Move]]] = defaultdict(dict)
    for journey in journeys(trace):
        for move, flight, row in _draws(journey):
            if move.before.trip.attempts == 0 and row in flight.pool.rows:
                place = flight.pool.rows.index(row)
                places[move.before.trip.world].setdefault(flight.id, (place, move))
    return places


def _is_survey(trace: Trace) -> bool:
    """Other plays choose their seeds for the rows that they draw, so they are no fair sample."""
    return any(instance.made.call.on == SURVEY for instance in trace.made)


@checks.trace("dynamics.keyed-by-flight")
def keyed_by_flight(trace: Trace) -> Iterator[Finding]:
    worlds = _first_legs(trace).values() if _is_survey(trace) else ()
    shared = [list(legs.values()) for legs in worlds if len(legs) > 1]
    if len(shared) >= ENOUGH_SHARED_WORLDS:
        differ = any(len({place for place, _ in legs}) > 1 for legs in shared)
        message = f"in each of {len(shared)} worlds, every first flight drew the same row number"
        yield require(differ, trace.events[-1], message)


@checks.trace("dynamics.even-rows")
def even_rows(trace: Trace) -> Iterator[Finding]:
    """One draw a world, so that the sample is independent under any fair hash."""
    worlds = _first_legs(trace).values() if _is_survey(trace) else ()
    sample = [next(iter(legs.values())) for legs in worlds]
    if len(sample) >= ENOUGH_WORLDS and (flight := sample[0][1].flight):
        counts, rows = Counter(place for place, _ in sample), len(flight.pool.rows)
        for place in range(rows):
            tail = _binomial_tail_bound(counts[place], len(sample), 1 / rows)
            message = f"row {place} of {rows} was drawn in {counts[place]} of {len(sample)} worlds"
            yield require(2 * rows * tail > FALSE_ALARM, trace.events[-1], message)


def _binomial_tail_bound(hits: int, trials: int, chance: float) -> float:
    """Chernoff's bound on the chance of a count at least this far out."""
    share = hits / trials
    pairs = ((share, chance), (1 - share, 1 - chance))
    return math.exp(-trials * sum(seen * math.log(seen / due) for seen, due in pairs if seen))
