"""Small tables of invented flights, in the Bureau's layouts."""

import csv
import io
import zipfile

from flightspec.reference.routing.history.ingest import ingest

PLAIN = {
    "FL_DATE": "2019-01-15",
    "OP_UNIQUE_CARRIER": "ZZ",
    "OP_CARRIER_FL_NUM": "100",
    "ORIGIN": "JFK",
    "ORIGIN_CITY_NAME": "New York, NY",
    "DEST": "LAX",
    "CRS_DEP_TIME": "0830",
    "CRS_ARR_TIME": "1145",
    "CRS_ELAPSED_TIME": "375.00",
    "DEP_DELAY": "-2.00",
    "ARR_DELAY": "5.00",
    "CANCELLED": "0.00",
    "DIVERTED": "0.00",
    "DIV_REACHED_DEST": "",
    "DIV_ACTUAL_ELAPSED_TIME": "",
    "DIV_ARR_DELAY": "",
    "DIV1_AIRPORT": "",
}
CANCELLED = {"cancelled": "1.00", "dep_delay": "", "arr_delay": ""}
DIVERTED = {"diverted": "1.00", "arr_delay": "", "div_reached_dest": "0.00", "div1_airport": "DEN"}


def row(**changes):
    """A plain flight. A column set to None is left out."""
    cells = PLAIN | {name.upper(): value for name, value in changes.items()}
    return {name: str(value) for name, value in cells.items() if value is not None}


def text(rows, titles=None, **dialect):
    out = io.StringIO()
    writer = csv.writer(out, **{"lineterminator": "\n"} | dialect)
    writer.writerow([(titles or {}).get(name, name) for name in rows[0]])
    writer.writerows(cells.values() for cells in rows)
    return out.getvalue()


def save(path, content):
    path.write_bytes((content if isinstance(content, str) else text(content)).encode())
    return path


def save_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def ingested(folder, content, **options):
    """The store made from one table, given as text or rows."""
    folder.mkdir(exist_ok=True)
    return ingest([save(folder / "flights.csv", content)], folder / "store", **options)


def flights(store):
    return store.flights().collect().to_dicts()
