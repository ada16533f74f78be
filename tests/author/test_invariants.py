"""A user's plain functions are rules: hunted, shrunk and reported like any other."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from flightspec.conformance.checks import check
from flightspec.conformance.checks.text import failure_text
from flightspec.conformance.core.invariants import read_invariants
from flightspec.conformance.core.script import SAMPLED, Make, Reset, Step
from flightspec.conformance.testing import assert_conforms
from flightspec.spec import InputError
from tests.author import envs
from tests.author.envs import DIG, RIGHT
from tests.judge.commands import flightspec, pytest_in

ENVS, RULES = "tests.author.envs", Path(__file__).with_name("rules.py")
FULL_CART = [RIGHT, RIGHT, *[DIG] * 5, RIGHT, RIGHT, RIGHT]
"""With the seed 1, which starts in cell 0."""


def play(name, invariants, actions=FULL_CART):
    script = [Make("env"), Reset("env", 1), *(Step("env", a, SAMPLED) for a in actions)]
    return check(f"{ENVS}:{name}", "gymnasium", invariants=invariants, script=script)


def written(folder, source):
    (folder / "own_rules.py").write_text(source, encoding="utf-8")
    return folder / "own_rules.py"


def test_each_public_function_that_the_file_defines_is_a_rule():
    assert {each.name: each.wants for each in read_invariants(RULES)} == {
        "score_never_falls": ("info", "previous_info"),
        "moves_one_cell": ("observation", "previous_observation"),
        "paid_at_the_end": ("reward", "env"),
    }


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def a(obs): pass", "line 1. asks for 'obs'. Did you mean .?observation"),
        (
            "\ndef a(info, state): pass",
            "line 2. asks for 'state'.* begin its name with an underscore",
        ),
        ("def a(): pass", "asks for nothing"),
        ("def a(**info): pass", "must take info as one argument"),
        ("def a(reward):\n    reward >= 0", "checks nothing in `reward >= 0`"),
        ("def a(reward):\n    assert (reward, 'why')", "checks nothing in `assert"),
        ("def a(info): yield", "would check nothing"),
        ("async def a(info): pass", "would check nothing"),
        ("def a(info): pass\ndef a(reward): pass", "defines a twice"),
        ("def _a(info): pass", "no public function"),
        ("\n\nimport nothing_like_it", "line 3 raised ModuleNotFoundError"),
        ("def a(info:\n", "SyntaxError.*line 1"),
    ],
)
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_a_file_that_cannot_be_used_is_refused_with_its_line(tmp_path, source, words):
    with pytest.raises(InputError, match=words):
        read_invariants(written(tmp_path, source))


def test_a_file_opens_as_python_opens_it(tmp_path):
    path, source = tmp_path / "my rules.py", "def größe(info):\r\n    pass"
    path.write_bytes(source.encode("utf-8-sig"))
    assert [each.name for each in read_invariants(path)] == ["größe"]
    for encoding in ("utf-16", "cp1252"):
        path.write_bytes(source.encode(encoding))
        with pytest.raises(InputError, match="Save it as UTF-8"):
            read_invariants(path)


def test_what_is_no_file_or_function_is_refused(tmp_path):
    with pytest.raises(InputError, match="is none"):
        read_invariants(tmp_path / "missing.py")
    with pytest.raises(InputError, match="a function made by def"):
        read_invariants([lambda info: True])


def test_one_that_names_env_is_refused_where_it_must_be_secret():
    with pytest.raises(InputError, match="paid_at_the_end names env"):
        read_invariants(RULES, secret=True)


def test_a_failure_has_the_name_the_docstring_and_the_values_compared():
    report = play("FullCartOverflows", RULES)
    [failure] = report.failures
    assert failure_text(failure).splitlines()[:5] == [
        "FAILED gymnasium.invariant.score_never_falls",
        "  Selling only adds to the score.",
        '  seed 1, step 10: assert info["score"] >= previous_info["score"]',
        '    info["score"] is -3',
        '    previous_info["score"] is 0',
    ]
    others = [report[f"gymnasium.invariant.{n}"] for n in ("moves_one_cell", "paid_at_the_end")]
    assert [verdict.status for verdict in others] == ["passed"] * 2


@pytest.mark.slow
def test_each_way_to_say_no_fails():
    def returns_false(reward):
        return reward == 0

    def returns_an_array(observation):
        return np.array([observation["at"], observation["ore"]]) < 5

    def asserts_in_numpy(observation):
        np.testing.assert_array_less(observation["ore"], 4)

    def fails_in_pytest(terminated, truncated, info):
        if info["score"] and not (terminated or truncated):
            pytest.fail("it went on")

    def sees_the_live_environment(env):
        assert env.unwrapped.steps < 4, "too many steps"

    invariants = [returns_false, returns_an_array, asserts_in_numpy, fails_in_pytest]
    failures = play("Miner", [*invariants, sees_the_live_environment]).failures
    assert [verdict.evidence.step for verdict in failures] == [10, 7, 6, 10, 4]
    assert "too many steps\nenv.unwrapped.steps is 4" in failures[-1].evidence.details


def test_values_have_the_types_that_the_environment_gave():
    def types_are_kept(info, action, previous_info):
        assert info["place"].y == 0
        assert info["seen"] == {info["place"].x}
        assert info["by_cell"][2].dtype == np.int8
        assert info["shift"] is envs.Shift.DAY
        assert type(action) is np.int64
        previous_info.clear()  # which no other rule may notice

    report = play("RichInfo", [types_are_kept], [RIGHT, RIGHT])
    assert (report.failures, report["gymnasium.invariant.types_are_kept"].status) == ([], "passed")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def a(info):\n    assert info['scor']", "raised KeyError.*line 2.*seed 1, step 1"),
        ("def a(info):\n    return 'too low'", "returned 'too low', not True or False"),
        ("def a(env):\n    assert env.dept", "raised AttributeError.*line 2"),
        ("def a(info):\n    assert info['cart'].random()", "Add env to the function's arguments"),
    ],
)
def test_a_bug_in_the_function_is_the_callers_error(tmp_path, source, words):
    with pytest.raises(InputError, match=f"(?s){words}") as raised:
        play("RichInfo", written(tmp_path, source))
    assert "conformance" not in str(raised.value)


@pytest.mark.slow
def test_the_search_finds_a_rare_violation_and_its_rerun_shows_it(tmp_path):
    line = ("check", f"{ENVS}:FullCartOverflows", "--spec", "gymnasium", "--invariants", RULES)
    code, said = flightspec(tmp_path, *line, "--budget", 8000, "-x", "--json", "report.json")
    rules = json.loads((tmp_path / "report.json").read_text())["rules"]
    [failed] = [rule for rule in rules if rule["status"] == "failed"]
    assert (code, failed["id"]) == (1, "gymnasium.invariant.score_never_falls")
    assert (failed["evidence"]["step"] <= len(FULL_CART), "earlier" in said) == (True, False)
    assert f"reproducer: {failed['evidence']['reproducer']}" in said
    code, said = flightspec(tmp_path, *shlex.split(re.search("rerun: +flightspec (.*)", said)[1]))
    assert (code, "FAILED gymnasium.invariant.score_never_falls" in said) == (1, True)


@pytest.mark.slow
def test_it_works_under_another_spec_and_in_an_assertion():
    def never_cleared(info):
        assert info["clearances"] == 0

    with pytest.raises(
        AssertionError, match=r"(?s)FAILED flight4d.invariant.never_cleared.*step 1:"
    ):
        assert_conforms(
            "flightspec.reference:Flight4DEnv",
            "flight4d",
            invariants=[never_cleared],
            exitfirst=True,
            side_by_side=False,
        )


@pytest.mark.slow
def test_each_lane_of_a_batch_is_judged():
    def stays_near_home(observation):
        assert observation["at"] < 3

    options = {"budget": 0, "side_by_side": False, "exitfirst": True}
    report = check(f"{ENVS}:miners", "gymnasium", invariants=[stays_near_home], **options)
    assert [verdict.rule.name for verdict in report.failures] == ["invariant.stays_near_home"]


@pytest.mark.slow
def test_under_pytest_each_is_a_test(tmp_path):
    rules = written(tmp_path, "def never_digs(action):\n    assert action != 2")
    options = ("--impl", f"{ENVS}:Miner", "--impl-spec", "gymnasium", "--impl-budget", 0)
    code, said = pytest_in(tmp_path, *options, "--impl-invariants", rules, "-k", "never_digs", "-x")
    assert code == 1
    assert "FAILED conformance::gymnasium.invariant.never_digs" in said
