"""Every broken implementation is caught, and the report leads with its mistake."""

import copy
import pickle
import pkgutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from flightspec.conformance.checks import check
from flightspec.reference import Flight4DEnv
from flightspec.spec import load
from tests.faults.flight4d.bank import UNLOADABLE, faults
from tests.faults.flight4d.dynamics import NoFloor
from tests.faults.flight4d.engine import Flight4D
from tests.faults.flight4d.hidden import hidden, hidden_name
from tests.faults.judging import CHEAPLY, failures_until, sampled

SPEC = load("flight4d")
FAULTS = faults()
ENGINE = "tests.faults.flight4d.engine:Flight4D"
DIFFERENCE = "follows the page where the original departs from it"
HEAD_ON = [(-5000, 0, 290, 200, 0), (5000, 0, 290, 235, 180)]
PAIR = {"n_flights": 2, "n_range": (1, 2)}


def class_name(candidate):
    return candidate.partition(":")[2]


def play(env):
    return [(env.step(action), env.action_masks()) for action in (6, 9, 0, 3, 0, 0, 0, 14)]


def test_every_rule_has_a_fault():
    rules = {rule.id for rule in SPEC.rules.values() if not rule.name.startswith("case.")}
    assert rules == set(FAULTS.values())


def test_no_two_faults_share_a_name():
    assert len(set(map(class_name, FAULTS))) == len(FAULTS)


@pytest.mark.slow
def test_the_engine_without_a_fault_is_exact():
    assert [v.rule.id for v in check(ENGINE).verdicts if v.status != "passed"] == []


def assert_leads(fault, failures):
    rule = SPEC.rules[FAULTS[fault]]
    if rule.name == "traffic.left-alone":  # only a port that hides its state gets that far
        failures = [verdict for verdict in failures if verdict.rule.aspect != "surface"]
    found = {verdict.rule.id: verdict.evidence.summary for verdict in failures}
    assert next(iter(found), None) == rule.id, found
    assert len(found) <= 5, found
    if rule.departure and class_name(fault) != "CompassHeadings":
        assert DIFFERENCE in failures[0].evidence.details


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS, ids=class_name)
def test_the_plays_for_its_rule_find_the_fault(fault):
    """Failures are ordered by level, so the rules above the fault's own cannot change the lead."""
    rule = SPEC.rules[FAULTS[fault]]
    assert_leads(fault, failures_until(rule, fault, "flight4d", level=rule.level))


@pytest.mark.parametrize("fault", sampled(FAULTS), ids=class_name)
def test_the_whole_report_leads_with_the_fault(fault):
    assert_leads(fault, check(fault, level=SPEC.rules[FAULTS[fault]].level, **CHEAPLY).failures)


def test_the_bank_imports_nothing_of_flightspec():
    program = (
        "import sys; from tests.faults.flight4d.hidden import NoFloor; "
        "sys.exit('flightspec' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2], check=True)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("kind", [Flight4D, NoFloor, hidden(NoFloor)])
def test_a_copy_plays_on_as_its_original_does(kind, duplicate):
    env = kind()
    env.reset(seed=3)
    env.step(5)
    twin = duplicate(env)
    assert data_equivalence((play(twin), twin.reset()), (play(env), env.reset()))


@pytest.mark.parametrize("kind", [Flight4D, hidden(Flight4D, scenario=True)])
@pytest.mark.parametrize(
    "scenario",
    [
        HEAD_ON,
        {"n": 1, "flights": np.array(HEAD_ON)},
        [dict(zip(Flight4D.Flight.TUPLE5KEYS, flight, strict=True)) for flight in HEAD_ON],
    ],
)
def test_a_given_scenario_is_flown_as_the_reference_flies_it(kind, scenario):
    ours, theirs = (
        (env.reset(seed=1, options={"scenario": scenario}), play(env), env.reset())
        for env in (kind(**PAIR), Flight4DEnv(**PAIR))
    )
    assert data_equivalence(ours, theirs)


def test_a_hidden_fault_shows_its_outputs_and_nothing_else():
    env, plain = hidden(NoFloor)(**PAIR), NoFloor(**PAIR)
    assert data_equivalence(env.reset(seed=2, options={"scenario": HEAD_ON}), plain.reset(seed=2))
    assert data_equivalence(play(env), play(plain))
    shown = {name for name in set(dir(env)) - set(dir(gymnasium.Env)) if name[0] != "_"}
    assert shown == {"action_space", "observation_space", "action_masks"}


@pytest.mark.parametrize("scenario", [False, True])
def test_every_fault_has_a_hidden_form_that_a_candidate_can_name(scenario):
    for candidate in {ENGINE, *FAULTS} - {UNLOADABLE}:
        kind = pkgutil.resolve_name(hidden_name(candidate, scenario=scenario))
        assert (kind._fault, kind._scenario) == (pkgutil.resolve_name(candidate), scenario)
    with pytest.raises(ModuleNotFoundError, match="gymnasion"):
        pkgutil.resolve_name(hidden_name(UNLOADABLE, scenario=scenario))
