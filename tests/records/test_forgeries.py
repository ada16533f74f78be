import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flightspec.conformance.episodes.engines import ReferenceEngine
from flightspec.conformance.episodes.recorder import Recorder, actions_of
from flightspec.conformance.plugins.choice import make_task
from flightspec.conformance.records import record, record_actions, verifier, verify
from flightspec.reference import routing, streams
from flightspec.spec import schema
from flightspec.spec.support.validation import schema_problem
from tests.records.helpers import REMOVED, changed, judge, lab_sample, places, sample, save

SAMPLES = {"flight4d": lambda: sample("flight4d"), "routing": sample, "lab": lab_sample}
LABELS = {("policy",), ("scope",), ("spec", "digest")}
VERSIONS = {"format", "spec", "version", "fixtureVersion", "sampling", "scoreProfile"}


def is_true(candidate):
    """Whether playing the record's own inputs afresh gives the very same record."""
    if "format" not in candidate:  # an export says its inputs twice, so one change is never true
        return False
    inputs = candidate["spec"]["name"], candidate["config"], candidate["start"]["seed"]
    return record_actions(*inputs, actions_of(candidate), candidate["policy"]) == candidate


def nudged(value, amount):
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        return value + "x"
    return value + (round(amount) or 1 if isinstance(value, int) else amount)


def meaningful(original):
    return [
        (path, value)
        for path, value in places(original)
        if isinstance(value, int | float | str) and path not in LABELS and path[0] not in VERSIONS
    ]


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_true_record_verifies_and_fits_its_schema(kind, tmp_path):
    true = SAMPLES[kind]()
    assert schema_problem(true, schema("lab-export" if kind == "lab" else "record")) is None
    verdict = judge(tmp_path, true)
    assert (verdict.status, verdict.start, verdict.seed) == ("verified", "seed", 42)
    assert verdict.earned == verdict.record["result"]["return"] != 0


@pytest.mark.parametrize("kind", SAMPLES)
def test_every_value_is_checked(kind, tmp_path):
    true = SAMPLES[kind]()
    edits = meaningful(true)
    forged = [changed(true, path, nudged(value, 1e-4)) for path, value in edits]
    verdicts = verify(save(tmp_path, *forged)).verdicts
    for (path, _), one, verdict in zip(edits, forged, verdicts, strict=True):
        if verdict.status != "rejected":
            assert verdict.status == "verified", (path, verdict.message)
            assert is_true(one), path
    assert sum(verdict.status == "rejected" for verdict in verdicts) > 0.9 * len(edits)


@settings(
    max_examples=100,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    spec=st.sampled_from(["flight4d", "routing"]),
    seed=st.integers(0, 20),
    amount=st.floats(1e-4, 100) | st.floats(-100, -1e-4),
    data=st.data(),
)
def test_any_one_change_is_rejected_unless_it_is_true(spec, seed, amount, data, tmp_path):
    true = sample(spec, seed)
    path, value = data.draw(st.sampled_from(meaningful(true)))
    forged = changed(true, path, nudged(value, amount))
    verdict = judge(tmp_path, forged)
    assert verdict.status == "rejected" or (verdict.status == "verified" and is_true(forged))


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize(
    "junk",
    [
        REMOVED,
        None,
        True,
        *(pytest.param(j, marks=pytest.mark.slow) for j in ("7", [], {}, [[]], {"a": 1}, 10**400)),
    ],
    ids=lambda junk: type(junk).__name__,
)
def test_no_part_can_be_removed_or_retyped(kind, junk, tmp_path):
    true = SAMPLES[kind]()
    free = LABELS | ({("comparison",)} if junk is None else set())
    paths = [
        path
        for path, value in places(true)
        if path not in free and not (type(value) is type(junk) and value == junk)
        if not any(isinstance(key, int) and key > 0 for key in path)
    ]
    verdicts = verify(save(tmp_path, *(changed(true, path, junk) for path in paths))).verdicts
    assert [path for path, v in zip(paths, verdicts, strict=True) if v.status == "verified"] == []


@pytest.mark.parametrize("kind", SAMPLES)
def test_no_object_can_have_an_extra_key(kind, tmp_path):
    true = SAMPLES[kind]()
    paths = [(), *(path for path, value in places(true) if isinstance(value, dict))]
    forged = [changed(true, (*path, "bonus"), 1) for path in paths]
    assert verify(save(tmp_path, *forged)).summary.verified == 0


def test_labels_and_rounding_within_tolerance_are_free(tmp_path):
    true = sample("flight4d") | {"policy": "mine", "note": {"run": [1]}}
    true["spec"] |= {"digest": "0" * 64, "version": "1.7"}
    exact = true["result"]["return"]
    true["result"]["return"] += 5e-7
    assert judge(tmp_path, true).earned == exact


def test_a_real_row_that_the_seed_did_not_draw(tmp_path):
    unlucky, lucky = record("nonstop", [99, 42])
    assert (unlucky["result"]["reason"], lucky["result"]["reason"]) == ("cancelled", "arrived")
    verdict = judge(tmp_path, unlucky | {"steps": lucky["steps"], "result": lucky["result"]})
    assert (verdict.status, verdict.step, verdict.earned) == ("rejected", 1, 0)
    assert verdict.message == (
        "outcome.id is claimed as 'F3-donor-2', but the true value is 'F3-donor-0'"
    )


def test_an_easier_scenario_under_the_same_seed(tmp_path):
    verdict = judge(tmp_path, sample("flight4d", 43) | {"start": {"seed": 42}})
    assert (verdict.status, verdict.step, verdict.earned) == ("rejected", 0, None)
    assert verdict.difference.field.startswith("scenario")


@pytest.mark.parametrize("spec", ["flight4d", "routing"])
@pytest.mark.parametrize(
    "edit",
    [lambda s: s[1:], lambda s: s[:-1], lambda s: s + s[-1:], lambda s: s[::-1], lambda s: []],
)
def test_dropped_added_and_reordered_steps(spec, edit, tmp_path):
    true = sample(spec)
    assert judge(tmp_path, true | {"steps": edit(true["steps"])}).status == "rejected"


@pytest.mark.parametrize("action", [-1, 36, 10**30])
def test_an_action_outside_the_space(action, tmp_path):
    verdict = judge(tmp_path, changed(sample("flight4d"), ("steps", 2, "action"), action))
    assert (verdict.status, verdict.step, verdict.difference.field) == ("rejected", 3, "action")


@pytest.mark.parametrize(("spec", "forfeit"), [("flight4d", None), ("routing", 0)])
@pytest.mark.parametrize("steps", [0, 1])
def test_an_unfinished_episode_is_true_and_earns_the_forfeit(spec, forfeit, steps, tmp_path):
    verdict = judge(tmp_path, record_actions(spec, {}, 42, [1] * steps))
    assert (verdict.status, verdict.finished, verdict.earned) == ("verified", False, forfeit)


def test_a_generator_that_no_seed_gives(tmp_path):
    stuck = {"generator": {"state": "0" * 32, "inc": "0" * 32, "spare": None}}
    verdict = judge(tmp_path, sample("flight4d") | {"start": stuck})
    assert (verdict.status, verdict.start) == ("rejected", "generator")


@pytest.mark.parametrize("value", [1e300, "5", True])
def test_a_given_scenario_must_be_sane(value, tmp_path):
    scenario = changed(sample("flight4d")["scenario"], ("flights", 0, 0), value)
    forged = sample("flight4d") | {"start": {"scenario": scenario}, "scenario": scenario}
    assert judge(tmp_path, forged).status != "verified"


class TestNetworks:
    @pytest.fixture
    def data(self):
        return routing.load_network("crossroads").data() | {"name": "mine"}

    def test_a_record_needs_its_network(self, data, tmp_path):
        true = next(record("lookahead", config={"network": data}))
        assert judge(tmp_path, true, networks=[data]).status == "verified"
        verdict = judge(tmp_path, true)
        assert (verdict.status, verdict.earned) == ("unreadable", 0)
        assert "--network" in verdict.message

    def test_a_record_of_an_edited_network(self, data, tmp_path):
        edited = changed(data, ("flights",), [f | {"id": f["id"] + "x"} for f in data["flights"]])
        forged = next(record("lookahead", config={"network": edited}))
        assert judge(tmp_path, forged, networks=[data]).difference.field == "network.digest"
        digest = routing.load_network(data).digest
        forged["config"]["network"] = forged["network"]["digest"] = digest
        assert judge(tmp_path, forged, networks=[data]).difference.field == "flight.id"

    def test_the_lab_does_not_pass_for_the_given_network(self, data, tmp_path):
        assert judge(tmp_path, sample(), networks=[data]).status == "rejected"
        assert judge(tmp_path, lab_sample(), networks=[data]).status == "rejected"

    def test_a_record_cannot_name_a_file_or_bring_a_network(self, data, tmp_path):
        routing.save_network(routing.load_network(data), tmp_path / "net.json")
        true = next(record("lookahead", config={"network": data}))
        for source in (str(tmp_path / "net.json"), data):
            forged = changed(true, ("config", "network"), source)
            assert judge(tmp_path, forged).status == "unreadable"

    def test_trips_of_every_mode(self, tmp_path):
        configs = [{"itinerary": ["F2", "F5"]}, {"rebook_delay": 30}, {"network": "crossroads"}]
        records = [r for c in configs for r in record("random", range(20), config=c)]
        assert verify(save(tmp_path, *records)).summary.verified == 60


class TestNumpyCanary:
    def test_it_sings_only_when_the_streams_change(self, monkeypatch):
        assert not streams.numpy_streams_changed.__wrapped__()
        other = np.random.Generator(np.random.PCG64DXSM(2026))
        monkeypatch.setattr(np.random, "default_rng", lambda seed: other)
        assert streams.numpy_streams_changed.__wrapped__()

    def test_a_changed_numpy_accuses_nobody_and_pays_nobody(self, monkeypatch, tmp_path):
        elsewhere = sample("flight4d", 43) | {"start": {"seed": 42}}
        written_there = judge(tmp_path, elsewhere | {"numpy_changed": "9.0"})
        monkeypatch.setattr(verifier, "numpy_streams_changed", lambda: True)
        for verdict in (written_there, judge(tmp_path, elsewhere)):
            assert (verdict.status, verdict.earned) == ("unreadable", None)
            assert "NumPy" in verdict.message
        assert judge(tmp_path, changed(elsewhere, ("result", "return"), 0)).status == "rejected"

    def test_it_does_not_excuse_a_routing_seed(self, tmp_path):
        forged = sample() | {"start": {"seed": 43}, "numpy_changed": "9.0"}
        assert judge(tmp_path, forged).status == "rejected"


def test_a_routing_world_may_be_given(tmp_path):
    engine, start = ReferenceEngine(make_task("routing")), {"scenario": {"world": 7}}
    true = Recorder(engine.task, start, engine.reset(start)).record()
    assert judge(tmp_path, true).start == "scenario"
    assert judge(tmp_path, changed(true, ("scenario", "world"), 8)).status == "rejected"
