"""Find the tables in a CSV file or a zip, in each of the Bureau's styles, and read their text."""

import io
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import polars as pl

from flightspec.reference.routing.history import LIMITS
from flightspec.spec import InputError
from flightspec.spec.support.tables import find_headers, plain_title

LATER_LANDINGS = {number: f"landing_{number}" for number in range(2, 6)}
# The first name present is used. The operating carrier comes before the marketing one, so that a
# flight has one key whichever of the Bureau's tables it came from.
NAMES = {
    "date": ("FL_DATE", "FlightDate"),
    "month": ("MONTH",),
    "carrier": (
        *("OP_UNIQUE_CARRIER", "Reporting_Airline", "Operating_Airline", "OP_CARRIER"),
        *("IATA_CODE_Reporting_Airline", "IATA_Code_Operating_Airline", "UNIQUE_CARRIER"),
        *("MKT_UNIQUE_CARRIER", "Marketing_Airline_Network", "MKT_CARRIER"),
        *("IATA_Code_Marketing_Airline", "CARRIER"),
    ),
    "number": (
        *("OP_CARRIER_FL_NUM", "Flight_Number_Reporting_Airline"),
        *("Flight_Number_Operating_Airline", "MKT_CARRIER_FL_NUM"),
        *("Flight_Number_Marketing_Airline", "FL_NUM", "FlightNum"),
    ),
    "origin": ("ORIGIN", "Origin"),
    "destination": ("DEST", "Dest"),
    "departure_clock": ("CRS_DEP_TIME", "CRSDepTime"),
    "arrival_clock": ("CRS_ARR_TIME", "CRSArrTime"),
    "elapsed": ("CRS_ELAPSED_TIME", "CRSElapsedTime"),
    "cancelled": ("CANCELLED", "Cancelled"),
    "diverted": ("DIVERTED", "Diverted"),
    "departure_delay": ("DEP_DELAY", "DepDelay"),
    "arrival_delay": ("ARR_DELAY", "ArrDelay"),
    "diversion_reached": ("DIV_REACHED_DEST", "DivReachedDest"),
    "diversion_delay": ("DIV_ARR_DELAY", "DivArrDelay"),
    "diversion_elapsed": ("DIV_ACTUAL_ELAPSED_TIME", "DivActualElapsedTime"),
    "diversion_airport": ("DIV1_AIRPORT", "Div1Airport"),
    **{name: (f"DIV{n}_AIRPORT", f"Div{n}Airport") for n, name in LATER_LANDINGS.items()},
}
DIVERSION_FIELDS = tuple(field for field in NAMES if field.startswith("diversion_"))
_OPTIONAL = ("month", "arrival_clock", "elapsed", *DIVERSION_FIELDS, *LATER_LANDINGS.values())
_FIELDS_OF_A_HEADER = 3  # fewer could be words of a title

PIECE_CHARACTERS = 16_000_000
_LONGEST_LINE = LIMITS["line_characters"]
# zipfile raises RuntimeError for a password, and its subclass for an unknown compression.
_UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Header:
    """A table's row of column titles, on the `line` that counts from 1."""

    line: int
    separator: str
    titles: list[str]
    places: dict[str, int]
    """Where each of our fields that the table has is found."""

    def title(self, field: str) -> str:
        """The table's own title for one of our fields, or the usual one if it has none."""
        return self.titles[self.places[field]].strip() if field in self.places else NAMES[field][0]


def _places(titles: list[str]) -> dict[str, int]:
    found = {plain_title(title): place for place, title in reversed(list(enumerate(titles)))}
    return {
        field: found[plain_title(name)]
        for field, names in NAMES.items()
        for name in reversed(names)
        if plain_title(name) in found
    }


@dataclass(frozen=True)
class Table:
    """A CSV file of flights, on its own or as a member of a zip."""

    path: Path
    member: str | None
    header: Header

    def __str__(self) -> str:
        return f"{self.member!r} in {self.path}" if self.member else str(self.path)


def find_tables(path: Path) -> list[Table]:
    """The tables of flights in the CSV file or zip at `path`. Each has the columns needed."""
    tables = []
    for member in _members(path):
        with _opened(path, member) as text:
            lines = (text.readline(_LONGEST_LINE) for _ in range(LIMITS["title_lines"] + 1))
            headers = find_headers(lines, lambda row: len(_places(row)) >= _FIELDS_OF_A_HEADER)
            if header := next(headers, None):
                tables.append(Table(path, member, Header(*header, _places(header.titles))))
    if not tables:
        raise InputError(
            f"{path} has no header of flight columns, such as {', '.join(NAMES['date'])} or "
            f"{NAMES['origin'][0]}. Give an on-time performance table, saved as CSV in UTF-8."
        )
    for table in tables:
        _require_columns(table)
    return tables


def _require_columns(table: Table) -> None:
    missing = [
        f"{field.replace('_', ' ')} ({' or '.join(names[:2])})"
        for field, names in NAMES.items()
        if field not in table.header.places and field not in _OPTIONAL
    ]
    if not {"elapsed", "arrival_clock"} & table.header.places.keys():
        either = " or ".join(NAMES["elapsed"] + NAMES["arrival_clock"])
        missing.append(f"scheduled arrival ({either})")
    if missing:
        raise InputError(
            f"{table} has no column for the {'; the '.join(missing)}. "
            "Download it again with every field selected."
        )


def read_pieces(table: Table) -> Generator[pl.DataFrame, None, None]:
    """The rows of `table` as text, in pieces, with `row` numbered as a spreadsheet shows it."""
    row = table.header.line + 1
    with _opened(table.path, table.member) as text:
        for _ in range(table.header.line):
            text.readline(_LONGEST_LINE)
        while piece := text.read(PIECE_CHARACTERS):
            try:
                cells = _split(piece + _rest_of_row(text, piece), table.header)
            except (ValueError, pl.exceptions.PolarsError):
                raise InputError(
                    f"{table} is damaged or cut short: at or after row {row:,}, a quotation mark "
                    f"is not closed or a line is over {_LONGEST_LINE:,} characters long."
                ) from None
            yield cells.with_row_index("row", offset=row)
            row += cells.height


def _members(path: Path) -> list[str | None]:
    with _explained(path):
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a pipe. Name zip or CSV files.")
        if path.suffix.lower() != ".zip" and not zipfile.is_zipfile(path):
            return [None]
        with zipfile.ZipFile(path) as archive:
            listed = archive.infolist()
    if len(listed) > LIMITS["zip_members"]:
        raise InputError(f"{path} holds more than {LIMITS['zip_members']:,} files.")
    members = [member for member in listed if member.filename.lower().endswith(".csv")]
    if not members:
        raise InputError(f"{path} holds no CSV file. If it is a workbook, save it as CSV.")
    # zipfile never yields more than the declared size, so the declaration can be trusted.
    if sum(member.file_size for member in members) > LIMITS["unpacked_bytes"]:
        raise InputError(
            f"{path} unpacks to more than {LIMITS['unpacked_bytes'] / 1e9:g} GB. "
            "Give the monthly archives one by one."
        )
    return [member.filename for member in members]


@contextmanager
def _opened(path: Path, member: str | None) -> Iterator[IO[str]]:
    with _explained(path), ExitStack() as stack:
        raw = stack.enter_context(path.open("rb"))
        data = stack.enter_context(zipfile.ZipFile(raw)).open(member) if member else raw
        # Only codes and numbers are kept, so a city's name in another encoding does no harm.
        yield stack.enter_context(io.TextIOWrapper(data, encoding="utf-8-sig", errors="replace"))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise InputError(f"Cannot read {path}: {cause}.") from None


def _rest_of_row(text: IO[str], piece: str) -> str:
    """Read on to the end of the piece's last row, past any line break inside quotation marks."""
    lines, quotes, room = [], piece.count('"'), _LONGEST_LINE
    while line := text.readline(room):
        lines.append(line)
        quotes, room = quotes + line.count('"'), room - len(line)
        if quotes % 2 == 0 and line.endswith("\n"):
            break
    if quotes % 2 or not room:
        raise ValueError("the row does not end")
    return "".join(lines)


def _split(piece: str, header: Header) -> pl.DataFrame:
    separator = header.separator
    # A header of our own fixes the width, whatever the piece's first row looks like.
    numbered = separator.join(map(str, range(len(header.titles))))
    unpadded = piece.replace(f'{separator} "', f'{separator}"')
    cells = pl.read_csv(
        f"{numbered}\n{unpadded}".encode(),
        separator=separator,
        columns=[str(place) for place in sorted(header.places.values())],
        infer_schema=False,
        truncate_ragged_lines=True,
    )
    absent = pl.lit(None, pl.String)
    return cells.select(
        (pl.col(str(header.places[field])) if field in header.places else absent).alias(field)
        for field in NAMES
    )
