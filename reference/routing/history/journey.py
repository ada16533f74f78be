"""The trip that a network is built for, read from what a person typed."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from flightspec.reference.routing.history.airports import RENAMED, listed_airports
from flightspec.reference.routing.history.local_times import MINUTE, typed_date, typed_time
from flightspec.reference.routing.history.settings import LIMITS, REQUEST
from flightspec.reference.routing.history.spelling import tidy
from flightspec.reference.routing.history.store import HistoryStore
from flightspec.spec import InputError, load

_PARAMETERS = load("routing").parameters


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
