"""A port in float32 is judged on its behaviour, and rounding excuses only rounding."""

import numpy as np
import pytest

from flightspec.conformance.checks import check
from flightspec.conformance.core.script import Make, Reset, Step
from flightspec.spec import load
from tests.faults.flight4d.engine import Flight4D
from tests.faults.flight4d_float32 import Float32
from tests.faults.judging import lead_of
from tests.flight4d.test_evidence import judge

PORTS = "tests.faults.flight4d_float32"
PAIR = {"n_flights": 2, "n_range": (1, 2)}


class ExclusiveRadii(Flight4D):
    """It puts a pair at the very radius on the other side, as float32 might."""

    mid_air_radius, congestion_radius = 99.99, 999.99


class TieLost(Flight4D):
    """Far from the box, it takes the tie on a speed rail as missed."""

    def slot_survives_a_pulse(self, flight, plan):
        self.distance_slack = -0.01 if abs(flight.x) > 1e6 else 1e-6
        return super().slot_survives_a_pulse(flight, plan)


def flying(*flights, steps):
    reset = Reset("env", 0, options={"scenario": [list(flight) for flight in flights]})
    return [Make("env", PAIR), reset, *[Step("env", 0)] * steps]


def broken(candidate, script, precision):
    report = check(candidate, script=script, precision=precision, behaviour=True)
    return [v.rule.name for v in report.failures if v.rule.aspect == "behaviour"]


def test_the_port_really_is_float32():
    env = Float32()
    env.reset(seed=3)
    observation, reward, *_ = env.step(6)
    numbers = (observation, reward, env.position, env.speed, env.late, env.severity, env.t_cpa)
    assert {value.dtype for value in numbers} == {np.dtype("float32")}


@pytest.mark.slow
def test_with_the_slack_it_is_exact():
    report = check(f"{PORTS}:Float32", precision="float32")
    assert (report.behaviour, report.same_seeds) == ("exact", True)
    assert {verdict.status for verdict in report.verdicts} == {"passed"}


@pytest.mark.slow
def test_without_the_slack_it_is_told_to_add_it():
    rule = load("flight4d").rules["flight4d.mask.slot-tie"]
    assert lead_of(rule.name, f"{PORTS}:NoSlack", "flight4d", precision="float32") == rule.name
    assert "0.05 m" in rule.hint


@pytest.mark.slow
@pytest.mark.sweep
def test_without_the_slack_it_fails_no_other_rule():
    (failure,) = judge(f"{PORTS}:NoSlack", precision="float32").failures
    assert failure.rule.name == "mask.slot-tie"


@pytest.mark.parametrize(
    ("apart", "rule"), [(100, "termination.mid-air"), (1000, "info.congestion-events")]
)
def test_a_pair_at_a_radius_may_fall_either_way(apart, rule):
    script = flying((0, 0, 290, 270, 0), (0, apart, 290, 270, 0), steps=3)
    assert rule in broken(f"{__name__}:ExclusiveRadii", script, "float64")
    assert broken(f"{__name__}:ExclusiveRadii", script, "float32") == []


def test_far_from_the_box_the_tie_may_fall_either_way():
    script = flying((-3e6, 0, 290, 200, 0.1), (-4e6, 0, 398, 515, 0.1), steps=30)
    assert "mask.lockstep" in broken(f"{__name__}:TieLost", script, "float64")
    assert broken(f"{__name__}:TieLost", script, "float32") == []
