"""Every broken implementation is caught, and the report leads with its mistake."""

import tomllib

import pytest

from flightspec.spec import ROOT, load
from tests.faults.routing.bank import faults
from tests.routing.judging import judge

SPEC = load("routing")
FAULTS = faults()


def test_every_rule_of_routings_own_has_a_fault():
    common = tomllib.loads((ROOT / "common" / "rules.toml").read_text(encoding="utf-8"))["rule"]
    exempt = {rule["name"] for rule in common}
    own = {r.id for r in SPEC.rules.values() if r.name not in exempt and "case." not in r.name}
    assert own <= set(FAULTS.values()) <= SPEC.rules.keys()


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.partition(":")[2])
def test_the_report_leads_with_the_fault(fault):
    rule = SPEC.rules[FAULTS[fault]]
    failures = judge(fault, level=rule.level).failures
    found = {verdict.rule.id: verdict.evidence.summary for verdict in failures}
    assert next(iter(found), None) == rule.id, found
    assert sum(verdict.rule.level == rule.level for verdict in failures) <= 3, found
