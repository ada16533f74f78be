"""A student's wheel, installed where there is no other flightspec to import."""

import json
import os
import re
import shutil
import site
import subprocess
import sys
import venv
from functools import cache
from pathlib import Path

import pytest

from flightspec.conformance.checks import Candidate, check
from flightspec.conformance.grading import Environments, Options, grade
from flightspec.conformance.grading.envs.rubric import read_rubric
from flightspec.conformance.grading.handout.build import make_handout, write_handout
from flightspec.spec import NAMES
from tests.faults.judging import sampled

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
RUBRICS = {
    "flight4d": "version = 2",
    "routing": 'version = 2\nspec = "routing"\nhidden = ["reward.earliness"]',
    "exact": 'hidden = ["mask.busy"]\n[points.topic]\napi = 10\ndynamics = 50\nmask = 40',
}
LADDER = [
    "flight4d/candidates/page_reading",
    *(f"grading/ladder/{name}" for name in ("bug_short_pulse", "hollow", "idle_only", "no_step")),
    *(f"grading/ladder/slip_{name}" for name in ("float64", "four_values", "info_key")),
    *(f"grading/ladder/slip_{name}" for name in ("seed_ignored", "sim_renamed")),
]
EVERYTHING_THAT_PLAYS = """
import contextlib, gymnasium, importlib, inspect, pkgutil, flightspec
for found in pkgutil.walk_packages(flightspec.__path__, "flightspec."):
    for name, value in vars(importlib.import_module(found.name)).items():
        if inspect.isclass(value) and value.__module__ == found.name and hasattr(value, "step"):
            with contextlib.suppress(Exception):
                value().reset(seed=0)
                print(f"{found.name}:{name}")
assert not [id for id in gymnasium.registry if "flight" in id.lower()]
"""
RUN_THE_COMMAND = """
from importlib.metadata import entry_points
next(iter(entry_points(group="console_scripts", name="flightspec"))).load()()
"""


class Student:
    """The handout's folder, and a Python that has its wheel and the libraries of this one."""

    def __init__(self, home, handout):
        self.folder, self.handout, self.rubric = home / "handout", handout, home / "rubric.toml"
        write_handout(self.handout, self.folder)
        venv.create(home / "venv")
        self.python = home / "venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        pip = [sys.executable, "-m", "pip", "--python", self.python, "install", "--no-index"]
        subprocess.run([*pip, "-q", "--no-deps", self.folder / self.handout.wheel], check=True)
        libraries = next((home / "venv").rglob("site-packages")) / "libraries.pth"
        libraries.write_text("\n".join(site.getsitepackages()))

    def run(self, *arguments):
        environ = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST", "PYTHON"))}
        command = [self.python, *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, env=environ, capture_output=True, text=True)

    def flightspec(self, *arguments):
        """Run the command, by its entry point."""
        return self.run("-c", RUN_THE_COMMAND, *arguments)

    def pytest(self, impl, *options):
        """What it printed, and each rule's entry in its report."""
        (report := self.folder / "report.json").unlink(missing_ok=True)
        done = self.run(
            "-m", "pytest", "conformance", "--impl", impl, "--impl-json", report, *options
        )
        assert report.exists(), done.stdout + done.stderr
        return done, {rule["id"]: rule for rule in json.loads(report.read_text())["rules"]}


@pytest.fixture(scope="module")
def student(tmp_path_factory):
    @cache
    def enrol(name):
        (rubric := tmp_path_factory.mktemp(name) / "rubric.toml").write_text(RUBRICS[name])
        return Student(rubric.parent, make_handout(read_rubric(rubric)))

    return enrol


@pytest.mark.parametrize("spec", NAMES)
def test_nothing_in_a_handout_passes_documented(student, spec):
    student = student(spec)
    listing = student.run("-c", EVERYTHING_THAT_PLAYS)
    assert listing.returncode == 0, listing.stderr
    assert student.run("-c", f"import flightspec.reference.{spec}.env").returncode
    for impl in (student.handout.starter.impl, *listing.stdout.split()):
        done, rules = student.pytest(impl)
        assert done.returncode == pytest.ExitCode.TESTS_FAILED, impl
        assert not [
            r for r in rules.values() if (r["level"], r["status"]) == ("documented", "passed")
        ]


@pytest.mark.parametrize("spec", NAMES)
def test_every_command_of_the_wheel_works(student, spec):
    student = student(spec)
    listing = student.flightspec("--help")
    assert re.findall(r"^  ([a-z]+)  ", listing.stdout, re.MULTILINE) == ["check", "rules"]
    for arguments, code, shown in [
        (["--version"], 0, "+handout"),
        (["check", "--help"], 0, "against the spec, rule by rule"),
        (["rules", "--help"], 0, "List the rules"),
        (["rules"], 0, f"{spec}.mask."),
        (["rules", "api.loads"], 0, f"{spec}.api.loads"),
        (["check", "--json=r.json", "--html=r.html", "--thorough"], 1, "NotImplementedError"),
        (["diff"], 2, "No such command"),
    ]:
        done = student.flightspec(*arguments)
        assert done.returncode == code, done.stderr
        assert shown in done.stdout + done.stderr
        assert "Traceback" not in done.stderr


@pytest.mark.parametrize("name", sampled(LADDER, every=5))
def test_on_the_ladder_the_verdicts_are_the_graders(student, shared, tmp_path, name):
    (tmp_path / "class").mkdir()
    file = shutil.copy(shared / f"{name}.py", tmp_path / "class")
    options = Options(sandbox="off", jobs=1)
    [result] = grade(Environments(), tmp_path / "class", tmp_path / "out", options).results
    done, rules = student("flight4d").pytest(f"{file}:Flight4DEnv")
    assert f"\nscore: {result.score:g} of 100\n" in done.stdout
    graders = {mark.rule: mark.status for mark in result.marks if mark.max_points}
    assert len(graders) > 100
    assert {id: rule["status"] for id, rule in rules.items()} == graders


def seen_alike(student, rules, report):
    ids = [rule.id for rule in student.handout.checked]
    assert {id: rules[id]["status"] for id in ids} == {id: report[id].status for id in ids}


def test_a_grader_of_exact_feeds_the_visible_rules_with_the_students_plays(student):
    student, course = student("exact"), ROOT / "examples" / "course"
    done, rules = student.pytest(
        "envs:Flight4DEnv", "-o", f"pythonpath={course}", "--impl-html=r.html"
    )
    candidate = Candidate("envs:Flight4DEnv", path=(course,))
    report = check(candidate, seeded_only=True, as_handout=True)
    seen_alike(student, rules, report)
    # These count seeded steps alone, so equal counts show that the plays were the same.
    for id in ("flight4d.dynamics.pulse-neutral", "flight4d.mask.dead-end"):
        assert rules[id]["count"] == report[id].count
    assert done.returncode == pytest.ExitCode.OK
    assert "the grader's alone: flight4d." in done.stdout
    assert re.search(r"score: (\S+) of \1, and \S+ more points that only the grader", done.stdout)
    assert rules["flight4d.dynamics.lockstep"]["reason"] == "the grader's alone"
    assert rules["flight4d.reward.safety"]["status"] == "skipped"  # it carries no points
    assert "flight4d.mask.busy" not in rules
    assert "flight4d.mask.idle" in (student.folder / "r.html").read_text()


@pytest.mark.parametrize(
    ("right", "wrong", "failures"),
    [
        ("", "", []),
        ("trip.clock + request.buffer, key", "trip.clock, key", ["routing.mask.buffer"]),
    ],
)
def test_routings_verdicts_are_the_graders(student, tmp_path, right, wrong, failures):
    for part in ("spec", "reference"):  # the reference under another name is a student's work
        shutil.copytree(ROOT / part, tmp_path / "work" / part)
    for path in tmp_path.rglob("*.py"):
        path.write_text(path.read_text().replace("flightspec.", "work.").replace(right, wrong))
    student, impl = student("routing"), "work.reference.routing:FlightRoutingEnv"
    _, rules = student.pytest(impl, "-o", f"pythonpath={tmp_path}")
    candidate = Candidate(impl, path=(tmp_path,))
    report = check(candidate, "routing", level="documented", seeded_only=True, as_handout=True)
    seen_alike(student, rules, report)
    assert [id for id, rule in rules.items() if rule["status"] == "failed"][:1] == failures
