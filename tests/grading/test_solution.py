"""Grade against an instructor's own solution."""

import csv
import json
import pickle
import re
import zipfile
from functools import cache

import pytest

from flightspec.conformance.grading import Environments, Options, grade
from flightspec.conformance.grading.envs.rubric import read_rubric
from flightspec.conformance.grading.handout.build import make_handout
from flightspec.conformance.solutions.judge import BY_DISTRIBUTION
from flightspec.conformance.solutions.starter import write_starter
from flightspec.spec import InputError
from tests.grading.handing_in import grade_one, need_sandbox, write_folder
from tests.grading.solution_bank import CHANGES, OTHER_DRAWS, changed, write_assignment
from tests.grading.test_gradescope import run_autograder
from tests.grading.test_handout_wheel import Student
from tests.grading.test_workers import cluster  # noqa: F401

slow, sweep = pytest.mark.slow, pytest.mark.sweep
IN_EVERY_RUN = {
    ("grid", "right", "other draws"),
    ("grid", "wrong prize", "same draws"),
    ("grid", "open door", "same draws"),
    ("grid", "never moves", "same draws"),
}
SUBTLE = {("puck", "no bounce", "other draws")}
"""These need the usual search: a fifth of it gives 100."""
CASES = [
    pytest.param(*case, marks=[slow] if case in IN_EVERY_RUN else [slow, sweep])
    for name, changes in CHANGES.items()
    for change in changes
    for case in ((name, change, "same draws"), (name, change, "other draws"))
]


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    """One of the bank's, by default with a fifth of the usual search."""

    @cache
    def read(name, budget=20_000):
        return Environments(write_assignment(tmp_path_factory.mktemp(name), name, f"{budget = }"))

    return read


def failed_topics(result):
    return [mark.topic for mark in result.marks if mark.status == "failed"]


@pytest.mark.parametrize(("name", "change", "draws"), CASES)
def test_work_scores_in_its_band(tmp_path, assignment, name, change, draws):
    (least, most), topic, *changes = CHANGES[name][change]
    source = changed(name, *changes, *[OTHER_DRAWS] * (draws == "other draws"))
    terms = assignment(name, 100_000) if (name, change, draws) in SUBTLE else assignment(name)
    result = grade_one(write_folder(tmp_path, {"env.py": source}) / "env.py", terms)
    assert least <= result.score <= most, result.message
    if topic is None:
        assert result.flags == []
        was_sampled = BY_DISTRIBUTION in [remark.text for remark in result.remarks]
        assert was_sampled == (draws == "other draws" and name != "cliff")
    elif least >= 70:
        assert failed_topics(result) == [topic], "a slip is charged once"
    else:
        assert topic in failed_topics(result)


@slow
@sweep
def test_a_situation_that_is_never_reached_earns_nothing_and_is_flagged(tmp_path, assignment):
    source = changed("grid", CHANGES["grid"]["no key"][2], OTHER_DRAWS)
    result = grade_one(write_folder(tmp_path, {"env.py": source}) / "env.py", assignment("grid"))
    (rewards,) = (mark for mark in result.marks if mark.topic == "rewards")
    assert (rewards.status, rewards.points) == ("blocked", pytest.approx(26 * 2 / 3))
    assert "which earn nothing: a reward of 10" in result.flags[0]


INVARIANTS = '''
from layout import WIDTH

def falling_leads_to_the_start(observation, reward):
    """A fall leads back to the start."""
    assert reward != -100 or observation == 2 * WIDTH
'''
RUBRIC = """
budget = 4000
given = "layout.py"
invariants = "invariants.py"
points.rule."invariant.falling_leads_to_the_start" = 10
"""
SECRET_WORD = "only_in_the_solution"
SNOOPS = """
import importlib.util, os
assert not importlib.util.find_spec("solution") and not os.path.exists({!r})
assert not importlib.util.find_spec("invariants")
"""


def cliff(*changes):
    """It has another class at its end, since the task alone is too short to resemble anything."""
    source = changed("cliff", ("MOVES = ", "from layout import WIDTH\nMOVES = "), *changes)
    return source + changed("shop")


def write_course(folder):
    """A rubric with a given file and an invariant, beside its solution."""
    rubric = write_assignment(folder, "cliff", RUBRIC)
    solution = cliff(("self.t += 1", f"self.t += 1; {SECRET_WORD} = 0"))
    files = {"solution.py": solution, "layout.py": "WIDTH = 8", "invariants.py": INVARIANTS}
    write_folder(folder, files | {"salt.txt": "pepper"})
    return rubric


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    return folder, Environments(write_course(folder), folder / "salt.txt")


NO_WAY_BACK = ("self.column = 0\n        home", "pass\n        home")


@slow
def test_a_class_with_a_roster_a_salt_and_an_invariant(tmp_path, course):
    need_sandbox()
    folder, assignment = course
    snoop = SNOOPS.format(str(folder / "solution.py")) + cliff()
    write_folder(tmp_path / "class", {"ann.py": snoop, "bo.py": cliff(NO_WAY_BACK)})
    roster = write_folder(tmp_path, {"list.csv": "Username,Grade (out of 11)\nann,\nbo,\ncy,"})
    options = Options([folder], roster=roster / "list.csv", jobs=1)
    grades = grade(assignment, tmp_path / "class", out := tmp_path / "out", options)

    ann, bo = grades.results
    assert (ann.score, ann.max_score, grades.secret) == (110, 110, True)
    assert sorted(failed_topics(bo)) == ["invariant", "observations"]
    assert (ann.secret_crashes.resets > 0, grades.roster["missing"]) == (True, ["cy"])
    with (out / "upload" / "list.csv").open(encoding="utf-8-sig") as file:
        assert [row[1] for row in csv.reader(file)][1:] == ["11", f"{bo.score / 10:.3g}", ""]
    assert any(flag.startswith("It resembles the solution") for flag in ann.review)
    told = "".join(path.read_text("utf-8") for path in (out / "feedback").iterdir())
    assert "A fall leads back to the start." in told
    assert str(folder) not in told
    assert not [word for word in (SECRET_WORD, "2 * WIDTH", "resembles", "Level") if word in told]
    assert SECRET_WORD.encode() not in pickle.dumps(assignment)


@slow
@sweep
def test_a_cluster_gives_the_same_marks(tmp_path, course, cluster):  # noqa: F811
    work = write_folder(tmp_path, {"bo.py": cliff(NO_WAY_BACK)}) / "bo.py"
    results = [
        grade(course[1], work, tmp_path / name, Options(sandbox="off", scheduler=address)).results
        for name, address in (("here", None), ("there", cluster.scheduler_address))
    ]
    assert results[0] == results[1]
    assert "invariant" in failed_topics(results[1][0])


@slow
@sweep
def test_an_autograder_has_a_test_for_each_topic(tmp_path):
    files = {"rubric": write_course(tmp_path / "course"), "salt": tmp_path / "course" / "salt.txt"}
    snoop = SNOOPS.format(str(tmp_path / "autograder" / "source" / "solution.py"))
    work = {"env.py": snoop + cliff(("10.0 if", "1.0 if"))}
    results = run_autograder(tmp_path, work, "envs", files)
    failed = [test["name"] for test in results["tests"] if test["status"] == "failed"]
    assert (failed, 80 < results["score"] < 107) == (["gymnasium.solution.rewards"], True)
    assert sum(test["max_score"] for test in results["tests"]) == pytest.approx(110)
    assert SECRET_WORD not in json.dumps(results)


@slow
def test_a_student_scores_their_work_with_the_handout_alone(tmp_path, course):
    student = Student(tmp_path, make_handout(course[1].rubric))
    with zipfile.ZipFile(student.folder / student.handout.wheel) as wheel:
        assert not [
            name for name in wheel.namelist() if re.search("flight4d|routing|grading/", name)
        ]
    assert {*student.handout.files} - {student.handout.wheel} == {
        *("env.py", "layout.py", "rules.html", "assignment.json.gz")
    }
    assert SECRET_WORD not in student.handout.starter.text
    assert "score" in student.flightspec("--help").stdout

    done = student.flightspec("score")
    assert (done.returncode, "NotImplementedError" in done.stdout) == (1, True), done.stderr
    write_folder(student.folder, {"env.py": cliff(CHANGES["cliff"]["no cliff"][2])})
    done = student.flightspec("score")
    assert "observation is 17, expected 16" in done.stdout, done.stderr
    assert "which it never reaches: a reward of -100" in done.stdout
    assert "and the grader alone can give" in done.stdout.splitlines()[-1]


RAISES = ("self.t += 1", "self.t += 1; assert (self.row, self.column) != (0, 7)")
FAULTS = [
    pytest.param(RAISES, "api.no-exceptions", marks=slow),
    *(
        pytest.param(change, words, marks=[slow, sweep])
        for change, words in [
            (("Discrete(24)", "Discrete(23)"), "observation.in-space"),
            (("-100.0", "-__import__('random').random()"), "api.deterministic"),
            (("class Cliff", "class Clif"), "api.loads"),
            (("import gymnasium", "import gymnasium as"), "SyntaxError"),
        ]
    ),
]


@pytest.mark.parametrize(("change", "words"), FAULTS)
def test_a_faulty_solution_is_refused_with_its_failure(tmp_path, change, words):
    rubric = write_assignment(tmp_path, "cliff", "budget = 4000")
    write_folder(tmp_path, {"solution.py": changed("cliff", change)})
    with pytest.raises(InputError, match=f"(?s)The solution is faulty.*{words}"):
        read_rubric(rubric)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('solution = "GridEnv"', "by its file and class"),
        ('solution = "absent.py:GridEnv"', "absent.py"),
        ('solution = "../solution.py:GridEnv"', "into the rubric's folder"),
        ('solution = "solution.py:GridEnv"\ngiven = "./solution.py"', "would hand the solution"),
        ('solution = "solution.py:GridEnv"\nspec = "flight4d"', "leave out `spec`"),
        ("tolerance = 0.1", "`tolerance` needs a solution"),
    ],
)
def test_a_bad_rubric_names_the_cause_before_anything_is_played(tmp_path, text, cause):
    write_folder(tmp_path, {"rubric.toml": text, "solution.py": ""})
    with pytest.raises(InputError, match=cause):
        read_rubric(tmp_path / "rubric.toml")


def test_a_starter_has_signatures_and_docstrings_and_no_other_code():
    base = '''
class Base(gym.Env):
    """The task."""
    PRIZE = 42
    def reset(self, *, seed=None, options=None):
        "Start."
        return 42
    def _helper(self): "42"
'''
    own = '''
"""The assignment."""
SIZE = 5
class Mine(Base):
    def __init__(self, size: int = SIZE, table=make(42)): self.prize = 42
    @property
    @uses(42)
    def score(self) -> float:
        r"""With "quotes" and \\n."""
        return 42
'''
    text, scope = write_starter([own, base], "Mine", "Env"), {}
    exec(text, scope)
    starter = scope["Env"]
    assert "42" not in text
    assert (scope["__doc__"], starter.__doc__) == ("The assignment.", "The task.")
    assert (starter.__init__.__defaults__, starter.reset.__doc__) == ((5, None), "Start.")
    assert starter.score.__doc__ == 'With "quotes" and \\n.'
    with pytest.raises(NotImplementedError):
        starter.step(None, 0)
