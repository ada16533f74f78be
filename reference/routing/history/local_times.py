"""Dates, ranges and local times as people type them."""

import re
from calendar import monthrange
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from flightspec.reference.routing.history.spelling import (
    ORDERS,
    conventional_order,
    read_clock,
    read_date,
    tidy,
)
from flightspec.reference.routing.request import make_request, parameter_on
from flightspec.spec import InputError

MINUTE = timedelta(minutes=1)
_DAYS_LATER = re.compile(r"(.+?) ?\(?\+ ?(\d) ?(?:D|DAYS?)?\)?")
_WITH_OFFSET = re.compile(r"\d{4}-\d\d-\d\d[T ][\d:]+(Z|[+-]\d\d:?\d\d)")
_BETWEEN_DATES = re.compile(r" ?(?:\.\.+|:|–| TO | - |(?<=-\d\d)[/, ]+(?=\d{4}-)) ?")


def typed_date(text: str, option: str) -> date:
    """The date in `text`. `option` names where it was typed, in an error's message."""
    words = tidy(text)
    custom = conventional_order(words)
    days = {read_date(words, order) for order in ([custom] if custom else ORDERS)}
    readings = sorted(day for day in days if day)
    if not readings:
        raise InputError(f"{option}: {text!r:.60} is not a date. Write it like 2019-01-15.")
    if len(readings) > 1:
        raise InputError(f"{option}: {text!r} is ambiguous. Write {readings[0]} or {readings[1]}.")
    return readings[0]


def typed_range(text: str, option: str) -> tuple[date, date]:
    """The first and last day of `text`, a range `FIRST..LAST` of dates or of months like 2019-01.

    `option` names where it was typed, in an error's message.
    """
    ends = _BETWEEN_DATES.split(tidy(text), maxsplit=1)
    first, last = _days_of(ends[0], option)[0], _days_of(ends[-1], option)[1]
    if first > last:
        raise InputError(f"{option}: the range starts on {first}, after its end on {last}.")
    return first, last


def _days_of(text: str, option: str) -> tuple[date, date]:
    if re.fullmatch(r"\d{4}-\d\d?", text):
        first = typed_date(f"{text}-01", option)
        return first, first.replace(day=monthrange(first.year, first.month)[1])
    day = typed_date(text, option)
    return day, day


def typed_time(
    text: str, option: str, day: date, zone: ZoneInfo, after: datetime | None = None
) -> datetime:
    """The instant, in UTC, that `text` names on the clocks of `zone`.

    A time with no date is on `day`, or on the first day from then that puts it later than `after`.
    `option` names where it was typed, in an error's message.
    """
    words = tidy(text)
    if _WITH_OFFSET.fullmatch(words):
        try:
            return datetime.fromisoformat(words).astimezone(UTC)
        except (ValueError, OverflowError):
            raise _not_a_time(text, option) from None
    if (clock := read_clock(words)) is not None:
        while after and _local(day, clock, zone) <= after:
            day += timedelta(days=1)
    elif later := _DAYS_LATER.fullmatch(words):
        day, clock = day + timedelta(days=int(later[2])), read_clock(later[1])
    else:
        day, clock = _date_and_clock(words, option) or (day, None)
    if clock is None:
        raise _not_a_time(text, option)
    return _unambiguous(_local(day, clock, zone), option)


def _date_and_clock(words: str, option: str) -> tuple[date, int] | None:
    for gap in re.finditer(r",? (?:AT )?|(?<=\d)T", words):
        day, clock = words[: gap.start()], read_clock(words[gap.end() :])
        if clock is not None and any(read_date(day, order) for order in ORDERS):
            return typed_date(day, option), clock
    return None


def _local(day: date, clock: int, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone) + timedelta(minutes=clock)


def _unambiguous(local: datetime, option: str) -> datetime:
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise InputError(
            f"{option}: the clocks of {local.tzinfo} skip or repeat {local:%H:%M on %Y-%m-%d}. "
            f"Give another time, or one with its offset, like {local.isoformat('T', 'minutes')}."
        )
    return local.astimezone(UTC)


def _not_a_time(text: str, option: str) -> InputError:
    return InputError(
        f"{option}: {text!r:.60} is not a time. Write the airport's own clock, with no zone: "
        "18:30, 6:30pm, 1830, 07:00+1 for the next day, or 2019-01-16 07:00."
    )


def with_minutes(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A request's `settings`, with each local time like `18:30` put in the network's minutes."""
    request = make_request(
        **{key: settings.get(key) for key in ("network", "origin", "destination")}
    )
    network, epoch = request.network, request.network.epoch
    here, there = (network.airports[code].zone for code in (request.origin, request.destination))
    if not (epoch and here and there):
        return dict(settings)
    numbers = {**settings, "network": network}
    day = epoch.astimezone(ZoneInfo(here)).date()
    for name, zone in (("ready", here), ("deadline", there), ("horizon", there)):
        if isinstance(text := settings.get(name), str):
            after = None
            if name != "ready":
                ready = parameter_on(network, "ready").accept(numbers.get("ready", request.ready))
                after = epoch + ready * MINUTE
            if name == "horizon":
                due = numbers.get("deadline", request.deadline)
                after = epoch + (parameter_on(network, "deadline").accept(due) - 1) * MINUTE
            numbers[name] = (typed_time(text, name, day, ZoneInfo(zone), after) - epoch) // MINUTE
    return numbers
