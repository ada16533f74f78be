"""`pytest conformance`, in a folder of the user's."""

import json
from xml.etree import ElementTree

import pytest

from flightspec.spec import load
from tests.judge.commands import pytest_in

LATE = "examples.late_pulse.Flight4DEnv"


def test_there_is_one_test_a_rule_for_both_references(tmp_path):
    output = pytest_in(tmp_path, "conformance", "--collect-only", "-q")[1]
    rules = [rule for name in ("flight4d", "routing") for rule in load(name).rules]
    assert [line for line in output.splitlines() if "::" in line] == [
        f"conformance::{r}" for r in rules
    ]


def test_a_users_own_folder_of_that_name_is_left_alone(tmp_path):
    (tmp_path / "conformance").mkdir()
    (tmp_path / "conformance" / "test_mine.py").write_text("def test_mine(): assert 1 + 1 == 2")
    code, output = pytest_in(tmp_path, "conformance")
    assert (code, "1 passed" in output) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--impl=", "--impl-level=best", "--impl-spec=chess"])
def test_a_wrong_option_is_an_error(tmp_path, option):
    code, output = pytest_in(tmp_path, "conformance", option)
    assert code != 0
    assert output.startswith("ERROR: ")


def test_a_check_that_raises_is_not_run_again_for_each_rule(tmp_path):
    sabotage = "import flightspec.conformance.pytest_plugin.items as items; items.check = None"
    (tmp_path / "conftest.py").write_text(sabotage)
    code, output = pytest_in(tmp_path, "conformance")
    assert (code != 0, "1 failed" in output, "the check itself failed" in output) == (True,) * 3


def test_a_candidate_that_does_not_load_fails_once(tmp_path):
    code, output = pytest_in(tmp_path, "conformance", "--impl", "nowhere.Env", "-k", "mask")
    assert code == 1
    assert " 1 failed, " in output
    assert "FAILED flight4d.api.loads" in output
    assert "FAIL: nowhere.Env could not be loaded" in output


@pytest.mark.slow
def test_it_runs_under_xdist_with_junit_and_known_failures(tmp_path):
    (tmp_path / "known.txt").write_text("flight4d.dynamics.pulse-neutral\n")
    code, output = pytest_in(
        tmp_path,
        *("conformance", "--impl", LATE, "--impl-level", "documented", "-n", "2"),
        *("--junitxml=junit.xml", "--impl-known-failures", "known.txt", "--impl-json", "r.json"),
    )
    assert code == 0
    assert "1 xfailed" in output
    assert "reaches level interface. It has 1 known failure." in output
    assert json.loads((tmp_path / "r.json").read_text())["level"] == "interface"
    names = {
        case.get("name") for case in ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    }
    assert names == {rule.id for rule in load("flight4d").rules.values() if rule.level != "exact"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("standing", "typed", "own", "suite"),
    [
        ("--impl-spec routing", [], True, False),
        (f"--impl {LATE}", [], True, True),
        ("--impl-level interface", ["conformance"], False, True),
        ("", ["--impl", LATE], False, True),
    ],
)
def test_standing_options_leave_the_users_tests_in(tmp_path, standing, typed, own, suite):
    (tmp_path / "pytest.ini").write_text(f"[pytest]\ntestpaths = mine\naddopts = {standing}")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "test_mine.py").write_text("def test_mine(): assert 1 + 1 == 2")
    output = pytest_in(tmp_path, *typed, "--collect-only", "-q")[1]
    assert ("::test_mine" in output, "conformance::" in output) == (own, suite)
