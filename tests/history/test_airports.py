"""Airports that are renamed, close, or drop out of `airportsdata` after an ingest."""

import json

import airportsdata
import pytest

from flightspec.reference.routing.history import airports
from flightspec.reference.routing.history.journey import read_journey
from flightspec.reference.routing.history.network import build_network
from flightspec.reference.routing.history.store import MANIFEST, open_store
from flightspec.spec import InputError
from tests.history.tables import flights, ingested, row
from tests.reports.helpers import run

DAY = "2019-01-15"
TODAY = airportsdata.load("IATA")
PALM_BEACH = TODAY.get("PBI") or TODAY["DJT"]


@pytest.fixture
def relist(monkeypatch):
    """Stand in for another version of `airportsdata`. An airport set to None is not in it."""

    def change(**changes):
        listed = {code: airport for code, airport in (TODAY | changes).items() if airport}
        monkeypatch.setattr(airportsdata, "load", lambda kind: listed)
        airports.listed_airports.cache_clear()

    yield change
    airports.listed_airports.cache_clear()


def network(store, origin, destination, day=DAY):
    return build_network(store, read_journey(origin, destination, day, store=store))


def with_manifest(store, **changes):
    manifest = {key: part for key, part in (store.manifest | changes).items() if part is not None}
    (store.folder / MANIFEST).write_text(json.dumps(manifest))
    return open_store(store.folder)


@pytest.mark.parametrize(("listed", "unlisted"), [("PBI", "DJT"), ("DJT", "PBI")])
def test_a_renamed_airport_is_one_airport(listed, unlisted, relist, tmp_path):
    relist(**{listed: PALM_BEACH, unlisted: None})
    store = ingested(
        tmp_path, [row(dest="PBI"), row(dest="DJT"), row(dest="DJT", fl_date="2019-01-16")]
    )
    assert store.manifest["sources"][0]["dropped"] == {"repeat": 1}
    built = network(store, "JFK", "djt")
    assert built == network(store, "JFK", "PBI")
    assert list(built.airports) == ["JFK", "PBI"]
    assert len(next(iter(built.flights.values())).pool.rows) == 2


def test_a_store_that_holds_the_new_code_joins_it_to_the_old(relist, tmp_path, monkeypatch):
    relist(PBI=PALM_BEACH, DJT=PALM_BEACH)
    with monkeypatch.context() as before:
        before.delitem(airports.RENAMED, "DJT")
        store = ingested(tmp_path, [row(dest="PBI"), row(dest="DJT", fl_date="2019-01-16")])
        assert {flight["destination"] for flight in flights(store)} == {"PBI", "DJT"}
    assert {flight["destination"] for flight in flights(store)} == {"PBI"}


def test_a_closed_airport_keeps_its_flights(tmp_path):
    built = network(ingested(tmp_path, [row(origin="ISN")]), "ISN", "LAX")
    (flight,) = built.flights.values()
    assert built.clock_text("ISN", flight.depart) == "Jan 15 08:30 CST"


def test_a_store_remembers_its_airports(relist, tmp_path):
    before = network(ingested(tmp_path, [row()]), "JFK", "LAX")
    relist(JFK=None, LAX=TODAY["LHR"])
    assert network(open_store(tmp_path / "store"), "JFK", "LAX") == before
    assert ingested(tmp_path, [row(fl_date="2019-02-01")]).rows == 2


@pytest.mark.parametrize("code", ["JFK", "PHX", "DEN", "GUM", "NRT"])
def test_a_store_that_recorded_no_airports_reads_a_lost_zone_from_its_flights(
    code, relist, tmp_path
):
    rows = [row(origin=code), row(origin=code, fl_date="2019-07-15")]
    store = with_manifest(ingested(tmp_path, rows), airports=None)
    before = network(store, code, "LAX", "2019-07-15")
    relist(**{code: None})
    after = network(store, code, "LAX", "2019-07-15")
    assert (after.epoch, after.request) == (before.epoch, before.request)
    assert after.flights == before.flights


def test_a_lost_airport_with_no_departures_takes_its_neighbours_zone(relist, tmp_path):
    rows = [row(), row(origin="SFO", crs_elapsed_time=80)]
    store = with_manifest(ingested(tmp_path, rows), airports=None)
    relist(LAX=None)
    assert network(store, "JFK", "LAX").airports["LAX"].zone == "America/Los_Angeles"
    with pytest.raises(InputError, match="not an airport's IATA code"):
        network(store, "JFK", "QQQ")


@pytest.mark.parametrize("zone", ["Mars/Olympus", "America", ""])
def test_a_manifest_with_a_bad_zone_says_so(zone, tmp_path):
    with pytest.raises(InputError, match="JFK's zone"):
        with_manifest(ingested(tmp_path, [row()]), airports={"JFK": {"zone": zone}})


def test_the_command_takes_an_airport_that_only_the_store_knows(relist, tmp_path, capsys):
    store = ingested(tmp_path, [row()])
    relist(LAX=None)
    trip = ["--from", "JFK", "--to", "LAX", "--date", DAY, "--out", tmp_path / "network.json"]
    assert run(capsys, "history", "network", store.folder, *trip)[0] == 0
