"""Many environments in a run: a row each, whatever goes wrong in the others."""

import json
from functools import partial
from xml.etree import ElementTree

import pytest

from flightspec.conformance.checks import Candidate
from flightspec.conformance.checks.many import check_each, find_environments, is_many
from flightspec.conformance.core.selection import known_for, read_known_failures
from flightspec.spec import InputError
from tests.judge.commands import ROOT, flightspec, pytest_in

ENVS = "tests.author.envs"
LIKE = Candidate("any", arguments={"length": 4})


def test_a_pattern_stands_for_the_ids_that_its_module_registers():
    found = find_environments([f"{ENVS}:*-v0", "CartPole-v1"], LIKE, exclude=["s*"])
    names = [*(f"{ENVS}:Miner-{kind}-v0" for kind in ("Good", "Bad", "Needy")), "CartPole-v1"]
    assert sorted(each.name for each in found) == sorted(names)
    assert all(each.arguments == LIKE.arguments for each in found)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "words"),
    [
        (f"{ENVS}:Minor-Good-*", "Did you mean"),
        ("Miner-*", "name it first, as in 'mypkg:Miner-"),
        ("no_such_package:*", "No module named 'no_such_package'"),
    ],
)
def test_a_pattern_that_matches_nothing_is_a_wrong_call(name, words):
    with pytest.raises(InputError, match=words):
        find_environments([name], LIKE)


def test_a_path_is_no_pattern():
    assert not is_many(["runs[1]/env.py:Env"])
    assert is_many(["pkg:Maze-?-v0"])


def test_known_failures_are_listed_by_environment(tmp_path):
    lines = "api.render\nMaze-*: api.isolated, api.seed-zero  # soon\npkg:Cave-v0: reward.finite\n"
    (tmp_path / "known.txt").write_text(lines)
    entries = read_known_failures(tmp_path / "known.txt")
    assert known_for("pkg:Maze-v1", entries) == ["api.render", "api.isolated", "api.seed-zero"]
    assert known_for("pkg:Cave-v0", entries) == ["api.render", "reward.finite"]


def test_a_check_that_breaks_costs_only_its_row():
    rows = list(check_each({"one": partial(int, "x"), "other": partial(int, "y")}, jobs=2))
    assert [(row.impl, row.status) for row in rows] == [
        (n, "not checked") for n in ("one", "other")
    ]
    assert "'y'" in rows[1].error


@pytest.mark.slow
def test_each_environment_gets_a_row_in_one_report_and_one_page(tmp_path):
    (tmp_path / "known.txt").write_text(
        "Float64: observation.in-space\n*-Good-*: observation.in-space"
    )
    faulty = ["tests.anyenv.envs:Float64", "tests.anyenv.unusual:CountOverflows"]
    names = [f"{ENVS}:Miner-[GN]*", f"{ENVS}:Stuck-v0", *faulty]
    options = ("--rule", "observation.in-space", "--budget", 0, "--timeout", 4)
    files = ("--known-failures", "known.txt", "--json", "all.json", "--html", "all.html")
    code, said = flightspec(tmp_path, "check", *names, *options, *files)
    report = json.loads((tmp_path / "all.json").read_text())
    rows = report["environments"]
    assert (code, report["passed"]) == (1, False)
    assert [row["status"] for row in rows] == [
        "passed",
        "not checked",
        "failed",
        "passed",
        "failed",
    ]
    assert "a_library_that_is_missing" in rows[1]["problem"]
    assert "api.responsive" in next(line for line in said.splitlines() if line.startswith("3/5"))
    assert "Miner-Good-v0: The known failure gymnasium.observation.in-space now passes" in said
    assert "2 passed, 2 failed, 1 not checked" in said.splitlines()[-1]
    assert all(row["impl"] in (tmp_path / "all.html").read_text() for row in rows)
    frozen = json.loads((ROOT / "tests" / "formats" / "checks-v1.json").read_text())
    assert (frozen["format"], frozen.keys() <= report.keys()) == (report["format"], True)
    assert frozen["environments"][0].keys() <= rows[0].keys()


@pytest.mark.slow
def test_under_pytest_each_environment_is_a_group_of_tests(tmp_path):
    names = (f"--impl={ENVS}:Miner-[GN]*", "--impl=tests.anyenv.envs:Float64")
    options = ("--impl-budget=0", "-k", "in-space", "--junitxml=junit.xml")
    code, said = pytest_in(tmp_path, *names, *options)
    cases = list(ElementTree.parse(tmp_path / "junit.xml").iter("testcase"))
    assert [case.find("failure") is None for case in cases] == [True, False, False]
    assert len({case.get("classname") for case in cases}) == 3
    assert (code, "1 passed, 1 failed, 1 not checked" in said) == (1, True)
