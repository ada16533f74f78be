"""Turn a table's text into values, counting the rows that cannot be used."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

from flightspec.reference.routing.history import spelling
from flightspec.reference.routing.history.airports import with_earlier_codes
from flightspec.reference.routing.history.columns import LATER_LANDINGS, NAMES, Header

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
    """A flight that never reached its destination ended at the last airport it was diverted to."""
    reached = pl.col("diversion_reached") == 1
    landing = pl.when(reached).then("diversion_airport").otherwise(pl.coalesce(_LANDINGS[::-1]))
    return rows.with_columns(diversion_airport=landing).drop(LATER_LANDINGS.values())


def _tidied(column: pl.Series) -> pl.Series:
    """A column has few distinct cells, so reading each of them once in Python is quick."""
    column = column.fill_null("")
    changes = {text: tidy for text in column.unique() if (tidy := spelling.tidy(text)) != text}
    return column.replace(changes) if changes else column


def _numbers(column: pl.Series, read: Callable[[str, bool], int | None]) -> pl.Series:
    texts = column.unique()
    three_decimals = spelling.has_three_decimals(texts.to_list())
    values = pl.Series([read(text, three_decimals) for text in texts], dtype=pl.Int32)
    return column.replace_strict(texts, values, return_dtype=pl.Int32).cast(pl.Int32)
