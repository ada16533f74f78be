"""Find a table's header, and our fields in it, in each of the Bureau's three styles."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass

from flightspec.spec import InputError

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
_SEPARATORS = ",;\t|"
_FIELDS_OF_A_HEADER = 3  # fewer could be words of a title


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


def find_header(lines: Iterable[str]) -> Header | None:
    """The first of `lines` that names flight columns. No line after it is consumed."""
    for number, line in enumerate(lines, start=1):
        for separator in _SEPARATORS:
            titles = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            places = _places(titles)
            if len(places) >= _FIELDS_OF_A_HEADER:
                return Header(number, separator, titles, places)
    return None


def require_columns(header: Header, source: str) -> None:
    """Refuse a `header` that lacks a needed column. `source` names its table in the message."""
    missing = [
        f"{field.replace('_', ' ')} ({' or '.join(names[:2])})"
        for field, names in NAMES.items()
        if field not in header.places and field not in _OPTIONAL
    ]
    if not {"elapsed", "arrival_clock"} & header.places.keys():
        either = " or ".join(NAMES["elapsed"] + NAMES["arrival_clock"])
        missing.append(f"scheduled arrival ({either})")
    if missing:
        raise InputError(
            f"{source} has no column for the {'; the '.join(missing)}. "
            "Download it again with every field selected."
        )


def _places(titles: list[str]) -> dict[str, int]:
    found = {_letters(title): place for place, title in reversed(list(enumerate(titles)))}
    return {
        field: found[_letters(name)]
        for field, names in NAMES.items()
        for name in reversed(names)
        if _letters(name) in found
    }


def _letters(title: str) -> str:
    return re.sub(r"[^a-z0-9]", "", title.lower())
