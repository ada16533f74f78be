"""The reference and valid varieties pass, each to its level."""

import pytest

from flightspec.conformance.checks.run import check
from flightspec.conformance.checks.summary import caveats_of
from flightspec.conformance.envs.routing.arguments import FEATURES, SPEC
from flightspec.conformance.envs.routing.exact.cases import script_on
from flightspec.conformance.envs.routing.plugin import PLUGIN
from flightspec.spec import InputError
from tests.routing.judging import judge, with_status

VARIETIES = "tests.faults.routing.varieties"
OPTIONAL = {rule.name for rule in SPEC.rules.values() if FEATURES.keys() & rule.requires}


def test_every_rule_has_a_check():
    checks = PLUGIN.all_checks
    checked = {"api.loads", *checks.of_episodes, *checks.of_traces}
    assert checked == {rule.name for rule in (SPEC.rules | SPEC.advice).values()}


def test_the_reference_exercises_and_passes_every_rule():
    report = judge(PLUGIN.reference)
    assert with_status(report, "passed") == {rule.name for rule in SPEC.rules.values()}


@pytest.mark.slow
def test_another_reading_of_the_page_is_documented_and_not_exact():
    report = judge(f"{VARIETIES}:ByThePage")
    assert report.level == "documented"
    assert with_status(report, "skipped") == OPTIONAL
    assert {"scenario.hash", "mask.on-the-horizon", "mask.order"} <= with_status(report, "failed")


def test_a_users_own_network_can_be_played():
    script = script_on(SPEC.folder / "networks" / "crossroads.json")
    passed = with_status(judge(PLUGIN.reference, script=script), "passed")
    assert "dynamics.network-legs" in passed
    report = judge("tests.faults.routing.networks:NeverEarly", script=script)
    assert with_status(report, "failed") == {"dynamics.network-legs"}


def test_a_routing_class_checked_as_flight4d_gets_a_hint():
    with pytest.raises(InputError, match="--spec routing"):
        check(PLUGIN.reference)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["tests.faults.routing.engine:Routing", f"{VARIETIES}:wrapped"])
def test_an_independent_implementation_is_exact(target):
    report = judge(target, seeded_only=False)
    assert set(report.counts) == {"passed"}, [v.evidence.summary for v in report.failures]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "level", "failed"),
    [("LabOnly", "exact", set()), ("IgnoresOtherArguments", "documented", {"surface.limits"})],
)
def test_missing_features_are_skipped_and_named(name, level, failed):
    report = judge(f"{VARIETIES}:{name}", seeded_only=False)
    assert report.level == level
    assert with_status(report, "skipped") == OPTIONAL
    assert f"It lacks {', '.join(sorted(FEATURES))}," in " ".join(caveats_of(report))
    assert with_status(report, "failed") == failed


@pytest.mark.slow
def test_another_hash_fails_that_rule_alone():
    report = judge(f"{VARIETIES}:AnotherHash")
    assert (report.level, with_status(report, "failed")) == ("documented", {"scenario.hash"})


@pytest.mark.slow
def test_its_own_observation_and_reward_keep_the_interface():
    report = judge(f"{VARIETIES}:OwnObservationAndReward")
    assert report.level == "interface"
    assert {verdict.rule.topic for verdict in report.failures} == {"observation", "reward"}


@pytest.mark.slow
def test_a_failure_shrinks_to_one_trip_that_repeats_it():
    fault = "tests.faults.routing.documented:ConnectsFromTheSchedule"
    failure = judge(fault, shrinking=True, level="documented", exitfirst=True).failures[0]
    assert len(failure.evidence.script) == 3
    assert judge(fault, script=failure.evidence.script).failures[0].rule == failure.rule


@pytest.mark.slow
def test_nonsense_gets_a_verdict_and_no_traceback():
    report = judge("tests.faults.routing.garbage:Garbage")
    assert report.level is None
    assert {"info.schema", "reward.finite"} <= with_status(report, "failed")
