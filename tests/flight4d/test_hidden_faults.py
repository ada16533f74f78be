"""Every fault that shows in an output is caught with the state hidden, and by the right rule."""

import pytest

from flightspec.spec import load
from tests.faults.flight4d.bank import UNLOADABLE, faults
from tests.faults.flight4d.hidden import hidden_name
from tests.faults.judging import failures_until

RULES = load("flight4d").rules
FAULTS = {name.partition(":")[2]: (name, RULES[rule]) for name, rule in faults().items()}

OF_THE_CONSTRUCTOR = ("surface.arguments", "surface.defaults", "surface.whole-range")


def is_of_the_insides(rule):
    return rule.topic == "surface" and rule.name not in OF_THE_CONSTRUCTOR


IN_NO_OUTPUT = {
    "it is in an attribute, a helper or a class that a hidden port does not have": [
        name for name, (_, rule) in FAULTS.items() if is_of_the_insides(rule)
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


OF_HIDDEN_METHODS = ("scenario.set-n-range", "reward.collision-charge-method")
LEADS = {
    "PulseCounterOneShort": "dynamics.pulse-length",
    "PulseIsNeverPaidBack": "dynamics.pulse-shape",
    "ExitRoundedToTheStep": "info.dt-exit-frozen",
    "SlotOfALostAircraft": "mask.lockstep",
    "ResetsAfterAMidAir": "observation.mask-tail",
    "SpeedOverTheRail": "dynamics.motion",
}
"""The rule that leads in place of a fault's own, which needs what the port hides."""


def test_the_faults_that_are_named_here_exist():
    assert FAULTS.keys() >= UNSEEN | LEADS.keys()


def case(name):
    """A fault of the traffic takes thousands of resets, so only one runs outside the sweeps."""
    costly = FAULTS[name][1].name.startswith("traffic.") and name != "SpeedFixedByHeading"
    return pytest.param(name, marks=[pytest.mark.sweep] if costly else [])


@pytest.mark.slow
@pytest.mark.parametrize("name", [case(name) for name in FAULTS if name not in UNSEEN])
def test_a_hidden_fault_leads_with_its_rule(name):
    candidate, own = FAULTS[name]
    # A fault in the draw gives other scenarios, so that port must take the original's.
    draws = own.topic == "scenario" and own.aspect == "behaviour"
    draws = draws or own.name == "api.same-in-any-process"
    port = candidate if candidate == UNLOADABLE else hidden_name(candidate, scenario=draws)
    rule = RULES[f"flight4d.{LEADS.get(name, own.name)}"]
    failures = failures_until(
        rule, port, "flight4d", [own.name], behaviour=own.aspect == "behaviour"
    )
    found = [v.rule.name for v in failures if v.decides and not is_of_the_insides(v.rule)]
    assert [name for name in found if name not in OF_HIDDEN_METHODS][:1] == [rule.name]
