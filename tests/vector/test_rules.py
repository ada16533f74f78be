"""Each vector rule fails its faults, and no valid variety."""

from pathlib import Path

import pytest

from flightspec.conformance.checks import Candidate, check
from flightspec.conformance.checks.plan import CheckOptions, plan_check
from flightspec.conformance.checks.shards import open_session
from flightspec.conformance.common import COMMON_CHECKS
from flightspec.conformance.core import effort
from flightspec.conformance.core.batches.script import BatchScript, Move
from flightspec.conformance.core.shrink import Replayer, shrink
from flightspec.spec import load

FAULTS = {
    "RaisesWhenTwoEnd": "no-exceptions",
    "RewardMissing": "returns",
    "IntegerFlags": "returns",
    "UnbatchedSpace": "spaces",
    "IntegerInfoMasks": "info-masks",
    "ReusedRewards": "fresh-buffers",
    "UnseededAutoreset": "deterministic",
    "Early": "autoreset-timing",
    "Late": "autoreset-timing",
    "shifted_and_early": "autoreset-timing",
    "HeedsIgnoredAction": "ignored-action",
    "FinalIsNextFirst": "final-observation",
    "OnlyFinalIsNextFirst": "final-observation",
    "NoFinals": "final-observation",
    "FinalInfoIsNextFirst": "final-info",
    "OnlyFinalInfoIsNextFirst": "final-info",
    "AutoresetKeepsHolds": "autoreset-forgets",
    "AutoresetRepeatsSeed": "autoreset-forgets",
    "ResetLeavesAutoresetDue": "reset-forgets",
    "ReusedAndLeavesAutoresetDue": "reset-forgets",
    "DeclaresOneMode": "modes-agree",
    "OverlooksResetMask": "partial-reset",
}
ADVISED = {
    "ResetClearsAllHolds": "independent",
    "SumsOverLanes": "independent",
    "SharedGenerator": "independent",
    "SharedGeneratorThatSlips": "seed-offsets",
    "OneSeedForAll": "lanes-differ",
    "FirstOfTheList": "seed-list",
    "DividesBySize": "batch-size",
    "SpawnedAndDividesBySize": "batch-size",
    "WrongPastThirtyTwo": "batch-size",
    "NarrowInfo": "info-values",
    "sync_paid_at_the_end": "info-values",
    "CountsTheAutoreset": "episode-statistics",
    "SpawnedSeeds": "seed-offsets",
    "SeedsBySize": "seed-offsets",
    "OwnAutoresetStream": "autoreset-seeds",
}
"""Faults under a spec of their own, and advice under `gymnasium`."""
QUICK = {"RaisesWhenTwoEnd", "Early", "OnlyFinalIsNextFirst", "DenseFinals", "SumsOverLanes"}


def cases(names):
    return [pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow) for name in names]


def check_batches(name, spec="gymnasium", shrinking=False):
    impl = f"tests.vector.batches:{name}"
    return check(impl, spec, rules=["vector.*"], shrinking=shrinking, side_by_side=False)


def names(verdicts):
    return [verdict.rule.name.removeprefix("vector.") for verdict in verdicts]


def test_every_rule_has_a_check_and_a_fault():
    rules = {rule.name.removeprefix("vector.") for rule in load("routing").vector_rules.values()}
    checked = {rule for judged in COMMON_CHECKS.of_batches.values() for rule in judged}
    assert checked == {f"vector.{rule}" for rule in rules}
    assert rules == {*FAULTS.values(), *ADVISED.values()}


def test_vector_rules_are_no_part_of_a_single_environments_spec():
    spec = load("flight4d")
    assert spec.vector_rules.keys().isdisjoint(spec.rules | spec.advice)
    whole = spec.for_vectors
    assert {*whole.rules, *whole.advice} == {*spec.rules, *spec.advice, *spec.vector_rules}
    needs = {need for rule in spec.vector_rules.values() for need in rule.needs}
    assert needs <= spec.for_vectors.rules.keys()


@pytest.mark.parametrize("name", cases(FAULTS))
def test_a_fault_fails_its_rule_alone(name):
    report = check_batches(name)
    assert names(report.failures) == [FAULTS[name]]
    assert not report.passed


@pytest.mark.slow
@pytest.mark.parametrize("name", cases(ADVISED))
def test_what_gymnasium_does_not_demand_is_advice(name):
    report = check_batches(name)
    assert not report.failures
    assert set(names(report.advice)) - {"seed-offsets"} == {ADVISED[name]} - {"seed-offsets"}
    assert ADVISED[name] in names(report.advice)


VALID = [
    "Port",
    "DenseFinals",
    "NoPartialResets",
    "sync_strict",
    "shifted_rewards",
    "with_statistics",
]


@pytest.mark.parametrize("name", cases(VALID))
def test_valid_variety_gets_not_even_advice(name):
    report = check_batches(name)
    assert (report.failures, report.advice, report.counts["unexercised"]) == ([], (), 0)


@pytest.mark.slow
def test_batches_of_processes_are_reused(tmp_path):
    log = tmp_path / "built"
    candidate = Candidate("tests.vector.batches:InSubprocesses", arguments={"log": str(log)})
    report = check(candidate, "gymnasium", rules=["vector.*"], side_by_side=False)
    assert (report.failures, report.advice) == ([], ())
    assert log.read_text().split().count("5") == 1  # one script has five lanes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "rule", "lanes"),
    [
        ("ResetClearsAllHolds_flight4d", "independent", 2),
        ("SharedGenerator_routing", "independent", 2),
        ("SumsOverLanes_routing", "independent", 2),
        ("Early_routing", "autoreset-timing", 1),
        ("Late_routing", "autoreset-timing", 1),
        ("OnlyFinalIsNextFirst_routing", "final-observation", 1),
    ],
)
def test_a_fault_in_a_port_is_shrunk_to_the_fewest_lanes_and_reruns(name, rule, lanes):
    spec = name.rpartition("_")[2]
    report = check_batches(name, spec, shrinking=True)
    [failure] = [verdict for verdict in report.failures if verdict.decides]
    assert names([failure]) == [rule]
    assert "lane " in failure.evidence.message
    assert BatchScript.of(failure.evidence.script).num_envs == lanes
    for impl, passes in ((name, False), (f"Port_{spec}", True)):
        again = check(f"tests.vector.batches:{impl}", spec, script=failure.evidence.script)
        assert (again[failure.rule.id].status == "failed") != passes


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SeedsBySize_routing", "OwnAutoresetStream_routing"])
def test_seeds_of_its_own_fail_no_behaviour(name):
    report = check_batches(name, "routing")
    assert report.passed
    assert {verdict.rule.aspect for verdict in report.failures} == {"seeds"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "broken"),
    [("Port", []), ("Early", ["autoreset-timing"]), ("FinalIsNextFirst", ["final-observation"])],
)
def test_the_slowest_batch_is_still_held_to_every_rule(monkeypatch, name, broken):
    monkeypatch.setattr(effort, "SIZES", effort.SIZES[-1:])
    report = check_batches(name)
    assert (names(report.failures), report.counts["unexercised"]) == (broken, 0)
    assert report.steps < 1000


def test_the_first_format_of_a_batchs_script_still_reruns():
    script = Path(__file__).parents[1] / "formats" / "script-v1-batch.json"
    for name, broken in (("HeedsIgnoredAction", ["ignored-action"]), ("Port", [])):
        assert names(check(f"tests.vector.batches:{name}", script=script).failures) == broken


def test_a_batch_that_cannot_be_built_is_not_put_down_to_chance():
    [failure] = check_batches("BuildsOneLaneOnly", shrinking=True).failures
    assert names([failure]) == ["no-exceptions"]
    assert (failure.evidence.repeats, BatchScript.of(failure.evidence.script).num_envs) == (1, 2)


def test_an_invariant_that_breaks_in_one_lane_is_shrunk(tmp_path):
    file = tmp_path / "invariants.py"
    file.write_text("def never_paid(reward):\n    assert reward <= 0\n")
    moves = (Move("step", [{"push": [0.1, 0.1], "wait": 1}] * 4),) * 5
    script = BatchScript({}, 4, "NextStep", 1, moves[0].values[0], moves).to_script()
    impl = "tests.vector.batches:OverpaysThirdLane"
    plan = plan_check(impl, "gymnasium", CheckOptions(invariants=file))
    with open_session(plan.whole) as session:
        session.client.start()
        replayer, rule = Replayer(session, plan.plugin.all_checks), "invariant.never_paid"
        shrunk = BatchScript.of(shrink(replayer, rule, replayer.failure(rule, script)).script)
    assert (shrunk.num_envs, len(shrunk.moves)) == (3, 1)
