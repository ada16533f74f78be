"""No credit without evidence: a feature that is left out fails a rule, and passes none."""

from fnmatch import fnmatchcase

import pytest

from flightspec.conformance.checks import check
from tests.faults.judging import lead_of, sampled

LOCKSTEP = [f"{topic}.lockstep" for topic in ("dynamics", "mask", "info", "observation", "reward")]
HOLDS = ["dynamics.*hold*", "dynamics.two-level-step", "mask.busy", "observation.manoeuvre"]
PULSES = [
    *("dynamics.*pulse*", "mask.busy", "observation.manoeuvre", "observation.dt-exit"),
    "info.dt-exit-projected",
]
PULSE_MASKS = ["mask.*pulse", "mask.speed-*", "mask.slot-*", "mask.dead-end", "mask.after-exit"]
BUDGET = ["termination.budget", "termination.limits-truncate", "termination.lockstep"]
EXITS = ["dynamics.exit-time", "info.dt-exit-frozen", "*after-exit", "case.exit-*"]
MID_AIRS = [
    "*mid-air*",
    "info.collided",
    "termination.lockstep",
    "info.lockstep",
    "reward.lockstep",
]
LEVELS = [
    *("dynamics.level-*", "dynamics.resume", "mask.resume", "mask.up-to-date", "info.d-alt-exit"),
    *("info.exit-miss", "observation.d-alt", "reward.deviation", "reward.terms-add"),
]
COUNTS = ["*.clearance*", "info.aircraft-involved", "observation.budget"]
# The rule that leads the report, and those that must not pass.
MISSING = {
    "HoldsMasked": ("mask.two-level-headroom", HOLDS + LOCKSTEP),
    "HoldsIgnored": ("dynamics.two-level-step", HOLDS + LOCKSTEP),
    "PulsesMasked": ("mask.slot-reachable", PULSES + PULSE_MASKS + LOCKSTEP),
    "PulsesIgnored": ("dynamics.pulse-length", PULSES + LOCKSTEP),
    "NoBudget": ("termination.budget", BUDGET),
    "NoExits": ("dynamics.exit-time", EXITS + LOCKSTEP),
    "NoMidAirs": ("termination.can-collide", MID_AIRS),
    "ClearancesMasked": (
        "mask.level-rails",
        HOLDS + PULSES + PULSE_MASKS + BUDGET + LEVELS + COUNTS + LOCKSTEP,
    ),
    "ClearancesIgnored": ("dynamics.level-change", HOLDS + PULSES + LEVELS + LOCKSTEP),
}


def judge(candidate, **options):
    return check(candidate, seeded_only=True, shrinking=False, side_by_side=False, **options)


def passed(report, *patterns):
    names = [v.rule.name for v in report.verdicts if v.status == "passed"]
    return {name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)}


@pytest.mark.slow
@pytest.mark.parametrize("name", MISSING)
def test_a_missing_feature_leads_with_its_rule(name):
    lead, _ = MISSING[name]
    assert lead_of(lead, f"tests.faults.flight4d_missing:{name}", "flight4d") == lead


@pytest.mark.parametrize("name", sampled(MISSING))
def test_a_missing_feature_fails_one_rule_and_blocks_the_others_about_it(name):
    (lead, about), report = MISSING[name], judge(f"tests.faults.flight4d_missing:{name}")
    assert report.failures[0].rule.name == lead
    assert len(report.failures) <= 3
    for pattern in about:
        statuses = {v.status for v in report.verdicts if fnmatchcase(v.rule.name, pattern)}
        assert statuses & {"failed", "blocked"}, pattern
    assert passed(report, *about) == set()


@pytest.mark.slow
def test_without_step_only_what_reset_shows_is_passed(shared):
    report = judge(f"{shared}/grading/ladder/no_step.py:Flight4DEnv", level="documented")
    assert [verdict.rule.name for verdict in report.failures] == ["api.no-exceptions"]
    assert passed(report, "dynamics.*", "termination.*", "reward.*", "mask.busy") == set()
    assert passed(report, "info.*") == {"info.schema", "info.arrays"}
    shown = {"scenario.converging", "mask.level-rails", "observation.severity", "surface.flight"}
    assert passed(report, *shown) == shown


@pytest.mark.slow
def test_a_shell_with_no_aircraft_passes_nothing_about_them(shared):
    report = judge(f"{shared}/grading/ladder/hollow.py:Flight4DEnv")
    about_aircraft = passed(report, "scenario.*", "dynamics.*", "*.lockstep", "case.*")
    assert about_aircraft <= {"scenario.reset-seed-decides", "scenario.constructor-seed"}
    documented = {v.rule.name for v in report.verdicts if v.rule.level == "documented"}
    outputs = passed(report, "mask.*", "termination.*", "info.*", "observation.*", "reward.*")
    assert outputs & documented == {"observation.layout"}
