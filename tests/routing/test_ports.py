"""A port is judged on its behaviour, whatever its seeds, its surface and its precision."""

import pytest

from flightspec.conformance.core.script import Make, Reset, Step
from flightspec.conformance.envs.routing.arguments import FEATURES, SPEC
from tests.routing.judging import judge, with_status

PORTS = "tests.faults.routing.ports"


def test_behaviour_rests_on_no_rule_of_seeds():
    for rule in (rule for rule in SPEC.rules.values() if rule.aspect == "behaviour"):
        assert all(SPEC.rules[need].aspect != "seeds" for need in rule.needs), rule.id


def test_float32_passes_only_when_it_is_declared():
    script = [Make("env", {}), Reset("env", 8), Step("env", 2), Reset("env", 2**30 + 1)]
    assert judge(f"{PORTS}:Float32", script=script, precision="float32").passed
    failed = with_status(judge(f"{PORTS}:Float32", script=script), "failed")
    assert {"info.schema", "reward.arrival", "reward.sum"} <= failed


@pytest.mark.slow
def test_a_float32_port_is_exact():
    report = judge(f"{PORTS}:Float32", precision="float32")
    assert (report.behaviour, report.same_seeds) == ("exact", True), report.failures


@pytest.mark.slow
def test_its_own_generator_costs_only_the_seeds():
    report = judge(f"{PORTS}:OwnGenerator", behaviour=True)
    assert (report.passed, report.behaviour, report.same_seeds) == (True, "exact", False)
    assert with_status(report, "unexercised") == set()


@pytest.mark.slow
def test_another_hash_hides_no_mistake_in_a_rare_row():
    report = judge(f"{PORTS}:AnotherHashAndAMistake", behaviour=True)
    assert with_status(report, "failed") == {"scenario.hash", "dynamics.invalid-outcome"}
    cases = [v for v in report.verdicts if v.rule.is_case and v.status == "blocked"]
    assert {verdict.blocked_by[0] for verdict in cases} == {"routing.scenario.hash"}


@pytest.mark.slow
def test_the_lab_alone_with_no_observation_is_exact():
    report = judge(f"{PORTS}:Blind")
    assert (report.behaviour, report.same_seeds) == ("exact", True)
    assert set(report.lacks) == {"observation", *FEATURES}
