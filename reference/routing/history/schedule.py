"""The flights that were scheduled between a journey's ready time and its horizon."""

from datetime import date, timedelta

import polars as pl

from flightspec.reference.routing.history.journey import TripQuery, local_text
from flightspec.spec import InputError

_AIRPORTS_SHOWN = 12


def scheduled(history: pl.LazyFrame, journey: TripQuery) -> pl.DataFrame:
    """The flights of `history` due to leave in the hours of `journey`, cancelled ones too.

    Raises `InputError` if no itinerary among them reaches the destination.
    """
    flights = history.filter(pl.col("departure").is_between(journey.ready, journey.horizon))
    schedule = flights.collect()
    if not _has_itinerary(schedule, journey):
        raise InputError(_why_none(history, schedule, journey))
    return schedule


def on_the_way(schedule: pl.DataFrame, journey: TripQuery) -> pl.DataFrame:
    """The flights of `schedule` on routes that can complete `journey` within its attempts.

    Times play no part, so flights that connect only when one is early or late are kept.
    """
    usable = schedule.filter(pl.col("origin") != journey.destination)
    routes = set(usable.select("origin", "destination").iter_rows())
    legs = journey.max_attempts
    before = _fewest_legs(journey.origin, routes, legs)
    after = _fewest_legs(journey.destination, {(end, start) for start, end in routes}, legs)
    legs_before = pl.col("origin").replace_strict(before, default=legs)
    legs_after = pl.col("destination").replace_strict(after, default=legs)
    return usable.filter(legs_before + legs_after < legs)


def _fewest_legs(airport: str, routes: set[tuple[str, str]], most: int) -> dict[str, int]:
    legs = {airport: 0}
    for count in range(1, most):
        legs = {end: count for start, end in routes if start in legs} | legs
    return legs


def _has_itinerary(schedule: pl.DataFrame, journey: TripQuery) -> bool:
    flights = schedule.select("origin", "destination", "departure", "arrival").rows()
    earliest, buffer = {journey.origin: journey.ready}, timedelta(minutes=journey.buffer)
    for _ in range(journey.max_attempts):
        so_far = dict(earliest)
        for origin, destination, departure, arrival in flights:
            catchable = origin in so_far and so_far[origin] + buffer <= departure
            if catchable and arrival <= earliest.get(destination, journey.horizon):
                earliest[destination] = arrival
    return journey.destination in earliest


def _why_none(history: pl.LazyFrame, schedule: pl.DataFrame, journey: TripQuery) -> str:
    origin, destination = journey.origin, journey.destination
    days: list[date] = history.select(pl.col("date").unique()).collect()["date"].to_list()
    if journey.day not in days:
        nearest = min(days, key=lambda day: (abs(day - journey.day), day))
        return (
            f"The history has no flights on {journey.day}. It runs from {min(days)} to "
            f"{max(days)}, and the nearest day with flights is {nearest}."
        )
    opening = f"No flights lead from {origin} to {destination} on {journey.day}"
    for end, airport, way in (("origin", origin, "from"), ("destination", destination, "to")):
        if history.filter(pl.col(end) == airport).head(1).collect().is_empty():
            return f"{opening}: the history has no flight {way} {airport} on any day."
    horizon = local_text(journey.horizon, journey.destination_zone)
    outbound = schedule.filter(pl.col("origin") == origin)["destination"]
    inbound = schedule.filter(pl.col("destination") == destination)["origin"]
    return (
        f"{opening} between {local_text(journey.ready, journey.origin_zone)} and "
        f"{horizon}, with --max-attempts {journey.max_attempts} "
        f"and --buffer {journey.buffer}. In those hours {origin} has flights to "
        f"{_listed(outbound)}, and {destination} has flights from {_listed(inbound)}."
    )


def _listed(airports: pl.Series) -> str:
    codes = airports.unique().sort().to_list()
    more = f" and {len(codes) - _AIRPORTS_SHOWN} more" if len(codes) > _AIRPORTS_SHOWN else ""
    return ", ".join(codes[:_AIRPORTS_SHOWN]) + more or "nowhere"
