"""No false alarms: the reference, valid varieties of it, and a reading of the page alone."""

import pytest

from flightspec.conformance.checks.run import check

VARIETIES = "tests.faults.flight4d_varieties"
PHYSICS = ("scenario", "dynamics", "mask", "termination")


def not_passed(report, topics=None):
    return {
        v.rule.id: v.evidence.summary if v.evidence else v.status
        for v in report.verdicts
        if v.status != "passed" and (topics is None or v.rule.topic in topics)
    }


def test_the_reference_passes_and_exercises_every_rule():
    report = check()
    assert not_passed(report) == {}
    assert report.level == "exact"
    assert report.steps <= 25_000


@pytest.mark.slow
def test_a_wrapped_and_colourful_copy_is_exact():
    assert not_passed(check(f"{VARIETIES}:Wrapped-v0")) == {}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ShapedReward", "LongerObservation"])
def test_a_variant_passes_interface_and_all_of_the_physics(name):
    report = check(f"{VARIETIES}.{name}", seeded_only=True, shrinking=False)
    assert report.level == "interface"
    physics = [v for v in report.verdicts if v.rule.topic in PHYSICS and v.status != "passed"]
    unjudged = {v.rule.name: (v.status, v.blocked_by) for v in physics}
    # These two need the constructor's `seed`, which ShapedReward does not take.
    of_the_seed = ["scenario.reset-seed-decides", "scenario.constructor-seed"]
    blocked = "blocked", ("flight4d.surface.arguments",)
    assert unjudged == dict.fromkeys(of_the_seed * (name == "ShapedReward"), blocked)


@pytest.mark.slow
def test_a_mask_that_is_not_last_is_told_to_move():
    report = check(f"{VARIETIES}.MaskNotLast", level="interface", seeded_only=True)
    assert [verdict.rule.name for verdict in report.failures] == ["observation.mask-tail"]
    assert "move the mask to the end" in report.failures[0].evidence.message


@pytest.mark.slow
def test_a_factory_with_no_arguments_is_judged_at_the_defaults():
    report = check(f"{VARIETIES}:no_arguments")
    assert report.passed
    assert report["flight4d.surface.arguments"].status == "skipped"
    assert report["flight4d.dynamics.lockstep"].status == "passed"


@pytest.mark.slow
def test_a_reading_of_the_page_is_documented_and_its_differences_are_named(shared):
    path = shared / "flight4d" / "candidates" / "page_reading.py"
    report = check(f"{path}:Flight4DEnv", seeded_only=True, shrinking=False)
    assert report.level == "documented"
    assert "not a blunder" in report["flight4d.dynamics.pulse-resets-level"].evidence.details
