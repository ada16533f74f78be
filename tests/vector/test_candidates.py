"""Vector environments are recognised, and their lanes are judged by the spec's own rules."""

import json
import subprocess
import sys
from itertools import product

import jsonschema
import pytest

from flightspec.conformance.checks import Candidate, check
from flightspec.conformance.core.script import Get, Make
from flightspec.spec import InputError, schema
from tests.faults.judging import sampled

BATCHES = "tests.vector.batches"
CARTPOLE = "gymnasium.envs.classic_control.cartpole:CartPoleVectorEnv"


def test_gymnasiums_own_batch_fails_nothing():
    report = check(CARTPOLE, "gymnasium", rules=["vector.*"])
    assert not report.failures
    assert "vector.independent" in [verdict.rule.name for verdict in report.advice]
    assert {"same-step", "seed-lists", "partial-resets"} <= set(report.lacks)
    jsonschema.validate(json.loads(json.dumps(report.to_json())), schema("check"))


@pytest.mark.parametrize("name", ["WalkBatch-v0", "OnlyWalkBatch-v0", "by_keywords"])
def test_an_id_or_a_factory_is_recognised(name):
    report = check(f"{BATCHES}:{name}", "gymnasium", rules=["api.constructs"])
    assert "single-env" in report.lacks
    assert report["gymnasium.api.constructs"].status == "passed"


def test_a_single_environment_has_no_vector_rules():
    with pytest.raises(InputError, match="no vector environment"):
        check("CartPole-v1", "gymnasium", rules=["vector.*"])


@pytest.mark.parametrize("name", ["gymnasium.vector:SyncVectorEnv", f"{BATCHES}:fixed_size"])
def test_a_batch_that_takes_no_size_is_told_so(name):
    with pytest.raises(InputError, match="num_envs"):
        raise_if_unloadable(check(name, "gymnasium"))


def raise_if_unloadable(report):
    if not report.loaded:
        raise InputError(report.failures[0].evidence.message)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"mode": "Later"}, "mistake"), ({"moves": [{"step": [0]}]}, "2 entries")],
)
def test_a_script_that_was_edited_badly_is_refused(change, words):
    trial = {"num_envs": 2, "mode": "NextStep", "seed": 1, "idle": 0, "moves": []} | change
    with pytest.raises(InputError, match=words):
        check(CARTPOLE, "gymnasium", script=[Make("envs"), Get("envs", "vector_trial", [trial])])


@pytest.mark.slow
def test_pytest_has_an_item_for_each_vector_rule(tmp_path):
    options = ["--impl", CARTPOLE, "--impl-spec", "gymnasium", "-k", "vector", "-rp"]
    command = [sys.executable, "-m", "pytest", "conformance", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0
    assert "PASSED conformance::gymnasium.vector.autoreset-timing" in done.stdout


@pytest.mark.slow
def test_a_mistake_in_handing_a_lane_over_explains_the_lanes_failures():
    report = check(f"{BATCHES}:OnlyFinalIsNextFirst_routing", "routing", topics=["observation"])
    assert [verdict.rule.name for verdict in report.failures] == ["vector.final-observation"]
    assert not report.passed


@pytest.mark.parametrize(
    ("kind", "spec"), sampled(product(["dummy", "async", "sync"], ["routing", "flight4d"]), every=3)
)
def test_the_libraries_own_batches_over_the_references_pass(kind, spec):
    if kind == "dummy":
        pytest.importorskip("stable_baselines3")
    rules = ["vector.*"] if kind == "async" else []
    report = check(f"{BATCHES}:{kind}_{spec}", spec, rules=rules)
    assert (report.failures, report.passed) == ([], True)
    assert rules or (report.behaviour, report.same_seeds) == ("exact", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("Flight4DVectorEnv", []),
        ("Flight4DVecEnv", ["vector.*"]),  # its lanes are the same engine's
        pytest.param("Flight4DVecEnv", [], marks=pytest.mark.sweep),
    ],
)
def test_the_fast_engine_is_exact_with_the_same_seeds(name, rules):
    pytest.importorskip("stable_baselines3" if name == "Flight4DVecEnv" else "numba")
    from flightspec.reference import Flight4DVectorEnv

    compiled = Flight4DVectorEnv(2, max_steps=2, autoreset_mode="SameStep")
    compiled.reset(seed=0)
    for _ in range(3):
        compiled.step([0, 0])
    report = check(Candidate(f"flightspec.reference:{name}", timeout=60), rules=rules)
    assert (report.failures, report.passed) == ([], True)
    assert rules or (report.behaviour, report.same_seeds) == ("exact", True)
