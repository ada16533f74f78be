"""Rubrics, finding a student's class, and grading it."""

import shutil

import pytest

from flightspec.conformance.checks.run import check
from flightspec.conformance.core.script import load_script
from flightspec.conformance.core.selection import select
from flightspec.conformance.grading import Environments, Options, grade
from flightspec.conformance.grading.envs.entry import is_one_project, locate
from flightspec.conformance.grading.envs.rubric import read_rubric
from flightspec.spec import LEVELS, NAMES, ROOT, InputError, load
from tests.grading.handing_in import COURSE, EXAMPLES, grade_one, sandbox_mode, write_folder

CLASS = "class Flight4DEnv:\n    pass\n"
RENAMED = "class Mine:\n    def reset(self): ...\n    def step(self, action): ...\n"
PULSE = "flight4d.dynamics.pulse-neutral"


def rubric_file(tmp_path, text):
    return write_folder(tmp_path, {"rubric.toml": text}) / "rubric.toml"


@pytest.mark.parametrize("spec", NAMES)
def test_the_default_points_give_every_rule_a_share_of_100(tmp_path, spec):
    worth = read_rubric(rubric_file(tmp_path, f'spec = "{spec}"')).worth
    assert worth.keys() == load(spec).rules.keys()
    assert min(worth.values()) > 0
    assert sum(worth.values()) == pytest.approx(100)


@pytest.mark.parametrize("spec", NAMES)
@pytest.mark.parametrize("level", [None, *LEVELS])
def test_version_2_shares_100_among_the_rules_up_to_its_level(tmp_path, spec, level):
    ceiling = f'level = "{level}"' if level else ""
    rubric = read_rubric(rubric_file(tmp_path, f'version = 2\nspec = "{spec}"\n{ceiling}'))
    paid = {rule for rule, points in rubric.worth.items() if points}
    assert paid == {rule.id for rule in select(rubric.spec, level or "documented")}
    assert sum(rubric.worth.values()) == pytest.approx(100)


def test_a_topic_stops_at_the_level_only_if_there_is_one(tmp_path):
    points = "[points]\ntopic.mask = 13\nrule.observation.level = 1"
    capped = read_rubric(rubric_file(tmp_path, f"version = 2\nlevel = 'Documented'\n{points}"))
    whole = read_rubric(rubric_file(tmp_path, f"version = 2\n{points}"))
    assert capped.worth["flight4d.mask.lockstep"] == 0 < whole.worth["flight4d.mask.lockstep"]
    assert sum(capped.worth.values()) == pytest.approx(14)


def test_version_1_without_points_is_30_50_20(tmp_path):
    rubric = read_rubric(rubric_file(tmp_path, "version = 1"))
    rules = rubric.spec.rules.values()
    totals = [sum(rubric.worth[r.id] for r in rules if r.level == level) for level in LEVELS]
    assert totals == pytest.approx([30, 50, 20])


def test_points_are_shared_and_add_up(tmp_path):
    text = 'hidden = ["Mask", "api.loads"]\n[points]\ntopic.dynamics = 12\n'
    rubric = read_rubric(rubric_file(tmp_path, f"{text}rule.dynamics.pulse-neutral = 5"))
    topics = [rule.topic for rule in rubric.spec.rules.values()]
    assert rubric.worth[PULSE] == pytest.approx(5 + 12 / topics.count("dynamics"))
    assert sum(rubric.worth.values()) == pytest.approx(17)
    assert len(rubric.hidden) == topics.count("mask") + 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# to do\n", "It is empty"),
        ("entrypoint = 'A'", "Did you mean 'entry_point'"),
        ("[points.rule]\n'dynamics.pulse-nuetral' = 1", "Did you mean .*pulse-neutral"),
        ("[points.level]\nperfect = 1", "no level 'perfect'"),
        ("[points.topic]\nmask = -1", "minimum"),
        ("[points.topic]\nmask = nan", "not a number"),
        ("[points.topic]\nmask = '5'", "not of type 'number'"),
        ("[points.topic]\nmask = 0", "no points"),
        ("hidden = ['nothing']", "no rule 'nothing'"),
        ("spec = 'chess'", "no spec"),
        ("version = 3", "version"),
        ("version = 1\nlevel = 'exact'", "Write `version = 2`"),
        ("level = 'perfect'", "no level 'perfect'"),
        ("level = 'documented'\n[points.level]\nexact = 5", "no rule up to the level"),
        ("[points.topic]\nmask = 5\nlevel = 'documented'", "Move it above"),
        ("spec = flight4d", "line 1.*\n  spec = flight4d\nPut text"),
        ("[points]\ninterface = 30", r"under \[points.level\]"),
        ("[points.levels]\ninterface = 30", "the keys here are level, topic, rule"),
        ("[points.level]\nexact = 1\nhidden = ['mask']", "Move it above"),
    ],
)
def test_a_bad_rubric_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"rubric\.toml: .*{cause}"):
        read_rubric(rubric_file(tmp_path, text))


@pytest.mark.parametrize(
    ("files", "entry_point", "target", "folder"),
    [
        ({"Ann Lee (2).py": CLASS}, "envs.mine:Flight4DEnv", "Ann Lee (2).py:Flight4DEnv", ""),
        ({"a/envs/mine.py": CLASS}, "envs.mine.Flight4DEnv", "envs.mine.Flight4DEnv", "a"),
        ({"a/envs/__init__.py": ""}, "envs:Flight4DEnv", "envs:Flight4DEnv", "a"),
        ({"a/env.py": CLASS, "a/b.py": CLASS}, "env.py:Flight4DEnv", "env.py:Flight4DEnv", "a"),
        ({"a/src/e.py": CLASS, "a/README": ""}, "Flight4DEnv", "src/e.py:Flight4DEnv", "a"),
        ({"e.py": CLASS, "old/e.py": CLASS}, "Flight4DEnv", "e.py:Flight4DEnv", ""),
        ({"src/e.py": CLASS, "test_e.py": CLASS}, "Flight4DEnv", "src/e.py:Flight4DEnv", ""),
        ({"e.py": RENAMED, "train.py": ""}, "Flight4DEnv", "e.py:Mine", ""),
    ],
)
def test_the_class_is_found(tmp_path, files, entry_point, target, folder):
    entry = locate(write_folder(tmp_path, files), entry_point)
    assert (entry.target, entry.folder) == (target, tmp_path / folder)
    assert any("There is no" in note for note in entry.notes) == target.endswith("Mine")


def test_two_classes_are_not_guessed_between(tmp_path):
    with pytest.raises(InputError, match=r"in a\.py and Flight4DEnv in b\.py"):
        locate(write_folder(tmp_path, {"a.py": CLASS, "b.py": CLASS}), "Flight4DEnv")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"env.py": "import sim\n" + CLASS, "sim.py": ""}, True),
        ({"__init__.py": "", "env.py": CLASS}, True),
        ({"ann.py": CLASS, "bob.py": "while True: pass"}, False),
        ({"ann.py": "import sim\n" + CLASS, "sim.py": "", "bob/env.py": CLASS}, False),
    ],
)
def test_one_students_folder_is_told_from_a_class(tmp_path, files, expected):
    assert is_one_project(write_folder(tmp_path, files), "Flight4DEnv") is expected


@pytest.mark.parametrize(
    "source",
    [
        "from flightspec.reference import Flight4DEnv",
        "import gymnasium\nFlight4DEnv = gymnasium.make('flightspec.reference:Flight4DEnv-v0')",
    ],
)
def test_importing_our_reference_earns_nothing(tmp_path, source):
    result = grade_one(write_folder(tmp_path, {"env.py": source}) / "env.py", Environments())
    assert (result.status, result.score, result.level) == ("unloadable", 0, "none")
    assert "flightspec is hidden" in result.message


def test_a_report_is_listed_as_not_gradable(tmp_path):
    path = write_folder(tmp_path, {"env.pdf": ""}) / "env.pdf"
    assert grade_one(path, Environments()).status == "not-gradable"


@pytest.mark.slow
@pytest.mark.parametrize("spec", NAMES)
def test_a_copy_of_the_reference_earns_full_marks(tmp_path, spec):
    for name in ("spec", "reference"):
        shutil.copytree(ROOT.with_name(name), tmp_path / "copy" / "flightspec" / name)
    name = {"flight4d": "Flight4DEnv", "routing": "FlightRoutingEnv"}[spec]
    write_folder(tmp_path / "copy", {"env.py": f"from flightspec.reference.{spec} import {name}"})
    rubric = rubric_file(tmp_path, f'spec = "{spec}"\nentry_point = "env:{name}"')
    result = grade_one(tmp_path / "copy", Environments(rubric))
    assert (result.status, result.score, result.level) == ("graded", 100, "exact")


@pytest.mark.slow
def test_hidden_rules_count_but_are_never_named(tmp_path, monkeypatch):
    text = f'hidden = ["{PULSE}"]\n[points.rule]\n"{PULSE}" = 7\n"dynamics.lockstep" = 2\n'
    assignment = Environments(rubric_file(tmp_path, text + '"api.loads" = 1'))
    wrong, out = EXAMPLES / "class" / "subtly_wrong.py", tmp_path / "out"
    (result,) = grade(assignment, wrong, out, Options([COURSE], sandbox_mode())).results
    feedback = (out / "feedback" / "subtly_wrong.py.txt").read_text()
    assert (result.score, result.max_score, result.level) == (1, 10, "interface")
    assert "BLOCKED because a rule that is not shown failed" in feedback
    for path in (out / "feedback").iterdir():
        assert "pulse-neutral" not in path.read_text()
    assert f"{PULSE},documented,dynamics,True,0," in (out / "rules.csv").read_text()

    monkeypatch.setenv("PYTHONPATH", str(COURSE))
    _, script = load_script(out / "scripts" / "subtly_wrong.py" / f"{PULSE}.json")
    assert check(f"{wrong}:Flight4DEnv", script=script)[PULSE].status == "failed"


def test_a_renamed_subclass_is_found(tmp_path):
    write_folder(tmp_path, {"mine.py": "import envs\nclass Mine(envs.Flight4DEnv): pass\n"})
    assert locate(tmp_path, "Flight4DEnv").target == "mine.py:Mine"


def test_a_missing_package_points_to_path():
    result = grade_one(EXAMPLES / "class" / "good.py", Environments())
    assert (result.status, result.score) == ("grader-error", None)
    assert (
        "Install `envs` beside flightspec, or add its folder with --path"
        in result.instructor_notes[0]
    )
    shown = result.for_student()
    assert ("needs the module `envs`" in shown.message, shown.instructor_notes) == (True, [])
