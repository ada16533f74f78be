"""An ingest, and a network built from it, for the terminal."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from flightspec.reference.routing import Network, bookable, chances, make_request, start
from flightspec.reference.routing.history.settings import POOLS
from flightspec.spec.support.words import counted

_DEPARTURES_SHOWN = 12


def source_lines(source: dict[str, Any]) -> Iterator[str]:
    yield f"{source['file']}: {counted(source['rows'], 'row')}, {source['added']:,} added"
    for reason, count in source["dropped"].items():
        yield f"  {count:,} dropped as {reason}, such as {source['examples'][reason]}"
    if absent := source["absent_columns"]:
        yield f"  It has no {', '.join(absent)}, so its diversions may count as unresolved."


def network_lines(built: Network) -> list[str]:
    return [*_request_lines(built), *_departure_lines(built), *_pool_lines(built)]


def _request_lines(built: Network) -> Iterator[str]:
    request = built.request
    yield (
        f"{request['origin']} to {request['destination']}: {counted(len(built.flights), 'flight')}"
        f" of the {built.source['flights_scheduled']:,} scheduled, {len(built.airports)} airports, "
        f"{request['buffer']}-minute buffer, {counted(request['max_attempts'], 'attempt')}"
    )
    for name, end in (("ready", "origin"), ("deadline", "destination"), ("horizon", "destination")):
        yield (
            f"  {name:9}{built.clock_text(request[end], request[name])} (minute {request[name]})"
        )


def _departure_lines(built: Network) -> Iterator[str]:
    trip = start(make_request(network=built), 0)
    choices = list(zip(bookable(trip), chances(trip), strict=True))
    best = sorted(choices, key=lambda choice: -choice[1])[:_DEPARTURES_SHOWN]
    yield f"\n{'First flight':31}{'Departs':19}{'Arrives':19}Pool  Chance"
    for flight, chance in (choice for choice in choices if choice in best):
        departs = built.clock_text(flight.origin, flight.depart)
        arrives = built.clock_text(flight.dest, flight.arrive)
        size = len(flight.planning_pool.rows)
        yield f"{flight.id:31}{departs:19}{arrives:19}{size:4}{chance:8.1%}"
    if len(choices) > len(best):
        yield f"and {len(choices) - len(best)} more with no better chance"
    yield "The chance is of making the deadline under a model of the past. It is not a forecast."
    if crowded := [code for code, board in built.departures.items() if len(board) > built.slots]:
        yield (
            f"At {', '.join(crowded)}, only the next {built.slots} flights are bookable (--slots)."
        )


def _pool_lines(built: Network) -> Iterator[str]:
    flights = built.flights.values()
    drawn = Counter("low" if f.pool.low_support else f.pool.level for f in flights)
    planned = Counter(
        "low" if f.planning_pool.low_support else f.planning_pool.level for f in flights
    )
    yield f"\n{'Flights by pool':36}Outcomes  Planning"
    labels = {"+".join(level): ", ".join(level) for level in POOLS["levels"]}
    for level, label in (labels | {"low": f"low support (under {POOLS['support']} rows)"}).items():
        yield f"{label:36}{drawn[level]:8,}{planned[level]:10,}"
    if unknown := sum(not flight.planning_pool.rows for flight in flights):
        yield f"No rows to plan on, and so no chance given: {counted(unknown, 'flight')}."
