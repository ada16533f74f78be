"""A month of invented flights in the Bureau's full layout of 110 columns."""

import zipfile
from datetime import date

import numpy as np
import polars as pl

AIRPORTS = ["ATL", "ORD", "DFW", "DEN", "LAX", "JFK", "SEA", "PHX", "MIA", "DTW", "HNL", "ANC"]
PLACE = "AIRPORT_ID AIRPORT_SEQ_ID CITY_MARKET_ID - CITY_NAME STATE_ABR STATE_FIPS STATE_NM WAC"
LANDING = (
    "AIRPORT AIRPORT_ID AIRPORT_SEQ_ID WHEELS_ON TOTAL_GTIME LONGEST_GTIME WHEELS_OFF TAIL_NUM"
)
AT_EACH_END = " ".join(
    f"{end}_{name}".removesuffix("_-") for end in ("ORIGIN", "DEST") for name in PLACE.split()
)
FLOWN = f"""
    YEAR QUARTER MONTH DAY_OF_MONTH DAY_OF_WEEK FL_DATE OP_UNIQUE_CARRIER OP_CARRIER_AIRLINE_ID
    OP_CARRIER TAIL_NUM OP_CARRIER_FL_NUM
    {AT_EACH_END}
    CRS_DEP_TIME DEP_TIME DEP_DELAY DEP_DELAY_NEW DEP_DEL15 DEP_DELAY_GROUP DEP_TIME_BLK TAXI_OUT
    WHEELS_OFF WHEELS_ON TAXI_IN CRS_ARR_TIME ARR_TIME ARR_DELAY ARR_DELAY_NEW ARR_DEL15
    ARR_DELAY_GROUP ARR_TIME_BLK CANCELLED CANCELLATION_CODE DIVERTED CRS_ELAPSED_TIME
    ACTUAL_ELAPSED_TIME AIR_TIME FLIGHTS DISTANCE DISTANCE_GROUP
""".split()
MOSTLY_EMPTY = [
    *("CARRIER_DELAY", "WEATHER_DELAY", "NAS_DELAY", "SECURITY_DELAY", "LATE_AIRCRAFT_DELAY"),
    *("FIRST_DEP_TIME", "TOTAL_ADD_GTIME", "LONGEST_ADD_GTIME", "DIV_AIRPORT_LANDINGS"),
    *("DIV_REACHED_DEST", "DIV_ACTUAL_ELAPSED_TIME", "DIV_ARR_DELAY", "DIV_DISTANCE"),
    *(f"DIV{landing}_{name}" for landing in range(1, 6) for name in LANDING.split()),
    "",  # each line ends with a comma
]


def write_month(path, month, rows):
    """A zip of one CSV file, in which every row is usable and no flight repeats."""
    rng, place = np.random.default_rng(month), np.arange(rows)
    origin = rng.integers(len(AIRPORTS), size=rows)
    destination = (origin + rng.integers(1, len(AIRPORTS), size=rows)) % len(AIRPORTS)
    days = pl.Series([date(2019, month, day) for day in range(1, 29)])

    def minutes(values):
        return pl.Series(values).cast(pl.String) + ".00"

    def clock():
        hhmm = 100 * rng.integers(5, 24, size=rows) + rng.integers(60, size=rows)
        return pl.Series(hhmm).cast(pl.String).str.zfill(4)

    known = {
        "MONTH": pl.lit(month),
        "FL_DATE": days.gather(place % 28),
        "OP_UNIQUE_CARRIER": pl.Series(["WW", "XX", "YY", "ZZ"]).gather(place // 28 % 4),
        "OP_CARRIER_FL_NUM": place // (28 * 4),
        "ORIGIN": pl.Series(AIRPORTS).gather(origin),
        "DEST": pl.Series(AIRPORTS).gather(destination),
        "ORIGIN_CITY_NAME": pl.lit("Some City, ST"),
        "DEST_CITY_NAME": pl.lit("Another City, ST"),
        "CRS_DEP_TIME": clock(),
        "CRS_ARR_TIME": clock(),
        "CRS_ELAPSED_TIME": minutes(rng.integers(40, 400, size=rows)),
        "DEP_DELAY": minutes(rng.geometric(0.03, size=rows) - 15),
        "ARR_DELAY": minutes(rng.geometric(0.03, size=rows) - 25),
        "CANCELLED": minutes(rng.binomial(1, 0.02, size=rows)),
        "DIVERTED": minutes(rng.binomial(1, 0.002, size=rows)),
    }
    filler = minutes(rng.integers(100, 999, size=rows))
    columns = {name: known.get(name, filler) for name in FLOWN}
    table = pl.select(**columns, **dict.fromkeys(MOSTLY_EMPTY, pl.lit("")))
    assert table.shape == (rows, 110)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("readme.html", "<p>Invented flights.</p>")
        archive.writestr(f"2019_{month}.csv", table.write_csv())
    return path
