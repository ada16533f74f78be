"""The reference against what the lab's own engine recorded."""

import json
from collections import Counter
from statistics import fmean

import pytest

from flightspec.conformance.envs.routing.lab_export import POLICY_NAMES
from flightspec.reference.routing import (
    LAB_POLICIES,
    bookable,
    chances,
    make_request,
    play,
    reward,
    start,
    step,
)
from flightspec.reference.routing.worlds import world_hash

BY_LAB_NAME = {POLICY_NAMES.get(name, name): policy() for name, policy in LAB_POLICIES.items()}


def request_of(config):
    names = ("scenario", "profile", "deadline", "horizon", "buffer")
    return make_request(max_attempts=config["maxAttempts"], **{n: config[n] for n in names})


def test_hash_vectors(shared):
    vectors = json.loads((shared / "routing/hash-vectors.json").read_text(encoding="utf-8"))
    assert [world_hash(v["seed"], v["key"]) for v in vectors] == [v["uint32"] for v in vectors]


def test_recorded_trips(shared):
    lines = (shared / "routing/trips.jsonl").read_text().splitlines()
    assert len(lines) == 600
    for recorded in map(json.loads, lines):
        trip = start(request_of(recorded["config"]), recorded["config"]["seed"])
        states, slots = play(trip, BY_LAB_NAME[recorded["policy"]].choose)
        end = states[-1]
        assert slots == recorded["actions"]
        assert [s.leg.row.id for s in states if s.leg] == recorded["outcome_ids"]
        assert [end.reason, end.airport, end.clock] == [
            recorded[name] for name in ("reason", "airport", "clock")
        ]
        assert reward(end).total == pytest.approx(recorded["reward"], abs=1e-12)
        assert chances(trip) == pytest.approx(recorded["action_values"], abs=1e-12)


def test_recorded_comparisons(shared):
    runs = json.loads((shared / "routing/comparisons.json").read_text())
    assert len(runs) == 12
    for run in runs:
        request, comparison = request_of(run["config"]), run["comparison"]
        seeds = range(comparison["seedStart"], comparison["seedStart"] + comparison["count"])
        for row in comparison["rows"]:
            choose = BY_LAB_NAME[row["policy"]].choose
            ends = [play(start(request, seed), choose)[0][-1] for seed in seeds]
            assert Counter(end.reason for end in ends) == row["reasons"]
            assert sum(end.on_time for end in ends) == row["onTime"]
            mean = fmean(reward(end).total for end in ends)
            assert mean == pytest.approx(row["meanReward"], abs=1e-12)


def test_exported_legs(shared):
    paths = sorted((shared / "routing/exports").glob("*.json"))
    assert len(paths) == 14
    for export in (json.loads(path.read_text()) for path in paths):
        trip = start(request_of(export["config"]), export["config"]["seed"])
        for leg in export["episode"]["legs"]:
            trip = step(trip, [f.id for f in bookable(trip)].index(leg["flight"]["id"]))
            assert trip.leg.flight.schedule == leg["flight"]
            assert [*trip.leg.row[:7], trip.leg.row.div_airport] == list(leg["outcome"].values())
            assert trip.leg[2:] == (leg["departure"], leg["arrival"], leg["resolvedAirport"])
