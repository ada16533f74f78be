"""The spec's files are well formed, and the reference gives every figure pinned in them."""

from collections import Counter
from statistics import fmean

import jsonschema
import pytest

from flightspec.reference.routing import (
    LAB_POLICIES,
    SHIPPED,
    load_network,
    make_request,
    play,
    replay,
    reward,
    start,
)
from flightspec.reference.routing.worlds import world_hash
from flightspec.spec import load, schema

SPEC = load("routing")


@pytest.mark.parametrize("name", ["cases", "worlds", "hash"])
def test_file_keeps_its_schema(name):
    jsonschema.validate(SPEC.file(f"{name}.json"), schema(f"routing-{name}"))


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_network_is_sound(name):
    data = SPEC.file(f"networks/{name}.json")
    jsonschema.validate(data, schema("network"))
    assert load_network(data) == load_network(name)
    assert data["name"] == name


def test_info_schema_lists_the_reasons():
    listed = SPEC.file("info.schema.json")["properties"]["reason"]["enum"]
    assert listed == ["in_progress", *SPEC.file("reasons.toml")]


def test_every_reason_has_a_pinned_case():
    pinned = {case["expected"]["reason"] for case in SPEC.cases.values()}
    assert pinned == set(SPEC.file("reasons.toml"))


def test_hash_vectors():
    vectors = SPEC.file("hash.json")
    assert [world_hash(v["world"], v["key"]) for v in vectors] == [v["hash"] for v in vectors]


@pytest.mark.parametrize("case", SPEC.cases.values(), ids=SPEC.cases)
def test_pinned_case(case):
    states = replay(start(make_request(**case["config"]), case["seed"]), case["actions"])
    end = states[-1]
    assert case["expected"] == {
        "rows": [state.leg.row.id for state in states if state.leg],
        "reason": end.reason,
        "airport": end.airport,
        "clock": end.clock,
        "reward": pytest.approx(reward(end).total, abs=1e-12),
    }


@pytest.mark.parametrize("run", SPEC.file("worlds.json"), ids=lambda run: run["name"])
def test_pinned_worlds(run):
    request = make_request(**run["config"])
    seeds = range(run["seed_start"], run["seed_start"] + run["count"])
    for name, policy in LAB_POLICIES.items():
        ends = [play(start(request, seed), policy().choose)[0][-1] for seed in seeds]
        assert run["results"][name] == {
            "arrived": sum(end.arrived for end in ends),
            "on_time": sum(end.on_time for end in ends),
            "mean_reward": pytest.approx(fmean(reward(end).total for end in ends), abs=1e-12),
            "reasons": Counter(end.reason for end in ends),
        }


def test_pinned_worlds_are_the_published_tables():
    tables = [
        [(r["arrived"], r["on_time"], round(r["mean_reward"], 11)) for r in run["results"].values()]
        for run in SPEC.file("worlds.json")
    ]
    assert tables == [
        [(62, 55, 0.83076171875), (0, 0, 0), (62, 55, 0.83076171875), (43, 16, 0.29490559896)],
        [(62, 0, 0.14326171875), (0, 0, 0), (54, 40, 0.62333984375), (43, 5, 0.15740559896)],
    ]


def test_a_world_is_pinned_on_each_side_of_every_edge_between_rows():
    hashes = {vector["hash"] for vector in SPEC.file("hash.json") if "edge" in vector}
    lowest = [-(-row * 2**32 // 10) for row in range(11)]
    assert {*lowest[:-1], *(edge - 1 for edge in lowest[1:])} <= hashes
