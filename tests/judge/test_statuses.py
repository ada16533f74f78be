"""No credit without evidence, and no green on nothing."""

import pytest

from flightspec.conformance.checks import Evidence, Report, check
from flightspec.conformance.core.evaluator import Reading, Tally
from flightspec.conformance.core.findings import Finding
from flightspec.conformance.core.selection import accept_known
from flightspec.conformance.core.statuses import Statuses
from flightspec.conformance.plugins.registry import get_plugin
from flightspec.spec import load

SPEC = load("flight4d")
LATE_PULSE = "examples/late_pulse.py:Flight4DEnv"


def report_of(failed=(), unseen=(), lacks=(), behaviour_only=False):
    """Every rule held, but those that failed and those whose names begin as one of `unseen`."""
    tallies = {rule.name: Tally() for rule in SPEC.rules.values()}
    for name, tally in tallies.items():
        if name in failed:
            tally.questions[""] = {"": Reading(1, 1, Evidence("wrong"))}
        elif not name.startswith(tuple(unseen)):
            tally.add(Finding(1))
    statuses = Statuses(SPEC, tallies, lacks, behaviour_only)
    verdicts = statuses.fail_avoided(statuses.all(whole_suite=True))
    return Report(SPEC, "impl", verdicts, lacks=tuple(lacks))


def test_a_situation_that_a_fault_kept_away_blocks_its_rule():
    report = report_of(["termination.mid-air"], unseen=["reward.mid-air-charge"])
    assert report["flight4d.reward.mid-air-charge"].blocked_by == ("flight4d.termination.mid-air",)


def test_a_failure_of_a_higher_level_blocks_nothing_below_it():
    report = report_of(["dynamics.lockstep"], unseen=["mask.speed-rails"])
    assert report["flight4d.mask.speed-rails"].status == "unexercised"
    assert report.level == "documented"


def test_a_situation_that_is_owed_and_never_arose_fails_its_rule_once():
    report = report_of(unseen=["mask.slot-reachable", "dynamics.pulse-", "mask.dead-end"])
    (failure,) = report.failures
    assert (failure.rule.name, report.passed, report.level) == (
        "mask.slot-reachable",
        False,
        "interface",
    )
    assert "never arose" in failure.evidence.message
    assert "Start aircraft at speeds" in failure.hint
    assert report["flight4d.dynamics.pulse-shape"].blocked_by == (failure.rule.id,)


def test_a_failure_in_its_topic_explains_an_avoided_situation():
    report = report_of(["reward.safety"], unseen=["reward.masked-is-free"])
    assert [verdict.rule.name for verdict in report.failures] == ["reward.safety"]
    assert report["flight4d.reward.masked-is-free"].status == "blocked"


def test_nothing_is_owed_where_the_scene_cannot_be_set_or_nothing_is_known():
    assert report_of(unseen=["termination.budget"], lacks=["arguments"]).failures == []
    assert not any(rule.owed for rule in get_plugin("gymnasium").spec.for_vectors.rules.values())
    assert not any(rule.owed for rule in SPEC.rules.values() if rule.topic == "api")


def test_a_known_failure_may_block_a_few_rules_but_not_a_topic():
    few = accept_known(report_of(["mask.busy"], unseen=["dynamics.hold"]), ["mask.busy"])
    assert (few.passed, few.notes, few.counts["blocked"]) == (True, (), 2)
    most = accept_known(report_of(["mask.busy"], unseen=["dynamics."]), ["mask.busy"])
    assert not most.passed
    assert "mask.busy cannot be a known failure, as it leaves dynamics" in most.notes[0]


def test_a_hang_is_never_a_known_failure():
    assert not accept_known(report_of(["api.responsive"]), ["api.responsive"]).passed


def test_behaviour_leaves_out_the_surface_the_seeds_and_what_is_lacking():
    failed = ["surface.constants", "scenario.seed-for-seed"]
    report = report_of(failed, lacks=["observation"], behaviour_only=True)
    assert (report.level, report.behaviour, report.same_seeds) == ("interface", "exact", False)
    assert (report.passed, report_of(failed).passed) == (True, False)
    assert report_of().same_seeds is True


def test_one_rule_is_played_less_than_all():
    passed = check(LATE_PULSE, rules=["api.isolated"], side_by_side=False)
    assert (passed.passed, passed.level, passed.steps < 2000) == (True, None, True)


@pytest.mark.slow
def test_a_blocked_rule_brings_in_the_failure_behind_it():
    report = check(LATE_PULSE, rules=["dynamics.pulse-length"], shrinking=False)
    assert [v.rule.name for v in report.failures] == ["dynamics.pulse-neutral"]
    assert not report.passed


def test_exitfirst_stops_at_a_failure_and_proves_nothing_else():
    report = check(LATE_PULSE, exitfirst=True, shrinking=False, side_by_side=False)
    assert report.failures[0].rule.name == "dynamics.pulse-neutral"
    assert set(report.counts) == {"failed", "skipped"}
    assert report.steps < 4000
