"""Turn a table's text into flights with dates and UTC times, counting the rows left out."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import partial

import polars as pl

from flightspec.reference.routing.history import LIMITS, spelling
from flightspec.reference.routing.history.airports import with_earlier_codes
from flightspec.reference.routing.history.spelling import (
    DAY,
    ORDERS,
    DateOrder,
    conventional_order,
    read_date,
)
from flightspec.reference.routing.history.tables import LATER_LANDINGS, NAMES, Header
from flightspec.spec import InputError

# Each field's reader, and the reason given to a row whose cell it cannot read.
_NUMBERS: dict[str, tuple[Callable[[str, bool], int | None], str]] = {
    "number": (spelling.read_whole, "bad_flight"),
    "departure_clock": (spelling.read_hhmm, "bad_clock"),
    "cancelled": (spelling.read_flag, "bad_outcome"),
    "diverted": (spelling.read_flag, "bad_outcome"),
    "departure_delay": (spelling.read_whole, "bad_outcome"),
    "arrival_delay": (spelling.read_whole, "bad_outcome"),
    "diversion_reached": (spelling.read_flag, "bad_outcome"),
    "diversion_delay": (spelling.read_whole, "bad_outcome"),
    "diversion_elapsed": (spelling.read_whole, "bad_outcome"),
}
# Either of the first two can stand in for the other, and the month only tells the dates' order.
_SPARE_NUMBERS = {
    "elapsed": spelling.read_whole,
    "arrival_clock": spelling.read_hhmm,
    "month": spelling.read_whole,
}
_NEVER_BLANK = ("number", "departure_clock", "cancelled", "diverted")
_LANDINGS = ("diversion_airport", *LATER_LANDINGS.values())
_CODES = ("carrier", "origin", "destination", *_LANDINGS)


@dataclass
class Dropped:
    """How many of a table's rows were left out for each reason, and one example of each."""

    header: Header
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def where(self, rows: pl.DataFrame, bad: pl.Expr, reason: str, shown: str) -> pl.DataFrame:
        """Drop the `bad` rows, counted under `reason`. The example quotes the column `shown`."""
        unusable = rows.select("row", shown, bad=bad).filter("bad")
        if unusable.is_empty():
            return rows
        row, value, _ = unusable.row(0)
        title = self.header.title(shown) if shown in NAMES else shown.replace("_", " ")
        quoted = "empty" if value in (None, "") else repr(str(value)[:40])
        self.counts[reason] += unusable.height
        self.examples.setdefault(reason, f"row {row}: {title} is {quoted}")
        return rows.filter(~bad)


def read_cells(piece: pl.DataFrame, dropped: Dropped) -> pl.DataFrame:
    """Read a `piece` of a table into codes and whole numbers, counting bad rows in `dropped`.

    Dates stay text until the whole file has shown whether the day or the month comes first.
    """
    rows = piece.with_columns(_tidied(piece[name]) for name in NAMES)
    rows = rows.filter(pl.any_horizontal(pl.col(name) != "" for name in NAMES))
    for name in _CODES:
        code = pl.when(pl.col(name).str.contains(r"^[A-Z0-9() ]{2,8}$")).then(name)
        if name not in _LANDINGS:
            rows = dropped.where(rows, code.is_null(), "bad_flight", name)
        rows = rows.with_columns(code)
    for name, (read, reason) in _NUMBERS.items():
        rows = rows.with_columns(value=_numbers(rows[name], read))
        needed = pl.lit(name in _NEVER_BLANK) | (pl.col(name) != "")
        rows = dropped.where(rows, pl.col("value").is_null() & needed, reason, name)
        rows = rows.drop(name).rename({"value": name})
    rows = rows.with_columns(_numbers(rows[name], read) for name, read in _SPARE_NUMBERS.items())
    return _with_last_landing(rows).with_columns(with_earlier_codes())


def _with_last_landing(rows: pl.DataFrame) -> pl.DataFrame:
    """Name the last landing as the diversion airport of a flight that never arrived."""
    reached = pl.col("diversion_reached") == 1
    landing = pl.when(reached).then("diversion_airport").otherwise(pl.coalesce(_LANDINGS[::-1]))
    return rows.with_columns(diversion_airport=landing).drop(LATER_LANDINGS.values())


def _tidied(column: pl.Series) -> pl.Series:
    """Tidy a column. It has few distinct cells, so reading each once in Python is quick."""
    column = column.fill_null("")
    changes = {text: tidy for text in column.unique() if (tidy := spelling.tidy(text)) != text}
    return column.replace(changes) if changes else column


def _numbers(column: pl.Series, read: Callable[[str, bool], int | None]) -> pl.Series:
    texts = column.unique()
    three_decimals = spelling.has_three_decimals(texts.to_list())
    values = pl.Series([read(text, three_decimals) for text in texts], dtype=pl.Int32)
    return column.replace_strict(texts, values, return_dtype=pl.Int32).cast(pl.Int32)


def read_dates(
    cells: Iterable[tuple[str, int | None]], stated: DateOrder | None, source: str
) -> dict[str, date]:
    """Each readable date by its text, from `cells`: pairs of that text and the month column.

    The order of day and month is the one that the file proves, else the `stated` one, else the one
    customary for the spelling. `source` names the file in an error's message.
    """
    readings: dict[str, dict[DateOrder, date]] = {}
    proofs: dict[DateOrder, str] = {}
    for text, month in cells:
        days = readings[text] = {order: day for order in ORDERS if (day := read_date(text, order))}
        fitting = [order for order, day in days.items() if month in (None, day.month)]
        if len(fitting) == 1:
            proofs.setdefault(fitting[0], text)
    if len(proofs) == 1:
        (order,) = proofs
    elif stated:
        order = stated
    elif proofs:
        raise InputError(
            f"{source} mixes dates with the month first ({proofs['month-first']!r}) and the day "
            f"first ({proofs['day-first']!r}). Download it again, or keep one kind with "
            "--date-order month-first or --date-order day-first."
        )
    else:
        order = _customary_order(readings, source)
    return {text: days[order] for text, days in readings.items() if order in days}


def _customary_order(readings: dict[str, dict[DateOrder, date]], source: str) -> DateOrder:
    unsettled = [text for text, days in readings.items() if len(set(days.values())) > 1]
    if not unsettled:
        return ORDERS[0]
    customs = {conventional_order(text) for text in unsettled}
    if len(customs) == 1 and (custom := customs.pop()):
        return custom
    either = " or ".join(f"{day.day} {day:%B %Y}" for day in readings[unsettled[0]].values())
    raise InputError(
        f"{source} has ambiguous dates: {unsettled[0]!r} could be {either}, and no other row "
        "settles it. Say which with --date-order month-first or --date-order day-first."
    )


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
    """Each row's `instant` in its airport's zone. Polars converts only one zone at a time."""
    zoned = rows.with_columns(zone=pl.col(airport).replace_strict(zones))
    parts = [
        part.select("place", instant=instant(str(zone)))
        for (zone,), part in zoned.with_row_index("place").group_by("zone")
    ]
    if not parts:
        return pl.Series(dtype=pl.Datetime("us", "UTC"))
    return pl.concat(parts).sort("place")["instant"]


def _to_utc(local: pl.Expr, zone: str) -> pl.Expr:
    """A local time in UTC, or null in the hour that a clock change skips or repeats."""
    zoned = local.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
    return zoned.dt.convert_time_zone("UTC")


def _arrival_by_clock(zone: str) -> pl.Expr:
    """When the destination's clocks next show the arrival time, whatever the date is there."""
    leaving = pl.col("departure").dt.convert_time_zone(zone).dt.replace_time_zone(None)
    clock = (leaving - leaving.dt.truncate("1d")).dt.total_minutes()
    return _to_utc(leaving + pl.duration(minutes=(pl.col("arrival_clock") - clock) % DAY), zone)
