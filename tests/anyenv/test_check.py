"""`--spec gymnasium`: no false alarm on a valid environment, and few failures for one fault."""

import re

import pytest

from flightspec.conformance.checks import Candidate, check
from flightspec.conformance.checks.summary import summary_lines
from flightspec.conformance.core.script import SAMPLED, Make, Reset, Step
from flightspec.conformance.testing import assert_conforms
from flightspec.spec import InputError
from tests.anyenv import envs
from tests.faults.judging import lead_of, sampled
from tests.judge.commands import flightspec, pytest_in

ENVS = "tests.anyenv.envs"


def judge(name, **options):
    cheaply = {"side_by_side": False, "shrinking": False, "budget": 2000}
    return check(f"{ENVS}:{name}", "gymnasium", **cheaply | options)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["SameStartManyRewards", "MaskInInfo", "MaskMethod", "CopyCrashes"]
)
def test_a_valid_environment_passes_every_rule(name):
    others = [v.rule.name for v in judge(name).verdicts if v.status != "passed"]
    assert others == ["api.render"]  # which only a render mode exercises


@pytest.mark.slow
def test_every_standard_space_is_sampled_and_contained():
    rules = ["api.spaces", "api.no-exceptions", "api.space-seeding", "observation.in-space"]
    assert judge("EverySpace", rules=rules).counts["passed"] == len(rules)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["CartPole-v1", "gymnasium:Pendulum-v1", "Blackjack-v1"])
def test_gymnasiums_own_environments_pass(name):
    assert_conforms(name, side_by_side=False, budget=5000)


@pytest.mark.slow
def test_advice_is_given_and_fails_nothing():
    report = judge("OnlyAdvice")
    assert (report.passed, report.level) == (True, "exact")
    assert {advice["id"].partition(".api.")[2] for advice in report.to_json()["advice"]} == {
        *("closes-twice", "copies", "render-keeps-generator", "steady-memory")
    }


FAULTS = [
    ("SeedZero", "api.seed-zero", "seed 0"),
    ("SeedIgnored", "api.deterministic", "at reset"),
    ("GlobalNoise", "api.isolated", "no other instance"),
    ("LateChance", "api.deterministic", "step 171"),
    ("OneSeedInSeveral", None, "at reset"),
    ("SetOrder", "api.same-in-any-process", "another process"),
    ("Momentum", "api.reset-forgets", "step 1"),
    ("StunnedAtTheWall", "api.reset-forgets", "step 1"),
    ("ClockInInfo", "info.deterministic", "info.tick"),
    ("NestedBuffer", "api.fresh-buffers", "wrote into the info"),
    ("JustOutside", "observation.in-space", "step 80: observation[1] is 1.000000"),
    ("Float64", "observation.in-space", "float64"),
    ("NoSpaces", "api.spaces", "observation_space is missing"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "rule", "words"), FAULTS)
def test_a_fault_is_found(name, rule, words):
    if rule is None:
        assert words in judge(name, exitfirst=True).failures[0].evidence.summary
    else:
        assert lead_of(rule, f"{ENVS}:{name}", "gymnasium") == rule


@pytest.mark.parametrize(("name", "rule", "words"), sampled(FAULTS))
def test_a_fault_leads_the_report_and_fails_few_rules(name, rule, words):
    failures = judge(name).failures
    assert 1 <= len(failures) <= (1 if name == "ClockInInfo" else 3)
    assert rule in (None, failures[0].rule.name)
    assert words in failures[0].evidence.summary


@pytest.mark.slow
def test_a_slow_environment_gets_every_rule_and_a_search_that_is_called_small():
    report = check(f"{ENVS}:BarelySlow", "gymnasium")
    assert {v.rule.name for v in report.verdicts if v.status != "passed"} <= {"api.render"}
    assert report.reach.budget in (200, 1000)
    assert "This was a small search" in summary_lines(report)[-1]


@pytest.mark.slow
def test_a_failure_is_shrunk_and_reruns_with_its_arguments(tmp_path):
    options = ("--spec", "gymnasium", "--set", "stride=0.25", "--rule", "api.seed-zero")
    code, said = flightspec(tmp_path, "check", f"{ENVS}:SeedZero", *options, "--budget", 0)
    rerun = re.search("rerun: +flightspec (.*)", said)[1]
    assert (code, "--set stride=0.25" in rerun) == (1, True)
    assert "FAILED gymnasium.api.seed-zero" in flightspec(tmp_path, *rerun.split())[1]


def test_pytest_takes_the_spec_and_arguments(tmp_path):
    options = ("--impl", f"{ENVS}:Walk", "--impl-spec", "gymnasium", "-k", "api.constructs")
    code, said = pytest_in(tmp_path, "conformance", *options, "--impl-set", "strides=1")
    assert code == 1
    assert "unexpected keyword argument 'strides'" in said


@pytest.mark.slow
def test_the_assertion_takes_a_class_and_fails_with_the_report():
    with pytest.raises(AssertionError, match=r"(?s)FAILED gymnasium.observation.in-space.*hint"):
        assert_conforms(envs.Float64, rules=["observation.*"], exitfirst=True, budget=0)
    with pytest.raises(InputError, match="top level of a file"):
        assert_conforms(lambda: envs.Walk())


def test_the_wrong_spec_gets_a_hint():
    with pytest.raises(InputError, match="add `--spec gymnasium`"):
        check("CartPole-v1", rules=["api.loads"])
    report = check("flightspec.reference:Flight4DEnv", "gymnasium", rules=["api.constructs"])
    assert "use `--spec flight4d`" in report.notes[0]


def test_an_argument_that_the_spec_varies_cannot_be_set():
    with pytest.raises(InputError, match="varies max_steps itself"):
        check(Candidate("flightspec.reference:Flight4DEnv", arguments={"max_steps": 3}))


@pytest.mark.parametrize(
    ("seeds", "words"), [((5, 1, 5), "on a new instance"), ((1, 5, 5), "the first time")]
)
def test_a_failure_says_whether_the_earlier_episode_was_an_instances_first(seeds, words):
    episodes = [(Reset("env", seed), Step("env", 1, SAMPLED)) for seed in seeds]
    script = [Make("env", {}), *(call for episode in episodes for call in episode)]
    (failure,) = judge("CountsResets", script=script).failures
    assert failure.evidence.message.endswith(words)
