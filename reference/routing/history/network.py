"""Build a routing network from one day's real schedule, with pools of comparable past flights."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

from flightspec.reference.routing import Network, load_network
from flightspec.reference.routing.history import LIMITS, POOLS, REQUEST
from flightspec.reference.routing.history.journey import TripQuery, on_the_way, scheduled
from flightspec.reference.routing.history.store import KEY, HistoryStore
from flightspec.reference.routing.network import FORMAT
from flightspec.spec import InputError, schema

DateRange = tuple[date, date]
_MOST_SLOTS = schema("network")["properties"]["slots"]["maximum"]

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


def build_network(
    store: HistoryStore,
    journey: TripQuery,
    *,
    fit: DateRange | None = None,
    slots: int | None = None,
    all_flights: bool = False,
) -> Network:
    """The network for the trip `journey`, from the flights in `store`.

    With `fit`, a first and a last day, policies plan on those dates and worlds draw from the
    others. `slots` is how many flights are bookable at once; by default, the busiest airport's.
    `all_flights` keeps the routes that cannot lead to the destination.
    """
    if not store.rows:
        raise InputError(f"{store.folder} has no flights yet. Ingest some first.")
    history = store.flights()
    whole_day = scheduled(history, journey)
    chosen = whole_day if all_flights else on_the_way(whole_day, journey)
    schedule = with_traits(chosen.lazy()).collect()
    pools, pools_of = _pools(schedule, history, journey.day, fit)
    return load_network(
        {
            "format": FORMAT,
            "name": f"{journey.origin}-{journey.destination}-{journey.day}",
            "description": "Chances under a model of the past, not forecasts.",
            "source": {
                "date": str(journey.day),
                "fit": fit and [str(day) for day in fit],
                "flights_scheduled": whole_day.height,
            },
            "epoch": journey.epoch.isoformat(),
            "slots": _slots_for(schedule) if slots is None else slots,
            "untimed_diversion": "unresolved_diversion",
            **_request_and_limits(journey),
            "airports": store.airports({*schedule["origin"], *schedule["destination"]}),
            "flights": [_flight(f, journey) | pools_of[f["id"]] for f in schedule.to_dicts()],
            "pools": pools,
        }
    )


def _pools(
    schedule: pl.DataFrame, history: pl.LazyFrame, day: date, fit: DateRange | None
) -> tuple[dict[str, Any], dict[str, dict[str, str]]]:
    """The pools by name, and the names of each flight's outcome pool and planning pool."""
    pools, size = {}, 0
    pools_of: dict[str, dict[str, str]] = {id_: {} for id_ in schedule["id"]}
    for role, name, group in _groups(schedule, history, day, fit):
        if (size := size + group.rows.height) > LIMITS["network_rows"]:
            raise InputError(
                f"The pools of these {schedule.height:,} flights have more than "
                f"{LIMITS['network_rows']:,} rows. Lower --max-attempts, bring --ready and "
                "--horizon closer, or use a folder with fewer months."
            )
        pools[name] = group
        for id_ in group.flights:
            pools_of[id_][role] = name
    return {name: group.pool() for name, group in pools.items()}, pools_of


def _groups(
    schedule: pl.DataFrame, history: pl.LazyFrame, day: date, fit: DateRange | None
) -> Iterator[tuple[str, str, Group]]:
    dates = pl.col("date")
    drawn, planned = history, history
    if fit:
        fitted = dates.is_between(*fit) & ~dates.is_in([day, *schedule["date"].unique()])
        drawn, planned = history.filter(~fitted), history.filter(fitted)
        if planned.head(1).collect().is_empty():
            raise InputError(
                f"--fit: from {fit[0]} to {fit[1]} the history has no flights, "
                "other than on the days of the trip."
            )
    for group in comparable_groups(schedule, drawn):
        yield "pool", group.name, group
    # A flight after midnight must not be planned on its own outcome either.
    for (own_day,), flights in schedule.group_by("date"):
        left_out = sorted({day, own_day})
        for group in comparable_groups(flights, planned.filter(~dates.is_in(left_out))):
            without = " and ".join(map(str, left_out))
            yield "planning_pool", f"{group.name} for planning, without {without}", group


def _request_and_limits(journey: TripQuery) -> dict[str, Any]:
    times = {"ready": journey.ready, "deadline": journey.deadline, "horizon": journey.horizon}
    minutes = {name: journey.minute(instant) for name, instant in times.items()}
    route = {"origin": journey.origin, "destination": journey.destination}
    numbers = {"buffer": journey.buffer, "max_attempts": journey.max_attempts}
    # Outside these hours the network has no flights, so a request may only narrow them.
    limits = {name: [minutes["ready"], minutes["horizon"]] for name in minutes}
    return {"request": route | minutes | numbers, "limits": limits}


def _slots_for(schedule: pl.DataFrame) -> int:
    """Enough slots that no airport's later flights are hidden behind its earlier ones."""
    busiest = max(schedule["origin"].unique_counts())
    return int(min(max(REQUEST["slots"], busiest), _MOST_SLOTS))


def _flight(flight: dict[str, Any], journey: TripQuery) -> dict[str, Any]:
    return {
        "id": flight["id"],
        "origin": flight["origin"],
        "dest": flight["destination"],
        "depart": journey.minute(flight["departure"]),
        "arrive": journey.minute(flight["arrival"]),
        "carrier": flight["carrier"],
        "number": str(flight["number"]),
    }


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
        groups += _groups_at_level(served, past, level)
        schedule = schedule.join(served, on="id", how="anti")
    return groups


def _groups_at_level(flights: pl.DataFrame, past: pl.DataFrame, level: list[str]) -> list[Group]:
    # A world draws a row by its place, so the order must not depend on the order of ingests.
    alike = past.join(flights, on=level, how="semi").sort(KEY).select(*level, **_ROW)
    rows = alike.partition_by(level, as_dict=True, include_key=False)
    return [
        Group(" ".join(key), "+".join(level), rows.get(key, pl.DataFrame()), part["id"].to_list())
        for key, part in flights.partition_by(level, as_dict=True).items()
    ]
