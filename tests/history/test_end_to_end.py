"""From a CSV file to verified records, through the commands."""

import json
import runpy
import zipfile
from itertools import count
from pathlib import Path

import pytest
from typer.testing import CliRunner

from flightspec.conformance.cli import app
from flightspec.conformance.cli.options import Settings
from flightspec.conformance.records import record_actions, verify, write_records
from flightspec.reference.routing import drawn_row, load_network
from flightspec.spec import InputError

SAMPLE = Path(__file__).parents[2] / "examples" / "history" / "make_sample.py"
TRIP = "--from DTW --to ROC --date 2019-01-22 --ready 5am --deadline 9pm"
FIT = "--fit 2019-01-01..2019-01-15"


def run(words, *arguments, exit_code=0):
    command = [*words.split(), *map(str, arguments)]
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def network_from(table, folder, options=""):
    run("history ingest", table, "--out", folder / "history")
    run(f"history network {TRIP} {options}", folder / "history", "--out", folder / "network.json")
    return folder / "network.json"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "invented.csv"
    runpy.run_path(str(SAMPLE))["main"](path)
    return path


@pytest.fixture(scope="module")
def network(table):
    return network_from(table, table.parent)


@pytest.fixture(params=["invented", "real"])
def any_table(request, table):
    if request.param == "invented":
        return table
    return request.getfixturevalue("shared") / "history" / "bts-2019-01.csv"


def test_the_worked_example(any_table, tmp_path):
    network = network_from(any_table, tmp_path, FIT)
    weights, trips = tmp_path / "weights.json", tmp_path / "trips.jsonl"
    assert "Learning curve" in run("train --episodes 600 --network", network, "--out", weights)
    compared = run("compare --network", network, weights, "random")
    assert "better" in compared
    assert "low-support" in compared
    run("record --network", network, "--policy", weights, "--out", trips)
    assert "64 of 64 records verified" in run("verify --network", network, trips)
    assert any(len(json.loads(line)["steps"]) > 1 for line in trips.read_text().splitlines())


def test_the_reports_give_counts_and_local_times(table, tmp_path):
    ingested = run("history ingest", table, table, "--out", tmp_path)
    assert "341 dropped as repeat" in ingested
    assert "holds 341 flights in 1 month" in ingested
    built = " ".join(run(f"history network {TRIP}", tmp_path, "--out", tmp_path / "n.json").split())
    assert "deadline Jan 22 21:00 EST" in built
    assert "ZZ101-DTW-JFK-20190122-0600 Jan 22 06:00 EST Jan 22 07:50 EST 30" in built
    assert "block 11 11" in built
    assert "low support (under 30 rows) 0 0" in built


def test_settings_take_local_times(network, tmp_path):
    weights = tmp_path / "w.json"
    options = "--episodes 1 --set ready=6:15am --set deadline=18:30 --set horizon=1am"
    run(f"train {options} --network", network, "--out", weights)
    config = json.loads(weights.read_text())["training"]["config"]
    assert [config[name] for name in ("ready", "deadline", "horizon")] == [375, 1110, 1500]


def test_a_horizon_is_the_first_such_time_after_the_deadline(network):
    typed = ["ready=6am", "deadline=1am", "horizon=11:00"]
    _, settings = Settings({"network": str(network)}, typed).read(None)
    assert (settings["deadline"], settings["horizon"]) == (1500, 2100)


def test_an_autograder_holds_the_network_and_the_minutes(network, tmp_path):
    out = tmp_path / "autograder.zip"
    run("grade gradescope agents --set deadline=18:30 --network", network, "--out", out)
    with zipfile.ZipFile(out) as archive:
        assert archive.read("network") == network.read_bytes()
        assert json.loads(archive.read("autograder.json"))["terms"] == {
            "config": {"deadline": 1110}
        }


def test_an_output_never_replaces_an_input(network):
    history = network.parent / "history"
    with pytest.raises(InputError, match="already uses"):
        run("train --network", network, "--out", network)
    with pytest.raises(InputError, match="already uses"):
        run(f"history network {TRIP}", history, "--out", history / "manifest.json")


@pytest.fixture
def nonstop(network):
    return load_network(network).flights["ZZ105-DTW-ROC-20190122-2030"]


def trip_on(network, flight, wanted):
    """A true record of the flight alone, in the first world whose row is as wanted."""
    seed = next(seed for seed in count() if wanted(drawn_row(seed, flight)))
    slot = load_network(network).departures["DTW"].index(flight)
    return record_actions("routing", {"network": str(network)}, seed, [slot])


def judged(record, network, folder):
    write_records([record], folder / "trip.jsonl")
    (verdict,) = verify([folder / "trip.jsonl"], networks=[network]).verdicts
    run("verify --network", network, folder / "trip.jsonl", exit_code=verdict.status != "verified")
    return verdict


@pytest.mark.parametrize(
    ("part", "changes"),
    [
        ("flight", {"id": "ZZ999-DTW-ROC-20190122-2030"}),
        ("flight", {"arrive": 1250}),
        ("outcome", {"arr_delay": -60}),
    ],
    ids=["invented flight", "edited schedule", "edited row"],
)
def test_an_edit_is_rejected(part, changes, network, nonstop, tmp_path):
    record = trip_on(network, nonstop, lambda row: row.arr_delay)
    assert judged(record, network, tmp_path).earned > 0
    record["steps"][0][part] |= changes
    verdict = judged(record, network, tmp_path)
    assert (verdict.status, verdict.earned) == ("rejected", 0)
    assert part in verdict.difference.field


def test_a_row_from_another_pool_is_rejected(network, nonstop, tmp_path):
    """The two rows have the same delays, so that nothing else in the record gives it away."""
    others = [f for f in load_network(network).flights.values() if f.dest != nonstop.dest]
    alike = {row[1:]: row for flight in others for row in flight.pool.rows if row.arr_delay}
    record = trip_on(network, nonstop, lambda row: row[1:] in alike)
    drawn = drawn_row(record["start"]["seed"], nonstop)
    record["steps"][0]["outcome"] = alike[drawn[1:]]._asdict()
    verdict = judged(record, network, tmp_path)
    assert (verdict.status, verdict.earned) == ("rejected", 0)
    assert "outcome" in verdict.difference.field


def test_a_true_row_that_the_seed_did_not_draw_is_rejected(network, nonstop, tmp_path):
    cancelled = trip_on(network, nonstop, lambda row: row.cancelled)
    arrived = trip_on(network, nonstop, lambda row: row.arr_delay)
    forged = cancelled | {"steps": arrived["steps"], "result": arrived["result"]}
    verdict = judged(forged, network, tmp_path)
    assert (verdict.status, verdict.earned) == ("rejected", 0)
    assert "outcome" in verdict.difference.field


def test_a_record_of_a_doctored_network_is_rejected(network, nonstop, tmp_path):
    data = load_network(network).data()
    for row in data["pools"][nonstop.pool.name]["rows"]:
        row |= {"cancelled": False, "dep_delay": 0, "arr_delay": -60}
    doctored = tmp_path / "doctored.json"
    doctored.write_text(json.dumps(data))
    record = trip_on(doctored, load_network(doctored).flights[nonstop.id], lambda row: True)
    assert judged(record, doctored, tmp_path).status == "verified"
    assert judged(record, network, tmp_path).difference.field == "network.digest"
