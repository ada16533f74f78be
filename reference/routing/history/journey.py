"""The trip that a network is built for, as a person typed it, and the flights of its hours."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from flightspec.reference.routing.history import LIMITS, REQUEST
from flightspec.reference.routing.history.airports import RENAMED, listed_airports
from flightspec.reference.routing.history.local_times import MINUTE, typed_date, typed_time
from flightspec.reference.routing.history.spelling import tidy
from flightspec.reference.routing.history.store import HistoryStore
from flightspec.reference.routing.planner import fewest_legs
from flightspec.spec import InputError, load
from flightspec.spec.support.words import listed

_PARAMETERS = load("routing").parameters
_AIRPORTS_SHOWN = 12


@dataclass(frozen=True)
class TripQuery:
    """The route, day and hours that a network is built for. Times are instants in UTC."""

    origin: str
    destination: str
    day: date
    ready: datetime
    deadline: datetime
    horizon: datetime
    buffer: int
    max_attempts: int
    origin_zone: ZoneInfo
    destination_zone: ZoneInfo

    @property
    def epoch(self) -> datetime:
        """Midnight at the origin, so that the first day's minutes read as its clock does."""
        return datetime.combine(self.day, time(), self.origin_zone).astimezone(UTC)

    def minute(self, instant: datetime) -> int:
        """An `instant` as the network counts it: in minutes from the epoch."""
        return (instant - self.epoch) // MINUTE


def read_journey(
    origin: str,
    destination: str,
    day: str,
    *,
    ready: str | None = None,
    deadline: str | None = None,
    horizon: str | None = None,
    buffer: int | None = None,
    max_attempts: int | None = None,
    store: HistoryStore | None = None,
) -> TripQuery:
    """Read a trip from `origin` to `destination`, two IATA codes, on the date `day`.

    `ready` is a time on the origin's clock, and `deadline` and `horizon` on the destination's.
    `buffer` is the minutes needed before a departure, and `max_attempts` the most flights to try.
    None takes the spec's default. With `store`, its airports count even if no longer listed.
    """
    origin, here = _airport(origin, "--from", store)
    destination, there = _airport(destination, "--to", store)
    if origin == destination:
        raise InputError(f"--from and --to are both {origin}.")
    travel_day = typed_date(day, "--date")
    start = typed_time(ready or REQUEST["ready"], "--ready", travel_day, here)
    if not 0 <= (start.astimezone(here).date() - travel_day).days <= 1:
        raise InputError(f"--ready is {local_text(start, here)}, but --date is {travel_day}.")
    due = typed_time(deadline or REQUEST["deadline"], "--deadline", travel_day, there, after=start)
    end = due + REQUEST["grace"] * MINUTE
    if horizon:
        end = typed_time(horizon, "--horizon", travel_day, there, after=due - MINUTE)
    numbers = _number("buffer", buffer), _number("max_attempts", max_attempts)
    journey = TripQuery(origin, destination, travel_day, start, due, end, *numbers, here, there)
    _require_times_in_order(journey)
    return journey


def local_text(instant: datetime, zone: ZoneInfo) -> str:
    """An `instant` on the clocks of `zone`, like `Jan 15 08:00 EST`."""
    return f"{instant.astimezone(zone):%b %d %H:%M %Z}"


def _require_times_in_order(journey: TripQuery) -> None:
    ready = local_text(journey.ready, journey.origin_zone)
    deadline = local_text(journey.deadline, journey.destination_zone)
    horizon = local_text(journey.horizon, journey.destination_zone)
    if journey.deadline <= journey.ready:
        raise InputError(f"--deadline, {deadline}, is not after --ready, {ready}.")
    if journey.horizon < journey.deadline:
        raise InputError(f"--horizon, {horizon}, is before --deadline, {deadline}.")
    if journey.horizon - journey.ready > LIMITS["longest_trip"] * MINUTE:
        hours = LIMITS["longest_trip"] // 60
        raise InputError(f"A trip lasts at most {hours} hours, not from {ready} to {horizon}.")


def _airport(text: str, option: str, store: HistoryStore | None) -> tuple[str, ZoneInfo]:
    code = RENAMED.get(tidy(text), tidy(text))
    airports = store.airports([code]) if store else listed_airports()
    if code not in airports:
        raise InputError(f"{option}: {text!r:.60} is not an airport's IATA code, such as ATL.")
    return code, ZoneInfo(airports[code]["zone"])


def _number(name: str, value: int | None) -> int:
    return int(_PARAMETERS[name].accept(REQUEST[name] if value is None else value))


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
    before = fewest_legs(journey.origin, routes)
    after = fewest_legs(journey.destination, {(end, start) for start, end in routes})
    legs_before = pl.col("origin").replace_strict(before, default=legs)
    legs_after = pl.col("destination").replace_strict(after, default=legs)
    return usable.filter(legs_before + legs_after < legs)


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
    return listed(airports.unique().sort().to_list(), _AIRPORTS_SHOWN) or "nowhere"
