import json
from pathlib import Path

import pytest

from flightspec.reference.routing import load_network, save_network
from flightspec.spec import InputError

SAMPLE = Path(__file__).parents[1] / "formats" / "network-v1.json"
CROSSROADS = load_network("crossroads")


def edited(path, value):
    data = entry = CROSSROADS.data()
    for key in path[:-1]:
        entry = entry[key]
    if value is ...:
        del entry[path[-1]]
    else:
        entry[path[-1]] = value
    return data


def test_the_frozen_sample_opens_with_its_digest():
    network = load_network(SAMPLE)
    assert network.digest == json.loads(SAMPLE.read_text())["digest"]
    assert network.flights["XX1"].planning_pool.low_support


def test_a_saved_network_comes_back_and_an_edit_shows(tmp_path):
    path = tmp_path / "network.json"
    save_network(CROSSROADS, path)
    assert load_network(path) == CROSSROADS
    path.write_text(path.read_text().replace('"depart":420', '"depart":421'))
    with pytest.raises(InputError, match="edited after it was written"):
        load_network(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_layout_changes_neither_digest_nor_types(tmp_path, encoding):
    data = json.loads(json.dumps(CROSSROADS.data()), parse_int=float)
    data["flights"].reverse()
    data["description"] = "Reworded."
    data["pools"]["steady"]["rows"][0]["cancelled"] = False
    data["epoch"] = "2030-01-15T00:00:00-08:00"
    path = tmp_path / "network.json"
    path.write_text(json.dumps(data, indent=4, sort_keys=True), encoding, newline="\r\n")
    network = load_network(path)
    assert network.digest == CROSSROADS.digest
    assert type(network.flights["A1"].depart) is int


def test_local_times():
    assert CROSSROADS.clock_text("SEA", 420) == "Jan 15 07:00 PST"
    assert CROSSROADS.clock_text("BOS", 1365) == "Jan 16 01:45 EST"
    assert load_network("lab-west-east-clear").clock_text("JFK", 475) == "07:55"


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["format"], "flightspec.network.v2", "this release reads"),
        (["slots"], 0, "slots: 0 is less than the minimum"),
        (["flights", 0, "depart"], "7:00", "flight 'A1', depart: '7:00' is not of type"),
        (["flights", 0, "depart"], ..., "flight 'A1': 'depart' is a required"),
        (["flights", 0, "departs"], 1, "flight 'A1': there is no field 'departs'. Did you mean"),
        (["flights", 0, "arrive"], 420, "flight 'A1', arrive: 420 is not after depart"),
        (["flights", 0, "dest"], "SLX", "flight 'A1', dest: 'SLX' is not in airports"),
        (["flights", 0, "dest"], "SEA", "flight 'A1', dest: it is the same as the origin"),
        (["flights", 0, "planning_pool"], "x", "flight 'A1', planning_pool: 'x' is not in pools"),
        (["flights", 0, "id"], "A2", "flight 'A2', id: two flights"),
        (["flights", 0, "id"], "\ud800", "not valid Unicode"),
        (["flights", 1], None, "flight number 2: None is not of type"),
        (["pools", "rough"], {"rows": []}, "flight 'A2', pool: 'rough' has no rows"),
        (["pools", "rough", "size"], 3, "size: there are 7 rows"),
        (["pools", "rough", "rows", 2, "cancelled"], 1, r"flight 'A2'\), row 'rough-2', cancelled"),
        (["pools", "steady", "rows", 3, "dep_delay"], True, "row 'steady-3', dep_delay"),
        (["pools", "steady", "rows", 3, "dep_delay"], 1.5, "row 'steady-3', dep_delay"),
        (["pools", "steady", "rows", 3, "id"], "steady-0", "two rows have the id"),
        (["pools", "steady", "rows", 3, "id"], ..., "row number 4: 'id' is a required"),
        (["request", "origin"], "LAX", "request, origin: 'LAX' is not in airports"),
        (["limits", "horizon"], [9, 1], "limits, horizon: the lowest value"),
        (["limits", "rebook_delay"], [0, 1], "limits, rebook_delay, 0"),
        (["epoch"], "2030-01-15", "epoch: .* with an offset"),
        (["airports", "SEA", "zone"], "Pacific Time", "airport 'SEA', zone"),
        (["source"], {"at": object()}, "plain JSON"),
    ],
)
def test_a_bad_network_names_the_place_and_field(path, value, message):
    with pytest.raises(InputError, match=message):
        load_network(edited(path, value))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a network in JSON"),
        ("[]", "format: this release reads"),
        ('{"slots": NaN}', "NaN is not a number"),
        ('{"slots": 1, "slots": 2}', "'slots' is repeated"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=["empty", "list", "nan", "repeated", "deep"],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    path = tmp_path / "bad.json"
    path.write_text(text)
    with pytest.raises(InputError, match=rf"bad\.json.*{message}"):
        load_network(path)
