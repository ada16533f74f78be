"""Every fault that shows in an output is caught with the state hidden."""

import pytest

from flightspec.conformance.checks import check
from flightspec.spec import load
from tests.faults.flight4d.bank import UNLOADABLE, faults
from tests.faults.flight4d.hidden import hidden_name

RULES = load("flight4d").rules
FAULTS = {name.partition(":")[2]: (name, RULES[rule]) for name, rule in faults().items()}
CHEAPLY = {"exitfirst": True, "seeded_only": True, "shrinking": False, "side_by_side": False}

OF_THE_CONSTRUCTOR = ("surface.arguments", "surface.defaults", "surface.whole-range")
IN_NO_OUTPUT = {
    "it is in an attribute, a helper or a class that a hidden port does not have": [
        name
        for name, (_, rule) in FAULTS.items()
        if rule.topic == "surface" and rule.name not in OF_THE_CONSTRUCTOR
    ],
    "it takes a call of set_n_range": [
        *("SetNRangeIgnored", "RefusedRangeIsKept"),
        *("RangeIsClampedNotRefused", "EmptyRangeAccepted"),
    ],
    "it takes a call of collision_charge": ["ChargeAsAReward"],
    "the class that hides it has spaces, a generator and a reset of its own": [
        *("SpaceBuiltAtEachLook", "GeneratorOfItsOwn", "UnderATimeLimit", "ResetTakesNoOptions"),
    ],
}
UNSEEN = {name for names in IN_NO_OUTPUT.values() for name in names}


def test_the_faults_that_are_left_out_exist():
    assert FAULTS.keys() >= UNSEEN


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in FAULTS if name not in UNSEEN])
def test_a_hidden_fault_is_caught(name, record_property):
    candidate, rule = FAULTS[name]
    # A fault in the draw gives other scenarios, so that port must take the original's.
    draws = rule.topic == "scenario" and rule.aspect == "behaviour"
    draws = draws or rule.name == "api.same-in-any-process"
    port = candidate if candidate == UNLOADABLE else hidden_name(candidate, scenario=draws)
    if rule.aspect == "behaviour":
        failures = [v for v in check(port, behaviour=True, **CHEAPLY).failures if v.decides]
        record_property("lead", failures and (rule.name, failures[0].rule.name))
        assert failures
        assert failures[0].rule.name != "dynamics.known-state" or failures[0].rule == rule
    else:
        # A refused argument shows at first contact, before any play.
        rules = [] if rule.name == "surface.arguments" else [rule.id]
        assert check(port, rules=rules, **CHEAPLY)[rule.id].status == "failed"
