"""Every broken implementation is caught, and the report leads with its mistake."""

import pytest

from flightspec.conformance.checks.run import check
from flightspec.spec import load
from tests.faults.edits import FAULTS, changed_files, copy_package, read_source

SPEC = load("flight4d")
DIFFERENCE = "follows the page where the original departs from it"


def test_every_rule_has_a_fault():
    rules = {rule.name for rule in SPEC.rules.values() if not rule.name.startswith("case.")}
    assert rules == {fault["rule"] for fault in FAULTS.values()}


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_still_fits_the_reference(name):
    for path, text in changed_files(FAULTS[name]).items():
        assert text != read_source(path)
        if path.endswith(".py"):
            compile(text, path, "exec")


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS)
def test_the_report_leads_with_the_fault(name, tmp_path, record_property):
    """Failures are ordered by level, so the rules above the fault's own cannot change the lead."""
    rule = SPEC.rules[f"flight4d.{FAULTS[name]['rule']}"]
    candidate = copy_package(tmp_path, changed_files(FAULTS[name]))
    report = check(
        candidate, level=rule.level, seeded_only=True, shrinking=False, side_by_side=False
    )
    found = {verdict.rule.id: verdict.evidence.summary for verdict in report.failures}
    record_property("failed_rules", len(found))
    assert next(iter(found), None) == rule.id, found
    assert len(found) <= 5, found
    if rule.departure and name != "compass headings":
        assert DIFFERENCE in report[rule.id].evidence.details
