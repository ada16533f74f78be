"""The trip that a network is built for, read from what a person typed."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from flightspec.reference.routing.history.local_times import MINUTE, typed_date, typed_time
from flightspec.reference.routing.history.settings import LIMITS, REQUEST
from flightspec.reference.routing.history.spelling import tidy
from flightspec.reference.routing.history.zones import airport_zones
from flightspec.spec import InputError, load

_PARAMETERS = load("routing").parameters


@dataclass(frozen=True)
class Journey:
    """Times are instants in UTC."""

    origin: str
    destination: str
    day: date
    ready: datetime
    deadline: datetime
    horizon: datetime
    buffer: int
    max_attempts: int

    @property
    def epoch(self) -> datetime:
        """Midnight at the origin, so that the first day's minutes read as its clock does."""
        return datetime.combine(self.day, time(), _zone(self.origin)).astimezone(UTC)

    def minute(self, instant: datetime) -> int:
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
) -> Journey:
    """`ready` is local to the origin, and `deadline` and `horizon` to the destination."""
    origin, destination = _airport(origin, "--from"), _airport(destination, "--to")
    if origin == destination:
        raise InputError(f"--from and --to are both {origin}.")
    travel_day, there = typed_date(day, "--date"), _zone(destination)
    start = typed_time(ready or REQUEST["ready"], "--ready", travel_day, _zone(origin))
    if not 0 <= (start.astimezone(_zone(origin)).date() - travel_day).days <= 1:
        raise InputError(f"--ready is {local_text(start, origin)}, but --date is {travel_day}.")
    due = typed_time(deadline or REQUEST["deadline"], "--deadline", travel_day, there, after=start)
    end = due + REQUEST["grace"] * MINUTE
    if horizon:
        end = typed_time(horizon, "--horizon", travel_day, there, after=due - MINUTE)
    numbers = _number("buffer", buffer), _number("max_attempts", max_attempts)
    journey = Journey(origin, destination, travel_day, start, due, end, *numbers)
    _require_times_in_order(journey)
    return journey


def local_text(instant: datetime, airport: str) -> str:
    return f"{instant.astimezone(_zone(airport)):%b %d %H:%M %Z}"


def _require_times_in_order(journey: Journey) -> None:
    ready = local_text(journey.ready, journey.origin)
    deadline = local_text(journey.deadline, journey.destination)
    horizon = local_text(journey.horizon, journey.destination)
    if journey.deadline <= journey.ready:
        raise InputError(f"--deadline, {deadline}, is not after --ready, {ready}.")
    if journey.horizon < journey.deadline:
        raise InputError(f"--horizon, {horizon}, is before --deadline, {deadline}.")
    if journey.horizon - journey.ready > LIMITS["longest_trip"] * MINUTE:
        hours = LIMITS["longest_trip"] // 60
        raise InputError(f"A trip lasts at most {hours} hours, not from {ready} to {horizon}.")


def _airport(text: str, option: str) -> str:
    if (code := tidy(text)) not in airport_zones():
        raise InputError(f"{option}: {text!r:.60} is not an airport's IATA code, such as ATL.")
    return code


def _zone(airport: str) -> ZoneInfo:
    return ZoneInfo(airport_zones()[airport])


def _number(name: str, value: int | None) -> int:
    return int(_PARAMETERS[name].accept(REQUEST[name] if value is None else value))
