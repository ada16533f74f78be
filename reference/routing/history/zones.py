"""Take scheduled local clocks to UTC through the airports' time zones."""

from collections.abc import Callable, Mapping
from functools import partial

import polars as pl

from flightspec.reference.routing.history.cells import Dropped
from flightspec.reference.routing.history.settings import LIMITS
from flightspec.reference.routing.history.spelling import DAY


def place_in_time(rows: pl.DataFrame, zones: Mapping[str, str], dropped: Dropped) -> pl.DataFrame:
    """Add `local_departure`, and `departure` and `arrival` in UTC, to `rows`.

    `zones` gives each airport's IANA zone. A row with no clear time is counted in `dropped`.
    """
    for end in ("origin", "destination"):
        rows = dropped.where(rows, ~pl.col(end).is_in(list(zones)), "unknown_zone", end)
    rows = dropped.where(rows, pl.col("origin") == pl.col("destination"), "bad_flight", "origin")
    midnight = pl.col("date").cast(pl.Datetime("us"))
    rows = rows.with_columns(local_departure=midnight + pl.duration(minutes="departure_clock"))
    in_utc = partial(_to_utc, pl.col("local_departure"))
    rows = rows.with_columns(departure=_by_zone(rows, "origin", zones, in_utc))
    rows = dropped.where(rows, pl.col("departure").is_null(), "clock_change", "local_departure")
    if rows["elapsed"].has_nulls():
        from_clock = _by_zone(rows, "destination", zones, _arrival_by_clock) - rows["departure"]
        rows = rows.with_columns(pl.col("elapsed").fill_null(from_clock.dt.total_minutes()))
        has_clock = pl.col("elapsed").is_null() & pl.col("arrival_clock").is_not_null()
        rows = dropped.where(rows, has_clock, "clock_change", "local_departure")
    plausible = pl.col("elapsed").is_between(1, LIMITS["longest_flight"]).fill_null(False)
    rows = dropped.where(rows, ~plausible, "bad_elapsed_time", "elapsed")
    return rows.with_columns(arrival=pl.col("departure") + pl.duration(minutes="elapsed"))


def _by_zone(
    rows: pl.DataFrame, airport: str, zones: Mapping[str, str], instant: Callable[[str], pl.Expr]
) -> pl.Series:
    """Polars converts one zone at a time, so convert each zone's rows and restore their order."""
    zoned = rows.with_columns(zone=pl.col(airport).replace_strict(zones))
    parts = [
        part.select("place", instant=instant(str(zone)))
        for (zone,), part in zoned.with_row_index("place").group_by("zone")
    ]
    if not parts:
        return pl.Series(dtype=pl.Datetime("us", "UTC"))
    return pl.concat(parts).sort("place")["instant"]


def _to_utc(local: pl.Expr, zone: str) -> pl.Expr:
    """Null in the hour that a daylight-saving change skips or repeats."""
    zoned = local.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
    return zoned.dt.convert_time_zone("UTC")


def _arrival_by_clock(zone: str) -> pl.Expr:
    """When the destination's clocks next show the arrival time, whatever the date is there."""
    leaving = pl.col("departure").dt.convert_time_zone(zone).dt.replace_time_zone(None)
    clock = (leaving - leaving.dt.truncate("1d")).dt.total_minutes()
    return _to_utc(leaving + pl.duration(minutes=(pl.col("arrival_clock") - clock) % DAY), zone)
