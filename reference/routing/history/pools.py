"""Give each flight the whole rows of the first group of comparable flights that is large enough."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from flightspec.reference.routing.history.settings import POOLS
from flightspec.reference.routing.history.store import KEY

_HOURS = POOLS["block_hours"]
_BLOCKS = {hour: f"{hour:02}-{hour + _HOURS:02}h" for hour in range(0, 24, _HOURS)}
_SEASONS = {month: POOLS["seasons"][month % 12 // 3] for month in range(1, 13)}
# A network's row, from the store's columns.
_ROW = {
    "id": pl.col("id"),
    "cancelled": pl.col("cancelled"),
    "diverted": pl.col("diverted"),
    "reached": pl.col("diversion_reached").fill_null(False),
    "dep_delay": pl.col("departure_delay"),
    "arr_delay": pl.col("arrival_delay"),
    "div_delay": pl.col("diversion_delay"),
    "div_elapsed": pl.col("diversion_elapsed"),
    "div_airport": pl.col("diversion_airport"),
}


@dataclass(frozen=True)
class Group:
    """Comparable flights, and the scheduled ones that take them as their pool."""

    name: str
    level: str
    rows: pl.DataFrame
    flights: list[str]

    def pool(self) -> dict[str, Any]:
        """The group as a pool of a network file."""
        low_support = self.rows.height < POOLS["support"]
        return {"level": self.level, "low_support": low_support, "rows": self.rows.to_dicts()}


def with_traits(flights: pl.LazyFrame) -> pl.LazyFrame:
    """Add to `flights` the route, season and time block that pools group by, and a unique id."""
    local = pl.col("local_departure")
    minutes = (local - pl.col("date").cast(pl.Datetime("us"))).dt.total_minutes()
    clock = (minutes // 60 * 100 + minutes % 60).cast(pl.String).str.zfill(4)
    route, day = pl.format("{}-{}", "origin", "destination"), pl.col("date").dt.strftime("%Y%m%d")
    return flights.with_columns(
        id=pl.format("{}{}-{}-{}-{}", "carrier", "number", route, day, clock),
        route=route,
        season=pl.col("date").dt.month().replace_strict(_SEASONS),
        block=(local.dt.hour() // _HOURS * _HOURS).replace_strict(_BLOCKS),
    )


def comparable_groups(schedule: pl.DataFrame, history: pl.LazyFrame) -> list[Group]:
    """Groups of rows from `history`, such that each flight of `schedule` belongs to one.

    A route that the history lacks gets an empty group.
    """
    on_routes = history.join(schedule.lazy(), on=["origin", "destination"], how="semi")
    past, groups = with_traits(on_routes).collect(), []
    for level in POOLS["levels"]:
        served = schedule
        if level != POOLS["levels"][-1]:
            large = past.group_by(level).len().filter(pl.col("len") >= POOLS["support"])
            served = schedule.join(large, on=level, how="semi")
        groups += _groups(served, past, level)
        schedule = schedule.join(served, on="id", how="anti")
    return groups


def _groups(flights: pl.DataFrame, past: pl.DataFrame, level: list[str]) -> list[Group]:
    # A world draws a row by its place, so the order must not depend on the order of ingests.
    alike = past.join(flights, on=level, how="semi").sort(KEY).select(*level, **_ROW)
    rows = alike.partition_by(level, as_dict=True, include_key=False)
    return [
        Group(" ".join(key), "+".join(level), rows.get(key, pl.DataFrame()), part["id"].to_list())
        for key, part in flights.partition_by(level, as_dict=True).items()
    ]
